//! Reading the loosely typed values of other tools.

use serde_json::Value;

use crate::yaml;

/// A resource's attributes, or a part of a spec. What is missing, null or empty reads as not set.
#[derive(Clone, Copy)]
pub struct Record<'a>(pub &'a Value);

impl<'a> Record<'a> {
    /// The value at `key`. Pulumi puts the names of lists in the plural, so that is tried too.
    pub fn get(self, key: &str) -> Self {
        Self(
            self.0
                .get(key)
                .or_else(|| {
                    self.0
                        .get(format!("{key}s"))
                        .filter(|value| value.is_array())
                })
                .unwrap_or(&Value::Null),
        )
    }

    /// The text at `key`.
    pub fn text(self, key: &str) -> Option<&'a str> {
        self.get(key).0.as_str().filter(|text| !text.is_empty())
    }

    /// The text at `key`, or the reason to skip a resource that lacks it.
    pub fn require(self, key: &str) -> Result<&'a str, String> {
        self.text(key).ok_or_else(|| format!("it has no `{key}`"))
    }

    /// The boolean at `key`.
    pub fn flag(self, key: &str) -> Option<bool> {
        match self.text(key).map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "on") => Some(true),
            Some("false" | "no" | "off") => Some(false),
            _ => self.get(key).0.as_bool(),
        }
    }

    /// Whether the boolean at `key` is true.
    pub fn is(self, key: &str) -> bool {
        self.flag(key) == Some(true)
    }

    /// The whole number at `key`.
    pub fn number(self, key: &str) -> Option<i64> {
        self.get(key)
            .0
            .as_i64()
            .or_else(|| self.text(key)?.parse().ok())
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
        self.list(key)
            .filter_map(|item| item.0.as_str())
            .filter(|text| !text.is_empty())
            .collect()
    }

    /// The nested block at `key`, which Terraform keeps as a list of one.
    pub fn block(self, key: &str) -> Option<Self> {
        self.list(key).next()
    }

    /// How many values it holds, where a long text counts as several.
    pub fn weight(self) -> usize {
        yaml::weight_of_json(self.0)
    }

    /// Its own keys and values.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.0
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.as_str(), Self(value)))
    }
}
