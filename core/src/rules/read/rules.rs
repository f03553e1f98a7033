//! Reading `grants`, `revoke`, `owners` and `forbid`.

use std::sync::Arc;

use super::Reader;
use super::profiles::Profiles;
use crate::model::{Defaults, Naming, Partitioning};
use crate::rules::{Future, Rule, RuleKind};
use crate::source::Spanned;
use crate::yaml::{Fields, Key, Node, ValueType, parse_boolean};

/// One of a target's lists of rules.
pub(crate) struct RuleList {
    pub key: Key,
    verb: RuleKind,
    /// The key that says whom a rule in this list is about.
    principals: Key,
}

pub(crate) const RULE_LISTS: [RuleList; 4] = [
    RuleList {
        key: Key::new(
            "grants",
            ValueType::Maps("grant"),
            "Rules that give privileges. They add up.",
        ),
        verb: RuleKind::Grant,
        principals: Key::texts("to", "The roles that get it."),
    },
    RuleList {
        key: Key::new(
            "revoke",
            ValueType::Maps("revoke"),
            "Rules that take privileges away, from external roles too.",
        ),
        verb: RuleKind::Revoke,
        principals: Key::texts("from", "The roles that must not hold it."),
    },
    RuleList {
        key: Key::new("owners", ValueType::Maps("owner"), "Rules that set owners."),
        verb: RuleKind::Own,
        principals: Key::texts("to", "The owner."),
    },
    RuleList {
        key: Key::new(
            "forbid",
            ValueType::Maps("forbid"),
            "Effective access that must not exist.",
        ),
        verb: RuleKind::Forbid,
        principals: Key::texts(
            "who",
            "The roles and groups that must not reach it by any path. `\"*\"` is everyone but \
             superusers, built-in roles, the owner and the login in use.",
        ),
    },
];

// The keys of a rule, beside those that select its objects and privileges.
const OPTIONAL: Key = Key::flag(
    "optional",
    "Makes a missing object a warning instead of an error.",
);
const MEMBER_OF: Key = Key::texts(
    "member_of",
    "Instead of privileges: the roles to take them out of.",
);
const EXCEPT: Key = Key::texts("except", "Objects to leave out.");
const IN: Key = Key::texts(
    "in",
    "The databases that the rule is for. By default, all in scope.",
);
const PARTITIONS: Key = Key::flag(
    "partitions",
    "Makes a table's name stand for its partitions too.",
);
const UNLESS_VIA: Key = Key::texts(
    "unless_via",
    "The roles, views and routines through which access is meant.",
);
const EXPIRES: Key = Key::text(
    "expires",
    "A date or time. The first apply after it takes the access away.",
);
const GRANT_OPTION: Key = Key::flag("grant_option", "The right to pass the privileges on.");
const FUTURE: Key = Key::new(
    "future",
    ValueType::FlagOr("only"),
    "`true` covers objects created later too; `only` covers just those.",
);
const INHERITED: Key = Key::flag(
    "inherited",
    "Makes it one grant on the container, which all that it holds inherits, now and later.",
);
/// It may stand on the target too, for all its rules.
const CREATED_BY: Key = Key::texts("created_by", "The roles whose new objects `future` covers.");

/// What a target says once for all its rules.
struct TargetDefaults {
    profiles: Profiles,
    created_by: Arc<[Spanned<String>]>,
}

