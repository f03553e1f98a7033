//! Ways in which a principal can give itself access that no grant shows.

use super::{KindId, ObjectId, PrincipalId, Privileges, State};

/// An attribute, a built-in role or a privilege whose holder can help itself to access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Power {
    /// The name of the attribute, role, object or privilege.
    pub name: &'static str,
    /// Which of those it is.
    pub source: PowerSource,
    /// What its holder can take.
    pub takes: PowerTakes,
}

/// How a [`Power`] is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PowerSource {
    /// As an attribute, which members have only after they switch to its holder.
    Attribute,
    /// By having the privileges of a built-in role.
    Role,
    /// By being granted the use of a built-in routine or catalog of this name, in any database.
    BuiltInObject,
    /// As a privilege or level on an object of this kind. It then reaches that object and what lies
    /// within, or everything if the object is the system itself.
    PrivilegeOn(KindId),
}

/// What the holder of a [`Power`] can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PowerTakes {
    /// Every privilege and, if it reaches the whole system, every role.
    Everything,
    /// Every privilege, and no role.
    AllPrivileges,
    /// This privilege, on each kind that has it.
    Privilege(&'static str),
    /// A grant of its own on each object of this kind. That counts even beside what the holder has
    /// by way of an outer object, for a system in which some checks see only what is stored.
    OwnGrantOn(KindId),
}

/// What a principal would have to run, and may run, in order to come by some access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SelfGrant {
    /// Who would be given something: the principal itself, or a role that it acts through.
    pub grantee: PrincipalId,
    /// What would be given.
    pub granted: Granted,
    /// The name of the [`Power`] that allows it. `None` for an owner, or the admin of a role.
    pub power: Option<&'static str>,
    /// The role that the principal has to switch to in order to run it.
    pub as_role: Option<PrincipalId>,
}

impl SelfGrant {
    pub(crate) fn new(grantee: PrincipalId, granted: Granted) -> Self {
        Self {
            grantee,
            granted,
            power: None,
            as_role: None,
        }
    }
}

/// What a [`SelfGrant`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Granted {
    /// Membership in a role.
    Role(PrincipalId),
    /// Privileges on an object. On a ladder they are a level and all below it.
    Privileges(ObjectId, Privileges),
    /// Nothing, but a name in this container is looked up as [`SelfGrant::as_role`], and the
    /// prepared statement is then run as the grantee. It takes a system in which roles are
    /// switched.
    Lookup(ObjectId),
}

/// Finds the roles that may grant the given one.
pub type FindAdmins = fn(&State, PrincipalId) -> Vec<PrincipalId>;

/// Writes a self-grant as the statement or command that it would take. It is shown, and never run.
pub type WriteSelfGrant = fn(&State, SelfGrant) -> String;
