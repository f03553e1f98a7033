//! What an apply runs: typed statements, in phases. Their SQL is written last, from these values.

mod statement;

pub(crate) use self::statement::{
    Container, Extent, GrantOption, Printed, PrivilegeList, Securable, Statement,
};

/// All that one apply sends. A plan's script has a batch for each phase and a line for each step,
/// at the same indexes.
#[derive(Debug, Default)]
pub(crate) struct Steps {
    /// The phases that have something to do, in the order in which they run.
    pub phases: Vec<PhaseSteps>,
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
    Join,
    Grant,
    GrantFuture,
    /// A stage takes WRITE only after or with READ.
    GrantWrite,
    /// A managed access schema's owner limits who may own what is in it, so it changes first.
    OwnContainers,
    Own,
    Revoke,
    /// A stage gives READ up only after or with WRITE.
    RevokeRead,
    Leave,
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
            Self::Join => "memberships",
            Self::Grant => "grants",
            Self::GrantFuture => "future grants",
            Self::GrantWrite => "WRITE on stages, which needs READ",
            Self::OwnContainers => "owners of databases and schemas",
            Self::Own => "owners",
            Self::Revoke => "revokes",
            Self::RevokeRead => "READ on stages, which WRITE needed",
            Self::Leave => "memberships that end",
            Self::LeaveInUse => "memberships of the session's own roles that end",
            Self::JoinAfterLeave => "memberships that are turned round",
            Self::Drop => "roles that are dropped",
        }
    }
}
