//! Who gained and lost what since a snapshot.

use indexmap::IndexMap;

use super::names::Names;
use crate::access::{Impact, Verb};
use crate::history::{Diff, DiffTarget};
use crate::model::State;
use crate::plan::TargetPlan;
use crate::views::Detail;
use crate::views::effects::{ImpactWords, MOST_NAMED, full_name};
use crate::words::{printable, time_words};

/// The most lines that a target has for each of gains, losses and what is kept.
const MOST_LINES: usize = 500;
/// The most objects that are listed behind a line that counts them.
const MOST_OBJECTS: usize = 500;

pub(super) struct Changes {
    pub old_time: String,
    pub new_time: String,
    pub targets: Vec<ChangedTarget>,
    /// Those that only one side has, each after its targets. The findings have the others.
    pub unshared_blind_spots: Vec<String>,
}

pub(super) struct ChangedTarget {
    pub name: String,
    /// "access changed", "no change"
    pub verdict: &'static str,
    /// Whether all could be compared, and nothing changed.
    pub is_quiet: bool,
    /// Those who gained something come first.
    pub logins: Vec<ChangedLogins>,
    pub unlisted_lines: usize,
    /// What could not be compared, and so may hide a change.
    pub incomplete: Vec<String>,
}

/// All that happened to the same logins.
pub(super) struct ChangedLogins {
    pub names: Names,
    pub lines: Vec<Line>,
}

pub(super) struct Line {
    pub verb: Verb,
    /// "gains select on 212 tables in sales"
    pub words: String,
    /// Empty unless `words` only counts them.
    pub objects: Names,
}

impl Changes {
    pub fn new(diff: &Diff, plans: &[TargetPlan]) -> Self {
        Self {
            unshared_blind_spots: unshared_blind_spots(diff, plans),
            old_time: time_words(diff.old_taken_at),
            new_time: time_words(diff.new_taken_at),
            targets: diff.targets().iter().map(ChangedTarget::new).collect(),
        }
    }
}

fn unshared_blind_spots(diff: &Diff, plans: &[TargetPlan]) -> Vec<String> {
    let mut targets_by_spot: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for target in diff.targets() {
        let plan = plans.iter().find(|plan| plan.name() == target.name());
        for blind_spot in target.blind_spots() {
            if !plan.is_some_and(|plan| plan.before().blind_spots.contains(blind_spot)) {
                let targets = targets_by_spot.entry(blind_spot).or_default();
                targets.push(target.name());
            }
        }
    }
    let mut sentences = Vec::new();
    for (blind_spot, targets) in targets_by_spot {
        let sentence = format!("on {}: {blind_spot}", targets.join(", "));
        sentences.push(printable(&sentence).into_owned());
    }
    sentences
}

impl ChangedTarget {
    fn new(target: &DiffTarget) -> Self {
        let is_complete = target.incomplete().is_empty();
        let verdict = if !target.is_compared() {
            "not compared"
        } else if target.has_changes() {
            "access changed"
        } else if is_complete {
            "no change"
        } else {
            "no change seen, but incomplete"
        };
        let mut incomplete = Vec::new();
        for why in target.incomplete() {
            incomplete.push(printable(why).into_owned());
        }
        let mut changed = Self {
            name: printable(target.name()).into_owned(),
            verdict,
            is_quiet: is_complete && !target.has_changes(),
            logins: Vec::new(),
            unlisted_lines: 0,
            incomplete,
        };
        if let Some(compared) = &target.compared {
            changed.add_impacts(&compared.state, &compared.impacts);
        }
        changed
    }

    fn add_impacts(&mut self, state: &State, impacts: &[Impact]) {
        let mut by_logins: IndexMap<Names, Vec<Line>> = IndexMap::new();
        for verb in [Verb::Gains, Verb::Loses, Verb::Keeps] {
            let mut with_verb = impacts.iter().filter(|impact| impact.verb == verb);
            for impact in with_verb.by_ref().take(MOST_LINES) {
                let names = Names::new(impact.logins.iter().map(|&id| state.name(id)));
                let lines = by_logins.entry(names).or_default();
                lines.push(Line::new(state, impact));
            }
            self.unlisted_lines += with_verb.count();
        }
        for (names, lines) in by_logins {
            self.logins.push(ChangedLogins { names, lines });
        }
    }
}

impl Line {
    fn new(state: &State, impact: &Impact) -> Self {
        let mut objects = Names::default();
        if (MOST_NAMED + 1..=MOST_OBJECTS).contains(&impact.objects.len()) {
            objects = Names::new(impact.objects.iter().map(|&id| full_name(state, id)));
        }
        Self {
            verb: impact.verb,
            words: ImpactWords::new(state, impact, Detail::Folded).what,
            objects,
        }
    }
}
