//! What an auditor should look at first.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::access::{Reach, breaches, ordinary_objects, privilege_words};
use crate::model::{ObjectId, Origin, Place, PrincipalId, Privileges, State};
use crate::plan::TargetPlan;
use crate::views::effects::object_words;
use crate::words::{printable, some_of};

/// The most items that a finding lists.
const MOST_ITEMS: usize = 500;

pub(super) struct Finding {
    pub title: &'static str,
    pub is_urgent: bool,
    pub total: usize,
    /// A target's name and a sentence each.
    pub items: Vec<(String, String)>,
}

type Search = fn(&TargetPlan) -> Vec<String>;

const SEARCHES: [(&str, bool, Search); 10] = [
    ("Forbidden access", true, forbidden),
    ("Rules that do not fit the server", true, |plan| {
        plan.diff.mistakes.clone()
    }),
    ("Superusers", false, superusers),
    ("Logins in built-in roles", false, in_built_in_roles),
    ("Grants to everyone", false, to_everyone),
    ("What cannot be vouched for", true, incomplete),
    ("Unmanaged roles with access", false, unmanaged),
    ("Expiring within 30 days", false, expiring),
    ("Warnings", false, |plan| plan.warnings().to_vec()),
    ("Blind spots", false, blind_spots),
];

pub(super) fn all(plans: &[TargetPlan]) -> Vec<Finding> {
    let finding = |(title, is_urgent, search): (_, _, Search)| {
        let found = plans
            .iter()
            .flat_map(|plan| search(plan).into_iter().map(|item| (plan.name(), item)));
        let mut items: Vec<_> = found
            .map(|(target, item)| (printable(target).into(), printable(&item).into()))
            .collect();
        let total = items.len();
        items.truncate(MOST_ITEMS);
        Finding {
            title,
            is_urgent,
            total,
            items,
        }
    };
    SEARCHES.into_iter().map(finding).collect()
}

/// What is broken now, whether or not an apply would mend it.
fn forbidden(plan: &TargetPlan) -> Vec<String> {
    let breaches = breaches(&plan.diff, &plan.diff.before).into_iter();
    breaches
        .map(|breach| {
            format!(
                "{}; forbidden at {}",
                breach.sentence(&plan.diff),
                plan.diff.sources.locate(breach.rule)
            )
        })
        .collect()
}

/// Those with the attribute or a way to it, and those at the top of a ladder on the system itself.
fn superusers(plan: &TargetPlan) -> Vec<String> {
    let (state, reach) = (&plan.diff.before, Reach::new(&plan.diff.before));
    let mut routes = reach.superuser_routes();
    for (id, _) in state.objects() {
        let kind = state.kind(id);
        if kind.place == Place::System && kind.is_ladder() && kind.privileges.len() > 1 {
            routes.extend(
                reach
                    .routes(id, |_| true)
                    .into_iter()
                    .filter(|route| route.source.privileges == kind.all),
            );
        }
    }
    let mut found: Vec<_> = routes
        .iter()
        .map(|route| {
            let path = reach
                .chain(route)
                .iter()
                .map(|&id| state.name(id))
                .collect::<Vec<_>>()
                .join(" -> ");
            format!(
                "{path}{}",
                if route.actor.has_switched() {
                    " (only after SET ROLE)"
                } else {
                    ""
                }
            )
        })
        .collect();
    found.sort();
    found
}

/// A system that has no role for everyone may have a built-in group that stands for many.
fn is_everyone(state: &State, id: PrincipalId) -> bool {
    state
        .everyone
        .map_or(state.principal(id).origin == Origin::BuiltIn, |everyone| {
            everyone == id
        })
}

fn in_built_in_roles(plan: &TargetPlan) -> Vec<String> {
    let (state, reach) = (&plan.diff.before, Reach::new(&plan.diff.before));
    let roles = state
        .principals()
        .filter(|&(id, role)| role.origin != Origin::Ordinary && !is_everyone(state, id));
    let logins = |role: PrincipalId| {
        let members = reach
            .members(role)
            .filter(|&id| id != role && state.principal(id).can_log_in());
        let mut names: Vec<_> = members.map(|id| state.name(id)).collect();
        names.sort();
        names.dedup();
        let is_common = state
            .everyone
            .is_some_and(|everyone| reach.members(role).any(|id| id == everyone));
        (!names.is_empty() && !is_common)
            .then(|| format!("{}: {}", state.name(role), some_of(names, 50)))
    };
    roles.filter_map(|(id, _)| logins(id)).collect()
}

fn to_everyone(plan: &TargetPlan) -> Vec<String> {
    let state = &plan.diff.before;
    let mut grants: IndexMap<(_, _, Privileges), Vec<ObjectId>, FxBuildHasher> =
        IndexMap::default();
    for id in ordinary_objects(state) {
        for entry in state
            .entries(id)
            .iter()
            .filter(|entry| is_everyone(state, entry.grantee))
        {
            grants
                .entry((entry.grantee, state.object(id).kind, entry.privileges))
                .or_default()
                .push(id);
        }
    }
    let sentence = |((who, _, privileges), objects): (_, Vec<ObjectId>)| {
        let privileges = privilege_words(state, objects[0], privileges);
        format!(
            "{}: {privileges} on {}",
            state.name(who),
            object_words(state, &objects, false)
        )
    };
    grants.into_iter().map(sentence).collect()
}

fn incomplete(plan: &TargetPlan) -> Vec<String> {
    plan.incomplete().map(str::to_owned).collect()
}

fn unmanaged(plan: &TargetPlan) -> Vec<String> {
    plan.unmanaged()
        .iter()
        .map(|other| format!("{} ({})", other.principal, other.reason))
        .collect()
}

fn expiring(plan: &TargetPlan) -> Vec<String> {
    let mut expiring: Vec<_> = plan.diff.wanted.expiring.iter().collect();
    expiring.sort();
    expiring.dedup();
    let sentence = |(when, what, span): &(jiff::Timestamp, String, _)| {
        format!(
            "{}: {what} ({})",
            when.strftime("%Y-%m-%d %H:%M UTC"),
            plan.diff.sources.locate(*span)
        )
    };
    expiring.into_iter().map(sentence).collect()
}

fn blind_spots(plan: &TargetPlan) -> Vec<String> {
    if plan.diff.mistakes.is_empty() {
        plan.blind_spots().to_vec()
    } else {
        plan.diff.before.blind_spots.clone()
    }
}
