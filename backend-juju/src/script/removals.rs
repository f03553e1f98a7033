//! Removals that take nothing away, since another grant outweighs them or the server will not have
//! them.
//!
//! Say that Bob is an admin of a model, and so of its offers. A rule that lowers him to `read` on
//! one of the offers only sets his grant there, and gets a warning. A rule that puts him under
//! `none` says that he has no access. That is false, so the plan is incomplete.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{ObjectId, PrincipalId, Problems, Script, is_near_name, some_of};

use super::analysis::Analysis;
use crate::MAX_EXAMPLES;
use crate::effective::EffectiveGrant;
use crate::kinds::{self, Level};
use crate::names::ObjectName;
use crate::section::{Assignments, ObjectRule};
use crate::state::{holder_names, object_id, object_name};

/// Someone who is meant to have no more than `level` on an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Limit {
    principal: PrincipalId,
    object: ObjectId,
    level: Option<Level>,
}

/// What someone keeps beyond their limit on any number of objects.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct KeptAccess<'a> {
    principal: &'a str,
    level: &'static str,
    /// How they keep it: "through jaas-group:analysts".
    reason: String,
}

/// A rule that has someone under `none`.
struct RuleWithNone<'a> {
    /// The object as the policy spells it.
    name: &'a ObjectName,
    object: ObjectId,
    assignments: Assignments<'a>,
}

impl RuleWithNone<'_> {
    fn under_none(&self) -> Vec<&str> {
        let mut principals = Vec::new();
        for (principal, assignment) in &self.assignments {
            if assignment.level.is_none() {
                principals.push(principal.as_str());
            }
        }
        principals
    }
}

/// Adds a warning for each demotion that is outweighed, and makes the plan incomplete for each
/// `none` that is outweighed or cannot be verified.
pub(super) fn report(analysis: &Analysis<'_>, rules: &[ObjectRule], script: &mut Script) {
    let rules = rules_with_none(analysis, rules);
    let barred = barred(analysis, &rules);
    let mut lowered = BTreeSet::new();
    for demotion in &analysis.demotions {
        lowered.insert(Limit {
            principal: demotion.principal,
            object: demotion.object,
            level: demotion.to,
        });
    }

    script
        .warnings
        .extend(exceeded_limits(analysis, lowered.difference(&barred)));
    for sentence in exceeded_limits(analysis, barred.iter()) {
        script
            .incomplete
            .push(format!("despite `none`, {sentence}"));
    }
    for limit in &barred {
        report_unverifiable(analysis, limit, script);
    }
    for rule in &rules {
        report_misspellings(analysis, rule, script);
    }
    report_truncated_offers(analysis, &barred, script);
}

fn rules_with_none<'a>(analysis: &Analysis<'_>, rules: &'a [ObjectRule]) -> Vec<RuleWithNone<'a>> {
    let facts = analysis.facts;
    // Resolving has reported any mistakes in the rules.
    let discarded = Problems::default();
    let mut found = Vec::new();
    for rule in rules {
        if rule.has_none()
            && let Some(name) = facts.find_object(&rule.name)
            && let Some(object) = object_id(analysis.after, name)
        {
            let assignments = rule.pick_assignments(Some(facts.flavour), &discarded);
            found.push(RuleWithNone {
                name: &rule.name,
                object,
                assignments,
            });
        }
    }
    found
}

/// A limit of no access for everyone under `none`. Those who do not exist are left out, and so are
/// leavers, whose remaining access the core reports.
fn barred(analysis: &Analysis<'_>, rules: &[RuleWithNone<'_>]) -> BTreeSet<Limit> {
    let mut barred = BTreeSet::new();
    for rule in rules {
        for name in rule.under_none() {
            if let Some(principal) = analysis.after.find_principal(name)
                && !analysis.facts.is_missing(name)
                && !analysis.wanted.is_offboarded(principal)
            {
                barred.insert(Limit {
                    principal,
                    object: rule.object,
                    level: None,
                });
            }
        }
    }
    barred
}

