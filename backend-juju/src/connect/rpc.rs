//! Juju's RPC over one WebSocket, with many requests in flight.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use tokio_tungstenite::tungstenite::{self, Message};

use super::dial::Socket;
use super::{CallError, Rejection};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Reply {
    request_id: u64,
    error: Option<String>,
    error_code: Option<String>,
    #[serde(default)]
    response: Value,
}

/// The callers that wait for a reply, or why none will come.
type Waiting = Result<HashMap<u64, oneshot::Sender<Reply>>, String>;

#[derive(Clone)]
struct Switchboard(Arc<Mutex<Waiting>>);

impl Switchboard {
    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes every caller. The first reason is the one that they all give.
    fn close(&self, reason: String) -> CallError {
        let mut waiting = self.lock();
        let reason = waiting.as_ref().err().cloned().unwrap_or(reason);
        *waiting = Err(reason.clone());
        CallError::Lost(reason)
    }
}

/// One connection, whose first call is the login. Dropping it closes the socket.
pub(super) struct Rpc {
    outgoing: mpsc::UnboundedSender<String>,
    switchboard: Switchboard,
    next_id: AtomicU64,
    timeout: Duration,
    pump: AbortHandle,
}

impl Rpc {
    pub fn start(socket: Socket, timeout: Duration) -> Self {
        let (outgoing, queue) = mpsc::unbounded_channel();
        let switchboard = Switchboard(Arc::new(Mutex::new(Ok(HashMap::new()))));
        let pump = tokio::spawn(pump(socket, queue, switchboard.clone())).abort_handle();
        // With the id 0, Juju reads the message in a legacy format.
        Self {
            outgoing,
            switchboard,
            next_id: AtomicU64::new(1),
            timeout,
            pump,
        }
    }

    pub fn is_open(&self) -> bool {
        self.switchboard.lock().is_ok()
    }

    pub async fn call(
        &self,
        facade: &str,
        version: u32,
        method: &str,
        params: &Value,
    ) -> Result<Value, CallError> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, reply) = oneshot::channel();
        self.switchboard
            .lock()
            .as_mut()
            .map_err(|reason| CallError::Lost(reason.clone()))?
            .insert(id, sender);
        let request = json!({"request-id": id, "type": facade, "version": version, "request": method, "params": params});
        let closed = || self.switchboard.close("the connection closed".to_owned());
        self.outgoing
            .send(request.to_string())
            .map_err(|_| closed())?;
        let Ok(reply) = tokio::time::timeout(self.timeout, reply).await else {
            // A connection that swallows one request is not trusted with the next.
            self.pump.abort();
            return Err(self.switchboard.close(format!(
                "no answer to {method} in {} s",
                self.timeout.as_secs_f32()
            )));
        };
        let reply = reply.map_err(|_| closed())?;
        match reply.error.filter(|message| !message.is_empty()) {
            Some(message) => Err(CallError::Rejected(Rejection {
                message,
                code: reply.error_code.unwrap_or_default(),
            })),
            None => Ok(reply.response),
        }
    }
}

impl Drop for Rpc {
    fn drop(&mut self) {
        self.pump.abort();
    }
}

/// Sends and receives side by side, so that neither end can stall the other with a full buffer.
async fn pump(
    mut socket: Socket,
    mut queue: mpsc::UnboundedReceiver<String>,
    switchboard: Switchboard,
) {
    let Some(login) = queue.recv().await else {
        return;
    };
    if let Err(error) = send_unlogged(&mut socket, login).await {
        switchboard.close(error.to_string());
        return;
    }
    let (mut sink, mut stream) = socket.split();
    let send = async {
        while let Some(text) = queue.recv().await {
            sink.send(Message::text(text))
                .await
                .map_err(|error| error.to_string())?;
        }
        Ok::<(), String>(())
    };
    let receive = async {
        while let Some(message) = stream.next().await {
            let Message::Text(text) = message.map_err(|_| "the connection was cut")? else {
                continue;
            };
            let reply: Reply =
                serde_json::from_str(&text).map_err(|_| "the server does not speak Juju's API")?;
            let caller = switchboard
                .lock()
                .as_mut()
                .ok()
                .and_then(|waiting| waiting.remove(&reply.request_id));
            if let Some(caller) = caller {
                // One that has given up no longer listens.
                let _ = caller.send(reply);
            }
        }
        Ok::<(), String>(())
    };
    let ended = tokio::select! { ended = send => ended, ended = receive => ended };
    switchboard.close(
        ended
            .err()
            .unwrap_or("the controller closed the connection".to_owned()),
    );
}

/// The WebSocket library writes all that it sends to the `log` crate's trace, so a secret has to go round it.
async fn send_unlogged(socket: &mut Socket, text: String) -> tungstenite::Result<()> {
    let mut frame = Frame::message(text, OpCode::Data(Data::Text), true);
    frame.header_mut().mask = generate_key().as_bytes().first_chunk().copied();
    let mut bytes = Vec::new();
    frame.format(&mut bytes)?;
    socket.get_mut().write_all(&bytes).await?;
    Ok(socket.get_mut().flush().await?)
}
