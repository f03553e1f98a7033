//! The defaults for future objects that a rule sets or ends.
//!
//! A default belongs to a schema or to a whole database, and cannot leave anything out. So where a
//! rule's defaults go depends on what the rule and the scope leave out. Say a database has the
//! schemas `sales` and `hr`, and a rule with `future: true` is about tables:
//!
//! | Rule | The database's default | That of `sales` | That of `hr` |
//! |---|---|---|---|
//! | grant on `sales.*` | | granted | |
//! | grant on `*.*` | granted | | |
//! | grant on `*.*` except `hr.*` | withdrawn, if it exists | granted | |
//! | revoke on `*.*` | revoked | withdrawn, if it exists | withdrawn, if it exists |
//! | revoke on `*.*` except `hr.*` | revoked | withdrawn, if it exists | spared |
//!
//! In the last row, `hr` is to go on getting what the database's default gave. Its own default is
//! therefore added to the state, and the diff moves the grant there.
//!
//! A grant on `sales.*` except `sales.cards` sets the default of `sales` all the same, which
//! [`future_exceptions`](super::future_exceptions) notes. In a system with no schemas, a database
//! has the place of `sales` in the first row.

use super::Resolver;
use super::context::RuleContext;
use crate::model::{Defaults, ObjectId, Presence, PrincipalId};
use crate::rules::{NamePart, Placeholder, RuleKind, Selection};
use crate::wanted::{Clause, Effect, FutureException};

