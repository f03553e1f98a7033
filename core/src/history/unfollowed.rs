//! Views and routines that just one side of a diff could follow.
//!
//! Say a view read `salaries` in the old snapshot, and its text has since been withheld. The new
//! one knows of nothing that it reads, yet its readers have not lost the table.

use rustc_hash::FxHashSet;

use super::align::Aligned;
use crate::model::{ObjectId, State};
use crate::words::some_of;

const MOST_NAMED: usize = 5;

impl Aligned {
    /// Forgets on both sides what those use, and gives a sentence that names them.
    pub fn forget_unfollowed(&mut self) -> Option<String> {
        let old = &self.old.dependencies;
        let new = &self.new.dependencies;
        let mut unfollowed = FxHashSet::default();
        if old.are_left_out || new.are_left_out || old.blind_spots != new.blind_spots {
            let of_old = dependents(&self.old);
            let of_new = dependents(&self.new);
            unfollowed.extend(of_old.symmetric_difference(&of_new));
        }
        for &routine in old.opaque.keys().chain(new.opaque.keys()) {
            if old.opaque.contains_key(&routine) != new.opaque.contains_key(&routine) {
                unfollowed.insert(routine);
            }
        }
        // One that was created or dropped has really given or taken what it uses.
        unfollowed
            .retain(|&id| !self.old.object(id).is_absent() && !self.new.object(id).is_absent());
        if unfollowed.is_empty() {
            return None;
        }

        for state in [&mut self.old, &mut self.new] {
            let all = &mut state.dependencies_mut().all;
            all.retain(|dependency| !unfollowed.contains(&dependency.dependent));
        }
        let mut names = Vec::from_iter(unfollowed.iter().map(|&id| self.new.describe_fully(id)));
        names.sort();
        Some(format!(
            "only one of the snapshots shows what these use: {}",
            some_of(names, MOST_NAMED)
        ))
    }
}

fn dependents(state: &State) -> FxHashSet<ObjectId> {
    let all = state.dependencies.all.iter();
    all.map(|dependency| dependency.dependent).collect()
}
