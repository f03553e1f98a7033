//! What a plan does to those who log in.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use super::lookup::is_listed;
use super::reach::{Basis, Reach, Route, Source, likeness};
use crate::diff::TargetDiff;
use crate::json::Lazy;
use crate::model::{Action, KindId, ObjectId, Origin, PrincipalId, Privileges, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verb {
    Loses,
    /// One path goes and another remains.
    Keeps,
    Gains,
}

/// The same thing happening to some logins.
pub(crate) struct Impact {
    pub logins: Vec<PrincipalId>,
    pub verb: Verb,
    /// Empty if it is about `roles`, or else about logging in at all.
    pub objects: Vec<ObjectId>,
    /// Roles of the system's own, whose powers no grant shows.
    pub roles: Vec<PrincipalId>,
    pub privileges: Privileges,
    /// Whether it is access that takes a change of role.
    pub is_switched: bool,
    /// For what is kept, the roles that remain between a login and the privileges.
    pub through: Vec<PrincipalId>,
    pub remarks: Vec<String>,
}

/// What a principal can use on one object.
#[derive(Clone, Copy, Default)]
struct Holding {
    at_once: Privileges,
    at_all: Privileges,
    /// On a column, the part that does not come from its table.
    own: Privileges,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    before: Holding,
    after: Holding,
    /// What came by a route that is gone.
    cut: Privileges,
}

/// What happens to one login, on objects of one kind.
type Outcome = (Verb, KindId, Privileges, bool, Option<Route>);

struct Comparison<'a> {
    before: Reach<'a>,
    after: Reach<'a>,
    /// By principal: whether it is a login before, and after.
    logins: Vec<(bool, bool)>,
    can_cut: bool,
    /// By login and outcome: the groups of objects that it happens on.
    outcomes: IndexMap<(PrincipalId, Outcome), Vec<u32>, FxBuildHasher>,
    tallies: FxHashMap<PrincipalId, Tally>,
}

