//! What an auditor should look at first.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::TIME_FORMAT;
use crate::access::{EffectiveAccess, breaches, chain_words, lookup, privilege_words};
use crate::model::{KindId, ObjectId, Origin, Place, PrincipalId, Privileges, State};
use crate::plan::TargetPlan;
use crate::views::Detail;
use crate::views::effects::object_words;
use crate::wanted::Expiring;
use crate::words::{printable, some_of};

/// The most items that a finding lists.
const MOST_ITEMS: usize = 500;
/// The most logins that are named for one built-in role.
const MOST_LOGINS: usize = 50;

/// What one search found on all targets.
pub(super) struct Finding {
    pub title: &'static str,
    pub is_urgent: bool,
    pub total: usize,
    pub items: Vec<FoundItem>,
}

pub(super) struct FoundItem {
    pub target: String,
    pub sentence: String,
}

/// Looks for one sort of thing on a target, and gives a sentence for each.
type Search = fn(&TargetPlan) -> Vec<String>;

/// Every finding in the page's order, including those with no item.
pub(super) fn all(plans: &[TargetPlan]) -> Vec<Finding> {
    vec![
        Finding::new("Forbidden access", plans, forbidden).urgent(),
        Finding::new("Rules that do not fit the server", plans, mistakes).urgent(),
        Finding::new("Superusers", plans, superusers),
        Finding::new("Logins in built-in roles", plans, logins_in_built_in_roles),
        Finding::new("Grants to everyone", plans, grants_to_everyone),
        Finding::new("What cannot be vouched for", plans, incomplete).urgent(),
        Finding::new("Unmanaged roles with access", plans, unmanaged),
        Finding::new("Expiring within 30 days", plans, expiring),
        Finding::new("Warnings", plans, warnings),
        Finding::new("Blind spots", plans, blind_spots),
    ]
}

impl Finding {
    fn new(title: &'static str, plans: &[TargetPlan], search: Search) -> Self {
        // What several targets share is said once.
        let mut targets_by_sentence: IndexMap<String, IndexSet<&str>> = IndexMap::new();
        for plan in plans {
            for sentence in search(plan) {
                let targets = targets_by_sentence.entry(sentence).or_default();
                targets.insert(plan.name());
            }
        }
        let mut items = Vec::new();
        for (sentence, targets) in targets_by_sentence {
            items.push(FoundItem {
                target: printable(&some_of(targets, usize::MAX)).into_owned(),
                sentence: printable(&sentence).into_owned(),
            });
        }
        let total = items.len();
        items.truncate(MOST_ITEMS);
        Self {
            title,
            is_urgent: false,
            total,
            items,
        }
    }

    fn urgent(mut self) -> Self {
        self.is_urgent = true;
        self
    }
}

/// What is broken as the target stands, whether or not an apply would mend it.
fn forbidden(plan: &TargetPlan) -> Vec<String> {
    let diff = &plan.diff;
    let mut sentences = Vec::new();
    for breach in breaches(diff, &diff.before) {
        let rule = diff.sources.locate(breach.rule);
        sentences.push(format!("{}; forbidden at {rule}", breach.sentence(diff)));
    }
    sentences
}

fn mistakes(plan: &TargetPlan) -> Vec<String> {
    plan.diff.mistakes.clone()
}

/// Those with the attribute or a way to it, and those at the top of a ladder on the system itself.
fn superusers(plan: &TargetPlan) -> Vec<String> {
    let state = plan.before();
    let access = EffectiveAccess::new(state);
    let mut routes = access.superuser_routes();
    for (id, _) in state.objects() {
        let kind = state.kind(id);
        if kind.place != Place::System || !kind.is_ladder() || kind.privileges.len() < 2 {
            continue;
        }
        for route in access.routes(id, |_| true) {
            if route.holding.privileges == kind.all {
                routes.push(route);
            }
        }
    }

    let mut sentences = Vec::new();
    for route in &routes {
        let mut sentence = chain_words(state, &access.chain(route));
        if route.actor.has_switched() {
            sentence += " (only after SET ROLE)";
        }
        sentences.push(sentence);
    }
    sentences.sort();
    sentences
}

/// A system that has no role for everyone may have a built-in group that stands for many.
fn is_everyone(state: &State, id: PrincipalId) -> bool {
    match state.everyone {
        Some(everyone) => id == everyone,
        None => state.principal(id).origin == Origin::BuiltIn,
    }
}

fn logins_in_built_in_roles(plan: &TargetPlan) -> Vec<String> {
    let state = plan.before();
    let access = EffectiveAccess::new(state);
    let mut sentences = Vec::new();
    for (role, principal) in state.principals() {
        if principal.origin == Origin::Ordinary || is_everyone(state, role) {
            continue;
        }
        // A role that everyone is in would list every login.
        if access.members(role).any(|id| Some(id) == state.everyone) {
            continue;
        }
        let mut logins = BTreeSet::new();
        for id in access.members(role) {
            if id != role && state.principal(id).can_log_in() {
                logins.insert(state.name(id));
            }
        }
        if !logins.is_empty() {
            let logins = some_of(logins, MOST_LOGINS);
            sentences.push(format!("{}: {logins}", principal.name));
        }
    }
    sentences
}

/// Grants that agree in this share a sentence.
#[derive(PartialEq, Eq, Hash)]
struct GrantKey {
    grantee: PrincipalId,
    kind: KindId,
    privileges: Privileges,
}

fn grants_to_everyone(plan: &TargetPlan) -> Vec<String> {
    let state = plan.before();
    let mut grants: IndexMap<GrantKey, Vec<ObjectId>, FxBuildHasher> = IndexMap::default();
    for id in lookup::listed_objects(state) {
        for entry in state.entries(id) {
            if is_everyone(state, entry.grantee) {
                let key = GrantKey {
                    grantee: entry.grantee,
                    kind: state.object(id).kind,
                    privileges: entry.privileges,
                };
                grants.entry(key).or_default().push(id);
            }
        }
    }

    let mut sentences = Vec::new();
    for (grant, objects) in grants {
        let grantee = state.name(grant.grantee);
        let privileges = privilege_words(state, objects[0], grant.privileges);
        let objects = object_words(state, &objects, Detail::Folded);
        sentences.push(format!("{grantee}: {privileges} on {objects}"));
    }
    sentences
}

fn incomplete(plan: &TargetPlan) -> Vec<String> {
    plan.incomplete().map(str::to_owned).collect()
}

fn unmanaged(plan: &TargetPlan) -> Vec<String> {
    let mut sentences = Vec::new();
    for unmanaged in plan.unmanaged() {
        sentences.push(format!("{} ({})", unmanaged.principal, unmanaged.reason));
    }
    sentences
}

/// The soonest first, and each once.
fn expiring(plan: &TargetPlan) -> Vec<String> {
    let diff = &plan.diff;
    let mut sentences = Vec::new();
    for Expiring { when, what, span } in BTreeSet::from_iter(&diff.wanted.expiring) {
        let when = when.strftime(TIME_FORMAT);
        sentences.push(format!("{when}: {what} ({})", diff.sources.locate(*span)));
    }
    sentences
}

fn warnings(plan: &TargetPlan) -> Vec<String> {
    plan.warnings().to_vec()
}

/// Where the policy does not fit there is no script, and so only what the read itself could not
/// see.
fn blind_spots(plan: &TargetPlan) -> Vec<String> {
    if plan.diff.mistakes.is_empty() {
        plan.blind_spots().to_vec()
    } else {
        plan.before().blind_spots.clone()
    }
}
