//! Removals that cannot be seen to have worked, since the server hides something or a name may be
//! misspelt.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use regrant_core::backend::{NearNames, Script, some_of};

use super::{Analysis, Limit, StatedRemoval};
use crate::MAX_EXAMPLES;
use crate::matching::AppliedRule;
use crate::names::{EVERYONE, ObjectName};
use crate::state::{has_entry, object_id, object_name};

/// Reports a `none` for a grant that the server hides.
pub(super) fn report_hidden_grants(
    analysis: &Analysis<'_>,
    barred: &BTreeSet<Limit>,
    script: &mut Script,
) {
    let mut hidden = Vec::new();
    for limit in barred {
        let name = object_name(analysis.after, limit.object);
        if analysis
            .facts
            .hides_grant(analysis.after.name(limit.principal), &name)
        {
            hidden.push(name);
        }
    }
    if !hidden.is_empty() {
        script.incomplete.push(format!(
            "`none` cannot take {} from {EVERYONE}, whose grant Juju 4 does not show; revoke it by \
             hand, and remove that name from `none`",
            some_of(hidden, MAX_EXAMPLES)
        ));
    }
}

/// Only a superuser can see that someone under `none` is no superuser.
pub(super) fn report_hidden_superusers(
    analysis: &Analysis<'_>,
    barred: &BTreeSet<Limit>,
    script: &mut Script,
) {
    let mut users = BTreeSet::from_iter(
        barred
            .iter()
            .map(|limit| analysis.after.name(limit.principal)),
    );
    users.remove(EVERYONE);
    if !analysis.facts.login.is_superuser && !users.is_empty() {
        script.incomplete.push(format!(
            "`none` cannot be verified for {}: {} is no superuser, and cannot see who is one",
            some_of(users, MAX_EXAMPLES),
            analysis.facts.limiting_login()
        ));
    }
}

/// Someone whose access ends need not exist, so a misspelt name would pass for success. This reports
/// an unknown name that is close to that of a holder whom the rule does not mention.
pub(super) fn report_misspellings(
    analysis: &Analysis<'_>,
    removals: &[StatedRemoval<'_>],
    script: &mut Script,
) {
    let Analysis { facts, after, .. } = analysis;
    let mut unknown = BTreeSet::from_iter(removals.iter().map(|removal| removal.principal));
    unknown.retain(|name| facts.is_missing(name) || facts.is_unknown_external_user(name));
    let names = after.principals().map(|(id, _)| after.name(id));
    let near_names = LazyCell::new(|| NearNames::from_iter(names));
    for removal in removals {
        let name = removal.principal;
        // One example is enough for each name.
        if !unknown.contains(name) {
            continue;
        }
        let mut similar = near_names.of(name);
        similar.retain(|&other| {
            let id = after.find_principal(other);
            !removal.rule.decisions.contains_key(other)
                && id.is_some_and(|id| has_entry(after, id, removal.object))
        });
        if !similar.is_empty() {
            unknown.remove(name);
            let entry = if removal.decision.is_under_none() {
                "`none`"
            } else {
                "an expired entry"
            };
            script.incomplete.push(format!(
                "{entry} names {name}, who is unknown here, while {} keeps access to {}; correct \
                 the name, or state that user's level",
                some_of(similar, MAX_EXAMPLES),
                object_name(after, removal.object)
            ));
        }
    }
}

/// A grant that the server does not show cannot be revoked, nor seen to be gone.
pub(super) fn report_truncated_offers(
    analysis: &Analysis<'_>,
    removals: &[StatedRemoval<'_>],
    script: &mut Script,
) {
    // A leaver could have a hidden grant on any offer.
    let has_leavers = analysis.wanted.leavers().next().is_some();
    let mut truncated = Vec::new();
    for (name, object) in &analysis.facts.objects {
        if !object.is_truncated {
            continue;
        }
        let id = object_id(analysis.after, name);
        if has_leavers || removals.iter().any(|removal| Some(removal.object) == id) {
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

/// Someone who is not listed may be among the users that the server leaves out.
pub(super) fn doubt_exclusive_offers(
    analysis: &Analysis<'_>,
    rules: &[AppliedRule<'_>],
    script: &mut Script,
) {
    let mut truncated = Vec::new();
    for rule in rules.iter().filter(|rule| rule.is_exclusive) {
        truncated.extend(&rule.objects);
    }
    truncated.retain(|name: &&ObjectName| analysis.facts.objects[*name].is_truncated);
    if !truncated.is_empty() {
        script.doubts.push(format!(
            "others may have access too, since the controller cuts short the users of {}; \
             upgrade the controller",
            some_of(truncated, MAX_EXAMPLES)
        ));
    }
}
