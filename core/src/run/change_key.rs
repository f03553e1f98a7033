//! What makes a change the same change in a saved plan and in a fresh one.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plan::Item;

/// A change as JSON has it.
///
/// Every field counts, but for those that only explain the change. So a field that is added to
/// [`Item`] is compared without anyone having to think of it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct WrittenChange {
    action: String,
    principal: String,
    object: String,
    kind: String,
    #[serde(rename = "reason", skip_serializing)]
    _reason: Option<IgnoredAny>,
    /// Its line moves whenever the policy is edited above it.
    #[serde(rename = "rule", skip_serializing)]
    _rule: Option<IgnoredAny>,
    #[serde(rename = "rule_reason", skip_serializing)]
    _rule_reason: Option<IgnoredAny>,
    #[serde(rename = "source", skip_serializing)]
    _source: Option<IgnoredAny>,
    #[serde(flatten)]
    details: BTreeMap<String, Value>,
}

/// A change without its explanation. It is kept as one string, since a plan may have millions.
#[derive(Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "WrittenChange")]
pub(crate) struct ChangeKey {
    pub json: Box<str>,
    pub ends_sessions: bool,
}

impl TryFrom<WrittenChange> for ChangeKey {
    type Error = serde_json::Error;

    fn try_from(mut change: WrittenChange) -> serde_json::Result<Self> {
        // Another tool may have put the keys of a saved plan in its own order.
        for value in change.details.values_mut() {
            value.sort_all_objects();
        }
        Ok(Self {
            json: serde_json::to_string(&change)?.into(),
            ends_sessions: change.action == "end_sessions",
        })
    }
}

impl ChangeKey {
    pub fn of(item: &Item) -> serde_json::Result<Self> {
        serde_json::from_value(serde_json::to_value(item)?)
    }

    /// "alice: grant select insert on table sales.t1, database shop"
    pub fn in_words(&self) -> String {
        let mut change: WrittenChange = serde_json::from_str(&self.json).unwrap_or_default();
        let mut words = format!("{}: {}", change.principal, change.action.replace('_', " "));
        if let Some(privileges) = change.details.remove("privileges") {
            words += &format!(" {}", value_in_words(&privileges));
        }
        words += &format!(" on {} {}", change.kind, change.object);
        for (key, value) in &change.details {
            words += &format!(", {} {}", key.replace('_', " "), value_in_words(value));
        }
        words
    }
}

fn value_in_words(value: &Value) -> String {
    let mut words = Vec::new();
    match value {
        Value::String(text) => words.push(text.clone()),
        Value::Array(items) => words.extend(items.iter().map(value_in_words)),
        Value::Object(map) => {
            for (key, inner) in map {
                words.push(format!("{key}={}", value_in_words(inner)));
            }
        }
        other => words.push(other.to_string()),
    }
    words.join(" ")
}
