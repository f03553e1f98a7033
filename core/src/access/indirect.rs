//! The routes that lead to an object through views, routines, rules, triggers and partitions.
//!
//! Each [`Way`] names an object whose use leads there. Whoever has a direct route to that object,
//! and is among the callers for whom the way works, has a route with a [`Detour`].

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::actors::Actor;
use super::holding::{Basis, Holding};
use super::reach::{EffectiveAccess, add_what_is_new, keep_most_direct};
use super::route::{Detour, Route};
use super::rows::RowFilter;
use super::ways::{Relatives, Way, WayFinder, detour_of};
use crate::model::{Dependency, ObjectId, PrincipalId, Privileges};

/// What makes routes one, although their ways give different privileges.
#[derive(PartialEq, Eq, Hash)]
struct MergeKey {
    actor: Actor,
    holder: PrincipalId,
    basis: Basis,
    through: Vec<ObjectId>,
    held_on: ObjectId,
}

/// A principal's direct access by one role.
#[derive(PartialEq, Eq, Hash)]
struct DirectKey {
    principal: PrincipalId,
    holder: PrincipalId,
    bypasses_row_security: bool,
}

impl EffectiveAccess<'_> {
    /// Whether the object can have any route with a detour. Most have none.
    pub fn has_detours(&self, id: ObjectId, relatives: Relatives) -> bool {
        let table = self.state.table_or_itself(id);
        let partitions = &self.state.partitions;
        let has_relatives = partitions.is_partition(table) || partitions.has_partitions(table);
        (has_relatives && relatives == Relatives::Followed) || !self.uses().of(table).is_empty()
    }

    /// The routes with a detour by which each principal that `is_asked` about gets at the object.
    /// One is blocked only for a role whose members can use it.
    ///
    /// One is left out if the same role gives the principal as much on the object itself, as is so
    /// for every superuser.
    pub fn indirect_routes(
        &self,
        id: ObjectId,
        relatives: Relatives,
        is_asked: impl Fn(PrincipalId) -> bool,
    ) -> Vec<Route> {
        let found = self.all_indirect_routes(id, relatives, &is_asked);
        if found.is_empty() {
            return found;
        }
        let mut routes = self.routes(id, &is_asked);
        routes.retain(|route| !route.is_blocked());
        let direct_count = routes.len();
        let mut direct: FxHashMap<DirectKey, Privileges> = FxHashMap::default();
        for route in routes.iter().filter(|route| !route.is_self_granted()) {
            *direct.entry(self.direct_key(id, route)).or_default() |= route.holding.privileges;
        }

        let mut self_granted = Vec::new();
        for route in found {
            if route.is_self_granted() {
                self_granted.push(route);
            } else if !self.is_covered(id, &route, &direct) {
                routes.push(route);
            }
        }
        add_what_is_new(&mut routes, self_granted);
        merge_privileges(routes.split_off(direct_count))
    }

    fn direct_key(&self, id: ObjectId, route: &Route) -> DirectKey {
        let filter = self.row_filter(id, route);
        DirectKey {
            principal: route.actor.principal,
            holder: route.holding.holder,
            bypasses_row_security: matches!(filter, Some(RowFilter::Bypassed(_))),
        }
    }

    fn is_covered(
        &self,
        id: ObjectId,
        route: &Route,
        direct: &FxHashMap<DirectKey, Privileges>,
    ) -> bool {
        let mut key = self.direct_key(id, route);
        let mut covered = direct.get(&key).copied().unwrap_or_default();
        key.bypasses_row_security = true;
        covered |= direct.get(&key).copied().unwrap_or_default();
        covered.contains(route.holding.privileges)
    }

    /// Like [`Self::indirect_routes`], with none left out or merged.
    pub(super) fn all_indirect_routes(
        &self,
        id: ObjectId,
        relatives: Relatives,
        is_asked: &dyn Fn(PrincipalId) -> bool,
    ) -> Vec<Route> {
        let mut routes = Vec::new();
        if !self.has_detours(id, relatives) || self.state.object(id).is_absent() {
            return routes;
        }
        let mut finder = WayFinder::new(self, id, relatives, None);
        finder.follow_all(0);
        for index in 1..finder.ways.len() {
            self.add_routes_of_way(id, &finder.ways, index, is_asked, &mut routes);
        }

        for repairer in self.repairers_of_ways(&finder) {
            if !is_asked(repairer) {
                continue;
            }
            let mut finder = WayFinder::new(self, id, relatives, Some(repairer));
            finder.follow_all(0);
            let is_repairer = |principal| principal == repairer;
            for (index, way) in finder.ways.iter().enumerate() {
                if !way.verdict.repairs.is_empty() {
                    self.add_routes_of_way(id, &finder.ways, index, &is_repairer, &mut routes);
                }
            }
        }
        routes
    }

    /// Who could make more of the ways work for themselves than do.
    fn repairers_of_ways(&self, finder: &WayFinder<'_, '_>) -> BTreeSet<PrincipalId> {
        let mut ways = finder.ways.iter();
        let is_any_broken = ways.any(|way| way.verdict.callers.is_nobody());
        let mut seen = FxHashSet::default();
        let mut repairers = BTreeSet::new();
        for check in &finder.checker.failing {
            if !seen.insert((check.object, check.privilege, Rc::as_ptr(&check.passing))) {
                continue;
            }
            for repairer in self.repairers(check) {
                // Unless an owner fails the check, only a caller who fails it has a use for that.
                if is_any_broken || !check.passing.contains(&repairer) {
                    repairers.insert(repairer);
                }
            }
        }
        repairers
    }

    /// The routes through routines that build their statements as they run, were they to use the
    /// object in every way that their rights allow.
    pub(super) fn conceivable_routes(
        &self,
        id: ObjectId,
        privileges: Privileges,
        is_asked: &dyn Fn(PrincipalId) -> bool,
    ) -> Vec<Route> {
        let state = self.state;
        let table = self.state.table_or_itself(id);
        let mut guesses = Vec::new();
        for (&routine, &rights) in &state.dependencies.opaque {
            if state.database_of(routine) != state.database_of(table) {
                continue;
            }
            for index in state.translate(privileges, id, table).indexes() {
                let kind = state.kind(routine);
                let upon = kind.find("select").unwrap_or(kind.all);
                let mut guess =
                    Dependency::new(routine, upon, table, Privileges::one(index), rights);
                guess.is_by_name = true;
                guess.certain_columns = Some(Vec::new());
                guesses.push(guess);
            }
        }

        let mut finder = WayFinder::new(self, id, Relatives::Ignored, None);
        for guess in &guesses {
            finder.follow(guess, 0);
        }
        finder.follow_all(1);
        let mut routes = Vec::new();
        for index in 1..finder.ways.len() {
            self.add_routes_of_way(id, &finder.ways, index, is_asked, &mut routes);
        }
        routes
    }

    /// Adds the routes to the object `id` that start at the object of one way, or at its columns.
    fn add_routes_of_way(
        &self,
        id: ObjectId,
        ways: &[Way<'_>],
        index: usize,
        is_asked: &dyn Fn(PrincipalId) -> bool,
        routes: &mut Vec<Route>,
    ) {
        let state = self.state;
        let way = &ways[index];
        let entry = way.effect.object;
        // A caller who could look the name up needs no detour.
        let is_for_insiders = way.checked_for_caller.iter().any(|used| used.is_by_name);
        if way.verdict.callers.is_nobody() || is_for_insiders {
            return;
        }

        let mut starts = vec![entry];
        for column in state.columns(entry) {
            let is_showing = way.effect.showing.includes(state.object(column).name());
            if is_showing && !state.entries(column).is_empty() {
                starts.push(column);
            }
        }
        for held_on in starts {
            let mut holdings = self.holdings.on(held_on);
            if held_on == entry {
                let mut takeable = self.holdings.takeable_on(entry);
                // A power reaches the object itself just as well.
                takeable.retain(|holding| !matches!(holding.basis, Basis::Power(_)));
                holdings.extend(takeable);
            } else {
                holdings.retain(|holding| holding.outer.is_none());
            }
            let upon = state.translate(way.effect.upon, entry, held_on);
            let template = detour_of(state, id, ways, index, held_on);
            for holding in holdings {
                let detour = Detour {
                    held: holding.privileges & upon,
                    ..template.clone()
                };
                self.add_routes_of_holding(id, way, holding, detour, is_asked, routes);
            }
        }
    }

    fn add_routes_of_holding(
        &self,
        id: ObjectId,
        way: &Way<'_>,
        mut holding: Holding,
        detour: Detour,
        is_asked: &dyn Fn(PrincipalId) -> bool,
        routes: &mut Vec<Route>,
    ) {
        if detour.held.is_empty() {
            return;
        }
        holding.privileges = match way.effect.gives {
            Some(gives) => self.state.translate(gives, detour.table, id),
            None => self.state.translate(detour.held, detour.held_on, id),
        };
        if holding.privileges.is_empty() {
            return;
        }
        let detour = Arc::new(detour);
        let mut found = Vec::new();
        self.walk(detour.held_on, &[holding], is_asked, |mut route| {
            if !self.is_needed_by(way, route.actor) {
                return;
            }
            if route.is_blocked()
                && !(way.verdict.repairs.is_empty()
                    && self.is_open_to_a_member(detour.held_on, &route))
            {
                return;
            }
            route.detour = Some(Arc::clone(&detour));
            if !way.verdict.repairs.is_empty() && !add_repairs(way, &mut route) {
                return;
            }
            if route.is_self_granted() {
                routes.push(route);
            } else {
                keep_most_direct(&mut found, route);
            }
        });
        routes.append(&mut found);
    }

    /// Whether the way works for the actor, and gives it more than a shorter one does.
    ///
    /// Where the caller's own rights are checked, it could use that object by name just as well,
    /// unless it cannot enter the object's schema. A view needs no such right.
    fn is_needed_by(&self, way: &Way<'_>, actor: Actor) -> bool {
        if !way.verdict.callers.contains(actor.acting_as) {
            return false;
        }
        for dependency in &way.checked_for_caller {
            let gates = self.gates_before(dependency.object);
            if gates.iter().all(|gate| gate.admits(actor)) {
                return false;
            }
        }
        true
    }
}

