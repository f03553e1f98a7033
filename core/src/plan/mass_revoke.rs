//! The hazard of a plan that takes most of what there is, as one from a cut or mistaken policy
//! does.
//!
//! Three things are counted apart, so that a large number of one cannot hide the loss of another:
//! what managed roles hold, the logins that the policy manages, and the members of managed roles.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Sign;
use crate::backend::Hazard;
use crate::diff::Difference;
use crate::model::{AclId, Action, Cause, Change, Membership, ObjectId, PrincipalId, State};
use crate::wanted::{ClausesId, Effect, Wanted};

pub(crate) const MASS_REVOKE: &str = "mass-revoke";

/// A plan may take this many, whatever share they are.
const FEW: usize = 20;

/// How many of each the plan takes.
#[derive(Default)]
struct Going {
    holdings: usize,
    logins: usize,
    members: usize,
}

pub(super) fn mass_revoke(difference: &Difference<'_>) -> Option<Hazard> {
    let mut going = Going::default();
    for change in difference.changes {
        going.count(difference.wanted, change);
    }

    // Counting all holdings takes a pass over every object.
    if going.holdings > FEW {
        let what = "grants and memberships that the policy manages";
        if let Some(hazard) = hazard(going.holdings, all_holdings(difference), what) {
            return Some(hazard);
        }
    }
    if let Some(hazard) = hazard(
        going.logins,
        all_logins(difference),
        "logins that the policy manages",
    ) {
        return Some(hazard);
    }
    hazard(
        going.members,
        all_members(difference),
        "members of managed roles",
    )
}

fn hazard(going: usize, all: usize, what: &str) -> Option<Hazard> {
    if going <= FEW || going * 2 <= all {
        return None;
    }
    let message = format!(
        "{} of the {all} {what} would go; see that the policy is whole",
        going.min(all)
    );
    Some(Hazard::new(MASS_REVOKE, message))
}

impl Going {
    fn count(&mut self, wanted: &Wanted, change: &Change) {
        let who = change.principal;
        if let Action::Alter { key, .. } = &change.action
            && &**key == "login"
            && change.narrows()
            && wanted.manages_login_of(who)
        {
            self.logins += 1;
        }

        // Expiries, offboardings and drops are meant, however many they are.
        let may_be_a_slip = matches!(
            change.cause,
            Cause::NotInPolicy | Cause::Rule(_) | Cause::Cascade
        );
        if !may_be_a_slip || Sign::of(change) != Sign::Takes {
            return;
        }
        match change.action {
            Action::Leave { role, .. } if wanted.marks_logins(role) => {}
            Action::Leave { .. } if wanted.is_managed(who) => self.holdings += 1,
            Action::Leave { role, .. } if wanted.is_managed(role) => self.members += 1,
            _ => {
                for &id in &change.objects {
                    self.holdings += usize::from(is_judged(wanted, id, who));
                }
            }
        }
    }
}

/// Whether `who` loses on the object whatever the policy does not give.
fn is_judged(wanted: &Wanted, id: ObjectId, who: PrincipalId) -> bool {
    if wanted.is_managed(who) && wanted.is_in_scope(id) {
        return true;
    }
    let mut clauses = wanted.clauses_on(id);
    clauses.any(|clause| matches!(clause.effect, Effect::Exclusive { .. }) && !clause.is_about(who))
}

/// All that an object's count depends on.
#[derive(PartialEq, Eq, Hash)]
struct CountKey {
    acl: AclId,
    owner: Option<PrincipalId>,
    clauses: ClausesId,
    is_in_scope: bool,
}

/// One for each object and grantee, and for each membership.
fn all_holdings(&Difference { before, wanted, .. }: &Difference<'_>) -> usize {
    let rows = memberships(before, wanted);
    let mut total = rows.filter(|row| wanted.is_managed(row.member)).count();

    let mut counted = FxHashMap::default();
    for (id, object) in before.objects() {
        let key = CountKey {
            acl: object.acl,
            owner: object.owner,
            clauses: wanted.list_of(id),
            is_in_scope: wanted.is_in_scope(id),
        };
        total += *counted
            .entry(key)
            .or_insert_with(|| judged_grantees(before, wanted, id));
    }
    total
}

fn judged_grantees(state: &State, wanted: &Wanted, id: ObjectId) -> usize {
    let mut grantees = FxHashSet::default();
    for entry in state.entries(id) {
        let is_owner = Some(entry.grantee) == state.object(id).owner;
        if !entry.is_system_granted && !is_owner && is_judged(wanted, id, entry.grantee) {
            grantees.insert(entry.grantee);
        }
    }
    grantees.len()
}

fn all_logins(&Difference { before, wanted, .. }: &Difference<'_>) -> usize {
    let mut logins = 0;
    for (id, role) in before.principals() {
        logins += usize::from(role.is("login") && wanted.manages_login_of(id));
    }
    logins
}

fn all_members(&Difference { before, wanted, .. }: &Difference<'_>) -> usize {
    let rows = memberships(before, wanted);
    rows.filter(|row| wanted.is_managed(row.role)).count()
}

/// Those by which `logins` finds its accounts are left out, or they would outnumber the real ones.
fn memberships<'a>(state: &'a State, wanted: &Wanted) -> impl Iterator<Item = &'a Membership> {
    let rows = state.memberships.iter();
    rows.filter(|row| !row.is_system_granted && !wanted.marks_logins(row.role))
}
