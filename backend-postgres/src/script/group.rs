//! Steps that must share a transaction, with what is needed to choose that transaction.

use regrant_core::backend::ObjectId;

use super::steps::{Command, PrivilegeCommand, Step};

/// Steps that must share a transaction, such as a revoke and the SET ROLE around it. It has at
/// least one.
#[derive(Default)]
pub(super) struct StepGroup {
    pub steps: Vec<Step>,
    /// The database that they must run in. `None` if they change only what all databases share.
    pub database: Option<ObjectId>,
    /// The objects that stay locked until COMMIT.
    pub locked_objects: Vec<ObjectId>,
    /// How many locks are kept on what is no object of the state, such as indexes and roles.
    pub other_locks: usize,
    /// The same work in a form that keeps no locks, if there is one.
    pub whole_schema_form: Option<WholeSchemaForm>,
    /// Whether the steps have to wait for every other database's changes.
    pub follows_other_databases: bool,
}

/// A GRANT or REVOKE on `ALL ... IN SCHEMA`.
#[derive(Clone)]
pub(super) struct WholeSchemaForm {
    pub schema: ObjectId,
    pub command: PrivilegeCommand,
}

impl StepGroup {
    /// A group that may run in any database, in which each command is for all of `changes`.
    pub fn new(commands: impl IntoIterator<Item = Command>, changes: &[usize]) -> Self {
        let mut group = Self::default();
        for command in commands {
            let changes = changes.to_vec();
            group.steps.push(Step { command, changes });
        }
        group
    }

    /// The index of the first change that the group is for.
    pub fn first_change(&self) -> usize {
        self.steps[0].changes[0]
    }

    /// The indexes of all the changes that the group is for. Some may repeat.
    pub fn changes(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().flat_map(|step| &step.changes).copied()
    }

    /// The command, if the group is a single GRANT or REVOKE.
    pub fn sole_privilege_command(&self) -> Option<&PrivilegeCommand> {
        let [step] = self.steps.as_slice() else {
            return None;
        };
        match &step.command {
            Command::Privileges(command) => Some(command),
            _ => None,
        }
    }
}
