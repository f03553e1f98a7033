//! The least client that can drive the simulator.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use regrant_testcontainers::juju::{Object, Options, PASSWORD, Simulator, Version};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

pub const JUJU: [Version; 3] = [Version::V2_9, Version::V3_6, Version::V4_0];
pub const MYSQL: &str = "admin/default.hosted-mysql";

/// Turns a hang into a failure.
const WATCHDOG: Duration = Duration::from_secs(120);

pub async fn start(version: Version) -> Simulator {
    Simulator::start(Options::default().version(version))
        .await
        .unwrap()
}

pub async fn seeded(version: Version, seed: &str) -> Simulator {
    Simulator::start(Options::default().version(version).seed(seed))
        .await
        .unwrap()
}

pub async fn tls(simulator: &Simulator, name: &str) -> std::io::Result<TlsStream<TcpStream>> {
    let mut roots = RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_slice(simulator.ca_pem().as_bytes()).unwrap())
        .unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap();
    let config = builder.with_root_certificates(roots).with_no_client_auth();
    let stream = TcpStream::connect(simulator.address()).await?;
    stream.set_nodelay(true)?;
    TlsConnector::from(Arc::new(config))
        .connect(ServerName::try_from(name.to_owned()).unwrap(), stream)
        .await
}

pub struct Client {
    socket: WebSocketStream<TlsStream<TcpStream>>,
    pub next_id: u64,
    facades: Value,
}

impl Client {
    pub async fn connect(simulator: &Simulator) -> Self {
        Self::dial(simulator, "wss://juju-apiserver/api").await
    }

    /// Connects to the simulator, whatever host the request names.
    pub async fn dial(simulator: &Simulator, request: impl IntoClientRequest + Unpin) -> Self {
        let stream = tls(simulator, simulator.server_name()).await.unwrap();
        let (socket, _) = tokio_tungstenite::client_async(request, stream)
            .await
            .unwrap();
        Self {
            socket,
            next_id: 1,
            facades: Value::Null,
        }
    }

    pub async fn user(simulator: &Simulator, name: &str) -> Self {
        let mut client = Self::connect(simulator).await;
        let reply = client
            .login(json!({"auth-tag": format!("user-{name}"), "credentials": PASSWORD}))
            .await;
        assert!(client.facades.is_array(), "{reply}");
        client
    }

    pub async fn service_account(simulator: &Simulator, id: &str) -> Self {
        let mut client = Self::connect(simulator).await;
        let reply = client.login_as_client(id).await;
        assert_eq!(
            reply["response"]["user-info"]["identity"],
            format!("user-{id}@serviceaccount")
        );
        client
    }

    pub async fn login_as_client(&mut self, id: &str) -> Value {
        let params = json!({"client-id": id, "client-secret": PASSWORD});
        let reply = self
            .call_version("Admin.LoginWithClientCredentials", 4, params)
            .await;
        self.facades = reply["response"]["facades"].clone();
        reply
    }

    pub async fn login(&mut self, params: Value) -> Value {
        let reply = self.call_version("Admin.Login", 3, params).await;
        self.facades = reply["response"]["facades"].clone();
        reply
    }

    pub fn newest(&self, facade: &str) -> u64 {
        let offered = self
            .facades
            .as_array()
            .unwrap()
            .iter()
            .find(|offered| offered["name"] == facade)
            .unwrap();
        offered["versions"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(Value::as_u64)
            .max()
            .unwrap()
    }

    pub async fn send(&mut self, method: &str, version: u64, params: Value) -> u64 {
        let (facade, method) = method.split_once('.').unwrap();
        let id = self.next_id;
        self.next_id += 1;
        let request = json!({"request-id": id, "type": facade, "version": version, "request": method, "params": params});
        self.socket
            .send(Message::text(request.to_string()))
            .await
            .unwrap();
        id
    }

    /// `None` once the connection has ended.
    pub async fn receive(&mut self) -> Option<Value> {
        let message = tokio::time::timeout(WATCHDOG, self.socket.next())
            .await
            .unwrap()?
            .ok()?;
        Some(serde_json::from_str(message.to_text().unwrap()).unwrap())
    }

    /// The whole reply envelope.
    pub async fn call_version(&mut self, method: &str, version: u64, params: Value) -> Value {
        let id = self.send(method, version, params).await;
        let reply = self.receive().await.unwrap();
        assert_eq!(reply["request-id"], id);
        reply
    }

    pub async fn call(&mut self, method: &str, params: Value) -> Value {
        self.call_version(
            method,
            self.newest(method.split_once('.').unwrap().0),
            params,
        )
        .await
    }

    /// The response of a call that must succeed.
    pub async fn ok(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.call(method, params).await;
        assert!(reply.get("error").is_none(), "{reply}");
        reply["response"].take()
    }

    pub async fn results(&mut self, method: &str, params: Value) -> Value {
        self.ok(method, params).await["results"].take()
    }

    /// The item for one entity.
    pub async fn about(&mut self, method: &str, tag: &str) -> Value {
        self.results(method, json!({"entities": [{"tag": tag}]}))
            .await[0]
            .take()
    }

    /// Sends one change, written as `grant bob read`, and returns its error or `null`.
    pub async fn modify(&mut self, simulator: &Simulator, object: &Object, change: &str) -> Value {
        let mut item = item(change);
        let method = match object {
            Object::Offer(url) => {
                item["offer-url"] = url.as_str().into();
                "ApplicationOffers.ModifyOfferAccess"
            }
            Object::Model(_) => {
                item["model-tag"] = model_tag(simulator, object).into();
                "ModelManager.ModifyModelAccess"
            }
            Object::Cloud(name) => {
                item["cloud-tag"] = format!("cloud-{name}").into();
                "Cloud.ModifyCloudAccess"
            }
            _ => "Controller.ModifyControllerAccess",
        };
        let results = self.results(method, json!({"changes": [item]})).await;
        assert_eq!(results.as_array().unwrap().len(), 1);
        results[0]["error"].clone()
    }
}

pub fn item(change: &str) -> Value {
    let words: Vec<_> = change.split(' ').collect();
    json!({"action": words[0], "user-tag": format!("user-{}", words[1]), "access": words[2]})
}

pub fn model_tag(simulator: &Simulator, model: &Object) -> String {
    format!("model-{}", simulator.uuid(model).unwrap())
}

/// The string at `pointer` in each element of a list that may be `null`.
pub fn column<'a>(list: &'a Value, pointer: &str) -> Vec<&'a str> {
    list.as_array()
        .into_iter()
        .flatten()
        .map(|row| row.pointer(pointer).unwrap().as_str().unwrap())
        .collect()
}

/// An object's `users`, as `bob:read carol:admin`.
pub fn users(object: &Value) -> String {
    let rows = column(&object["users"], "/user")
        .into_iter()
        .zip(column(&object["users"], "/access"));
    rows.map(|(user, access)| format!("{user}:{access}"))
        .collect::<Vec<_>>()
        .join(" ")
}
