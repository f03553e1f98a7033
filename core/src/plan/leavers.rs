//! Leavers whose accounts cannot be found.
//!
//! A missing account is fine for someone who has left, so a slip in their name would pass for
//! success.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use super::TargetPlan;
use crate::likeness::NearNames;
use crate::model::State;
use crate::people::People;
use crate::problems::{Problem, Problems};
use crate::wanted::Wanted;
use crate::words::some_of;

/// The mistake of each leaver who has no account while a login has nearly their name. Where both
/// accounts exist, and differ only in case, that is a warning.
pub(super) fn near_names(state: &State, wanted: &Wanted, problems: &Problems) -> Vec<Problem> {
    if wanted.leavers.is_empty() {
        return Vec::new();
    }
    let mut logins = Vec::new();
    let mut by_lower_case: FxHashMap<String, Vec<&str>> = FxHashMap::default();
    for (id, principal) in state.principals() {
        if principal.can_log_in() && principal.is_among_everyone() && !wanted.is_offboarded(id) {
            let name = state.name(id);
            logins.push(name);
            let namesakes = by_lower_case.entry(name.to_ascii_lowercase());
            namesakes.or_default().push(name);
        }
    }
    let near_names = LazyCell::new(|| NearNames::from_iter(logins));

    let mut mistakes = Vec::new();
    for leaver in &wanted.leavers {
        let account = state.principal(leaver.value);
        let mut near = if account.exists {
            let namesakes = by_lower_case.get(&account.name.to_ascii_lowercase());
            namesakes.cloned().unwrap_or_default()
        } else {
            near_names.of(&account.name)
        };
        near.retain(|&login| *login != *account.name);
        if near.is_empty() {
            continue;
        }
        let name = &account.name;
        let near = some_of(near, 3);
        if account.exists {
            let problem = Problem::new(
                leaver.span,
                format!("{name} is offboarded, but {near} can log in"),
            );
            problems.warning(problem.help("if that is theirs too, offboard it under its own name"));
        } else {
            let message =
                format!("{name} is offboarded and has no account here, but {near} can log in");
            let help = "if that is theirs, correct the name or give it under `accounts`; if they \
                        have no account here, say so with `not_on`";
            mistakes.push(Problem::new(leaver.span, message).help(help));
        }
    }
    mistakes
}

/// The search for one leaver's accounts, over all targets.
struct Search {
    first_target: usize,
    is_found: bool,
}

/// Names each leaver who has no account on any of the targets, in the first that was searched for
/// one.
pub(crate) fn name_leavers_without_account(people: &People, plans: &mut [TargetPlan]) {
    // An account's name differs by target, so a person is known by their line in the policy.
    let mut searches = FxHashMap::default();
    for (index, plan) in plans.iter().enumerate() {
        for leaver in &plan.diff.wanted.leavers {
            let search = searches.entry(leaver.span).or_insert(Search {
                first_target: index,
                is_found: false,
            });
            search.is_found |= plan.before().principal(leaver.value).exists;
        }
    }

    let mut missing = vec![Vec::new(); plans.len()];
    for person in people.leavers() {
        if let Some(search) = searches.get(&person.span)
            && !search.is_found
        {
            missing[search.first_target].push(person.value);
        }
    }
    for (plan, names) in plans.iter_mut().zip(missing) {
        if !names.is_empty() {
            plan.script.warnings.push(format!(
                "no target of this run has an account for {}, so offboarding takes nothing; check \
                 the spelling, or remove the entry if the accounts are gone",
                names.join(", "),
            ));
        }
    }
}
