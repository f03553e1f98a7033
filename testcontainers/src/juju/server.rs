//! Connections: TLS, WebSocket framing, the request envelope, latency and faults.

use std::time::Duration;

use futures_util::{SinkExt, Stream, StreamExt};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_rustls::TlsAcceptor;
use tokio_tungstenite::tungstenite::handshake::server::{
    Callback, ErrorResponse, Request, Response,
};
use tokio_tungstenite::tungstenite::http::StatusCode;
use tokio_tungstenite::tungstenite::{self, Message};

use super::api::{Fields, Reply, Scope, Session};
use super::controller::SharedController;
use super::{Call, Fault, names};

/// A failure to accept is usually a lack of file descriptors, which retrying at once would not
/// cure.
const ACCEPT_RETRY: Duration = Duration::from_millis(20);

/// What each connection needs in order to serve.
#[derive(Clone)]
pub(super) struct Server {
    pub controller: SharedController,
    pub tls: TlsAcceptor,
    pub latency: Duration,
    pub ping_deadline: Option<Duration>,
}

/// Work that is waiting for its time.
enum Deferred {
    Reply(Value),
    Call { id: u64, call: Call },
}

impl Server {
    pub async fn run(self, listener: TcpListener) {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(tokio::spawn(self.clone().serve(stream))),
                Err(_) => sleep(ACCEPT_RETRY).await,
            }
        }
    }

    /// Serves one connection until it ends. A failed handshake or a broken connection is the
    /// client's to report.
    async fn serve(self, stream: TcpStream) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let stream = self.tls.accept(stream).await.ok()?;
        let mut session = Session::default();
        let (mut sink, requests) =
            tokio_tungstenite::accept_hdr_async(stream, Handshake(&mut session))
                .await
                .ok()?
                .split();
        // Replies are written apart from reading, so that a client may send everything before it
        // reads anything.
        let (replies, mut queue) = mpsc::unbounded_channel::<Value>();
        let write = async {
            while let Some(reply) = queue.recv().await {
                sink.send(Message::text(reply.to_string())).await.ok()?;
            }
            Some(())
        };
        let connection = Connection {
            server: self,
            session,
            deferred: JoinSet::new(),
            replies,
        };
        tokio::select! {
            biased;
            ended = write => ended,
            ended = connection.read(requests) => ended,
        }
    }
}

/// One client's connection. Each method returns `None` when the connection is to end.
struct Connection {
    server: Server,
    session: Session,
    deferred: JoinSet<Deferred>,
    replies: UnboundedSender<Value>,
}

impl Connection {
    /// Handles requests, and deferred work as it falls due, until the client leaves or stops
    /// pinging.
    async fn read(
        mut self,
        mut requests: impl Stream<Item = tungstenite::Result<Message>> + Unpin,
    ) -> Option<()> {
        let deadline = self.server.ping_deadline;
        let mut last_ping = Instant::now();
        loop {
            let expiry = last_ping + deadline.unwrap_or_default();
            tokio::select! {
                message = requests.next() => {
                    if let message @ (Message::Text(_) | Message::Binary(_)) = message?.ok()? {
                        let request: Value = serde_json::from_slice(&message.into_data()).ok()?;
                        if request.text("request") == "Ping" {
                            last_ping = Instant::now();
                        }
                        self.receive(&request)?;
                    }
                }
                Some(due) = self.deferred.join_next() => match due.ok()? {
                    Deferred::Reply(reply) => self.replies.send(reply).ok()?,
                    Deferred::Call { id, call } => self.answer(id, &call, None)?,
                },
                () = sleep_until(expiry), if deadline.is_some() => return None,
            }
        }
    }

    /// Logs a request, and answers it unless a fault says otherwise.
    fn receive(&mut self, request: &Value) -> Option<()> {
        let Some(id) = request["request-id"].as_u64().filter(|id| *id != 0) else {
            // Without an id Juju reads the message in its first wire format, where none of these
            // keys exist.
            return self.send(
                json!({"RequestId": 0, "Error": "unknown object type \"\"", "Response": {}}),
            );
        };
        let call = Call {
            facade: request.text("type").into(),
            version: request["version"].as_u64().unwrap_or(0),
            method: request.text("request").into(),
            params: request["params"].clone(),
        };
        let fault = self.server.controller.lock().receive(&call);
        match fault {
            Some(Fault::CutBefore) => return None,
            Some(Fault::NeverAnswer) => {}
            Some(Fault::Delay(delay)) => self.defer(delay, Deferred::Call { id, call }),
            _ => self.answer(id, &call, fault)?,
        }
        Some(())
    }

    fn answer(&mut self, id: u64, call: &Call, fault: Option<Fault>) -> Option<()> {
        let reply = self
            .server
            .controller
            .lock()
            .answer(&mut self.session, call, fault);
        if fault == Some(Fault::CutAfter) {
            None
        } else {
            self.send(envelope(id, reply))
        }
    }

    /// Queues a reply, after the latency if there is one.
    fn send(&mut self, reply: Value) -> Option<()> {
        if self.server.latency.is_zero() {
            return self.replies.send(reply).ok();
        }
        self.defer(self.server.latency, Deferred::Reply(reply));
        Some(())
    }

    fn defer(&mut self, delay: Duration, work: Deferred) {
        let wait = sleep(delay);
        self.deferred.spawn(async move {
            wait.await;
            work
        });
    }
}

/// Wraps a reply as Juju's RPC does.
fn envelope(id: u64, reply: Reply) -> Value {
    let mut envelope = json!({"request-id": id, "response": {}});
    match reply {
        Ok(response) => envelope["response"] = response,
        Err(error) => {
            envelope["error"] = error.message.into();
            if !error.code.is_empty() {
                envelope["error-code"] = error.code.into();
            }
        }
    }
    envelope
}

/// Accepts the controller's endpoint or a model's, and tells the session what was asked for.
struct Handshake<'a>(&'a mut Session);

impl Callback for Handshake<'_> {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        let Some(scope) = scope_of(request.uri().path()) else {
            let mut refusal = ErrorResponse::new(None);
            *refusal.status_mut() = StatusCode::NOT_FOUND;
            return Err(refusal);
        };
        self.0.scope = scope;
        self.0.has_version_header = request.headers().contains_key("X-Juju-ClientVersion");
        Ok(response)
    }
}

/// Reads `/api` or `/model/UUID/api`, under any prefix.
fn scope_of(path: &str) -> Option<Scope> {
    match path.strip_suffix("/api")?.rsplit_once("/model/") {
        None => Some(Scope::Controller),
        Some((_, uuid)) if names::is_uuid(uuid) => Some(Scope::Model { uuid: uuid.into() }),
        Some(_) => None,
    }
}
