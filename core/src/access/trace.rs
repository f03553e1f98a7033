//! Tracing a route back to its chain of roles, and to the rule of the policy that gives it.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::actors::Actor;
use super::holding::{AccessKey, Basis, Holding};
use super::reach::EffectiveAccess;
use super::route::Route;
use super::rows::RowFilter;
use super::ways::Relatives;
use crate::model::{ObjectId, PrincipalId, Privileges, SelfGrant, State};
use crate::source::Span;
use crate::wanted::{ClauseIndex, Effect, Wanted};

/// What one route gives by one rule, on objects of one kind and container.
#[derive(Clone, Debug)]
pub(crate) struct TracedRoute {
    pub route: Route,
    /// The principal, and then each role up to the one that holds the privileges.
    pub chain: Arc<[PrincipalId]>,
    /// `None` for access that the policy does not give.
    pub rule: Option<Span>,
    /// Never empty. A route with a detour has just one.
    pub objects: Arc<[ObjectId]>,
    pub rows: Option<RowFilter>,
    /// What makes the principal a member of the role that it has to join.
    pub joins: Vec<SelfGrant>,
}

/// `objects` in groups on which everyone has the same direct access by the same rules.
pub(crate) fn group_by_access(
    state: &State,
    wanted: &Wanted,
    objects: impl IntoIterator<Item = ObjectId>,
) -> Vec<Arc<[ObjectId]>> {
    let mut groups: IndexMap<_, Vec<ObjectId>, FxBuildHasher> = IndexMap::default();
    for id in objects {
        let key = (
            AccessKey::of(state, id),
            wanted.list_of(id),
            state.row_security.get(&id),
            state
                .partitions
                .bypasses_row_security(id)
                .then(|| state.partitions.parents(id)),
        );
        groups.entry(key).or_default().push(id);
    }
    groups.into_values().map(Arc::from).collect()
}

/// Traces the routes of one state.
pub(crate) struct Tracer<'a> {
    pub access: EffectiveAccess<'a>,
    wanted: &'a Wanted,
    /// A chain takes a search of the graph, and serves many objects.
    chains: FxHashMap<ChainKey, Arc<[PrincipalId]>>,
    clauses: ClauseIndex<'a>,
}

/// All that a route's chain depends on.
#[derive(PartialEq, Eq, Hash)]
struct ChainKey {
    actor: Actor,
    holder: PrincipalId,
    as_database_owner: Option<PrincipalId>,
}

/// The part of a holding that one rule gives, or that none does.
struct RuleShare {
    privileges: Privileges,
    rule: Option<Span>,
}

impl<'a> Tracer<'a> {
    pub fn new(state: &'a State, wanted: &'a Wanted) -> Self {
        Self::over(EffectiveAccess::new(state), wanted)
    }

    pub fn over(access: EffectiveAccess<'a>, wanted: &'a Wanted) -> Self {
        Self {
            access,
            wanted,
            chains: FxHashMap::default(),
            clauses: ClauseIndex::new(wanted),
        }
    }

    /// Splits a route into one for each rule that gives a part of it. `objects` is a group from
    /// [`group_by_access`], or the one object that a route with a detour leads to.
    pub fn trace(&mut self, route: Route, objects: &Arc<[ObjectId]>) -> Vec<TracedRoute> {
        let shares = match &route.detour {
            None => self.split_by_rule(&route.holding, objects[0]),
            Some(detour) => {
                let mut at_start = route.holding;
                at_start.privileges = detour.held;
                // What a rule gives on a view does not tell which part of the route it makes.
                let shares = self.split_by_rule(&at_start, detour.held_on);
                vec![RuleShare {
                    privileges: route.holding.privileges,
                    rule: shares.first().and_then(|share| share.rule),
                }]
            }
        };
        let chain = self.chain(&route);
        let rows = self.access.row_filter(objects[0], &route);
        let joins = self.access.joins(&route);
        let mut traced = Vec::new();
        for share in shares {
            if share.privileges.is_empty() {
                continue;
            }
            let mut route = route.clone();
            route.holding.privileges = share.privileges;
            traced.push(TracedRoute {
                route,
                chain: Arc::clone(&chain),
                rule: share.rule,
                objects: Arc::clone(objects),
                rows: rows.clone(),
                joins: joins.clone(),
            });
        }
        traced
    }

    /// Every route with a detour to the object, traced, from each principal that `is_asked` about.
    pub fn trace_indirect(
        &mut self,
        id: ObjectId,
        is_asked: impl Fn(PrincipalId) -> bool,
    ) -> Vec<TracedRoute> {
        let mut traced = Vec::new();
        let routes = self
            .access
            .indirect_routes(id, Relatives::Followed, is_asked);
        if !routes.is_empty() {
            let objects = Arc::from([id]);
            for route in routes {
                traced.extend(self.trace(route, &objects));
            }
        }
        traced
    }

    fn chain(&mut self, route: &Route) -> Arc<[PrincipalId]> {
        let entry = self.chains.entry(ChainKey {
            actor: route.actor,
            holder: route.holding.holder,
            as_database_owner: route.holding.as_database_owner,
        });
        Arc::clone(entry.or_insert_with(|| self.access.chain(route).into()))
    }

    /// Where two rules give the same privilege, the later one is named.
    fn split_by_rule(&mut self, holding: &Holding, id: ObjectId) -> Vec<RuleShare> {
        let holder = holding.as_database_owner.unwrap_or(holding.holder);
        let held_on = holding.outer_object().unwrap_or(id);
        let mut shares = Vec::new();
        let mut left = holding.privileges;
        if holding.basis == Basis::Grant {
            for clause in self.clauses.about(held_on, holder) {
                let given = self.given_by(clause.effect, clause.privileges, holding, id);
                shares.push(RuleShare {
                    privileges: given & left,
                    rule: Some(clause.span),
                });
                left -= given;
            }
        }

        let mut rest = RuleShare {
            privileges: left,
            rule: None,
        };
        if holding.basis == Basis::Owner
            && let Some(owner) = self.wanted.owners.get(&held_on)
            && owner.value == holder
        {
            rest.rule = Some(owner.span);
        }
        shares.push(rest);
        shares.retain(|share| !share.privileges.is_empty());
        shares
    }

    /// What a clause with this `effect` and these `stated` privileges gives on the object `id`. The
    /// clause is about the holding's outer object, if that has one.
    fn given_by(
        &self,
        effect: Effect,
        stated: Privileges,
        holding: &Holding,
        id: ObjectId,
    ) -> Privileges {
        let state = self.access.state;
        match (effect, holding.outer) {
            (Effect::Grant { .. }, None) => stated,
            (Effect::Grant { .. }, Some(outer))
                if state.is_column(id) || state.object(outer.object).is_inherited() =>
            {
                state.translate(stated, outer.object, id)
            }
            (Effect::Grant { .. }, Some(outer)) if stated.contains(outer.privileges) => {
                holding.privileges
            }
            (Effect::Level(level), None) if level >= holding.privileges.highest() => {
                holding.privileges
            }
            (Effect::Level(level), Some(outer)) if level >= outer.privileges.highest() => {
                holding.privileges
            }
            _ => Privileges::NONE,
        }
    }
}
