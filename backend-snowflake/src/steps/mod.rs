//! What an apply runs: typed statements, in phases. Their SQL is written last, from these values.

mod securable;
mod statement;

pub(crate) use self::securable::{Container, PrivilegeList, Securable};
pub(crate) use self::statement::{Extent, GrantOption, Printed, Property, Statement};

/// All that one apply sends. A plan's script has a batch for each phase and a line for each step,
/// at the same indexes.
#[derive(Debug, Default)]
pub(crate) struct Steps {
    /// The phases that have something to do, in the order in which they run.
    pub phases: Vec<PhaseSteps>,
    pub masked_roles: Vec<MaskedRoles>,
}

/// The roles of an imported database that a grantee must not hold once its IMPORTED PRIVILEGES are
/// gone. Until then Snowflake shows it in all of them, so a grant of its own cannot be seen.
#[derive(Debug)]
pub(crate) struct MaskedRoles {
    /// The index in the plan of that revoke.
    pub change: usize,
    pub roles: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct PhaseSteps {
    pub phase: Phase,
    pub steps: Vec<Step>,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub statement: Statement,
    /// The indexes in the plan of the changes that it carries out, wholly or in part.
    pub changes: Vec<usize>,
}

/// The phases, in the order in which they run: what gives access comes before what takes it. The
/// statements of one phase do not depend on each other, so they can run side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    /// What a leaver loses without waiting for anything.
    Offboard,
    Create,
    /// A share takes its database first, then schemas, and only then what is in those.
    ShareDatabases,
    ShareSchemas,
    Join,
    Grant,
    GrantFuture,
    /// A stage takes WRITE only after or with READ.
    GrantWrite,
    /// A user starts with a role or a warehouse once it has that, and before it loses the old one.
    SessionDefaults,
    /// Future objects have one owner, so the old one goes first. A managed access schema cannot
    /// change hands while they have any.
    EndFutureOwners,
    /// A managed access schema's owner limits who may own what is in it, so it changes first.
    OwnContainers,
    OwnFuture,
    Own,
    Revoke,
    /// A stage gives READ up only after or with WRITE.
    RevokeRead,
    Leave,
    /// A role that has passed a role on loses it after those that it passed it to.
    LeaveWithCascade,
    UnshareSchemas,
    UnshareDatabases,
    /// A key or a password that stops working, or a user that a rule disables.
    EndLogins,
    /// Only its owner can alter a user, so a user changes hands after that.
    OwnUsers,
    /// The session's own roles go late, since it may need them to end the other memberships.
    LeaveInUse,
    /// A membership that would close a cycle until the one the other way round has ended.
    JoinAfterLeave,
    Drop,
}

impl Phase {
    /// Its heading in a printed script.
    pub fn label(self) -> &'static str {
        match self {
            Self::Offboard => "offboarding",
            Self::Create => "roles",
            Self::ShareDatabases => "databases of shares",
            Self::ShareSchemas => "schemas of shares",
            Self::Join => "memberships",
            Self::Grant => "grants",
            Self::GrantFuture => "future grants",
            Self::GrantWrite => "WRITE on stages, which needs READ",
            Self::SessionDefaults => "what users' sessions start with",
            Self::OwnContainers => "owners of databases and schemas",
            Self::EndFutureOwners => "future owners that make way",
            Self::OwnFuture => "future owners",
            Self::Own => "owners",
            Self::Revoke => "revokes",
            Self::RevokeRead => "READ on stages, which WRITE needed",
            Self::Leave => "memberships that end",
            Self::LeaveWithCascade => "memberships that end with what was passed on",
            Self::UnshareSchemas => "schemas that shares lose",
            Self::UnshareDatabases => "databases that shares lose",
            Self::EndLogins => "keys and logins that end",
            Self::OwnUsers => "owners of users",
            Self::LeaveInUse => "memberships of the session's own roles that end",
            Self::JoinAfterLeave => "memberships that are turned round",
            Self::Drop => "roles that are dropped",
        }
    }
}
