//! A self-grant as the statements that it would take.

use super::describe::privilege_words;
use super::holding::Basis;
use super::route::Route;
use crate::model::{Granted, SelfGrant, State};

/// All that the route's principal has to run in order to come by what is `wanted`, which is on the
/// object at the route's start. `joins` make it a member of the role that it needs.
pub(super) fn statements(
    state: &State,
    route: &Route,
    joins: &[SelfGrant],
    wanted: Granted,
) -> Option<String> {
    if !route.is_self_granted() {
        return None;
    }
    let mut grants = joins.to_vec();
    for grant in route.repairs.iter().flat_map(|repairs| repairs.iter()) {
        if !grants.contains(grant) {
            grants.push(*grant);
        }
    }
    let mut last = SelfGrant::new(route.actor.acting_as, wanted);
    match route.holding.basis {
        Basis::OwnersRight => grants.push(last),
        Basis::Power(power) => {
            last.grantee = route.actor.principal;
            last.power = Some(power.name);
            grants.push(last);
        }
        Basis::Grant | Basis::Owner | Basis::Superuser | Basis::Everywhere => {}
    }

    let write = state.vocabulary.write_self_grant.unwrap_or(in_plain_words);
    let written: Vec<String> = grants
        .into_iter()
        .map(|grant| write(state, grant))
        .collect();
    Some(written.join("; "))
}

fn in_plain_words(state: &State, grant: SelfGrant) -> String {
    let granted = match grant.granted {
        Granted::Role(role) => format!("the role {}", state.name(role)),
        Granted::Privileges(id, privileges) => {
            let privileges = privilege_words(state, id, privileges);
            format!("{privileges} on {}", state.describe(id))
        }
        Granted::Lookup(container) => format!("the names in {}", state.describe(container)),
    };
    format!("grant {granted} to {}", state.name(grant.grantee))
}
