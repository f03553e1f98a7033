//! A plan as JSON, and the check that a saved one still holds.

use rustc_hash::FxHashSet;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::{FORMAT_VERSION, Plan, TargetPlan};
use crate::error::{Error, ErrorKind, Result};
use crate::words::count;

/// Serializes what a function yields as a list, so that a large plan is never held twice.
pub(crate) struct Lazy<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Lazy<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut plan = serializer.serialize_struct("Plan", 2)?;
        plan.serialize_field("format_version", &FORMAT_VERSION)?;
        plan.serialize_field("targets", &self.targets)?;
        plan.end()
    }
}

impl Serialize for TargetPlan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut target = serializer.serialize_struct("TargetPlan", 11)?;
        target.serialize_field("name", &self.name)?;
        target.serialize_field("backend", self.backend)?;
        target.serialize_field("identity", self.identity())?;
        target.serialize_field("changes", &Lazy(|| self.changes()))?;
        target.serialize_field("statements", &Lazy(|| self.statements()))?;
        target.serialize_field("hazards", self.hazards())?;
        target.serialize_field("warnings", self.warnings())?;
        target.serialize_field("blind_spots", self.blind_spots())?;
        target.serialize_field("unmanaged", self.unmanaged())?;
        target.serialize_field("effects", &Lazy(|| self.written_impacts()))?;
        target.serialize_field("violations", &Lazy(|| self.violations()))?;
        target.end()
    }
}

/// The fields that say what a change does. Others, such as the line of its rule, may differ between two plans.
const DECISIVE: [&str; 14] = [
    "action",
    "principal",
    "object",
    "kind",
    "database",
    "future",
    "created_by",
    "privileges",
    "grant_option",
    "grantor",
    "attributes",
    "attribute",
    "from",
    "to",
];

/// A plan that was written as JSON. Nothing in it is ever run: it only says which plan was approved.
#[derive(Debug, Deserialize)]
pub struct SavedPlan {
    targets: Vec<SavedTarget>,
}

#[derive(Debug, Deserialize)]
struct SavedTarget {
    name: String,
    identity: String,
    changes: Vec<Essence>,
    #[serde(default)]
    hazards: Vec<SavedHazard>,
}

#[derive(Debug, Deserialize)]
struct SavedHazard {
    name: String,
    message: String,
}

/// A change's decisive fields, as text.
#[derive(Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(from = "Map<String, Value>")]
struct Essence(String);

impl From<Map<String, Value>> for Essence {
    fn from(mut change: Map<String, Value>) -> Self {
        let fields = DECISIVE.iter().filter_map(|&key| change.remove_entry(key));
        let mut fields = Value::Object(fields.collect());
        fields.get_mut("attributes").into_iter().for_each(Value::sort_all_objects);
        Self(fields.to_string())
    }
}

impl Essence {
    /// "alice: grant select insert on table sales.t1, database shop"
    fn in_words(&self) -> String {
        fn words(value: &Value) -> String {
            match value {
                Value::String(text) => text.clone(),
                Value::Array(items) => items.iter().map(words).collect::<Vec<_>>().join(" "),
                Value::Object(map) => {
                    map.iter().map(|(key, it)| format!("{key}={}", words(it))).collect::<Vec<_>>().join(" ")
                }
                other => other.to_string(),
            }
        }
        let mut fields: Map<String, Value> = serde_json::from_str(&self.0).unwrap_or_default();
        let mut take = |key| fields.shift_remove(key).map(|value| words(&value));
        let [action, privileges, kind, object, principal] =
            ["action", "privileges", "kind", "object", "principal"].map(|key| take(key).unwrap_or_default());
        let what = format!("{} {privileges}", action.replace('_', " "));
        let rest = fields.iter().map(|(key, value)| format!(", {} {}", key.replace('_', " "), words(value)));
        format!("{principal}: {} on {kind} {object}{}", what.trim_end(), rest.collect::<String>())
    }
}

impl SavedPlan {
    /// Reads what `plan --out` wrote.
    pub fn parse(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format_version: u32,
        }
        let invalid = |cause| {
            Error::new(ErrorKind::Input, format!("this is not a saved plan: {cause}"))
                .help("write one with `plan --out FILE`")
        };
        match serde_json::from_str::<Header>(json).map_err(invalid)?.format_version {
            FORMAT_VERSION => serde_json::from_str(json).map_err(invalid),
            other => Err(Error::new(
                ErrorKind::Input,
                format!("the saved plan has format {other}, and this release reads {FORMAT_VERSION}"),
            )
            .help("upgrade regrant, or plan again")),
        }
    }

    /// The names of the targets that it covers.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.targets.iter().map(|target| target.name.as_str())
    }

    /// Refuses a plan that is for other servers than this one was, or has other changes or a new hazard.
    pub fn check(&self, plan: &Plan) -> Result<()> {
        Error::all(plan.targets.iter().filter_map(|target| {
            let cause = match self.targets.iter().find(|saved| saved.name == target.name) {
                None => "the saved plan does not cover this target".to_owned(),
                Some(saved) if saved.identity != target.identity() => {
                    format!("the saved plan is for another server: {}, not {}", saved.identity, target.identity())
                }
                Some(saved) => {
                    format!(
                        "the saved plan is stale: {}",
                        saved.other_changes(target).or_else(|| saved.new_hazard(target))?
                    )
                }
            };
            Some(
                Error::new(ErrorKind::Refused, cause)
                    .help("nothing was changed; plan again and review the result")
                    .in_target(&target.name),
            )
        }))
    }
}

impl SavedTarget {
    /// The same change can have come to do more, as when a role that is to be dropped has gained members.
    fn new_hazard(&self, target: &TargetPlan) -> Option<String> {
        let shown: FxHashSet<_> = self.hazards.iter().map(|hazard| (&*hazard.name, &*hazard.message)).collect();
        let new = target.hazards().iter().find(|hazard| !shown.contains(&(hazard.name, &*hazard.message)))?;
        Some(format!("it did not show the hazard `{}` as it is now ({})", new.name, new.message))
    }

    fn other_changes(&self, target: &TargetPlan) -> Option<String> {
        let essence = |item| serde_json::to_value(item).and_then(serde_json::from_value).ok();
        let mut now: Vec<Essence> = target.changes().filter_map(essence).collect();
        let mut then: Vec<&Essence> = self.changes.iter().collect();
        now.sort();
        then.sort();
        let added: Vec<_> = now.iter().filter(|change| then.binary_search(change).is_err()).collect();
        let gone: Vec<_> = then.iter().copied().filter(|change| now.binary_search(change).is_err()).collect();
        let told = |changes: &[&Essence], what| {
            let lead = if changes.len() == 1 { "" } else { "such as " };
            Some(format!("{} {what} ({lead}{})", count(changes.len(), "change"), changes.first()?.in_words()))
        };
        let differences = [told(&added, "that it lacks would be made"), told(&gone, "in it would not be made")];
        let differences: Vec<_> = differences.into_iter().flatten().collect();
        (!differences.is_empty()).then(|| differences.join(", and "))
    }
}
