//! `roles`: who is managed, and who is a member of what.

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::{Name, Reader, Rule, SCHEMA_PLACEHOLDER, Scope, Verb};
use crate::model::Attributes;
use crate::model::Logins;
use crate::model::Memberships;
use crate::problems::Problem;
use crate::source::{Span, Spanned};
use crate::words::did_you_mean;
use crate::yaml::{Fields, Node};

pub(crate) enum RoleKind {
    Managed,
    External,
    Absent {
        reassign_to: Option<Spanned<String>>,
    },
}

/// One end of a membership, as the other end states it.
#[derive(Clone)]
pub(crate) struct Link {
    pub other: Spanned<String>,
    pub admin: bool,
    pub inherit: Option<bool>,
    pub set: Option<bool>,
    pub expires: Option<Timestamp>,
}

pub(crate) struct Role {
    pub name: Spanned<String>,
    pub kind: RoleKind,
    pub attributes: Attributes,
    pub for_schemas: Vec<Name>,
    pub member_of: Vec<Link>,
    pub members: Vec<Link>,
    /// Whether `members` is the whole list of the roles in it, and of the users in it.
    pub lists_roles: bool,
    pub lists_users: bool,
}

impl Reader<'_> {
    pub fn roles(&self, node: Option<&Node>, scope: &Scope) -> Vec<Role> {
        let mut declared: FxHashMap<String, Span> = FxHashMap::default();
        let mut roles = Vec::new();
        for (key, body) in node
            .into_iter()
            .flat_map(|node| node.entries(self.problems))
        {
            let name = self.principal(&key);
            let role = self.role(
                name.clone().unwrap_or(Spanned {
                    value: String::new(),
                    span: key.span,
                }),
                body,
            );
            let Some(name) = name else { continue };
            if let Some(first) = declared.insert(name.value.clone(), name.span) {
                let problem = Problem::new(
                    name.span,
                    format!("role `{}` is declared twice", name.value),
                );
                self.problems
                    .error(problem.related(first, "first declared here"));
            }
            if !matches!(role.kind, RoleKind::External) {
                let sample = name.value.replace(SCHEMA_PLACEHOLDER, "s");
                self.problems
                    .accept(name.span, self.dialect.check_managed(&sample));
            }
            let links = role
                .member_of
                .iter()
                .chain(&role.members)
                .map(|link| &link.other);
            links
                .chain([&name])
                .for_each(|name| self.check_not_spared(name, scope));
            roles.push(role);
        }
        roles
    }

    fn role(&self, name: Spanned<String>, body: &Node) -> Role {
        let mut role = Role {
            name,
            kind: RoleKind::Managed,
            attributes: Attributes::new(),
            for_schemas: Vec::new(),
            member_of: Vec::new(),
            members: Vec::new(),
            lists_roles: false,
            lists_users: false,
        };
        if !body.is_empty() {
            self.role_body(&mut role, body.fields("a role", self.problems));
        }
        let is_template = role.name.value.contains(SCHEMA_PLACEHOLDER);
        if is_template && role.for_schemas.is_empty() {
            let problem = Problem::new(
                role.name.span,
                "a role with `{schema}` in its name needs `for_schemas`",
            );
            self.problems.error(problem.help(
                "list the schemas that get such a role, as in `for_schemas: [\"tenant_*\"]`",
            ));
        }
        let templated_link = role
            .member_of
            .iter()
            .chain(&role.members)
            .find(|link| link.other.value.contains(SCHEMA_PLACEHOLDER));
        match (templated_link, role.for_schemas.first()) {
            (Some(link), None) if !is_template => self.problems.error(Problem::new(
                link.other.span,
                "`{schema}` needs `for_schemas` on this role",
            )),
            (None, Some(schema)) if !is_template => self.problems.error(Problem::new(
                schema.span,
                "`for_schemas` needs `{schema}` in the role's name",
            )),
            _ => {}
        }
        role
    }

    fn role_body(&self, role: &mut Role, mut fields: Fields<'_>) {
        let (external, absent) = (
            fields.boolean("external") == Some(true),
            fields.boolean("absent") == Some(true),
        );
        let reassign_to = fields
            .text("reassign_to")
            .and_then(|text| self.principal(&text));
        role.attributes = self.dialect.attributes(&mut fields);
        role.for_schemas = fields
            .get("for_schemas")
            .map(|node| self.names(node, self.vocabulary.schema))
            .unwrap_or_default();
        for node in fields
            .get("member_of")
            .into_iter()
            .flat_map(|node| node.list(self.problems))
        {
            role.member_of
                .extend(self.links(node, |text| self.principal(text).into_iter().collect()));
        }
        let keys: &[&'static str] = if self.vocabulary.logins == Logins::Users {
            &["members", "users"]
        } else {
            &["members"]
        };
        for &key in keys {
            let Some(list) = fields.get(key) else {
                continue;
            };
            role.lists_roles |= key == "members";
            role.lists_users |= key == "users";
            for node in list.list(self.problems) {
                let links = self.links(node, |text| match self.group(text) {
                    Some(accounts) => {
                        role.lists_users = true;
                        accounts
                    }
                    None if key == "users" => self.account(text).into_iter().collect(),
                    None => self.principal(text).into_iter().collect(),
                });
                role.members.extend(links);
            }
        }
        let has_more =
            !role.attributes.is_empty() || !role.member_of.is_empty() || !role.members.is_empty();
        let mistake = match (external, absent) {
            (true, true) => Some("an external role is someone else's, so it cannot be `absent`"),
            (true, false) if !role.attributes.is_empty() => {
                Some("an external role is someone else's, so it takes no attributes")
            }
            (false, true) if has_more => {
                Some("an `absent` role takes no attributes or memberships")
            }
            (_, false) if reassign_to.is_some() => Some("`reassign_to` needs `absent: true`"),
            _ => None,
        };
        self.problems.accept(
            role.name.span,
            mistake.map_or(Ok(()), |message| Err(message.to_owned())),
        );
        if absent {
            role.kind = RoleKind::Absent { reassign_to };
        } else if external {
            role.kind = RoleKind::External;
        }
    }

    /// A name, or the long form with options. `expand` turns the name into principals.
    fn links(
        &self,
        node: &Node,
        mut expand: impl FnMut(&Spanned<&str>) -> Vec<Spanned<String>>,
    ) -> Vec<Link> {
        let is_slip = |key: &str| matches!(key, "group" | "user" | "schema");
        let is_long =
            node.is_map() && !matches!(node.map(self.problems), [only] if is_slip(&only.key));
        let (text, admin, inherit, set, expires) = if is_long {
            let mut fields = node.fields("a membership", self.problems);
            let name = fields.require("role");
            let mut option = |key| {
                (self.vocabulary.memberships == Memberships::InheritAndSet)
                    .then(|| fields.boolean(key))
                    .flatten()
            };
            let (inherit, set) = (option("inherit"), option("set"));
            let expires = fields
                .get("expires")
                .and_then(|node| node.time(self.problems));
            (
                name,
                fields.boolean(self.vocabulary.admin_key) == Some(true),
                inherit,
                set,
                expires,
            )
        } else {
            (Some(node), false, None, None, None)
        };
        let text = text.and_then(|node| {
            Some(Spanned {
                value: node.text(self.problems)?,
                span: node.span(),
            })
        });
        text.iter()
            .flat_map(&mut expand)
            .map(|other| Link {
                other,
                admin,
                inherit,
                set,
                expires,
            })
            .collect()
    }

    fn check_not_spared(&self, name: &Spanned<String>, scope: &Scope) {
        if let Some(pattern) = scope.spares(self.dialect, &name.value) {
            let problem = Problem::new(
                name.span,
                format!(
                    "`{}` is another team's role, which is never touched",
                    name.value
                ),
            );
            self.problems
                .error(problem.related(pattern, "`except_roles` says so"));
        }
    }

    /// Every grantee must be declared, so that a slip cannot give access to a stranger that no later run takes back.
    /// What may turn out to be a `{schema}` role is checked once the schemas are known.
    pub fn check_grantees(&self, roles: &[Role], rules: &[Rule], scope: &Scope) {
        let declared: FxHashMap<&str, &Role> = roles
            .iter()
            .map(|role| (role.name.value.as_str(), role))
            .collect();
        let templates = roles
            .iter()
            .filter_map(|role| role.name.value.split_once(SCHEMA_PLACEHOLDER));
        let templates: Vec<_> = templates
            .map(|(head, tail)| (head.to_lowercase(), tail.to_lowercase()))
            .collect();
        let offboarded: Vec<String> = self
            .accounts
            .offboarded()
            .filter_map(|account| self.dialect.account(account.value).ok())
            .collect();
        rules
            .iter()
            .flat_map(|rule| &rule.member_of)
            .for_each(|role| self.check_not_spared(role, scope));
        for name in rules
            .iter()
            .filter(|rule| rule.verb != Verb::Forbid)
            .flat_map(|rule| &rule.who)
        {
            self.check_not_spared(name, scope);
            let lower = name.value.to_lowercase();
            let is_known = declared.contains_key(name.value.as_str())
                || name.value.contains(SCHEMA_PLACEHOLDER)
                || templates.iter().any(|(head, tail)| {
                    lower.contains(head)
                        && (lower.contains(tail) || tail.contains(SCHEMA_PLACEHOLDER))
                })
                || self.dialect.is_external(&name.value)
                || scope
                    .claims(self.dialect, &name.value)
                    .or(scope.spares(self.dialect, &name.value))
                    .is_some()
                || offboarded.contains(&name.value);
            if !is_known {
                let candidates = self
                    .problems
                    .has_room()
                    .then(|| declared.keys())
                    .into_iter()
                    .flatten();
                self.problems.error(undeclared(name, candidates));
            }
        }
    }
}

pub(crate) fn undeclared<T: AsRef<str>>(
    name: &Spanned<String>,
    declared: impl IntoIterator<Item = T>,
) -> Problem {
    let declare =
        "declare it under `roles`: with `external: true` if it is someone else's".to_owned();
    Problem::new(name.span, format!("role `{}` is not declared", name.value))
        .help(did_you_mean(&name.value, declared).unwrap_or(declare))
}
