//! Reading `roles`.

use rustc_hash::FxHashMap;

use super::Reader;
use crate::model::PrincipalKind;
use crate::problems::Problem;
use crate::rules::role::Containers;
use crate::rules::{Declared, Placeholder, Role, RoleKind, Scope};
use crate::source::{Span, Spanned};
use crate::yaml::{Fields, Key, Node, ValueType};

const ROLES: Key = Key::new("roles", ValueType::MapOrNothing, "A role.")
    .by_name("Roles by name. Each is managed unless it is `external`.");

// The keys of a role, beside the dialect's own.
const EXTERNAL: Key = Key::flag(
    "external",
    "Someone else's role: it must exist, and loses only what `revoke` names.",
);
pub(crate) const ABSENT: Key = Key::flag("absent", "Drops the role.");
const REASSIGN_TO: Key = Key::text("reassign_to", "Who gets what an `absent` role owns.");
const FOR_SCHEMAS: Key = Key::texts(
    Placeholder::Schema.key(),
    "Makes one role for each matching schema, which `{schema}` stands for.",
);
const FOR_DATABASES: Key = Key::texts(
    Placeholder::Database.key(),
    "Makes one role for each matching database, which `{database}` stands for.",
);

impl Reader<'_> {
    /// The entries of `roles`, and then those that the backend has `declared`.
    pub(super) fn roles(
        &self,
        target: &mut Fields<'_>,
        declared: Vec<Declared>,
        scope: &Scope,
    ) -> Vec<Role> {
        let mut roles = Vec::new();
        for (key, body) in target.entries(ROLES) {
            match self.principal(&key) {
                Some(name) => roles.push(self.role(name, key.value, body)),
                // The body of a role with a wrong name is still checked.
                None => {
                    let nameless = Spanned {
                        value: String::new(),
                        span: key.span,
                    };
                    self.role(nameless, key.value, body);
                }
            }
        }
        for each in declared {
            let mut role = Role::new(each.name);
            role.attributes = each.attributes;
            if each.is_external {
                role.kind = RoleKind::External;
            } else if self.dialect.kind_of(&role.name.value) == PrincipalKind::User {
                role.kind = RoleKind::User;
            }
            roles.push(role);
        }
        self.check_declared_once(&roles);
        for role in &roles {
            self.check_role(role, scope);
        }
        roles
    }

    /// YAML catches a repeated key, but not `Reader` beside `reader`. A user may also have an entry
    /// under `roles`, which states its memberships.
    fn check_declared_once(&self, roles: &[Role]) {
        let mut of_roles: FxHashMap<&str, Span> = FxHashMap::default();
        let mut of_users: FxHashMap<&str, Span> = FxHashMap::default();
        for role in roles {
            let name = &role.name;
            let declared = match role.kind {
                RoleKind::User => &mut of_users,
                _ => &mut of_roles,
            };
            if let Some(first) = declared.insert(&name.value, name.span) {
                let kind = self.dialect.kind_of(&name.value).name();
                let message = format!("{kind} `{}` is declared twice", name.value);
                let problem = Problem::new(name.span, message);
                self.problems
                    .error(problem.related(first, "first declared here"));
            }
        }
    }

    fn check_role(&self, role: &Role, scope: &Scope) {
        let name = &role.name;
        let sample = Placeholder::fill_with_sample(&name.value, &self.vocabulary);
        let checked = match role.kind {
            RoleKind::Managed => self.dialect.check_managed(&sample),
            RoleKind::Absent { .. } if self.dialect.kind_of(&sample) == PrincipalKind::Share => {
                Err("a share is never dropped; take its grants out of the policy".to_owned())
            }
            RoleKind::Absent { .. } => self.dialect.check_managed(&sample),
            RoleKind::External | RoleKind::User => Ok(()),
        };
        if let Err(message) = checked {
            self.report(name.span, message);
        }
        for other in role.linked_names() {
            self.check_not_another_teams(other, scope);
        }
        self.check_not_another_teams(name, scope);
    }

    fn role(&self, name: Spanned<String>, written_name: &str, body: &Node) -> Role {
        let mut role = Role::new(name);
        if !body.is_empty() {
            let mut fields = body.fields("a role", self.problems);
            self.read_role_keys(&mut role, &mut fields);
            self.read_requestable(&mut role, written_name, &mut fields);
        }
        self.check_placeholders(&role);
        role
    }

    fn read_role_keys(&self, role: &mut Role, fields: &mut Fields<'_>) {
        let is_external = fields.is_on(EXTERNAL);
        let is_absent = fields.is_on(ABSENT);
        let mut reassign_to = None;
        if self.has_owners()
            && let Some(text) = fields.text(REASSIGN_TO)
        {
            reassign_to = self.principal(&text);
        }
        role.attributes = self.dialect.attributes(fields);
        self.read_containers(role, fields);
        self.read_memberships(role, fields);

        let span = role.name.span;
        let has_attributes = !role.attributes.is_empty();
        let has_memberships = !role.member_of.is_empty() || !role.members.is_empty();
        if is_external && is_absent {
            self.report(
                span,
                "an external role is someone else's, so it cannot be `absent`",
            );
        } else if is_external && has_attributes {
            self.report(
                span,
                "an external role is someone else's, so it takes no attributes",
            );
        } else if is_absent && (has_attributes || has_memberships) {
            self.report(span, "an `absent` role takes no attributes or memberships");
        } else if !is_absent && reassign_to.is_some() {
            self.report(span, "`reassign_to` needs `absent: true`");
        }
        if is_absent {
            role.kind = RoleKind::Absent { reassign_to };
        } else if is_external {
            role.kind = RoleKind::External;
        }
    }

    fn read_containers(&self, role: &mut Role, fields: &mut Fields<'_>) {
        for &placeholder in Placeholder::all(&self.vocabulary) {
            let Some(kind) = placeholder.kind(&self.vocabulary) else {
                continue;
            };
            let key = match placeholder {
                Placeholder::Schema => FOR_SCHEMAS,
                Placeholder::Database => FOR_DATABASES,
            };
            let Some(node) = fields.get(key) else {
                continue;
            };
            let names = self.names(node, Some(kind));
            if role.containers.is_some() {
                self.report_with_help(
                    node.span(),
                    "a role has `for_schemas` or `for_databases`, not both",
                    "keep `for_schemas`: `{database}` then stands for each schema's database",
                );
            } else if !names.is_empty() {
                role.containers = Some(Containers { placeholder, names });
            }
        }
    }

    /// A placeholder goes together with the key that says what it stands for.
    fn check_placeholders(&self, role: &Role) {
        let given = role.containers.as_ref().map(|each| each.placeholder);
        let in_name = self.placeholder_in(&role.name.value);
        if let Some(needed) = in_name
            && given < in_name
        {
            let (text, key, noun) = (needed.text(), needed.key(), needed.noun());
            return self.report_with_help(
                role.name.span,
                format!("a role with `{text}` in its name needs `{key}`"),
                format!("list the {noun}s that get such a role, as in `{key}: [\"tenant_*\"]`"),
            );
        }
        // A role with a fixed name may still be linked to a role of each container.
        let mut is_used = in_name.is_some();
        for name in role.written_names() {
            let Some(needed) = self.placeholder_in(&name.value) else {
                continue;
            };
            if given < Some(needed) {
                let message = format!("`{}` needs `{}` on this role", needed.text(), needed.key());
                return self.report(name.span, message);
            }
            is_used = true;
        }
        if !is_used && let Some(Containers { placeholder, names }) = &role.containers {
            let (key, text) = (placeholder.key(), placeholder.text());
            self.report(
                names[0].span,
                format!("`{key}` needs `{text}` in the role's name"),
            );
        }
    }
}
