//! Signing on in a browser, with the simulator as its own identity provider.
//!
//! The client asks where to sign on, and is given a URL and a proof key. Fetching that URL
//! redirects to the client's callback port with a token. The client then logs in with both.

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Login, Shared, decode, success};
use crate::snowflake::engine::lock;
use crate::snowflake::error::{Result, SqlError};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Requested,
    /// The page was fetched, so the token is out.
    Visited,
    /// A login has used the token, which is good only once.
    Redeemed,
}

struct SignOn {
    login_name: String,
    callback_port: u16,
    stage: Stage,
}

/// Every sign-on so far. The URL, the token and the proof key of each hold its index.
#[derive(Default)]
pub struct SignOns(Vec<SignOn>);

fn token(index: usize) -> String {
    format!("sso-token-{index}")
}

fn proof_key(index: usize) -> String {
    format!("proof-key-{index}")
}

impl SignOns {
    /// Uses up the token of a login, which must bring the proof key and the name that go with it.
    pub fn redeem(&mut self, login: &Login) -> Result<()> {
        for (index, sign_on) in self.0.iter_mut().enumerate() {
            if sign_on.stage == Stage::Visited
                && login.token == Some(token(index))
                && login.proof_key == Some(proof_key(index))
                && login.user.eq_ignore_ascii_case(&sign_on.login_name)
            {
                sign_on.stage = Stage::Redeemed;
                return Ok(());
            }
        }
        let message = "SAML response is invalid or matching user is not found.";
        Err(SqlError::new("390133", "08004", message))
    }
}

/// Drivers send the port as text or as a number.
fn read_port(sent: &Value) -> Option<u16> {
    match sent {
        Value::String(text) => text.parse().ok(),
        other => u16::try_from(other.as_u64()?).ok(),
    }
}

/// Tells a client where to send the browser.
pub async fn begin(State(server): Shared, body: Bytes) -> Response {
    let body = decode(&body).unwrap_or_default();
    let data = &body["data"];
    let Some(callback_port) = read_port(&data["BROWSER_MODE_REDIRECT_PORT"]) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let mut sign_ons = lock(&server.sign_ons);
    let index = sign_ons.0.len();
    sign_ons.0.push(SignOn {
        login_name: data["LOGIN_NAME"].as_str().unwrap_or_default().to_owned(),
        callback_port,
        stage: Stage::Requested,
    });
    success(json!({
        "ssoUrl": format!("{}/sso/{index}", server.url()),
        "tokenUrl": null,
        "proofKey": proof_key(index),
    }))
}

/// The sign-on page, which asks for nothing.
pub async fn visit(State(server): Shared, Path(index): Path<usize>) -> Response {
    let mut sign_ons = lock(&server.sign_ons);
    match sign_ons.0.get_mut(index) {
        Some(sign_on) if sign_on.stage != Stage::Redeemed => {
            sign_on.stage = Stage::Visited;
            let port = sign_on.callback_port;
            let callback = format!("http://localhost:{port}/?token={}", token(index));
            (StatusCode::FOUND, [(LOCATION, callback)]).into_response()
        }
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}
