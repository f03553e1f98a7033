//! One way in which a principal comes to an object.

use std::sync::Arc;

use super::actors::Actor;
use super::holding::{Basis, Holding};
use crate::model::{ObjectId, PrincipalId, Privileges, SelfGrant};

/// One way in which a principal holds something, or can come by it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    pub actor: Actor,
    /// Its privileges are always those on the object that was asked about. With a `detour`, the
    /// rest of it is about the object at which that starts.
    pub holding: Holding,
    /// The container that the actor cannot enter, so that it cannot use what it holds.
    pub blocked_at: Option<ObjectId>,
    /// What the principal must grant first in order to enter a container, or to make a view work.
    pub repairs: Option<Arc<[SelfGrant]>>,
    /// The views, routines and partitions on the way, if the object is not used by its own name.
    pub detour: Option<Arc<Detour>>,
}

/// How using one object comes to use another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Detour {
    /// The object that the actor uses, and then each that it leads through. The object that was
    /// asked about is not among them. Never empty.
    pub through: Vec<ObjectId>,
    /// The first of those, or one of its columns.
    pub held_on: ObjectId,
    /// What is held on that.
    pub held: Privileges,
    /// The columns that are used of the object that was asked about, unless all are.
    pub columns: Option<Vec<String>>,
    /// The table that the last statement names, whose row security therefore applies. It is the
    /// one that was asked about, or a partition or parent of that.
    pub table: ObjectId,
    /// Whose rights that statement has, if not the actor's.
    pub reader: Option<PrincipalId>,
}

impl Route {
    pub(super) fn new(actor: Actor, holding: Holding) -> Self {
        Self {
            actor,
            holding,
            blocked_at: None,
            repairs: None,
            detour: None,
        }
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked_at.is_some()
    }

    /// Whether the principal has to grant something first, which it may.
    pub fn is_self_granted(&self) -> bool {
        self.actor.joined.is_some()
            || self.repairs.is_some()
            || matches!(self.holding.basis, Basis::OwnersRight | Basis::Power(_))
    }

    /// The object that the actor uses in order to get at another.
    pub fn entry(&self) -> Option<ObjectId> {
        Some(self.detour.as_ref()?.through[0])
    }
}
