//! Who has whose privileges: at once, after a change of role, or after joining a role unasked.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::graph::{Edge, Reached, RoleGraph};
use crate::model::{Feature, Granted, Membership, PowerSource, PrincipalId, SelfGrant, State};

/// A principal, acting as itself or as a role that it has switched to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Actor {
    pub principal: PrincipalId,
    /// The principal itself, or the role that it names in SET ROLE.
    pub acting_as: PrincipalId,
    /// The role that it must first grant to itself, as that role's admin.
    pub joined: Option<PrincipalId>,
}

impl Actor {
    pub(super) fn itself(principal: PrincipalId) -> Self {
        Self {
            principal,
            acting_as: principal,
            joined: None,
        }
    }

    pub fn has_switched(self) -> bool {
        self.principal != self.acting_as
    }
}

/// The memberships of `state` with what each really allows. On a server that has no options for a
/// single membership, the member's `inherit` attribute decides.
pub(crate) fn effective_memberships(state: &State) -> Vec<Membership> {
    let mut rows = state.memberships.clone();
    if lacks_membership_options(state) {
        for row in &mut rows {
            row.options.inherit = state.principal(row.member).inherits();
        }
    }
    rows
}

pub(super) fn lacks_membership_options(state: &State) -> bool {
    let why = state.vocabulary.lacking(Feature::MembershipOptions);
    why.is_some()
}

pub(super) fn is_superuser(state: &State, id: PrincipalId) -> bool {
    state.principal(id).is("superuser")
}

/// How a principal may grant a role.
#[derive(Clone, Copy)]
pub(super) struct AdminRight {
    /// The role that has the right.
    pub holder: PrincipalId,
    /// How the principal has the holder's privileges.
    pub actor: Actor,
}

/// The roles that one principal may grant, in the order in which it can come by them.
pub(super) type Administered = IndexMap<PrincipalId, AdminRight, FxBuildHasher>;

/// For every role, the actors that have its privileges.
pub(super) struct Actors {
    graph: RoleGraph,
    everyone: Option<PrincipalId>,
    /// Those who do not have what everyone has.
    outsiders: FxHashSet<PrincipalId>,
    /// Each list is ordered by principal. A principal comes first as itself, then with its
    /// switches, and then with what it could join.
    by_role: Vec<Vec<Actor>>,
    administered: FxHashMap<PrincipalId, Administered>,
}

/// A role whose privileges a principal has, and how.
struct Standing {
    role: PrincipalId,
    actor: Actor,
}

impl Actors {
    /// Follows every membership but those in the `avoided` roles.
    pub fn new(state: &State, avoided: &FxHashSet<PrincipalId>) -> Self {
        let mut rows = effective_memberships(state);
        rows.retain(|row| !avoided.contains(&row.role));
        // Of two equally short paths, every run shows the same, whatever order the server gave.
        rows.sort_by(|a, b| {
            let by_member = a.member.cmp(&b.member);
            by_member.then_with(|| state.name(a.role).cmp(state.name(b.role)))
        });
        let can_switching_add = rows.iter().any(|row| is_worth_a_switch(state, row));
        let admin_rights = admin_rights(state, &rows, avoided);

        let mut outsiders = FxHashSet::default();
        for (id, principal) in state.principals() {
            if !principal.is_among_everyone() {
                outsiders.insert(id);
            }
        }

        let mut actors = Self {
            outsiders,
            graph: RoleGraph::from_iter(rows),
            everyone: state.everyone.filter(|id| !avoided.contains(id)),
            by_role: vec![Vec::new(); state.principals().len()],
            administered: FxHashMap::default(),
        };
        for (id, principal) in state.principals() {
            if !principal.exists && Some(id) != state.everyone {
                continue;
            }
            let is_limited = !is_superuser(state, id);
            let mut standings = actors.standings(state, id, None, can_switching_add && is_limited);
            if is_limited && !admin_rights.is_empty() {
                actors.add_joins(state, id, &admin_rights, &mut standings);
            }
            for Standing { role, actor } in standings {
                actors.by_role[role.index()].push(actor);
            }
        }
        actors
    }

