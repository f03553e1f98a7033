//! Which rules reach each object, and what they come to for each principal.
//!
//! ```yaml
//! models:
//!   "admin/*":     { read: [group:sre], write: [{ user: bob, expires: 2030-03-01 }] }
//!   "*/prod":      { write: [ann] }
//!   admin/secrets: { admin: [cat] }
//! ```
//!
//! Say that Ann and Bob are in `sre`. `admin/secrets` is named exactly, so the patterns give nothing
//! there. Both reach `admin/prod`, where the highest level wins and Ann gets `write`. Bob has `write`
//! until March, and from then on his group's `read`.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use regrant_core::backend::{Problem, Problems, Span};

use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::kinds::{self, Level, MODEL};
use crate::names::{ObjectName, Pattern};
use crate::section::{Assignment, ObjectRule};

/// The model whose machines run the controller. Whoever can write to it can take the controller
/// over.
const CONTROLLER_MODEL: &str = "admin/controller";

/// What the policy says of some objects that the same rules reach.
pub(crate) struct AppliedRule<'a> {
    /// As the server spells them. The login administers each.
    pub objects: Vec<&'a ObjectName>,
    pub span: Span,
    pub is_exclusive: bool,
    pub is_by_pattern: bool,
    /// By the principal's folded name.
    pub decisions: BTreeMap<String, Decision<'a>>,
}

/// What the rules say of one principal.
#[derive(Clone, Copy, Default)]
pub(crate) struct Decision<'a> {
    /// The assignment that counts now.
    pub in_force: Option<&'a Assignment>,
    /// The highest that has expired, if that gave more.
    pub expired: Option<&'a Assignment>,
}

impl Decision<'_> {
    pub fn level(&self) -> Option<Level> {
        self.in_force?.level
    }

    pub fn is_under_none(&self) -> bool {
        self.in_force.is_some_and(|stated| stated.level.is_none())
    }
}

/// The rules, as they come out on the objects that were read. One that names an object which is
/// missing or unreadable is left out.
pub(crate) fn apply_rules<'a>(
    rules: &'a [ObjectRule],
    facts: &'a Facts,
    now: Timestamp,
    problems: &Problems,
) -> Vec<AppliedRule<'a>> {
    let mut applied = Vec::new();
    let mut named_exactly = BTreeSet::new();
    let mut patterns = Vec::new();
    for rule in rules {
        if rule.name.is_pattern() {
            patterns.push(PatternRule::new(rule, facts.flavour));
        } else if let Some(name) = facts.find_object(&rule.name) {
            named_exactly.insert(name);
            if facts.can_manage(name) {
                applied.push(combine(&[rule], vec![name], facts.flavour, now, problems));
            }
        }
    }

    // Objects that the same patterns reach are decided together.
    let mut by_patterns: BTreeMap<Vec<usize>, Vec<&ObjectName>> = BTreeMap::new();
    for name in facts.objects.keys() {
        let mut reaching = Vec::from_iter(0..patterns.len());
        reaching.retain(|&index| patterns[index].reaches(name));
        if !reaching.is_empty() && !named_exactly.contains(name) && facts.can_manage(name) {
            by_patterns.entry(reaching).or_default().push(name);
        }
    }
    for (indexes, objects) in by_patterns {
        let rules = Vec::from_iter(indexes.iter().map(|&index| patterns[index].rule));
        applied.push(combine(&rules, objects, facts.flavour, now, problems));
    }
    applied
}

/// A rule whose name is a pattern.
struct PatternRule<'a> {
    rule: &'a ObjectRule,
    pattern: Pattern,
}

impl<'a> PatternRule<'a> {
    fn new(rule: &'a ObjectRule, flavour: Flavour) -> Self {
        let pattern = Pattern::new(&rule.name, flavour);
        Self { rule, pattern }
    }

    fn reaches(&self, name: &ObjectName) -> bool {
        self.pattern.matches(name) && !needs_exact_name(name)
    }
}

/// Whether patterns pass over the object, as they do over other systems' own containers.
pub(crate) fn needs_exact_name(name: &ObjectName) -> bool {
    name.kind == MODEL && name.text == CONTROLLER_MODEL
}

/// Among several rules the highest level wins, and one that is exclusive makes the object so.
fn combine<'a>(
    rules: &[&'a ObjectRule],
    objects: Vec<&'a ObjectName>,
    flavour: Flavour,
    now: Timestamp,
    problems: &Problems,
) -> AppliedRule<'a> {
    let mut decisions: BTreeMap<String, Decision<'_>> = BTreeMap::new();
    for rule in rules {
        for (principal, next) in decide(rule, flavour, now) {
            let kept = decisions.entry(principal).or_default();
            if let (Some(one), Some(other)) = (kept.in_force, next.in_force) {
                warn_of_outweighed_none([one, other], objects[0], problems);
            }
            kept.in_force = highest(kept.in_force, next.in_force);
            kept.expired = highest(kept.expired, next.expired);
        }
    }
    for decision in decisions.values_mut() {
        let level = decision.level();
        decision.expired.take_if(|expired| expired.level <= level);
    }
    decisions.retain(|_, decision| decision.in_force.or(decision.expired).is_some());

    AppliedRule {
        objects,
        span: rules[0].span,
        is_exclusive: rules.iter().any(|rule| rule.is_exclusive),
        is_by_pattern: rules[0].name.is_pattern(),
        decisions,
    }
}

/// Within one rule, being named overrides any group, and among groups the highest level wins.
fn decide(rule: &ObjectRule, flavour: Flavour, now: Timestamp) -> BTreeMap<String, Decision<'_>> {
    let rank = |assignment: &Assignment| (assignment.holder.mention, assignment.level);
    let mut decisions: BTreeMap<String, Decision<'_>> = BTreeMap::new();
    for next in &rule.assignments {
        let decision = decisions
            .entry(flavour.fold(&next.holder.principal))
            .or_default();
        if next.holder.has_expired(now) {
            decision.expired = highest(decision.expired, Some(next));
        } else if decision.in_force.is_none_or(|kept| rank(next) > rank(kept)) {
            decision.in_force = Some(next);
        }
    }
    decisions
}

/// Of two at one level, the first.
fn highest<'a>(
    first: Option<&'a Assignment>,
    second: Option<&'a Assignment>,
) -> Option<&'a Assignment> {
    match (first, second) {
        (Some(first), Some(second)) if second.level > first.level => Some(second),
        _ => first.or(second),
    }
}

fn warn_of_outweighed_none(mut pair: [&Assignment; 2], example: &ObjectName, problems: &Problems) {
    pair.sort_by_key(|assignment| assignment.level);
    let [lower, higher] = pair;
    if lower.level.is_none() && higher.level.is_some() {
        let message = format!(
            "another pattern gives {} {} on {example}, and the highest level wins over `none`",
            lower.holder.principal,
            kinds::level_name(example.kind, higher.level)
        );
        let help = "to take it away, name the object exactly; `forbid` checks that it is gone";
        problems.warning(Problem::new(lower.holder.span, message).help(help));
    }
}
