//! Leavers whose accounts cannot be found. A missing account is fine for someone who has left, so a slip in their name
//! would pass for success.

use rustc_hash::FxHashMap;

use super::TargetPlan;
use crate::likeness::Likeness;
use crate::model::State;
use crate::people::People;
use crate::problems::{Problem, Problems};
use crate::wanted::Wanted;
use crate::words::some_of;

/// The mistake of each leaver who has no account while a login has nearly their name. Where both accounts exist, and
/// differ only in case, that is a warning.
pub(super) fn near_names(state: &State, wanted: &Wanted, problems: &Problems) -> Vec<Problem> {
    if wanted.leavers.is_empty() {
        return Vec::new();
    }
    let mut logins: Vec<(&str, Likeness)> = Vec::new();
    for (id, principal) in state.principals() {
        if principal.can_log_in() && !wanted.is_offboarded(id) {
            logins.push((&principal.name, Likeness::of(&principal.name)));
        }
    }
    let help = "if that is theirs, correct the name or give it under `accounts`; if they have no account here, say so \
                with `not_on`";
    let mut mistakes = Vec::new();
    for leaver in &wanted.leavers {
        let account = state.principal(leaver.value);
        let likeness = Likeness::of(&account.name);
        let mut near = Vec::new();
        for (name, other) in &logins {
            let is_near = if account.exists {
                name.eq_ignore_ascii_case(&account.name)
            } else {
                likeness.is_near(other)
            };
            if is_near && **name != *account.name {
                near.push(*name);
            }
        }
        if near.is_empty() {
            continue;
        }
        let (name, near) = (&account.name, some_of(near, 3));
        if account.exists {
            let problem = Problem::new(
                leaver.span,
                format!("{name} is offboarded, but {near} can log in"),
            );
            problems.warning(problem.help("if that is theirs too, offboard it under its own name"));
        } else {
            let message =
                format!("{name} is offboarded and has no account here, but {near} can log in");
            mistakes.push(Problem::new(leaver.span, message).help(help));
        }
    }
    mistakes
}

/// Names each leaver who has no account on any of the targets, in the first that was searched for one.
pub(crate) fn name_leavers_without_account(people: &People, plans: &mut [TargetPlan]) {
    let mut searched = FxHashMap::default();
    for (at, plan) in plans.iter().enumerate() {
        for leaver in &plan.diff.wanted.leavers {
            let search = searched.entry(leaver.span).or_insert(Search {
                first_target: at,
                is_found: false,
            });
            search.is_found |= plan.diff.before.principal(leaver.value).exists;
        }
    }
    let mut missing: FxHashMap<usize, Vec<&str>> = FxHashMap::default();
    for person in people.leavers() {
        if let Some(search) = searched.get(&person.span).filter(|search| !search.is_found) {
            missing
                .entry(search.first_target)
                .or_default()
                .push(person.value);
        }
    }
    for (at, names) in missing {
        plans[at].script.warnings.push(format!(
            "no target of this run has an account for {}, so offboarding takes nothing; check the spelling, or remove \
             the entry if the accounts are gone",
            names.join(", ")
        ));
    }
}

struct Search {
    first_target: usize,
    is_found: bool,
}
