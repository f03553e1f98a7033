//! From a plan's changes to bulk calls, in the order in which they run.
//!
//! Say that Eve has left, and that Bob takes over from Ann as a model's admin. The calls are:
//!
//! 1. Offboarding: revoke Eve's levels, and then disable her.
//! 2. Granting: create or enable Bob if need be, and make him an admin.
//! 3. Revoking: demote Ann.
//!
//! Every grant is read back before a revoke is sent, so a failed one stops the revokes that rely on
//! it. Within a stage, steps that follow each other and use the same method share a call.

use std::collections::BTreeSet;

use regrant_core::backend::{
    Action, Cause, Change, ObjectId, PrincipalId, Privileges, SecretSources, State,
};

use super::model_admins;
use super::step::{Edit, Method, Step};
use super::suspensions::Stakes;
use crate::flavour::Flavour;
use crate::kinds::{self, Level, MODEL, OFFER, OTHER_PERMISSION};
use crate::names;
use crate::state::{CAN_LOG_IN, object_name};

/// The most that JAAS writes at once. It also bounds how stale the read before a demotion can be.
const MAX_STEPS_PER_CALL: usize = 100;

/// One bulk call.
#[derive(Debug)]
pub(crate) struct Call {
    pub method: Method,
    pub steps: Vec<Step>,
}

impl Call {
    /// Whether any of its steps takes access away.
    pub fn narrows(&self) -> bool {
        self.steps.iter().any(Step::narrows)
    }

    fn has_room_for(&self, step: &Step) -> bool {
        // These take one name. And JAAS fails a whole call for one tuple, so a tuple that it may
        // not accept goes alone.
        let goes_alone = |step: &Step| {
            matches!(step.edit, Edit::AddGroup)
                || step
                    .object()
                    .is_some_and(|object| object.kind == OTHER_PERMISSION)
        };
        self.method == step.method()
            && self.steps.len() < MAX_STEPS_PER_CALL
            && !goes_alone(step)
            && !self.steps.iter().any(goes_alone)
    }
}

/// The calls that make `changes` to `state`. It fails on a change that Juju has no call for, which
/// resolving should never ask for.
pub(super) fn plan_calls(
    flavour: Flavour,
    state: &State,
    changes: &[Change],
    stakes: &Stakes,
    passwords: &SecretSources,
) -> Result<Vec<Call>, String> {
    let mut planner = CallPlanner::new(flavour, state, changes, stakes, passwords);
    for (index, change) in changes.iter().enumerate() {
        planner.add_change(index, change)?;
    }
    let mut calls = group_into_calls(planner.offboarding);
    calls.extend(group_into_calls(planner.granting));
    calls.extend(group_into_calls(planner.revoking));
    Ok(calls)
}

/// Joins neighbouring steps with the same method into calls, and keeps their order.
fn group_into_calls(steps: Vec<Step>) -> Vec<Call> {
    let mut calls: Vec<Call> = Vec::new();
    for step in steps {
        match calls.last_mut() {
            Some(call) if call.has_room_for(&step) => call.steps.push(step),
            _ => calls.push(Call {
                method: step.method(),
                steps: vec![step],
            }),
        }
    }
    calls
}

/// When a step runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Timing {
    /// With the offboardings, which wait for no grant that they do not need.
    First,
    /// With the grants if it gives access, and after them if it takes access away.
    Usual,
}

/// Sorts the steps into their three stages.
struct CallPlanner<'a> {
    flavour: Flavour,
    state: &'a State,
    stakes: &'a Stakes,
    passwords: &'a SecretSources,
    leavers: BTreeSet<PrincipalId>,
    /// The leavers with a revoke that has to wait for a grant to someone else.
    delayed_leavers: BTreeSet<PrincipalId>,
    offboarding: Vec<Step>,
    granting: Vec<Step>,
    revoking: Vec<Step>,
}

impl<'a> CallPlanner<'a> {
    fn new(
        flavour: Flavour,
        state: &'a State,
        changes: &[Change],
        stakes: &'a Stakes,
        passwords: &'a SecretSources,
    ) -> Self {
        let mut leavers = BTreeSet::new();
        for change in changes {
            if let Cause::Offboarded(_) = change.cause {
                leavers.insert(change.principal);
            }
        }
        Self {
            flavour,
            state,
            stakes,
            passwords,
            leavers,
            delayed_leavers: BTreeSet::new(),
            offboarding: Vec::new(),
            granting: Vec::new(),
            revoking: Vec::new(),
        }
    }

