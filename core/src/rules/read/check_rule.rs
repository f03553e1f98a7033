//! Checking that the keys of a rule make sense together.

use super::Reader;
use crate::model::Defaults;
use crate::rules::{Arguments, Future, Rule, RuleKind, SCHEMA_PLACEHOLDER, Selection};

impl Reader<'_> {
    pub(super) fn check_rule(&self, rule: &Rule) {
        if rule.verb == RuleKind::Own
            && let Some(second) = rule.who.get(1)
        {
            self.report_with_help(
                second.span,
                "an object has one owner",
                "name a role that both are members of",
            );
        }
        let needs_creators =
            rule.future != Future::No && self.vocabulary.defaults == Defaults::PerCreator;
        if needs_creators && rule.created_by.is_empty() {
            let help = "add `created_by: [ROLE]` to the rule or the target: \
                defaults apply only to what those roles create";
            self.report_with_help(rule.span, "`future` needs `created_by`", help);
        }
        // A rule without selections has a mistake that has been reported.
        if rule.partitions
            && !rule.selections.is_empty()
            && !rule
                .selections
                .iter()
                .any(|selection| self.vocabulary.has_columns(selection.kind))
        {
            let help = "remove it, or change the kind of object";
            self.report_with_help(rule.span, "`partitions` goes with tables", help);
        }
        for selection in &rule.selections {
            self.check_kind(rule, selection);
            self.check_future(rule, selection);
        }
    }

    /// Checks that objects of the selection's kind have the schema, the database and the owner
    /// that the rule speaks of.
    fn check_kind(&self, rule: &Rule, selection: &Selection) {
        let vocabulary = &self.vocabulary;
        let kind = vocabulary.kind(selection.kind);
        let has_schema = rule.has_profile
            || vocabulary.is_in_schema(selection.kind)
            || vocabulary.is_schema(selection.kind);
        if !has_schema
            && let Some(name) = rule
                .who
                .iter()
                .find(|name| name.value.contains(SCHEMA_PLACEHOLDER))
        {
            let message = format!(
                "{} are in no schema for `{{schema}}` to stand for",
                kind.plural
            );
            self.report_with_help(name.span, message, "name the roles in full");
        }
        let has_database = rule.has_profile || vocabulary.is_relative(selection.kind);
        if !has_database && let Some(database) = rule.databases.first() {
            self.report_with_help(
                database.span,
                format!("{} are in no database", kind.plural),
                "remove `in`",
            );
        }
        if rule.verb == RuleKind::Own && !kind.has_owner {
            self.report_with_help(
                rule.span,
                format!("{} have no owner to set", kind.plural),
                "remove the rule",
            );
        }
    }

    /// Checks that the server can have a default for the selection.
    fn check_future(&self, rule: &Rule, selection: &Selection) {
        // With a profile, `future` is about what the schemas hold, and not about new schemas.
        let is_profiles_container =
            rule.has_profile && self.vocabulary.is_container(selection.kind);
        if rule.future == Future::No || is_profiles_container {
            return;
        }
        if !rule.columns.is_empty() {
            self.report_no_defaults(rule, "columns");
            return;
        }
        let selector = &self.vocabulary.selectors[selection.selector];
        if !selector.has_future {
            self.report_no_defaults(rule, selector.key);
            return;
        }
        for name in &selection.names {
            if !name.ends_in_any() || matches!(name.arguments, Arguments::Exact(_)) {
                let spelled = name.spell(&self.vocabulary);
                self.report_with_help(
                    name.span,
                    format!("`future` needs a whole container, and `{spelled}` is not one"),
                    "end the name with `*` alone: a default cannot tell new objects apart by name",
                );
            }
        }
    }

    fn report_no_defaults(&self, rule: &Rule, objects: &str) {
        let mut keys = Vec::new();
        for selector in &self.vocabulary.selectors {
            if selector.has_future {
                keys.push(selector.key);
            }
        }
        self.report_with_help(
            rule.span,
            format!("there are no defaults for future {objects} alone"),
            format!("`future` goes with {}", keys.join(", ")),
        );
    }
}
