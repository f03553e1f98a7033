//! Whom the holdings on an object reach, and whether they can use them.
//!
//! Say `reporting` has SELECT on the table `hr.salaries`, and only `auditors` has USAGE on the
//! schema `hr`:
//!
//! ```text
//! alice --inherit--> reporting, auditors
//! bob   --set------> reporting, and --inherit--> auditors
//! ```
//!
//! That grant is one [`Holding`]. Each [`Actor`] with the privileges of `reporting` makes a
//! [`Route`] of it, which is then tried against the table's containers from the outermost inward:
//!
//! | Principal | Acting as | Blocked at | Why                                              |
//! |-----------|-----------|------------|--------------------------------------------------|
//! | reporting | reporting | `hr`       | It has no USAGE.                                 |
//! | alice     | alice     |            | She has USAGE from her other role.               |
//! | bob       | reporting | `hr`       | SET ROLE leaves his own USAGE behind.            |
//!
//! A database is the exception to that last row. It is entered on logging in, so there the
//! principal's own CONNECT counts, and not that of the role that it switches to.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::actors::{Actor, Actors, lacks_membership_options};
use super::holding::{Basis, Holding, HoldingFinder};
use crate::model::{Implied, ObjectId, PrincipalId, State};

/// One way in which a principal holds something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    pub actor: Actor,
    pub holding: Holding,
    /// The container that the actor cannot enter, so that it cannot use what it holds.
    pub blocked_at: Option<ObjectId>,
}

impl Route {
    pub fn is_blocked(&self) -> bool {
        self.blocked_at.is_some()
    }
}

type SharedPrincipals = Rc<FxHashSet<PrincipalId>>;

/// A container that takes a privilege to enter.
struct Gate {
    container: ObjectId,
    is_entered_at_login: bool,
    admitted: SharedPrincipals,
}

impl Gate {
    fn admits(&self, actor: Actor) -> bool {
        if self.is_entered_at_login {
            self.admitted.contains(&actor.principal)
        } else {
            self.admitted.contains(&actor.acting_as)
        }
    }
}

/// Answers who reaches what in one state.
pub(crate) struct EffectiveAccess<'a> {
    pub state: &'a State,
    pub(super) actors: Actors,
    pub(super) holdings: HoldingFinder<'a>,
    /// For each container that was asked about, who may enter it without a change of role.
    admitted: RefCell<FxHashMap<ObjectId, SharedPrincipals>>,
}

impl<'a> EffectiveAccess<'a> {
    pub fn new(state: &'a State) -> Self {
        Self {
            state,
            actors: Actors::new(state),
            holdings: HoldingFinder::new(state),
            admitted: RefCell::default(),
        }
    }

    /// For each holding on the object, the most direct route to each principal that `is_asked`
    /// about. A blocked one is followed by one that is open, if there is any.
    pub fn routes(&self, id: ObjectId, is_asked: impl Fn(PrincipalId) -> bool) -> Vec<Route> {
        let mut routes = Vec::new();
        self.walk(id, &self.holdings.on(id), is_asked, |route| {
            keep_most_direct(&mut routes, route);
        });
        routes
    }

    /// Calls `visit` with every route from `holdings`, which are on the object `id`, to a principal
    /// that `is_asked` about.
    pub(super) fn walk(
        &self,
        id: ObjectId,
        holdings: &[Holding],
        is_asked: impl Fn(PrincipalId) -> bool,
        mut visit: impl FnMut(Route),
    ) {
        let gates = self.gates_before(id);
        for holding in holdings {
            let held_on = holding.outer_object().unwrap_or(id);
            let stands_in = self.stands_in(holding.holder, held_on);
            for actor in self.actors_with(holding) {
                let principal = actor.principal;
                if !is_asked(principal) {
                    continue;
                }
                if stands_in && principal != holding.holder && self.has_entry(principal, held_on) {
                    continue;
                }
                visit(Route {
                    actor,
                    holding: *holding,
                    blocked_at: first_closed(&gates, actor),
                });
            }
        }
    }

    /// Who has the privileges of `role`, at once or by switching. Some come more than once.
    pub fn members(&self, role: PrincipalId) -> impl Iterator<Item = PrincipalId> {
        self.actors.of(role).iter().map(|actor| actor.principal)
    }

