//! What the login needs a right for.

use regrant_core::backend::{ObjectId, PrincipalId, State, count};

use crate::attributes::is_password;
use crate::script::steps::Reassignment;

/// What the login is trying to do when a right is checked. It is put into words only if the right
/// is missing.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    /// To run a transaction in a database.
    Connect,
    CreateRole(PrincipalId),
    DropRole(PrincipalId),
    SetAttribute {
        role: PrincipalId,
        key: &'a str,
    },
    AddMember {
        role: PrincipalId,
        member: PrincipalId,
    },
    RemoveMember {
        role: PrincipalId,
        member: PrincipalId,
    },
    /// To act as the role that granted a membership, in order to remove it.
    UndoRolesGrant {
        role: PrincipalId,
        member: PrincipalId,
    },
    /// To remove a membership that a superuser granted.
    UndoSuperusersGrant {
        role: PrincipalId,
        member: PrincipalId,
    },
    ChangePrivileges(ObjectId),
    RevokeAsGrantor {
        grantor: PrincipalId,
        object: ObjectId,
    },
    ChangeOwner {
        object: ObjectId,
        new_owner: PrincipalId,
    },
    /// To hand over something that is no object of the state, such as a publication.
    ChangeOwnerOfOther {
        description: &'a str,
        new_owner: PrincipalId,
    },
    ReassignOwned(Reassignment),
    EndSessions {
        login: PrincipalId,
        sessions: usize,
    },
}

impl Purpose<'_> {
    /// The words that follow "which it needs to".
    pub fn describe(self, state: &State) -> String {
        match self {
            Self::Connect => "apply there".to_owned(),
            Self::CreateRole(role) => format!("create {}", state.name(role)),
            Self::DropRole(role) => format!("drop {}", state.name(role)),
            Self::SetAttribute { role, key } => {
                let attribute = if is_password(key) {
                    "the password"
                } else {
                    key
                };
                format!("set {attribute} of {}", state.name(role))
            }
            Self::AddMember { role, member } => {
                format!("add {} to {}", state.name(member), state.name(role))
            }
            Self::RemoveMember { role, member } => {
                format!("take {} out of {}", state.name(member), state.name(role))
            }
            Self::UndoRolesGrant { role, member } => {
                Self::RemoveMember { role, member }.describe(state) + ", which that role granted"
            }
            Self::UndoSuperusersGrant { role, member } => {
                Self::RemoveMember { role, member }.describe(state) + ", which a superuser granted"
            }
            Self::ChangePrivileges(object) => {
                format!("change privileges on {}", state.describe_fully(object))
            }
            Self::RevokeAsGrantor { grantor, object } => {
                let object = state.describe_fully(object);
                format!("revoke what {} granted on {object}", state.name(grantor))
            }
            Self::ChangeOwner { object, new_owner } => {
                let object = state.describe_fully(object);
                format!("give {object} to {}", state.name(new_owner))
            }
            Self::ChangeOwnerOfOther {
                description,
                new_owner,
            } => {
                format!("give {description} to {}", state.name(new_owner))
            }
            Self::ReassignOwned(Reassignment { from, to }) => {
                format!("give what {} owns to {}", state.name(from), state.name(to))
            }
            Self::EndSessions { login, sessions } => {
                let connections = count(sessions, "open connection");
                format!("end {connections} of {}", state.name(login))
            }
        }
    }
}
