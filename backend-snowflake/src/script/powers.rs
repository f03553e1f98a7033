//! The hazard `superuser`: a role or a user gains a way to all data.

use std::collections::BTreeSet;

use regrant_core::backend::{Action, Difference, PrincipalId, Script, State, some_of};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{SHOWN, object_of};
use crate::kinds::{ACCOUNT, MANAGE_GRANTS};

/// Whoever has one of these can grant themselves any object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Power {
    ManageGrants,
    SecurityAdmin,
    AccountAdmin,
}

impl Power {
    /// Each includes those after it.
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
    fn sources(self, state: &State) -> Vec<PrincipalId> {
        if self != Self::ManageGrants {
            return Vec::from_iter(state.find_principal(self.name()));
        }
        let Some(account) = state.find(None, ACCOUNT, "") else {
            return Vec::new();
        };
        let privilege = state.kind(account).set(&[MANAGE_GRANTS]);
        let holders = state
            .entries(account)
            .iter()
            .filter(|entry| entry.privileges.overlaps(privilege));
        holders.map(|entry| entry.grantee).collect()
    }
}

/// How a power passes from one principal to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Through {
    Membership,
    /// A role's owner can grant the role to itself, and a user's owner can set that user's credentials.
    MembershipOrOwnership,
}

/// The strongest power of each principal that has one.
pub(super) fn holders(state: &State, through: Through) -> FxHashMap<PrincipalId, Power> {
    let mut members_of: FxHashMap<PrincipalId, Vec<PrincipalId>> = FxHashMap::default();
    for row in &state.memberships {
        members_of.entry(row.role).or_default().push(row.member);
    }
    let mut found = FxHashMap::default();
    for power in Power::STRONGEST_FIRST {
        let mut waiting = power.sources(state);
        while let Some(holder) = waiting.pop() {
            if found.contains_key(&holder) || !state.principal(holder).exists {
                continue;
            }
            found.insert(holder, power);
            waiting.extend(members_of.get(&holder).into_iter().flatten());
            if through == Through::MembershipOrOwnership {
                waiting.extend(controllers(state, holder));
            }
        }
    }
    found
}

/// The principal's owner, and whoever can act as that user or give it a token.
fn controllers(state: &State, principal: PrincipalId) -> Vec<PrincipalId> {
    let Some(object) = object_of(state, principal) else {
        return Vec::new();
    };
    let takeover = state
        .kind(object)
        .set(&["impersonate", "modify programmatic authentication methods"]);
    let entries = state
        .entries(object)
        .iter()
        .filter(|entry| entry.privileges.overlaps(takeover));
    entries
        .map(|entry| entry.grantee)
        .chain(state.object(object).owner)
        .collect()
}

pub(super) fn find(
    &Difference {
        before,
        after,
        changes,
        ..
    }: &Difference<'_>,
    script: &mut Script,
) {
    if !changes.iter().any(|it| {
        matches!(
            it.action,
            Action::Join { .. } | Action::Grant { .. } | Action::Own { .. }
        )
    }) {
        return;
    }
    let mut named = FxHashSet::default();
    for through in [Through::Membership, Through::MembershipOrOwnership] {
        let (had, has) = (holders(before, through), holders(after, through));
        for power in Power::STRONGEST_FIRST {
            let mut gainers = BTreeSet::new();
            for (&id, &held) in &has {
                if held == power && had.get(&id) < Some(&power) && named.insert((id, power.name()))
                {
                    gainers.insert(after.name(id));
                }
            }
            if gainers.is_empty() {
                continue;
            }
            let (what, who) = (power.name(), some_of(&gainers, SHOWN));
            let message = match through {
                Through::Membership => format!("{what}, which is a way to all data, goes to {who}"),
                Through::MembershipOrOwnership => {
                    format!(
                        "{who} can take {what}, which is a way to all data, by owning or controlling a role or user that has it"
                    )
                }
            };
            script.hazard_about(
                "superuser",
                gainers.into_iter().chain([what]).map(str::to_owned),
                message,
            );
        }
    }
}
