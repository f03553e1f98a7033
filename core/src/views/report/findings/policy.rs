//! Findings on how a target stands to the policy.

use std::collections::{BTreeMap, BTreeSet};

use super::{Found, Topic};
use crate::access::{EffectiveAccess, breaches};
use crate::plan::TargetPlan;
use crate::views::report::TIME_FORMAT;
use crate::views::report::names::Names;
use crate::wanted::Expiring;

pub(super) const FORBIDDEN: Topic = Topic {
    title: "Forbidden access",
    why: "The policy says that this access must not exist, and it does.",
    advice: "Remove one link of each path. If the access is meant, name its role or view in the \
             rule's unless_via.",
    is_urgent: true,
    search: forbidden,
};

pub(super) const MISTAKES: Topic = Topic {
    title: "Rules that do not fit the server",
    why: "Until they fit, nothing can be applied to the target, and its drift is unknown.",
    advice: "Correct the policy at these lines.",
    is_urgent: true,
    search: mistakes,
};

pub(super) const INCOMPLETE: Topic = Topic {
    title: "What cannot be vouched for",
    why: "Someone may have access that the policy does not show.",
    advice: "Do what each line says, and write the report again.",
    is_urgent: true,
    search: incomplete,
};

pub(super) const UNMANAGED: Topic = Topic {
    title: "Unmanaged roles with access",
    why: "The policy does not declare them, so it does not limit what they hold.",
    advice: "Declare those that are meant to have access, and remove the others.",
    is_urgent: false,
    search: unmanaged,
};

pub(super) const EXPIRING: Topic = Topic {
    title: "Expiring within 30 days",
    why: "The first apply after each time takes this access away.",
    advice: "Move the date of any that is still needed.",
    is_urgent: false,
    search: expiring,
};

pub(super) const WARNINGS: Topic = Topic {
    title: "Warnings",
    why: "These parts of the policy will not work as meant.",
    advice: "Correct the policy as each line says.",
    is_urgent: false,
    search: warnings,
};

pub(super) const BLIND_SPOTS: Topic = Topic {
    title: "Blind spots",
    why: "These could not be read or judged, so the access that they give is missing from this page.",
    advice: "Review them by hand, or read with a login that can see more.",
    is_urgent: false,
    search: blind_spots,
};

fn line_each(sentences: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Found> {
    let mut found = Vec::new();
    for sentence in sentences {
        found.push(Found::new(sentence.as_ref()));
    }
    found
}

/// What is broken as the target stands, whether or not an apply would mend it.
fn forbidden(plan: &TargetPlan, _: &EffectiveAccess<'_>) -> Vec<Found> {
    let diff = &plan.diff;
    let mut sentences = Vec::new();
    for breach in breaches(diff, &diff.before) {
        let rule = diff.cite(breach.rule);
        sentences.push(format!("{}; forbidden at {rule}", breach.sentence(diff)));
    }
    line_each(sentences)
}

fn mistakes(plan: &TargetPlan, _: &EffectiveAccess<'_>) -> Vec<Found> {
    line_each(&plan.diff.mistakes)
}

fn incomplete(plan: &TargetPlan, _: &EffectiveAccess<'_>) -> Vec<Found> {
    line_each(plan.incomplete())
}

fn unmanaged(plan: &TargetPlan, _: &EffectiveAccess<'_>) -> Vec<Found> {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for unmanaged in plan.unmanaged() {
        let names = by_reason.entry(&unmanaged.reason).or_default();
        names.push(&unmanaged.principal);
    }
    let mut found = Vec::new();
    for (reason, names) in by_reason {
        found.push(Found::about(&format!("({reason})"), Names::new(names)));
    }
    found
}

/// The soonest first, and each once.
fn expiring(plan: &TargetPlan, _: &EffectiveAccess<'_>) -> Vec<Found> {
    let diff = &plan.diff;
    let mut sentences = Vec::new();
    for Expiring { when, what, span } in BTreeSet::from_iter(&diff.wanted.expiring) {
        let when = when.strftime(TIME_FORMAT);
        sentences.push(format!("{when}: {what} ({})", diff.cite(*span)));
    }
    line_each(sentences)
}

fn warnings(plan: &TargetPlan, _: &EffectiveAccess<'_>) -> Vec<Found> {
    line_each(plan.warnings())
}

/// Where the policy does not fit there is no script, and so only what the read itself could not
/// see.
fn blind_spots(plan: &TargetPlan, _: &EffectiveAccess<'_>) -> Vec<Found> {
    if plan.diff.mistakes.is_empty() {
        line_each(plan.blind_spots())
    } else {
        line_each(&plan.before().blind_spots)
    }
}
