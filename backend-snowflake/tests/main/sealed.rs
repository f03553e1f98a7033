//! A sealed environment, in which a policy has its own variables and nothing else.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io, thread};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regrant_core::{Consent, Environment, ErrorKind, Loader, Options, Plan, Result};
use regrant_snowflake::Snowflake;

use crate::account::{Account, PASSWORD};
use crate::key_pairs::openssl;

/// Plans a target with these `keys`. The policy's folder must not become part of a file's name.
async fn plan(keys: &str, environment: &Environment) -> Result<Plan> {
    let sealed = environment.clone().sealed();
    let text = format!("version: 1\nsnowflake: {{ dw: {{ {keys} }} }}");
    let loader = Loader::new(&[&Snowflake]).environment(sealed.clone());
    let policy = loader.parse("tenant/policy", text)?;
    let mut options = Options::new(sealed);
    options.timeout = Duration::from_secs(20);
    policy.plan(&options).await
}

async fn refusal(keys: &str, environment: &Environment) -> String {
    let error = plan(keys, environment).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input, "{error}");
    error.to_string()
}

fn login(url: &str) -> String {
    format!("url: '{url}', account: test, user: ci, role: accountadmin")
}

#[tokio::test]
async fn a_file_gives_the_same_error_whether_or_not_it_exists() {
    let account = Account::new("").await;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    let login = login(&account.url());
    let variables = account.by_variables().environment;
    let with_file = |variable: &str| {
        let without_password = variables.clone().with("SNOWFLAKE_PASSWORD", "");
        without_password.with(variable, path.to_str().unwrap())
    };
    for (keys, environment) in [
        (
            format!("{login}, private_key_file: {path:?}"),
            variables.clone(),
        ),
        (
            format!("{login}, password_file: {path:?}"),
            variables.clone(),
        ),
        (format!("{login}, token_file: {path:?}"), variables.clone()),
        (
            format!("users: {{ dbt: {{ rsa_public_key_file: {path:?} }} }}"),
            variables.clone(),
        ),
        (String::new(), with_file("SNOWFLAKE_TOKEN_FILE_PATH")),
        (String::new(), with_file("SNOWFLAKE_PRIVATE_KEY_PATH")),
    ] {
        let without = refusal(&keys, &environment).await;
        assert!(without.contains("may read no files"), "{without}");
        fs::write(&path, PASSWORD).unwrap();
        assert_eq!(refusal(&keys, &environment).await, without);
        fs::remove_file(&path).unwrap();
    }
}

#[tokio::test]
async fn both_halves_of_a_key_pair_are_variables() {
    let folder = tempfile::tempdir().unwrap();
    openssl(folder.path(), "genrsa -out key.pem 2048");
    let private = fs::read_to_string(folder.path().join("key.pem")).unwrap();
    let public = STANDARD.encode(openssl(
        folder.path(),
        "rsa -in key.pem -pubout -outform DER",
    ));
    let account = Account::new(&format!(
        "CREATE USER ci TYPE = SERVICE RSA_PUBLIC_KEY = '{public}';
         GRANT ROLE accountadmin TO USER ci"
    ))
    .await;
    let environment = Environment::default()
        .with("key.p8", private)
        .with("dbt.pub", public);
    let keys = format!(
        "{}, private_key_file: key.p8, users: {{ dbt: {{ rsa_public_key_file: dbt.pub }} }}",
        login(&account.url())
    );
    let first = plan(&keys, &environment).await.unwrap();
    first.apply(&Consent::default().allow("all")).await.unwrap();
    assert!(account.writes().concat().contains("RSA_PUBLIC_KEY"));
    assert!(plan(&keys, &environment).await.unwrap().is_empty());
}

#[tokio::test]
async fn snowflakes_own_files_are_not_read() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("connections.toml"), "not TOML").unwrap();
    let environment = Environment::default().with("SNOWFLAKE_HOME", home.path().to_str().unwrap());
    for (keys, cause) in [
        ("connection: prod", "may read no files"),
        ("", "nothing says which Snowflake account"),
    ] {
        let error = refusal(keys, &environment).await;
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn no_browser_is_opened() {
    let account = Account::new("").await;
    let keys = format!("{}, authenticator: externalbrowser", login(&account.url()));
    let error = refusal(&keys, &Environment::default()).await;
    assert!(error.contains("may not sign on in a browser"), "{error}");
}

#[tokio::test]
async fn a_password_file_is_a_variable() {
    let account = Account::new("").await;
    let keys = format!("{}, password_file: ci.password", login(&account.url()));
    let environment = Environment::default().with("ci.password", PASSWORD);
    assert!(plan(&keys, &environment).await.unwrap().is_empty());
}

/// A test cannot set its own process's variables, so this runs the one above in another.
#[test]
fn the_proxy_of_the_process_is_not_used() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let url = format!("http://{}", proxy.local_addr().unwrap());
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", "sealed::a_password_file_is_a_variable"])
        .env_clear()
        .envs([("HTTP_PROXY", &url), ("ALL_PROXY", &url)])
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("ok. 1 passed"), "{printed}");
    assert_eq!(
        proxy.accept().unwrap_err().kind(),
        io::ErrorKind::WouldBlock
    );
}

#[tokio::test]
async fn the_proxy_among_the_policys_variables_is_used() {
    let account = Account::new("").await;
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://ann:p%40ss@{}", proxy.local_addr().unwrap());
    let (sender, heard) = tokio::sync::oneshot::channel();
    thread::spawn(move || {
        let lines = BufReader::new(proxy.accept().unwrap().0).lines();
        let head = lines
            .map_while(io::Result::ok)
            .take_while(|line| !line.is_empty());
        sender.send(head.collect::<Vec<_>>().join("\n"))
    });
    let environment = Environment::default()
        .with("HTTPS_PROXY", url)
        .with("PASSWORD", PASSWORD);
    let server = format!("127.0.0.1:{}", account.port);
    let keys = format!(
        "{}, password_env: PASSWORD",
        login(&format!("https://{server}"))
    );
    let request = tokio::select! {
        biased;
        request = heard => request.unwrap(),
        outcome = plan(&keys, &environment) => panic!("the proxy was passed over: {outcome:?}"),
    };
    assert!(
        request.starts_with(&format!("CONNECT {server}")),
        "{request}"
    );
    assert!(request.contains(&STANDARD.encode("ann:p@ss")), "{request}");
}
