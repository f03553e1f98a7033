//! One step of an apply: a single item of a bulk call.

use crate::kinds::{self, CLOUD, Level, MODEL, OFFER};
use crate::names::ObjectName;
use crate::names::tags::{self, Tuple};

/// One edit to one principal's access.
#[derive(Debug)]
pub(crate) struct Step {
    /// The index in the plan of the change that it serves. A change may take several steps.
    pub change: usize,
    pub principal: String,
    pub edit: Edit,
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
    DisableUser,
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
            Self::DisableUser => "DisableUser",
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
    DisableUser,
    /// A tuple to add or to remove.
    Tuple(Tuple),
}

impl Step {
    /// Whether it takes access away.
    pub fn narrows(&self) -> bool {
        match self.edit {
            Edit::SetLevel { from, to, .. } => to < from,
            Edit::AddTuple { .. } => false,
            Edit::RemoveTuple { .. } | Edit::LeaveGroup { .. } | Edit::DisableUser => true,
        }
    }

    /// The object whose levels it changes, if it changes any.
    pub fn object(&self) -> Option<&ObjectName> {
        match &self.edit {
            Edit::SetLevel { object, .. }
            | Edit::AddTuple { object, .. }
            | Edit::RemoveTuple { object, .. } => Some(object),
            Edit::LeaveGroup { .. } | Edit::DisableUser => None,
        }
    }

    pub(super) fn method(&self) -> Method {
        match &self.edit {
            Edit::SetLevel { object, .. } => match object.kind {
                OFFER => Method::ModifyOfferAccess,
                MODEL => Method::ModifyModelAccess,
                CLOUD => Method::ModifyCloudAccess,
                _ => Method::ModifyControllerAccess,
            },
            Edit::DisableUser => Method::DisableUser,
            Edit::AddTuple { .. } => Method::AddRelation,
            Edit::RemoveTuple { .. } | Edit::LeaveGroup { .. } => Method::RemoveRelation,
        }
    }

    pub fn request(&self) -> Request<'_> {
        match &self.edit {
            Edit::SetLevel { object, from, to } => grant_or_revoke(object, *from, *to),
            Edit::DisableUser => Request::DisableUser,
            Edit::AddTuple { object, level } | Edit::RemoveTuple { object, level, .. } => {
                Request::Tuple(Tuple {
                    subject: tags::subject(&self.principal),
                    relation: kinds::jaas_relations(object.kind)[*level].to_owned(),
                    target: tags::jaas_object(object),
                })
            }
            Edit::LeaveGroup { group } => Request::Tuple(Tuple {
                subject: tags::subject(&self.principal),
                relation: tags::member_relation(group).to_owned(),
                target: tags::group(group),
            }),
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
