//! What a backend must read of its server for the rules to be resolved.
//!
//! Reading everything would be slow on a large server. So a backend asks these questions first,
//! and reads only the containers, objects and principals that the answers call for.

use super::{Arguments, Future, Name, RoleKind, Rule, RuleKind, Rules, Selection};
use crate::model::{Attributes, KindId, Naming};
use crate::provenance::Member;
use crate::source::{Span, Spanned};

/// Databases and schemas.
impl Rules {
    /// Whether `scope` covers the database. `is_default` says that it is covered when `scope` names
    /// none, and `is_system` that patterns pass it over.
    pub fn covers_database(&self, name: &str, is_default: bool, is_system: bool) -> bool {
        self.scope.covers_database(name, is_default, is_system)
    }

    /// Whether `scope.databases` gives this exact name.
    pub fn names_database(&self, name: &str) -> bool {
        let Some(databases) = &self.scope.databases else {
            return false;
        };
        databases
            .iter()
            .any(|database| database.parts[0].exact() == Some(name))
    }

    /// Whether a `forbid` rule may be about something in the database, which must then be read
    /// whatever the scope.
    pub fn watches_database(&self, name: &str, is_default: bool, is_system: bool) -> bool {
        let vocabulary = self.dialect.vocabulary();
        for rule in self.rules_that(RuleKind::Forbid) {
            let is_watched = match vocabulary.naming {
                Naming::FromTop => rule.selections.iter().any(|selection| {
                    vocabulary.is_in_database(selection.kind)
                        && any_starts_with(&selection.names, name, is_system)
                }),
                Naming::WithinDatabase if rule.databases.is_empty() => {
                    self.scope.lists_database(name, is_default, is_system)
                }
                Naming::WithinDatabase => any_starts_with(&rule.databases, name, is_system),
            };
            if is_watched {
                return true;
            }
        }
        false
    }

    /// The schemas that `scope.schemas` or a `forbid` rule gives by their exact names, without
    /// their database.
    pub fn named_schemas(&self) -> impl Iterator<Item = &str> {
        let schema_index = match self.dialect.vocabulary().naming {
            Naming::FromTop => 1,
            Naming::WithinDatabase => 0,
        };
        let in_scope = self
            .scope
            .schemas
            .iter()
            .flatten()
            .filter_map(Name::last_exact);
        let watched = self
            .forbidden_names()
            .filter_map(move |name| name.parts.get(schema_index)?.exact());
        in_scope.chain(watched)
    }

    fn rules_that(&self, verb: RuleKind) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.verb == verb)
    }

    fn forbidden_names(&self) -> impl Iterator<Item = &Name> {
        self.rules_that(RuleKind::Forbid).flat_map(Rule::names)
    }
}

/// Whether the first part of any of `names` matches the database.
fn any_starts_with(names: &[Name], database: &str, is_system: bool) -> bool {
    for name in names {
        if let Some(first) = name.parts.first()
            && first.matches_container(database, is_system)
        {
            return true;
        }
    }
    false
}

/// Objects and privileges.
impl Rules {
    /// The last part of every name that a rule gives under a selector for `kind`, or `None` for a
    /// pattern.
    pub fn names_of(&self, kind: KindId) -> impl Iterator<Item = Option<&str>> {
        let selections = self
            .selections()
            .filter(move |selection| selection.kind == kind);
        selections
            .flat_map(|selection| &selection.names)
            .map(Name::last_exact)
    }

    /// The columns that rules name.
    pub fn named_columns(&self) -> impl Iterator<Item = &str> {
        self.rules
            .iter()
            .flat_map(|rule| &rule.columns)
            .map(text_of)
    }

    /// The tables of the rules that name columns, by the last part of each exact name.
    pub fn tables_with_columns(&self) -> impl Iterator<Item = &str> {
        let rules = self.rules.iter().filter(|rule| !rule.columns.is_empty());
        rules.flat_map(Rule::names).filter_map(Name::last_exact)
    }

    /// Every list of argument types in the policy, as
    /// [`Dialect::signature`](super::Dialect::signature) gave it.
    pub fn signatures(&self) -> impl Iterator<Item = &str> {
        let mut in_rules = Vec::new();
        for rule in &self.rules {
            in_rules.extend(rule.names().chain(&rule.except));
            in_rules.extend(rule.unless_via.iter().flat_map(|via| &via.object));
        }
        in_rules
            .into_iter()
            .chain(&self.scope.except)
            .filter_map(|name| match &name.arguments {
                Arguments::Exact(types) => Some(&**types),
                Arguments::Unstated | Arguments::Any => None,
            })
    }

