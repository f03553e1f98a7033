//! Submitting a statement, and polling for its result.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::auth::{Authorized, Rejection};
use super::{Server, Shared, decode, results, through_transport};
use crate::snowflake::account::Session;
use crate::snowflake::engine::lock;
use crate::snowflake::error::{self, SqlError};
use crate::snowflake::fault::Endpoint;
use crate::snowflake::{Fault, Rows, sql};

/// Results held back from their clients, by query id.
pub type Pending = HashMap<String, PendingResult>;

/// The result of a statement that has run, though its client was told that it is in progress.
pub struct PendingResult {
    /// How many more polls are told that the statement is in progress.
    polls_left: usize,
    result: error::Result<Rows>,
}

/// Takes a statement. It is logged first, so that the log also has those that a fault stops.
pub async fn submit(State(server): Shared, headers: HeaderMap, body: Bytes) -> Response {
    let body = decode(&body).unwrap_or_default();
    let Some(sql) = body["sqlText"].as_str() else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    lock(&server.log).statements.push(sql.to_owned());
    let fault = lock(&server.faults).take(Endpoint::Statement, sql);
    through_transport(fault, || {
        answer(&server, &headers, sql, fault).into_response()
    })
}

fn authorize(
    server: &Server,
    headers: &HeaderMap,
    statements: usize,
    fault: Option<Fault>,
) -> Result<Authorized, Rejection> {
    let mut sessions = lock(&server.sessions);
    if fault == Some(Fault::ExpireSession) {
        sessions.expire(headers);
    }
    sessions.authorize(headers, statements)
}

/// Runs a statement, and replies with its result or with where to poll for it.
fn answer(
    server: &Server,
    headers: &HeaderMap,
    sql: &str,
    fault: Option<Fault>,
) -> Result<Response, Rejection> {
    let authorized = authorize(server, headers, 1, fault)?;
    let mut session = authorized.session.clone();
    let result = match fault {
        Some(Fault::SucceedWithoutEffect) => Ok(Rows::done()),
        Some(Fault::Deny) => Err(SqlError::insufficient("ACCOUNT", "SIMULATOR")),
        _ => run_single(server, &mut session, sql),
    };
    // Written back only on a change, so that a concurrent statement cannot undo a USE.
    if session != authorized.session {
        lock(&server.sessions).update(authorized.id, session);
    }

    let number = server.queries.fetch_add(1, Ordering::Relaxed) + 1;
    let id = format!("01000000-0000-0000-0000-{number:012x}");
    let polls = match fault {
        Some(Fault::InProgress { polls }) => polls,
        _ if server
            .options
            .poll_every
            .is_some_and(|nth| number.is_multiple_of(nth)) =>
        {
            0
        }
        _ => return Ok(results::reply(server, &id, &result)),
    };
    lock(&server.pending).insert(
        id.clone(),
        PendingResult {
            polls_left: polls,
            result,
        },
    );
    Ok(in_progress(&id))
}

/// Runs a request's SQL, which has to be exactly one statement.
fn run_single(server: &Server, session: &mut Session, sql: &str) -> error::Result<Rows> {
    match sql::split(sql)?.as_slice() {
        [source] => server.engine.run(session, source),
        [] => Err(SqlError::compilation(
            "000900",
            "42601",
            "Empty SQL statement.",
        )),
        several => {
            let count = several.len();
            let message = format!(
                "Actual statement count {count} did not match the desired statement count 1."
            );
            Err(SqlError::new("000008", "0A000", message))
        }
    }
}

/// Tells the client to poll for the result.
fn in_progress(id: &str) -> Response {
    let data = json!({ "queryId": id, "getResultUrl": format!("/queries/{id}/result") });
    let reply = json!({
        "success": true,
        "code": "333333",
        "message": "Query execution in progress.",
        "data": data,
    });
    Json(reply).into_response()
}

pub async fn poll(State(server): Shared, Path(id): Path<String>, headers: HeaderMap) -> Response {
    let fault = lock(&server.faults).take(Endpoint::Poll, "");
    through_transport(fault, || answer_poll(&server, &headers, &id, fault))
}

fn answer_poll(server: &Server, headers: &HeaderMap, id: &str, fault: Option<Fault>) -> Response {
    if let Err(rejection) = authorize(server, headers, 0, fault) {
        return rejection.into_response();
    }
    let result = match lock(&server.pending).get_mut(id) {
        None => return StatusCode::NOT_FOUND.into_response(),
        Some(pending) if pending.polls_left == 0 => pending.result.clone(),
        Some(pending) => {
            pending.polls_left -= 1;
            return in_progress(id);
        }
    };
    results::reply(server, id, &result)
}