/// Adds what the route's principal must run to make the way work. Returns whether that is anything,
/// since otherwise the route has been found before.
fn add_repairs(way: &Way<'_>, route: &mut Route) -> bool {
    let mut grants = route.repairs.as_deref().unwrap_or_default().to_vec();
    let known = grants.len();
    for repair in &way.verdict.repairs {
        let grantee = repair.grantee.unwrap_or(route.actor.acting_as);
        if repair.check.passing.contains(&grantee) {
            continue;
        }
        grants.extend(&repair.grants);
        if let Some(last) = grants.last_mut() {
            last.grantee = grantee;
        }
    }
    let is_needed = grants.len() > known;
    route.repairs = Some(grants.into());
    is_needed
}

/// Makes one route of those that differ only in their privileges, as reading and writing through
/// one view do.
fn merge_privileges(routes: Vec<Route>) -> Vec<Route> {
    let mut merged: IndexMap<MergeKey, Route, FxBuildHasher> = IndexMap::default();
    for route in routes {
        let Some(detour) = route.detour.clone() else {
            continue;
        };
        let key = MergeKey {
            actor: route.actor,
            holder: route.holding.holder,
            basis: route.holding.basis,
            through: detour.through.clone(),
            held_on: detour.held_on,
        };
        let privileges = route.holding.privileges;
        let first = merged.entry(key).or_insert(route);
        first.holding.privileges |= privileges;
        if let Some(known) = &mut first.detour
            && (!known.held.contains(detour.held) || known.columns != detour.columns)
        {
            let known = Arc::make_mut(known);
            known.held |= detour.held;
            known.columns = union(known.columns.take(), detour.columns.as_deref());
        }
    }
    merged.into_values().collect()
}

/// `None` stands for all columns.
fn union(first: Option<Vec<String>>, second: Option<&[String]>) -> Option<Vec<String>> {
    let mut columns = first?;
    for column in second? {
        if !columns.contains(column) {
            columns.push(column.clone());
        }
    }
    Some(columns)
}