    fn add_change(&mut self, index: usize, change: &Change) -> Result<(), String> {
        let principal = change.principal;
        let timing = if self.leavers.contains(&principal) {
            Timing::First
        } else {
            Timing::Usual
        };
        if let Action::Alter {
            key,
            to: Some(label),
            ..
        } = &change.action
            && let Some(source) = self.passwords.get(key, label)
        {
            let password = source.clone();
            self.add_step(index, principal, Edit::SetPassword { password }, timing);
            return Ok(());
        }
        match &change.action {
            Action::SetLevel { from, to, .. } if self.flavour == Flavour::Jaas => {
                for &object in &change.objects {
                    for edit in tuple_edits(self.state, object, *from, *to) {
                        self.add_step(index, principal, edit, timing);
                    }
                }
            }
            Action::SetLevel { from, to, .. } => {
                for &object in &change.objects {
                    let edit = Edit::SetLevel {
                        object: object_name(self.state, object),
                        from: from.highest(),
                        to: *to,
                    };
                    if timing == Timing::First && self.needs_new_admin(object) {
                        self.delayed_leavers.insert(principal);
                        self.add_step(index, principal, edit, Timing::Usual);
                    } else {
                        self.add_step(index, principal, edit, timing);
                    }
                }
            }
            Action::Create(_) if names::is_group(self.state.name(principal)) => {
                self.add_step(index, principal, Edit::AddGroup, timing);
            }
            Action::Create(attributes) => {
                let password = self.passwords.among(attributes).cloned();
                self.add_step(index, principal, Edit::AddUser { password }, timing);
            }
            Action::Alter { key, .. } if &**key == CAN_LOG_IN && !change.narrows() => {
                self.add_step(index, principal, Edit::EnableUser, timing);
            }
            Action::Join { role, .. } => {
                let group = self.state.name(*role).to_owned();
                self.add_step(index, principal, Edit::JoinGroup { group }, timing);
            }
            Action::Leave {
                role, only: None, ..
            } => {
                let group = self.state.name(*role).to_owned();
                self.add_step(index, principal, Edit::LeaveGroup { group }, timing);
            }
            Action::Alter { key, .. } if &**key == CAN_LOG_IN => {
                // A disabled user's access cannot be changed, so this follows their last revoke.
                let is_delayed = self.delayed_leavers.contains(&principal);
                let timing = if is_delayed { Timing::Usual } else { timing };
                self.add_step(index, principal, Edit::DisableUser, timing);
            }
            _ => {
                let name = self.state.name(principal);
                return Err(format!("Juju has no call for a change to {name}"));
            }
        }
        Ok(())
    }

    fn add_step(&mut self, change: usize, principal: PrincipalId, edit: Edit, timing: Timing) {
        let mut step = Step {
            change,
            principal: self.state.name(principal).to_owned(),
            edit,
            offers_at_stake: Vec::new(),
        };
        if step.narrows()
            && let Some(offers) = self.stakes.by_change.get(&change)
        {
            step.offers_at_stake = match step.object() {
                Some(offer) if offer.kind == OFFER => vec![offer.clone()],
                _ => offers
                    .iter()
                    .map(|&id| object_name(self.state, id))
                    .collect(),
            };
        }
        match timing {
            Timing::First => self.offboarding.push(step),
            Timing::Usual if step.narrows() => self.revoking.push(step),
            Timing::Usual => self.granting.push(step),
        }
    }

    /// Whether the object is a model on Juju 4 that only leavers administer. The server takes
    /// nothing from such a model until it has another admin.
    fn needs_new_admin(&self, object: ObjectId) -> bool {
        if self.flavour != Flavour::Juju4 || self.state.object(object).kind != MODEL {
            return false;
        }
        model_admins::admins(self.state, object).all(|admin| self.leavers.contains(&admin))
    }
}

/// JAAS stores a set of levels, so the new level goes in before the old ones go out.
fn tuple_edits(state: &State, object: ObjectId, from: Privileges, to: Option<Level>) -> Vec<Edit> {
    let wanted = kinds::as_privileges(to);
    let mut edits = Vec::new();
    for level in (wanted - from).indexes() {
        edits.push(Edit::AddTuple {
            object: object_name(state, object),
            level,
        });
    }
    for level in (from - wanted).indexes() {
        edits.push(Edit::RemoveTuple {
            object: object_name(state, object),
            level,
            kept: to,
        });
    }
    edits
}
