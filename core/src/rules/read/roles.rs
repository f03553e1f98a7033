//! Reading `roles`, with their memberships.

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::Reader;
use super::names::with_sample_schema;
use crate::model::{Attributes, Logins, Memberships};
use crate::problems::Problem;
use crate::rules::{MembershipEntry, Role, RoleKind, SCHEMA_PLACEHOLDER, Scope};
use crate::source::{Span, Spanned};
use crate::yaml::{Fields, Key, Node, ValueType};

const ROLES: Key = Key::new("roles", ValueType::MapOrNothing, "A role.")
    .by_name("Roles by name. Each is managed unless it is `external`.");

// The keys of a role, beside the dialect's own.
const EXTERNAL: Key = Key::flag(
    "external",
    "Someone else's role: it must exist, and loses only what `revoke` names.",
);
const ABSENT: Key = Key::flag("absent", "Drops the role.");
const REASSIGN_TO: Key = Key::text("reassign_to", "Who gets what an `absent` role owns.");
const FOR_SCHEMAS: Key = Key::texts(
    "for_schemas",
    "Makes one role for each matching schema, which `{schema}` stands for.",
);
const MEMBERSHIPS: ValueType = ValueType::MapsOrTexts("membership");
const MEMBER_OF: Key = Key::new("member_of", MEMBERSHIPS, "The roles that it is in.");
const MEMBERS: Key = Key::new(
    "members",
    MEMBERSHIPS,
    "Everyone who is in it, as names or `group:NAME`.",
);
const USERS: Key = Key::new("users", MEMBERSHIPS, "The users who are in it.");

// The keys of a membership in its long form.
const ROLE: Key = Key::text("role", "The other end of the membership.");
const INHERIT: Key = Key::flag(
    "inherit",
    "Whether the member has the role's privileges at once.",
);
const SET: Key = Key::flag("set", "Whether the member may switch to the role.");
const EXPIRES: Key = Key::text(
    "expires",
    "A date or time. The first apply after it ends the membership.",
);

/// Each system has its own name for this key.
fn admin_key(name: &'static str) -> Key {
    Key::flag(name, "Whether the member may pass the membership on.")
}

/// The two keys that list who is in a role.
#[derive(Clone, Copy)]
enum MemberList {
    Members,
    Users,
}

/// What the long form of a membership says beside the name.
#[derive(Default)]
struct MembershipOptions {
    admin: bool,
    inherit: Option<bool>,
    set: Option<bool>,
    expires: Option<Timestamp>,
}

/// One item of `member_of`, `members` or `users`. Its name may be a group's.
struct WrittenMembership<'a> {
    name: Spanned<&'a str>,
    options: MembershipOptions,
}

impl WrittenMembership<'_> {
    fn link_to(&self, other: Spanned<String>) -> MembershipEntry {
        let MembershipOptions {
            admin,
            inherit,
            set,
            expires,
        } = self.options;
        MembershipEntry {
            other,
            admin,
            inherit,
            set,
            expires,
        }
    }
}

