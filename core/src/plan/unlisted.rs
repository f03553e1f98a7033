//! Roles that have access which the policy never speaks of, so that an empty plan is not "in sync".

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::SHOWN;
use crate::model::{ObjectId, Origin, PrincipalId, PrincipalKind, State};
use crate::rules::Unlisted;
use crate::wanted::{Effect, Management, Wanted};
use crate::words::some_of;

const OR_IGNORE: &str = "or accept them all with `scope.unlisted: ignore`";

/// A sentence for each sort of unlisted role in `state`. `holders` are the undeclared principals
/// with access in scope.
pub(crate) fn unlisted(
    state: &State,
    wanted: &Wanted,
    holders: &BTreeSet<PrincipalId>,
) -> Vec<String> {
    if !matches!(wanted.unlisted, Some(Unlisted::Report | Unlisted::Disable)) {
        return Vec::new();
    }
    let mut sentences = Vec::new();
    for hidden in &state.hidden {
        if hidden.could_be_anything() {
            sentences.push(format!(
                "access that the policy does not give may be hidden: {}; use a login that can see \
                 it, {OR_IGNORE}",
                hidden.blind_spot,
            ));
        }
    }

    let census = Census { state, wanted };
    let mut roles = BTreeSet::new();
    let mut shares = BTreeSet::new();
    let mut users = BTreeSet::new();
    for (id, example) in census.holders(holders) {
        match state.principal(id).kind {
            PrincipalKind::Share => shares.insert(example),
            PrincipalKind::User => users.insert(example),
            _ => roles.insert(example),
        };
    }
    sentences.extend(sentence(
        "roles that the policy never names have access",
        roles,
        "declare them under `roles`",
    ));
    sentences.extend(sentence(
        "users that the policy never names have access",
        users,
        "state it, have it taken with `scope.users`",
    ));
    sentences.extend(sentence(
        "shares that the policy never names have access",
        shares,
        "declare them under `shares`",
    ));
    sentences.extend(sentence(
        "declared users have what the policy does not give them",
        census.declared_users(),
        "state it, have it taken with `scope.users`",
    ));
    sentences.extend(sentence(
        "memberships in managed roles are stated at neither end",
        census.members(),
        "state them or the role's `members`",
    ));
    sentences.extend(sentence(
        "undeclared roles in `scope.roles` can log in",
        census.logins(),
        "declare them, end that with `scope.unlisted: disable`",
    ));
    sentences
}

fn sentence(what: &str, found: BTreeSet<String>, help: &str) -> Option<String> {
    if found.is_empty() {
        return None;
    }
    Some(format!(
        "{what}: {}; {help}, {OR_IGNORE}",
        some_of(found, SHOWN * 2)
    ))
}

struct Census<'a> {
    state: &'a State,
    wanted: &'a Wanted,
}

