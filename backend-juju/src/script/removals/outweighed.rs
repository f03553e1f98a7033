//! Access that outlasts a removal, since another grant gives it or the server will not change it.
//!
//! Say that Bob is an admin of a model, and so of its offers. A rule that lowers him to `read` on
//! one of the offers only sets his grant there, and gets a warning. A rule that puts him under
//! `none` says that he has no access. That is false, so the plan is incomplete.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Script, some_of};

use super::{Analysis, Limit, StatedRemoval};
use crate::MAX_EXAMPLES;
use crate::effective::EffectiveGrant;
use crate::kinds;
use crate::names::ObjectName;
use crate::state::object_name;

/// What someone keeps beyond their limit on any number of objects.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct KeptAccess<'a> {
    principal: &'a str,
    level: &'static str,
    /// How they keep it: "through jaas-group:analysts".
    reason: String,
}

/// `barred` has the limits that `none` sets.
pub(super) fn report(
    analysis: &Analysis<'_>,
    removals: &[StatedRemoval<'_>],
    barred: &BTreeSet<Limit>,
    script: &mut Script,
) {
    let lowered = lowered(analysis, removals);
    script
        .warnings
        .extend(exceeded_limits(analysis, lowered.difference(barred)));
    for sentence in exceeded_limits(analysis, barred.iter()) {
        script
            .incomplete
            .push(format!("despite `none`, {sentence}"));
    }
}

/// The limits that the plan's demotions and the policy's expiries set.
fn lowered(analysis: &Analysis<'_>, removals: &[StatedRemoval<'_>]) -> BTreeSet<Limit> {
    let mut lowered = BTreeSet::new();
    for demotion in &analysis.demotions {
        lowered.insert(Limit {
            principal: demotion.principal,
            object: demotion.object,
            level: demotion.to,
        });
    }
    // An expired level that someone still has by another way is worth saying in every run.
    for removal in removals {
        if let Some(expired) = removal.decision.expired.and_then(|expired| expired.level)
            && let Some(principal) = analysis.after.find_principal(removal.principal)
        {
            lowered.insert(Limit {
                principal,
                object: removal.object,
                level: expired.checked_sub(1),
            });
        }
    }
    lowered
}

/// The access beyond these limits that is left after the plan, in sentences.
fn exceeded_limits<'a>(
    analysis: &Analysis<'_>,
    limits: impl Iterator<Item = &'a Limit>,
) -> Vec<String> {
    let mut objects_by_access: BTreeMap<KeptAccess<'_>, BTreeSet<ObjectName>> = BTreeMap::new();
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
            objects_by_access.entry(kept).or_default().insert(name);
        }
    }

    let mut sentences = Vec::new();
    for (kept, names) in objects_by_access {
        sentences.push(format!(
            "{} still has {} on {} {}",
            kept.principal,
            kept.level,
            some_of(names, MAX_EXAMPLES),
            kept.reason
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
