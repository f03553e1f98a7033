//! Where access to an object comes from, and whom it reaches.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::actors::{Actor, Graph};
use crate::model::Ownership;
use crate::model::{AclId, Feature, Implied, KindId, ObjectId, PrincipalId, Privileges, State};

/// Why a role holds something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Basis {
    Grant,
    Owner,
    Superuser,
    /// The role holds it on every object of the kind.
    Everywhere,
}

/// What one role holds on an object for one reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub holder: PrincipalId,
    pub privileges: Privileges,
    pub basis: Basis,
    /// What the holder has on an outer object, if that is where this comes from.
    pub outer: Option<(ObjectId, Privileges)>,
    /// The role that really holds it, if the holder is in that role only as the database's owner.
    pub as_database_owner: Option<PrincipalId>,
}

/// One way in which a principal holds something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    pub actor: Actor,
    pub source: Source,
    /// The container that the actor cannot enter, so that it cannot use what it holds.
    pub blocked_at: Option<ObjectId>,
}

/// All that access to an object depends on. Objects that agree in it are worked out once.
pub(super) type Likeness = (Option<ObjectId>, KindId, AclId, Option<PrincipalId>);

pub(super) fn likeness(state: &State, id: ObjectId) -> Likeness {
    let object = state.object(id);
    (object.parent, object.kind, object.acl, object.owner)
}

/// `privileges` of the object `from` as those of the same names on `to`: a table's on a column, or the reverse.
pub(super) fn translate(
    state: &State,
    privileges: Privileges,
    from: ObjectId,
    to: ObjectId,
) -> Privileges {
    state
        .kind(from)
        .names(privileges)
        .filter_map(|name| state.kind(to).find(name))
        .collect()
}

/// The effective access of one state.
pub(crate) struct Reach<'a> {
    pub state: &'a State,
    pub(super) graph: Graph,
    superusers: Vec<PrincipalId>,
    /// By container: who may enter it without a change of role.
    admitted: RefCell<FxHashMap<ObjectId, Rc<FxHashSet<PrincipalId>>>>,
}

impl<'a> Reach<'a> {
    pub fn new(state: &'a State) -> Self {
        let superusers = state
            .principals()
            .filter(|(_, principal)| principal.is("superuser"))
            .map(|(id, _)| id);
        Self {
            state,
            graph: Graph::new(state),
            superusers: superusers.collect(),
            admitted: RefCell::default(),
        }
    }

    /// Everything that any role holds on the object.
    pub(super) fn sources(&self, id: ObjectId) -> Vec<Source> {
        let (state, object, kind) = (self.state, self.state.object(id), self.state.kind(id));
        let source = |holder, privileges: Privileges, basis| Source {
            holder,
            privileges: privileges
                .highest()
                .filter(|_| kind.is_ladder())
                .map_or(privileges, |top| Privileges::first(top + 1)),
            basis,
            outer: None,
            as_database_owner: None,
        };
        let table = object.parent.filter(|_| state.is_column(id));
        let mut sources = Vec::new();
        for entries in state.entries(id).chunk_by(|a, b| a.grantee == b.grantee) {
            let holder = entries[0].grantee;
            let is_owner =
                state.vocabulary.ownership == Ownership::Listed && Some(holder) == object.owner;
            let privileges = entries.iter().map(|entry| entry.privileges).collect();
            sources.push(source(
                holder,
                privileges,
                if is_owner { Basis::Owner } else { Basis::Grant },
            ));
        }
        if table.is_none() {
            let owner = object
                .owner
                .filter(|_| state.vocabulary.ownership != Ownership::Listed);
            sources.extend(
                owner.map(|owner| source(owner, kind.all | kind.owner_also_holds, Basis::Owner)),
            );
            sources.extend(
                self.superusers
                    .iter()
                    .map(|&holder| source(holder, kind.all, Basis::Superuser)),
            );
        }
        for implied in &state.implied {
            match *implied {
                Implied::Everywhere {
                    holder,
                    kind,
                    privileges,
                } if kind == object.kind && table.is_none() => {
                    sources.push(source(holder, privileges, Basis::Everywhere));
                }
                Implied::Within {
                    outer: outer_kind,
                    needed,
                    inner: kind,
                    privileges,
                } if kind == object.kind => {
                    for outer in state
                        .self_and_containers(id)
                        .skip(1)
                        .filter(|&outer| state.object(outer).kind == outer_kind)
                    {
                        for held in self
                            .sources(outer)
                            .into_iter()
                            .filter(|held| held.privileges.contains(needed))
                        {
                            let outer = held.outer.or(Some((outer, needed)));
                            let inner = Source {
                                outer,
                                ..source(held.holder, privileges, held.basis)
                            };
                            if !needed.is_empty() && !sources.contains(&inner) {
                                sources.push(inner);
                            }
                        }
                    }
                }
                _ => {}
            }
        }
        self.add_database_owner(id, &mut sources);
        if let Some(table) = table {
            sources.extend(self.sources(table).into_iter().map(|held| Source {
                privileges: translate(state, held.privileges, table, id),
                outer: held.outer.or(Some((table, held.privileges))),
                ..held
            }));
        }
        sources.retain(|source| !source.privileges.is_empty());
        sources
    }

    fn add_database_owner(&self, id: ObjectId, sources: &mut Vec<Source>) {
        let state = self.state;
        for implied in &state.implied {
            let &Implied::DatabaseOwnerIn(role) = implied else {
                continue;
            };
            let database = state
                .self_and_containers(id)
                .find(|&outer| Some(state.object(outer).kind) == state.vocabulary.database);
            let Some(holder) = database.and_then(|database| state.object(database).owner) else {
                continue;
            };
            let lent = sources.iter().filter(|source| source.holder == role);
            let lent: Vec<_> = lent
                .map(|&source| Source {
                    holder,
                    as_database_owner: Some(role),
                    ..source
                })
                .collect();
            sources.extend(lent);
        }
    }