impl Comparison<'_> {
    fn tally(&mut self, id: ObjectId, old: &[Source], new: &[Source]) {
        let Self {
            before,
            after,
            logins,
            tallies,
            ..
        } = self;
        let (everyone, is_column) = (after.state.everyone, after.state.is_column(id));
        let is_asked = |principal: PrincipalId| {
            logins[principal.index()] != (false, false) || Some(principal) == everyone
        };
        let add = |holding: &mut Holding, Route { actor, source, .. }: Route| {
            holding.at_all |= source.privileges;
            holding.at_once |= if actor.has_switched() {
                Privileges::NONE
            } else {
                source.privileges
            };
            holding.own |= if is_column && source.outer.is_some() {
                Privileges::NONE
            } else {
                source.privileges
            };
        };
        let mut remaining: FxHashMap<_, Privileges> = FxHashMap::default();
        let reason = |source: &Source| {
            (
                source.holder,
                source.basis,
                source.outer.map(|(outer, _)| outer),
            )
        };
        new.iter()
            .filter(|_| self.can_cut)
            .for_each(|held| *remaining.entry(reason(held)).or_default() |= held.privileges);
        tallies.clear();
        before.walk(id, old, is_asked, |route| {
            if route.blocked_at.is_some() {
                return;
            }
            let tally = tallies.entry(route.actor.principal).or_default();
            add(&mut tally.before, route);
            if self.can_cut {
                let stays = after
                    .graph
                    .actor(route.actor.principal, route.source.holder);
                let stays =
                    stays.is_some_and(|actor| !actor.has_switched() || route.actor.has_switched());
                let left = remaining
                    .get(&reason(&route.source))
                    .filter(|_| stays)
                    .copied()
                    .unwrap_or_default();
                // That an owner or a superuser outlasts a revoke from everyone is no news.
                let is_above = |held: &Source| {
                    held.holder == route.actor.principal && held.basis != Basis::Grant
                };
                let cut = route.source.privileges - left;
                if !cut.is_empty()
                    && (Some(route.source.holder) != everyone || !new.iter().any(is_above))
                {
                    tally.cut |= cut;
                }
            }
        });
        after.walk(id, new, is_asked, |route| {
            if route.blocked_at.is_none() {
                add(
                    &mut tallies.entry(route.actor.principal).or_default().after,
                    route,
                );
            }
        });
    }

    fn compare(&mut self, group: u32, id: ObjectId) {
        let (old, new) = (self.before.sources(id), self.after.sources(id));
        self.tally(id, &old, &new);
        let (state, kind) = (self.after.state, self.after.state.object(id).kind);
        let common = state
            .everyone
            .and_then(|everyone| self.tallies.get(&everyone))
            .copied()
            .unwrap_or_default();
        let mut note = |login, outcome: Outcome| {
            if !outcome.2.is_empty() {
                self.outcomes
                    .entry((login, outcome))
                    .or_default()
                    .push(group);
            }
        };
        let mut kept: FxHashMap<PrincipalId, Privileges> = FxHashMap::default();
        for (&login, &Tally { before, after, cut }) in &self.tallies {
            // What everyone has goes without saying for a login that comes or goes.
            let share = |held: Holding, common: Holding| Holding {
                at_once: held.at_once & common.at_once,
                at_all: held.at_all & common.at_once,
                ..held
            };
            let (before, after, cut) = match self.logins[login.index()] {
                (true, true) => (before, after, cut),
                (true, false) => (before, share(before, common.before), Privileges::NONE),
                (false, true) => (share(after, common.after), after, Privileges::NONE),
                (false, false) => continue,
            };
            for (verb, more, less) in [(Verb::Gains, after, before), (Verb::Loses, before, after)] {
                note(
                    login,
                    (
                        verb,
                        kind,
                        (more.at_once - less.at_once) & more.own,
                        false,
                        None,
                    ),
                );
                note(
                    login,
                    (
                        verb,
                        kind,
                        (more.at_all - more.at_once - less.at_all) & more.own,
                        true,
                        None,
                    ),
                );
            }
            let keeps = cut & after.at_all & (before.own | after.own);
            kept.extend((!keeps.is_empty()).then_some((login, keeps)));
        }
        if kept.is_empty() {
            return;
        }
        let mut routes = self.after.routes(id, |login| kept.contains_key(&login));
        routes.retain(|route| route.blocked_at.is_none());
        routes.sort_by_key(|route| route.actor.has_switched());
        for mut route in routes {
            let left = kept.entry(route.actor.principal).or_default();
            route.source.privileges = route.source.privileges & *left;
            *left -= route.source.privileges;
            note(
                route.actor.principal,
                (
                    Verb::Keeps,
                    kind,
                    route.source.privileges,
                    route.actor.has_switched(),
                    Some(route),
                ),
            );
        }
    }

    /// Which logins come into or leave the system's own roles, at any depth.
    fn built_in_roles(&self) -> Vec<Impact> {
        let state = self.after.state;
        let mut moves: BTreeMap<_, Vec<PrincipalId>> = BTreeMap::new();
        for (role, _) in state
            .principals()
            .filter(|(_, role)| role.origin != Origin::Ordinary)
        {
            let members = |reach: &Reach<'_>| -> BTreeSet<_> {
                let counts = |id| {
                    Some(id) == state.everyone
                        || (id != role && reach.state.principal(id).can_log_in())
                };
                reach.members(role).filter(|&id| counts(id)).collect()
            };
            let (old, new) = (members(&self.before), members(&self.after));
            if state
                .everyone
                .is_none_or(|everyone| old.contains(&everyone) && new.contains(&everyone))
            {
                continue;
            }
            for (verb, more, less) in [(Verb::Gains, &new, &old), (Verb::Loses, &old, &new)] {
                more.difference(less).for_each(|&login| {
                    moves
                        .entry((verb, state.name(login), login))
                        .or_default()
                        .push(role)
                });
            }
        }
        let mut shared: BTreeMap<_, Vec<PrincipalId>> = BTreeMap::new();
        for ((verb, _, login), mut roles) in moves {
            roles.sort_by_key(|&id| state.name(id));
            shared.entry((verb, roles)).or_default().push(login);
        }
        let impact = |((verb, roles), logins)| Impact {
            logins,
            verb,
            objects: Vec::new(),
            roles,
            privileges: Privileges::NONE,
            is_switched: false,
            through: Vec::new(),
            remarks: Vec::new(),
        };
        shared.into_iter().map(impact).collect()
    }
}

