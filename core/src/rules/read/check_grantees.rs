//! Checking that a policy gives access only to principals that it knows.
//!
//! Every grantee must be declared. Otherwise a typo could give access to a stranger, and no later
//! run would take it back.

use rustc_hash::FxHashSet;

use super::Reader;
use crate::model::PrincipalKind;
use crate::problems::Problem;
use crate::rules::{LoginList, NamePart, Placeholder, Role, Rule, RuleKind, Scope};
use crate::source::Spanned;
use crate::words::did_you_mean;

/// The principals that a target names outside its rules.
struct Declared<'a> {
    roles: FxHashSet<&'a str>,
    /// A pattern in lower case for the names that each role with a placeholder may give. It is
    /// lenient, since a name is checked again once the containers are known.
    templates: Vec<NamePart>,
    offboarded: Vec<String>,
}

impl Declared<'_> {
    fn may_include(&self, name: &str) -> bool {
        if self.roles.contains(name) {
            return true;
        }
        let lowercase_name = name.to_lowercase().replace('"', "");
        self.templates
            .iter()
            .any(|template| template.matches(&lowercase_name))
    }
}

impl Reader<'_> {
    pub(super) fn check_grantees(
        &self,
        roles: &[Role],
        logins: Option<&LoginList>,
        rules: &[Rule],
        scope: &Scope,
    ) {
        for rule in rules {
            for role in &rule.member_of {
                self.check_not_another_teams(role, scope);
            }
        }
        let mut declared = self.declared(roles);
        if let Some(logins) = logins {
            declared.roles.insert(&logins.role.value);
            // A rule for someone in a directory would break the policy on the day that they leave.
            let listed = logins
                .accounts
                .iter()
                .filter(|each| !each.is_from_directory);
            declared
                .roles
                .extend(listed.map(|each| each.principal.value.as_str()));
        }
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
            if let Ok(principal) = self.dialect.account(&account.value) {
                offboarded.push(principal);
            }
        }
        let mut templates = Vec::new();
        for role in roles {
            if self.placeholder_in(&role.name.value).is_some() {
                let mut pattern = role.name.value.to_lowercase().replace('"', "");
                for placeholder in Placeholder::all(&self.vocabulary) {
                    pattern = pattern.replace(placeholder.text(), "*");
                }
                templates.push(NamePart::unquoted(pattern.trim()));
            }
        }
        Declared {
            roles: roles.iter().map(|role| role.name.value.as_str()).collect(),
            templates,
            offboarded,
        }
    }

    fn check_known(&self, name: &Spanned<String>, declared: &Declared<'_>, scope: &Scope) {
        let principal = &name.value;
        // Another team's role has been reported as such.
        let is_known = declared.may_include(principal)
            || self.placeholder_in(principal).is_some()
            || self.dialect.is_external(principal)
            || scope.managing_pattern(self.dialect, principal).is_some()
            || scope.excepting_pattern(self.dialect, principal).is_some()
            || declared.offboarded.contains(principal);
        if is_known {
            return;
        }
        let kind = self.dialect.kind_of(principal);
        let mut candidates: Vec<&str> = Vec::new();
        if self.problems.has_room() {
            candidates.extend(&declared.roles);
        }
        self.problems.error(undeclared(name, kind, candidates));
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
    kind: PrincipalKind,
    declared: impl IntoIterator<Item = T>,
) -> Problem {
    let kind = kind.name();
    let help = format!("declare it under `{kind}s`: with `external: true` if it is someone else's");
    Problem::new(
        name.span,
        format!("{kind} `{}` is not declared", name.value),
    )
    .help(help)
    .maybe_help(did_you_mean(&name.value, declared))
}
