//! Juju's RPC over one WebSocket, with many requests in flight.
//!
//! A background task owns the socket. A caller queues its request for that task, and waits in
//! [`PendingCalls`] for the reply that has its request's id.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use tokio_tungstenite::tungstenite::{self, Message};

use super::dial::Socket;
use super::error::{CallError, Rejection};

const METHODS_WITH_PASSWORDS: [&str; 2] = ["AddUser", "SetPassword"];
const CLOSED: &str = "the connection closed";
const CLOSED_BY_CONTROLLER: &str = "the controller closed the connection";

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Reply {
    request_id: u64,
    error: Option<String>,
    error_code: Option<String>,
    /// It stays text until its type is known, since it may list many thousands of users.
    #[serde(default)]
    response: Box<RawValue>,
}

impl Reply {
    fn into_result(self) -> Result<Box<RawValue>, CallError> {
        match self.error {
            Some(message) if !message.is_empty() => {
                let code = self.error_code.unwrap_or_default();
                Err(CallError::Rejected(Rejection { message, code }))
            }
            _ => Ok(self.response),
        }
    }
}

/// A request as it goes over the wire.
struct Outgoing {
    text: String,
    has_secret: bool,
}

/// One connection, whose first call must be the login. Dropping it closes the socket.
pub(super) struct Rpc {
    requests: mpsc::UnboundedSender<Outgoing>,
    pending: Arc<PendingCalls>,
    next_id: AtomicU64,
    timeout: Duration,
    socket_task: AbortHandle,
}

impl Rpc {
    /// `timeout` is the longest wait for one reply.
    pub fn start(socket: Socket, timeout: Duration) -> Self {
        let (requests, queue) = mpsc::unbounded_channel();
        let pending = Arc::new(PendingCalls::default());
        let socket_task = tokio::spawn(run_socket(socket, queue, pending.clone())).abort_handle();
        Self {
            requests,
            pending,
            // With the id 0, Juju reads the message in a legacy format.
            next_id: AtomicU64::new(1),
            timeout,
            socket_task,
        }
    }

    pub fn is_open(&self) -> bool {
        self.pending.lock().closed_because.is_none()
    }

    pub async fn call(
        &self,
        facade: &str,
        version: u32,
        method: &str,
        params: &Value,
    ) -> Result<Box<RawValue>, CallError> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let reply = self.pending.register(id)?;
        let request = json!({
            "request-id": id,
            "type": facade,
            "version": version,
            "request": method,
            "params": params,
        });
        let outgoing = Outgoing {
            text: request.to_string(),
            has_secret: facade == "Admin" || METHODS_WITH_PASSWORDS.contains(&method),
        };
        if self.requests.send(outgoing).is_err() {
            return Err(self.pending.close(CLOSED));
        }
        match tokio::time::timeout(self.timeout, reply).await {
            Ok(Ok(reply)) => reply.into_result(),
            Ok(Err(_)) => Err(self.pending.close(CLOSED)),
            Err(_) => {
                // A connection that swallows one request is not trusted with the next.
                self.socket_task.abort();
                let reason = format!("no answer to {method} in {} s", self.timeout.as_secs_f32());
                Err(self.pending.close(&reason))
            }
        }
    }
}

impl Drop for Rpc {
    fn drop(&mut self) {
        self.socket_task.abort();
    }
}

/// The callers that wait for a reply, shared between them and the socket's task.
#[derive(Default)]
struct PendingCalls(Mutex<Callers>);

#[derive(Default)]
struct Callers {
    by_request_id: HashMap<u64, oneshot::Sender<Reply>>,
    /// Why no more replies will come, once that is so.
    closed_because: Option<String>,
}

impl PendingCalls {
    fn lock(&self) -> MutexGuard<'_, Callers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the channel on which the reply to request `id` will come.
    fn register(&self, id: u64) -> Result<oneshot::Receiver<Reply>, CallError> {
        let mut callers = self.lock();
        if let Some(reason) = &callers.closed_because {
            return Err(CallError::no_answer(reason));
        }
        let (sender, receiver) = oneshot::channel();
        callers.by_request_id.insert(id, sender);
        Ok(receiver)
    }

    fn deliver(&self, reply: Reply) {
        let caller = self.lock().by_request_id.remove(&reply.request_id);
        if let Some(caller) = caller {
            // A caller that has given up no longer listens.
            let _ = caller.send(reply);
        }
    }

    /// Wakes every caller, and gives the error for them to return. That has the reason for which
    /// the connection was first closed, so that they all report the same.
    fn close(&self, reason: &str) -> CallError {
        let mut callers = self.lock();
        callers.by_request_id.clear();
        let first_reason = callers.closed_because.get_or_insert(reason.to_owned());
        CallError::no_answer(first_reason)
    }
}

/// Sends and receives side by side, so that neither end can stall the other with a full buffer.
async fn run_socket(
    mut socket: Socket,
    mut queue: mpsc::UnboundedReceiver<Outgoing>,
    pending: Arc<PendingCalls>,
) {
    let reason = loop {
        let (mut sink, mut stream) = (&mut socket).split();
        let next_secret = tokio::select! {
            next_secret = send_until_secret(&mut sink, &mut queue) => next_secret,
            reason = receive_replies(&mut stream, &pending) => Err(reason.to_owned()),
        };
        drop((sink, stream));
        let sent = match next_secret {
            Ok(text) => send_unlogged(&mut socket, text).await,
            Err(reason) => break reason,
        };
        if let Err(error) = sent {
            break error.to_string();
        }
    };
    pending.close(&reason);
}

/// Sends requests until one holds a secret, and gives that one. The error is why the connection
/// ended.
async fn send_until_secret(
    sink: &mut SplitSink<&mut Socket, Message>,
    queue: &mut mpsc::UnboundedReceiver<Outgoing>,
) -> Result<String, String> {
    while let Some(Outgoing { text, has_secret }) = queue.recv().await {
        if has_secret {
            return Ok(text);
        }
        let sent = sink.send(Message::text(text)).await;
        sent.map_err(|error| error.to_string())?;
    }
    Err(CLOSED_BY_CONTROLLER.to_owned())
}

/// Runs until the connection ends, and gives the reason.
async fn receive_replies(
    stream: &mut SplitStream<&mut Socket>,
    pending: &PendingCalls,
) -> &'static str {
    while let Some(message) = stream.next().await {
        let text = match message {
            Ok(Message::Text(text)) => text,
            Ok(_) => continue,
            Err(_) => return "the connection was cut",
        };
        match serde_json::from_str(&text) {
            Ok(reply) => pending.deliver(reply),
            Err(_) => return "the server does not speak Juju's API",
        }
    }
    CLOSED_BY_CONTROLLER
}

/// Writes a message's frame straight to the TLS stream. The WebSocket library writes all that it
/// sends to the `log` crate's trace, so a secret has to go round it.
async fn send_unlogged(socket: &mut Socket, text: String) -> tungstenite::Result<()> {
    // The library may be half-way through a frame of its own, such as a pong.
    socket.flush().await?;
    let mut frame = Frame::message(text, OpCode::Data(Data::Text), true);
    // A client must mask each frame with four random bytes.
    frame.header_mut().mask = generate_key().as_bytes().first_chunk().copied();
    let mut bytes = Vec::new();
    frame.format(&mut bytes)?;
    socket.get_mut().write_all(&bytes).await?;
    socket.get_mut().flush().await?;
    Ok(())
}