    /// Whether the rule at `span` covers whatever its containers hold. A statement about all their
    /// contents then cannot reach more than the rule does, even if an object has just been created.
    pub fn takes_whole_containers(&self, span: Span) -> bool {
        if !self.scope.except.is_empty() {
            return false;
        }
        let Some(rule) = self.rules.iter().find(|rule| rule.span == span) else {
            return false;
        };
        if !rule.except.is_empty() {
            return false;
        }
        let vocabulary = self.dialect.vocabulary();
        rule.selections.iter().all(|selection| {
            vocabulary.is_container(selection.kind) || selection.names.iter().all(Name::ends_in_any)
        })
    }

    /// Whether any rule may give `privilege`.
    pub fn gives(&self, privilege: &str) -> bool {
        for rule in self.rules_that(RuleKind::Grant) {
            for Selection { privileges, .. } in &rule.selections {
                if privileges.all || privileges.named.iter().any(|name| name.value == privilege) {
                    return true;
                }
            }
        }
        false
    }

    /// Whether there is a `forbid` rule, which takes the dependencies to judge.
    pub fn has_forbid(&self) -> bool {
        self.rules_that(RuleKind::Forbid).next().is_some()
    }

    /// Whether a `forbid` rule says `who: "*"`, so that every principal must be read.
    pub fn forbids_everyone(&self) -> bool {
        self.rules.iter().any(|rule| rule.is_about_all)
    }

    /// Whether any rule says `inherited`.
    pub fn has_inherited(&self) -> bool {
        self.rules.iter().any(|rule| rule.inherited)
    }

    /// Whether any rule sets the owner of future objects.
    pub fn sets_future_owners(&self) -> bool {
        let mut rules = self.rules_that(RuleKind::Own);
        rules.any(|rule| rule.future != Future::No)
    }

    /// Whether any rule sets an owner.
    pub fn sets_owners(&self) -> bool {
        self.rules_that(RuleKind::Own).next().is_some()
    }

    fn selections(&self) -> impl Iterator<Item = &Selection> {
        self.rules.iter().flat_map(|rule| &rule.selections)
    }
}

/// Principals.
impl Rules {
    /// Whether `scope.users` matches the principal, so that all that it holds must be read.
    pub fn covers_user(&self, principal: &str) -> bool {
        self.scope
            .managing_user_pattern(&*self.dialect, principal)
            .is_some()
    }

    /// Every principal that the policy names, some more than once. A name may still hold a
    /// placeholder such as `{schema}`.
    pub fn principals(&self) -> impl Iterator<Item = &str> {
        let mut in_roles = Vec::new();
        for role in &self.roles {
            in_roles.extend(role.linked_names());
            in_roles.push(&role.name);
            if let RoleKind::Absent {
                reassign_to: Some(new_owner),
            } = &role.kind
            {
                in_roles.push(new_owner);
            }
        }
        if let Some(logins) = &self.logins {
            in_roles.extend([&logins.role, &logins.former_role]);
            in_roles.extend(logins.member_of.iter().map(|link| &link.other));
            in_roles.extend(logins.accounts.iter().map(|each| &each.principal));
        }
        in_roles.into_iter().map(text_of).chain(self.subjects())
    }

    /// The principals that a rule names or that are offboarded, as opposed to those that only
    /// `roles` names.
    pub fn subjects(&self) -> impl Iterator<Item = &str> {
        let in_rules = self.rules.iter().flat_map(|rule| {
            rule.who
                .iter()
                .chain(rule.accounts())
                .chain(&rule.member_of)
        });
        in_rules.chain(&self.offboarded).map(text_of)
    }

    /// The principals that lose their access whatever the scope: `absent` roles and offboarded
    /// accounts.
    pub fn leavers(&self) -> impl Iterator<Item = &str> {
        let absent = self
            .roles
            .iter()
            .filter(|role| matches!(role.kind, RoleKind::Absent { .. }));
        absent
            .map(|role| &role.name)
            .chain(&self.offboarded)
            .map(text_of)
    }

    /// The accounts under `logins`.
    pub(crate) fn login_accounts(&self) -> impl Iterator<Item = &Member> {
        self.logins.iter().flat_map(|list| list.accounts.iter())
    }

    /// Each declared principal with its attributes. A name may still hold a placeholder.
    pub fn attributes(&self) -> impl Iterator<Item = (&str, &Attributes)> {
        let roles = self.roles.iter();
        let logins = self.logins.iter().flat_map(|logins| {
            let accounts = logins.accounts.iter();
            accounts.map(|each| (text_of(&each.principal), &logins.attributes))
        });
        roles
            .map(|role| (text_of(&role.name), &role.attributes))
            .chain(logins)
    }
}

fn text_of(name: &Spanned<String>) -> &str {
    &name.value
}
