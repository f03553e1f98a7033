//! A plan as JSON, and the check that a saved one still holds.

use std::collections::BTreeSet;
use std::io::{BufReader, Read};
use std::sync::atomic::Ordering;

use encoding_rs_io::DecodeReaderBytesBuilder;
use rustc_hash::FxHashSet;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::{FORMAT_VERSION, Hazard, MASS_REVOKE, Operation, Plan, TargetPlan};
use crate::access::Verb;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Removal;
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
        let mut plan = serializer.serialize_struct("Plan", 4)?;
        plan.serialize_field("format_version", &FORMAT_VERSION)?;
        plan.serialize_field("errors", &self.errors())?;
        if !self.options.only.is_empty() {
            plan.serialize_field("only", &self.options.only)?;
        }
        plan.serialize_field("targets", &self.targets)?;
        plan.end()
    }
}

impl Serialize for TargetPlan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut target = serializer.serialize_struct("TargetPlan", 12)?;
        target.serialize_field("name", &self.name)?;
        target.serialize_field("backend", self.backend)?;
        target.serialize_field("identity", self.identity())?;
        target.serialize_field("changes", &Lazy(|| self.changes()))?;
        target.serialize_field("statements", &Lazy(|| self.statements()))?;
        target.serialize_field("hazards", self.hazards())?;
        target.serialize_field("incomplete", &Lazy(|| self.incomplete()))?;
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
    #[serde(rename = "format_version")]
    _format: KnownFormat,
    #[serde(default)]
    errors: Vec<SavedError>,
    #[serde(default)]
    only: Vec<Removal>,
    targets: Vec<SavedTarget>,
}

#[derive(Debug, Deserialize)]
struct SavedError {
    target: Option<String>,
}

/// It comes first in the file, so a later format is refused before anything is misread.
#[derive(Debug, Deserialize)]
#[serde(try_from = "u32")]
struct KnownFormat;

impl TryFrom<u32> for KnownFormat {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            FORMAT_VERSION => Ok(Self),
            other => Err(format!(
                "it has format {other}, and this release reads {FORMAT_VERSION}"
            )),
        }
    }
}

#[derive(Debug, Deserialize)]
struct SavedTarget {
    name: String,
    identity: String,
    changes: Vec<Essence>,
    #[serde(default)]
    hazards: Vec<SavedHazard>,
    #[serde(default)]
    effects: Vec<SavedEffect>,
    /// Plans of release 0.1 lack it.
    incomplete: Option<Vec<String>>,
}

#[derive(Debug, Deserialize)]
struct SavedHazard {
    name: String,
    message: String,
    /// Plans of release 0.1 lack it, and have the names in the message.
    about: Option<Vec<String>>,
}

impl SavedHazard {
    fn covers(&self, hazard: &Hazard) -> bool {
        if let Some(about) = &self.about {
            return hazard.is_within(&self.name, about);
        }
        let is_cut = self.message.contains(" more");
        self.name == hazard.name
            && (is_cut
                || hazard
                    .about
                    .iter()
                    .all(|name| has_word(&self.message, name)))
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let mut places = text.match_indices(word);
    places.any(|(at, _)| {
        !text[..at].ends_with(is_in_name) && !text[at + word.len()..].starts_with(is_in_name)
    })
}

/// The hazards that release 0.1 raised seldom or never, so that its plans cannot have shown them. They still need consent.
const LATER_HAZARDS: [&str; 3] = ["future-except", "superuser", "widens"];

#[derive(Debug, Deserialize)]
struct SavedEffect {
    effect: String,
    principals: Vec<String>,
    privileges: Vec<String>,
    database: Option<String>,
    objects: Vec<String>,
}

/// A change's decisive fields, as text.
#[derive(Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(from = "Map<String, Value>")]
struct Essence(String);

impl From<Map<String, Value>> for Essence {
    fn from(mut change: Map<String, Value>) -> Self {
        let fields = DECISIVE.iter().filter_map(|&key| change.remove_entry(key));
        let mut fields = Value::Object(fields.collect());
        fields
            .get_mut("attributes")
            .into_iter()
            .for_each(Value::sort_all_objects);
        Self(fields.to_string())
    }
}

impl Essence {
    fn ends_sessions(&self) -> bool {
        self.0.starts_with(r#"{"action":"end_sessions""#)
    }

    /// "alice: grant select insert on table sales.t1, database shop"
    fn in_words(&self) -> String {
        fn words(value: &Value) -> String {
            match value {
                Value::String(text) => text.clone(),
                Value::Array(items) => items.iter().map(words).collect::<Vec<_>>().join(" "),
                Value::Object(map) => map
                    .iter()
                    .map(|(key, it)| format!("{key}={}", words(it)))
                    .collect::<Vec<_>>()
                    .join(" "),
                other => other.to_string(),
            }
        }
        let mut fields: Map<String, Value> = serde_json::from_str(&self.0).unwrap_or_default();
        let mut take = |key| fields.shift_remove(key).map(|value| words(&value));
        let [action, privileges, kind, object, principal] =
            ["action", "privileges", "kind", "object", "principal"]
                .map(|key| take(key).unwrap_or_default());
        let what = format!("{} {privileges}", action.replace('_', " "));
        let rest = fields
            .iter()
            .map(|(key, value)| format!(", {} {}", key.replace('_', " "), words(value)));
        format!(
            "{principal}: {} on {kind} {object}{}",
            what.trim_end(),
            rest.collect::<String>()
        )
    }
}

impl SavedPlan {
    /// Reads what `plan --out` wrote.
    pub fn parse(json: &str) -> Result<Self> {
        Self::read(json.as_bytes())
    }

