//! Parsing a state's JSON, and taking it apart.
//!
//! A first pass only counts the values, since 100 MB of small maps would take 6 GB once parsed.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::draft::too_large;
use crate::error::{Error, ErrorKind, Result};
use crate::yaml::{Budget, weight_of_length};

pub(super) const MOST_VALUES: usize = 5_000_000;
/// A map or a list starts with room for several values.
const COLLECTION_WEIGHT: usize = 3;
const SCALAR_WEIGHT: usize = 1;
/// A key is counted with its value.
const KEY_WEIGHT: usize = 0;

/// `help` says where the right file comes from.
pub(super) fn parse(text: &str, help: &str) -> Result<Value> {
    let mut budget = Budget::new(MOST_VALUES);
    let counter = ValueCounter {
        budget: &mut budget,
        weight: SCALAR_WEIGHT,
    };
    let counted = counter.deserialize(&mut serde_json::Deserializer::from_str(text));
    if budget.is_exceeded() {
        return Err(too_many_values());
    }
    counted.map_err(|cause| not_json(&cause, help))?;
    serde_json::from_str(text).map_err(|cause| not_json(&cause, help))
}

fn not_json(cause: &serde_json::Error, help: &str) -> Error {
    Error::new(ErrorKind::Input, format!("the state is not JSON: {cause}")).help(help)
}

pub(super) fn too_many_values() -> Error {
    too_large(format!("the state has more than {MOST_VALUES} values"))
}

/// Moves the value at `key` out, so that a large state is in memory only once.
pub(super) fn take(parent: &mut Value, key: &str) -> Value {
    parent.get_mut(key).map(Value::take).unwrap_or_default()
}

/// Moves the items of the list at `key` out, for which one value will do.
pub(super) fn take_list(parent: &mut Value, key: &str) -> Vec<Value> {
    let mut items = match take(parent, key) {
        Value::Array(items) => items,
        one => vec![one],
    };
    items.retain(|item| !item.is_null());
    items
}

/// Counts one value and all that it holds, and keeps nothing.
struct ValueCounter<'a> {
    budget: &'a mut Budget,
    /// What the value counts as if it is a scalar.
    weight: usize,
}

impl ValueCounter<'_> {
    fn spend<E: de::Error>(&mut self, values: usize) -> Result<(), E> {
        if self.budget.spend(values) {
            Ok(())
        } else {
            Err(E::custom("too many values"))
        }
    }

    fn inner(&mut self, weight: usize) -> ValueCounter<'_> {
        ValueCounter {
            budget: self.budget,
            weight,
        }
    }
}

impl<'de> DeserializeSeed<'de> for ValueCounter<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueCounter<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_unit<E: de::Error>(mut self) -> Result<(), E> {
        self.spend(self.weight)
    }

    fn visit_bool<E: de::Error>(self, _: bool) -> Result<(), E> {
        self.visit_unit()
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<(), E> {
        self.visit_unit()
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<(), E> {
        self.visit_unit()
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<(), E> {
        self.visit_unit()
    }

    fn visit_str<E: de::Error>(mut self, text: &str) -> Result<(), E> {
        self.spend(self.weight + weight_of_length(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.spend(COLLECTION_WEIGHT)?;
        while items
            .next_element_seed(self.inner(SCALAR_WEIGHT))?
            .is_some()
        {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        self.spend(COLLECTION_WEIGHT)?;
        while entries.next_key_seed(self.inner(KEY_WEIGHT))?.is_some() {
            entries.next_value_seed(self.inner(SCALAR_WEIGHT))?;
        }
        Ok(())
    }
}
