//! Who has whose privileges: at once, after a change of role, or after joining a role unasked.
//!
//! Who inherits from a role is searched for when that role is first asked about, since most roles
//! never are. The few principals who can come by more than they inherit are followed at the start.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::memberships::{Memberships, can_act, has_strong_attribute};
use super::paths::PathsInto;
use crate::graph::{Edge, Reached};
use crate::model::{Granted, Membership, PrincipalId, SelfGrant, State};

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
pub(super) struct Actors<'a> {
    state: &'a State,
    memberships: Rc<Memberships>,
    /// No membership in these roles is followed.
    avoided: BTreeSet<PrincipalId>,
    /// By role, the actors that have to switch or join first.
    climbing: FxHashMap<PrincipalId, Vec<Actor>>,
    administered: FxHashMap<PrincipalId, Administered>,
    /// By role.
    searches: Vec<OnceCell<Box<Searches>>>,
}

/// What has been asked about one role so far.
#[derive(Default)]
struct Searches {
    actors: OnceCell<Vec<Actor>>,
    by_inheriting: OnceCell<PathsInto>,
    by_switching: OnceCell<PathsInto>,
}

/// A role whose privileges a principal has, and how.
struct Standing {
    role: PrincipalId,
    actor: Actor,
}

impl<'a> Actors<'a> {
    pub fn new(state: &'a State) -> Self {
        let memberships = Rc::new(Memberships::of(state));
        Self::over(state, memberships, BTreeSet::new(), |_| true)
    }

    /// The same without the memberships in the `avoided` roles. What a principal could join is
    /// known only if it `is_asked` about, since one admin may reach every role.
    pub fn avoiding(
        &self,
        avoided: &BTreeSet<PrincipalId>,
        is_asked: impl Fn(PrincipalId) -> bool,
    ) -> Self {
        let memberships = Rc::clone(&self.memberships);
        Self::over(self.state, memberships, avoided.clone(), is_asked)
    }

    fn over(
        state: &'a State,
        memberships: Rc<Memberships>,
        avoided: BTreeSet<PrincipalId>,
        may_join: impl Fn(PrincipalId) -> bool,
    ) -> Self {
        let mut actors = Self {
            state,
            memberships: Rc::clone(&memberships),
            avoided,
            climbing: FxHashMap::default(),
            administered: FxHashMap::default(),
            searches: Vec::new(),
        };
        actors
            .searches
            .resize_with(state.principals().len(), OnceCell::new);
        for &id in &memberships.climbers {
            let may_join = !memberships.admin_rights.is_empty() && may_join(id);
            if !may_join && !memberships.can_switching_add {
                continue;
            }
            let mut standings = actors.standings(id, None);
            if may_join {
                actors.add_joins(id, &mut standings);
            }
            for Standing { role, actor } in standings {
                if actor != Actor::itself(id) {
                    actors.climbing.entry(role).or_default().push(actor);
                }
            }
        }
        actors
    }

