//! The typed form of a script, which is what an apply runs and decides from.
//!
//! Roles and objects are ids in the state that the plan was made from.

use std::time::Duration;

use regrant_core::backend::{
    KindId, MemberOptions, ObjectId, PrincipalId, Privileges, SecretSource,
};
use secrecy::SecretString;

/// All that an apply sends, in order.
#[derive(Debug, Default)]
pub(crate) struct Steps {
    pub transactions: Vec<Transaction>,
}

/// Steps that commit together.
#[derive(Debug)]
pub(crate) struct Transaction {
    /// The database to connect to.
    pub database: ObjectId,
    /// What is set between BEGIN and the first step.
    pub settings: Vec<Setting>,
    pub steps: Vec<Step>,
}

impl Transaction {
    /// The indexes of the changes that it carries out, wholly or in part. Some may repeat.
    pub fn changes(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().flat_map(|step| &step.changes).copied()
    }
}

/// A setting that lasts for one transaction.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Setting {
    /// The search path and planner settings under which the catalogs are read back.
    CatalogReading,
    /// No notices, and a limit on the wait for a lock.
    QuietWithLockTimeout(Duration),
    /// Keeps CREATE ROLE from making the login a member of the new role, which no plan shows.
    NoSelfGrant,
    /// The usual search path, on which an event trigger's function may rely. The steps give every
    /// name in full, so they do not depend on it.
    DefaultSearchPath,
    /// The role that the steps run as.
    Role(PrincipalId),
}

/// One statement.
#[derive(Debug)]
pub(crate) struct Step {
    pub command: Command,
    /// The indexes in the plan of the changes that it carries out, wholly or in part.
    pub changes: Vec<usize>,
}

/// What a statement does. Each variant is named for its SQL.
#[derive(Debug)]
pub(crate) enum Command {
    CreateRole {
        role: PrincipalId,
        options: Vec<RoleOption>,
    },
    AlterRole {
        role: PrincipalId,
        option: RoleOption,
    },
    SetParameter {
        role: PrincipalId,
        /// `None` for every database.
        database: Option<String>,
        name: String,
        values: Vec<String>,
    },
    ResetParameter {
        role: PrincipalId,
        /// `None` for every database.
        database: Option<String>,
        name: String,
    },
    SetPassword {
        role: PrincipalId,
        password: Password,
    },
    CommentOnRole {
        role: PrincipalId,
        comment: String,
    },
    DropRoles(Vec<PrincipalId>),
    GrantRole(GrantRole),
    RevokeRole(RevokeRole),
    /// GRANT, REVOKE or ALTER DEFAULT PRIVILEGES.
    Privileges(PrivilegeCommand),
    AlterOwner {
        object: ObjectId,
        owner: PrincipalId,
    },
    ReassignOwned(Reassignment),
    DropUserMapping {
        role: PrincipalId,
        server: String,
    },
    AlterPolicy {
        policy: PolicyName,
        roles: Vec<PrincipalId>,
    },
    DropPolicy(PolicyName),
    SetRole(PrincipalId),
    ResetRole,
    /// Calls `pg_terminate_backend` for each connection of the login.
    TerminateSessions(PrincipalId),
}

impl Command {
    /// The schema, if the command is on all that the schema holds of some kind.
    pub fn whole_schema(&self) -> Option<ObjectId> {
        let Self::Privileges(command) = self else {
            return None;
        };
        match command.target {
            PrivilegeTarget::AllInSchema { schema, .. } => Some(schema),
            PrivilegeTarget::Objects(_) => None,
        }
    }
}

/// An option of CREATE ROLE and ALTER ROLE.
#[derive(Debug)]
pub(crate) enum RoleOption {
    /// An attribute that is on or off, such as LOGIN and NOLOGIN.
    Flag {
        name: &'static str,
        is_on: bool,
    },
    ConnectionLimit(String),
    ValidUntil(String),
}

/// A password to set. A printed script shows only a variable in its place.
#[derive(Debug)]
pub(crate) struct Password {
    pub source: SecretSource,
    /// `None` if it was not read, in which case the script refuses the apply.
    pub value: Option<SecretString>,
    pub format: PasswordFormat,
}

/// The form in which a password is sent.
#[derive(Clone, Copy, Debug)]
pub(crate) enum PasswordFormat {
    /// A SCRAM verifier, so that no log of the server can have the password.
    Verifier,
    /// The password itself, for services that refuse one that is already hashed.
    Plain,
}

/// `GRANT role TO member`.
#[derive(Debug)]
pub(crate) struct GrantRole {
    pub role: PrincipalId,
    pub member: PrincipalId,
    pub options: MembershipClause,
    pub granted_by: Option<PrincipalId>,
}

/// The WITH clause of a [`GrantRole`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum MembershipClause {
    None,
    /// The only option before version 16.
    AdminOption,
    /// Each of ADMIN, INHERIT and SET, as TRUE or FALSE.
    Each(MemberOptions),
}

/// `REVOKE role FROM member`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RevokeRole {
    pub role: PrincipalId,
    pub member: PrincipalId,
    /// The one option to take, such as `admin`, if the membership stays.
    pub only_option: Option<&'static str>,
    pub granted_by: Option<PrincipalId>,
    pub cascades: bool,
}

/// The four forms of GRANT and REVOKE.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Verb {
    Grant,
    GrantWithOption,
    Revoke,
    /// Takes the grant option, and leaves the privilege.
    RevokeOption,
}

/// What a GRANT or REVOKE does, apart from its objects and grantees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Operation {
    pub verb: Verb,
    pub privileges: Privileges,
}

impl Operation {
    pub fn new(verb: Verb, privileges: Privileges) -> Self {
        Self { verb, privileges }
    }

    pub fn is_grant(self) -> bool {
        matches!(self.verb, Verb::Grant | Verb::GrantWithOption)
    }

    /// The command that does this on `objects` for `grantees`.
    pub fn on(self, objects: &[ObjectId], grantees: &[PrincipalId]) -> PrivilegeCommand {
        PrivilegeCommand {
            operation: self,
            target: PrivilegeTarget::Objects(objects.to_vec()),
            grantees: grantees.to_vec(),
            cascades: false,
        }
    }
}

/// A GRANT or REVOKE of privileges.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PrivilegeCommand {
    pub operation: Operation,
    pub target: PrivilegeTarget,
    pub grantees: Vec<PrincipalId>,
    pub cascades: bool,
}

impl From<PrivilegeCommand> for Command {
    fn from(command: PrivilegeCommand) -> Self {
        Self::Privileges(command)
    }
}

/// What a GRANT or REVOKE is on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PrivilegeTarget {
    /// Objects that share a keyword and a parent. A default for future objects comes alone.
    Objects(Vec<ObjectId>),
    /// ALL TABLES, ALL SEQUENCES or ALL ROUTINES in a schema.
    AllInSchema { kind: KindId, schema: ObjectId },
}

/// `REASSIGN OWNED BY from TO to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reassignment {
    pub from: PrincipalId,
    pub to: PrincipalId,
}

/// A row security policy. The state has no id for one, and may not have its table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PolicyName {
    pub name: String,
    pub schema: String,
    pub table: String,
}
