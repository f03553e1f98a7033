//! Logins, tokens and their renewal.

use std::collections::{BTreeMap, HashMap};

use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Server, Shared, decode, failure, success, through_transport};
use crate::snowflake::account::Session;
use crate::snowflake::engine::lock;
use crate::snowflake::fault::Endpoint;
use crate::snowflake::sql;

/// How a client proved who it was. The credential itself is neither checked nor kept.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Authenticator {
    /// A password, or an access token sent in its place.
    Password,
    /// A JWT signed with a private key.
    KeyPair,
    /// An OAuth token.
    OAuth,
    /// A programmatic access token sent as one.
    AccessToken,
    /// Anything else, as the client named it.
    Other(String),
}

/// A login that succeeded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Login {
    /// The account, as the client sent it.
    pub account: String,
    /// The login name, as the client sent it.
    pub user: String,
    /// The role that the client asked for.
    pub role: Option<String>,
    /// The sort of credential.
    pub authenticator: Authenticator,
    /// The session parameters, by upper-case name.
    pub parameters: BTreeMap<String, String>,
}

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

fn read_login(data: &Value, role: Option<&String>) -> Login {
    Login {
        account: text_field(data, "ACCOUNT_NAME").to_owned(),
        user: text_field(data, "LOGIN_NAME").to_owned(),
        role: role.filter(|role| !role.is_empty()).cloned(),
        authenticator: match text_field(data, "AUTHENTICATOR").to_uppercase().as_str() {
            "" | "SNOWFLAKE" => Authenticator::Password,
            "SNOWFLAKE_JWT" => Authenticator::KeyPair,
            "OAUTH" => Authenticator::OAuth,
            "PROGRAMMATIC_ACCESS_TOKEN" => Authenticator::AccessToken,
            other => Authenticator::Other(other.to_owned()),
        },
        parameters: read_parameters(&data["SESSION_PARAMETERS"]),
    }
}

fn text_field<'a>(data: &'a Value, name: &str) -> &'a str {
    data[name].as_str().unwrap_or_default()
}

/// Session parameters by upper-case name, with a value of any JSON type as text.
fn read_parameters(sent: &Value) -> BTreeMap<String, String> {
    let mut parameters = BTreeMap::new();
    if let Value::Object(sent) = sent {
        for (key, value) in sent {
            let value = match value {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            parameters.insert(key.to_uppercase(), value);
        }
    }
    parameters
}

pub async fn log_in(
    State(server): Shared,
    Query(query): Query<HashMap<String, String>>,
    body: Bytes,
) -> Response {
    let Some(body) = decode(&body).filter(|body| body["data"].is_object()) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let fault = lock(&server.faults).take(Endpoint::Login, "");
    through_transport(fault, || {
        open_session(
            &server,
            read_login(&body["data"], query.get("roleName")),
            &query,
        )
    })
}

/// Logs a user in, and replies with the new session's tokens.
fn open_session(server: &Server, login: Login, query: &HashMap<String, String>) -> Response {
    let mut session = match server
        .engine
        .account()
        .log_in(&login.user, login.role.as_deref())
    {
        Ok(session) => session,
        Err(error) => {
            let reply = json!({
                "success": false,
                "code": error.code,
                "message": error.message,
                "data": {},
            });
            return axum::Json(reply).into_response();
        }
    };
    session.fold_quoted = server.options.quoted_identifiers_ignore_case;
    session.set_parameters(&login.parameters);
    use_if_given(server, &mut session, "WAREHOUSE", query.get("warehouse"));
    use_if_given(server, &mut session, "DATABASE", query.get("databaseName"));
    use_if_given(server, &mut session, "SCHEMA", query.get("schemaName"));
    lock(&server.log).logins.push(login);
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

/// Runs `USE` for a warehouse, database or schema that a login names.
fn use_if_given(server: &Server, session: &mut Session, keyword: &str, name: Option<&String>) {
    let Some(name) = name else { return };
    if let Ok([statement]) = sql::split(&format!("USE {keyword} {name}")).as_deref() {
        // Snowflake lets the login through when these do not exist.
        let _ = server.engine.run(session, statement);
    }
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
