//! The rights that the login lacks for a plan, and whether that refuses the plan or only leaves a
//! part of it undone.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{ObjectId, Script, State, some_of};

use super::purpose::Purpose;
use crate::script::Input;

/// The way out where no right that can be granted would do.
pub(super) const AS_SUPERUSER: &str =
    "apply this part as a superuser, or leave it out of the policy";

/// A right that the login lacks, as it is reported. Reports are in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MissingRight {
    /// For example "CONNECT on database shop".
    right: String,
    /// How to get it.
    help: String,
}

/// A change that may be given up, or its part on one object.
#[derive(Clone, Copy)]
struct OptionalWork {
    change: usize,
    object: Option<ObjectId>,
}

/// What is given up for want of one right.
#[derive(Default)]
struct GivenUp<'a> {
    work: Vec<OptionalWork>,
    purposes: Vec<Purpose<'a>>,
}

/// Collects missing rights, so that each is reported once with all that it is needed for.
#[derive(Default)]
pub(super) struct MissingRights<'a> {
    /// The rights without which the plan is refused.
    required: BTreeMap<MissingRight, Vec<Purpose<'a>>>,
    /// The rights without which a part of the plan is left out.
    optional: BTreeMap<MissingRight, GivenUp<'a>>,
    /// What is being written, if it may be given up.
    current: Option<OptionalWork>,
}

impl<'a> MissingRights<'a> {
    /// Until [`Self::end_change`], a missing right gives up the change at `index`.
    pub fn begin_optional_change(&mut self, index: usize) {
        self.current = Some(OptionalWork {
            change: index,
            object: None,
        });
    }

    /// From here on, a missing right refuses the plan.
    pub fn end_change(&mut self) {
        self.current = None;
    }

    /// Until [`Self::end_object`], an optional change is given up only for `object`.
    pub fn begin_object(&mut self, object: ObjectId) {
        if let Some(work) = &mut self.current {
            work.object = Some(object);
        }
    }

    /// From here on, an optional change is given up as a whole.
    pub fn end_object(&mut self) {
        if let Some(work) = &mut self.current {
            work.object = None;
        }
    }

    /// Notes that the login lacks `right`.
    pub fn add(&mut self, right: String, help: String, purpose: Purpose<'a>) {
        let missing = MissingRight { right, help };
        if let Some(work) = self.current {
            let given_up = self.optional.entry(missing).or_default();
            given_up.work.push(work);
            given_up.purposes.push(purpose);
        } else {
            self.required.entry(missing).or_default().push(purpose);
        }
    }

    /// Notes that only a superuser could do this.
    pub fn add_superuser(&mut self, purpose: Purpose<'a>) {
        self.add("SUPERUSER".to_owned(), AS_SUPERUSER.to_owned(), purpose);
    }

    /// Adds the refusals, warnings and parts left out to the script.
    pub fn report(&self, input: &Input<'_>, state: &State, script: &mut Script) {
        for (missing, purposes) in &self.required {
            let cause = missing.describe(input, state, purposes);
            if input.facts.is_read_only {
                // This login only looks, and another will apply.
                script.warnings.push(cause);
            } else {
                script.refuse(cause, &missing.help);
            }
        }
        for (missing, given_up) in &self.optional {
            let mut roles = BTreeSet::new();
            for work in &given_up.work {
                roles.insert(state.name(input.difference.changes[work.change].principal));
            }
            let cause = format!(
                "not all is taken from {}: {}; {}",
                some_of(roles, 3),
                missing.describe(input, state, &given_up.purposes),
                missing.help
            );
            for work in &given_up.work {
                script.give_up(work.change, work.object, cause.clone());
            }
        }
    }
}

impl MissingRight {
    fn describe(&self, input: &Input<'_>, state: &State, purposes: &[Purpose<'_>]) -> String {
        let login = match input.facts.current_role {
            Some(acting) => state.name(acting),
            None => "the login",
        };
        let mut needs = Vec::new();
        for purpose in purposes {
            needs.push(purpose.describe(state));
        }
        needs.dedup();
        let needs = some_of(needs, 3);
        format!("{login} lacks {}, which it needs to {needs}", self.right)
    }
}
