//! Reading the loosely typed values of other tools.

use serde_json::Value;

use crate::yaml::{parse_boolean, weight_of_json};

/// A resource's attributes, or a part of a spec. What is missing, null or empty reads as not set.
#[derive(Clone, Copy)]
pub struct ForeignValue<'a>(pub &'a Value);

impl<'a> ForeignValue<'a> {
    /// The value at `key`. Pulumi puts the names of lists in the plural, so that is tried too.
    pub fn get(self, key: &str) -> Self {
        if let Some(value) = self.0.get(key) {
            return Self(value);
        }
        match self.0.get(format!("{key}s")) {
            Some(list @ Value::Array(_)) => Self(list),
            _ => Self(&Value::Null),
        }
    }

    fn as_text(self) -> Option<&'a str> {
        self.0.as_str().filter(|text| !text.is_empty())
    }

    /// The text at `key`.
    pub fn text(self, key: &str) -> Option<&'a str> {
        self.get(key).as_text()
    }

    /// The text at `key`, or the reason to skip a resource that lacks it.
    pub fn require(self, key: &str) -> Result<&'a str, String> {
        self.text(key).ok_or_else(|| format!("it has no `{key}`"))
    }

    /// The boolean at `key`. In a spec it is text, as every scalar is.
    pub fn flag(self, key: &str) -> Option<bool> {
        match self.get(key).0 {
            Value::String(text) => parse_boolean(text),
            other => other.as_bool(),
        }
    }

    /// Whether the boolean at `key` is true.
    pub fn is(self, key: &str) -> bool {
        self.flag(key) == Some(true)
    }

    /// The whole number at `key`.
    pub fn number(self, key: &str) -> Option<i64> {
        match self.get(key).0 {
            Value::String(text) => text.parse().ok(),
            other => other.as_i64(),
        }
    }

    /// The items of the list at `key`, for which one value will do.
    pub fn list(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        let items = match self.get(key).0 {
            Value::Array(items) => items.as_slice(),
            one => std::slice::from_ref(one),
        };
        items.iter().filter(|item| !item.is_null()).map(Self)
    }

    /// The texts in the list at `key`.
    pub fn texts(self, key: &str) -> Vec<&'a str> {
        self.list(key).filter_map(Self::as_text).collect()
    }

    /// The nested block at `key`, which Terraform keeps as a list of one.
    pub fn block(self, key: &str) -> Option<Self> {
        self.list(key).next()
    }

    /// How many values it holds, where a long text counts as several.
    pub fn weight(self) -> usize {
        weight_of_json(self.0)
    }

    /// Its own keys and values.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.0.as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.as_str(), Self(value)))
    }
}
