//! Errors, and the shapes that many calls share.

use serde_json::{Value, json};

use crate::juju::names;

/// The time of everything. It is fixed, so that replies can be compared.
pub(super) const TIMESTAMP: &str = "2025-01-01T00:00:00Z";

/// The response to a call, or to one item of it.
pub(in crate::juju) type Reply = Result<Value, ApiError>;

/// A failure as Juju reports it. Many have an empty code.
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

    /// JAAS's wording of [`denied`](Self::denied).
    pub fn jaas_denied() -> Self {
        Self::new("unauthorized access", "unauthorized")
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new("bad request", message)
    }

    pub fn unsupported(what: &str) -> Self {
        Self::new("not supported", format!("{what} not supported"))
    }

    pub fn to_json(&self) -> Value {
        json!({"message": self.message, "code": self.code})
    }
}

/// Fails with "permission denied" unless `permitted`.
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
        match &self[key] {
            Value::Array(items) => items,
            _ => &[],
        }
    }

    fn flag(&self, key: &str) -> bool {
        self[key].as_bool().unwrap_or_default()
    }

    fn count(&self, key: &str) -> usize {
        let count = self[key].as_u64().unwrap_or_default();
        usize::try_from(count).unwrap_or_default()
    }
}

/// An object with one key. It moves `value` in, where `json!` would copy it.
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
pub(super) fn items(replies: impl IntoIterator<Item = Reply>) -> Value {
    let mut items = Vec::new();
    for reply in replies {
        items.push(match reply {
            Ok(item) => item,
            Err(error) => keyed("error", error.to_json()),
        });
    }
    keyed("results", Value::Array(items))
}

/// `{"results": [{"result": ..} or {"error": ..}]}`
pub(super) fn results(replies: impl IntoIterator<Item = Reply>) -> Value {
    let mut wrapped = Vec::new();
    for reply in replies {
        wrapped.push(reply.map(|result| keyed("result", result)));
    }
    items(wrapped)
}

/// The tags in `{"entities": [{"tag": ..}]}`.
pub(super) fn entity_tags(params: &Value) -> impl Iterator<Item = &str> {
    params
        .list("entities")
        .iter()
        .map(|entity| entity.text("tag"))
}

/// The id in a tag of this kind: `alice` in `user-alice`.
pub(super) fn parse_tag<'a>(kind: &str, tag: &'a str) -> Result<&'a str, ApiError> {
    let id = match tag.split_once('-') {
        Some(("user", name)) if kind == "user" => names::user(name),
        Some((prefix, id)) if prefix == kind => Some(id),
        _ => None,
    };
    id.ok_or_else(|| ApiError::uncoded(format!("{tag:?} is not a valid {kind} tag")))
}