    /// The same from a file or a pipe. A plan may be of any size, so its text is never held whole.
    pub fn read(json: impl Read) -> Result<Self> {
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(json);
        serde_json::from_reader(BufReader::new(text)).map_err(|cause| {
            Error::new(
                ErrorKind::Input,
                format!("this is not a saved plan that can be read: {cause}"),
            )
            .help(
                "write one with `plan --out FILE`, or upgrade regrant if a later release wrote it",
            )
        })
    }

    /// The names of the targets that it covers.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.targets.iter().map(|target| target.name.as_str())
    }

    /// The [`Options::only`](crate::Options::only) that it was made with.
    pub fn only(&self) -> &[Removal] {
        &self.only
    }

    /// A failure for each target that it lacks because that could not be planned.
    pub fn failures(&self) -> Result<()> {
        let mut failed: BTreeSet<&str> = self
            .errors
            .iter()
            .filter_map(|error| error.target.as_deref())
            .collect();
        failed.retain(|&name| self.targets().all(|saved| saved != name));
        Error::all(failed.into_iter().map(|name| {
            Error::new(
                ErrorKind::Refused,
                "the saved plan lacks this target, which could not be planned",
            )
            .help("plan again once it works; --keep-going applies the others")
            .in_target(name)
        }))
    }

    /// Refuses a plan that is for other servers than this one was, has other changes or a new hazard, or takes what
    /// this one showed as kept. One that passes has been reviewed, and needs no consent to `mass-revoke`.
    pub fn check(&self, plan: &Plan) -> Result<()> {
        Error::all(plan.targets.iter().filter_map(|target| {
            let error = Error::new(ErrorKind::Refused, self.objection(target)?);
            Some(
                error
                    .help("nothing was changed; plan again and review the result")
                    .in_target(&target.name),
            )
        }))?;
        plan.is_reviewed.store(true, Ordering::Relaxed);
        Ok(())
    }

    fn objection(&self, target: &TargetPlan) -> Option<String> {
        let Some(saved) = self.targets.iter().find(|saved| saved.name == target.name) else {
            return Some("the saved plan does not cover this target".to_owned());
        };
        if saved.identity != target.identity()
            && Some(&saved.identity) != target.before.earlier_identity.as_ref()
        {
            return Some(format!(
                "the saved plan is for another server: {}, not {}",
                saved.identity,
                target.identity()
            ));
        }
        let cause = saved
            .other_changes(target)
            .or_else(|| saved.new_hazard(target))
            .or_else(|| saved.new_loss(target))?;
        Some(format!("the saved plan is stale: {cause}"))
    }
}

impl SavedTarget {
    /// The same change can have come to do more, as when a role that is to be dropped has gained members.
    fn new_hazard(&self, target: &TargetPlan) -> Option<String> {
        let was_shown = |hazard: &Hazard| {
            hazard.name == MASS_REVOKE
                || (self.incomplete.is_none() && LATER_HAZARDS.contains(&hazard.name))
                || self.hazards.iter().any(|saved| saved.covers(hazard))
        };
        let new = target.hazards().iter().find(|hazard| !was_shown(hazard))?;
        Some(format!(
            "it did not show the hazard `{}` as it is now ({})",
            new.name, new.message
        ))
    }

    /// The same revoke takes more once the path that was to remain has gone.
    fn new_loss(&self, target: &TargetPlan) -> Option<String> {
        let state = target.after();
        for kept in self
            .effects
            .iter()
            .filter(|effect| effect.effect == "keeps")
        {
            let principals: FxHashSet<&str> = kept.principals.iter().map(String::as_str).collect();
            let objects: FxHashSet<&str> = kept.objects.iter().map(String::as_str).collect();
            for lost in target
                .impacts()
                .iter()
                .filter(|impact| impact.verb == Verb::Loses)
            {
                let login = lost
                    .logins
                    .iter()
                    .map(|&id| state.name(id))
                    .find(|name| principals.contains(name));
                let privilege = lost
                    .privilege_names(state)
                    .into_iter()
                    .find(|name| kept.privileges.iter().any(|it| it == name));
                let (Some(login), Some(privilege)) = (login, privilege) else {
                    continue;
                };
                for &id in &lost.objects {
                    if state.omitted_database(id) == kept.database.as_deref()
                        && objects.contains(&*state.path(id))
                    {
                        let object = state.describe_fully(id);
                        return Some(format!(
                            "{login} was to keep {privilege} on {object}, and would now lose it"
                        ));
                    }
                }
            }
        }
        None
    }

    fn other_changes(&self, target: &TargetPlan) -> Option<String> {
        let essence = |item| {
            serde_json::to_value(item)
                .and_then(serde_json::from_value)
                .ok()
        };
        // Connections come and go, and ending them only completes a removal that was reviewed.
        let lasting = target
            .changes()
            .filter(|item| item.action != Operation::EndSessions);
        let mut now: Vec<Essence> = lasting.filter_map(essence).collect();
        let mut then: Vec<&Essence> = self
            .changes
            .iter()
            .filter(|change| !change.ends_sessions())
            .collect();
        now.sort();
        then.sort();
        let added: Vec<_> = now
            .iter()
            .filter(|change| then.binary_search(change).is_err())
            .collect();
        let gone: Vec<_> = then
            .iter()
            .copied()
            .filter(|change| now.binary_search(change).is_err())
            .collect();
        let told = |changes: &[&Essence], what| {
            let lead = if changes.len() == 1 { "" } else { "such as " };
            Some(format!(
                "{} {what} ({lead}{})",
                count(changes.len(), "change"),
                changes.first()?.in_words()
            ))
        };
        let differences = [
            told(&added, "that it lacks would be made"),
            told(&gone, "in it would not be made"),
        ];
        let differences: Vec<_> = differences.into_iter().flatten().collect();
        (!differences.is_empty()).then(|| differences.join(", and "))
    }
}