impl Resolver<'_> {
    pub fn resolve_defaults(&mut self, context: &RuleContext<'_>, selection: &Selection) {
        let rule = context.rule;
        for name in &selection.names {
            // A profile and `{schema}` are about each schema on its own.
            let is_database_wide = self.state.vocabulary.is_in_schema(selection.kind)
                && matches!(&*name.parts, [.., NamePart::Any, _])
                && !rule.has_profile
                && context.placeholder != Some(Placeholder::Schema);
            let parts_within = if is_database_wide { 2 } else { 1 };
            let depth = name.parts.len() - parts_within;

            let containers = self.find_containers(name, selection.kind, depth, &context.search);
            for container in containers.into_iter().flatten() {
                if self.is_wholly_excepted(context, container)
                    || self.is_wholly_out_of_scope(container)
                {
                    continue;
                }
                if is_database_wide && rule.verb == RuleKind::Revoke {
                    self.end_database_default(context, selection, container);
                } else if is_database_wide && self.leaves_schemas_out(context, container) {
                    self.set_default_in_each_schema(context, selection, container);
                } else {
                    self.set_default(context, selection, container);
                }
            }
        }
    }

    /// Records what the rule asks of new objects in one database or schema.
    fn set_default(
        &mut self,
        context: &RuleContext<'_>,
        selection: &Selection,
        container: ObjectId,
    ) {
        let mut defaults = Vec::new();
        for creator in self.creators(context, container) {
            defaults.push(self.state.future(container, selection.kind, creator));
        }
        let clause = self.clause_for_all_in(context, selection, container, context.effect());
        let sets_owner = context.rule.verb == RuleKind::Own;
        if sets_owner {
            let presence = Presence::FutureOwner;
            defaults = vec![
                self.state
                    .stand_in(Some(container), selection.kind, presence),
            ];
        }
        if clause.effect.grants() {
            let names = self.exceptions_within(context, selection, container);
            if !names.is_empty() {
                self.wanted.future_exceptions.push(FutureException {
                    rule: clause.span,
                    principals: clause.principals.clone(),
                    futures: defaults.clone(),
                    names,
                });
            }
        }
        if !sets_owner {
            return self.wanted.attach(clause, defaults);
        }
        for owner in clause.principals {
            self.want_owner(context.rule, owner, &defaults);
        }
    }

    /// Stands in for a database's default, which would reach the schemas that are left out too.
    fn set_default_in_each_schema(
        &mut self,
        context: &RuleContext<'_>,
        selection: &Selection,
        database: ObjectId,
    ) {
        let mut excepts_a_schema = false;
        for schema in self.user_schemas(database) {
            if self.is_wholly_excepted(context, schema) {
                excepts_a_schema = true;
            } else if !self.is_wholly_out_of_scope(schema) {
                self.set_default(context, selection, schema);
            }
        }
        // The rule may have set the database's default before it had the exception, or before it
        // expired.
        if context.is_expired {
            self.attach_to_existing_default(context, selection, database, context.effect());
        } else if excepts_a_schema && context.rule.verb == RuleKind::Grant {
            let withdraw = Effect::Withdraw { option_only: false };
            self.attach_to_existing_default(context, selection, database, withdraw);
        }
    }

    /// A schema's own default would outlast the database's, so it goes too. A schema that is left
    /// out keeps what both gave.
    fn end_database_default(
        &mut self,
        context: &RuleContext<'_>,
        selection: &Selection,
        database: ObjectId,
    ) {
        self.set_default(context, selection, database);
        for schema in self.user_schemas(database) {
            if self.is_wholly_out_of_scope(schema) {
                continue;
            }
            if self.is_wholly_excepted(context, schema) {
                for creator in self.creators(context, schema) {
                    self.state.future(schema, selection.kind, creator);
                }
                self.attach_to_existing_default(context, selection, schema, Effect::Spare);
            } else {
                let withdraw = Effect::Withdraw {
                    option_only: context.rule.grant_option,
                };
                self.attach_to_existing_default(context, selection, schema, withdraw);
            }
        }
    }

    fn attach_to_existing_default(
        &mut self,
        context: &RuleContext<'_>,
        selection: &Selection,
        container: ObjectId,
        effect: Effect,
    ) {
        let mut defaults = Vec::new();
        for creator in self.creators(context, container) {
            if let Some(default) = self.state.find_future(container, selection.kind, creator) {
                defaults.push(default);
            }
        }
        if !defaults.is_empty() {
            let clause = self.clause_for_all_in(context, selection, container, effect);
            self.wanted.attach(clause, defaults);
        }
    }

    /// The rule's clause for all that `container` holds.
    pub fn clause_for_all_in(
        &mut self,
        context: &RuleContext<'_>,
        selection: &Selection,
        container: ObjectId,
        effect: Effect,
    ) -> Clause {
        let placeholder = self.placeholder_container(context, container);
        Clause {
            principals: self.principals_of(context, placeholder),
            privileges: self.privileges(context.rule, selection, selection.kind),
            effect,
            span: context.rule.span,
        }
    }

    /// Whose new objects the rule covers. `None` is anybody's, in a system whose defaults have no
    /// creator.
    fn creators(
        &mut self,
        context: &RuleContext<'_>,
        container: ObjectId,
    ) -> Vec<Option<PrincipalId>> {
        if self.state.vocabulary.defaults != Defaults::PerCreator {
            return vec![None];
        }
        let placeholder = self.placeholder_container(context, container);
        let mut creators = Vec::new();
        for name in context.rule.created_by.iter() {
            if let Some(id) = self.existing_principal(name, placeholder, context.search.if_missing)
            {
                creators.push(Some(id));
            }
        }
        creators
    }

    /// The schemas of a database, other than the system's own and those that could not be read.
    pub fn user_schemas(&self, database: ObjectId) -> Vec<ObjectId> {
        let mut schemas = self.all_schemas(&[database]);
        schemas.retain(|&id| {
            let presence = self.state.object(id).presence;
            matches!(presence, Presence::Ordinary | Presence::ExactOnly)
        });
        schemas
    }

    /// Whether the rule or the scope leaves out a schema of the database, or would leave out one
    /// that is made later.
    fn leaves_schemas_out(&self, context: &RuleContext<'_>, database: ObjectId) -> bool {
        let scope = &self.rules.scope;
        if let Some(listed) = &scope.schemas
            && !listed
                .iter()
                .any(|name| self.is_every_schema(name, Some(database)))
        {
            return true;
        }
        let schemas = self.user_schemas(database);
        let schema_parts = self.table_container_parts();
        for name in context.rule.except.iter().chain(&scope.except) {
            let is_whole_schema = name.parts.len() == schema_parts || self.is_all_contents(name);
            if !is_whole_schema || !self.leads_into(name, database) {
                continue;
            }
            // An exact name counts only if there is such a schema, since in the scope it may be a
            // database's.
            let part = &name.parts[schema_parts - 1];
            if part.exact().is_none() || schemas.iter().any(|&id| self.is_called(id, part)) {
                return true;
            }
        }
        false
    }

    /// Ending a database's default must not end it in the schemas that are out of scope. This adds
    /// their own defaults to the state, so that the diff can move it there.
    pub fn prepare_kept_defaults(&mut self) {
        for database in self.all_databases() {
            let mut outside = self.user_schemas(database);
            outside.retain(|&schema| self.is_wholly_out_of_scope(schema));
            // A default's name is empty, and its owner is the creator.
            let mut defaults: Vec<_> = self.state.named(Some(database), "").collect();
            defaults.retain(|&id| self.state.object(id).is_future());
            for default in defaults {
                let kind = self.state.object(default).kind;
                let creator = self.state.object(default).owner;
                let entries = self.state.entries(default);
                let gives_to_others = entries.iter().any(|entry| Some(entry.grantee) != creator);
                if gives_to_others && self.state.is_in_schema(default) {
                    for &schema in &outside {
                        self.state.future(schema, kind, creator);
                    }
                }
            }
        }
    }
}
