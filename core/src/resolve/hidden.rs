//! What the login could not read, and which rules that leaves unverified.

use super::Resolver;
use super::context::RuleContext;
use super::find::Purpose;
use crate::model::{Hidden, KindId, ObjectId};
use crate::rules::{Rule, RuleKind};

impl Resolver<'_> {
    /// Whether the login could not list the objects of these kinds in `parent`.
    pub fn may_be_hidden(&self, parent: Option<ObjectId>, kinds: &[KindId]) -> bool {
        for hidden in &self.state.hidden {
            if !hidden.kinds.iter().any(|kind| kinds.contains(kind)) {
                continue;
            }
            let Some(container) = hidden.container else {
                return true;
            };
            if let Some(parent) = parent
                && self
                    .state
                    .self_and_containers(parent)
                    .any(|id| id == container)
            {
                return true;
            }
        }
        false
    }

    /// Records each blind spot behind which a rule that forbids or takes away may be broken.
    /// Returns whether one of them may hide objects or grants.
    pub fn note_blind_spots(&mut self, context: &RuleContext<'_>) -> bool {
        let what = match context.rule.verb {
            RuleKind::Forbid => "a `forbid` rule",
            RuleKind::Revoke => "a `revoke`",
            RuleKind::Grant if context.is_expired => "an expiry",
            RuleKind::Grant | RuleKind::Own => return false,
        };
        if context.rule.verb == RuleKind::Forbid {
            for hidden in &self.state.dependencies.hidden {
                if self.concerns_rule(hidden, context) {
                    let why = format!("{what} cannot be verified: {}", hidden.blind_spot);
                    self.wanted.cannot_verify(context.rule.span, why);
                }
            }
        }
        let mut has_blind_spot = false;
        for hidden in &self.state.hidden {
            if self.concerns_rule(hidden, context) {
                let why = format!("{what} cannot be verified: {}", hidden.blind_spot);
                self.wanted.cannot_verify(context.rule.span, why);
                has_blind_spot = true;
            }
        }
        has_blind_spot
    }

    fn concerns_rule(&self, hidden: &Hidden, context: &RuleContext<'_>) -> bool {
        let kinds = &hidden.kinds;
        if !kinds.is_empty() && !kinds.iter().any(|&kind| self.is_about(context.rule, kind)) {
            return false;
        }
        match hidden.container {
            Some(container) => self.looks_into(context, container),
            None => true,
        }
    }

    /// Whether access to objects of `kind` matters to the rule.
    fn is_about(&self, rule: &Rule, kind: KindId) -> bool {
        let vocabulary = &self.state.vocabulary;
        for selection in &rule.selections {
            let kinds = &vocabulary.selectors[selection.selector].kinds;
            // A grant on a column reaches into its table.
            let is_its_column = vocabulary.is_column(kind) && vocabulary.has_columns(kinds[0]);
            if kinds.contains(&kind) || is_its_column {
                return true;
            }
        }
        false
    }

    /// Whether the rule would be about something in the container, if that could be read.
    fn looks_into(&self, context: &RuleContext<'_>, container: ObjectId) -> bool {
        let search = &context.search;
        if self.names_omit_database() && !search.databases.contains(&self.outermost(container)) {
            return false;
        }
        if search.purpose == Purpose::Change && !self.wanted.is_in_scope(container) {
            return false;
        }
        if self.is_excepted(context, container) {
            return false;
        }
        for selection in &context.rule.selections {
            if self.state.vocabulary.is_in_database(selection.kind)
                && selection
                    .names
                    .iter()
                    .any(|name| self.leads_into(name, container))
            {
                return true;
            }
        }
        false
    }
}
