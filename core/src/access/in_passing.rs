//! Access that someone has part of the way through a plan, and neither before nor after it.
//!
//! Say that a plan gives `analysts` SELECT on some tables, and takes bob out of `analysts`. What
//! gives runs first. So if that is committed by itself, bob can read those tables until he has left,
//! and for good if the run dies there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::impacts_between;
use super::impact::{Impact, Verb};
use crate::diff::Difference;
use crate::model::PrincipalId;

impl Difference<'_> {
    /// Whether the first `count` changes give any login something that the others take again. A
    /// backend must not commit those by themselves if it has the choice.
    pub fn gives_in_passing(&self, count: usize) -> bool {
        if count >= self.changes.len() {
            return false;
        }
        let mut midway = self.before.clone();
        midway.apply(&self.changes[..count]);
        let mut losses = impacts_between(&midway, self.after);
        losses.retain(|impact| impact.verb == Verb::Loses);
        if losses.is_empty() {
            return false;
        }

        let mut gains = impacts_between(self.before, &midway);
        gains.retain(|impact| impact.verb == Verb::Gains);
        let mut gains_of: FxHashMap<PrincipalId, Vec<usize>> = FxHashMap::default();
        for (index, gain) in gains.iter().enumerate() {
            for &login in &gain.logins {
                gains_of.entry(login).or_default().push(index);
            }
        }
        losses.iter().any(|loss| {
            let of_logins = loss.logins.iter().filter_map(|login| gains_of.get(login));
            let indexes: FxHashSet<usize> = of_logins.flatten().copied().collect();
            undoes_any(loss, indexes.into_iter().map(|index| &gains[index]))
        })
    }
}

fn undoes_any<'a>(loss: &Impact, mut gains: impl Iterator<Item = &'a Impact>) -> bool {
    let objects: FxHashSet<_> = loss.objects.iter().collect();
    gains.any(|gain| {
        let is_same_access = gain.privileges.overlaps(loss.privileges)
            && gain.objects.iter().any(|id| objects.contains(id));
        is_same_access || gain.roles.iter().any(|role| loss.roles.contains(role))
    })
}