impl Reader<'_> {
    pub(super) fn roles(&self, target: &mut Fields<'_>, scope: &Scope) -> Vec<Role> {
        let mut declared: FxHashMap<String, Span> = FxHashMap::default();
        let mut roles = Vec::new();
        for (key, body) in target.entries(ROLES) {
            let Some(name) = self.principal(&key) else {
                // The body of a role with a wrong name is still checked.
                self.role(
                    Spanned {
                        value: String::new(),
                        span: key.span,
                    },
                    body,
                );
                continue;
            };
            let role = self.role(name, body);
            let name = &role.name;
            // YAML catches a repeated key, but not `Reader` beside `reader`.
            if let Some(first) = declared.insert(name.value.clone(), name.span) {
                let problem = Problem::new(
                    name.span,
                    format!("role `{}` is declared twice", name.value),
                );
                self.problems
                    .error(problem.related(first, "first declared here"));
            }
            if !matches!(role.kind, RoleKind::External)
                && let Err(message) = self.dialect.check_managed(&with_sample_schema(&name.value))
            {
                self.report(name.span, message);
            }
            for other in role.linked_names() {
                self.check_not_another_teams(other, scope);
            }
            self.check_not_another_teams(name, scope);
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
            self.read_role_keys(&mut role, body.fields("a role", self.problems));
        }
        self.check_placeholders(&role);
        role
    }

    fn read_role_keys(&self, role: &mut Role, mut fields: Fields<'_>) {
        let is_external = fields.is_on(EXTERNAL);
        let is_absent = fields.is_on(ABSENT);
        let mut reassign_to = None;
        if self.has_owners()
            && let Some(text) = fields.text(REASSIGN_TO)
        {
            reassign_to = self.principal(&text);
        }
        role.attributes = self.dialect.attributes(&mut fields);
        if self.has_schemas()
            && let Some(node) = fields.get(FOR_SCHEMAS)
        {
            role.for_schemas = self.names(node, self.vocabulary.schema);
        }
        self.read_memberships(role, &mut fields);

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

    /// `{schema}` and `for_schemas` go together.
    fn check_placeholders(&self, role: &Role) {
        if role.name.value.contains(SCHEMA_PLACEHOLDER) {
            if role.for_schemas.is_empty() {
                self.report_with_help(
                    role.name.span,
                    "a role with `{schema}` in its name needs `for_schemas`",
                    "list the schemas that get such a role, as in `for_schemas: [\"tenant_*\"]`",
                );
            }
            return;
        }
        // A role with a fixed name may still be linked to a role of each schema.
        let templated = role
            .linked_names()
            .find(|name| name.value.contains(SCHEMA_PLACEHOLDER));
        if let Some(name) = templated {
            if role.for_schemas.is_empty() {
                self.report(name.span, "`{schema}` needs `for_schemas` on this role");
            }
        } else if let Some(schema) = role.for_schemas.first() {
            self.report(
                schema.span,
                "`for_schemas` needs `{schema}` in the role's name",
            );
        }
    }

    fn read_memberships(&self, role: &mut Role, fields: &mut Fields<'_>) {
        for node in fields.items(MEMBER_OF) {
            if let Some(membership) = self.membership(node)
                && let Some(parent) = self.principal(&membership.name)
            {
                role.member_of.push(membership.link_to(parent));
            }
        }
        if let Some(list) = fields.get(MEMBERS) {
            role.lists_roles = true;
            self.add_members(role, list, MemberList::Members);
        }
        if self.vocabulary.logins == Logins::Users
            && let Some(list) = fields.get(USERS)
        {
            role.lists_users = true;
            self.add_members(role, list, MemberList::Users);
        }
    }

    fn add_members(&self, role: &mut Role, list: &Node, key: MemberList) {
        for node in list.list(self.problems) {
            let Some(membership) = self.membership(node) else {
                continue;
            };
            if let Some(accounts) = self.group(&membership.name) {
                // Whoever leaves the group must leave the role, so its users are a whole list too.
                role.lists_users = true;
                for account in accounts {
                    role.members.push(membership.link_to(account));
                }
                continue;
            }
            let member = match key {
                MemberList::Members => self.principal(&membership.name),
                MemberList::Users => self.account(&membership.name),
            };
            if let Some(member) = member {
                role.members.push(membership.link_to(member));
            }
        }
    }

    /// A name, or the long form with options.
    fn membership<'a>(&'a self, node: &'a Node) -> Option<WrittenMembership<'a>> {
        let mut options = MembershipOptions::default();
        if !is_long_form(node) {
            return Some(WrittenMembership {
                name: node.spanned_text(self.problems)?,
                options,
            });
        }
        let mut fields = node.fields("a membership", self.problems);
        fields.describe("A membership with options.");
        let name = fields.require(ROLE);
        if self.vocabulary.memberships == Memberships::InheritAndSet {
            options.inherit = fields.boolean(INHERIT);
            options.set = fields.boolean(SET);
        }
        options.expires = fields.time(EXPIRES);
        options.admin = fields.is_on(admin_key(self.vocabulary.admin_key));
        Some(WrittenMembership {
            name: name?.spanned_text(self.problems)?,
            options,
        })
    }
}

/// YAML also makes a map of the names `group: eng`, `user: ann` and `{schema}`. Those are read as
/// names, so that the message says how to write them.
fn is_long_form(node: &Node) -> bool {
    match node.as_entries() {
        [only] => !matches!(only.key.as_str(), "group" | "user" | "schema"),
        _ => node.is_map(),
    }
}
