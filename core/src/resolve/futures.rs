//! The defaults for future objects that a rule sets or ends.

use std::collections::BTreeSet;

use super::Resolver;
use super::rule::Reach;
use crate::model::Defaults;
use crate::model::{KindId, ObjectId, Presence, PrincipalId};
use crate::rules::{Arguments, Name, Part, Selection, Verb};
use crate::wanted::{Clause, Effect, FutureException};

const WITHDRAW: Effect = Effect::Withdraw { option_only: false };

impl Resolver<'_> {
    pub fn futures(&mut self, reach: &Reach<'_>, selection: &Selection) {
        let rule = reach.rule;
        for name in &selection.names {
            let is_database_wide = self.state.vocabulary.is_in_schema(selection.kind)
                && matches!(&*name.parts, [.., Part::Any, _])
                && !rule.has_profile
                && !reach.is_per_schema;
            let depth = name.parts.len() - 1 - usize::from(is_database_wide);
            for container in self
                .containers(name, selection.kind, depth, &reach.search)
                .into_iter()
                .flatten()
            {
                if self.is_wholly_excepted(reach, container) || self.is_out_of_scope(container) {
                    continue;
                }
                if !is_database_wide {
                    self.set_default(reach, selection, container);
                } else if rule.verb == Verb::Revoke {
                    self.end_database_default(reach, selection, container);
                } else if self.leaves_schemas_out(reach, container) {
                    self.set_default_in_each_schema(reach, selection, container);
                } else {
                    self.set_default(reach, selection, container);
                }
            }
        }
    }

    /// Asks for what the rule says of new objects in one database or schema.
    fn set_default(&mut self, reach: &Reach<'_>, selection: &Selection, container: ObjectId) {
        let creators = self.creators(reach, container);
        let futures: Vec<_> = creators
            .into_iter()
            .map(|by| self.state.future(container, selection.kind, by))
            .collect();
        let clause = self.default_clause(reach, selection, container, reach.effect());
        if matches!(clause.effect, Effect::Grant { .. }) {
            let names = self.single_exceptions(reach, selection, container);
            if !names.is_empty() {
                let (principals, futures) = (clause.principals.clone(), futures.clone());
                self.wanted.future_exceptions.push(FutureException {
                    rule: clause.span,
                    principals,
                    futures,
                    names,
                });
            }
        }
        self.wanted.attach(clause, futures);
    }

    /// A database's default would reach the schemas that are left out too.
    fn set_default_in_each_schema(
        &mut self,
        reach: &Reach<'_>,
        selection: &Selection,
        database: ObjectId,
    ) {
        let mut excepts_a_schema = false;
        for schema in self.schemas_of(database) {
            if self.is_wholly_excepted(reach, schema) {
                excepts_a_schema = true;
            } else if !self.is_out_of_scope(schema) {
                self.set_default(reach, selection, schema);
            }
        }
        // The rule may have set the database's default before it had the exception, or before it expired.
        if reach.is_expired {
            self.attach_to_existing_default(reach, selection, database, reach.effect());
        } else if excepts_a_schema {
            self.attach_to_existing_default(reach, selection, database, WITHDRAW);
        }
    }

    /// A schema's own default would outlast the database's, so it goes too. A schema that is left out keeps both.
    fn end_database_default(
        &mut self,
        reach: &Reach<'_>,
        selection: &Selection,
        database: ObjectId,
    ) {
        self.set_default(reach, selection, database);
        for schema in self.schemas_of(database) {
            if self.is_out_of_scope(schema) {
                continue;
            }
            if self.is_wholly_excepted(reach, schema) {
                for creator in self.creators(reach, schema) {
                    self.state.future(schema, selection.kind, creator);
                }
                self.attach_to_existing_default(reach, selection, schema, Effect::Spare);
            } else {
                let withdraw = Effect::Withdraw {
                    option_only: reach.rule.grant_option,
                };
                self.attach_to_existing_default(reach, selection, schema, withdraw);
            }
        }
    }

    fn attach_to_existing_default(
        &mut self,
        reach: &Reach<'_>,
        selection: &Selection,
        container: ObjectId,
        effect: Effect,
    ) {
        let creators = self.creators(reach, container).into_iter();
        let futures: Vec<_> = creators
            .filter_map(|by| self.state.find_future(container, selection.kind, by))
            .collect();
        if !futures.is_empty() {
            let clause = self.default_clause(reach, selection, container, effect);
            self.wanted.attach(clause, futures);
        }
    }

    fn default_clause(
        &mut self,
        reach: &Reach<'_>,
        selection: &Selection,
        container: ObjectId,
        effect: Effect,
    ) -> Clause {
        Clause {
            principals: self.who(reach, self.schema_for(reach, container)),
            privileges: self.privileges(reach.rule, selection, selection.kind),
            effect,
            span: reach.rule.span,
        }
    }

    /// Whose new objects the rule covers. `None` is anybody's, in a system whose defaults have no creator.
    fn creators(&mut self, reach: &Reach<'_>, container: ObjectId) -> Vec<Option<PrincipalId>> {
        if self.state.vocabulary.defaults != Defaults::PerCreator {
            return vec![None];
        }
        let schema = self
            .schema_for(reach, container)
            .map(|schema| self.state.object(schema).name().to_owned());
        let mut creators = Vec::new();
        for creator in reach.rule.created_by.iter() {
            creators.extend(
                self.bystander(creator, schema.as_deref(), reach.search.miss)
                    .map(Some),
            );
        }
        creators
    }

    /// The schemas of a database, other than the system's own and those that could not be read.
    fn schemas_of(&self, database: ObjectId) -> Vec<ObjectId> {
        let mut schemas = self.state.children(Some(database)).to_vec();
        schemas.retain(|&id| {
            let object = self.state.object(id);
            Some(object.kind) == self.state.vocabulary.schema
                && matches!(object.presence, Presence::Ordinary | Presence::ExactOnly)
        });
        schemas
    }

    /// Whether `name` stands for all that a schema holds, as `hr.*` does.
    fn empties(&self, name: &Name, schema: ObjectId) -> bool {
        Some(self.state.object(schema).kind) == self.state.vocabulary.schema
            && is_whole_schema(name, self.schema_parts())
            && self.leads_into(name, schema)
    }

    fn schema_parts(&self) -> usize {
        self.state
            .vocabulary
            .schema
            .map_or(0, |kind| self.state.vocabulary.parts(kind))
    }

    /// Whether the rule leaves out the container, or all that it holds.
    pub fn is_wholly_excepted(&self, reach: &Reach<'_>, container: ObjectId) -> bool {
        self.is_excepted(reach, container)
            || reach
                .rule
                .except
                .iter()
                .any(|name| self.empties(name, container))
    }

    /// The same for the scope.
    pub fn is_out_of_scope(&self, container: ObjectId) -> bool {
        !self.wanted.is_in_scope(container)
            || self
                .rules
                .scope
                .except
                .iter()
                .any(|name| self.empties(name, container))
    }

    /// Whether the rule or the scope leaves out a schema of the database, or would leave out one that is made later.
    fn leaves_schemas_out(&self, reach: &Reach<'_>, database: ObjectId) -> bool {
        let (scope, parts) = (&self.rules.scope, self.schema_parts());
        let takes_every_schema = |name: &Name| {
            matches!(name.parts.last(), Some(Part::Any))
                && (name.parts.len() == 1 || self.leads_into(name, database))
        };
        if scope
            .schemas
            .as_ref()
            .is_some_and(|schemas| !schemas.iter().any(takes_every_schema))
        {
            return true;
        }
        let schemas = self.schemas_of(database);
        reach.rule.except.iter().chain(&scope.except).any(|name| {
            if !self.leads_into(name, database)
                || (name.parts.len() != parts && !is_whole_schema(name, parts))
            {
                return false;
            }
            // An exact name in the scope may be a database's.
            match name.parts[parts - 1].exact() {
                Some(exact) => schemas
                    .iter()
                    .any(|&id| self.state.object(id).name() == exact),
                None => true,
            }
        })
    }

    /// What is left out within the container one by one, which a default cannot tell from the rest.
    fn single_exceptions(
        &self,
        reach: &Reach<'_>,
        selection: &Selection,
        container: ObjectId,
    ) -> Vec<String> {
        let (state, vocabulary) = (&*self.state, &*self.state.vocabulary);
        let kinds: &[KindId] = &vocabulary.selectors[selection.selector].kinds;
        let is_of_kind = |id: &ObjectId| kinds.contains(&state.object(*id).kind);
        let databases: Vec<_> = state
            .self_and_containers(container)
            .last()
            .into_iter()
            .collect();
        let mut names = Vec::new();
        for name in reach.rule.except.iter().chain(&self.rules.scope.except) {
            let is_single = name.parts.len() == vocabulary.parts(selection.kind)
                && !is_whole_schema(name, self.schema_parts())
                && self.leads_into(name, container);
            if is_single
                && (!name.is_exact()
                    || self.anything_named(name, &databases).iter().any(is_of_kind))
            {
                names.push(name.spell(vocabulary));
            }
        }
        for id in self
            .closed_parents(reach, container)
            .into_iter()
            .filter(is_of_kind)
        {
            names.push(format!("new partitions of {}", state.path(id)));
        }
        names
    }

    /// The tables whose partitions the rule does not give, and whose next partition may be made in the container.
    fn closed_parents(&self, reach: &Reach<'_>, container: ObjectId) -> BTreeSet<ObjectId> {
        let (state, partitions) = (&*self.state, &self.state.partitions);
        let is_guarded = |id| !reach.rule.partitions && partitions.is_secured(id);
        let is_left_out = |id| self.is_excepted(reach, id) || !self.wanted.is_in_scope(id);
        let mut parents = BTreeSet::new();
        for schema in self.schemas_of(container).into_iter().chain([container]) {
            for &id in state
                .children(Some(schema))
                .iter()
                .filter(|&&id| state.object(id).presence != Presence::Follower)
            {
                if is_guarded(id) {
                    parents.insert(id);
                }
                for parent in partitions.ancestors(id) {
                    if is_guarded(parent) || (is_left_out(parent) && is_left_out(id)) {
                        parents.insert(parent);
                    }
                }
            }
        }
        parents
    }

    /// Ending a database's default must not end it in the schemas that are out of scope. This adds their own defaults
    /// to the state, so that the diff can move it there.
    pub fn prepare_kept_defaults(&mut self) {
        for database in self.all_databases() {
            let mut outside = self.schemas_of(database);
            outside.retain(|&schema| self.is_out_of_scope(schema));
            for wide in self.state.named(Some(database), "").collect::<Vec<_>>() {
                let (kind, creator) = (self.state.object(wide).kind, self.state.object(wide).owner);
                let gives = self
                    .state
                    .entries(wide)
                    .iter()
                    .any(|entry| Some(entry.grantee) != creator);
                if gives && self.state.is_in_schema(wide) {
                    for &schema in &outside {
                        self.state.future(schema, kind, creator);
                    }
                }
            }
        }
    }
}

/// Whether `name` is a schema's name, of `schema_parts` parts, and then `*`.
fn is_whole_schema(name: &Name, schema_parts: usize) -> bool {
    name.parts.len() == schema_parts + 1
        && matches!(name.parts.last(), Some(Part::Any))
        && name.arguments == Arguments::Unstated
}
