//! Comparing what each login can use on one object before and after a plan.
//!
//! [`effects`](super::effects) has a worked example.

use rustc_hash::FxHashMap;

use super::alike::Alike;
use super::holding::{Basis, Holding};
use super::impact::{Manner, Through, Verb};
use super::reach::EffectiveAccess;
use super::route::Route;
use super::usable::{BeforeAndAfter, CanLogIn, FoundEffect, LoginEffect};
use super::ways::Relatives;
use crate::model::{ObjectId, PrincipalId, Privileges, State};

const DATA_PRIVILEGES: [&str; 5] = ["select", "insert", "update", "delete", "truncate"];

/// What makes a holding before the plan the same one after it, whatever its privileges.
#[derive(PartialEq, Eq, Hash)]
struct HoldingKey {
    holder: PrincipalId,
    basis: Basis,
    outer: Option<ObjectId>,
}

impl HoldingKey {
    fn of(holding: &Holding) -> Self {
        Self {
            holder: holding.holder,
            basis: holding.basis,
            outer: holding.outer_object(),
        }
    }
}

/// The holdings on one object after the plan.
struct HoldingsAfter {
    list: Vec<Holding>,
    /// Empty if the plan cuts no route.
    by_key: FxHashMap<HoldingKey, Privileges>,
}

/// Compares access before and after a plan, one object at a time.
pub(super) struct AccessComparer<'a> {
    pub before: EffectiveAccess<'a>,
    pub after: EffectiveAccess<'a>,
    /// By principal.
    can_log_in: Vec<CanLogIn>,
    /// The logins, and everyone. Only the first of each class is compared.
    pub alike: Alike,
    /// Whether any change can end a route. If none can, nothing counts as kept.
    can_cut: bool,
    /// For the object that is being compared. The map is kept only for its memory.
    usable: FxHashMap<PrincipalId, BeforeAndAfter>,
}

impl<'a> AccessComparer<'a> {
    pub fn new(before: &'a State, after: &'a State, can_cut: bool) -> Self {
        let mut can_log_in = Vec::new();
        for (id, principal) in after.principals() {
            let could = before.principal(id).can_log_in();
            can_log_in.push(match (could, principal.can_log_in()) {
                (false, false) => CanLogIn::Never,
                (true, false) => CanLogIn::OnlyBefore,
                (false, true) => CanLogIn::OnlyAfter,
                (true, true) => CanLogIn::BeforeAndAfter,
            });
        }
        let is_compared = |id: PrincipalId| {
            can_log_in[id.index()] != CanLogIn::Never || Some(id) == after.everyone
        };
        let before = EffectiveAccess::new(before).without_everyones_blocked();
        let after = EffectiveAccess::new(after).without_everyones_blocked();
        Self {
            alike: Alike::among(&[&before, &after], is_compared),
            before,
            after,
            can_log_in,
            can_cut,
            usable: FxHashMap::default(),
        }
    }

    pub fn can_log_in(&self, id: PrincipalId) -> CanLogIn {
        self.can_log_in[id.index()]
    }

    /// What each login loses, keeps and gains on the object.
    pub fn effects_on(&mut self, id: ObjectId) -> Vec<FoundEffect> {
        let detours_before = self.detours(&self.before, id);
        let detours_after = self.detours(&self.after, id);
        self.find_usable(id);
        for route in &detours_before {
            let usable = self.usable.entry(route.actor.principal).or_default();
            usable.before.add(route, false);
        }
        for route in &detours_after {
            let usable = self.usable.entry(route.actor.principal).or_default();
            usable.after.add(route, false);
        }

        let state = self.after.state;
        let mut everyone = BeforeAndAfter::default();
        if let Some(principal) = state.everyone
            && let Some(usable) = self.usable.get(&principal)
        {
            everyone = *usable;
        }

        let mut effects = Vec::new();
        let mut kept = FxHashMap::default();
        for (&login, usable) in &self.usable {
            let Some(usable) = usable.for_login(self.can_log_in(login), &everyone) else {
                continue;
            };
            usable.add_gains_and_losses(login, state.object(id).kind, &mut effects);
            if !usable.kept().is_empty() {
                kept.insert(login, usable.kept());
            }
        }

        let mut found = Vec::new();
        for effect in effects {
            let detours = match effect.verb {
                Verb::Loses => &detours_before,
                Verb::Gains | Verb::Keeps => &detours_after,
            };
            let through = Through::of(routes_behind(&effect, detours));
            found.push(FoundEffect { effect, through });
        }
        self.add_new_entries(id, &detours_before, &detours_after, &mut found);
        if !kept.is_empty() {
            self.add_kept(id, kept, detours_after, &mut found);
        }
        found
    }

