//! The blind spots of several targets, with each said once.
//!
//! A fleet of like servers has the same blind spots on every one, and repeating them would bury
//! the one that only a single server has.

use std::io::{self, Write};

use indexmap::IndexMap;

use super::{BOLD, MOST_NOTES, Text, YELLOW};
use crate::plan::TargetPlan;
use crate::words::{printable, some_of};

/// Each blind spot with the targets that have it, in the order in which they were added.
#[derive(Default)]
pub(super) struct BlindSpots<'a> {
    targets_by_spot: IndexMap<&'a str, Vec<&'a str>>,
}

/// The blind spots that the same two or more targets have.
pub(super) struct Shared<'a> {
    pub targets: Vec<&'a str>,
    pub blind_spots: Vec<&'a str>,
}

impl<'a> BlindSpots<'a> {
    pub fn of_plans(plans: &'a [TargetPlan]) -> Self {
        let mut all = Self::default();
        for plan in plans {
            all.add(plan.name(), plan.blind_spots());
        }
        all
    }

    pub fn add(&mut self, target: &'a str, blind_spots: &'a [String]) {
        for blind_spot in blind_spots {
            let targets = self.targets_by_spot.entry(blind_spot).or_default();
            if targets.last() != Some(&target) {
                targets.push(target);
            }
        }
    }

    /// How many different ones there are.
    pub fn count(&self) -> usize {
        self.targets_by_spot.len()
    }

    /// Those that `target` has, and no other.
    pub fn only_of(&self, target: &str) -> Vec<&'a str> {
        let mut own = Vec::new();
        for (&blind_spot, targets) in &self.targets_by_spot {
            if targets == &[target] {
                own.push(blind_spot);
            }
        }
        own
    }

    pub fn shared(&self) -> Vec<Shared<'a>> {
        let mut by_targets: IndexMap<&[&str], Shared<'a>> = IndexMap::new();
        for (&blind_spot, targets) in &self.targets_by_spot {
            if targets.len() > 1 {
                let shared = by_targets.entry(targets).or_insert_with(|| Shared {
                    targets: targets.clone(),
                    blind_spots: Vec::new(),
                });
                shared.blind_spots.push(blind_spot);
            }
        }
        by_targets.into_values().collect()
    }
}

impl Text {
    /// Writes the blind spots that only `target` has, as lines under its heading.
    pub(super) fn own_blind_spots(
        self,
        all: &BlindSpots<'_>,
        target: &str,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        self.notes("blind spot", YELLOW, &all.only_of(target), out)
    }

    /// Writes the others, under a heading that names their targets. It follows the last target.
    pub(super) fn shared_blind_spots(
        self,
        all: &BlindSpots<'_>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let bold = self.style(BOLD);
        for shared in all.shared() {
            let targets = some_of(&shared.targets, self.detail.limit(MOST_NOTES));
            writeln!(out, "{bold}On each of {}:{bold:#}", printable(&targets))?;
            self.notes("blind spot", YELLOW, &shared.blind_spots, out)?;
        }
        Ok(())
    }
}
