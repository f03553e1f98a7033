//! The policy shape that systems with roles and grants share: `roles`, `grants`, `revoke`, `owners`, `forbid`,
//! `profiles` and `scope`.

mod name;
mod reader;
mod roles;
mod rule;
mod scope;
mod shape;

use std::sync::Arc;

pub(crate) use self::name::{Arguments, Name, Part};
use self::reader::Reader;
pub(crate) use self::roles::{Link, Role, RoleKind, undeclared};
pub(crate) use self::rule::{Future, Rule, Selection, Verb};
use self::scope::reaches;
pub(crate) use self::scope::{Scope, Unlisted};
use crate::model::Naming;
use crate::model::{Attributes, KindId, Principal, Vocabulary};
use crate::section::Section;
use crate::source::{Span, Spanned};
use crate::yaml::Fields;

/// Stands for each matching schema in a role's name.
pub(crate) const SCHEMA_PLACEHOLDER: &str = "{schema}";

/// How one system spells the names and attributes in [`Rules`]. An `Err` is the message for the user.
pub trait Dialect: Send + Sync {
    /// Everything that any version of the system has.
    fn vocabulary(&self) -> Arc<Vocabulary>;

    /// The one spelling of the principal that a policy writes as `text`.
    fn principal(&self, text: &str) -> Result<String, String>;

    /// The principal for a person's account, or for a name under `users`.
    fn account(&self, text: &str) -> Result<String, String> {
        self.principal(text)
    }

    /// A pattern in `scope.roles` or `scope.except_roles`, as it is matched against principals' names.
    fn principal_pattern(&self, text: &str) -> String {
        text.to_owned()
    }

    /// The same for a pattern in `scope.users`.
    fn account_pattern(&self, text: &str) -> String {
        self.principal_pattern(text)
    }

    /// A principal's name as a wildcard sees it: without the quotes of its spelling.
    fn unquoted(&self, principal: &str) -> String {
        principal.to_owned()
    }

    /// Whether a rule may name the principal without its being declared, on some server at least.
    fn is_external(&self, principal: &str) -> bool;

    /// The same, on the server that has this principal.
    fn is_external_here(&self, principal: &Principal) -> bool {
        self.is_external(&principal.name)
    }

    /// Refuses a principal that `roles` cannot create or drop.
    fn check_managed(&self, _principal: &str) -> Result<(), String> {
        Ok(())
    }

    /// The stored form of one exact part of a name of `kind`, if the server can hold it.
    fn part(&self, _kind: KindId, part: &str) -> Result<String, String> {
        Ok(part.to_owned())
    }

    /// The argument types that a policy writes as `text`, spelled as far as possible as the server does.
    /// [`State::signatures`](crate::backend::State::signatures) can do the rest.
    fn signature(&self, text: &str) -> Result<String, String>;

    /// Reads a managed role's own keys. An attribute whose key ends in a dot says that its family is complete.
    fn attributes(&self, role: &mut Fields<'_>) -> Attributes;
}

impl std::fmt::Debug for dyn Dialect {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Dialect").finish_non_exhaustive()
    }
}

/// One target's roles and rules, checked as far as can be without a server.
pub struct Rules {
    pub(crate) dialect: Arc<dyn Dialect>,
    pub(crate) scope: Scope,
    pub(crate) roles: Vec<Role>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) offboarded: Vec<Spanned<String>>,
}

impl Rules {
    /// Reads the shared keys of `section`, and leaves the rest to the backend.
    pub fn read(section: &mut Section<'_>, dialect: Arc<dyn Dialect>) -> Self {
        let problems = section.fields.problems();
        let reader = Reader {
            dialect: &*dialect,
            vocabulary: dialect.vocabulary(),
            accounts: section.accounts,
            problems,
        };
        let scope = reader.scope(section.fields.get("scope"));
        let roles = reader.roles(section.fields.get("roles"), &scope);
        let rules = reader.rules(&mut section.fields);
        reader.check_grantees(&roles, &rules, &scope);
        let offboarded = section
            .accounts
            .offboarded()
            .filter_map(|account| reader.account(&account))
            .collect();
        Self {
            dialect,
            scope,
            roles,
            rules,
            offboarded,
        }
    }

