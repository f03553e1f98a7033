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

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::actors::{Actor, Actors};
use super::gates::{CheckKey, SharedPrincipals};
use super::holding::{Basis, Holding, HoldingFinder};
use super::memberships::{is_superuser, lacks_membership_options};
use super::route::Route;
use super::uses::Uses;
use crate::model::{
    Implied, ObjectId, Origin, PowerSource, PowerTakes, PrincipalId, Privileges, SelfGrant, State,
};
use crate::wanted::Avoided;

/// Answers who reaches what in one state.
pub(crate) struct EffectiveAccess<'a> {
    pub state: &'a State,
    /// What no route may lead through.
    pub(super) avoided: Avoided,
    /// The actors that routes start from, which are in no avoided role.
    pub(super) actors: Rc<Actors<'a>>,
    /// The actors as the server has them. What a route needs on the side, such as USAGE on a
    /// schema, may well come from an avoided role.
    pub(super) all_actors: Rc<Actors<'a>>,
    pub(super) holdings: Rc<HoldingFinder<'a>>,
    /// Who passes a check does not depend on what is avoided.
    pub(super) known_holders: Rc<RefCell<FxHashMap<CheckKey, SharedPrincipals>>>,
    uses: Rc<OnceCell<Uses<'a>>>,
    /// Whether each principal has a route of its own to what everyone holds and it cannot get to.
    repeats_everyones_blocked: bool,
}

impl<'a> EffectiveAccess<'a> {
    pub fn new(state: &'a State) -> Self {
        let actors = Rc::new(Actors::new(state));
        Self {
            state,
            avoided: Avoided::default(),
            all_actors: Rc::clone(&actors),
            actors,
            holdings: Rc::new(HoldingFinder::new(state)),
            known_holders: Rc::default(),
            uses: Rc::default(),
            repeats_everyones_blocked: true,
        }
    }

    /// The same, but what everyone holds has a blocked route only for everyone itself.
    ///
    /// Everyone may run a new function. With one in each of 2,000 tenants' schemas, the tenants'
    /// logins would otherwise have four million routes that lead nowhere.
    pub fn without_everyones_blocked(self) -> Self {
        Self {
            repeats_everyones_blocked: false,
            ..self
        }
    }

    /// The same, with only the routes that lead through none of `avoided`. It may be asked only
    /// about the principals that are `is_asked` about here.
    pub(super) fn avoiding(
        &self,
        avoided: &Avoided,
        is_asked: impl Fn(PrincipalId) -> bool,
    ) -> Self {
        let mut actors = Rc::clone(&self.all_actors);
        if !avoided.roles.is_empty() {
            actors = Rc::new(self.all_actors.avoiding(&avoided.roles, is_asked));
        }
        Self {
            state: self.state,
            avoided: avoided.clone(),
            actors,
            all_actors: Rc::clone(&self.all_actors),
            holdings: Rc::clone(&self.holdings),
            known_holders: Rc::clone(&self.known_holders),
            uses: Rc::clone(&self.uses),
            repeats_everyones_blocked: self.repeats_everyones_blocked,
        }
    }

