//! Finding the objects that a name stands for.

use super::Resolver;
use crate::model::Naming;
use crate::model::{KindId, ObjectId, Place, Presence, Selector};
use crate::problems::Problem;
use crate::rules::{Arguments, Name, Part};
use crate::words::{did_you_mean, nearest};

/// Where a rule looks, and how it takes a miss.
pub(super) struct Search<'a> {
    /// The databases that names without one are tried in.
    pub databases: &'a [ObjectId],
    pub miss: Miss,
    /// Whether the rule judges access and changes none, so that scope does not bind it.
    pub only_looks: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Miss {
    Error,
    Warning,
    Silent,
}

impl Resolver<'_> {
    pub fn all_databases(&self) -> Vec<ObjectId> {
        let is_database =
            |&id: &ObjectId| Some(self.state.object(id).kind) == self.state.vocabulary.database;
        self.state
            .children(None)
            .iter()
            .copied()
            .filter(is_database)
            .collect()
    }

    pub fn report(&self, miss: Miss, problem: impl FnOnce() -> Problem) {
        match miss {
            Miss::Error => self.problems.error(
                problem().fallback_help("create it first, or add `optional: true` to the rule"),
            ),
            Miss::Warning => self.problems.warning(problem()),
            Miss::Silent => {}
        }
    }

    /// What exists in `parent` under a matching name, whatever its kind.
    fn matching(
        &self,
        parent: Option<ObjectId>,
        part: &Part,
        is_wanted: impl Fn(KindId) -> bool,
    ) -> Vec<ObjectId> {
        let state = &*self.state;
        let is_it = |&id: &ObjectId| {
            let object = state.object(id);
            is_wanted(object.kind) && !object.is_future() && part.matches(object.name())
        };
        match part.exact() {
            Some(name) => state.named(parent, name).filter(is_it).collect(),
            None => state
                .children(parent)
                .iter()
                .copied()
                .filter(is_it)
                .collect(),
        }
    }

    fn has_arguments(&self, id: ObjectId, arguments: &Arguments) -> bool {
        match arguments {
            Arguments::Unstated => true,
            Arguments::Any => self.state.object(id).signature().is_some(),
            Arguments::Exact(written) => self.state.has_signature(id, written),
        }
    }

    /// The objects of any kind that an `except` names, in scope or not.
    pub fn anything_named(&self, name: &Name, databases: &[ObjectId]) -> Vec<ObjectId> {
        let vocabulary = &*self.state.vocabulary;
        let mut parents: Vec<Option<ObjectId>> = vec![None];
        if vocabulary.naming == Naming::WithinDatabase {
            parents.extend(databases.iter().copied().map(Some));
        }
        let mut found = Vec::new();
        for (at, part) in name.parts.iter().enumerate() {
            let is_wanted = |kind| match vocabulary.naming == Naming::WithinDatabase
                && Some(kind) == vocabulary.database
            {
                true => false,
                false => at + 1 == name.parts.len() || vocabulary.is_container(kind),
            };
            found = parents
                .iter()
                .flat_map(|&parent| self.matching(parent, part, is_wanted))
                .collect();
            parents = found.iter().copied().map(Some).collect();
        }
        found.retain(|&id| self.has_arguments(id, &name.arguments));
        let whole = name
            .parts
            .iter()
            .map(|part| part.exact())
            .collect::<Option<Vec<_>>>()
            .map(|parts| parts.join("."));
        let is_standalone = |&id: &ObjectId| self.state.kind(id).place == Place::Standalone;
        found.extend(
            whole
                .iter()
                .flat_map(|whole| self.state.named(None, whole).filter(is_standalone)),
        );
        found
    }

    /// The start of `name` up to its first wildcard, if that names nothing: `hr` for `hr.*`, or an exact name whole.
    pub fn missing_start(&self, name: &Name, databases: &[ObjectId]) -> Option<Name> {
        let mut start = name.clone();
        if !name.is_exact() {
            start.parts = name
                .parts
                .iter()
                .take_while(|part| part.exact().is_some())
                .cloned()
                .collect();
            start.arguments = Arguments::Unstated;
        }
        (!start.parts.is_empty() && self.anything_named(&start, databases).is_empty())
            .then_some(start)
    }

    /// What lies beside the object that an `except` would name, to suggest in its place.
    pub fn siblings(&self, name: &Name, databases: &[ObjectId]) -> Vec<ObjectId> {
        let mut parts = name.parts.clone();
        parts
            .last_mut()
            .into_iter()
            .for_each(|last| *last = Part::Any);
        let any = Name {
            parts,
            arguments: Arguments::Unstated,
            span: name.span,
        };
        if self.problems.wants_suggestions() {
            self.anything_named(&any, databases)
        } else {
            Vec::new()
        }
    }

    /// The containers in scope that the first `depth` parts of `name` lead to. `None` is the top.
    pub fn containers(
        &self,
        name: &Name,
        kind: KindId,
        depth: usize,
        search: &Search<'_>,
    ) -> Vec<Option<ObjectId>> {
        let vocabulary = &*self.state.vocabulary;
        let mut parents = match vocabulary.is_relative(kind) {
            true => search.databases.iter().copied().map(Some).collect(),
            false => vec![None],
        };
        for at in 0..depth {
            parents.retain(|parent| {
                parent
                    .is_none_or(|parent| self.state.object(parent).presence != Presence::Unreadable)
            });
            let step = |&parent: &Option<ObjectId>| {
                let kinds = if parent.is_some() {
                    vocabulary.schema
                } else {
                    vocabulary.database
                };
                let prefix = Name {
                    parts: name.parts[..=at].into(),
                    arguments: Arguments::Unstated,
                    span: name.span,
                };
                self.within(parent, &prefix, kinds.as_slice(), &[], search)
            };
            parents = parents.iter().flat_map(step).map(Some).collect();
        }
        parents.retain(|parent| {
            parent.is_none_or(|parent| self.state.object(parent).presence != Presence::Unreadable)
        });
        parents
    }

    /// The objects in scope that `name` stands for under `selector`, also those that a pattern only keeps.
    pub fn find(&self, name: &Name, selector: &Selector, search: &Search<'_>) -> Vec<ObjectId> {
        let Some(depth) = name.parts.len().checked_sub(1) else {
            return self.matching(None, &Part::Any, |kind| selector.kinds.contains(&kind));
        };
        let parents = self.containers(name, selector.kinds[0], depth, search);
        let mut kinds = selector.kinds.clone();
        if search.only_looks {
            kinds.extend(&selector.forbidden_kinds);
        }
        parents
            .iter()
            .flat_map(|&parent| self.within(parent, name, &kinds, &selector.exact_kinds, search))
            .collect()
    }

    /// What the last part of `name` finds in `parent`. An exact name must find one object, and that in scope.
    pub fn within(
        &self,
        parent: Option<ObjectId>,
        name: &Name,
        kinds: &[KindId],
        exact_kinds: &[KindId],
        search: &Search<'_>,
    ) -> Vec<ObjectId> {
        let (state, Some(last)) = (&*self.state, name.parts.last()) else {
            return Vec::new();
        };
        let is_reached = |id: ObjectId| match state.object(id).presence {
            _ if self.wanted.is_in_scope(id) => true,
            Presence::System => search.only_looks && (last.exact().is_some() || self.is_lent(id)),
            Presence::Follower => search.only_looks || name.is_exact(),
            _ => search.only_looks,
        };
        let is_wanted =
            |kind| kinds.contains(&kind) || (last.exact().is_some() && exact_kinds.contains(&kind));
        let mut found = self.matching(parent, last, is_wanted);
        found.retain(|&id| self.has_arguments(id, &name.arguments));
        if name.is_exact() {
            match found.as_slice() {
                [] if self.may_be_hidden(parent, kinds) => {}
                [] => self.report(search.miss, || self.not_found(parent, name, kinds)),
                [_, _, ..]
                    if name.arguments == Arguments::Unstated
                        && state.kind(found[0]).has_signature =>
                {
                    let every = format!("\"{}(*)\"", name.spell(&state.vocabulary));
                    let message = format!(
                        "`{}` has {} overloads",
                        name.spell(&state.vocabulary),
                        found.len()
                    );
                    let help = format!(
                        "name one of these, or all as {every}:\n{}",
                        self.overloads(&found)
                    );
                    self.problems
                        .error(Problem::new(name.span, message).help(help));
                    found.clear();
                }
                &[id, ..] if !is_reached(id) => {
                    let problem = Problem::new(
                        name.span,
                        format!("{} is out of scope", state.describe_fully(id)),
                    );
                    self.problems
                        .error(problem.help(
                            "bring it into the target's `scope`, or remove it from the rule",
                        ));
                }
                _ => {}
            }
        }
        found.retain(|&id| is_reached(id));
        found
    }

    /// Whether the object is in a database that comes from elsewhere. Nobody here can grant on it, but it holds data.
    fn is_lent(&self, id: ObjectId) -> bool {
        self.state
            .self_and_containers(id)
            .last()
            .is_some_and(|top| self.state.object(top).presence == Presence::ExactOnly)
    }

    /// Whether the login could not list the objects of these kinds in `parent`.
    pub fn may_be_hidden(&self, parent: Option<ObjectId>, kinds: &[KindId]) -> bool {
        self.state.hidden.iter().any(|hidden| {
            let mut outers = parent
                .into_iter()
                .flat_map(|parent| self.state.self_and_containers(parent));
            hidden.kinds.iter().any(|kind| kinds.contains(kind))
                && hidden
                    .container
                    .is_none_or(|container| outers.any(|outer| outer == container))
        })
    }

    /// The parts that a policy writes for a database or schema. Where names leave the database out, that has none.
    pub fn written_parts(&self, container: ObjectId) -> Vec<&str> {
        let mut parts: Vec<&str> = self
            .state
            .self_and_containers(container)
            .map(|id| self.state.object(id).name())
            .collect();
        if self.state.vocabulary.naming == Naming::WithinDatabase {
            parts.pop();
        }
        parts.reverse();
        parts
    }

    /// Whether `name` may stand for something within the container.
    pub fn leads_into(&self, name: &Name, container: ObjectId) -> bool {
        let parts = self.written_parts(container);
        name.parts.len() > parts.len()
            && name
                .parts
                .iter()
                .zip(parts)
                .all(|(part, name)| part.matches(name))
    }

    /// A line for each routine, ready to paste.
    fn overloads(&self, routines: &[ObjectId]) -> String {
        let quoted = |path: String| {
            if path.contains('"') {
                format!("  '{}'", path.replace('\'', "''"))
            } else {
                format!("  \"{path}\"")
            }
        };
        let mut lines: Vec<String> = routines
            .iter()
            .map(|&id| quoted(self.state.path(id)))
            .collect();
        lines.sort();
        lines.join("\n")
    }

    fn not_found(&self, parent: Option<ObjectId>, name: &Name, kinds: &[KindId]) -> Problem {
        let (state, vocabulary) = (&*self.state, &*self.state.vocabulary);
        let what = kinds
            .first()
            .map_or("object", |&kind| vocabulary.kind(kind).name);
        let namesakes = name
            .parts
            .last()
            .map(|last| self.matching(parent, last, |_| true))
            .unwrap_or_default();
        let (overloads, others): (Vec<_>, Vec<_>) = namesakes
            .into_iter()
            .partition(|&id| kinds.contains(&state.object(id).kind));
        let siblings = self
            .problems
            .wants_suggestions()
            .then(|| self.matching(parent, &Part::Any, |kind| kinds.contains(&kind)));
        let problem = self.missing(name, what, &siblings.unwrap_or_default(), parent);
        let selector_of = |id: ObjectId| {
            vocabulary
                .selectors
                .iter()
                .find(|selector| selector.kinds.contains(&state.object(id).kind))
        };
        match others
            .first()
            .and_then(|&other| Some((other, selector_of(other)?)))
        {
            _ if !overloads.is_empty() => problem.help(format!(
                "its overloads are:\n{}",
                self.overloads(&overloads)
            )),
            Some((other, selector)) => problem.help(format!(
                "there is {}, which goes under `{}`",
                state.describe(other),
                selector.key
            )),
            None => problem,
        }
    }

    /// "there is no table `public.invoises`", with the nearest of `candidates`.
    pub fn missing(
        &self,
        name: &Name,
        what: &str,
        candidates: &[ObjectId],
        parent: Option<ObjectId>,
    ) -> Problem {
        let state = &*self.state;
        let database = parent
            .and_then(|parent| state.self_and_containers(parent).last())
            .filter(|_| state.vocabulary.naming == Naming::WithinDatabase);
        let elsewhere = database.filter(|&database| {
            Some(database) != state.default_database || self.rules.scope.databases.is_some()
        });
        let place = elsewhere
            .map(|database| format!(" in database {}", state.object(database).name()))
            .unwrap_or_default();
        let problem = Problem::new(
            name.span,
            format!(
                "there is no {what} `{}`{place}",
                name.spell(&state.vocabulary)
            ),
        );
        let written = name.parts.last().and_then(Part::exact).unwrap_or_default();
        let near = nearest(
            written,
            candidates.iter().map(|&id| state.object(id).name()),
        );
        let path = |near: &&str| {
            candidates
                .iter()
                .find(|&&id| state.object(id).name() == *near)
                .map(|&id| state.path(id))
        };
        let paths: Vec<String> = near.iter().filter_map(path).collect();
        let help = match paths.as_slice() {
            [] => elsewhere.map(|_| {
                "say with `in` which databases the rule is for, or add `optional: true`".to_owned()
            }),
            [path, ..] if near[0].eq_ignore_ascii_case(written) => Some(format!(
                "a name is folded unless it is in double quotes, which YAML needs in single ones: write '{path}'"
            )),
            _ => Some(format!(
                "did you mean {}?",
                paths
                    .iter()
                    .map(|path| format!("`{path}`"))
                    .collect::<Vec<_>>()
                    .join(" or ")
            )),
        };
        problem.maybe_help(help)
    }

    /// "there is no column `phone` in table public.staff".
    pub fn missing_column(
        &self,
        table: ObjectId,
        column: &crate::source::Spanned<String>,
    ) -> Problem {
        let message = format!(
            "there is no column `{}` in {}",
            column.value,
            self.state.describe_fully(table)
        );
        let columns = self
            .state
            .columns(table)
            .map(|id| self.state.vocabulary.spell(self.state.object(id).name()));
        Problem::new(column.span, message).maybe_help(did_you_mean(&column.value, columns))
    }
}