    /// What a principal has through its own memberships, or else through a role that it `joined`.
    fn standings(
        &self,
        state: &State,
        principal: PrincipalId,
        joined: Option<PrincipalId>,
        may_switch: bool,
    ) -> Vec<Standing> {
        let start = joined.unwrap_or(principal);
        let mut actor = Actor {
            joined,
            ..Actor::itself(principal)
        };
        let inherited = self.inherited_by(start);
        let mut standings = Vec::new();
        for role in inherited.iter() {
            standings.push(Standing { role, actor });
        }
        if !may_switch {
            return standings;
        }
        for switched_to in self.graph.roles_of([start], Edge::Set).iter() {
            // Switching to an inherited role adds nothing but its attributes.
            let adds = !inherited.contains(switched_to) || has_strong_attribute(state, switched_to);
            if switched_to == principal || !adds {
                continue;
            }
            actor.acting_as = switched_to;
            for role in self.inherited_by(switched_to).iter() {
                standings.push(Standing { role, actor });
            }
        }
        standings
    }

    /// Adds what the principal would have once it had granted itself each role that it may. One
    /// such role can bring the right to grant the next, so `standings` is its own queue.
    fn add_joins(
        &mut self,
        state: &State,
        principal: PrincipalId,
        admin_rights: &FxHashMap<PrincipalId, Vec<PrincipalId>>,
        standings: &mut Vec<Standing>,
    ) {
        let mut administered = Administered::default();
        let mut known = FxHashSet::default();
        let mut next = 0;
        while let Some(&Standing {
            role: holder,
            actor,
        }) = standings.get(next)
        {
            next += 1;
            for &role in admin_rights.get(&holder).into_iter().flatten() {
                if role == principal || administered.contains_key(&role) {
                    continue;
                }
                if administered.is_empty() {
                    known.extend(standings.iter().map(|old| (old.role, old.actor.acting_as)));
                }
                administered.insert(role, AdminRight { holder, actor });
                for standing in self.standings(state, principal, Some(role), true) {
                    if known.insert((standing.role, standing.actor.acting_as)) {
                        standings.push(standing);
                    }
                }
            }
        }
        if !administered.is_empty() {
            self.administered.insert(principal, administered);
        }
    }

    /// The roles whose privileges `member` has at once. Everyone's are among them.
    fn inherited_by(&self, member: PrincipalId) -> Reached {
        let everyone = self.everyone.filter(|_| !self.outsiders.contains(&member));
        let starts = std::iter::once(member).chain(everyone);
        self.graph.roles_of(starts, Edge::Inherit)
    }

    /// The principal itself, and the roles that it may switch to.
    pub fn switchable_by(&self, principal: PrincipalId) -> Reached {
        self.graph.roles_of([principal], Edge::Set)
    }

    /// Who has the privileges of `role`, or can come by them.
    pub fn of(&self, role: PrincipalId) -> &[Actor] {
        &self.by_role[role.index()]
    }

    /// Each way in which `principal` has the privileges of `role`, the most direct first.
    pub fn ways_into(&self, principal: PrincipalId, role: PrincipalId) -> &[Actor] {
        let actors = self.of(role);
        let start = actors.partition_point(|actor| actor.principal < principal);
        let end = actors.partition_point(|actor| actor.principal <= principal);
        &actors[start..end]
    }

    /// The most direct way in which `principal` has the privileges of `role` as things stand.
    pub fn find(&self, principal: PrincipalId, role: PrincipalId) -> Option<Actor> {
        let actor = *self.ways_into(principal, role).first()?;
        actor.joined.is_none().then_some(actor)
    }

    /// Whether `member` has the privileges of `role` at once.
    pub fn inherits(&self, member: PrincipalId, role: PrincipalId) -> bool {
        self.find(member, role) == Some(Actor::itself(member))
    }

    /// The roles that `principal` may grant, to itself or to anyone else.
    pub fn administered_by(&self, principal: PrincipalId) -> Option<&Administered> {
        self.administered.get(&principal)
    }