    /// The rules of an empty section, for [`Backend::default_target`](crate::backend::Backend::default_target).
    pub fn empty(dialect: Arc<dyn Dialect>) -> Self {
        Self {
            dialect,
            scope: Scope::default(),
            roles: Vec::new(),
            rules: Vec::new(),
            offboarded: Vec::new(),
        }
    }

    /// Whether `scope` covers the database. `is_default` says that it is covered when `scope` names none, and
    /// `is_system` that patterns pass it over.
    pub fn covers_database(&self, name: &str, is_default: bool, is_system: bool) -> bool {
        self.scope.covers_database(name, is_default, is_system)
    }

    /// Whether a `forbid` rule may be about something in the database, which must then be read whatever the scope.
    pub fn watches_database(&self, name: &str, is_default: bool, is_system: bool) -> bool {
        let vocabulary = self.dialect.vocabulary();
        let leads_here = |written: &Name| {
            written
                .parts
                .first()
                .is_some_and(|part| reaches(part, name, is_system))
        };
        self.forbid_rules().any(|rule| {
            if vocabulary.naming != Naming::WithinDatabase {
                let mut within = rule
                    .selections
                    .iter()
                    .filter(|selection| vocabulary.is_in_database(selection.kind));
                within.any(|selection| selection.names.iter().any(leads_here))
            } else if rule.databases.is_empty() {
                self.scope.lists_database(name, is_default, is_system)
            } else {
                rule.databases.iter().any(leads_here)
            }
        })
    }

    /// Whether a `forbid` rule may be about the schema or what it holds, in a system whose names have their database.
    pub fn watches_schema(&self, database: &str, name: &str, is_system: bool) -> bool {
        let selections = self.forbid_rules().flat_map(|rule| &rule.selections);
        selections
            .flat_map(|selection| selection.names.iter())
            .any(|written| match &*written.parts {
                [outer, own, ..] => outer.matches(database) && reaches(own, name, is_system),
                _ => false,
            })
    }

