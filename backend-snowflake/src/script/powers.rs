//! The hazard `superuser`: a role or a user gains a way to all data.

use std::collections::BTreeSet;

use regrant_core::backend::{
    Action, Change, Difference, Edge, Membership, PrincipalId, RoleGraph, Script, State, some_of,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::MOST_EXAMPLES;
use crate::catalog;
use crate::kinds::MANAGE_GRANTS;
use crate::users::{KEY_SLOTS, LOGIN, NONE};

/// Whoever has one of these can grant themselves any object. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Power {
    ManageGrants,
    SecurityAdmin,
    AccountAdmin,
}

impl Power {
    const STRONGEST_FIRST: [Self; 3] =
        [Self::AccountAdmin, Self::SecurityAdmin, Self::ManageGrants];

    fn name(self) -> &'static str {
        match self {
            Self::AccountAdmin => "ACCOUNTADMIN",
            Self::SecurityAdmin => "SECURITYADMIN",
            Self::ManageGrants => "MANAGE GRANTS",
        }
    }

    /// Those who have it without being in any role.
    fn direct_holders(self, state: &State) -> Vec<PrincipalId> {
        if self != Self::ManageGrants {
            return Vec::from_iter(state.find_principal(self.name()));
        }
        match catalog::account(state) {
            Some(account) => catalog::grantees_of(state, account, &[MANAGE_GRANTS]),
            None => Vec::new(),
        }
    }
}

/// How a power passes from one principal to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Through {
    Membership,
    /// A role's owner can grant the role to itself, and a user's owner can set its credentials.
    MembershipOrControl,
}

/// A principal's gain of a power. Each is reported once, by the most direct way.
#[derive(PartialEq, Eq, Hash)]
struct Gain {
    principal: PrincipalId,
    power: Power,
}

pub(super) fn find(difference: &Difference<'_>, script: &mut Script) {
    find_new_ways_in(difference, script);
    if !difference.changes.iter().any(can_give_power) {
        return;
    }
    let mut reported = FxHashSet::default();
    for through in [Through::Membership, Through::MembershipOrControl] {
        let old_powers = holders(difference.before, through);
        let new_powers = holders(difference.after, through);
        for power in Power::STRONGEST_FIRST {
            let mut gainers = BTreeSet::new();
            for (&principal, &held) in &new_powers {
                let is_gain = held == power && old_powers.get(&principal) < Some(&power);
                if is_gain && reported.insert(Gain { principal, power }) {
                    gainers.insert(difference.after.name(principal));
                }
            }
            if !gainers.is_empty() {
                report(power, through, gainers, script);
            }
        }
    }
}

/// Whoever has the private half of a new key gains all that its user has. So does whoever has a
/// credential of a user that is enabled again.
fn find_new_ways_in(difference: &Difference<'_>, script: &mut Script) {
    let mut powers = None;
    for change in difference.changes {
        let Action::Alter {
            key, to: Some(to), ..
        } = &change.action
        else {
            continue;
        };
        let what = if KEY_SLOTS.contains(&&**key) && to != NONE {
            "gets a new key"
        } else if &**key == LOGIN && !change.narrows() {
            "can log in again"
        } else {
            continue;
        };
        let powers =
            powers.get_or_insert_with(|| holders(difference.after, Through::MembershipOrControl));
        if let Some(power) = powers.get(&change.principal) {
            let (user, power) = (difference.after.name(change.principal), power.name());
            let message = format!("{user} {what}, and has {power}, which is a way to all data");
            script.hazard_about("superuser", [user.to_owned(), power.to_owned()], message);
        }
    }
}

fn can_give_power(change: &Change) -> bool {
    matches!(
        change.action,
        Action::Join { .. } | Action::Grant { .. } | Action::Own { .. }
    )
}

fn report(power: Power, through: Through, gainers: BTreeSet<&str>, script: &mut Script) {
    let power = power.name();
    let names = some_of(&gainers, MOST_EXAMPLES);
    let message = match through {
        Through::Membership => format!("{power}, which is a way to all data, goes to {names}"),
        Through::MembershipOrControl => format!(
            "{names} can take {power}, which is a way to all data, by owning or controlling a \
             role or user that has it"
        ),
    };
    let about = gainers.into_iter().chain([power]).map(str::to_owned);
    script.hazard_about("superuser", about, message);
}

/// The strongest power of each principal that has one.
pub(super) fn holders(state: &State, through: Through) -> FxHashMap<PrincipalId, Power> {
    let graph = graph_of_power(state, through);
    let mut powers = FxHashMap::default();
    for power in Power::STRONGEST_FIRST {
        let mut direct_holders = power.direct_holders(state);
        direct_holders.retain(|&holder| state.principal(holder).exists);
        for holder in graph.members_of(direct_holders, Edge::Any).iter() {
            powers.entry(holder).or_insert(power);
        }
    }
    powers
}

/// The ways by which a power passes to a principal that exists. Whoever controls a role or a user
/// counts as a member of it.
fn graph_of_power(state: &State, through: Through) -> RoleGraph {
    let mut rows = state.memberships.clone();
    if through == Through::MembershipOrControl {
        for (id, _) in state.principals() {
            for controller in catalog::controllers(state, id) {
                rows.push(Membership::new(id, controller));
            }
        }
    }
    rows.retain(|row| state.principal(row.member).exists);
    RoleGraph::from_iter(rows)
}
