//! The shapes that several replies share.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::connect::{CallError, Rejection, list};

#[derive(Deserialize)]
#[serde(bound = "T: Deserialize<'de>")]
pub(crate) struct Results<T> {
    #[serde(default, deserialize_with = "list")]
    pub results: Vec<T>,
}

/// One entry of a bulk reply. The envelope reports success even if every entry failed.
#[derive(Deserialize)]
pub(crate) struct Item<T> {
    result: Option<T>,
    pub error: Option<Rejection>,
}

impl<T> Item<T> {
    pub(super) fn into_result(self) -> Result<T, CallError> {
        let empty = || Rejection {
            message: "an entry with neither a result nor an error".to_owned(),
            code: String::new(),
        };
        match (self.result, self.error) {
            (Some(result), None) => Ok(result),
            (_, error) => Err(CallError::Rejected(error.unwrap_or_else(empty))),
        }
    }
}

impl<T> Results<Item<T>> {
    /// The answer to a question about one entity.
    pub(super) fn into_only(self) -> Result<T, CallError> {
        self.results
            .into_iter()
            .next()
            .unwrap_or(Item {
                result: None,
                error: None,
            })
            .into_result()
    }
}

#[derive(Deserialize)]
pub(super) struct UserRow {
    pub user: String,
    pub access: String,
}

#[derive(Deserialize)]
pub(super) struct WithUsers {
    #[serde(default, deserialize_with = "list")]
    pub users: Vec<UserRow>,
}

pub(super) fn entity(tag: String) -> Value {
    json!({"entities": [{"tag": tag}]})
}

/// The outcomes of a read that say something about the object, as opposed to the connection.
pub(super) enum Seen<T> {
    Yes(T),
    Denied,
    Missing,
}

pub(super) fn seen<T>(outcome: Result<T, CallError>) -> Result<Seen<T>, CallError> {
    match outcome {
        Ok(value) => Ok(Seen::Yes(value)),
        Err(CallError::Rejected(rejection)) if rejection.is_denied() => Ok(Seen::Denied),
        Err(CallError::Rejected(rejection)) if rejection.is_not_found() => Ok(Seen::Missing),
        Err(error) => Err(error),
    }
}
