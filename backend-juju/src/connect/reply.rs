//! Decoding replies, and the envelope that every bulk call answers in.

use regrant_core::{Error, ErrorKind, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::error::{CallError, Rejection};
use super::facade::KNOWN_RELEASES;

/// The reply to a bulk call. The call as a whole succeeds even if each of its items failed.
#[derive(Deserialize)]
#[serde(bound = "T: Deserialize<'de>")]
pub(crate) struct BulkReply<T> {
    #[serde(default, deserialize_with = "null_as_empty")]
    pub results: Vec<T>,
}

/// The answer to one item of a bulk call.
#[derive(Deserialize)]
pub(crate) struct BulkItem<T> {
    result: Option<T>,
    pub error: Option<Rejection>,
}

impl<T> BulkItem<T> {
    pub fn into_result(self) -> Result<T, CallError> {
        if let Some(rejection) = self.error {
            return Err(CallError::Rejected(rejection));
        }
        self.result.ok_or_else(empty_item)
    }
}

impl<T> BulkReply<BulkItem<T>> {
    /// The result of a call with a single item.
    pub fn into_single(self) -> Result<T, CallError> {
        match self.results.into_iter().next() {
            Some(item) => item.into_result(),
            None => Err(empty_item()),
        }
    }

    /// Every item's result, or the first item's error.
    pub fn into_all(self) -> Result<Vec<T>, CallError> {
        self.results
            .into_iter()
            .map(BulkItem::into_result)
            .collect()
    }
}

impl<T> BulkReply<BulkItem<Vec<T>>> {
    /// The result of a call with a single item whose result is a list, which Go leaves out when it
    /// is empty.
    pub fn into_single_list(mut self) -> Result<Vec<T>, CallError> {
        if let Some(item) = self.results.first_mut() {
            item.result.get_or_insert_default();
        }
        self.into_single()
    }
}

fn empty_item() -> CallError {
    CallError::Rejected(Rejection {
        message: "an entry with neither a result nor an error".to_owned(),
        code: String::new(),
    })
}

pub(super) fn decode<T: DeserializeOwned>(method: &str, reply: &RawValue) -> Result<T> {
    serde_json::from_str(reply.get()).map_err(|error| {
        let message = format!("the controller's answer to {method} cannot be read: {error}");
        Error::new(ErrorKind::Connection, message)
            .help(KNOWN_RELEASES)
            .caused_by(error)
    })
}

/// Deserializes a list or a map, which Go writes as `null` when it is empty.
pub(crate) fn null_as_empty<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
