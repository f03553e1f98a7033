//! Removals that may take nothing away: another grant [outweighs](outweighed) them, or they are
//! [unverified].

mod outweighed;
mod unverified;

use std::collections::BTreeSet;

use regrant_core::backend::{ObjectId, PrincipalId, Problems, Script};
use regrant_core::{Options, Removal};

use super::analysis::Analysis;
use crate::kinds::Level;
use crate::matching::{AppliedRule, Decision, apply_rules};
use crate::section::ObjectRule;
use crate::state::object_id;

/// Someone who is meant to have no more than `level` on an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Limit {
    principal: PrincipalId,
    object: ObjectId,
    level: Option<Level>,
}

/// One principal whose access to one object a rule ends in so many words: by `none`, or by an
/// expiry.
struct StatedRemoval<'a> {
    principal: &'a str,
    decision: Decision<'a>,
    object: ObjectId,
    rule: &'a AppliedRule<'a>,
}

/// Adds a warning for each demotion that is outweighed. It makes the plan incomplete for each `none`
/// that is outweighed, and for each `none` or expiry that cannot be verified.
pub(super) fn report(
    analysis: &Analysis<'_>,
    rules: &[ObjectRule],
    options: &Options,
    script: &mut Script,
) {
    let facts = analysis.facts;
    let mut applied = Vec::new();
    let has_truncated = facts.objects.values().any(|object| object.is_truncated);
    if has_truncated || rules.iter().any(ObjectRule::states_removals) {
        // Resolving has reported any mistakes in the rules.
        applied = apply_rules(rules, facts, options.timestamp(), &Problems::default());
    }
    let removals = stated_removals(analysis, &applied, options);
    let barred = barred(analysis, &removals);

    outweighed::report(analysis, &removals, &barred, script);
    unverified::report_hidden_grants(analysis, &barred, script);
    unverified::report_hidden_superusers(analysis, &barred, script);
    unverified::report_misspellings(analysis, &removals, script);
    unverified::report_truncated_offers(analysis, &removals, script);
    unverified::doubt_exclusive_offers(analysis, &applied, script);
}

/// Those that the run is to make.
fn stated_removals<'a>(
    analysis: &Analysis<'_>,
    rules: &'a [AppliedRule<'a>],
    options: &Options,
) -> Vec<StatedRemoval<'a>> {
    let is_full_run = options.only.is_empty();
    let ends_expired = is_full_run || options.only.contains(&Removal::Expired);
    let mut removals = Vec::new();
    for rule in rules {
        for (principal, &(mut decision)) in &rule.decisions {
            decision.in_force = decision.in_force.filter(|_| is_full_run);
            decision.expired = decision.expired.filter(|_| ends_expired);
            if !decision.is_under_none() && decision.expired.is_none() {
                continue;
            }
            for object in rule
                .objects
                .iter()
                .filter_map(|name| object_id(analysis.after, name))
            {
                removals.push(StatedRemoval {
                    principal,
                    decision,
                    object,
                    rule,
                });
            }
        }
    }
    removals
}

/// A limit of no access for everyone under `none`. Those who do not exist are left out, and so are
/// leavers, whose remaining access the core reports.
fn barred(analysis: &Analysis<'_>, removals: &[StatedRemoval<'_>]) -> BTreeSet<Limit> {
    let mut barred = BTreeSet::new();
    for removal in removals {
        if removal.decision.is_under_none()
            && let Some(principal) = analysis.after.find_principal(removal.principal)
            && analysis.after.principal(principal).exists
            && !analysis.wanted.is_offboarded(principal)
        {
            barred.insert(Limit {
                principal,
                object: removal.object,
                level: None,
            });
        }
    }
    barred
}