    /// The principals that may grant some role, in order.
    pub fn admins(&self) -> Vec<PrincipalId> {
        let mut admins: Vec<_> = self.administered.keys().copied().collect();
        admins.sort();
        admins
    }

    fn admin_right(&self, principal: PrincipalId, role: PrincipalId) -> Option<AdminRight> {
        self.administered_by(principal)?.get(&role).copied()
    }

    /// The grants by which `principal` puts `member` into `role`: first those that give it the
    /// right to, and then that one.
    pub fn grants_to_join(
        &self,
        principal: PrincipalId,
        role: PrincipalId,
        member: PrincipalId,
    ) -> Vec<SelfGrant> {
        let mut grants = Vec::new();
        let mut grantee = member;
        let mut next = Some(role);
        while let Some(role) = next
            && let Some(right) = self.admin_right(principal, role)
        {
            let mut grant = SelfGrant::new(grantee, Granted::Role(role));
            grant.as_role = right.actor.has_switched().then_some(right.actor.acting_as);
            grants.push(grant);
            grantee = principal;
            next = right.actor.joined;
        }
        grants.reverse();
        grants
    }

    /// The shortest chain of memberships from the actor to `role`, with both ends.
    pub fn chain(&self, actor: Actor, role: PrincipalId) -> Vec<PrincipalId> {
        // The legs are found from the last to the first, one for each role that is joined.
        let mut legs = vec![self.leg(actor, role)];
        let mut joined = actor.joined;
        while let Some(role) = joined
            && let Some(right) = self.admin_right(actor.principal, role)
        {
            legs.push(self.leg(right.actor, right.holder));
            joined = right.actor.joined;
        }
        legs.into_iter().rev().flatten().collect()
    }

    /// The chain to `role` from the role that the actor has joined, or else from the principal.
    fn leg(&self, actor: Actor, role: PrincipalId) -> Vec<PrincipalId> {
        let start = actor.joined.unwrap_or(actor.principal);
        let mut chain = vec![start];
        let mut inheriting = start;
        if actor.has_switched() {
            let switchable = self.graph.roles_of([start], Edge::Set);
            continue_chain(&mut chain, &switchable.path_to(actor.acting_as));
            inheriting = actor.acting_as;
        }
        continue_chain(&mut chain, &self.inherited_by(inheriting).path_to(role));
        chain
    }
}

/// By role, the roles that it may grant. Only a superuser can grant a superuser role.
fn admin_rights(
    state: &State,
    rows: &[Membership],
    avoided: &FxHashSet<PrincipalId>,
) -> FxHashMap<PrincipalId, Vec<PrincipalId>> {
    let mut rights: FxHashMap<PrincipalId, Vec<PrincipalId>> = FxHashMap::default();
    for row in rows {
        if row.options.admin && !is_superuser(state, row.role) {
            rights.entry(row.member).or_default().push(row.role);
        }
    }
    if let Some(admins_of) = state.vocabulary.admins_of {
        for (role, principal) in state.principals() {
            if principal.exists && !avoided.contains(&role) {
                for holder in admins_of(state, role) {
                    rights.entry(holder).or_default().push(role);
                }
            }
        }
    }
    rights
}

/// Whether the role has an attribute that leads to data. No member inherits an attribute.
fn has_strong_attribute(state: &State, role: PrincipalId) -> bool {
    let role = state.principal(role);
    let mut powers = state.vocabulary.powers.iter();
    role.is("superuser")
        || role.is("bypassrls")
        || powers.any(|power| power.source == PowerSource::Attribute && role.is(power.name))
}

/// Whether a SET ROLE along this membership can give more than the member has at once.
fn is_worth_a_switch(state: &State, row: &Membership) -> bool {
    row.options.set && (!row.options.inherit || has_strong_attribute(state, row.role))
}

/// Appends `path` without repeating the role where the two meet. A path through everyone does not
/// start with that role, since no membership leads there.
fn continue_chain(chain: &mut Vec<PrincipalId>, path: &[PrincipalId]) {
    if path.first() == chain.last() {
        chain.pop();
    }
    chain.extend_from_slice(path);
}