    fn forbid_rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.verb == Verb::Forbid)
    }

    /// Whether `scope.users` matches the principal, so that all that it holds must be read.
    pub fn covers_user(&self, principal: &str) -> bool {
        self.scope.claims_user(&*self.dialect, principal).is_some()
    }

    /// Whether `scope.databases` gives this exact name.
    pub fn names_database(&self, name: &str) -> bool {
        self.scope
            .databases
            .iter()
            .flatten()
            .any(|database| database.parts[0].exact() == Some(name))
    }

    /// The schemas that `scope.schemas` or a `forbid` rule gives by their exact names, without their database.
    pub fn named_schemas(&self) -> impl Iterator<Item = &str> {
        let at = usize::from(self.dialect.vocabulary().naming != Naming::WithinDatabase);
        let selections = self.forbid_rules().flat_map(|rule| &rule.selections);
        let watched = selections
            .flat_map(|selection| selection.names.iter())
            .filter_map(move |name| name.parts.get(at));
        let in_scope = self
            .scope
            .schemas
            .iter()
            .flatten()
            .filter_map(|schema| schema.parts.last());
        in_scope.chain(watched).filter_map(Part::exact)
    }

    /// The last part of every name that a rule gives under a selector for `kind`, or `None` for a pattern.
    pub fn names_of(&self, kind: KindId) -> impl Iterator<Item = Option<&str>> {
        let selections = self
            .rules
            .iter()
            .flat_map(|rule| &rule.selections)
            .filter(move |selection| selection.kind == kind);
        selections
            .flat_map(|selection| selection.names.iter())
            .map(|name| name.parts.last().and_then(Part::exact))
    }

    /// The columns that rules name, and the last exact part of the names of their tables.
    pub fn columns(&self) -> (Vec<&str>, Vec<&str>) {
        let rules = || self.rules.iter().filter(|rule| !rule.columns.is_empty());
        let tables = rules()
            .flat_map(|rule| &rule.selections)
            .flat_map(|selection| selection.names.iter());
        (
            rules()
                .flat_map(|rule| &rule.columns)
                .map(|column| column.value.as_str())
                .collect(),
            tables
                .filter_map(|name| name.parts.last()?.exact())
                .collect(),
        )
    }

    /// Every list of argument types in the policy, as [`Dialect::signature`] gave it.
    pub fn signatures(&self) -> impl Iterator<Item = &str> {
        let of_rules = self.rules.iter().flat_map(|rule| {
            rule.selections
                .iter()
                .flat_map(|selection| selection.names.iter())
                .chain(&rule.except)
        });
        of_rules
            .chain(&self.scope.except)
            .filter_map(|name| match &name.arguments {
                Arguments::Exact(arguments) => Some(&**arguments),
                _ => None,
            })
    }

    /// Every principal that the policy names, some more than once. A name may still hold `{schema}`.
    pub fn principals(&self) -> impl Iterator<Item = &str> {
        let of_roles = self.roles.iter().flat_map(|role| {
            let heir = if let RoleKind::Absent { reassign_to } = &role.kind {
                reassign_to.as_ref()
            } else {
                None
            };
            role.member_of
                .iter()
                .chain(&role.members)
                .map(|link| &link.other)
                .chain([&role.name])
                .chain(heir)
        });
        of_roles
            .map(|name| name.value.as_str())
            .chain(self.subjects())
    }

    /// The principals that a rule names or that are offboarded, as opposed to those that only `roles` names.
    pub fn subjects(&self) -> impl Iterator<Item = &str> {
        let of_rules = self
            .rules
            .iter()
            .flat_map(|rule| rule.who.iter().chain(&rule.people).chain(&rule.member_of));
        of_rules
            .chain(&self.offboarded)
            .map(|name| name.value.as_str())
    }

    /// Whether the rule at `span` reaches whatever its containers hold, so that a statement about all their contents
    /// cannot reach more, even if an object has just been created.
    pub fn takes_whole_containers(&self, span: Span) -> bool {
        let is_whole = |rule: &Rule| {
            let mut of_contents = rule
                .selections
                .iter()
                .filter(|selection| !self.dialect.vocabulary().is_container(selection.kind));
            let is_open = |name: &Name| matches!(name.parts.last(), Some(Part::Any));
            rule.except.is_empty()
                && of_contents.all(|selection| selection.names.iter().all(is_open))
        };
        self.scope.except.is_empty()
            && self
                .rules
                .iter()
                .find(|rule| rule.span == span)
                .is_some_and(is_whole)
    }

    /// Whether any rule may give `privilege`.
    pub fn gives(&self, privilege: &str) -> bool {
        let grants = self.rules.iter().filter(|rule| rule.verb == Verb::Grant);
        let mut wordings = grants
            .flat_map(|rule| &rule.selections)
            .map(|selection| &selection.privileges);
        wordings
            .any(|wording| wording.all || wording.named.iter().any(|name| name.value == privilege))
    }

    /// Whether any rule sets an owner.
    pub fn sets_owners(&self) -> bool {
        self.rules.iter().any(|rule| rule.verb == Verb::Own)
    }

    /// The principals that lose their access whatever the scope: `absent` roles and offboarded accounts.
    pub fn leavers(&self) -> impl Iterator<Item = &str> {
        let absent = self
            .roles
            .iter()
            .filter(|role| matches!(role.kind, RoleKind::Absent { .. }))
            .map(|role| &role.name);
        absent
            .chain(&self.offboarded)
            .map(|name| name.value.as_str())
    }

    /// Each managed role with its attributes. A name may still hold `{schema}`.
    pub fn attributes(&self) -> impl Iterator<Item = (&str, &Attributes)> {
        self.roles
            .iter()
            .map(|role| (role.name.value.as_str(), &role.attributes))
    }
}
