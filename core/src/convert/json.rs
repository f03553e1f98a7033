//! Parsing a state, after a pass that counts its values. Parsed, 100 MB of small maps would take 6 GB.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::size::too_large;
use crate::error::{Error, ErrorKind, Result};
use crate::yaml::{Budget, weight_of_length};

pub(super) const MOST_VALUES: usize = 5_000_000;
/// A map or a list starts with room for several values.
const COLLECTION_WEIGHT: usize = 3;

/// `help` says where the right file comes from.
pub(super) fn parse(text: &str, help: &str) -> Result<Value> {
    let mut budget = Budget::new(MOST_VALUES);
    let counted = Counter {
        budget: &mut budget,
        weight: 1,
    }
    .deserialize(&mut serde_json::Deserializer::from_str(text));
    if budget.is_exceeded() {
        return Err(too_many_values());
    }
    counted
        .and_then(|()| serde_json::from_str(text))
        .map_err(|cause| {
            Error::new(ErrorKind::Input, format!("the state is not JSON: {cause}")).help(help)
        })
}

pub(super) fn too_many_values() -> Error {
    too_large(format!("the state has more than {MOST_VALUES} values"))
}

/// Counts one value and all that it holds, and keeps nothing.
struct Counter<'a> {
    budget: &'a mut Budget,
    /// What a scalar counts as. A key is part of its value.
    weight: usize,
}

impl Counter<'_> {
    fn spend<E: de::Error>(&mut self, values: usize) -> Result<(), E> {
        if self.budget.spend(values) {
            Ok(())
        } else {
            Err(E::custom("too many values"))
        }
    }

    fn inner(&mut self, weight: usize) -> Counter<'_> {
        Counter {
            budget: self.budget,
            weight,
        }
    }
}

impl<'de> DeserializeSeed<'de> for Counter<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Counter<'_> {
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
        while items.next_element_seed(self.inner(1))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        self.spend(COLLECTION_WEIGHT)?;
        while entries.next_key_seed(self.inner(0))?.is_some() {
            entries.next_value_seed(self.inner(1))?;
        }
        Ok(())
    }
}
