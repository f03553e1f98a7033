//! The plan for one target.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use super::item::{Item, items};
use crate::access::{self, Breach, Impact, Violation};
use crate::backend::{Hazard, Script};
use crate::diff::TargetDiff;
use crate::error::{Error, ErrorKind};
use crate::json::Lazy;
use crate::model::{Action, Cause, Change, State};
use crate::words::some_of;

/// The plan for one target. It is plain data, with no connection and no secret.
#[derive(Clone)]
pub struct TargetPlan {
    backend: &'static str,
    pub(crate) diff: Arc<TargetDiff>,
    pub(crate) script: Script,
    pub(crate) unmanaged: Vec<Unmanaged>,
    /// The removals of expired access that it leaves out, since the login cannot make them.
    pub(crate) abandoned_expiries: Vec<Change>,
    /// Whether it judges only some removals, and not the rest of the policy.
    pub(crate) is_partial: bool,
    // These two follow from `diff`. They are costly, and not every caller asks for them.
    impacts: OnceLock<Arc<[Impact]>>,
    breaches: OnceLock<Arc<[Breach]>>,
}

/// A principal with access that the policy does not judge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unmanaged {
    /// Its name.
    pub principal: String,
    /// What it has.
    pub reason: String,
}

impl TargetPlan {
    pub(super) fn new(backend: &'static str, diff: Arc<TargetDiff>) -> Self {
        Self {
            backend,
            diff,
            script: Script::default(),
            unmanaged: Vec::new(),
            abandoned_expiries: Vec::new(),
            is_partial: false,
            impacts: OnceLock::new(),
            breaches: OnceLock::new(),
        }
    }

    /// The target's name.
    pub fn name(&self) -> &str {
        &self.diff.name
    }

    /// The policy key of its system.
    pub fn backend(&self) -> &str {
        self.backend
    }

    /// What tells this server from any other.
    pub fn identity(&self) -> &str {
        &self.before().identity.text
    }

    /// Whether nothing would change.
    pub fn is_empty(&self) -> bool {
        self.diff.changes().is_empty()
    }

    /// Whether nothing would change, and nothing is [incomplete](Self::incomplete).
    pub fn is_in_sync(&self) -> bool {
        self.is_empty() && !self.is_partial && self.incomplete().next().is_none()
    }

    /// What the plan cannot vouch for, a sentence each.
    ///
    /// First come the `forbid` rules and removals that it cannot finish or verify, and then what
    /// only keeps it from being in sync, such as roles that the policy does not list.
    pub fn incomplete(&self) -> impl Iterator<Item = &str> {
        let script = &self.script;
        script
            .incomplete
            .iter()
            .chain(&script.doubts)
            .map(String::as_str)
    }

    /// The changes in the order in which they run, one for each object.
    pub fn changes(&self) -> impl Iterator<Item = Item> {
        self.diff
            .changes()
            .iter()
            .flat_map(|change| items(&self.diff, change))
    }

    /// What an apply would send, without secrets.
    pub fn statements(&self) -> impl Iterator<Item = &str> {
        let statements = self
            .script
            .batches
            .iter()
            .flat_map(|batch| &batch.statements);
        statements.map(|statement| statement.text.as_str())
    }

    /// The steps that need consent by name.
    pub fn hazards(&self) -> &[Hazard] {
        &self.script.hazards
    }

    /// What will not work as meant.
    pub fn warnings(&self) -> &[String] {
        &self.script.warnings
    }

    /// What could not be read, or has no words in a policy.
    pub fn blind_spots(&self) -> &[String] {
        &self.script.blind_spots
    }

    /// Who has access that the policy does not judge.
    pub fn unmanaged(&self) -> &[Unmanaged] {
        &self.unmanaged
    }

    /// What `forbid` rules out and someone has once the plan is applied, one for each path, object
    /// and privilege.
    pub fn violations(&self) -> impl Iterator<Item = Violation> {
        self.breaches()
            .iter()
            .flat_map(|breach| breach.violations(&self.diff))
    }

    /// The system as the changes find it.
    pub(crate) fn before(&self) -> &State {
        &self.diff.before
    }

    /// The system as it will be.
    pub(crate) fn after(&self) -> &State {
        self.diff.after()
    }

    /// What logins lose, keep by another path and gain, in that order.
    pub(crate) fn impacts(&self) -> &[Impact] {
        self.impacts
            .get_or_init(|| access::impacts(&self.diff).into())
    }

    /// The impacts as JSON has them.
    pub(crate) fn written_impacts(&self) -> impl Iterator<Item = impl Serialize> {
        access::written_impacts(self.after(), self.impacts())
    }

    /// The `forbid` rules that are broken once the plan is applied.
    pub(crate) fn breaches(&self) -> &[Breach] {
        self.breaches
            .get_or_init(|| access::breaches(&self.diff, self.after()).into())
    }

    /// Why no consent can make the plan run.
    pub(crate) fn refusals(&self) -> Vec<Error> {
        let mut refusals = Vec::new();
        for refusal in &self.script.refusals {
            refusals.push(refusal.clone().in_target(self.name()));
        }
        refusals
    }

    /// A refusal for each `forbid` rule that the plan itself would break.
    pub(crate) fn new_breaches(&self) -> Vec<Error> {
        let mut refusals = Vec::new();
        let by_rule = self
            .breaches()
            .chunk_by(|a, b| a.is_new == b.is_new && a.rule == b.rule);
        for breaches in by_rule {
            if !breaches[0].is_new {
                continue;
            }
            let rule = self.diff.cite(breaches[0].rule);
            let path = some_of(breaches.iter().map(|breach| breach.sentence(&self.diff)), 1);
            let message = format!("the plan would break the `forbid` rule at {rule}: {path}");
            let help = "nothing was changed; take that path out of the policy, or change the \
                        `forbid` rule";
            refusals.push(
                Error::new(ErrorKind::Refused, message)
                    .help(help)
                    .in_target(self.name()),
            );
        }
        refusals
    }

    /// Whether `other` is another target that shares this one's roles.
    pub(crate) fn shares_server_with(&self, other: &Self) -> bool {
        self.name() != other.name()
            && self.backend == other.backend
            && self.cluster() == other.cluster()
    }

    /// What all the targets that share this one's roles have in common.
    pub(crate) fn cluster(&self) -> &str {
        let identity = &self.before().identity;
        identity.cluster.as_ref().unwrap_or(&identity.text)
    }

    /// How many objects, memberships and roles someone loses something on.
    pub(crate) fn losses(&self) -> usize {
        let mut losses = self.script.further_losses;
        for change in self.diff.changes() {
            if change.narrows()
                && change.cause != Cause::Repair
                && change.action != Action::EndSessions
            {
                losses += change.objects.len().max(1);
            }
        }

        // A dropped role's memberships end with it, by no change of their own.
        let after = self.after();
        let mut ended = BTreeSet::new();
        for row in &self.before().memberships {
            let is_dropped = !after.principal(row.role).exists;
            if is_dropped && !row.is_system_granted && after.principal(row.member).exists {
                ended.insert(row.ends());
            }
        }
        losses + ended.len()
    }
}

impl fmt::Debug for TargetPlan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("TargetPlan")
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}

impl Serialize for TargetPlan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut target = serializer.serialize_struct("TargetPlan", 12)?;
        target.serialize_field("name", self.name())?;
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