    /// What a principal has through its own memberships, or else through a role that it `joined`.
    fn standings(&self, principal: PrincipalId, joined: Option<PrincipalId>) -> Vec<Standing> {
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
        if joined.is_none() && !self.memberships.can_switching_add {
            return standings;
        }
        for switched_to in self.switchable_by(start).iter() {
            // Switching to an inherited role adds nothing but its attributes.
            let adds =
                !inherited.contains(switched_to) || has_strong_attribute(self.state, switched_to);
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
    fn add_joins(&mut self, principal: PrincipalId, standings: &mut Vec<Standing>) {
        let admin_rights = &self.memberships.admin_rights;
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
                if role == principal
                    || self.avoided.contains(&role)
                    || administered.contains_key(&role)
                {
                    continue;
                }
                if administered.is_empty() {
                    known.extend(standings.iter().map(|old| (old.role, old.actor.acting_as)));
                }
                administered.insert(role, AdminRight { holder, actor });
                for standing in self.standings(principal, Some(role)) {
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

    /// The principal whose access everyone has, if `member` has that.
    fn everyone_for(&self, member: PrincipalId) -> Option<PrincipalId> {
        let everyone = self.state.everyone?;
        let is_among = self.state.principal(member).is_among_everyone();
        (is_among && !self.avoided.contains(&everyone)).then_some(everyone)
    }

    /// The roles whose privileges `member` has at once. Everyone's are among them.
    fn inherited_by(&self, member: PrincipalId) -> Reached {
        let starts = std::iter::once(member).chain(self.everyone_for(member));
        let graph = &self.memberships.graph;
        graph.roles_avoiding(starts, Edge::Inherit, &self.avoided)
    }

    /// The principal itself, and the roles that it may switch to.
    pub fn switchable_by(&self, principal: PrincipalId) -> Reached {
        let graph = &self.memberships.graph;
        graph.roles_avoiding([principal], Edge::Set, &self.avoided)
    }

    /// Every role whose privileges one of `principals` has or can come by, and perhaps a few more.
    pub fn within_reach_of(&self, principals: &[PrincipalId]) -> Reached {
        let mut starts = principals.to_vec();
        starts.extend(self.state.everyone);
        for &principal in principals {
            if let Some(administered) = self.administered_by(principal) {
                starts.extend(administered.keys());
            }
        }
        self.memberships.graph.roles_of(starts, Edge::InheritOrSet)
    }

    /// Those who may come by more than they inherit.
    pub fn climbers(&self) -> &[PrincipalId] {
        &self.memberships.climbers
    }

    /// The rows that put `member` directly in a role, in a fixed order.
    pub fn direct_roles(&self, member: PrincipalId) -> &[Membership] {
        self.memberships.graph.direct_roles(member)
    }

    fn searches(&self, role: PrincipalId) -> &Searches {
        self.searches[role.index()].get_or_init(Box::default)
    }

    fn search(&self, role: PrincipalId, edge: Edge) -> PathsInto {
        let graph = &self.memberships.graph;
        PathsInto::search(self.state, graph, role, edge, &self.avoided)
    }

    /// Who has the privileges of `role`, or can come by them, ordered by principal. A principal
    /// comes first as itself, then with its switches, and then with what it could join.
    pub fn of(&self, role: PrincipalId) -> &[Actor] {
        self.searches(role).actors.get_or_init(|| {
            let heirs = self.heirs(role).into_iter();
            let mut actors = Vec::from_iter(heirs.map(Actor::itself));
            actors.extend(self.climbing.get(&role).into_iter().flatten());
            actors.sort_by_key(|actor| actor.principal);
            actors
        })
    }

    /// Who has the privileges of `role` at once.
    fn heirs(&self, role: PrincipalId) -> Vec<PrincipalId> {
        let state = self.state;
        let paths = self.search(role, Edge::Inherit);
        let mut heirs = Vec::from_iter(paths.members());
        if let Some(everyone) = state.everyone
            && paths.distance(everyone).is_some()
        {
            for (id, _) in state.principals() {
                if self.everyone_for(id).is_some() && paths.distance(id).is_none() {
                    heirs.push(id);
                }
            }
        }
        heirs.retain(|&id| can_act(state, id));
        heirs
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
            inheriting = actor.acting_as;
            let known = &self.searches(inheriting).by_switching;
            let paths = known.get_or_init(|| self.search(inheriting, Edge::Set));
            continue_chain(&mut chain, &paths.path_from(start));
        }

        let known = &self.searches(role).by_inheriting;
        let paths = known.get_or_init(|| self.search(role, Edge::Inherit));
        if let Some(everyone) = self.everyone_for(inheriting)
            && let Some(shared) = paths.distance(everyone)
            && paths.distance(inheriting).is_none_or(|own| shared < own)
        {
            inheriting = everyone;
        }
        continue_chain(&mut chain, &paths.path_from(inheriting));
        chain
    }
}

/// Appends `path` without repeating the role where the two meet. A path through everyone does not
/// start with that role, since no membership leads there.
fn continue_chain(chain: &mut Vec<PrincipalId>, path: &[PrincipalId]) {
    if path.first() == chain.last() {
        chain.pop();
    }
    chain.extend_from_slice(path);
}
