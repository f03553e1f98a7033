//! What is known of the rule that is being resolved.

use std::collections::BTreeSet;

use super::except::Exceptions;
use super::find::Search;
use crate::model::ObjectId;
use crate::rules::{Name, Placeholder, Rule, RuleKind, Selection};
use crate::wanted::Effect;

/// One rule, with what is the same for all its selections.
pub(super) struct RuleContext<'a> {
    pub rule: &'a Rule,
    pub search: Search<'a>,
    pub exceptions: Exceptions,
    /// The finest placeholder in the names of its roles. Each schema, or each database, then gets a
    /// clause of its own.
    pub placeholder: Option<Placeholder>,
    pub is_expired: bool,
}

impl RuleContext<'_> {
    /// Whether the rule is a grant that has not expired.
    pub fn grants(&self) -> bool {
        self.rule.verb == RuleKind::Grant && !self.is_expired
    }

    /// What a `grants` or `revoke` rule asks on what it names.
    pub fn effect(&self) -> Effect {
        let with_option = self.rule.grant_option;
        if self.rule.verb == RuleKind::Revoke {
            Effect::Revoke {
                option_only: with_option,
            }
        } else if self.is_expired {
            Effect::Expired { with_option }
        } else {
            Effect::Grant { with_option }
        }
    }
}

/// What a rule has found so far, over all its selections. It is checked once the rule is done.
#[derive(Default)]
pub(super) struct Findings<'a> {
    /// The names that match anything.
    pub matched: Vec<&'a Name>,
    pub unmatched: Vec<UnmatchedName<'a>>,
    /// The rule's columns that some table has, or whose absence has been reported.
    pub columns: BTreeSet<&'a str>,
    /// For `forbid`, the tables that it names and that have a partition or a parent.
    pub named_tables: BTreeSet<ObjectId>,
    /// The partitions that a pattern does not give, since they would bypass row security.
    pub withheld: BTreeSet<ObjectId>,
    /// Whether a blind spot may hide more than was found.
    pub is_partly_hidden: bool,
}

/// A name that matches nothing, and the selection that has it.
pub(super) struct UnmatchedName<'a> {
    pub selection: &'a Selection,
    pub name: &'a Name,
}