    pub(super) fn uses(&self) -> &Uses<'a> {
        self.uses.get_or_init(|| Uses::new(self.state))
    }

    /// The routes by which each principal that `is_asked` about can use the object by its own name.
    ///
    /// Each holding gives the most direct one. A blocked one is followed by one that is open, if
    /// there is any. A self-grant counts only for what the principal does not have without it.
    pub fn routes(&self, id: ObjectId, is_asked: impl Fn(PrincipalId) -> bool) -> Vec<Route> {
        let mut holdings = self.holdings.on(id);
        holdings.extend(self.holdings.takeable_on(id));
        let mut routes = Vec::new();
        let mut self_granted = Vec::new();
        self.walk(id, &holdings, is_asked, |route| {
            if !route.is_self_granted() {
                keep_most_direct(&mut routes, route);
            } else if !route.is_blocked() {
                self_granted.push(route);
            }
        });
        add_what_is_new(&mut routes, self_granted);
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
            // A power is not held on this object, so no entry here replaces it.
            let is_power = matches!(holding.basis, Basis::Power(_));
            let stands_in = !is_power && self.stands_in(holding.holder, held_on);
            let is_quiet = !self.repeats_everyones_blocked
                && !is_power
                && Some(holding.holder) == self.state.everyone;
            let mut candidates = Cow::Borrowed(self.actors.of(holding.holder));
            if is_quiet && let Some(innermost) = gates.last() {
                candidates = self.perhaps_passing(innermost, holding.holder);
            }
            for actor in self.those_with(&candidates, holding) {
                let principal = actor.principal;
                if !is_asked(principal) {
                    continue;
                }
                if stands_in && principal != holding.holder && self.has_entry(principal, held_on) {
                    continue;
                }
                let mut route = Route::new(actor, *holding);
                // A power gets round the containers too.
                if !is_power && let Some(gate) = gates.iter().find(|gate| !gate.admits(actor)) {
                    if !is_quiet || principal == holding.holder {
                        let mut blocked = route.clone();
                        blocked.blocked_at = Some(gate.check.object);
                        visit(blocked);
                    }
                    route.repairs = self.grants_to_open(&gates, actor);
                    if route.repairs.is_none() {
                        continue;
                    }
                }
                visit(route);
            }
        }
    }

    /// Whether the principal of a blocked route to the object is a role with a member who can use
    /// what the route gives. Superusers do not count, since they can enter everything.
    pub(super) fn is_open_to_a_member(&self, id: ObjectId, route: &Route) -> bool {
        let role = route.actor.principal;
        if self.state.principal(role).can_log_in() || route.is_self_granted() {
            return false;
        }
        let is_member =
            |member| self.actors.find(member, role).is_some() && !is_superuser(self.state, member);
        let mut is_open = false;
        self.walk(id, &[route.holding], is_member, |members_route| {
            is_open |= !members_route.is_blocked() && !members_route.is_self_granted();
        });
        is_open
    }

    /// Who has the privileges of `role`, at once or by switching. Some come more than once.
    pub fn members(&self, role: PrincipalId) -> impl Iterator<Item = PrincipalId> {
        let actors = self.actors.of(role).iter();
        let members = actors.filter(|actor| actor.joined.is_none());
        members.map(|actor| actor.principal)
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

    /// The grants that make the route's principal a member of the role that it has to join.
    pub fn joins(&self, route: &Route) -> Vec<SelfGrant> {
        let principal = route.actor.principal;
        match route.actor.joined {
            Some(role) => self.actors.grants_to_join(principal, role, principal),
            None => Vec::new(),
        }
    }

    /// Who has what `holding` gives, by a route that is not avoided.
    pub(super) fn actors_with<'s>(&'s self, holding: &'s Holding) -> impl Iterator<Item = Actor> {
        self.those_with(self.actors.of(holding.holder), holding)
    }

    /// The same, among some `candidates` that have the holder's privileges.
    fn those_with(&self, candidates: &[Actor], holding: &Holding) -> impl Iterator<Item = Actor> {
        let mut holders = [Some(holding.holder), holding.as_database_owner].into_iter();
        let is_avoided =
            holders.any(|role| role.is_some_and(|id| self.avoided.roles.contains(&id)));
        self.actors_among(if is_avoided { &[] } else { candidates }, holding)
    }

    /// Those of the `candidates`, which have the holder's privileges, that have what `holding` gives.
    pub(super) fn actors_among(
        &self,
        candidates: &[Actor],
        holding: &Holding,
    ) -> impl Iterator<Item = Actor> {
        let required_switch = self.required_switch(holding);
        let having = candidates.iter().filter(|&&actor| self.has(actor, holding));
        having.map(move |&actor| Actor {
            acting_as: required_switch.unwrap_or(actor.acting_as),
            ..actor
        })
    }

    /// Whether an actor with the holder's privileges has this holding too.
    fn has(&self, actor: Actor, holding: &Holding) -> bool {
        // An attribute is not inherited.
        let has_attributes = actor.acting_as == holding.holder;
        match holding.basis {
            Basis::Superuser => has_attributes,
            Basis::Power(_) if is_superuser(self.state, actor.principal) => false,
            Basis::Power(power) => match power.source {
                PowerSource::Attribute => has_attributes,
                // The built-in role is the power, and only its members can use it.
                PowerSource::Role => {
                    self.state.principal(actor.principal).origin != Origin::BuiltIn
                }
                PowerSource::BuiltInObject | PowerSource::PrivilegeOn(_) => true,
            },
            Basis::Grant | Basis::Owner | Basis::Everywhere | Basis::OwnersRight => true,
        }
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
        !self.state.entries_of(id, principal).is_empty()
    }
}

/// Adds those of the `self_granted` routes that give a principal something that it has by no other.
pub(super) fn add_what_is_new(routes: &mut Vec<Route>, mut self_granted: Vec<Route>) {
    if self_granted.is_empty() {
        return;
    }
    let mut usable: FxHashMap<PrincipalId, Privileges> = FxHashMap::default();
    let needs_own_grant = self_granted.iter().any(takes_own_grant);
    for route in routes.iter() {
        let counts = route.holding.outer.is_none() || !needs_own_grant;
        if counts && !route.is_blocked() {
            *usable.entry(route.actor.principal).or_default() |= route.holding.privileges;
        }
    }
    // Those that take the fewest statements are tried first.
    self_granted.sort_by_key(|route| {
        let actor = route.actor;
        (
            route.repairs.is_some(),
            actor.has_switched(),
            !is_one_grant(route),
        )
    });
    for mut route in self_granted {
        let usable = usable.entry(route.actor.principal).or_default();
        route.holding.privileges -= *usable;
        if !route.holding.privileges.is_empty() {
            *usable |= route.holding.privileges;
            routes.push(route);
        }
    }
}

/// Whether the principal holds a privilege that lets it grant itself all of this at once. To join a
/// role takes one statement too, but may give only a part.
fn is_one_grant(route: &Route) -> bool {
    let Basis::Power(power) = route.holding.basis else {
        return false;
    };
    matches!(power.source, PowerSource::PrivilegeOn(_)) && route.actor.joined.is_none()
}

fn takes_own_grant(route: &Route) -> bool {
    let Basis::Power(power) = route.holding.basis else {
        return false;
    };
    matches!(power.takes, PowerTakes::OwnGrantOn(_))
}

/// Adds `route` unless it says nothing new. The routes from one holding to one principal come in a
/// row, the most direct first, so a later one matters only if it is open where that is blocked.
pub(super) fn keep_most_direct(routes: &mut Vec<Route>, route: Route) {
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
