//! Targets that reach one server, where one would take away what another gives.

use std::collections::BTreeSet;

use super::TargetPlan;
use crate::model::{Action, Change, ObjectId, State};
use crate::wanted::{Effect, Tie};
use crate::words::some_of;

/// Refuses each plan that undoes another's rules. Neither could converge, and each apply would be an outage.
pub(crate) fn refuse_rivals(plans: &mut [TargetPlan]) {
    for at in 0..plans.len() {
        let plan = &plans[at];
        let is_rival = |other: &&TargetPlan| {
            other.name != plan.name && other.backend == plan.backend && server(&other.before) == server(&plan.before)
        };
        let cause = |other: &TargetPlan| {
            let undone: BTreeSet<_> = plan.changes.iter().filter_map(|change| undone(plan, change, other)).collect();
            (!undone.is_empty()).then(|| {
                format!(
                    "target {} is on the same server, and gives what this one takes: {}",
                    other.name,
                    some_of(undone, 3)
                )
            })
        };
        for cause in plans.iter().filter(is_rival).filter_map(cause).collect::<Vec<_>>() {
            plans[at].script.refuse(cause, "join the two targets, or leave that role or object to one of them");
        }
    }
}

fn server(state: &State) -> &str {
    state.server.as_ref().unwrap_or(&state.identity)
}

/// What `change` takes and `other` wants, in words.
fn undone(plan: &TargetPlan, change: &Change, other: &TargetPlan) -> Option<String> {
    let (state, name) = (&plan.before, plan.before.name(change.principal));
    let who = other.before.find_principal(name).filter(|_| change.narrows())?;
    if let Action::Leave { role, only: None, .. } = change.action {
        let tie = other.wanted.ties.get(&(other.before.find_principal(state.name(role))?, who))?;
        let remains = plan.after().memberships.iter().any(|row| (row.role, row.member) == (role, change.principal));
        return (matches!(tie.0, Tie::Wanted(_)) && !remains).then(|| format!("{name} in {}", state.name(role)));
    }
    let is_wanted = |id: &&ObjectId| {
        let Some(twin) = other.before.twin(state, **id) else { return false };
        let held = plan.after().entries(**id).iter().filter(|entry| entry.grantee == change.principal);
        let left = held.map(|entry| entry.privileges).collect();
        let mut clauses = other.wanted.clauses(other.wanted.list_of(twin)).filter(|it| it.principals.contains(&who));
        clauses.any(|clause| match (&change.action, clause.effect) {
            (&Action::Revoke { privileges, .. }, Effect::Grant { .. }) => clause.privileges.overlaps(privileges - left),
            (&Action::SetLevel { to, .. }, Effect::Level(level)) => level > to,
            _ => false,
        })
    };
    change.objects.iter().find(is_wanted).map(|&id| format!("{name} on {}", state.describe_fully(id)))
}
