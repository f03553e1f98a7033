//! The HTTP protocol that Snowflake's drivers speak.

mod auth;
mod browser;
mod login;
mod query;
mod results;

use std::io::{self, Read};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use flate2::read::GzDecoder;
use serde_json::{Value, json};

pub use login::{Authenticator, Login};

use super::engine::Engine;
use super::fault::Schedule;
use super::{Fault, Options};

/// What clients have sent, for tests to look at.
#[derive(Default)]
pub struct Log {
    pub statements: Vec<String>,
    pub logins: Vec<Login>,
}

/// The state that every request's handler shares.
pub struct Server {
    pub options: Options,
    pub engine: Engine,
    pub faults: Mutex<Schedule>,
    pub log: Mutex<Log>,
    sessions: Mutex<auth::Sessions>,
    sign_ons: Mutex<browser::SignOns>,
    pending: Mutex<query::Pending>,
    chunks: Mutex<results::Chunks>,
    /// How many statements were answered, which numbers the query ids.
    queries: AtomicUsize,
}

impl Server {
    pub fn new(options: Options) -> Self {
        Self {
            engine: Engine::new(&options),
            options,
            faults: Mutex::default(),
            log: Mutex::default(),
            sessions: Mutex::default(),
            sign_ons: Mutex::default(),
            pending: Mutex::default(),
            chunks: Mutex::default(),
            queries: AtomicUsize::new(0),
        }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.options.port)
    }
}

type Shared = State<Arc<Server>>;

/// The paths that drivers use, each behind the configured latency.
pub fn router(server: Arc<Server>) -> Router {
    Router::new()
        .route("/session/v1/login-request", post(login::log_in))
        .route("/session/authenticator-request", post(browser::begin))
        .route("/sso/{index}", get(browser::visit))
        .route("/session/token-request", post(auth::renew))
        .route("/session", post(auth::log_out))
        .route("/session/heartbeat", post(acknowledge))
        .route("/telemetry/send", post(acknowledge))
        .route("/queries/v1/query-request", post(query::submit))
        // A statement has always finished by the time that a client could cancel it.
        .route("/queries/v1/abort-request", post(acknowledge))
        .route("/queries/{id}/result", get(query::poll))
        .route("/chunks/{number}", get(results::download))
        .layer(middleware::from_fn_with_state(Arc::clone(&server), delay))
        .with_state(server)
}

/// Answers a request that asks for nothing that the simulator has to do.
async fn acknowledge() -> Response {
    success(Value::Null)
}

async fn delay(State(server): Shared, request: Request, next: Next) -> Response {
    if !server.options.latency.is_zero() {
        tokio::time::sleep(server.options.latency).await;
    }
    next.run(request).await
}

/// Reads a request's JSON body. Some versions of the Python connector gzip what they send.
fn decode(body: &[u8]) -> Option<Value> {
    if !body.starts_with(&[0x1f, 0x8b]) {
        return serde_json::from_slice(body).ok();
    }
    let mut plain = Vec::new();
    GzDecoder::new(body).read_to_end(&mut plain).ok()?;
    serde_json::from_slice(&plain).ok()
}

fn success(data: Value) -> Response {
    Json(json!({ "success": true, "code": null, "message": null, "data": data })).into_response()
}

/// A failure outside any statement. `data` is null because the Rust connector wants a query id in
/// any other.
fn failure(code: &str, message: &str) -> Response {
    Json(json!({ "success": false, "code": code, "message": message, "data": null }))
        .into_response()
}

/// Answers a request, unless a fault of the transport gets in the way.
fn through_transport(fault: Option<Fault>, answer: impl FnOnce() -> Response) -> Response {
    match fault {
        Some(Fault::TooManyRequests) => StatusCode::TOO_MANY_REQUESTS.into_response(),
        Some(Fault::Unavailable) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        Some(Fault::CutBefore) => cut(),
        Some(Fault::CutAfter) => {
            answer();
            cut()
        }
        _ => answer(),
    }
}

/// A body that fails makes the server drop the connection.
fn cut() -> Response {
    let broken = futures_util::stream::iter([Err::<Bytes, _>(io::Error::from(
        io::ErrorKind::ConnectionReset,
    ))]);
    Body::from_stream(broken).into_response()
}
