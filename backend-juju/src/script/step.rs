//! One step of an apply: a single item of a bulk call.

use regrant_core::backend::SecretSource;

use crate::facts::Facts;
use crate::kinds::{self, CLOUD, Level, MODEL, OFFER};
use crate::names::tags::Tuple;
use crate::names::{JAAS_GROUP, JAAS_ROLE, ObjectName};

/// One edit to one principal's access.
#[derive(Debug)]
pub(crate) struct Step {
    /// The index in the plan of the change that it serves. A change may take several steps.
    pub change: usize,
    pub principal: String,
    pub edit: Edit,
    /// The offers whose live relations it may stop.
    pub offers_at_stake: Vec<ObjectName>,
}

/// What a step does, with enough of the state that it starts from to check that it still holds.
#[derive(Debug)]
pub(crate) enum Edit {
    /// Juju: one grant or revoke.
    SetLevel {
        object: ObjectName,
        from: Option<Level>,
        to: Option<Level>,
    },
    /// Juju: creates a local user, with the password in this place if there is one.
    AddUser { password: Option<SecretSource> },
    /// Juju: gives a local user the password in this place.
    SetPassword { password: SecretSource },
    /// Juju: lets a local user log in again, with the grants that they had.
    EnableUser,
    /// Juju: keeps a local user from logging in.
    DisableUser,
    /// JAAS: adds a level beside any that are stored.
    AddTuple { object: ObjectName, level: Level },
    /// JAAS: removes one stored level.
    RemoveTuple {
        object: ObjectName,
        level: Level,
        /// The level that the principal is to end up with, which must be stored first.
        kept: Option<Level>,
    },
    /// JAAS: creates the principal, which is a group or a role.
    AddGroup,
    /// JAAS: starts a membership in a group or role.
    JoinGroup { group: String },
    /// JAAS: ends a membership in a group or role.
    LeaveGroup { group: String },
}

/// The API's methods that change access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    ModifyOfferAccess,
    ModifyModelAccess,
    ModifyCloudAccess,
    ModifyControllerAccess,
    AddUser,
    SetPassword,
    EnableUser,
    DisableUser,
    AddGroup,
    AddRole,
    AddRelation,
    RemoveRelation,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::ModifyOfferAccess => "ModifyOfferAccess",
            Self::ModifyModelAccess => "ModifyModelAccess",
            Self::ModifyCloudAccess => "ModifyCloudAccess",
            Self::ModifyControllerAccess => "ModifyControllerAccess",
            Self::AddUser => "AddUser",
            Self::SetPassword => "SetPassword",
            Self::EnableUser => "EnableUser",
            Self::DisableUser => "DisableUser",
            Self::AddGroup => "AddGroup",
            Self::AddRole => "AddRole",
            Self::AddRelation => "AddRelation",
            Self::RemoveRelation => "RemoveRelation",
        }
    }
}

/// A step in the server's words. The API's item and the printed command are both made from this, so
/// they cannot disagree.
pub(crate) enum Request<'a> {
    /// `action` is `grant` or `revoke`, and `level` is the name of the level that goes with it.
    Access {
        action: &'static str,
        level: &'static str,
        object: &'a ObjectName,
    },
    AddUser {
        password: Option<&'a SecretSource>,
    },
    SetPassword {
        password: &'a SecretSource,
    },
    EnableUser,
    DisableUser,
    /// A group or a role to create, by its name without the prefix.
    AddGroup {
        name: &'a str,
    },
    /// A tuple to add or to remove.
    Tuple(Tuple),
}

impl Step {
    /// Whether it takes access away.
    pub fn narrows(&self) -> bool {
        match self.edit {
            Edit::SetLevel { from, to, .. } => to < from,
            Edit::RemoveTuple { .. } | Edit::LeaveGroup { .. } | Edit::DisableUser => true,
            _ => false,
        }
    }

    /// The object whose levels it changes, if it changes any.
    pub fn object(&self) -> Option<&ObjectName> {
        match &self.edit {
            Edit::SetLevel { object, .. }
            | Edit::AddTuple { object, .. }
            | Edit::RemoveTuple { object, .. } => Some(object),
            _ => None,
        }
    }

    /// The group or role whose members it changes, if it changes any.
    pub fn group(&self) -> Option<&str> {
        match &self.edit {
            Edit::JoinGroup { group } | Edit::LeaveGroup { group } => Some(group),
            _ => None,
        }
    }

    /// The place of the password that it sets, if it sets one.
    pub fn password(&self) -> Option<&SecretSource> {
        match &self.edit {
            Edit::AddUser { password } => password.as_ref(),
            Edit::SetPassword { password } => Some(password),
            _ => None,
        }
    }

    /// Whether it makes an account usable, along with any grants that it kept from before.
    pub fn brings_user_back(&self) -> bool {
        matches!(self.edit, Edit::AddUser { .. } | Edit::EnableUser)
    }

    pub(super) fn method(&self) -> Method {
        match &self.edit {
            Edit::SetLevel { object, .. } => match object.kind {
                OFFER => Method::ModifyOfferAccess,
                MODEL => Method::ModifyModelAccess,
                CLOUD => Method::ModifyCloudAccess,
                _ => Method::ModifyControllerAccess,
            },
            Edit::AddUser { .. } => Method::AddUser,
            Edit::SetPassword { .. } => Method::SetPassword,
            Edit::EnableUser => Method::EnableUser,
            Edit::DisableUser => Method::DisableUser,
            Edit::AddGroup if self.principal.starts_with(JAAS_ROLE) => Method::AddRole,
            Edit::AddGroup => Method::AddGroup,
            Edit::AddTuple { .. } | Edit::JoinGroup { .. } => Method::AddRelation,
            Edit::RemoveTuple { .. } | Edit::LeaveGroup { .. } => Method::RemoveRelation,
        }
    }

    pub fn request(&self, facts: &Facts) -> Request<'_> {
        let subject = facts.name_in_tuples(&self.principal);
        match &self.edit {
            Edit::SetLevel { object, from, to } => grant_or_revoke(object, *from, *to),
            Edit::AddUser { password } => Request::AddUser {
                password: password.as_ref(),
            },
            Edit::SetPassword { password } => Request::SetPassword { password },
            Edit::EnableUser => Request::EnableUser,
            Edit::DisableUser => Request::DisableUser,
            Edit::AddGroup => {
                let name = self.principal.trim_start_matches(JAAS_GROUP);
                Request::AddGroup {
                    name: name.trim_start_matches(JAAS_ROLE),
                }
            }
            Edit::AddTuple { object, level } | Edit::RemoveTuple { object, level, .. } => {
                Request::Tuple(Tuple::for_level(subject, object, *level))
            }
            Edit::JoinGroup { group } | Edit::LeaveGroup { group } => {
                Request::Tuple(Tuple::for_member(subject, facts.name_in_tuples(group)))
            }
        }
    }
}

/// A grant names the level to reach, and a revoke the level just above it. From `admin` on a model,
/// `revoke write` leaves `read`, and `revoke read` leaves nothing. So one request reaches any level
/// without passing through another.
fn grant_or_revoke(object: &ObjectName, from: Option<Level>, to: Option<Level>) -> Request<'_> {
    if to > from {
        return Request::Access {
            action: "grant",
            level: kinds::level_name(object.kind, to),
            object,
        };
    }
    let just_above = match to {
        Some(level) => level + 1,
        None => 0,
    };
    Request::Access {
        action: "revoke",
        level: kinds::level_name(object.kind, Some(just_above)),
        object,
    }
}
