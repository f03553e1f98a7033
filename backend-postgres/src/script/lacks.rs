//! What the login lacks for a plan, and whether that refuses the plan or only leaves a part of it undone.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Action, Cause, Change, Difference, ObjectId, some_of};

use super::{Setup, Writer};

pub(super) const AS_SUPERUSER: &str =
    "apply this part as a superuser, or leave it out of the policy";

/// A right that the login lacks, and the way to get it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Lack {
    what: String,
    help: String,
}

/// A change that may be given up, or its part on one object.
#[derive(Clone, Copy)]
struct Part {
    change: usize,
    object: Option<ObjectId>,
}

#[derive(Default)]
pub(super) struct Lacks {
    /// What each is needed for.
    refusing: BTreeMap<Lack, Vec<String>>,
    giving_up: BTreeMap<Lack, Vec<(String, Part)>>,
    in_hand: Option<Part>,
}

impl Lacks {
    /// Says that the lacks from here on are those of a change that may be given up, or with `None`, are not.
    pub fn take_in_hand(&mut self, change: Option<usize>) {
        self.in_hand = change.map(|change| Part {
            change,
            object: None,
        });
    }

    /// Narrows that to one of the change's objects, or with `None`, widens it again.
    pub fn turn_to(&mut self, object: Option<ObjectId>) {
        if let Some(part) = &mut self.in_hand {
            part.object = object;
        }
    }
}

/// An offboarding or an expiry does what it can. A session that cannot write is only looking, and shows it all.
pub(super) fn may_be_given_up(
    setup: &Setup<'_>,
    difference: &Difference<'_>,
    change: &Change,
) -> bool {
    let is_from_leaver = match change.action {
        Action::Revoke {
            grantor: Some(grantor),
            ..
        }
        | Action::Leave {
            grantor: Some(grantor),
            ..
        } => {
            difference.wanted.is_offboarded(grantor)
                && matches!(change.cause, Cause::Cascade | Cause::Repair)
        }
        _ => false,
    };
    !setup.facts.is_read_only && (change.cause.is_overdue() || is_from_leaver)
}

impl Writer<'_> {
    /// Notes that the login lacks `what`, which is needed to do `purpose`.
    pub(super) fn lack(&mut self, what: String, help: String, purpose: String) {
        let lack = Lack { what, help };
        match self.lacks.in_hand {
            Some(part) => self
                .lacks
                .giving_up
                .entry(lack)
                .or_default()
                .push((purpose, part)),
            None => self.lacks.refusing.entry(lack).or_default().push(purpose),
        }
    }

    pub(super) fn lack_superuser(&mut self, purpose: String) {
        self.lack("SUPERUSER".to_owned(), AS_SUPERUSER.to_owned(), purpose);
    }

    pub(super) fn report_lacks(&mut self) {
        let login = self
            .setup
            .facts
            .current_role
            .map_or("the login", |acting| self.now.name(acting));
        let sentence = |what: &str, mut purposes: Vec<&String>| {
            purposes.dedup();
            format!(
                "{login} lacks {what}, which it needs to {}",
                some_of(purposes, 3)
            )
        };
        for (Lack { what, help }, purposes) in &self.lacks.refusing {
            let cause = sentence(what, purposes.iter().collect());
            // Another login will apply.
            if self.setup.facts.is_read_only {
                self.script.warnings.push(cause);
            } else {
                self.script.refuse(cause, help);
            }
        }
        for (Lack { what, help }, needs) in &self.lacks.giving_up {
            let changes = needs
                .iter()
                .map(|(_, part)| &self.difference.changes[part.change]);
            let names: BTreeSet<&str> = changes
                .map(|change| self.now.name(change.principal))
                .collect();
            let lack = sentence(what, needs.iter().map(|(purpose, _)| purpose).collect());
            let cause = format!(
                "not all is taken from {}: {lack}; {help}",
                some_of(names, 3)
            );
            for (_, part) in needs {
                self.script.give_up(part.change, part.object, cause.clone());
            }
        }
    }
}
