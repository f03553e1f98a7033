//! Leavers whose accounts cannot be found. A missing account is fine for someone who has left, so a slip in their name
//! would pass for success.

use rustc_hash::FxHashMap;

use super::TargetPlan;
use crate::access::is_login;
use crate::model::State;
use crate::policy::People;
use crate::problems::{Problem, Problems};
use crate::wanted::Wanted;
use crate::words::some_of;

/// Shorter names that differ by a letter, such as `bob` and `rob`, are mostly different people.
const SHORTEST_WITH_A_SLIP: usize = 4;

/// An account's name without what tells two spellings of it apart: case, quotes, a prefix and a domain.
struct Likeness {
    words: Vec<String>,
    letters: String,
}

impl Likeness {
    fn of(name: &str) -> Self {
        let local = name.split('@').next().and_then(|name| name.rsplit(':').next()).unwrap_or_default();
        let words = local.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
        let words: Vec<String> = words.map(str::to_lowercase).collect();
        Self { letters: words.concat(), words }
    }

    fn is_near(&self, other: &Self) -> bool {
        if self.letters.is_empty() || other.letters.is_empty() {
            return false;
        }
        self.letters == other.letters || self.holds(other) || other.holds(self) || self.is_one_slip_from(other)
    }

    /// Whether the other's words stand among this one's, as `ann` does in `ann_lee`.
    fn holds(&self, other: &Self) -> bool {
        self.words.windows(other.words.len()).any(|words| words == other.words)
    }

    fn is_one_slip_from(&self, other: &Self) -> bool {
        let (length, others) = (self.letters.chars().count(), other.letters.chars().count());
        length.max(others) >= SHORTEST_WITH_A_SLIP
            && length.abs_diff(others) <= 1
            && strsim::osa_distance(&self.letters, &other.letters) <= 1
    }
}

/// The mistake of each leaver who has no account while a login has nearly their name. Where both accounts exist, and
/// differ only in case, that is a warning.
pub(super) fn near_names(state: &State, wanted: &Wanted, problems: &Problems) -> Vec<Problem> {
    if wanted.leavers.is_empty() {
        return Vec::new();
    }
    let mut logins: Vec<(&str, Likeness)> = Vec::new();
    for (id, principal) in state.principals() {
        if is_login(principal) && !wanted.is_offboarded(id) {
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
            let is_near =
                if account.exists { name.eq_ignore_ascii_case(&account.name) } else { likeness.is_near(other) };
            if is_near && **name != *account.name {
                near.push(*name);
            }
        }
        if near.is_empty() {
            continue;
        }
        let (name, near) = (&account.name, some_of(near, 3));
        if account.exists {
            let problem = Problem::new(leaver.span, format!("{name} is offboarded, but {near} can log in"));
            problems.warning(problem.help("if that is theirs too, offboard it under its own name"));
        } else {
            let message = format!("{name} is offboarded and has no account here, but {near} can log in");
            mistakes.push(Problem::new(leaver.span, message).help(help));
        }
    }
    mistakes
}

/// Names each leaver who has no account on any of the targets, in the first that was searched for one.
pub(crate) fn name_leavers_without_account(people: &People, plans: &mut [TargetPlan]) {
    let mut searched = FxHashMap::default();
    for (at, plan) in plans.iter().enumerate() {
        for leaver in &plan.wanted.leavers {
            let search = searched.entry(leaver.span).or_insert(Search { first_target: at, is_found: false });
            search.is_found |= plan.before.principal(leaver.value).exists;
        }
    }
    let mut missing: FxHashMap<usize, Vec<&str>> = FxHashMap::default();
    for person in people.leavers() {
        if let Some(search) = searched.get(&person.span).filter(|search| !search.is_found) {
            missing.entry(search.first_target).or_default().push(person.value);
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

#[cfg(test)]
mod tests {
    use super::Likeness;

    #[test]
    fn a_near_name_differs_by_case_separators_a_slip_or_a_word() {
        let is_near = |leaver, login| Likeness::of(leaver).is_near(&Likeness::of(login));
        for login in [
            "Ann_Lee",
            "ann.lee",
            "annlee",
            "ann_le",
            "ann_lea",
            "nan_lee",
            "ann",
            "ann_lee_ro",
            "user:ANN_LEE",
            "ann-lee@x",
        ] {
            assert!(is_near("ann_lee", login), "{login}");
        }
        for login in ["ann_ray", "anna", "joanne", "postgres", "_"] {
            assert!(!is_near("ann_lee", login), "{login}");
        }
        assert!(is_near("bobb", "bob") && !is_near("bob", "rob"));
    }
}
