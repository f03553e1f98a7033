//! What an auditor should look at first, why it matters, and what to do about it.

mod detours;
mod policy;
mod powers;

use indexmap::{IndexMap, IndexSet};

use super::names::Names;
use crate::access::{EffectiveAccess, Tracer};
use crate::plan::TargetPlan;
use crate::words::{printable, some_of};

/// The most items that a finding lists.
const MOST_ITEMS: usize = 500;

/// One sort of thing that is looked for.
pub(super) struct Topic {
    pub title: &'static str,
    pub why: &'static str,
    pub advice: &'static str,
    pub is_urgent: bool,
    search: fn(&TargetPlan, &EffectiveAccess<'_>) -> Vec<Found>,
}

/// In the page's order.
const TOPICS: [Topic; 14] = [
    policy::FORBIDDEN,
    policy::MISTAKES,
    policy::INCOMPLETE,
    powers::SUPERUSERS,
    powers::WAYS_TO_SUPERUSER,
    powers::BYPASSRLS,
    detours::ROW_SECURITY_BYPASSES,
    detours::OPEN_SEARCH_PATHS,
    powers::BUILT_IN_ROLES,
    powers::GRANTS_TO_EVERYONE,
    policy::UNMANAGED,
    policy::EXPIRING,
    policy::WARNINGS,
    policy::BLIND_SPOTS,
];

/// One line of a finding. Whatever the same can be said of shares a line, so that hundreds of
/// roles or routines stay readable.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Found {
    pub sentence: String,
    /// The roles or objects that the sentence is about, and follows. Empty if it names them itself.
    pub subjects: Names,
    /// Who can use those objects.
    pub users: Option<Names>,
}

impl Found {
    fn new(sentence: &str) -> Self {
        Self::about(sentence, Names::default())
    }

    fn about(sentence: &str, subjects: Names) -> Self {
        Self {
            sentence: printable(sentence).into_owned(),
            subjects,
            users: None,
        }
    }
}

/// What was found of one topic on all targets.
pub(super) struct Finding {
    pub topic: Topic,
    /// How many roles, objects or other things were found.
    pub total: usize,
    pub items: Vec<FoundItem>,
    pub unlisted_items: usize,
}

pub(super) struct FoundItem {
    /// "eu, us"
    pub targets: String,
    pub found: Found,
}

/// Every finding, including those with no item. `tracers` has one for each plan.
pub(super) fn all(plans: &[TargetPlan], tracers: &[Tracer<'_>]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for topic in TOPICS {
        // What several targets share is said once.
        let mut targets_by_found: IndexMap<Found, IndexSet<&str>> = IndexMap::new();
        for (plan, tracer) in plans.iter().zip(tracers) {
            for found in (topic.search)(plan, &tracer.access) {
                let targets = targets_by_found.entry(found).or_default();
                targets.insert(plan.name());
            }
        }

        let mut total = 0;
        let mut items = Vec::new();
        for (found, targets) in targets_by_found {
            total += found.subjects.all.len().max(1);
            let targets = printable(&some_of(targets, usize::MAX)).into_owned();
            items.push(FoundItem { targets, found });
        }
        let unlisted_items = items.len().saturating_sub(MOST_ITEMS);
        items.truncate(MOST_ITEMS);
        findings.push(Finding {
            topic,
            total,
            items,
            unlisted_items,
        });
    }
    findings
}