impl Census<'_> {
    /// Superusers, the system's own roles, the login in use and another team's roles are expected
    /// to have access that no policy lists.
    fn counts(&self, id: PrincipalId) -> bool {
        let state = self.state;
        let principal = state.principal(id);
        principal.exists
            && principal.origin == Origin::Ordinary
            && principal.kind != PrincipalKind::Consumer
            && !principal.is("superuser")
            && ![state.login, state.reader, state.everyone].contains(&Some(id))
            && self.wanted.management(id) != Management::OtherTeams
    }

    fn is_never_named(&self, id: PrincipalId) -> bool {
        self.counts(id)
            && self.wanted.management(id) == Management::Unmanaged
            && !self.wanted.named.contains(&id)
    }

    /// Those that the policy never names, each with one example of its access.
    fn holders(&self, holders: &BTreeSet<PrincipalId>) -> BTreeMap<PrincipalId, String> {
        let state = self.state;
        let mut examples = BTreeMap::new();
        for row in &state.memberships {
            if !row.is_system_granted
                && self.is_never_named(row.member)
                && state.holds_everywhere(row.role)
            {
                examples.insert(
                    row.member,
                    format!("{} in {}", state.name(row.member), state.name(row.role)),
                );
            }
        }
        let suspects: FxHashSet<PrincipalId> = holders
            .iter()
            .copied()
            .filter(|&id| self.is_never_named(id))
            .collect();
        if !suspects.is_empty() {
            self.add_grants(&suspects, &mut examples);
        }
        examples
    }

    fn add_grants(
        &self,
        suspects: &FxHashSet<PrincipalId>,
        examples: &mut BTreeMap<PrincipalId, String>,
    ) {
        let state = self.state;
        // An owner needs its way to what it owns, such as USAGE on the schema.
        let mut ways_to_own = FxHashSet::default();
        for (id, object) in state.objects() {
            if let Some(owner) = object.owner
                && !object.is_future_owner()
                && suspects.contains(&owner)
            {
                for outer in state.self_and_containers(id) {
                    ways_to_own.insert((owner, outer));
                }
            }
        }
        for (id, _) in state.objects() {
            if !self.reaches_scope(id) {
                continue;
            }
            for entry in state.entries(id) {
                let who = entry.grantee;
                if !entry.is_system_granted
                    && suspects.contains(&who)
                    && !examples.contains_key(&who)
                    && !ways_to_own.contains(&(who, id))
                    && !self.is_expected(who, id)
                {
                    examples.insert(
                        who,
                        format!("{} on {}", state.name(who), state.describe_fully(id)),
                    );
                }
            }
        }
    }

    fn reaches_scope(&self, id: ObjectId) -> bool {
        self.wanted.is_in_scope(id) || self.wanted.partly_in_scope.binary_search(&id).is_ok()
    }

    fn is_expected(&self, who: PrincipalId, id: ObjectId) -> bool {
        let Some(containers) = self.wanted.expected.get(&who) else {
            return false;
        };
        let mut outward = self.state.self_and_containers(id);
        outward.any(|outer| containers.contains(&outer))
    }

    fn members(&self) -> BTreeSet<String> {
        let Self { state, wanted } = *self;
        let mut found = BTreeSet::new();
        for row in &state.memberships {
            if row.is_system_granted || Some(row.role) == state.everyone {
                continue;
            }
            let is_unstated =
                wanted.is_managed(row.role) && !wanted.wants_membership(row.role, row.member);
            if is_unstated && self.counts(row.member) && !wanted.has_dropped_out(row.member) {
                found.insert(format!(
                    "{} in {}",
                    state.name(row.member),
                    state.name(row.role)
                ));
            }
        }
        found
    }

    /// The roles and grants that nothing gives to a user who is declared and not managed. A
    /// membership in a managed role is among [`Self::members`].
    fn declared_users(&self) -> BTreeSet<String> {
        let Self { state, wanted } = *self;
        let mut found = BTreeSet::new();
        if wanted.declared_users.is_empty() {
            return found;
        }
        let is_judged = |id| wanted.declared_users.contains_key(&id) && self.counts(id);
        for row in &state.memberships {
            if is_judged(row.member)
                && !row.is_system_granted
                && Some(row.role) != state.everyone
                && !wanted.is_managed(row.role)
                && wanted.management(row.role) != Management::OtherTeams
                && !wanted.wants_membership(row.role, row.member)
            {
                let user = state.name(row.member);
                found.insert(format!("{user} in {}", state.name(row.role)));
            }
        }
        for (id, _) in state.objects() {
            for entry in state.entries(id) {
                let who = entry.grantee;
                if is_judged(who)
                    && !entry.is_system_granted
                    && self.reaches_scope(id)
                    && !wanted
                        .reached(id, who, Effect::allows)
                        .contains(entry.privileges)
                {
                    found.insert(format!("{} on {}", state.name(who), state.describe(id)));
                }
            }
        }
        found
    }

    fn logins(&self) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        for (id, principal) in self.state.principals() {
            // A role that only `scope.roles` makes managed has no stated attributes.
            let is_undeclared = self.wanted.is_managed(id)
                && !self.wanted.attributes.contains_key(&id)
                && !self.wanted.has_dropped_out(id);
            if is_undeclared && principal.is("login") && !principal.is_user() && self.counts(id) {
                found.insert(principal.name.to_string());
            }
        }
        found
    }
}
