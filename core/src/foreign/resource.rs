//! One resource of a Terraform or Pulumi state.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use super::ForeignValue;
use crate::draft::{Draft, too_large};
use crate::error::Result;
use crate::problems::{char_boundary, shortened};

/// An address is kept for each instance, and stands in each note about it.
const LONGEST_ADDRESS: usize = 500;
/// How many roles, privileges and objects the resources about access may list.
const MOST_LISTED: usize = 500_000;
/// A text this long takes about as much room as the rule or the note that repeats it.
const LONG_TEXT_BYTES: usize = 1024;
/// The key by which Pulumi marks a value as a secret.
const SECRET_MARK: &str = "4dabf18193072939515e22adb298388d";

/// One instance of a resource. It has no `Debug`, since its attributes may hold passwords.
#[non_exhaustive]
pub struct Resource {
    /// What its tool calls it.
    pub address: String,
    /// Its type as Terraform names it.
    pub kind: String,
    /// False for one that the state only looks up.
    pub is_managed: bool,
    attributes: Value,
    /// The provider configuration that it belongs to.
    pub(crate) provider: String,
    /// That configuration's own name, if it has one.
    pub(crate) alias: Option<String>,
    /// How much it lists, until that has been added to `converted`. It counts once, however often
    /// it is converted.
    uncounted: AtomicUsize,
    converted: ConvertedCount,
}

/// Where a resource is, and what it is, as its state says.
pub(crate) struct ResourceHeading<'a> {
    pub address: String,
    pub kind: &'a str,
    pub is_managed: bool,
    pub provider: &'a str,
    pub alias: Option<String>,
}

/// How much is listed by all the resources of a state that have been converted so far.
///
/// Only a backend knows which resources are about access, so a resource is counted when one
/// converts it.
#[derive(Clone, Default)]
pub(crate) struct ConvertedCount(Arc<AtomicUsize>);

impl Resource {
    pub(crate) fn new(
        heading: ResourceHeading<'_>,
        attributes: Value,
        converted: ConvertedCount,
    ) -> Self {
        let address_end = char_boundary(&heading.address, LONGEST_ADDRESS);
        Self {
            address: heading.address[..address_end].to_owned(),
            kind: heading.kind.to_owned(),
            is_managed: heading.is_managed,
            provider: heading.provider.to_owned(),
            alias: heading.alias,
            uncounted: AtomicUsize::new(count_listed(&attributes)),
            attributes,
            converted,
        }
    }

    /// Its attributes as Terraform names them.
    pub fn attributes(&self) -> ForeignValue<'_> {
        ForeignValue(&self.attributes)
    }

    /// An attribute, other than a password, that the state marks as a secret.
    pub fn secret_attribute(&self) -> Option<&str> {
        for (key, value) in self.attributes().entries() {
            if !key.contains("password") && holds_secret(value.0) {
                return Some(key);
            }
        }
        None
    }

    /// Refuses the state if the resources that were given to [`Resource::convert`] list too much.
    pub(crate) fn check_converted(&self) -> Result<()> {
        if self.converted.0.load(Ordering::Relaxed) > MOST_LISTED {
            return Err(too_large(format!(
                "the state's roles and grants list more than {MOST_LISTED} values"
            )));
        }
        Ok(())
    }

    /// Runs `convert` on a managed resource's attributes, and lists the resource as skipped if
    /// that gives a reason.
    pub fn convert(
        &self,
        draft: &mut Draft,
        convert: impl FnOnce(ForeignValue<'_>, &mut Draft) -> Result<(), String>,
    ) {
        self.convert_without_secrets(draft, |attributes, draft| match self.secret_attribute() {
            // Read as not set, a secret list of objects would mean all of them.
            Some(key) => Err(format!("its `{key}` is a secret")),
            None => convert(attributes, draft),
        });
    }

    /// As [`Resource::convert`], but a secret attribute reads as one that is not set.
    pub fn convert_without_secrets(
        &self,
        draft: &mut Draft,
        convert: impl FnOnce(ForeignValue<'_>, &mut Draft) -> Result<(), String>,
    ) {
        let listed = self.uncounted.swap(0, Ordering::Relaxed);
        self.converted.0.fetch_add(listed, Ordering::Relaxed);
        if self.check_converted().is_err() || !self.is_managed {
            return;
        }
        if let Err(reason) = convert(self.attributes(), draft) {
            draft.note(shortened(format!("skipped {}: {reason}", self.address)));
        }
    }
}

fn holds_secret(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.contains_key(SECRET_MARK) || map.values().any(holds_secret),
        Value::Array(items) => items.iter().any(holds_secret),
        _ => false,
    }
}

/// How much converting a resource with these attributes may add: a rule or a note for each item
/// of its lists, each of which may repeat its longest text.
fn count_listed(attributes: &Value) -> usize {
    let mut items = 1;
    let mut longest_text = 0;
    let mut waiting = vec![attributes];
    while let Some(value) = waiting.pop() {
        match value {
            Value::String(text) => longest_text = longest_text.max(text.len()),
            Value::Array(list) => {
                items += list.len();
                waiting.extend(list);
            }
            Value::Object(map) => waiting.extend(map.values()),
            _ => {}
        }
    }
    items.saturating_mul(1 + longest_text / LONG_TEXT_BYTES)
}
