//! Sessions, their tokens, and the renewal of those.

use std::collections::HashMap;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Server, Shared, failure, success};
use crate::snowflake::account::Session;
use crate::snowflake::engine::lock;

/// A session token. A session gets a new one each time that it renews.
struct Token {
    session: usize,
    statements_left: usize,
    expired: bool,
}

/// Every session, and every token that was issued for one.
#[derive(Default)]
pub struct Sessions {
    /// Indexed by session id; `None` once logged out.
    open: Vec<Option<Session>>,
    tokens: HashMap<String, Token>,
}

/// A copy of the session that a request's token belongs to.
pub struct Authorized {
    pub id: usize,
    pub session: Session,
}

/// Why a token was turned down.
#[derive(Clone, Copy)]
pub enum Rejection {
    Unknown,
    Expired,
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        match self {
            Self::Unknown => failure("390104", "User must login again to access the service."),
            Self::Expired => failure("390112", "Your session has expired. Please login again."),
        }
    }
}

/// The request's token, or an empty string if it has none.
fn bearer(headers: &HeaderMap) -> &str {
    if let Some(header) = headers.get(AUTHORIZATION)
        && let Ok(value) = header.to_str()
        && let Some(rest) = value.strip_prefix("Snowflake Token=\"")
        && let Some(token) = rest.strip_suffix('"')
    {
        return token;
    }
    ""
}

/// The token with which a session renews. It never expires, so it need not be stored.
fn master_token(session: usize) -> String {
    format!("master-{session}")
}

impl Sessions {
    /// Makes a token that is good for `lifetime` statements, or for ever.
    fn issue(&mut self, session: usize, lifetime: Option<usize>) -> String {
        let token = format!("token-{}", self.tokens.len());
        self.tokens.insert(
            token.clone(),
            Token {
                session,
                statements_left: lifetime.unwrap_or(usize::MAX),
                expired: false,
            },
        );
        token
    }

    /// Expires the request's token for good.
    pub fn expire(&mut self, headers: &HeaderMap) {
        if let Some(token) = self.tokens.get_mut(bearer(headers)) {
            token.expired = true;
        }
    }

    /// Charges `statements` to the request's token, and gives its session.
    pub fn authorize(
        &mut self,
        headers: &HeaderMap,
        statements: usize,
    ) -> Result<Authorized, Rejection> {
        let token = self
            .tokens
            .get_mut(bearer(headers))
            .ok_or(Rejection::Unknown)?;
        let session = self.open[token.session].clone().ok_or(Rejection::Unknown)?;
        if token.expired || token.statements_left < statements {
            return Err(Rejection::Expired);
        }
        token.statements_left -= statements;
        Ok(Authorized {
            id: token.session,
            session,
        })
    }

    /// Stores a session's new state, unless it has logged out meanwhile.
    pub fn update(&mut self, id: usize, session: Session) {
        if let Some(open) = &mut self.open[id] {
            *open = session;
        }
    }
}

/// Keeps a new session, and replies with its tokens.
pub fn open_session(server: &Server, session: Session) -> Response {
    let mut sessions = lock(&server.sessions);
    let id = sessions.open.len();
    sessions.open.push(Some(session));
    success(json!({
        "token": sessions.issue(id, server.options.token_lifetime),
        "masterToken": master_token(id),
        "sessionId": id + 1,
        "validityInSeconds": 3600,
        "masterValidityInSeconds": 14400,
        "parameters": [
            { "name": "AUTOCOMMIT", "value": true },
            { "name": "TIMEZONE", "value": "UTC" },
        ],
        "sessionInfo": {
            "databaseName": null,
            "schemaName": null,
            "warehouseName": null,
            "roleName": null,
        },
    }))
}

/// Trades a master token for a new session token.
pub async fn renew(State(server): Shared, headers: HeaderMap) -> Response {
    let mut sessions = lock(&server.sessions);
    let mut ids = 0..sessions.open.len();
    let Some(id) =
        ids.find(|&id| sessions.open[id].is_some() && master_token(id) == bearer(&headers))
    else {
        return failure(
            "390114",
            "Authentication token has expired. The user must authenticate again.",
        );
    };
    success(json!({
        "sessionToken": sessions.issue(id, server.options.token_lifetime),
        "masterToken": master_token(id),
        "validityInSecondsST": 3600,
        "validityInSecondsMT": 14400,
        "sessionId": id + 1,
    }))
}

pub async fn log_out(State(server): Shared, headers: HeaderMap) -> Response {
    let mut sessions = lock(&server.sessions);
    if let Some(id) = sessions
        .tokens
        .get(bearer(&headers))
        .map(|token| token.session)
    {
        sessions.open[id] = None;
    }
    success(Value::Null)
}