    /// The routes by which principals are superusers, or can become one.
    #[cfg(feature = "views")]
    pub fn superuser_routes(&self) -> Vec<Route> {
        let mut routes = Vec::new();
        for &superuser in &self.holdings.superusers {
            let holding = Holding::new(superuser, Default::default(), Basis::Superuser);
            for actor in self.actors_with(&holding) {
                routes.push(Route {
                    actor,
                    holding,
                    blocked_at: None,
                });
            }
        }
        routes
    }

    /// The roles from the route's principal to the one that holds the privileges.
    pub fn chain(&self, route: &Route) -> Vec<PrincipalId> {
        let holder = route.holding.holder;
        let Some(owner_role) = route.holding.as_database_owner else {
            return self.actors.chain(route.actor, holder);
        };
        // No membership leads to the database owner's role, so the chain goes to the owner first.
        let mut actor = route.actor;
        if actor.acting_as == owner_role
            && let Some(as_owner) = self.actors.find(actor.principal, holder)
        {
            actor = as_owner;
        }
        let mut chain = self.actors.chain(actor, holder);
        chain.push(owner_role);
        chain
    }

    /// Who has what `holding` gives.
    fn actors_with(&self, holding: &Holding) -> impl Iterator<Item = Actor> {
        let required_switch = self.required_switch(holding);
        let actors = self.actors.of(holding.holder);
        actors.iter().filter_map(move |actor| {
            // An attribute is not inherited.
            if holding.basis == Basis::Superuser && actor.acting_as != holding.holder {
                return None;
            }
            Some(Actor {
                principal: actor.principal,
                acting_as: required_switch.unwrap_or(actor.acting_as),
            })
        })
    }

    /// The role that every actor must switch to for `holding`. Where the `inherit` attribute
    /// decides, a database's owner without it does not inherit from the owner's role either.
    fn required_switch(&self, holding: &Holding) -> Option<PrincipalId> {
        let owner_role = holding.as_database_owner?;
        let owner = self.state.principal(holding.holder);
        if lacks_membership_options(self.state) && !owner.inherits() {
            return Some(owner_role);
        }
        None
    }

    /// Whether what `role` holds on the object counts only for members with no entry of their own.
    fn stands_in(&self, role: PrincipalId, id: ObjectId) -> bool {
        for implied in &self.state.implied {
            if let Implied::StandsIn { holder, kind } = *implied
                && holder == role
                && kind == self.state.object(id).kind
            {
                return true;
            }
        }
        false
    }

    fn has_entry(&self, principal: PrincipalId, id: ObjectId) -> bool {
        let entries = self.state.entries(id);
        entries.iter().any(|entry| entry.grantee == principal)
    }

    /// The gates on the way to the object, from the outermost inward.
    fn gates_before(&self, id: ObjectId) -> Vec<Gate> {
        let mut gates = Vec::new();
        for container in self.state.self_and_containers(id).skip(1) {
            if !self.state.kind(container).needed_to_enter.is_empty() {
                gates.push(Gate {
                    container,
                    is_entered_at_login: self.state.is_database(container),
                    admitted: self.admitted_to(container),
                });
            }
        }
        gates.reverse();
        gates
    }

    /// Who may enter `container` without a change of role.
    fn admitted_to(&self, container: ObjectId) -> SharedPrincipals {
        if let Some(known) = self.admitted.borrow().get(&container) {
            return Rc::clone(known);
        }
        let needed = self.state.kind(container).needed_to_enter;
        let mut admitted = FxHashSet::default();
        for holding in self.holdings.on(container) {
            if !holding.privileges.overlaps(needed) {
                continue;
            }
            for actor in self.actors_with(&holding) {
                if !actor.has_switched() {
                    admitted.insert(actor.principal);
                }
            }
        }
        let admitted = Rc::new(admitted);
        let mut known = self.admitted.borrow_mut();
        known.insert(container, Rc::clone(&admitted));
        admitted
    }
}

fn first_closed(gates: &[Gate], actor: Actor) -> Option<ObjectId> {
    let gate = gates.iter().find(|gate| !gate.admits(actor))?;
    Some(gate.container)
}

/// Adds `route` unless it says nothing new. The routes from one holding to one principal come in a
/// row, the most direct first, so a later one matters only if it is open where that is blocked.
fn keep_most_direct(routes: &mut Vec<Route>, route: Route) {
    if let Some(last) = routes.last_mut()
        && last.actor.principal == route.actor.principal
        && last.holding == route.holding
    {
        if !last.is_blocked() || route.is_blocked() {
            return;
        }
        // A switch that leads nowhere is not worth showing beside one that works.
        if last.actor.has_switched() {
            *last = route;
            return;
        }
    }
    routes.push(route);
}
