//! The steps that one rule of `grants`, `revoke`, `owners` or `forbid` goes through.

use super::Resolver;
use super::context::{Findings, RuleContext};
use super::find::{Purpose, Search};
use super::missing::IfMissing;
use crate::rules::{Future, Placeholder, Rule, RuleKind};
use crate::wanted::Expiring;
use crate::words::some_of;

impl Resolver<'_> {
    pub fn resolve_rule(&mut self, rule: &Rule) {
        if let Some(when) = rule.expires {
            let grantees = some_of(rule.who.iter().map(|name| &name.value), 5);
            let expiring = Expiring {
                when,
                what: format!("a rule for {grantees}"),
                span: rule.span,
            };
            self.wanted.announce(expiring, self.now, self.problems);
        }
        let if_missing = if self.has_expired(rule.expires) {
            IfMissing::Silent
        } else if rule.optional {
            IfMissing::Warning
        } else {
            IfMissing::Error
        };

        self.revoke_memberships(rule, if_missing);
        self.check_people(rule, if_missing);
        for name in rule
            .who
            .iter()
            .chain(rule.accounts())
            .chain(&*rule.created_by)
        {
            if let Some(id) = self.state.find_principal(&name.value) {
                self.wanted.named.insert(id);
            }
        }
        self.resolve_objects(rule, if_missing);
    }

    /// Resolves the rule in each of its databases, and then checks what it has found in all.
    fn resolve_objects(&mut self, rule: &Rule, if_missing: IfMissing) {
        let databases = self.databases_of(rule, if_missing);
        let mut findings = Findings::default();
        let search = Search {
            databases: &databases.required,
            if_missing,
            purpose: Purpose::of(rule),
        };
        let context = self.context(rule, search);
        self.resolve_selections(&context, &mut findings);
        if !databases.optional.is_empty() {
            let search = Search {
                databases: &databases.optional,
                if_missing: IfMissing::Silent,
                purpose: Purpose::of(rule),
            };
            let out_of_scope = self.context(rule, search);
            self.resolve_selections(&out_of_scope, &mut findings);
        }

        self.report_missing_exceptions(&context, &findings.matched);
        let all_databases = [&*databases.required, &*databases.optional].concat();
        self.check_unless_via(rule, &all_databases, if_missing);
        if context.is_expired {
            for unmatched in &findings.unmatched {
                self.check_expired_name(&context, unmatched.selection, unmatched.name);
            }
        }
        self.warn_of_withheld_partitions(rule, &findings);
        self.check_columns(&context, &findings);
    }

    fn context<'r>(&self, rule: &'r Rule, search: Search<'r>) -> RuleContext<'r> {
        let mut roles = Vec::from_iter(&rule.who);
        roles.extend(rule.unless_via.iter().flat_map(|via| &via.role));
        if rule.future != Future::No {
            roles.extend(&*rule.created_by);
        }
        let mut placeholder = None;
        for role in roles {
            placeholder = placeholder.max(self.placeholder_in(&role.value));
        }
        RuleContext {
            rule,
            exceptions: self.find_exceptions(rule, search.databases),
            search,
            placeholder,
            is_expired: self.has_expired(rule.expires),
        }
    }

    /// Records what the rule asks on all that it finds, and on what is still to be created.
    fn resolve_selections<'r>(&mut self, context: &RuleContext<'r>, findings: &mut Findings<'r>) {
        let rule = context.rule;
        for selection in &rule.selections {
            if !self.check_features(rule, selection) {
                continue;
            }
            if rule.verb == RuleKind::Forbid {
                self.resolve_forbidden(context, selection, findings);
                continue;
            }
            // A profile's `future` or `inherited` is about what its schemas hold, and not about
            // the schemas.
            let is_profile_container =
                rule.has_profile && self.state.vocabulary.is_container(selection.kind);
            if rule.inherited && !is_profile_container {
                self.resolve_inherited(context, selection, findings);
                continue;
            }
            for (key, objects) in self.match_selection(context, selection, findings) {
                self.resolve_group(context, selection, key, objects);
            }
            if rule.future != Future::No && !is_profile_container {
                self.resolve_defaults(context, selection);
            }
        }
        if self.note_blind_spots(context) {
            findings.is_partly_hidden = true;
        }
    }

    pub fn placeholder_in(&self, name: &str) -> Option<Placeholder> {
        Placeholder::finest_in(name, &self.state.vocabulary)
    }
}
