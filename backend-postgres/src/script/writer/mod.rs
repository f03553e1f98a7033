//! Turning each change into steps, and checking that the login may run them.
//!
//! The [`Writer`] goes through the plan in order and keeps a copy of the state up to date, since
//! what a step needs depends on the steps before it. A login that has just created a role, for
//! example, may grant it.

mod authority;
mod drop;
mod grantors;
mod members;
mod missing_rights;
mod object_authority;
mod order;
mod owners;
mod privileges;
mod purpose;
mod revokes;
mod roles;

use regrant_core::backend::{Action, Entry, ObjectId, PrincipalId, Script, State};
use rustc_hash::FxHashMap;

use self::missing_rights::MissingRights;
use self::order::{PlannedChange, Runs};
use super::Input;
use super::access::AccessCache;
use super::group::StepGroup;
use super::steps::Command;

/// Writes the steps of one plan. Each sibling module adds the methods for one sort of change.
struct Writer<'a> {
    input: &'a Input<'a>,
    script: &'a mut Script,
    /// The server as it is when the next step runs.
    state: State,
    /// Answers about `state`.
    access: AccessCache,
    /// What owners have granted in place of entries that a revoke took with it. The planned state
    /// still has those entries under their old grantors.
    regranted: FxHashMap<ObjectId, Vec<Entry>>,
    groups: Vec<StepGroup>,
    missing_rights: MissingRights<'a>,
}

/// The steps for all changes, as one list for each phase. Phases share no transaction.
pub(super) fn write<'a>(input: &'a Input<'a>, script: &'a mut Script) -> Vec<Vec<StepGroup>> {
    let mut writer = Writer {
        input,
        script,
        state: input.difference.before.clone(),
        access: AccessCache::default(),
        regranted: FxHashMap::default(),
        groups: Vec::new(),
        missing_rights: MissingRights::default(),
    };
    let runs = Runs::of(input);
    let changes = order::assign_phases(input.difference.changes);
    for run in changes.chunk_by(|first, second| runs.share_one(first, second)) {
        for part in run.chunk_by(|first, second| order::share_statements(input, first, second)) {
            writer.write_together(part);
        }
        writer.advance(run);
    }
    writer.require_connect();
    writer
        .missing_rights
        .report(input, &writer.state, writer.script);
    order::split_by_phase(&changes, writer.groups)
}

impl<'a> Writer<'a> {
    /// Writes neighbouring changes of one sort. Only grants, revokes, changes of owner and drops
    /// come several at a time.
    fn write_together(&mut self, run: &[PlannedChange<'a>]) {
        let PlannedChange { index, change, .. } = run[0];
        if self.input.may_give_up(change) {
            self.missing_rights.begin_optional_change(index);
        }
        let principal = change.principal;
        match &change.action {
            Action::Create(attributes) => self.create_role(index, principal, attributes),
            Action::Alter { key, to, .. } => self.alter_role(index, principal, key, to.as_deref()),
            Action::Join { role, options, .. } => {
                self.grant_role(index, *role, principal, *options)
            }
            Action::Leave {
                role,
                grantor,
                only,
                ..
            } => {
                self.revoke_role(index, *role, principal, *grantor, *only);
            }
            Action::Grant { .. } | Action::Revoke { .. } => self.change_privileges(run),
            Action::Own { .. } => self.change_owners(run),
            Action::Drop { .. } => self.drop_roles(run),
            Action::EndSessions => self.end_sessions(index, principal),
            _ => self.script.refuse(
                "the plan has a change that PostgreSQL cannot make",
                "this is a fault in regrant; please report it",
            ),
        }
        self.missing_rights.end_change();
    }

    /// Makes the state what it is after the changes of `run`.
    fn advance(&mut self, run: &[PlannedChange<'a>]) {
        self.state.apply(run.iter().map(|planned| planned.change));
        for PlannedChange { change, .. } in run {
            match &change.action {
                Action::Own { .. } => self.access.forget_owners(),
                Action::Join { .. } | Action::Leave { .. } | Action::Drop { .. } => {
                    self.access.forget_memberships();
                }
                Action::Alter { key, .. } if &**key == "inherit" => {
                    self.access.forget_memberships()
                }
                _ => {}
            }
        }
    }
}

/// `commands`, run as `role` if there is one.
fn as_role(role: Option<PrincipalId>, mut commands: Vec<Command>) -> Vec<Command> {
    if let Some(role) = role
        && !commands.is_empty()
    {
        commands.insert(0, Command::SetRole(role));
        commands.push(Command::ResetRole);
    }
    commands
}
