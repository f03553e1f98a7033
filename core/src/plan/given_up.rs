//! Taking out of a plan what a backend has given up.
//!
//! A chain of grant options is unwound whole or not at all. So when the revoke of one link cannot
//! be made, the repairs and cascades on the same object go too, and so does the revoke from that
//! link's grantor, which they were for.
//!
//! Someone who has dropped out of `logins` is known only by their membership in one of its two
//! roles. So if they cannot join the second, they stay in the first.
//!
//! Someone whose expired membership cannot be ended keeps their connections. They would have the
//! role in the next one too, so each run would cut them off for nothing.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::backend::GivenUp;
use crate::diff::Difference;
use crate::model::{Action, Cause, Change, ObjectId, PrincipalId, RoleAndMember};

/// What a change is on: one of its objects, or else the role of a membership.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Object(ObjectId),
    Role(PrincipalId),
}

/// What was given up on one subject.
#[derive(Default)]
struct Abandoned {
    /// The indexes of the changes.
    changes: FxHashSet<usize>,
    /// Who had granted what they were to take.
    grantors: FxHashSet<PrincipalId>,
}

impl Abandoned {
    fn takes_along(&self, index: usize, change: &Change) -> bool {
        self.changes.contains(&index)
            || matches!(change.cause, Cause::Repair | Cause::Cascade)
            || (change.cause.is_overdue() && self.grantors.contains(&change.principal))
    }
}

/// The changes among `given_up` that were to end expired access.
pub(super) fn expiries(changes: &[Change], given_up: &[GivenUp]) -> Vec<Change> {
    let indexes = BTreeSet::from_iter(given_up.iter().map(|part| part.change));
    let abandoned = indexes.into_iter().map(|index| &changes[index]);
    let expired = abandoned.filter(|change| matches!(change.cause, Cause::Expired(_)));
    expired.cloned().collect()
}

/// The changes that are left.
pub(super) fn leave_out(difference: &Difference<'_>, given_up: &[GivenUp]) -> Vec<Change> {
    let Difference {
        before,
        changes,
        wanted,
        ..
    } = *difference;
    let mut unmoved_dropouts = FxHashSet::default();
    let mut kept_memberships = FxHashSet::default();
    let mut whole_changes = FxHashSet::default();
    let mut by_subject: FxHashMap<Subject, Abandoned> = FxHashMap::default();
    for part in given_up {
        let change = &changes[part.change];
        if matches!(change.action, Action::Join { role, .. } if wanted.marks_logins(role)) {
            unmoved_dropouts.insert(change.principal);
        }
        if let Action::Leave { role, .. } = change.action {
            let member = change.principal;
            kept_memberships.insert(RoleAndMember { role, member });
        }
        let mut subjects = Vec::from_iter(role_of(change));
        match part.object {
            Some(object) => subjects.push(Subject::Object(object)),
            None => {
                subjects.extend(change.objects.iter().copied().map(Subject::Object));
                whole_changes.insert(part.change);
            }
        }
        for subject in subjects {
            let abandoned = by_subject.entry(subject).or_default();
            abandoned.changes.insert(part.change);
            if let Action::Leave { grantor, .. } | Action::Revoke { grantor, .. } = change.action {
                abandoned.grantors.extend(grantor);
            }
        }
    }

    let logins_role = wanted
        .logins
        .as_ref()
        .map(|logins| Subject::Role(logins.role));
    let losers = wanted.losers_of_roles(before, &kept_memberships);
    let mut left = Vec::new();
    for (index, change) in changes.iter().enumerate() {
        let goes = |subject| {
            by_subject
                .get(&subject)
                .is_some_and(|abandoned| abandoned.takes_along(index, change))
        };
        if whole_changes.contains(&index) || role_of(change).is_some_and(goes) {
            continue;
        }
        if unmoved_dropouts.contains(&change.principal) && role_of(change) == logins_role {
            continue;
        }
        if change.action == Action::EndSessions
            && matches!(change.cause, Cause::Expired(_))
            && !losers.contains(&change.principal)
        {
            continue;
        }
        let mut rest = change.clone();
        rest.objects.retain(|&id| !goes(Subject::Object(id)));
        if change.objects.is_empty() || !rest.objects.is_empty() {
            left.push(rest);
        }
    }
    left
}

fn role_of(change: &Change) -> Option<Subject> {
    match change.action {
        Action::Join { role, .. } | Action::Leave { role, .. } => Some(Subject::Role(role)),
        _ => None,
    }
}
