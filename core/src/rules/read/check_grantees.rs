//! Checking that a policy gives access only to principals that it knows.
//!
//! Every grantee must be declared. Otherwise a typo could give access to a stranger, and no later
//! run would take it back.

use rustc_hash::FxHashSet;

use super::Reader;
use crate::problems::Problem;
use crate::rules::{Role, Rule, RuleKind, SCHEMA_PLACEHOLDER, Scope};
use crate::source::Spanned;
use crate::words::did_you_mean;

/// The name of a role with `{schema}`, in lower case and split at the first of them.
struct Template {
    before: String,
    after: String,
}

impl Template {
    fn of(role: &Role) -> Option<Self> {
        let (before, after) = role.name.value.split_once(SCHEMA_PLACEHOLDER)?;
        Some(Self {
            before: before.to_lowercase(),
            after: after.to_lowercase(),
        })
    }

    /// This is lenient, since the name is checked again once the schemas are known.
    fn may_give(&self, lowercase_name: &str) -> bool {
        lowercase_name.contains(&self.before)
            && (lowercase_name.contains(&self.after) || self.after.contains(SCHEMA_PLACEHOLDER))
    }
}

/// The principals that a target names outside its rules.
struct Declared<'a> {
    roles: FxHashSet<&'a str>,
    templates: Vec<Template>,
    offboarded: Vec<String>,
}

impl Declared<'_> {
    fn may_include(&self, name: &str) -> bool {
        if self.roles.contains(name) || name.contains(SCHEMA_PLACEHOLDER) {
            return true;
        }
        let lowercase_name = name.to_lowercase();
        self.templates
            .iter()
            .any(|template| template.may_give(&lowercase_name))
    }
}

impl Reader<'_> {
    pub(super) fn check_grantees(&self, roles: &[Role], rules: &[Rule], scope: &Scope) {
        for rule in rules {
            for role in &rule.member_of {
                self.check_not_another_teams(role, scope);
            }
        }
        let declared = self.declared(roles);
        for rule in rules {
            // A `forbid` rule changes nothing, so it may be about anyone.
            if rule.verb == RuleKind::Forbid {
                continue;
            }
            for name in &rule.who {
                self.check_not_another_teams(name, scope);
                self.check_known(name, &declared, scope);
            }
        }
    }

    fn declared<'a>(&self, roles: &'a [Role]) -> Declared<'a> {
        let mut offboarded = Vec::new();
        for account in self.accounts.offboarded() {
            if let Ok(principal) = self.dialect.account(account.value) {
                offboarded.push(principal);
            }
        }
        Declared {
            roles: roles.iter().map(|role| role.name.value.as_str()).collect(),
            templates: roles.iter().filter_map(Template::of).collect(),
            offboarded,
        }
    }

    fn check_known(&self, name: &Spanned<String>, declared: &Declared<'_>, scope: &Scope) {
        let principal = &name.value;
        // Another team's role has been reported as such.
        let is_known = declared.may_include(principal)
            || self.dialect.is_external(principal)
            || scope.managing_pattern(self.dialect, principal).is_some()
            || scope.excepting_pattern(self.dialect, principal).is_some()
            || declared.offboarded.contains(principal);
        if is_known {
            return;
        }
        let mut candidates: Vec<&str> = Vec::new();
        if self.problems.has_room() {
            candidates.extend(&declared.roles);
        }
        self.problems.error(undeclared(name, candidates));
    }

    pub(super) fn check_not_another_teams(&self, name: &Spanned<String>, scope: &Scope) {
        if let Some(pattern) = scope.excepting_pattern(self.dialect, &name.value) {
            let message = format!(
                "`{}` is another team's role, which is never touched",
                name.value
            );
            let problem = Problem::new(name.span, message);
            self.problems
                .error(problem.related(pattern, "`except_roles` says so"));
        }
    }
}

/// The problem of a grantee that is none of the `declared` roles.
pub(crate) fn undeclared<T: AsRef<str>>(
    name: &Spanned<String>,
    declared: impl IntoIterator<Item = T>,
) -> Problem {
    Problem::new(name.span, format!("role `{}` is not declared", name.value))
        .help("declare it under `roles`: with `external: true` if it is someone else's")
        .maybe_help(did_you_mean(&name.value, declared))
}
