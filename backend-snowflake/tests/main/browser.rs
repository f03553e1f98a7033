//! Signing on in a browser, which here is a script that writes down the address it is given.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use regrant_core::{Consent, Environment, Options, Policy};
use regrant_snowflake::Snowflake;
use regrant_testcontainers::snowflake::Authenticator;
use url::Url;

use crate::account::Account;
use crate::connecting::{Desk, plan};

/// The variable that names the file to which the script writes.
const OPENED: &str = "REGRANT_TEST_OPENED";

/// The driver takes its browser from the process's own variables, which a test cannot change. So
/// this runs the calling test again in a process that has them, and gives the file only there.
fn in_own_process(test: &str) -> Option<PathBuf> {
    if let Some(opened) = env::var_os(OPENED) {
        return Some(opened.into());
    }
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("browser");
    fs::write(&script, format!("echo \"$1\" >>\"${OPENED}\"\n")).unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", &format!("browser::{test}")])
        .env(OPENED, folder.path().join("opened"))
        .env("BROWSER", format!("/bin/sh '{}'", script.display()))
        // No real browser can be found to fall back on.
        .env("PATH", folder.path())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("ok. 1 passed"), "{printed}");
    None
}

/// The reply to a GET, which must be for this machine.
fn get(address: &str) -> String {
    let url = Url::parse(address).unwrap();
    assert!(matches!(url.host_str(), Some("127.0.0.1" | "localhost")));
    let mut stream = TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
    let target = &url[url::Position::BeforePath..];
    let request = format!("GET {target} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).unwrap();
    let mut reply = Vec::new();
    // The driver may close its listener as soon as it has the token.
    let _ = stream.read_to_end(&mut reply);
    String::from_utf8(reply).unwrap()
}

/// Waits for the browser to be opened, and does what a person and their browser would.
fn sign_on(opened: &Path) {
    let start = Instant::now();
    let mut address = String::new();
    while !address.ends_with('\n') {
        assert!(start.elapsed().as_secs() < 30, "no browser was opened");
        thread::sleep(Duration::from_millis(10));
        address = fs::read_to_string(opened).unwrap_or_default();
    }
    fs::remove_file(opened).unwrap();
    let page = get(address.trim());
    let (_, redirect) = page.split_once("location: ").unwrap();
    get(redirect.lines().next().unwrap());
}

fn policy(account: &Account) -> Policy {
    let text = format!(
        "version: 1
snowflake:
  dw:
    account: acme
    url: {}
    user: ann
    role: accountadmin
    authenticator: externalbrowser
    roles: {{ reader: }}",
        account.url()
    );
    Policy::parse("regrant.yaml", text, &[&Snowflake]).unwrap()
}

#[tokio::test]
async fn one_sign_on_serves_a_whole_run() {
    let Some(opened) = in_own_process("one_sign_on_serves_a_whole_run") else {
        return;
    };
    let person = thread::spawn(move || {
        sign_on(&opened);
        sign_on(&opened);
    });
    let desk = Desk::new("").await;
    let options = Options::new(Environment::default());
    let planned = policy(&desk.account).plan(&options).await.unwrap();
    planned.apply(&Consent::default()).await.unwrap();
    assert_eq!(desk.account.writes().len(), 1);
    assert_eq!(desk.account.login_count(), 1);

    let login = desk.login("authenticator = 'EXTERNALBROWSER'", &[]).await;
    assert_eq!(login.authenticator, Authenticator::ExternalBrowser);
    assert_eq!(login.parameters["ROWS_PER_RESULTSET"], "0");
    person.join().unwrap();
}

#[tokio::test]
async fn with_nobody_there_the_run_ends() {
    let Some(opened) = in_own_process("with_nobody_there_the_run_ends") else {
        return;
    };
    let account = Account::new("").await;
    let mut options = Options::new(Environment::default());
    options.timeout = Duration::from_secs(60 * 60);
    // Once the browser is open, the clock skips to whichever timer is next.
    let skip_the_wait = async {
        while !opened.exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        tokio::time::pause();
    };
    let policy = policy(&account);
    let (planned, ()) = tokio::join!(policy.plan(&options), skip_the_wait);
    let error = planned.unwrap_err().to_string();
    assert!(error.contains("did not end within 59s"), "{error}");
    assert_eq!(fs::read_to_string(opened).unwrap().lines().count(), 1);
}

#[tokio::test]
async fn a_browser_and_a_password_are_two_credentials() {
    let folder = tempfile::tempdir().unwrap();
    let keys = "authenticator: externalbrowser, password_env: SECRET";
    let error = plan(folder.path(), keys, &[]).await.unwrap_err();
    assert!(error.to_string().contains("exactly one credential"));
}
