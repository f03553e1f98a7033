//! The login request, and the record that tests get of it.

use std::collections::BTreeMap;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::header::HOST;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Server, Shared, auth, decode, through_transport};
use crate::snowflake::account::Session;
use crate::snowflake::engine::lock;
use crate::snowflake::error::Result;
use crate::snowflake::fault::Endpoint;
use crate::snowflake::sql;

/// How a client proved who it was.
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
    /// A token that the platform on which the client runs has issued.
    WorkloadIdentity,
    /// A token from signing on in a browser.
    ExternalBrowser,
    /// Anything else, as the client named it.
    Other(String),
}

/// A login that succeeded, as the client sent it. It holds the credential too, so give the
/// simulator none that is real.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Login {
    /// `ACCOUNT_NAME`.
    pub account: String,
    /// `LOGIN_NAME`.
    pub user: String,
    /// The query key `roleName`.
    pub role: Option<String>,
    /// The query key `warehouse`.
    pub warehouse: Option<String>,
    /// The sort of credential.
    pub authenticator: Authenticator,
    /// `AUTHENTICATOR`, letter for letter.
    pub authenticator_name: Option<String>,
    /// `PASSWORD`.
    pub password: Option<String>,
    /// `PASSCODE`.
    pub passcode: Option<String>,
    /// `EXT_AUTHN_DUO_METHOD`.
    pub duo_method: Option<String>,
    /// `PROVIDER`, which says who issued a workload identity's token.
    pub provider: Option<String>,
    /// `TOKEN`.
    pub token: Option<String>,
    /// `PROOF_KEY`, which ties a browser's token to the client that asked for it.
    pub proof_key: Option<String>,
    /// The `Host` header.
    pub host: String,
    /// The session parameters, by upper-case name.
    pub parameters: BTreeMap<String, String>,
    /// Every key of the URL's query.
    pub query: BTreeMap<String, String>,
}

fn read_login(data: &Value, headers: &HeaderMap, query: BTreeMap<String, String>) -> Login {
    let field = |name: &str| data[name].as_str().map(str::to_owned);
    let query_key = |name: &str| query.get(name).filter(|value| !value.is_empty()).cloned();
    let host = headers.get(HOST).and_then(|host| host.to_str().ok());
    Login {
        account: field("ACCOUNT_NAME").unwrap_or_default(),
        user: field("LOGIN_NAME").unwrap_or_default(),
        role: query_key("roleName"),
        warehouse: query_key("warehouse"),
        authenticator: read_authenticator(&field("AUTHENTICATOR").unwrap_or_default()),
        authenticator_name: field("AUTHENTICATOR"),
        password: field("PASSWORD"),
        passcode: field("PASSCODE"),
        duo_method: field("EXT_AUTHN_DUO_METHOD"),
        provider: field("PROVIDER"),
        token: field("TOKEN"),
        proof_key: field("PROOF_KEY"),
        host: host.unwrap_or_default().to_owned(),
        parameters: read_parameters(&data["SESSION_PARAMETERS"]),
        query,
    }
}

fn read_authenticator(name: &str) -> Authenticator {
    match name.to_uppercase().as_str() {
        "" | "SNOWFLAKE" => Authenticator::Password,
        "SNOWFLAKE_JWT" => Authenticator::KeyPair,
        "OAUTH" => Authenticator::OAuth,
        "PROGRAMMATIC_ACCESS_TOKEN" => Authenticator::AccessToken,
        "WORKLOAD_IDENTITY" => Authenticator::WorkloadIdentity,
        "EXTERNALBROWSER" => Authenticator::ExternalBrowser,
        other => Authenticator::Other(other.to_owned()),
    }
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
    Query(query): Query<BTreeMap<String, String>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let Some(body) = decode(&body).filter(|body| body["data"].is_object()) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let login = read_login(&body["data"], &headers, query);
    let fault = lock(&server.faults).take(Endpoint::Login, "");
    through_transport(fault, || answer(&server, login))
}

fn answer(server: &Server, login: Login) -> Response {
    match start_session(server, &login) {
        Ok(session) => {
            lock(&server.log).logins.push(login);
            auth::open_session(server, session)
        }
        Err(error) => {
            let reply = json!({
                "success": false,
                "code": error.code,
                "message": error.message,
                "data": {},
            });
            Json(reply).into_response()
        }
    }
}

fn start_session(server: &Server, login: &Login) -> Result<Session> {
    if login.authenticator == Authenticator::ExternalBrowser {
        lock(&server.sign_ons).redeem(login)?;
    }
    let mut session = server.engine.account().log_in(login)?;
    use_if_given(server, &mut session, "WAREHOUSE", login.warehouse.as_ref());
    use_if_given(
        server,
        &mut session,
        "DATABASE",
        login.query.get("databaseName"),
    );
    use_if_given(
        server,
        &mut session,
        "SCHEMA",
        login.query.get("schemaName"),
    );
    Ok(session)
}

/// Runs `USE` for a warehouse, database or schema that a login names.
fn use_if_given(server: &Server, session: &mut Session, keyword: &str, name: Option<&String>) {
    let Some(name) = name else { return };
    if let Ok([statement]) = sql::split(&format!("USE {keyword} {name}")).as_deref() {
        // Snowflake lets the login through when these do not exist.
        let _ = server.engine.run(session, statement);
    }
}
