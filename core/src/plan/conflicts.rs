//! Targets that reach one server, where each would undo what the other does.
//!
//! Two databases of one cluster share their roles. If one target gives `api` the attribute `login`
//! and the other takes it away, they never converge, and each apply is an outage. The two plans
//! come from different reads, so their roles and objects are matched by name.

use std::collections::BTreeSet;

use super::TargetPlan;
use crate::diff::TargetDiff;
use crate::model::{Action, Change, ObjectId, Origin, PrincipalId, Privileges};
use crate::secret::secret_named_by;
use crate::wanted::Effect;
use crate::words::some_of;

pub(crate) const CONFLICT_HELP: &str = "state the same in both targets, or make the role `external` \
                                        in one and give it only what the other allows";

/// Refuses each plan that goes against another target's rules.
pub(crate) fn refuse_conflicting_targets(plans: &mut [TargetPlan]) {
    for index in 0..plans.len() {
        let mut causes = Vec::new();
        for other in plans.iter() {
            if other.shares_server_with(&plans[index]) {
                let pair = Pair {
                    ours: &plans[index].diff,
                    theirs: &other.diff,
                };
                causes.extend(pair.conflict());
            }
        }
        for cause in causes {
            plans[index].script.refuse(cause, CONFLICT_HELP);
        }
    }
}

/// What either of two targets on one server would do, and the other undo, in words.
pub(crate) fn disagreements(one: &TargetDiff, other: &TargetDiff) -> BTreeSet<String> {
    let forth = Pair {
        ours: one,
        theirs: other,
    };
    let back = Pair {
        ours: other,
        theirs: one,
    };
    &forth.disputed() | &back.disputed()
}

impl TargetDiff {
    /// Whether this target would take `member` out of `role`, were another to put it there.
    pub(crate) fn would_end_membership(&self, role: &str, member: &str) -> bool {
        let Some(member) = self.before.find_principal(member) else {
            return false;
        };
        match self.before.find_principal(role) {
            Some(role) => self.wanted.removes_member(&self.before, role, member),
            // A role that it has never heard of has no members by its rules.
            None => self.wanted.is_managed(member),
        }
    }

    /// Whether this target gives a login that `other` ends.
    pub(crate) fn loses_logins_to(&self, other: &Self) -> bool {
        let pair = Pair {
            ours: self,
            theirs: other,
        };
        !pair.disputed_logins().is_empty()
    }
}

/// Our changes, as their rules see them.
struct Pair<'a> {
    ours: &'a TargetDiff,
    theirs: &'a TargetDiff,
}