/// The access beyond these limits that is left after the plan, in sentences.
fn exceeded_limits<'a>(
    analysis: &Analysis<'_>,
    limits: impl Iterator<Item = &'a Limit>,
) -> Vec<String> {
    let mut objects_by_access: BTreeMap<KeptAccess<'_>, Vec<ObjectName>> = BTreeMap::new();
    for limit in limits {
        if let Some(grant) = analysis.levels_after.grant(limit.principal, limit.object)
            && Some(grant.level) > limit.level
            && let Some(reason) = reason_for_keeping(analysis, limit, grant)
        {
            let name = object_name(analysis.after, limit.object);
            let kept = KeptAccess {
                principal: analysis.after.name(limit.principal),
                level: kinds::level_name(name.kind, Some(grant.level)),
                reason,
            };
            objects_by_access.entry(kept).or_default().push(name);
        }
    }

    let mut sentences = Vec::new();
    for (
        KeptAccess {
            principal,
            level,
            reason,
        },
        names,
    ) in objects_by_access
    {
        let objects = some_of(names, MAX_EXAMPLES);
        sentences.push(format!(
            "{principal} still has {level} on {objects} {reason}"
        ));
    }
    sentences
}

/// Why `grant` outlasts the plan. It is `None` for the principal's own grant on the object, unless
/// it is the server that keeps that from being changed.
fn reason_for_keeping(
    analysis: &Analysis<'_>,
    limit: &Limit,
    grant: EffectiveGrant,
) -> Option<String> {
    let holder = analysis.after.name(grant.holder);
    let granted_on = object_name(analysis.after, grant.granted_on);
    let is_own_grant = grant.holder == limit.principal;
    let is_on_container = grant.granted_on != limit.object;
    if is_own_grant && is_on_container {
        let level = kinds::admin_level_name(granted_on.kind);
        Some(format!("as {level} of {granted_on}"))
    } else if is_own_grant {
        let obstacle = analysis.facts.obstacle(holder, &granted_on, limit.level)?;
        Some(format!("because {obstacle}"))
    } else if is_on_container {
        Some(format!("through {holder}, which administers {granted_on}"))
    } else {
        Some(format!("through {holder}"))
    }
}

/// Reports a `none` for which the server hides a grant or a group's members.
fn report_unverifiable(analysis: &Analysis<'_>, limit: &Limit, script: &mut Script) {
    let Analysis { facts, after, .. } = analysis;
    let principal = after.name(limit.principal);
    let name = object_name(after, limit.object);
    if facts.hides_grant(principal, &name) {
        script.incomplete.push(format!(
            "`none` cannot take {name} from {principal}, whose grant Juju 4 does not show; revoke \
             it by hand, and remove that name from `none`"
        ));
        return;
    }
    let hidden: Vec<&str> = holder_names(after, limit.object)
        .filter(|holder| facts.hides_members_of(holder))
        .collect();
    if !hidden.is_empty() {
        script.incomplete.push(format!(
            "`none` cannot be verified for {principal} on {name}: this login may not list the \
             members of {}",
            some_of(hidden, MAX_EXAMPLES)
        ));
    }
}

/// Someone under `none` need not exist, so a misspelt name would pass for success. This reports an
/// unknown name that is close to that of a holder whom the rule does not mention.
fn report_misspellings(analysis: &Analysis<'_>, rule: &RuleWithNone<'_>, script: &mut Script) {
    let facts = analysis.facts;
    for name in rule.under_none() {
        if !facts.is_missing(name) && !facts.is_unknown_external_user(name) {
            continue;
        }
        let mut similar = Vec::new();
        for holder in holder_names(analysis.after, rule.object) {
            if !rule.assignments.contains_key(holder) && is_near_name(name, holder) {
                similar.push(holder);
            }
        }
        if !similar.is_empty() {
            script.incomplete.push(format!(
                "`none` names {name}, who is unknown here, while {} keeps access to {}; correct \
                 the name, or state that user's level",
                some_of(similar, MAX_EXAMPLES),
                rule.name
            ));
        }
    }
}

/// A grant that the server does not show cannot be revoked, nor seen to be gone.
fn report_truncated_offers(analysis: &Analysis<'_>, barred: &BTreeSet<Limit>, script: &mut Script) {
    // A leaver could have a hidden grant on any offer.
    let has_leavers = analysis.wanted.leavers().next().is_some();
    let mut truncated = Vec::new();
    for (name, object) in &analysis.facts.objects {
        if !object.is_truncated {
            continue;
        }
        let id = object_id(analysis.after, name);
        if has_leavers || barred.iter().any(|limit| Some(limit.object) == id) {
            truncated.push(name);
        }
    }
    if !truncated.is_empty() {
        script.incomplete.push(format!(
            "a removal cannot be verified, since the controller cuts short the users of {}; \
             upgrade the controller",
            some_of(truncated, MAX_EXAMPLES)
        ));
    }
}
