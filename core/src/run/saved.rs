//! A plan that was written as JSON, and the check that it still holds.

use std::collections::BTreeSet;
use std::io::{BufReader, Read};
use std::sync::atomic::Ordering;

use encoding_rs_io::DecodeReaderBytesBuilder;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::Plan;
use super::change_key::ChangeKey;
use crate::access::{Impact, Manner, Verb};
use crate::backend::Hazard;
use crate::control::Control;
use crate::directory::Roster;
use crate::error::{Error, ErrorKind, Result};
use crate::json::FORMAT_VERSION;
use crate::model::State;
use crate::options::{Options, Removal};
use crate::plan::{MASS_REVOKE, TargetPlan};
use crate::words::count;

/// The hazards that release 0.1 raised seldom or never, so that its plans cannot have shown them.
/// They still need consent.
const LATER_HAZARDS: [&str; 3] = ["future-except", "superuser", "widens"];

/// How many of the directories' groups that have changed a refusal names.
const MOST_GROUPS_NAMED: usize = 3;

/// A plan that was written as JSON. Nothing in it is ever run: it only says which plan was
/// approved.
///
/// ```no_run
/// # use regrant_core::{Consent, Options, Policy, SavedPlan};
/// # async fn example(policy: Policy, approved_json: &str) -> regrant_core::Result<()> {
/// let plan = policy.plan(&Options::default()).await?;
/// SavedPlan::parse(approved_json)?.check(&plan)?;
/// plan.apply(&Consent::default()).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Deserialize)]
pub struct SavedPlan {
    #[serde(rename = "format_version")]
    _format: KnownFormat,
    #[serde(default)]
    errors: Vec<SavedError>,
    #[serde(default)]
    only: Vec<Removal>,
    targets: Vec<SavedTarget>,
    /// It is never planned with: whoever has left since would get their access back.
    #[serde(default)]
    directories: Vec<Roster>,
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
struct SavedError {
    target: Option<String>,
}

#[derive(Debug, Deserialize)]
struct SavedTarget {
    name: String,
    identity: String,
    changes: Vec<ChangeKey>,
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

#[derive(Debug, Deserialize)]
struct SavedEffect {
    effect: String,
    principals: Vec<String>,
    privileges: Vec<String>,
    database: Option<String>,
    objects: Vec<String>,
    #[serde(default)]
    set_role: bool,
    #[serde(default)]
    through_objects: Vec<String>,
    via: Option<String>,
}

impl SavedPlan {
    /// Reads a [`Plan`] that was serialized as JSON.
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
            let message = format!("this is not a saved plan that can be read: {cause}");
            Error::new(ErrorKind::Input, message)
                .help("save a plan as JSON, or upgrade regrant if a later release wrote it")
                .help("a snapshot is no plan: make a plan from it, and save that")
                .caused_by(cause)
        })
    }

    /// The names of the targets that it covers.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.targets.iter().map(|target| target.name.as_str())
    }

    /// The [`Options::only`] that it was made with.
    pub fn only(&self) -> &[Removal] {
        &self.only
    }

    /// A failure for each target that it lacks because that could not be planned.
    pub fn failures(&self, options: &Options) -> Result<()> {
        let mut lacked = BTreeSet::new();
        for error in &self.errors {
            if let Some(name) = &error.target
                && self.target(name).is_none()
            {
                lacked.insert(name);
            }
        }
        let keep_going = options.name_of(Control::KeepGoing);
        let mut failures = Vec::new();
        for name in lacked {
            let message = "the saved plan lacks this target, which could not be planned";
            let help = format!("plan again once it works; {keep_going} applies the others");
            failures.push(
                Error::new(ErrorKind::Refused, message)
                    .help(help)
                    .in_target(name),
            );
        }
        Error::all(failures)
    }

    /// Refuses a plan that is for other servers than this one was, has other changes or a new
    /// hazard, or takes what this one showed as kept.
    ///
    /// A plan that passes has been reviewed, and needs no consent to `mass-revoke`.
    pub fn check(&self, plan: &Plan) -> Result<()> {
        let mut refusals = Vec::new();
        for target in plan.targets() {
            if let Some(objection) = self.objection(target) {
                let mut refusal = Error::new(ErrorKind::Refused, objection);
                for change in self.changes_in_directories(plan).take(MOST_GROUPS_NAMED) {
                    refusal = refusal.help(format!("since it was saved, {change}"));
                }
                let refusal = refusal.help("nothing was changed; plan again and review the result");
                refusals.push(refusal.in_target(target.name()));
            }
        }
        Error::all(refusals)?;
        plan.handover.is_reviewed.store(true, Ordering::Relaxed);
        Ok(())
    }

    fn changes_in_directories(&self, plan: &Plan) -> impl Iterator<Item = String> {
        self.directories.iter().flat_map(|saved| {
            let mut fresh = plan.policy.rosters.iter();
            let fresh = fresh.find(|roster| roster.name == saved.name);
            fresh
                .map(|fresh| fresh.changes_since(saved))
                .unwrap_or_default()
        })
    }

    fn target(&self, name: &str) -> Option<&SavedTarget> {
        self.targets.iter().find(|saved| saved.name == name)
    }

    fn objection(&self, target: &TargetPlan) -> Option<String> {
        let Some(saved) = self.target(target.name()) else {
            return Some("the saved plan does not cover this target".to_owned());
        };
        let identity = &target.before().identity;
        if saved.identity != identity.text
            && Some(&saved.identity) != identity.in_earlier_plans.as_ref()
        {
            return Some(format!(
                "the saved plan is for another server: {}, not {}",
                saved.identity, identity.text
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
    fn other_changes(&self, target: &TargetPlan) -> Option<String> {
        let mut fresh = Vec::new();
        for item in target.changes() {
            match ChangeKey::of(&item) {
                Ok(key) => fresh.push(key),
                Err(cause) => return Some(format!("a change cannot be compared: {cause}")),
            }
        }
        let fresh = lasting(&fresh);
        let saved = lasting(&self.changes);

        let mut differences = Vec::new();
        differences.extend(only_in(&fresh, &saved, "that it lacks would be made"));
        differences.extend(only_in(&saved, &fresh, "in it would not be made"));
        if differences.is_empty() {
            return None;
        }
        Some(differences.join(", and "))
    }

    /// The same change can have come to do more, as when a role that is to be dropped has gained
    /// members.
    fn new_hazard(&self, target: &TargetPlan) -> Option<String> {
        let new = target
            .hazards()
            .iter()
            .find(|hazard| !self.has_shown(hazard))?;
        Some(format!(
            "it did not show the hazard `{}` as it is now ({})",
            new.name, new.message
        ))
    }

    fn has_shown(&self, hazard: &Hazard) -> bool {
        let is_of_first_release = self.incomplete.is_none();
        hazard.name == MASS_REVOKE
            || (is_of_first_release && LATER_HAZARDS.contains(&hazard.name))
            || self.hazards.iter().any(|saved| saved.covers(hazard))
    }

    /// The same revoke takes more once the path that was to remain has gone.
    fn new_loss(&self, target: &TargetPlan) -> Option<String> {
        let mut kept = self
            .effects
            .iter()
            .filter(|effect| effect.effect == "keeps");
        kept.find_map(|kept| kept.lost_by(target.impacts(), target.after()))
    }
}

/// Connections come and go, and ending them only completes a removal that was reviewed.
fn lasting(changes: &[ChangeKey]) -> BTreeSet<&ChangeKey> {
    changes
        .iter()
        .filter(|change| !change.ends_sessions)
        .collect()
}

/// "2 changes `what` (such as ...)", for those of `changes` that `others` lacks.
fn only_in(
    changes: &BTreeSet<&ChangeKey>,
    others: &BTreeSet<&ChangeKey>,
    what: &str,
) -> Option<String> {
    let example = changes.difference(others).next()?.in_words();
    let number = changes.difference(others).count();
    let lead = if number == 1 { "" } else { "such as " };
    Some(format!(
        "{} {what} ({lead}{example})",
        count(number, "change")
    ))
}

impl SavedEffect {
    fn manner(&self) -> Manner {
        match (self.through_objects.is_empty(), self.set_role) {
            _ if self.via.is_some() => Manner::SelfGranted,
            (true, false) => Manner::AtOnce,
            (true, true) => Manner::AfterSwitch,
            (false, false) => Manner::Indirect,
            (false, true) => Manner::IndirectAfterSwitch,
        }
    }

    /// What `impacts` take of the access that this effect showed as kept, in words.
    fn lost_by(&self, impacts: &[Impact], state: &State) -> Option<String> {
        let principals: FxHashSet<&str> = self.principals.iter().map(String::as_str).collect();
        let privileges: FxHashSet<&str> = self.privileges.iter().map(String::as_str).collect();
        let objects: FxHashSet<&str> = self.objects.iter().map(String::as_str).collect();
        for lost in impacts {
            // To lose a table is no news where only a view of it was to be kept.
            if lost.verb != Verb::Loses || lost.manner < self.manner() {
                continue;
            }
            let Some(&login) = lost
                .logins
                .iter()
                .find(|&&id| principals.contains(state.name(id)))
            else {
                continue;
            };
            let Some(privilege) = lost
                .privilege_names(state)
                .into_iter()
                .find(|name| privileges.contains(name))
            else {
                continue;
            };
            for &id in &lost.objects {
                if state.omitted_database(id) == self.database.as_deref()
                    && objects.contains(&*state.path(id))
                {
                    return Some(format!(
                        "{} was to keep {privilege} on {}, and would now lose it",
                        state.name(login),
                        state.describe_fully(id),
                    ));
                }
            }
        }
        None
    }
}

impl SavedHazard {
    fn covers(&self, hazard: &Hazard) -> bool {
        if let Some(about) = &self.about {
            return hazard.is_within(&self.name, about);
        }
        // Only the message is stored, and a long list of names in it ends in "and 3 more".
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
    for (start, _) in text.match_indices(word) {
        let before = &text[..start];
        let after = &text[start + word.len()..];
        if !before.ends_with(is_in_name) && !after.starts_with(is_in_name) {
            return true;
        }
    }
    false
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