impl Reader<'_> {
    pub(super) fn rules(&self, target: &mut Fields<'_>) -> Vec<Rule> {
        let defaults = TargetDefaults {
            profiles: self.profiles(target),
            created_by: self.created_by(target).unwrap_or_default(),
        };
        let mut rules = Vec::new();
        for list in &RULE_LISTS {
            if list.verb == RuleKind::Own && !self.has_owners() {
                continue;
            }
            for node in target.items(list.key) {
                if self.problems.gives_up(node.span()) {
                    break;
                }
                // This reports a rule that is no map.
                let fields = node.fields("a rule", self.problems);
                if node.is_empty_map() {
                    self.report(node.span(), "this rule is empty");
                } else if node.is_map() {
                    rules.push(self.rule(list, fields, &defaults));
                }
            }
        }
        rules
    }

    fn rule(&self, list: &RuleList, mut fields: Fields<'_>, defaults: &TargetDefaults) -> Rule {
        fields.describe("A rule about one kind of object.");
        let mut rule = Rule::new(list.verb, fields.span(), defaults.created_by.clone());
        rule.optional = fields.is_on(OPTIONAL);
        self.notes.read_and_note_reason(rule.span, &mut fields);
        if let Some(node) = fields.require(list.principals) {
            self.read_principals(&mut rule, node);
        }
        // A revoke of memberships is about no object, so any further key is unknown.
        if rule.verb == RuleKind::Revoke
            && let Some(roles) = fields.get(MEMBER_OF)
        {
            rule.member_of = self.principals(roles);
            return rule;
        }
        self.read_extent(&mut rule, &mut fields);
        if rule.verb == RuleKind::Grant {
            rule.expires = self.notes.read_and_note_expiry(&mut fields, EXPIRES);
        }
        if rule.verb == RuleKind::Forbid
            && let Some(node) = fields.get(UNLESS_VIA)
        {
            for text in node.texts(self.problems) {
                rule.unless_via.extend(self.via(&text));
            }
        }
        if matches!(rule.verb, RuleKind::Grant | RuleKind::Revoke) {
            rule.grant_option = fields.is_on(GRANT_OPTION);
            if self.any_selector(|selector| selector.has_future) {
                self.read_future(&mut rule, &mut fields);
            }
            if self.any_selector(|selector| selector.has_inherited) {
                rule.inherited = fields.is_on(INHERITED);
            }
        }
        if rule.verb == RuleKind::Own && self.any_selector(|selector| selector.has_future_owner) {
            self.read_future(&mut rule, &mut fields);
        }
        self.read_selections(&mut rule, &mut fields, &defaults.profiles);
        self.check_rule(&rule);
        rule
    }

    fn read_principals(&self, rule: &mut Rule, node: &Node) {
        for text in self.nonempty_texts(node) {
            if rule.verb == RuleKind::Forbid && text.value.trim() == "*" {
                rule.is_about_all = true;
            } else if rule.verb == RuleKind::Forbid
                && let Some(accounts) = self.group(&text, text.span)
            {
                rule.people.extend(accounts.iter().cloned());
            } else if let Some(principal) = self.principal(&text) {
                rule.who.push(principal);
            }
        }
    }

    /// Reads the keys that narrow or widen what the rule's names stand for.
    fn read_extent(&self, rule: &mut Rule, fields: &mut Fields<'_>) {
        if let Some(node) = fields.get(EXCEPT) {
            rule.except = self.names(node, None);
        }
        if self.vocabulary.naming == Naming::WithinDatabase
            && let Some(node) = fields.get(IN)
        {
            self.check_not_empty(node);
            rule.databases = self.names(node, self.vocabulary.database);
        }
        if self.vocabulary.partitioning == Partitioning::SeparateTables {
            rule.partitions = fields.is_on(PARTITIONS);
        }
    }

    fn read_future(&self, rule: &mut Rule, fields: &mut Fields<'_>) {
        if let Some(node) = fields.get(FUTURE) {
            rule.future = self.future(node);
        }
        if let Some(creators) = self.created_by(fields) {
            if !fields.has(FUTURE) {
                self.report(rule.span, "`created_by` means nothing without `future`");
            }
            rule.created_by = creators;
        }
    }

    fn future(&self, node: &Node) -> Future {
        let text = node.as_text().unwrap_or_default();
        match parse_boolean(text) {
            Some(true) => Future::Too,
            Some(false) => Future::No,
            None if text.eq_ignore_ascii_case("only") => Future::Only,
            None => {
                self.report(node.span(), "`future` is `true`, `false` or `only`");
                Future::No
            }
        }
    }

    fn created_by(&self, fields: &mut Fields<'_>) -> Option<Arc<[Spanned<String>]>> {
        if self.vocabulary.defaults != Defaults::PerCreator {
            return None;
        }
        let node = fields.get(CREATED_BY)?;
        Some(self.principals(node).into())
    }
}
