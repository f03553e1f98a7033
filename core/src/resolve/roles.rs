//! Who is managed: the roles that a policy declares, and those that its scope claims.

use std::collections::BTreeMap;

use super::Resolver;
use super::find::{Purpose, Search};
use super::missing::IfMissing;
use crate::model::{Attributes, KindId, ObjectId, Origin, Presence, PrincipalId, PrincipalKind};
use crate::problems::Problem;
use crate::rules::{Name, Placeholder, Role, RoleKind, Unlisted};
use crate::source::Span;
use crate::wanted::Management;

/// A declared role, or one of those that a role with a placeholder stands for.
pub(super) struct RoleInstance<'a> {
    pub role: &'a Role,
    pub id: PrincipalId,
    /// What its placeholders stand for.
    pub container: Option<ObjectId>,
}

impl<'a> Resolver<'a> {
    /// Records how each principal is managed, and then the memberships that `roles` states.
    pub fn resolve_roles(&mut self) {
        let instances = self.role_instances();
        self.claim_by_scope();
        let mut in_order = Vec::from_iter(&instances);
        // A role that is declared in full overrides what one with a placeholder says of it. A user
        // comes last, since it keeps whatever management it has by then.
        in_order.sort_by_key(|instance| {
            let role = instance.role;
            let is_in_full = self.placeholder_in(&role.name.value).is_none();
            (matches!(role.kind, RoleKind::User), is_in_full)
        });
        for instance in in_order {
            self.declare(instance);
        }
        for account in &self.rules.offboarded {
            let id = self.state.intern(&account.value);
            self.wanted.offboard(id, account.span);
        }
        if let Some(logins) = &self.rules.logins {
            self.declare_logins(logins, &instances);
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
        if let Some(logins) = &self.rules.logins {
            self.resolve_logins(logins);
        }
        self.check_takeovers(&instances);
    }

    fn role_instances(&mut self) -> Vec<RoleInstance<'a>> {
        let mut databases = self.all_databases();
        databases.retain(|&id| self.wanted.is_in_scope(id));
        let mut instances = Vec::new();
        for role in &self.rules.roles {
            for container in self.containers_of_role(role, &databases) {
                if let Some(id) = self.principal_named(&role.name, container) {
                    instances.push(RoleInstance {
                        role,
                        id,
                        container,
                    });
                }
            }
        }
        instances
    }

    /// The schemas or the databases that the role has an instance for, in the order of their names.
    /// A role with neither `for_schemas` nor `for_databases` has one, for no container.
    fn containers_of_role(&self, role: &Role, databases: &[ObjectId]) -> Vec<Option<ObjectId>> {
        let Some(containers) = &role.containers else {
            return vec![None];
        };
        let Some(kind) = containers.placeholder.kind(&self.state.vocabulary) else {
            return Vec::new();
        };
        // Schemas of one name in several databases share their role, unless it tells those apart.
        let mut names = std::iter::once(&role.name).chain(role.written_names());
        let is_per_database = names.any(|name| name.value.contains(Placeholder::Database.text()));
        let mut by_name = BTreeMap::new();
        for name in &containers.names {
            for id in self.find_containers_called(name, kind, databases) {
                let database =
                    is_per_database.then(|| self.state.object(self.outermost(id)).name());
                by_name.insert((database, self.state.object(id).name()), id);
            }
        }
        by_name.into_values().map(Some).collect()
    }

    /// What a name in `for_schemas` or `for_databases` stands for. An exact schema must be in some
    /// database, and need not be in all.
    fn find_containers_called(
        &self,
        name: &Name,
        kind: KindId,
        databases: &[ObjectId],
    ) -> Vec<ObjectId> {
        let search = Search {
            databases,
            if_missing: IfMissing::Silent,
            purpose: Purpose::Change,
        };
        let mut found = Vec::new();
        for parent in self.find_containers(name, kind, name.parts.len() - 1, &search) {
            found.extend(self.find_in(parent, name, &[kind], &[], &search));
        }
        let is_database = self.state.vocabulary.is_database(kind);
        // As in a rule, a pattern passes over a database that comes from elsewhere.
        if is_database && !name.is_exact() {
            found.retain(|&id| self.state.object(id).presence != Presence::ExactOnly);
        }
        if found.is_empty() && name.is_exact() {
            let problem = if is_database {
                self.no_such("database", name, databases, None)
            } else {
                self.no_such("schema", name, &self.all_schemas(databases), None)
            };
            self.problems.error(problem);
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
            let pattern = match principal.kind {
                PrincipalKind::Role => scope.managing_pattern(dialect, &principal.name),
                PrincipalKind::User => scope.managing_user_pattern(dialect, &principal.name),
                PrincipalKind::Share | PrincipalKind::Consumer => None,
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
        let &RoleInstance {
            role,
            id,
            container,
        } = instance;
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
            RoleKind::User => {
                let attributes = role.attributes.clone();
                return self.wanted.declare_user(self.state, id, attributes, span);
            }
            RoleKind::Absent { reassign_to } => {
                let reassign_to = match reassign_to {
                    Some(heir) => self.principal_named(heir, container),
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