impl Pair<'_> {
    fn conflict(&self) -> Option<String> {
        let disputed = self.disputed();
        if disputed.is_empty() {
            return None;
        }
        Some(format!(
            "target {} is on the same server, and disagrees about {}",
            self.theirs.name,
            some_of(disputed, 3)
        ))
    }

    fn disputed(&self) -> BTreeSet<String> {
        let mut disputed = self.disputed_logins();
        for change in self.ours.changes() {
            disputed.extend(self.dispute(change));
        }
        disputed
    }

    /// The logins that we give, and that they end or would at their next run.
    fn disputed_logins(&self) -> BTreeSet<String> {
        let mut disputed = BTreeSet::new();
        let (Some(ours), Some(theirs)) = (&self.ours.wanted.logins, &self.theirs.wanted.logins)
        else {
            return disputed;
        };
        let share_a_role = self.ours.before.name(ours.role) == self.theirs.before.name(theirs.role);
        for &account in &ours.accounts {
            let name = self.ours.before.name(account);
            let their_id = self.theirs.before.find_principal(name);
            let is_in_theirs = their_id.is_some_and(|id| theirs.accounts.contains(&id));
            let is_their_dropout = their_id.is_some_and(|id| theirs.dropouts.contains(&id));
            if is_their_dropout || (share_a_role && !is_in_theirs) {
                disputed.insert(format!("{name} in `logins`"));
            }
        }
        disputed
    }

    /// What `change` does that they would undo, in words.
    fn dispute(&self, change: &Change) -> Option<String> {
        let state = &self.ours.before;
        let name = state.name(change.principal);
        let their_id = self.theirs.before.find_principal(name)?;
        match &change.action {
            Action::Create(attributes) => {
                for (key, value) in attributes {
                    if self.want_otherwise(their_id, key, Some(value)) {
                        return Some(format!("`{key}` of {name}"));
                    }
                }
            }
            Action::Alter { key, to, .. } => {
                if self.want_otherwise(their_id, key, to.as_deref()) {
                    return Some(format!("`{key}` of {name}"));
                }
            }
            &Action::Join { role, .. } | &Action::Leave { role, .. } => {
                if self.undo_membership(role, change.principal, their_id) {
                    return Some(format!("{name} in {}", state.name(role)));
                }
            }
            _ => {
                for &id in &change.objects {
                    if self.undo_on_object(change, id, their_id) {
                        return Some(format!("{name} on {}", state.describe_fully(id)));
                    }
                }
            }
        }
        None
    }

    fn want_otherwise(&self, their_id: PrincipalId, key: &str, value: Option<&str>) -> bool {
        let TargetDiff { before, wanted, .. } = self.theirs;
        if let Some(attributes) = wanted.attributes.get(&their_id) {
            if let Some(stated) = attributes.get(key) {
                return Some(stated.as_str()) != value;
            }
            let stem = secret_named_by(key);
            let is_twin = |theirs: &str| stem.is_some() && secret_named_by(theirs) == stem;
            if attributes.keys().any(|theirs| is_twin(theirs)) {
                return true;
            }
        }
        if wanted.is_managed(their_id) && before.principal(their_id).origin == Origin::Ordinary {
            for &(attribute, default) in before.vocabulary.default_attributes {
                if attribute == key {
                    return Some(default) != value;
                }
            }
        }
        false
    }

    fn undo_membership(
        &self,
        role: PrincipalId,
        member: PrincipalId,
        their_member: PrincipalId,
    ) -> bool {
        let TargetDiff { before, wanted, .. } = self.theirs;
        let mut rows = self.ours.after().memberships.iter();
        let will_be_member = rows.any(|row| row.role == role && row.member == member);
        let role = self.ours.before.name(role);
        if will_be_member {
            let member = before.name(their_member);
            return self.theirs.would_end_membership(role, member);
        }
        let their_role = before.find_principal(role);
        their_role.is_some_and(|role| wanted.wants_membership(role, their_member))
    }

    fn undo_on_object(&self, change: &Change, id: ObjectId, their_id: PrincipalId) -> bool {
        let TargetDiff { before, wanted, .. } = self.theirs;
        let Some(their_object) = before.find_same_object(&self.ours.before, id) else {
            return false;
        };
        let after = self.ours.after();
        match change.action {
            Action::Grant { privileges, .. } => {
                let allowed = wanted.reached(their_object, their_id, Effect::allows);
                let revoked = wanted.reached(their_object, their_id, Effect::revokes_wholly);
                let is_judged = wanted.is_managed(their_id)
                    && wanted.is_in_scope(their_object)
                    && after.object(id).owner != Some(change.principal);
                (is_judged && !allowed.contains(privileges)) || revoked.overlaps(privileges)
            }
            Action::Revoke { privileges, .. } => {
                let mut left = Privileges::NONE;
                for entry in after.entries(id) {
                    if entry.grantee == change.principal {
                        left |= entry.privileges;
                    }
                }
                wanted
                    .reached(their_object, their_id, Effect::grants)
                    .overlaps(privileges - left)
            }
            Action::Own { .. } => {
                matches!(wanted.owners.get(&their_object), Some(owner) if owner.value != their_id)
            }
            Action::SetLevel { to, .. } => wanted.clauses_on(their_object).any(|clause| {
                clause.is_about(their_id)
                    && matches!(clause.effect, Effect::Level(level) if level != to)
            }),
            _ => false,
        }
    }
}
