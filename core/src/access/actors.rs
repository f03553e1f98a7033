//! Who has whose privileges, at once or after a change of role.

use crate::graph::{Edge, Reached, RoleGraph};
use crate::model::{Feature, Membership, PrincipalId, State};

/// A principal, acting as itself or as a role that it has switched to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Actor {
    pub principal: PrincipalId,
    /// The principal itself, or the role that it names in SET ROLE.
    pub acting_as: PrincipalId,
}

impl Actor {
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

/// For every role, the actors that have its privileges.
pub(super) struct Actors {
    graph: RoleGraph,
    everyone: Option<PrincipalId>,
    /// Each list is ordered by principal, and has a principal as itself before any of its switches.
    by_role: Vec<Vec<Actor>>,
}

impl Actors {
    pub fn new(state: &State) -> Self {
        let mut rows = effective_memberships(state);
        // Of two equally short paths, every run shows the same, whatever order the server gave.
        rows.sort_by(|a, b| {
            let by_member = a.member.cmp(&b.member);
            by_member.then_with(|| state.name(a.role).cmp(state.name(b.role)))
        });
        let can_switching_add = rows.iter().any(|row| is_worth_a_switch(state, row));

        let mut actors = Self {
            graph: RoleGraph::from_iter(rows),
            everyone: state.everyone,
            by_role: vec![Vec::new(); state.principals().len()],
        };
        for (id, principal) in state.principals() {
            if !principal.exists && Some(id) != state.everyone {
                continue;
            }
            let inherited = actors.add(id, id);
            if can_switching_add && !is_superuser(state, id) {
                actors.add_switches(state, id, &inherited);
            }
        }
        actors
    }

    /// Lists an actor under each role whose privileges it has, and returns those roles.
    fn add(&mut self, principal: PrincipalId, acting_as: PrincipalId) -> Reached {
        let roles = self.inherited_by(acting_as);
        for role in roles.iter() {
            self.by_role[role.index()].push(Actor {
                principal,
                acting_as,
            });
        }
        roles
    }

    fn add_switches(&mut self, state: &State, principal: PrincipalId, inherited: &Reached) {
        for role in self.graph.roles_of([principal], Edge::Set).iter() {
            // Switching to an inherited role adds nothing but its attributes.
            if !inherited.contains(role) || is_superuser(state, role) {
                self.add(principal, role);
            }
        }
    }

    /// The roles whose privileges `member` has at once. Everyone's are always among them.
    fn inherited_by(&self, member: PrincipalId) -> Reached {
        let starts = std::iter::once(member).chain(self.everyone);
        self.graph.roles_of(starts, Edge::Inherit)
    }

    /// Who has the privileges of `role`.
    pub fn of(&self, role: PrincipalId) -> &[Actor] {
        &self.by_role[role.index()]
    }

    /// The most direct way in which `principal` has the privileges of `role`.
    pub fn find(&self, principal: PrincipalId, role: PrincipalId) -> Option<Actor> {
        let actors = self.of(role);
        let index = actors.partition_point(|actor| actor.principal < principal);
        let actor = *actors.get(index)?;
        (actor.principal == principal).then_some(actor)
    }

    /// The shortest chain of memberships from the actor to `role`, with both ends.
    pub fn chain(&self, actor: Actor, role: PrincipalId) -> Vec<PrincipalId> {
        let mut chain = vec![actor.principal];
        if actor.has_switched() {
            let switchable = self.graph.roles_of([actor.principal], Edge::Set);
            continue_chain(&mut chain, &switchable.path_to(actor.acting_as));
        }
        let inherited = self.inherited_by(actor.acting_as);
        continue_chain(&mut chain, &inherited.path_to(role));
        chain
    }
}

/// Whether a SET ROLE along this membership can give more than the member has at once.
fn is_worth_a_switch(state: &State, row: &Membership) -> bool {
    row.options.set && (!row.options.inherit || is_superuser(state, row.role))
}

/// Appends `path` without repeating the role where the two meet. A path through everyone does not
/// start with that role, since no membership leads there.
fn continue_chain(chain: &mut Vec<PrincipalId>, path: &[PrincipalId]) {
    if path.first() == chain.last() {
        chain.pop();
    }
    chain.extend_from_slice(path);
}
