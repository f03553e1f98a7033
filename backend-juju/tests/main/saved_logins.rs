//! Logging in with what `juju login` saves, through a forwarded port, and through a proxy.

use std::fs;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use regrant_testcontainers::juju::{self, Version};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};

use crate::rig::{JUJU, Rig, assert_has, commands, offboarding, only};

const SEED: &str = "
users: { ann@ex.com: { access: superuser } }
models: { own@ex.com/db: { users: { eve@ex.com: read } } }";
const GRANT: &str = "models: { own@ex.com/db: { read: bob@ex.com, exclusive: false } }";

/// A rig whose only variable names the client's folder, in which `user` has logged in to `prod`.
async fn logged_in(version: Version, options: juju::Options, user: &str) -> (Rig, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let rig = Rig::start_with(version, options.seed(SEED)).await;
    rig.sim.save_login(folder.path(), "prod", user).unwrap();
    (
        only(rig, &[("JUJU_DATA", folder.path().to_str().unwrap())]),
        folder,
    )
}

fn edit(folder: &TempDir, file: &str, change: impl FnOnce(String) -> String) {
    let path = folder.path().join(file);
    fs::write(&path, change(fs::read_to_string(&path).unwrap())).unwrap();
}

fn edit_cookies(folder: &TempDir, change: impl FnOnce(&mut Vec<Value>)) {
    edit(folder, "cookies/prod.json", |text| {
        let mut cookies = serde_json::from_str(&text).unwrap();
        change(&mut cookies);
        json!(cookies).to_string()
    });
}

#[tokio::test]
async fn what_juju_login_saves_is_enough_until_it_expires() {
    let local = JUJU.map(|version| (version, "admin"));
    let external = Version::ALL.iter().map(|&version| (version, "ann@ex.com"));
    for (version, user) in local.into_iter().chain(external) {
        let (rig, _folder) = logged_in(version, juju::Options::default(), user).await;
        assert_has(&rig.import().await, &format!("ignore: [{user}]"));
        rig.converge(&format!("controller: prod\n{GRANT}")).await;
        assert!(
            !rig.converge(&offboarding("eve@ex.com"))
                .await
                .is_incomplete()
        );

        rig.sim.expire_logins();
        let refusal = rig.refusal(GRANT).await;
        assert_has(&refusal, &format!("saved login for {user} has expired"));
        assert_has(&refusal, "run `juju login -c prod`");
        assert_eq!(rig.sim.calls().len(), 1);
    }
}

