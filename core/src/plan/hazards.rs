//! The hazards that every system has.

use std::collections::BTreeSet;

use super::{Hazard, SHOWN};
use crate::backend::Difference;
use crate::model::{Action, Cause};
use crate::words::some_of;

pub(super) fn hazards(difference: &Difference<'_>) -> Vec<Hazard> {
    let state = difference.before;
    let (mut cascaded, mut moved, mut hazards) = (Vec::new(), Vec::new(), Vec::new());
    for change in difference.changes {
        let who = state.name(change.principal);
        let objects = || {
            change.objects.first().map(|&first| state.describe_many(first, change.objects.len())).unwrap_or_default()
        };
        match (&change.action, change.cause) {
            (Action::Leave { role, .. }, Cause::Cascade) => {
                cascaded.push(format!("{who} its membership in {}", state.name(*role)))
            }
            (Action::Revoke { privileges, .. }, Cause::Cascade) => {
                let names: Vec<_> = state.kind(change.objects[0]).names(*privileges).collect();
                cascaded.push(format!("{who} {} on {}", names.join(", "), objects()));
            }
            (Action::Own { from }, Cause::Rule(_)) => {
                moved.push(format!("{} from {} to {who}", objects(), from.map_or("nobody", |from| state.name(from))));
            }
            (Action::Drop { reassign_to }, _) => {
                let members = state.memberships.iter().filter(|row| row.role == change.principal && !row.is_fixed);
                let members: BTreeSet<_> = members.map(|row| state.name(row.member)).collect();
                let mut message = format!("{who} is dropped");
                message.extend(reassign_to.map(|heir| format!(", and what it owns goes to {}", state.name(heir))));
                message.extend(
                    (!members.is_empty()).then(|| format!("; its members lose it: {}", some_of(members, SHOWN))),
                );
                hazards.push(Hazard { name: "drop-role", message });
            }
            _ => {}
        }
    }
    if !cascaded.is_empty() {
        let message = format!("what was passed on goes with the option, which costs {}", some_of(cascaded, SHOWN));
        hazards.push(Hazard { name: "cascade", message });
    }
    if !moved.is_empty() {
        let message = format!("the old owner loses what no rule gives it: {}", some_of(moved, SHOWN));
        hazards.push(Hazard { name: "ownership", message });
    }
    hazards
}
