//! Who is managed: the roles that a policy declares, and those that its scope claims.

use std::collections::BTreeMap;

use super::Resolver;
use super::find::{Purpose, Search};
use super::missing::IfMissing;
use crate::model::{Attributes, ObjectId, Origin, PrincipalId};
use crate::problems::Problem;
use crate::rules::{Name, Role, RoleKind, SCHEMA_PLACEHOLDER, Unlisted};
use crate::source::Span;
use crate::wanted::Management;

/// A declared role, or one of those that a `{schema}` role stands for.
pub(super) struct RoleInstance<'a> {
    pub role: &'a Role,
    pub id: PrincipalId,
    /// What `{schema}` stands for.
    pub schema: Option<ObjectId>,
}

impl RoleInstance<'_> {
    fn is_from_template(&self) -> bool {
        self.role.name.value.contains(SCHEMA_PLACEHOLDER)
    }
}

impl<'a> Resolver<'a> {
    /// Records how each principal is managed, and then the memberships that `roles` states.
    pub fn resolve_roles(&mut self) {
        let instances = self.role_instances();
        self.claim_by_scope();
        // A role that is declared in full overrides what a `{schema}` role says of it.
        for instance in &instances {
            if instance.is_from_template() {
                self.declare(instance);
            }
        }
        for instance in &instances {
            if !instance.is_from_template() {
                self.declare(instance);
            }
        }
        for account in &self.rules.offboarded {
            let id = self.state.intern(&account.value);
            self.wanted.offboard(id, account.span);
        }

        for instance in &instances {
            match self.wanted.management(instance.id) {
                Management::OtherTeams | Management::Offboarded(_) => continue,
                Management::Absent {
                    reassign_to: Some(heir),
                    span,
                } => self.check_heir(instance.id, heir, span),
                Management::External => {
                    self.check_will_exist(instance.id, instance.role.name.span, IfMissing::Error);
                }
                _ => {}
            }
            self.resolve_memberships(instance);
        }
    }

    fn role_instances(&mut self) -> Vec<RoleInstance<'a>> {
        let mut databases = self.all_databases();
        databases.retain(|&id| self.wanted.is_in_scope(id));
        let mut instances = Vec::new();
        for role in &self.rules.roles {
            for schema in self.schemas_of_role(role, &databases) {
                if let Some(id) = self.principal_named(&role.name, schema) {
                    instances.push(RoleInstance { role, id, schema });
                }
            }
        }
        instances
    }

    /// The schemas that the role has an instance for, in the order of their names. A role with no
    /// `for_schemas` has one, for no schema.
    fn schemas_of_role(&self, role: &Role, databases: &[ObjectId]) -> Vec<Option<ObjectId>> {
        if role.for_schemas.is_empty() {
            return vec![None];
        }
        // Schemas of one name in several databases share their role.
        let mut by_name = BTreeMap::new();
        for name in &role.for_schemas {
            for schema in self.find_schemas(name, databases) {
                by_name.insert(self.state.object(schema).name(), schema);
            }
        }
        by_name.into_values().map(Some).collect()
    }

    /// What a name in `for_schemas` stands for. An exact one must be in some database, and need not
    /// be in all.
    fn find_schemas(&self, name: &Name, databases: &[ObjectId]) -> Vec<ObjectId> {
        let Some(kind) = self.state.vocabulary.schema else {
            return Vec::new();
        };
        let search = Search {
            databases,
            if_missing: IfMissing::Silent,
            purpose: Purpose::Change,
        };
        let mut found = Vec::new();
        for parent in self.find_containers(name, kind, name.parts.len() - 1, &search) {
            found.extend(self.find_in(parent, name, &[kind], &[], &search));
        }
        if found.is_empty() && name.is_exact() {
            let candidates = self.all_schemas(databases);
            self.problems
                .error(self.no_such("schema", name, &candidates, None));
        }
        found
    }

    /// Applies the patterns of `scope.roles`, `scope.users` and `scope.except_roles`.
    fn claim_by_scope(&mut self) {
        let state = &*self.state;
        let scope = &self.rules.scope;
        let dialect = &*self.rules.dialect;
        for (id, principal) in state.principals() {
            if scope.excepting_pattern(dialect, &principal.name).is_some() {
                self.wanted.set_management(id, Management::OtherTeams);
                continue;
            }
            let is_ordinary = principal.exists && principal.origin == Origin::Ordinary;
            if !is_ordinary || Some(id) == state.login || Some(id) == state.everyone {
                continue;
            }
            let pattern = if principal.is_user() {
                scope.managing_user_pattern(dialect, &principal.name)
            } else {
                scope.managing_pattern(dialect, &principal.name)
            };
            let Some(span) = pattern else {
                continue;
            };
            self.wanted.set_management(id, Management::Managed(span));
            // Declaring the role, which comes next, replaces this.
            if scope.unlisted == Unlisted::Disable && principal.is("login") && !principal.is_user()
            {
                let disabled = Attributes::from([("login".into(), "false".to_owned())]);
                self.wanted.attributes.insert(id, disabled);
            }
        }
    }

    fn declare(&mut self, instance: &RoleInstance<'_>) {
        let &RoleInstance { role, id, schema } = instance;
        if self.wanted.management(id) == Management::OtherTeams {
            return;
        }
        let span = role.name.span;
        self.wanted.attributes.remove(&id);
        let management = match &role.kind {
            RoleKind::Managed => {
                if let Err(why) = self.rules.dialect.check_managed(self.state.name(id)) {
                    self.problems.error(Problem::new(span, why));
                }
                self.wanted.attributes.insert(id, role.attributes.clone());
                Management::Managed(span)
            }
            RoleKind::External => Management::External,
            RoleKind::Absent { reassign_to } => {
                let reassign_to = match reassign_to {
                    Some(heir) => self.principal_named(heir, schema),
                    None => None,
                };
                Management::Absent { span, reassign_to }
            }
        };
        self.wanted.set_management(id, management);
    }

    /// Checks that `heir` can take over what a role owns, if that role is still to be dropped.
    fn check_heir(&self, dropped: PrincipalId, heir: PrincipalId, span: Span) {
        if !self.state.principal(dropped).exists
            || !self.check_will_exist(heir, span, IfMissing::Error)
        {
            return;
        }
        if self.wanted.is_offboarded(heir) || Some(heir) == self.state.everyone {
            let message = format!(
                "`{}` cannot take over what `{}` owns",
                self.state.name(heir),
                self.state.name(dropped)
            );
            let help = "name a role that stays in `reassign_to`";
            self.problems.error(Problem::new(span, message).help(help));
        }
    }
}