    /// A second view of a table may show other columns and rows than the first. So it is a gain for
    /// a login that could already get at the table, unless that was by its own name.
    fn add_new_entries(
        &self,
        id: ObjectId,
        before: &[Route],
        after: &[Route],
        found: &mut Vec<FoundEffect>,
    ) {
        for routes in after.chunk_by(|a, b| a.actor.principal == b.actor.principal) {
            let login = routes[0].actor.principal;
            let Some(usable) = self.usable.get(&login) else {
                continue;
            };
            if self.can_log_in(login) != CanLogIn::BeforeAndAfter {
                continue;
            }
            let mut had: FxHashMap<Option<ObjectId>, Privileges> = FxHashMap::default();
            for route in routes_of(login, before) {
                *had.entry(route.entry()).or_default() |= route.holding.privileges;
            }
            let by_name = usable.before.by_name() | usable.after.by_name();

            for manner in [Manner::Indirect, Manner::IndirectAfterSwitch] {
                let unremarked = usable.before.by_manner[manner as usize] - by_name;
                let mut privileges = Privileges::NONE;
                let mut new_routes = Vec::new();
                for route in routes.iter().filter(|route| Manner::of(route) == manner) {
                    let old = had.get(&route.entry()).copied().unwrap_or_default();
                    let new = (route.holding.privileges & unremarked) - old;
                    if !new.is_empty() {
                        privileges |= new;
                        new_routes.push(route);
                    }
                }
                if !new_routes.is_empty() {
                    let effect = LoginEffect {
                        login,
                        verb: Verb::Gains,
                        kind: self.after.state.object(id).kind,
                        privileges,
                        manner,
                        part: None,
                        kept_by: None,
                    };
                    let through = Through::of(new_routes);
                    found.push(FoundEffect { effect, through });
                }
            }
        }
    }

    /// The routes to the object with a detour, ordered by principal. They are told only of what
    /// holds data, and a column's of its table.
    pub fn detours(&self, access: &EffectiveAccess<'_>, id: ObjectId) -> Vec<Route> {
        if access.state.is_column(id) || access.state.kind(id).find("select").is_none() {
            return Vec::new();
        }
        let is_asked = |principal| self.is_compared(principal);
        let mut routes = access.all_indirect_routes(id, Relatives::Followed, &is_asked);
        routes.retain(|route| self.counts(route));
        routes.sort_by_key(|route| route.actor.principal);
        routes
    }

    /// The login in use is there to grant things, so it is no news that it could do so for itself.
    fn counts(&self, route: &Route) -> bool {
        let is_own = Some(route.actor.principal) == self.after.state.login;
        !(route.is_blocked() || (is_own && route.is_self_granted()))
    }

    /// Fills `usable` for the logins and for everyone.
    fn find_usable(&mut self, id: ObjectId) {
        let mut holdings_before = self.before.holdings.on(id);
        holdings_before.extend(takeable(&self.before, id));
        let holdings_after = self.holdings_after(id);
        let is_column = self.after.state.is_column(id);
        let mut by_principal = std::mem::take(&mut self.usable);
        by_principal.clear();

        let is_asked = |principal| self.is_compared(principal);
        self.before.walk(id, &holdings_before, is_asked, |route| {
            if !self.counts(&route) {
                return;
            }
            let usable = by_principal.entry(route.actor.principal).or_default();
            let is_from_table = is_column && route.holding.outer.is_some();
            usable.before.add(&route, is_from_table);
            if self.can_cut && !route.is_self_granted() {
                usable.cut |= self.cut_from(&route, &holdings_after);
            }
        });
        self.after
            .walk(id, &holdings_after.list, is_asked, |route| {
                if !self.counts(&route) {
                    return;
                }
                let usable = by_principal.entry(route.actor.principal).or_default();
                let is_from_table = is_column && route.holding.outer.is_some();
                usable.after.add(&route, is_from_table);
            });
        self.usable = by_principal;
    }

