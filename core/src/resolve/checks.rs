//! Mistakes in a rule that show only beside the live state, and would make it do less or more than
//! it seems to.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Resolver;
use super::context::{Findings, RuleContext};
use super::missing::IfMissing;
use crate::likeness::NearNames;
use crate::model::{Feature, ObjectId};
use crate::problems::Problem;
use crate::provenance::Member;
use crate::rules::{Future, Rule, RuleKind, Selection};
use crate::source::{Span, Spanned};
use crate::words::some_of;

impl Resolver<'_> {
    /// Reports whatever the selection asks for that this server lacks. Returns whether it has all.
    pub fn check_features(&self, rule: &Rule, selection: &Selection) -> bool {
        let mut has_all = self.check_feature(Feature::Kind(selection.kind), rule.span);
        if rule.future != Future::No {
            has_all &= self.check_feature(Feature::Future(selection.kind), rule.span);
        }
        for privilege in &selection.privileges.named {
            has_all &= self.check_feature(Feature::Privilege(privilege.value), privilege.span);
            let on_kind = Feature::PrivilegeOn(selection.kind, privilege.value);
            has_all &= self.check_feature(on_kind, privilege.span);
        }
        if selection.privileges.all {
            let kind = self.state.vocabulary.kind(selection.kind);
            for name in kind.names(kind.all) {
                has_all &=
                    self.check_feature(Feature::PrivilegeOn(selection.kind, name), rule.span);
            }
        }
        has_all
    }

    /// Returns whether the server has the feature. If not, that is reported.
    pub fn check_feature(&self, feature: Feature, span: Span) -> bool {
        let Some(why) = self.state.vocabulary.lacking(feature) else {
            return true;
        };
        self.problems.error(Problem::new(span, why));
        false
    }

    /// Reports the people in a `forbid` rule who have no account. A typo would leave them unjudged.
    ///
    /// A directory makes no typos, and most of its contractors should have no account. There it is
    /// a mistake only if some other login has nearly the name, and so may be theirs.
    pub fn check_people(&self, rule: &Rule, if_missing: IfMissing) {
        let other_logins = LazyCell::new(|| self.logins_of_no_directory(rule));
        self.warn_if_nobody_is_found(rule);
        for person in &rule.people {
            let account = &person.principal;
            if self.has_account(person) {
                continue;
            }
            if person.is_from_directory {
                let near = other_logins.of(&account.value);
                if !near.is_empty() {
                    self.problems.error(near_account(account, near));
                }
                continue;
            }
            let mut if_missing = if_missing;
            let mut help = "under `people`, give their account with `accounts`, or say with \
                            `not_on` that they have none"
                .to_owned();
            if self.problems.wants_suggestions()
                && let Some(suggestion) = self.suggest_principal(&account.value)
            {
                help = format!("{suggestion} Otherwise, {help}");
                // `optional` excuses an account that is still to come, and not a typo.
                if if_missing == IfMissing::Warning {
                    if_missing = IfMissing::Error;
                }
            }
            let message = format!("`forbid` finds no account `{}` here", account.value);
            self.report_missing(if_missing, || {
                Problem::new(account.span, message).help(help)
            });
        }
    }

    fn has_account(&self, person: &Member) -> bool {
        let id = self.state.find_principal(&person.principal.value);
        id.is_some_and(|id| self.exists_or_is_managed(id))
    }

    /// That is also what a missing `account_names` looks like, unless `logins` names the accounts.
    fn warn_if_nobody_is_found(&self, rule: &Rule) {
        let mut people = rule.people.iter().filter(|each| each.is_from_directory);
        if self.rules.logins.is_none()
            && let Some(first) = people.clone().next()
            && !people.any(|person| self.has_account(person))
        {
            let message = format!(
                "`forbid` finds no account here for anyone from the directory, such as `{}`",
                first.principal.value
            );
            let help = "if their accounts have other names, say so with `account_names`";
            self.problems
                .warning(Problem::new(first.principal.span, message).help(help));
        }
    }

    /// The logins, now or once the plan has run, that are not known to be a directory's people.
    fn logins_of_no_directory(&self, rule: &Rule) -> NearNames<'_> {
        let in_logins = self.rules.login_accounts();
        let people = in_logins
            .chain(&rule.people)
            .filter(|each| each.is_from_directory);
        let mut known = FxHashSet::from_iter(people.map(|each| each.principal.value.as_str()));
        for member in &self.members_from_directories {
            known.insert(self.state.name(member.value));
        }
        let mut logins = Vec::new();
        for (id, principal) in self.state.principals() {
            let is_login = principal.can_log_in() || self.wanted.wants_login(id);
            if is_login && !known.contains(&*principal.name) && !self.wanted.has_dropped_out(id) {
                logins.push(&*principal.name);
            }
        }
        NearNames::from_iter(logins)
    }

    /// A pattern's tables need not all have a column. But if none has it, the name may be a typo,
    /// which would leave the real column open.
    pub fn check_columns(&self, context: &RuleContext<'_>, findings: &Findings<'_>) {
        let restricts = matches!(context.rule.verb, RuleKind::Forbid | RuleKind::Revoke);
        if !restricts || findings.matched.is_empty() || findings.is_partly_hidden {
            return;
        }
        for column in &context.rule.columns {
            let name = column.value.as_str();
            if findings.columns.contains(name) {
                continue;
            }
            let message = format!("no table that this rule matches has a column `{name}`");
            let help = "correct the name; for a column that is still to come, add \
                        `optional: true` to the rule";
            self.report_missing(context.search.if_missing, || {
                Problem::new(column.span, message).help(help)
            });
        }
    }

    pub fn warn_of_withheld_partitions(&self, rule: &Rule, findings: &Findings<'_>) {
        if findings.withheld.is_empty() {
            return;
        }
        let message = format!(
            "a pattern does not give what would bypass its parent's row security: {}",
            self.describe_some(&findings.withheld)
        );
        let help = "to give it all the same, name it exactly or add `partitions: true`";
        self.problems
            .warning(Problem::new(rule.span, message).help(help));
    }

    /// Leaving a partition out cannot hide its rows from someone whom the same rule gives its
    /// parent. `given` is sorted if the state has partitions.
    pub fn warn_of_open_parents(&self, context: &RuleContext<'_>, given: &[ObjectId]) {
        if self.state.partitions.is_empty() {
            return;
        }
        let mut parents = BTreeSet::new();
        for &id in context
            .exceptions
            .objects
            .iter()
            .chain(&self.scope_exceptions)
        {
            for parent in self.state.partitions.ancestors(id) {
                if given.binary_search(&parent).is_ok() {
                    parents.insert(parent);
                }
            }
        }
        if parents.is_empty() {
            return;
        }
        let message = format!(
            "the rows that `except` leaves out can also be reached through {}",
            self.describe_some(&parents)
        );
        let help = "to close them, leave out that table, which takes its partitions along";
        self.problems
            .warning(Problem::new(context.rule.span, message).help(help));
    }

    fn describe_some(&self, objects: &BTreeSet<ObjectId>) -> String {
        some_of(objects.iter().map(|&id| self.state.describe_fully(id)), 3)
    }
}

fn near_account(account: &Spanned<String>, near: Vec<&str>) -> Problem {
    let message = format!(
        "`forbid` finds no account `{}` here, but {} can log in",
        account.value,
        some_of(near, 3)
    );
    let help = "if that is theirs, say so with `account_names`, or with `accounts` under `people`; \
                if they have none, say so with `not_on`";
    Problem::new(account.span, message).help(help)
}
