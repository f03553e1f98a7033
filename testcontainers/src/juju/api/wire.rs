//! Errors, and the shapes that many calls share.

use serde_json::{Value, json};

use crate::juju::names;

/// Fixed, so that replies can be compared.
pub(super) const TIMESTAMP: &str = "2025-01-01T00:00:00Z";

pub(in crate::juju) type Reply = Result<Value, ApiError>;

pub(in crate::juju) struct ApiError {
    pub code: &'static str,
    pub message: String,
}

impl ApiError {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
        }
    }

    pub fn uncoded(message: impl Into<String>) -> Self {
        Self::new("", message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new("not found", message)
    }

    pub fn denied() -> Self {
        Self::new("unauthorized access", "permission denied")
    }

    pub fn unsupported(what: &str) -> Self {
        Self::new("not supported", format!("{what} not supported"))
    }

    pub fn to_json(&self) -> Value {
        json!({"message": self.message, "code": self.code})
    }
}

pub(super) fn require(permitted: bool) -> Result<(), ApiError> {
    if permitted {
        Ok(())
    } else {
        Err(ApiError::denied())
    }
}

/// Reads parameters as Go does: a missing or null field has its zero value.
pub(in crate::juju) trait Fields {
    fn text(&self, key: &str) -> &str;
    fn list(&self, key: &str) -> &[Value];
    fn flag(&self, key: &str) -> bool;
    fn count(&self, key: &str) -> usize;
}

impl Fields for Value {
    fn text(&self, key: &str) -> &str {
        self[key].as_str().unwrap_or_default()
    }

    fn list(&self, key: &str) -> &[Value] {
        self[key].as_array().map_or(&[], Vec::as_slice)
    }

    fn flag(&self, key: &str) -> bool {
        self[key].as_bool().unwrap_or_default()
    }

    fn count(&self, key: &str) -> usize {
        self[key]
            .as_u64()
            .and_then(|count| count.try_into().ok())
            .unwrap_or_default()
    }
}

/// Moves `value` in, where `json!` would copy it.
pub(super) fn keyed(key: &str, value: Value) -> Value {
    Value::Object([(key.to_owned(), value)].into_iter().collect())
}

/// Go writes an empty list as `null`.
pub(super) fn nullable(items: Vec<Value>) -> Value {
    if items.is_empty() {
        Value::Null
    } else {
        Value::Array(items)
    }
}

/// `{"results": [ITEM or {"error": ..}]}`
pub(super) fn items(replies: impl Iterator<Item = Reply>) -> Value {
    keyed(
        "results",
        replies
            .map(|reply| reply.unwrap_or_else(|error| keyed("error", error.to_json())))
            .collect(),
    )
}

/// `{"results": [{"result": ..} or {"error": ..}]}`
pub(super) fn results(replies: impl Iterator<Item = Reply>) -> Value {
    items(replies.map(|reply| reply.map(|result| keyed("result", result))))
}

pub(super) fn entity_tags(params: &Value) -> impl Iterator<Item = &str> {
    params
        .list("entities")
        .iter()
        .map(|entity| entity.text("tag"))
}

pub(super) fn untag<'a>(kind: &str, tag: &'a str) -> Result<&'a str, ApiError> {
    let id = tag
        .split_once('-')
        .filter(|(prefix, _)| *prefix == kind)
        .map(|(_, id)| id);
    let id = if kind == "user" {
        id.and_then(names::user)
    } else {
        id
    };
    id.ok_or_else(|| ApiError::uncoded(format!("{tag:?} is not a valid {kind} tag")))
}