#[tokio::test]
async fn only_this_controllers_unexpired_cookies_are_sent() {
    let (rig, folder) = logged_in(Version::V3_6, juju::Options::default(), "admin").await;
    edit_cookies(&folder, |cookies| {
        // Its value is `["another"]`.
        let mut other = cookies[0].clone();
        other["Value"] = json!("WyJhbm90aGVyIl0=");
        for (key, value) in [
            ("Domain", "idp.example.com"),
            ("Name", "session"),
            ("Expires", "2020-01-01T00:00:00+02:00"),
            ("Value", "not base64"),
        ] {
            let mut cookie = other.clone();
            cookie[key] = json!(value);
            cookies.push(cookie);
        }
        cookies[0]["Expires"] = json!("9999-12-31T23:59:59Z");
    });
    rig.plan(GRANT).await;
    assert_eq!(
        rig.sim.calls()[0].params["macaroons"]
            .as_array()
            .unwrap()
            .len(),
        1
    );

    edit_cookies(&folder, |cookies| drop(cookies.remove(0)));
    assert_has(&rig.refusal(GRANT).await, "run `juju login -c prod`");
    assert_eq!(rig.sim.calls(), []);
    assert_has(
        &rig.refusal("user: bob").await,
        "there is no password for Juju user bob",
    );

    for empty in ["", "null", "[]"] {
        edit(&folder, "cookies/prod.json", |_| empty.to_owned());
        assert_has(&rig.refusal(GRANT).await, "run `juju login -c prod`");
    }
    edit(&folder, "cookies/prod.json", |_| r#"["s3cret"]"#.to_owned());
    let refusal = rig.refusal(GRANT).await;
    assert_has(&refusal, "prod.json is not as the Juju client writes it");
    assert!(!refusal.contains("s3cret"));
}

#[tokio::test]
async fn a_controller_with_a_public_name_has_its_cookies_under_that() {
    let (rig, folder) = logged_in(Version::V3_6, juju::Options::default(), "admin").await;
    edit(&folder, "controllers.yaml", |text| {
        with_key(&text, "public-hostname: juju.example.com")
    });
    assert_has(&rig.refusal(GRANT).await, "has expired, or is missing");
    edit_cookies(&folder, |cookies| {
        cookies[0]["Domain"] = json!("juju.example.com")
    });
    rig.plan(GRANT).await;
}

/// `controllers.yaml` with one more key for its controller.
fn with_key(text: &str, key: &str) -> String {
    let uuid = text
        .lines()
        .find(|line| line.trim_start().starts_with("uuid:"))
        .unwrap();
    let indent = &uuid[..uuid.len() - uuid.trim_start().len()];
    text.replace(uuid, &format!("{uuid}\n{indent}{key}"))
}

#[tokio::test]
async fn addresses_beside_controller_replace_only_the_way_there() {
    for (version, user) in [(Version::V3_6, "admin"), (Version::Jaas, "ann@ex.com")] {
        let mut options = juju::Options::default();
        if version == Version::Jaas {
            options = options.certificate_name("localhost");
        }
        let (rig, folder) = logged_in(version, options, user).await;
        let forwarded = rig.sim.address().to_string();
        // Nothing listens at the address that the client knows.
        let closed = TcpListener::bind("127.0.0.1:0")
            .await
            .unwrap()
            .local_addr()
            .unwrap();
        edit(&folder, "controllers.yaml", |text| {
            let text = text.replace(&forwarded, &format!("localhost:{}", closed.port()));
            with_key(&text, "proxy-config: { type: kubernetes-port-forward }")
        });
        assert_has(
            &rig.refusal("controller: prod").await,
            "give that in `addresses`",
        );

        let plan = rig
            .plan(&format!(
                "controller: prod\naddresses: {forwarded}\n{GRANT}"
            ))
            .await;
        assert_has(commands(&plan)[0], " -c prod ");
    }
}

/// A proxy that leads every tunnel to one server, and keeps the requests.
struct Proxy {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    async fn start(server: SocketAddr, status: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self {
            address: listener.local_addr().unwrap(),
            requests: Arc::default(),
        };
        let requests = proxy.requests.clone();
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let mut request = String::new();
                while !request.ends_with("\r\n\r\n") {
                    request.push(client.read_u8().await.unwrap().into());
                }
                requests.lock().unwrap().push(request);
                let reply = format!("HTTP/1.1 {status}\r\n\r\n");
                client.write_all(reply.as_bytes()).await.unwrap();
                let mut server = TcpStream::connect(server).await.unwrap();
                tokio::spawn(async move { copy_bidirectional(&mut client, &mut server).await });
            }
        });
        proxy
    }

    fn take_requests(&self) -> String {
        std::mem::take(&mut *self.requests.lock().unwrap()).concat()
    }
}

#[tokio::test]
async fn the_usual_variables_name_a_proxy() {
    for variable in ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"] {
        let rig = Rig::start(Version::V3_6, SEED).await;
        let proxy = Proxy::start(rig.sim.address(), "200 OK").await;
        let rig = rig.with(variable, &format!("http://ann:s%40cret@{}", proxy.address));
        // This machine's own addresses are never sent to a proxy.
        rig.plan(GRANT).await;
        assert_eq!(proxy.take_requests(), "");

        // Only the proxy knows this name.
        let rig = rig.with("JUJU_CONTROLLER_ADDRESSES", "juju.invalid:17070");
        rig.with("NO_PROXY", "example.com").converge(GRANT).await;
        let requests = proxy.take_requests();
        assert_has(&requests, "CONNECT juju.invalid:17070 ");
        assert_has(&requests, "Basic YW5uOnNAY3JldA==");
    }
}

#[tokio::test]
async fn a_proxy_that_fails_is_named_without_its_password() {
    let mut rig = Rig::start(Version::V3_6, SEED)
        .await
        .with("JUJU_CONTROLLER_ADDRESSES", "juju.invalid");
    let proxy = Proxy::start(rig.sim.address(), "407 Proxy Authentication Required").await;
    for (scheme, message) in [
        (
            "http",
            "juju.invalid:17070 through the proxy in HTTPS_PROXY",
        ),
        ("socks5", "HTTPS_PROXY is not the URL of an HTTP proxy"),
        ("no such", "HTTPS_PROXY is not the URL of an HTTP proxy"),
    ] {
        rig = rig.with(
            "HTTPS_PROXY",
            &format!("{scheme}://ann:s3cret@{}", proxy.address),
        );
        let error = rig.try_plan(GRANT).await.unwrap_err();
        assert_has(&error.to_string(), message);
        assert!(!format!("{error:?}").contains("s3cret"));
    }
}
