//! Which objects a target has authority over.

use super::Resolver;
use crate::model::Naming;
use crate::model::{ObjectId, Presence};
use crate::rules::{Name, Part};
use crate::words::nearest;

impl Resolver<'_> {
    pub fn scope(&mut self) {
        let (state, scope) = (&*self.state, &self.rules.scope);
        let vocabulary = &state.vocabulary;
        let databases = self.all_databases();
        let mut is_in = vec![true; state.objects().len()];
        self.scope_exceptions = scope
            .except
            .iter()
            .flat_map(|name| self.left_out(name, &databases))
            .collect();
        for id in self.with_partitions(self.scope_exceptions.clone()) {
            is_in[id.index()] = false;
        }
        // Whoever inserts into a table needs its sequences.
        state
            .owner_follows
            .iter()
            .for_each(|(follower, leader)| is_in[follower.index()] &= is_in[leader.index()]);
        for (id, object) in state.objects() {
            let is_system = object.presence == Presence::System;
            let is_covered = match object.parent {
                _ if object.is_future() => true,
                _ if object.presence == Presence::Follower => false,
                _ if Some(object.kind) == vocabulary.database => {
                    let is_default = state
                        .default_database
                        .map_or(!is_system, |default| default == id);
                    scope.covers_database(object.name(), is_default, is_system)
                }
                Some(parent) if Some(object.kind) == vocabulary.schema => {
                    scope.covers_schema(state.object(parent).name(), object.name(), is_system)
                }
                _ => true,
            };
            is_in[id.index()] &=
                is_covered && object.parent.is_none_or(|parent| is_in[parent.index()]);
        }
        self.wanted.scope = is_in;
        // A slip here would leave everything unjudged, and look like "in sync".
        for name in scope
            .databases
            .iter()
            .flatten()
            .filter(|name| name.is_exact())
        {
            if !databases
                .iter()
                .any(|&id| name.parts[0].matches(state.object(id).name()))
            {
                self.problems
                    .error(self.missing(name, "database", &databases, None));
            }
        }
        for name in scope
            .schemas
            .iter()
            .flatten()
            .filter(|name| name.is_exact())
        {
            let schemas = databases
                .iter()
                .flat_map(|&database| state.children(Some(database)))
                .copied();
            let schemas: Vec<_> = schemas
                .filter(|&id| Some(state.object(id).kind) == vocabulary.schema)
                .collect();
            let Some(written) = name.parts.last().and_then(Part::exact) else {
                continue;
            };
            if schemas.iter().any(|&id| state.object(id).name() == written) {
                continue;
            }
            // A schema may be still to come. Beside an unjudged one of nearly that name, it is more likely a slip.
            let unjudged: Vec<_> = schemas
                .into_iter()
                .filter(|&id| self.is_out_of_scope(id))
                .collect();
            let problem = self.missing(name, "schema", &unjudged, None);
            if nearest(written, unjudged.iter().map(|&id| state.object(id).name())).is_empty() {
                self.problems.warning(problem);
            } else {
                self.problems.error(problem);
            }
        }
    }

    /// What a name in `scope.except` stands for. A slip would strip the very objects that it was to protect.
    fn left_out(&self, name: &Name, databases: &[ObjectId]) -> Vec<ObjectId> {
        let (state, found) = (&*self.state, self.anything_named(name, databases));
        let is_first = |&&id: &&ObjectId| {
            name.parts
                .first()
                .is_some_and(|part| part.matches(state.object(id).name()))
        };
        let database = databases.iter().find(is_first).copied();
        let is_a_database =
            name.parts.len() == 1 && database.is_some() && database != state.default_database;
        if !found.is_empty() || is_a_database {
            return found;
        }
        let Some(name) = &self.missing_start(name, databases) else {
            return found;
        };
        let help = match database.filter(|_| state.vocabulary.naming == Naming::WithinDatabase) {
            Some(_) if name.parts.len() == 1 => {
                "the connected database is left out only by `scope.databases`"
            }
            Some(_) => "a name leaves its database out, and holds in every database in scope",
            None => {
                "correct or remove it; for what may be missing, write a pattern such as `legacy*`"
            }
        };
        let problem = self
            .missing(name, "object", &self.siblings(name, databases), None)
            .fallback_help(help);
        // It may well be in what could not be read.
        match databases
            .iter()
            .any(|&id| state.object(id).presence == Presence::Unreadable)
        {
            true => self.problems.warning(problem),
            false => self.problems.error(problem),
        }
        found
    }

    /// A database's default reaches every schema, so a policy that has only some of them changes it only by rule.
    pub fn scope_of_futures(&mut self) {
        let has_every_schema = self.rules.scope.schemas.is_none();
        self.wanted.scope.resize(self.state.objects().len(), false);
        for (id, object) in self
            .state
            .objects()
            .filter(|(_, object)| object.is_future())
        {
            let Some(parent) = object.parent else {
                continue;
            };
            let is_database_wide =
                Some(self.state.object(parent).kind) == self.state.vocabulary.database;
            let reaches_schemas =
                self.state.is_in_schema(id) || self.state.vocabulary.schema == Some(object.kind);
            self.wanted.scope[id.index()] = !self.is_out_of_scope(parent)
                && (has_every_schema || !is_database_wide || !reaches_schemas);
        }
    }
}