    /// Who has what `source` gives.
    pub(super) fn actors(&self, source: &Source) -> impl Iterator<Item = Actor> + use<'_, 'a> {
        let (state, source) = (self.state, *source);
        let forced = source.as_database_owner.filter(|_| {
            state
                .vocabulary
                .lacking(Feature::MembershipOptions)
                .is_some()
                && !state.principal(source.holder).inherits()
        });
        // An attribute is not inherited.
        let has_it = move |actor: &&Actor| {
            source.basis != Basis::Superuser || actor.identity == source.holder
        };
        let actors = self.graph.actors(source.holder).iter().filter(has_it);
        actors.map(move |&actor| Actor {
            identity: forced.unwrap_or(actor.identity),
            ..actor
        })
    }

    fn admitted(&self, container: ObjectId) -> Rc<FxHashSet<PrincipalId>> {
        let mut known = self.admitted.borrow_mut();
        let admitted = known.entry(container).or_insert_with(|| {
            let (gate, sources) = (
                self.state.kind(container).needed_to_enter,
                self.sources(container),
            );
            let actors = sources
                .iter()
                .filter(|held| held.privileges.overlaps(gate))
                .flat_map(|held| self.actors(held));
            Rc::new(
                actors
                    .filter(|actor| !actor.has_switched())
                    .map(|actor| actor.principal)
                    .collect(),
            )
        });
        admitted.clone()
    }

    /// Calls `visit` with every route from `sources`, which are those of `id`, to a principal that `is_asked` about.
    pub(super) fn walk(
        &self,
        id: ObjectId,
        sources: &[Source],
        is_asked: impl Fn(PrincipalId) -> bool,
        mut visit: impl FnMut(Route),
    ) {
        let state = self.state;
        let gated = state
            .self_and_containers(id)
            .skip(1)
            .filter(|&outer| !state.kind(outer).needed_to_enter.is_empty());
        // A database is entered on logging in, before any change of role.
        let is_database = |outer| Some(state.object(outer).kind) == state.vocabulary.database;
        let gates: Vec<_> = gated
            .map(|outer| (outer, is_database(outer), self.admitted(outer)))
            .collect();
        for source in sources {
            let held_on = source.outer.map_or(id, |(outer, _)| outer);
            let stands_in = state.implied.iter().any(|implied| {
                matches!(*implied, Implied::StandsIn { holder, kind } if (holder, kind) == (source.holder, state.object(held_on).kind))
            });
            let is_overridden = |who| {
                stands_in
                    && who != source.holder
                    && state
                        .entries(held_on)
                        .iter()
                        .any(|entry| entry.grantee == who)
            };
            for actor in self
                .actors(source)
                .filter(|actor| is_asked(actor.principal) && !is_overridden(actor.principal))
            {
                let closed = gates.iter().rev().find(|(_, is_database, admitted)| {
                    !admitted.contains(if *is_database {
                        &actor.principal
                    } else {
                        &actor.identity
                    })
                });
                visit(Route {
                    actor,
                    source: *source,
                    blocked_at: closed.map(|(outer, ..)| *outer),
                });
            }
        }
    }

    /// For each source, the most direct route to each principal. A blocked one is followed by one that is open, if
    /// there is any.
    pub fn routes(&self, id: ObjectId, is_asked: impl Fn(PrincipalId) -> bool) -> Vec<Route> {
        let mut routes: Vec<Route> = Vec::new();
        self.walk(id, &self.sources(id), is_asked, |route| {
            let is_alike = |last: &&mut Route| {
                (last.source, last.actor.principal) == (route.source, route.actor.principal)
            };
            match routes.last_mut().filter(is_alike) {
                Some(last) if last.blocked_at.is_none() || route.blocked_at.is_some() => {}
                Some(last) if last.actor.has_switched() => *last = route,
                _ => routes.push(route),
            }
        });
        routes
    }

    /// Who has the privileges of `role`, at once or by switching. Some come more than once.
    pub fn members(&self, role: PrincipalId) -> impl Iterator<Item = PrincipalId> {
        self.graph.actors(role).iter().map(|actor| actor.principal)
    }

    /// The routes by which principals are superusers, or can become one.
    #[cfg(feature = "views")]
    pub fn superuser_routes(&self) -> Vec<Route> {
        let (privileges, basis) = (Privileges::NONE, Basis::Superuser);
        let source = |&holder| Source {
            holder,
            privileges,
            basis,
            outer: None,
            as_database_owner: None,
        };
        let routes = |source| {
            self.actors(&source).map(move |actor| Route {
                actor,
                source,
                blocked_at: None,
            })
        };
        self.superusers
            .iter()
            .map(source)
            .flat_map(routes)
            .collect()
    }

    /// The roles from the route's principal to the one that holds the privileges.
    pub fn chain(&self, route: &Route) -> Vec<PrincipalId> {
        let Source {
            holder,
            as_database_owner,
            ..
        } = route.source;
        let actor = match as_database_owner == Some(route.actor.identity) {
            true => self
                .graph
                .actor(route.actor.principal, holder)
                .unwrap_or(route.actor),
            false => route.actor,
        };
        let mut chain = self.graph.chain(actor, holder);
        chain.extend(as_database_owner);
        chain
    }
}
