//! Routes in words, each with the rule that gives it.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use super::actors::Actor;
use super::reach::{Basis, Reach, Route, likeness, translate};
use crate::diff::TargetDiff;
use crate::model::{ObjectId, PrincipalId, Privileges, State};
use crate::source::Span;
use crate::wanted::{Effect, Wanted};

/// One privilege that a principal has on one object, by one path. What does not apply is left out of JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Access {
    /// The target's name.
    pub target: String,
    /// Who has it.
    pub principal: String,
    /// The privilege or level, in lower case.
    pub privilege: &'static str,
    /// The object as a policy writes it.
    pub object: String,
    /// The principal, and then each role up to the one that holds the privilege.
    pub path: Vec<String>,
    /// The object's kind.
    pub kind: &'static str,
    /// The object's database, where its name leaves that out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    /// Whether somebody can log in as the principal.
    pub login: bool,
    /// Why the last of `path` holds it: `grant`, `owner`, `superuser` or `built_in`.
    pub via: &'static str,
    /// What is held on an outer object, if it comes from there: "admin on model admin/default".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub implied_by: Option<String>,
    /// The role that the principal has to switch to first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_role: Option<String>,
    /// What the principal lacks in order to use it: "usage on schema hr".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<String>,
    /// The file and line that give it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
}

/// What one route gives by one rule, on objects of one kind and container.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub route: Route,
    pub chain: Arc<[PrincipalId]>,
    pub rule: Option<Span>,
    pub objects: Arc<[ObjectId]>,
}

/// `objects` in groups on which everyone has the same access by the same rules.
pub(crate) fn alike(
    state: &State,
    wanted: &Wanted,
    objects: impl Iterator<Item = ObjectId>,
) -> Vec<Arc<[ObjectId]>> {
    let mut groups: IndexMap<_, Vec<ObjectId>, FxBuildHasher> = IndexMap::default();
    objects.for_each(|id| {
        groups
            .entry((likeness(state, id), wanted.list_of(id)))
            .or_default()
            .push(id)
    });
    groups.into_values().map(Arc::from).collect()
}

/// Turns routes into lines.
pub(crate) struct Tracer<'a> {
    pub reach: Reach<'a>,
    wanted: &'a Wanted,
    chains: FxHashMap<(Actor, PrincipalId, Option<PrincipalId>), Arc<[PrincipalId]>>,
}

impl<'a> Tracer<'a> {
    pub fn new(state: &'a State, wanted: &'a Wanted) -> Self {
        Self {
            reach: Reach::new(state),
            wanted,
            chains: FxHashMap::default(),
        }
    }

    /// The lines of one route to `objects`, which are [`alike`]: one for each rule that gives a part of it.
    pub fn lines(&mut self, route: Route, objects: &Arc<[ObjectId]>) -> Vec<Line> {
        let source = route.source;
        let key = (route.actor, source.holder, source.as_database_owner);
        let chain = self
            .chains
            .entry(key)
            .or_insert_with(|| self.reach.chain(&route).into())
            .clone();
        let line = |(privileges, rule)| {
            let mut route = route;
            route.source.privileges = privileges;
            Line {
                route,
                chain: chain.clone(),
                rule,
                objects: objects.clone(),
            }
        };
        self.rules(&route, objects[0])
            .into_iter()
            .map(line)
            .collect()
    }

    fn rules(
        &self,
        &Route { source, .. }: &Route,
        id: ObjectId,
    ) -> Vec<(Privileges, Option<Span>)> {
        let (state, holder) = (
            self.reach.state,
            source.as_database_owner.unwrap_or(source.holder),
        );
        let (held_on, held) = source.outer.unwrap_or((id, source.privileges));
        let (mut left, mut parts) = (source.privileges, Vec::new());
        let clauses = self
            .wanted
            .clauses(self.wanted.list_of(held_on))
            .take_while(|_| source.basis == Basis::Grant);
        for clause in clauses.filter(|clause| clause.principals.contains(&holder)) {
            let given = match clause.effect {
                Effect::Grant { .. } if held_on == id => clause.privileges,
                Effect::Grant { .. } if state.is_column(id) => {
                    translate(state, clause.privileges, held_on, id)
                }
                Effect::Grant { .. } if clause.privileges.contains(held) => left,
                Effect::Level(level) if level >= held.highest() => left,
                _ => continue,
            };
            parts.push((given & left, Some(clause.span)));
            left -= given;
        }
        let owners_rule = self
            .wanted
            .owners
            .get(&held_on)
            .filter(|rule| source.basis == Basis::Owner && rule.0 == holder);
        parts.push((left, owners_rule.map(|&(_, span)| span)));
        parts.retain(|(privileges, _)| !privileges.is_empty());
        parts
    }
}

