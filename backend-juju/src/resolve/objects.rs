//! Checking the names in rules against what was read.
//!
//! An exact name that cannot be read is an error. A pattern goes on with the objects that can be,
//! and says which it may have missed.

use regrant_core::backend::{Problem, Span};

use super::{Resolver, mistakes};
use crate::facts::{Part, Unread};
use crate::flavour::Flavour;
use crate::kinds::{self, BACKING_CONTROLLER, OFFER};
use crate::matching::needs_exact_name;
use crate::names::{self, ObjectName, Pattern};
use crate::section::{ObjectRule, RepeatCheck};

impl<'a> Resolver<'a> {
    pub fn check_rules(&mut self) {
        // Two spellings may turn out to be one object only now that the server is known.
        let mut repeats = RepeatCheck::new();
        for rule in &self.policy.rules {
            self.check_assignments(rule);
            if rule.name.is_pattern() {
                self.check_pattern_rule(rule);
            } else if let Some(name) = self.check_exact_rule(rule) {
                repeats.check(name, name, rule.span, self.problems);
            }
        }
    }

    fn check_assignments(&mut self, rule: &ObjectRule) {
        rule.check_named_once(Some(self.facts.flavour), self.problems);
        for assignment in &rule.assignments {
            let holder = &assignment.holder;
            // Whoever is to have nothing need not exist.
            if assignment.level.is_none() || holder.has_expired(self.now) {
                continue;
            }
            let id = self.principal(&holder.principal);
            if !self.wanted.is_offboarded(id) && self.check_exists(holder) {
                let level = kinds::level_name(rule.name.kind, assignment.level);
                self.announce(holder, || {
                    format!("the level {level} of {} on {}", holder.principal, rule.name)
                });
            }
        }
    }

    fn check_exact_rule(&mut self, rule: &ObjectRule) -> Option<&'a ObjectName> {
        let found = self.facts.find_object(&rule.name);
        if found.is_some_and(|name| self.facts.can_manage(name)) {
            return found;
        }
        self.problems.error(match self.why_unreadable(&rule.name) {
            Some(why) => mistakes::unreadable(self.facts, &rule.name, rule.span, why),
            None => mistakes::missing_object(self.facts, &rule.name, rule.span),
        });
        self.doubt_expiries(rule);
        None
    }

    /// A run that makes only some removals goes on in spite of a rule that is in error. That is
    /// fine if its object is gone, but not if it is unreadable, or may only be misspelt.
    fn doubt_expiries(&mut self, rule: &ObjectRule) {
        let mut assignments = rule.assignments.iter();
        if !assignments.any(|assignment| assignment.holder.has_expired(self.now)) {
            return;
        }
        let name = &rule.name;
        let is_gone = self.facts.login.is_superuser
            && !name.is_pattern()
            && self.why_unreadable(name).is_none()
            && mistakes::suggest_for(self.facts, name).is_none();
        if !is_gone {
            let why =
                format!("an expiry cannot be verified, since {name} is misspelt or cannot be read");
            self.wanted.cannot_verify(rule.span, why);
        }
    }

    fn check_pattern_rule(&mut self, rule: &ObjectRule) {
        let search = self.search(&rule.name, rule.span, false);
        if search.is_mistaken {
            self.doubt_expiries(rule);
        }
        for gap in search.gaps {
            let why = format!("a pattern may miss something: {gap}");
            self.wanted.cannot_verify(rule.span, why);
        }
        for name in search.found {
            let mut rules = self.policy.rules.iter();
            if needs_exact_name(name) && !rules.any(|other| other.name == *name) {
                let blind_spot =
                    format!("a pattern passes over {name}, which only its exact name reaches");
                if !self.baseline.blind_spots.contains(&blind_spot) {
                    self.baseline.blind_spots.push(blind_spot);
                }
            }
        }
    }

    /// Why the users of an object that may well exist are not all known.
    pub fn why_unreadable(&self, name: &ObjectName) -> Option<String> {
        let facts = self.facts;
        if let Some(unread) = facts.why_users_are_unknown(name) {
            return Some(unread.to_string());
        }
        let name = facts.find_object(name)?;
        if facts.objects[name].is_administered {
            return None;
        }
        Some(format!(
            "{} does not administer {name}, so it can neither see nor change who has access",
            facts.limiting_login()
        ))
    }

    /// What a pattern matches. It may match nothing, but the part of it that is exact must exist.
    pub fn search(&self, written: &ObjectName, span: Span, is_optional: bool) -> Search<'a> {
        let facts = self.facts;
        let pattern = Pattern::new(written, facts.flavour);
        let mut search = Search::default();
        for name in facts.objects.keys() {
            if pattern.matches(name) {
                search.found.push(name);
            }
        }
        if facts.login.is_superuser {
            let hides_a_match = |unread: &&Unread| match unread.part {
                Part::Users => pattern.matches(&unread.object),
                Part::Offers => pattern.looks_into(&unread.object),
                Part::Relations | Part::SshKeys => false,
            };
            let failures = facts.unread.iter().filter(hides_a_match);
            search.gaps.extend(failures.map(Unread::to_string));
        } else {
            search.gaps.push(format!(
                "{} is no superuser, and sees only the objects that it administers",
                facts.limiting_login()
            ));
        }

        if search.found.is_empty() && search.gaps.is_empty() {
            match self.missing_start(written, span) {
                Some(problem) => {
                    search.is_mistaken = true;
                    self.report(problem, is_optional);
                }
                None => {
                    let message = format!("there is no {written} yet");
                    self.problems.warning(Problem::new(span, message));
                }
            }
        }
        search
    }

    /// The mistake in a pattern whose model or local owner is named exactly, and does not exist.
    fn missing_start(&self, written: &ObjectName, span: Span) -> Option<Problem> {
        let facts = self.facts;
        if written.kind == BACKING_CONTROLLER && facts.flavour != Flavour::Jaas {
            return Some(mistakes::needs_jaas("`backing_controllers`", span));
        }
        if written.kind == OFFER
            && let Some(model) = written.offering_model()
            && !model.is_pattern()
        {
            let is_missing = facts.find_object(&model).is_none();
            return is_missing.then(|| mistakes::missing_object(facts, written, span));
        }
        let owner = facts.flavour.fold_pattern(written.owner()?);
        let is_missing = names::parse_user(&owner).is_ok() && !self.will_exist(&owner);
        let message = format!("there is no user {owner}, and so no {written}");
        is_missing.then(|| {
            Problem::new(span, message).maybe_help(mistakes::suggest_principal(facts, &owner))
        })
    }
}

/// What a pattern matches among the objects that were read.
#[derive(Default)]
pub(super) struct Search<'a> {
    pub found: Vec<&'a ObjectName>,
    /// Why there may be more, or more to know about these, a sentence each.
    pub gaps: Vec<String>,
    /// Whether the part of the pattern that is exact does not exist.
    is_mistaken: bool,
}
