//! The hazard of a plan that takes most of what there is, as one from a cut or mistaken policy does.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Sign;
use crate::backend::{Difference, Hazard};
use crate::model::{Action, Cause, Change, ObjectId, PrincipalId};
use crate::wanted::{Effect, Wanted};

pub(crate) const MASS_REVOKE: &str = "mass-revoke";
/// A plan may take this many, whatever share they are.
const FEW: usize = 20;

pub(super) fn mass_revoke(difference: &Difference<'_>) -> Option<Hazard> {
    let wanted = difference.wanted;
    let (mut holdings_going, mut members_going) = (0, 0);
    for change in difference.changes {
        let is_unplanned = matches!(
            change.cause,
            Cause::NotInPolicy | Cause::Rule(_) | Cause::Cascade
        );
        if !is_unplanned || Sign::of(change) != Sign::Takes {
            continue;
        }
        match change.action {
            Action::Leave { .. } if wanted.is_managed(change.principal) => holdings_going += 1,
            Action::Leave { role, .. } if wanted.is_managed(role) => members_going += 1,
            _ => {
                holdings_going += change
                    .objects
                    .iter()
                    .filter(|&&id| is_judged(wanted, id, change.principal))
                    .count()
            }
        }
    }
    if holdings_going > FEW {
        let held = holdings(difference);
        if holdings_going * 2 > held {
            return Some(hazard(
                holdings_going,
                held,
                "grants and memberships that the policy manages",
            ));
        }
    }
    let ends_login = |change: &&Change| {
        matches!(&change.action, Action::Alter { key, .. } if &**key == "login")
            && change.narrows()
            && wanted.is_managed(change.principal)
    };
    let logins_going = difference.changes.iter().filter(ends_login).count();
    let logins = difference
        .before
        .principals()
        .filter(|&(id, role)| role.is("login") && wanted.is_managed(id))
        .count();
    if logins_going > FEW && logins_going * 2 > logins {
        return Some(hazard(
            logins_going,
            logins,
            "logins that the policy manages",
        ));
    }
    let memberships = difference.before.memberships.iter();
    let members = memberships
        .filter(|row| !row.is_system_granted && wanted.is_managed(row.role))
        .count();
    (members_going > FEW && members_going * 2 > members)
        .then(|| hazard(members_going, members, "members of managed roles"))
}

fn hazard(going: usize, all: usize, what: &str) -> Hazard {
    let message = format!(
        "{} of the {all} {what} would go; see that the policy is whole",
        going.min(all)
    );
    Hazard::new(MASS_REVOKE, message)
}

/// Whether `who` loses on the object whatever the policy does not give.
fn is_judged(wanted: &Wanted, id: ObjectId, who: PrincipalId) -> bool {
    let is_exclusive = || {
        let mut clauses = wanted.clauses(wanted.list_of(id));
        clauses.any(|clause| {
            matches!(clause.effect, Effect::Exclusive { .. }) && !clause.principals.contains(&who)
        })
    };
    (wanted.is_managed(who) && wanted.is_in_scope(id)) || is_exclusive()
}

/// One for each object and grantee, and for each membership.
fn holdings(&Difference { before, wanted, .. }: &Difference<'_>) -> usize {
    let mut total = before
        .memberships
        .iter()
        .filter(|row| !row.is_system_granted && wanted.is_managed(row.member))
        .count();
    let mut known = FxHashMap::default();
    for (id, object) in before.objects() {
        let likeness = (
            object.acl,
            object.owner,
            wanted.list_of(id),
            wanted.is_in_scope(id),
        );
        total += *known.entry(likeness).or_insert_with(|| {
            let entries = before
                .entries(id)
                .iter()
                .filter(|entry| !entry.is_system_granted && Some(entry.grantee) != object.owner);
            let grantees: FxHashSet<_> = entries.map(|entry| entry.grantee).collect();
            grantees
                .into_iter()
                .filter(|&who| is_judged(wanted, id, who))
                .count()
        });
    }
    total
}