/// What logins lose, keep by another path and gain, in that order.
pub(crate) fn impacts(plan: &TargetDiff) -> Vec<Impact> {
    if plan.changes().is_empty() {
        return Vec::new();
    }
    let (before, after) = (&plan.before, plan.after());
    let moves_roles = plan
        .changes()
        .iter()
        .any(|change| change.objects.is_empty());
    let mut is_touched = vec![moves_roles; after.objects().len()];
    let mut groups: IndexMap<_, Vec<ObjectId>, FxBuildHasher> = IndexMap::default();
    for (id, object) in after.objects().filter(|(_, object)| !object.is_future()) {
        let (old, new) = (likeness(before, id), likeness(after, id));
        is_touched[id.index()] |= old != new
            || object
                .parent
                .is_some_and(|parent| is_touched[parent.index()]);
        if is_touched[id.index()] && (is_listed(before, id) || is_listed(after, id)) {
            groups.entry((old, new)).or_default().push(id);
        }
    }
    let mut comparison = Comparison {
        before: Reach::new(before),
        after: Reach::new(after),
        logins: after
            .principals()
            .map(|(id, new)| (before.principal(id).can_log_in(), new.can_log_in()))
            .collect(),
        can_cut: plan
            .changes()
            .iter()
            .any(|change| change.narrows() || matches!(change.action, Action::Own { .. })),
        outcomes: IndexMap::default(),
        tallies: FxHashMap::default(),
    };
    groups
        .values()
        .enumerate()
        .for_each(|(group, objects)| comparison.compare(group as u32, objects[0]));

    let mut impacts = comparison.built_in_roles();
    let mut shared: IndexMap<_, Vec<PrincipalId>, FxBuildHasher> = IndexMap::default();
    for (id, _) in after.principals() {
        let (was, is) = comparison.logins[id.index()];
        let verb = if is { Verb::Gains } else { Verb::Loses };
        if was != is {
            shared
                .entry((
                    verb,
                    Privileges::NONE,
                    false,
                    Vec::new(),
                    Vec::new(),
                    Vec::new(),
                ))
                .or_default()
                .push(id);
        }
    }
    for ((login, (verb, _, privileges, is_switched, route)), on) in comparison.outcomes {
        let through = route
            .map(|route| comparison.after.chain(&route).split_off(1))
            .unwrap_or_default();
        let remarks = route
            .map(|route| route.remarks(after, groups[on[0] as usize][0]))
            .unwrap_or_default();
        shared
            .entry((verb, privileges, is_switched, through, remarks, on))
            .or_default()
            .push(login);
    }
    for ((verb, privileges, is_switched, through, remarks, on), mut logins) in shared {
        logins.sort_by_key(|&id| after.name(id));
        let objects = on
            .iter()
            .flat_map(|&group| &groups[group as usize])
            .copied()
            .collect();
        impacts.push(Impact {
            logins,
            verb,
            objects,
            roles: Vec::new(),
            privileges,
            is_switched,
            through,
            remarks,
        });
    }
    impacts.sort_by_cached_key(|impact| {
        let object = impact
            .objects
            .first()
            .map(|&id| (after.object(id).kind, id));
        (
            impact.verb,
            after.name(impact.logins[0]),
            object,
            impact.roles.len(),
            impact.privileges,
            impact.is_switched,
        )
    });
    impacts
}

impl Impact {
    /// The privileges by name, or `member`, or `login`.
    pub fn privilege_names(&self, state: &State) -> Vec<&'static str> {
        let otherwise = if self.roles.is_empty() {
            "login"
        } else {
            "member"
        };
        self.objects.first().map_or(vec![otherwise], |&id| {
            state.kind(id).names(self.privileges).collect()
        })
    }
}

#[derive(Serialize)]
struct Written<'a, Objects> {
    effect: Verb,
    principals: Vec<&'a str>,
    privileges: Vec<&'static str>,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    database: Option<&'a str>,
    objects: Objects,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    set_role: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    through: Option<Vec<&'a str>>,
}

/// The impacts as JSON has them: apart for each database, where names leave that out.
pub(crate) fn written_impacts<'a>(
    state: &'a State,
    impacts: &'a [Impact],
) -> impl Iterator<Item = impl Serialize + 'a> {
    let names = move |ids: &[PrincipalId]| ids.iter().map(|&id| state.name(id)).collect::<Vec<_>>();
    impacts.iter().flat_map(move |impact| {
        let mut databases: BTreeSet<_> = impact
            .objects
            .iter()
            .map(|&id| state.omitted_database(id))
            .collect();
        databases.extend(impact.objects.is_empty().then_some(None));
        databases.into_iter().map(move |database| Written {
            effect: impact.verb,
            principals: names(&impact.logins),
            privileges: impact.privilege_names(state),
            kind: impact
                .objects
                .first()
                .map_or("role", |&id| state.kind(id).name),
            database,
            objects: Lazy(move || {
                let here = impact
                    .objects
                    .iter()
                    .filter(move |&&id| state.omitted_database(id) == database);
                let roles = impact
                    .roles
                    .iter()
                    .map(move |&id| state.name(id).to_owned());
                here.map(move |&id| state.path(id)).chain(roles)
            }),
            set_role: impact.is_switched,
            through: (impact.verb == Verb::Keeps).then(|| names(&impact.through)),
        })
    })
}
