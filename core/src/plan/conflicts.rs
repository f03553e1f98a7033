//! Targets that reach one server, where each would undo what the other does.

use std::collections::BTreeSet;

use super::TargetPlan;
use crate::diff::why_leave;
use crate::model::{Action, Change, ObjectId, Origin, PrincipalId, Privileges};
use crate::wanted::{Effect, WantedMembership};
use crate::words::some_of;

/// Refuses each plan that goes against another target's rules. They could not converge, and each apply would be an outage.
pub(crate) fn refuse_conflicting_targets(plans: &mut [TargetPlan]) {
    for at in 0..plans.len() {
        let plan = &plans[at];
        let is_rival = |other: &&TargetPlan| other.shares_server_with(plan);
        let cause = |other: &TargetPlan| {
            let disputed: BTreeSet<_> = plan
                .diff
                .changes()
                .iter()
                .filter_map(|change| dispute(plan, change, other))
                .collect();
            let name = other.name();
            (!disputed.is_empty()).then(|| {
                format!(
                    "target {name} is on the same server, and disagrees about {}",
                    some_of(disputed, 3)
                )
            })
        };
        for cause in plans
            .iter()
            .filter(is_rival)
            .filter_map(cause)
            .collect::<Vec<_>>()
        {
            let help = "state the same in both targets, or make the role `external` in one and give it only what the other allows";
            plans[at].script.refuse(cause, help);
        }
    }
}

/// What `change` does that `other` would undo, in words.
fn dispute(plan: &TargetPlan, change: &Change, other: &TargetPlan) -> Option<String> {
    let (state, name) = (&plan.diff.before, plan.diff.before.name(change.principal));
    let who = other.diff.before.find_principal(name)?;
    match change.action {
        Action::Create(ref attributes) => {
            let (key, _) = attributes
                .iter()
                .find(|(key, value)| wants_otherwise(other, who, key, Some(value)))?;
            Some(format!("`{key}` of {name}"))
        }
        Action::Alter {
            ref key, ref to, ..
        } => wants_otherwise(other, who, key, to.as_deref()).then(|| format!("`{key}` of {name}")),
        Action::Join { role, .. } | Action::Leave { role, .. } => {
            let is_member = plan
                .after()
                .memberships
                .iter()
                .any(|row| (row.role, row.member) == (role, change.principal));
            // A role that the other has never heard of has no members by its rules.
            let is_undone = match other.diff.before.find_principal(state.name(role)) {
                Some(role)
                    if matches!(
                        other.diff.wanted.memberships.get(&(role, who)),
                        Some((WantedMembership::Wanted(_), _))
                    ) =>
                {
                    !is_member
                }
                Some(role) => {
                    is_member
                        && why_leave(&other.diff.before, &other.diff.wanted, role, who).is_some()
                }
                None => is_member && other.diff.wanted.is_managed(who),
            };
            is_undone.then(|| format!("{name} in {}", state.name(role)))
        }
        _ => {
            let id = change
                .objects
                .iter()
                .find(|&&id| is_undone_on(plan, change, id, other, who))?;
            Some(format!("{name} on {}", state.describe_fully(*id)))
        }
    }
}

fn wants_otherwise(other: &TargetPlan, who: PrincipalId, key: &str, value: Option<&str>) -> bool {
    let stated = other
        .diff
        .wanted
        .attributes
        .get(&who)
        .and_then(|attributes| attributes.get(key))
        .map(String::as_str);
    let has_defaults = other.diff.wanted.is_managed(who)
        && other.diff.before.principal(who).origin == Origin::Ordinary;
    let default = other
        .diff
        .before
        .vocabulary
        .default_attributes
        .iter()
        .find(|(name, _)| has_defaults && *name == key);
    stated
        .or(default.map(|(_, value)| *value))
        .is_some_and(|wanted| Some(wanted) != value)
}

fn is_undone_on(
    plan: &TargetPlan,
    change: &Change,
    id: ObjectId,
    other: &TargetPlan,
    who: PrincipalId,
) -> bool {
    let Some(twin) = other.diff.before.find_same_object(&plan.diff.before, id) else {
        return false;
    };
    let clauses = || {
        other
            .diff
            .wanted
            .clauses(other.diff.wanted.list_of(twin))
            .filter(|clause| clause.principals.contains(&who))
    };
    let reached = |is_it| other.diff.wanted.reached(twin, who, is_it);
    match change.action {
        Action::Grant { privileges, .. } => {
            let allowed =
                reached(|effect| matches!(effect, Effect::Grant { .. } | Effect::Keep { .. }));
            let is_judged =
                other.diff.wanted.is_managed(who) && other.diff.wanted.is_in_scope(twin);
            let revoked = reached(|effect| effect == Effect::Revoke { option_only: false });
            (is_judged
                && !allowed.contains(privileges)
                && plan.after().object(id).owner != Some(change.principal))
                || revoked.overlaps(privileges)
        }
        Action::Revoke { privileges, .. } => {
            let entries = plan
                .after()
                .entries(id)
                .iter()
                .filter(|entry| entry.grantee == change.principal);
            let left: Privileges = entries.map(|entry| entry.privileges).collect();
            reached(|effect| matches!(effect, Effect::Grant { .. })).overlaps(privileges - left)
        }
        Action::Own { .. } => other
            .diff
            .wanted
            .owners
            .get(&twin)
            .is_some_and(|&(owner, _)| owner != who),
        Action::SetLevel { to, .. } => {
            clauses().any(|it| matches!(it.effect, Effect::Level(level) if level != to))
        }
        _ => false,
    }
}