    pub fn is_compared(&self, id: PrincipalId) -> bool {
        self.alike.is_first(id)
    }

    fn holdings_after(&self, id: ObjectId) -> HoldingsAfter {
        let mut list = self.after.holdings.on(id);
        list.extend(takeable(&self.after, id));
        let mut by_key: FxHashMap<HoldingKey, Privileges> = FxHashMap::default();
        if self.can_cut {
            for holding in &list {
                *by_key.entry(HoldingKey::of(holding)).or_default() |= holding.privileges;
            }
        }
        HoldingsAfter { list, by_key }
    }

    /// What a route from before the plan gives no longer.
    fn cut_from(&self, route: &Route, after: &HoldingsAfter) -> Privileges {
        let mut cut = route.holding.privileges;
        if self.still_reaches_holder(route)
            && let Some(&left) = after.by_key.get(&HoldingKey::of(&route.holding))
        {
            cut -= left;
        }
        if cut.is_empty() || Some(route.holding.holder) != self.after.state.everyone {
            return cut;
        }
        // That an owner or a superuser outlasts a revoke from everyone is no news.
        for holding in &after.list {
            if holding.holder == route.actor.principal
                && matches!(
                    holding.basis,
                    Basis::Owner | Basis::Superuser | Basis::Everywhere
                )
            {
                return Privileges::NONE;
            }
        }
        cut
    }

    /// Whether the principal has the holder's privileges after the plan, with no more of a switch
    /// than the route took.
    fn still_reaches_holder(&self, route: &Route) -> bool {
        let actors = &self.after.actors;
        match actors.find(route.actor.principal, route.holding.holder) {
            Some(actor) => !actor.has_switched() || route.actor.has_switched(),
            None => false,
        }
    }

    /// Explains each kept privilege by the most direct route that still gives it.
    fn add_kept(
        &self,
        id: ObjectId,
        mut unexplained: FxHashMap<PrincipalId, Privileges>,
        detours: Vec<Route>,
        found: &mut Vec<FoundEffect>,
    ) {
        let mut routes = self
            .after
            .routes(id, |login| unexplained.contains_key(&login));
        routes.extend(detours);
        routes.sort_by_key(Manner::of);
        for mut route in routes {
            let left = unexplained.entry(route.actor.principal).or_default();
            let privileges = route.holding.privileges & *left;
            if !self.counts(&route) || privileges.is_empty() {
                continue;
            }
            *left -= privileges;
            let through = Through::of(vec![&route]);
            let manner = Manner::of(&route);
            route.holding.privileges = privileges;
            route.detour = None;
            let effect = LoginEffect {
                login: route.actor.principal,
                verb: Verb::Keeps,
                kind: self.after.state.object(id).kind,
                privileges,
                manner,
                part: None,
                kept_by: Some(route),
            };
            found.push(FoundEffect { effect, through });
        }
    }
}

/// What roles could give themselves on the object. A power over everything would fill a plan's
/// effects with every schema and type, so it is told only where it reads or changes rows.
fn takeable(access: &EffectiveAccess<'_>, id: ObjectId) -> Vec<Holding> {
    let kind = access.state.kind(id);
    let mut holdings = access.holdings.takeable_on(id);
    for holding in &mut holdings {
        if matches!(holding.basis, Basis::Power(_)) && !kind.is_ladder() {
            holding.privileges = holding.privileges & kind.set(&DATA_PRIVILEGES);
        }
    }
    holdings.retain(|holding| !holding.privileges.is_empty());
    holdings
}

/// Those of `detours` that the effect is about.
fn routes_behind<'r>(effect: &LoginEffect, detours: &'r [Route]) -> Vec<&'r Route> {
    let mut routes = Vec::new();
    for route in routes_of(effect.login, detours) {
        if Manner::of(route) == effect.manner
            && route.holding.privileges.overlaps(effect.privileges)
        {
            routes.push(route);
        }
    }
    routes
}

/// `routes` are ordered by principal.
fn routes_of(login: PrincipalId, routes: &[Route]) -> &[Route] {
    let start = routes.partition_point(|route| route.actor.principal < login);
    let end = routes.partition_point(|route| route.actor.principal <= login);
    &routes[start..end]
}
