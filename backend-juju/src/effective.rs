//! The level that a user really has, by the rules on which the controller acts.
//!
//! Take the offer `admin/db.pg`, on which `bob@example.com` has `read` and `everyone@external` has
//! `consume`.
//!
//! - On Juju 4 and JAAS the highest grant wins, so Bob has `consume`. On JAAS the grants of his
//!   groups and roles count too, at any depth.
//! - On Juju 2 and 3 his own grant wins, so he has `read`. Revoking it would give him `consume`.
//! - If he is an admin of the model `admin/db`, or a superuser, he has `admin` on any server.

use regrant_core::backend::{Edge, ObjectId, PrincipalId, Reached, RoleGraph, State};

use crate::flavour::Flavour;
use crate::kinds::{self, CONTROLLER, Level};

/// A user's level on an object, and the grant that it comes from.
#[derive(Clone, Copy)]
pub(crate) struct EffectiveGrant {
    pub level: Level,
    /// Who holds the grant: the user, one of their groups, or `everyone@external`.
    pub holder: PrincipalId,
    /// What the grant is on: the object itself, or the model or controller that holds it.
    pub granted_on: ObjectId,
}

/// Answers questions about the effective levels in one state.
pub(crate) struct EffectiveLevels<'a> {
    state: &'a State,
    flavour: Flavour,
    graph: RoleGraph,
}

impl<'a> EffectiveLevels<'a> {
    pub fn new(state: &'a State, flavour: Flavour) -> Self {
        Self {
            state,
            flavour,
            graph: RoleGraph::of(state),
        }
    }

    /// The user, and every group and role that they are in at any depth.
    pub fn user_and_groups(&self, user: PrincipalId) -> Reached {
        self.graph.roles_of([user], Edge::Any)
    }

    /// The level that the user has on the object by any way.
    pub fn level(&self, user: PrincipalId, object: ObjectId) -> Option<Level> {
        Some(self.grant(user, object)?.level)
    }

    /// Whether the user has the highest level on the object.
    pub fn is_admin(&self, user: PrincipalId, object: ObjectId) -> bool {
        self.level(user, object) == Some(self.admin_level(object))
    }

    /// The grant that decides the user's level on the object.
    pub fn grant(&self, user: PrincipalId, object: ObjectId) -> Option<EffectiveGrant> {
        match self.grant_on_container(user, object) {
            Some(grant) => Some(grant),
            None => self.grant_on_object(user, object),
        }
    }

    /// The grant on a controller, or else on an offer's model, that makes the user an admin of the
    /// object.
    pub fn grant_on_container(
        &self,
        user: PrincipalId,
        object: ObjectId,
    ) -> Option<EffectiveGrant> {
        let mut outermost = None;
        for container in self.state.all_containers(object) {
            if let Some(grant) = self.grant_on_object(user, container)
                && grant.level == self.admin_level(container)
            {
                outermost = Some(EffectiveGrant {
                    level: self.admin_level(object),
                    ..grant
                });
            }
        }
        outermost
    }

    /// The grant that counts for the user, among those on the object itself.
    fn grant_on_object(&self, user: PrincipalId, object: ObjectId) -> Option<EffectiveGrant> {
        let holders = self.user_and_groups(user);
        let mut own: Option<EffectiveGrant> = None;
        let mut shared: Option<EffectiveGrant> = None;
        let mut entries = Vec::new();
        for holder in holders.iter() {
            entries.extend_from_slice(self.state.entries_of(object, holder));
        }
        // Of two groups with the same level, the later entry's is named.
        entries.sort_unstable();
        for entry in entries {
            if let Some(level) = entry.privileges.highest() {
                let best = if entry.grantee == user {
                    &mut own
                } else {
                    &mut shared
                };
                if best.is_none_or(|best| level >= best.level) {
                    *best = Some(EffectiveGrant {
                        level,
                        holder: entry.grantee,
                        granted_on: object,
                    });
                }
            }
        }

        // Before 4.0, `everyone@external` only stands in for a missing grant, except on the
        // controller.
        let own_always_wins =
            self.flavour.is_juju_2_or_3() && self.state.object(object).kind != CONTROLLER;
        match (own, shared) {
            (Some(own), Some(shared)) if own_always_wins || own.level > shared.level => Some(own),
            // On a tie the shared grant is the one to report: it would outlast the user's own.
            _ => shared.or(own),
        }
    }

    fn admin_level(&self, object: ObjectId) -> Level {
        kinds::admin_level(self.state.object(object).kind)
    }
}
