//! Checking that the keys of a rule make sense together.

use super::Reader;
use crate::model::{Defaults, Selector};
use crate::rules::{Arguments, Future, Placeholder, Rule, RuleKind, Selection};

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
        if rule.inherited && rule.future != Future::No {
            let message = "an inherited grant covers future objects already";
            self.report_with_help(rule.span, message, "remove `future`");
        }
        if rule.inherited && rule.grant_option {
            let message = "an inherited grant cannot be passed on";
            self.report_with_help(rule.span, message, "remove `grant_option` or `inherited`");
        }
        for selection in &rule.selections {
            self.check_placeholders_of_rule(rule, selection);
            self.check_kind(rule, selection);
            // With a profile, these are about what the schemas hold, and not about the schemas.
            if rule.has_profile && self.vocabulary.is_container(selection.kind) {
                continue;
            }
            if rule.inherited {
                self.check_inherited(rule, selection);
            } else if rule.future != Future::No {
                self.check_future(rule, selection);
            }
        }
    }

    /// Checks that the selection's objects lie in what a placeholder is to stand for.
    fn check_placeholders_of_rule(&self, rule: &Rule, selection: &Selection) {
        let vocabulary = &self.vocabulary;
        let kind = selection.kind;
        for name in &rule.who {
            let Some(placeholder) = self.placeholder_in(&name.value) else {
                continue;
            };
            let has_container = match placeholder {
                Placeholder::Schema => vocabulary.is_in_schema(kind) || vocabulary.is_schema(kind),
                Placeholder::Database => {
                    vocabulary.is_in_database(kind) || vocabulary.is_database(kind)
                }
            };
            if !has_container && !rule.has_profile {
                let message = format!(
                    "{} are in no {} for `{}` to stand for",
                    vocabulary.kind(kind).plural,
                    placeholder.noun(),
                    placeholder.text(),
                );
                return self.report_with_help(name.span, message, "name the roles in full");
            }
        }
    }

    /// Checks that objects of the selection's kind have the database and the owner that the rule
    /// speaks of.
    fn check_kind(&self, rule: &Rule, selection: &Selection) {
        let vocabulary = &self.vocabulary;
        let kind = vocabulary.kind(selection.kind);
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
        let selector = &self.vocabulary.selectors[selection.selector];
        let can: fn(&Selector) -> bool = match rule.verb {
            RuleKind::Own => |selector| selector.has_future_owner,
            _ => |selector| selector.has_future,
        };
        if can(selector) && rule.columns.is_empty() {
            let why = "a default cannot tell new objects apart by name";
            return self.check_whole_containers(selection, "future", why);
        }
        let message = if !rule.columns.is_empty() {
            "there are no defaults for future columns alone".to_owned()
        } else if rule.verb == RuleKind::Own {
            format!("future {} cannot be given an owner", selector.key)
        } else {
            format!("there are no defaults for future {} alone", selector.key)
        };
        let help = format!("`future` goes with {}", self.keys_that(can).join(", "));
        self.report_with_help(rule.span, message, help);
    }

    fn check_inherited(&self, rule: &Rule, selection: &Selection) {
        let selector = &self.vocabulary.selectors[selection.selector];
        for name in &rule.who {
            if let Some(placeholder) = self.placeholder_in(&name.value)
                && placeholder.kind(&self.vocabulary) == Some(selection.kind)
            {
                let message = format!(
                    "an inherited grant is on all {} at once, so `{}` cannot stand for each",
                    selector.key,
                    placeholder.text()
                );
                return self.report_with_help(name.span, message, "remove `inherited`");
            }
        }
        if selector.has_inherited {
            let why = "an inherited grant cannot tell objects apart by name";
            return self.check_whole_containers(selection, "inherited", why);
        }
        let message = format!("there are no inherited grants on {}", selector.key);
        self.report_with_help(rule.span, message, "remove `inherited`");
    }

    /// Checks that each name is about all that a container holds, as the rule's `key` needs.
    fn check_whole_containers(&self, selection: &Selection, key: &str, why: &str) {
        for name in &selection.names {
            if !name.ends_in_any() || matches!(name.arguments, Arguments::Exact(_)) {
                let spelled = name.spell(&self.vocabulary);
                self.report_with_help(
                    name.span,
                    format!("`{key}` needs a whole container, and `{spelled}` is not one"),
                    format!("end the name with `*` alone: {why}"),
                );
            }
        }
    }
}
