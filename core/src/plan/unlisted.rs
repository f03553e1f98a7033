//! Roles that have access which the policy never speaks of, so that an empty plan is not "in sync".

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::SHOWN;
use crate::model::{Implied, Origin, PrincipalId, State};
use crate::rules::Unlisted;
use crate::wanted::{Management, Wanted};
use crate::words::some_of;

const OR_IGNORE: &str = "or accept them all with `scope.unlisted: ignore`";

/// A sentence for each sort of unlisted role in `state`. `holders` are the undeclared principals with access in scope.
pub(crate) fn unlisted(
    state: &State,
    wanted: &Wanted,
    holders: &BTreeSet<PrincipalId>,
) -> Vec<String> {
    if !matches!(wanted.unlisted, Some(Unlisted::Report | Unlisted::Disable)) {
        return Vec::new();
    }
    let census = Census { state, wanted };
    let sorts = [
        (
            census.holders(holders),
            "roles that the policy never names have access",
            "declare them under `roles`",
        ),
        (
            census.members(),
            "memberships in managed roles are stated at neither end",
            "state them or the role's `members`",
        ),
        (
            census.logins(),
            "undeclared roles in `scope.roles` can log in",
            "declare them, end that with `scope.unlisted: disable`",
        ),
    ];
    let mut sentences = Vec::new();
    for hidden in state
        .hidden
        .iter()
        .filter(|hidden| hidden.container.is_none() && hidden.kinds.is_empty())
    {
        sentences.push(format!(
            "access that the policy does not give may be hidden: {}; use a login that can see it, {OR_IGNORE}",
            hidden.blind_spot
        ));
    }
    for (found, what, help) in sorts {
        if !found.is_empty() {
            sentences.push(format!(
                "{what}: {}; {help}, {OR_IGNORE}",
                some_of(found, SHOWN * 2)
            ));
        }
    }
    sentences
}

struct Census<'a> {
    state: &'a State,
    wanted: &'a Wanted,
}

impl Census<'_> {
    fn counts(&self, id: PrincipalId) -> bool {
        let (state, principal) = (self.state, self.state.principal(id));
        principal.exists
            && principal.origin == Origin::Ordinary
            && !principal.is("superuser")
            && ![state.login, state.reader, state.everyone].contains(&Some(id))
            && self.wanted.management(id) != Management::OtherTeams
    }

    fn is_never_named(&self, id: PrincipalId) -> bool {
        self.counts(id)
            && self.wanted.management(id) == Management::Unmanaged
            && !self.wanted.named.contains(&id)
    }

    fn holders(&self, holders: &BTreeSet<PrincipalId>) -> BTreeSet<String> {
        let state = self.state;
        let mut found: BTreeMap<PrincipalId, String> = BTreeMap::new();
        for row in state
            .memberships
            .iter()
            .filter(|row| !row.is_system_granted && self.is_never_named(row.member))
        {
            let holds_everywhere = |it: &Implied| matches!(*it, Implied::Everywhere { holder, .. } if holder == row.role);
            if state.implied.iter().any(holds_everywhere) {
                found.insert(row.member, format!("in {}", state.name(row.role)));
            }
        }
        let suspects: FxHashSet<PrincipalId> = holders
            .iter()
            .copied()
            .filter(|&id| self.is_never_named(id))
            .collect();
        if !suspects.is_empty() {
            // An owner needs its way to what it owns.
            let mut own_ground = FxHashSet::default();
            for (id, object) in state.objects() {
                if let Some(owner) = object.owner.filter(|owner| suspects.contains(owner)) {
                    own_ground.extend(state.self_and_containers(id).map(|outer| (owner, outer)));
                }
            }
            for (id, _) in state
                .objects()
                .filter(|&(id, _)| self.wanted.is_in_scope(id))
            {
                for entry in state
                    .entries(id)
                    .iter()
                    .filter(|entry| !entry.is_system_granted)
                {
                    if suspects.contains(&entry.grantee)
                        && !own_ground.contains(&(entry.grantee, id))
                    {
                        found
                            .entry(entry.grantee)
                            .or_insert_with(|| format!("on {}", state.describe_fully(id)));
                    }
                }
            }
        }
        found
            .into_iter()
            .map(|(id, place)| format!("{} {place}", state.name(id)))
            .collect()
    }

    fn members(&self) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        for row in self
            .state
            .memberships
            .iter()
            .filter(|row| !row.is_system_granted && Some(row.role) != self.state.everyone)
        {
            let is_unstated = self.wanted.is_managed(row.role)
                && !self.wanted.wants_membership(row.role, row.member);
            if is_unstated && self.counts(row.member) {
                found.insert(format!(
                    "{} in {}",
                    self.state.name(row.member),
                    self.state.name(row.role)
                ));
            }
        }
        found
    }

    fn logins(&self) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        for (id, principal) in self.state.principals() {
            let is_undeclared =
                self.wanted.is_managed(id) && !self.wanted.attributes.contains_key(&id);
            if is_undeclared && principal.is("login") && !principal.is_user() && self.counts(id) {
                found.insert(principal.name.to_string());
            }
        }
        found
    }
}
