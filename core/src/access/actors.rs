//! Who has whose privileges, at once or after a change of role.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::model::{Feature, MemberOptions, Membership, PrincipalId, State};

/// A principal, acting as itself or as a role that it has switched to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Actor {
    pub principal: PrincipalId,
    pub identity: PrincipalId,
}

impl Actor {
    pub fn has_switched(self) -> bool {
        self.principal != self.identity
    }
}

/// The roles that a search found, nearest first, each with the one that led to it.
type Found = IndexMap<PrincipalId, PrincipalId, FxBuildHasher>;

pub(super) struct Graph {
    everyone: Option<PrincipalId>,
    roles_of: Vec<Vec<(PrincipalId, MemberOptions)>>,
    /// By role: who has its privileges, in order of principal, and for each as itself first.
    actors: Vec<Vec<Actor>>,
}

/// What a membership allows. On a server without options for each, the member's `inherit` attribute decides.
pub(crate) fn options(state: &State, row: &Membership) -> MemberOptions {
    match state.vocabulary.lacking(Feature::MembershipOptions) {
        Some(_) => MemberOptions {
            inherit: state.principal(row.member).inherits(),
            ..row.options
        },
        None => row.options,
    }
}

impl Graph {
    pub fn new(state: &State) -> Self {
        let count = state.principals().len();
        let mut graph = Self {
            everyone: state.everyone,
            roles_of: vec![Vec::new(); count],
            actors: Vec::new(),
        };
        for row in &state.memberships {
            graph.roles_of[row.member.index()].push((row.role, options(state, row)));
        }
        // Of two equally short paths, every run shows the same.
        graph
            .roles_of
            .iter_mut()
            .for_each(|roles| roles.sort_by_key(|&(role, _)| state.name(role)));
        let mut actors = vec![Vec::new(); count];
        let is_superuser = |id| state.principal(id).is("superuser");
        for (principal, _) in state
            .principals()
            .filter(|&(id, known)| known.exists || Some(id) == state.everyone)
        {
            let own = graph.inherited(principal);
            own.keys().for_each(|role| {
                actors[role.index()].push(Actor {
                    principal,
                    identity: principal,
                })
            });
            // Switching to an inherited role adds nothing but its attributes.
            let adds = |role: &PrincipalId| {
                !is_superuser(principal) && (!own.contains_key(role) || is_superuser(*role))
            };
            for identity in graph.switchable(principal).into_keys().filter(adds) {
                graph.inherited(identity).keys().for_each(|role| {
                    actors[role.index()].push(Actor {
                        principal,
                        identity,
                    })
                });
            }
        }
        Self { actors, ..graph }
    }

    /// Who has the privileges of `role`.
    pub fn actors(&self, role: PrincipalId) -> &[Actor] {
        &self.actors[role.index()]
    }

    /// The most direct way in which `principal` has the privileges of `role`.
    pub fn actor(&self, principal: PrincipalId, role: PrincipalId) -> Option<Actor> {
        let actors = self.actors(role);
        let first = actors.get(actors.partition_point(|actor| actor.principal < principal));
        first.copied().filter(|actor| actor.principal == principal)
    }

    /// The shortest chain of memberships from the actor to `role`, with both ends.
    pub fn chain(&self, actor: Actor, role: PrincipalId) -> Vec<PrincipalId> {
        let back = |found: Found, from: PrincipalId, to: PrincipalId| {
            std::iter::successors(Some(from), move |at| found.get(at).copied())
                .take_while(move |&at| at != to)
        };
        let mut chain: Vec<_> =
            back(self.inherited(actor.identity), role, actor.identity).collect();
        if actor.has_switched() {
            chain.extend(back(
                self.switchable(actor.principal),
                actor.identity,
                actor.principal,
            ));
        }
        chain.push(actor.principal);
        chain.reverse();
        chain
    }

    fn inherited(&self, start: PrincipalId) -> Found {
        self.search(start, self.everyone, |options| options.inherit)
    }

    fn switchable(&self, start: PrincipalId) -> Found {
        self.search(start, None, |options| options.set)
    }

    fn search(
        &self,
        start: PrincipalId,
        given: Option<PrincipalId>,
        follows: fn(MemberOptions) -> bool,
    ) -> Found {
        let mut found: Found = [start]
            .into_iter()
            .chain(given)
            .map(|role| (role, start))
            .collect();
        let mut next = 0;
        while let Some((&member, _)) = found.get_index(next) {
            for &(role, _) in self.roles_of[member.index()]
                .iter()
                .filter(|(_, options)| follows(*options))
            {
                found.entry(role).or_insert(member);
            }
            next += 1;
        }
        found
    }
}