/// The privileges by name. Of a ladder's levels, the highest says it all.
pub(crate) fn privilege_words(state: &State, id: ObjectId, privileges: Privileges) -> String {
    let kind = state.kind(id);
    let top = privileges
        .highest()
        .filter(|_| kind.is_ladder())
        .map(Privileges::one);
    match [kind.all, kind.all | kind.owner_also_holds].contains(&privileges)
        && !kind.is_ladder()
        && kind.all.indexes().count() > 3
    {
        true => "all".to_owned(),
        false => kind
            .names(top.unwrap_or(privileges))
            .collect::<Vec<_>>()
            .join(", "),
    }
}

impl Route {
    fn implied_by(&self, state: &State, id: ObjectId) -> Option<String> {
        let (outer, held) = self
            .source
            .outer
            .filter(|_| matches!(self.source.basis, Basis::Grant | Basis::Owner))?;
        let is_table = state.is_column(id) && state.object(id).parent == Some(outer);
        let held = if is_table {
            translate(state, self.source.privileges, id, outer)
        } else {
            held
        };
        Some(format!(
            "{} on {}",
            privilege_words(state, outer, held),
            state.describe(outer)
        ))
    }

    fn blocked_by(&self, state: &State) -> Option<String> {
        let container = self.blocked_at?;
        let gate = state
            .kind(container)
            .names(state.kind(container).needed_to_enter)
            .next()?;
        Some(format!("{gate} on {}", state.describe(container)))
    }

    /// What a reader should know of a route to `id` besides its chain of roles.
    pub(crate) fn remarks(&self, state: &State, id: ObjectId) -> Vec<String> {
        let basis = match self.source.basis {
            Basis::Grant => None,
            Basis::Owner => Some("as owner".to_owned()),
            Basis::Superuser => Some("as superuser".to_owned()),
            Basis::Everywhere => Some("built in".to_owned()),
        };
        let switch = self
            .actor
            .has_switched()
            .then(|| format!("only after SET ROLE {}", state.name(self.actor.identity)));
        let implied = self
            .implied_by(state, id)
            .map(|outer| format!("from {outer}"));
        let blocked = self
            .blocked_by(state)
            .map(|gate| format!("blocked: lacks {gate}"));
        [basis, implied, switch, blocked]
            .into_iter()
            .flatten()
            .collect()
    }
}

impl Line {
    /// "alice -> analysts -> reporting"
    pub fn path(&self, state: &State) -> String {
        self.chain
            .iter()
            .map(|&id| state.name(id))
            .collect::<Vec<_>>()
            .join(" -> ")
    }

    /// The route's remarks, and then the rule.
    pub fn remarks(&self, plan: &TargetDiff, state: &State) -> Vec<String> {
        let mut remarks = self.route.remarks(state, self.objects[0]);
        remarks.extend(self.rule.map(|rule| plan.sources.locate(rule)));
        remarks
    }

    /// "alice -> reporting: select on table public.t1 (regrant.yaml:14)", for `objects` in words.
    pub fn sentence(&self, plan: &TargetDiff, state: &State, objects: &str) -> String {
        let privileges = privilege_words(state, self.objects[0], self.route.source.privileges);
        let remarks = self.remarks(plan, state);
        let remarks = if remarks.is_empty() {
            String::new()
        } else {
            format!(" ({})", remarks.join("; "))
        };
        format!("{}: {privileges} on {objects}{remarks}", self.path(state))
    }

    /// One for each object and privilege.
    pub fn accesses<'a>(
        &'a self,
        plan: &'a TargetDiff,
        state: &'a State,
    ) -> impl Iterator<Item = Access> + 'a {
        let (Route { actor, source, .. }, first) = (self.route, self.objects[0]);
        let shared = Access {
            target: plan.name.clone(),
            principal: state.name(actor.principal).to_owned(),
            privilege: "",
            object: String::new(),
            path: self
                .chain
                .iter()
                .map(|&id| state.name(id).to_owned())
                .collect(),
            kind: state.kind(first).name,
            database: state.omitted_database(first).map(str::to_owned),
            login: state.principal(actor.principal).can_log_in(),
            via: match source.basis {
                Basis::Grant => "grant",
                Basis::Owner => "owner",
                Basis::Superuser => "superuser",
                Basis::Everywhere => "built_in",
            },
            implied_by: self.route.implied_by(state, first),
            set_role: actor
                .has_switched()
                .then(|| state.name(actor.identity).to_owned()),
            blocked_by: self.route.blocked_by(state),
            rule: self.rule.map(|rule| plan.sources.locate(rule)),
        };
        self.objects.iter().flat_map(move |&id| {
            let on_object = Access {
                object: state.path(id),
                ..shared.clone()
            };
            state
                .kind(id)
                .names(source.privileges)
                .map(move |privilege| Access {
                    privilege,
                    ..on_object.clone()
                })
        })
    }
}
