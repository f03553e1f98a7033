//! Ending the connections of leavers, of those who have dropped out of `logins`, and of those whose
//! membership has expired.
//!
//! A connection outlasts its login, and keeps a role that it has switched to. One may open at any
//! moment until the change is made, so the step is planned for whoever can log in, connected or
//! not.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{Edge, RoleGraph};
use crate::model::{Action, Cause, Change, Membership, PrincipalId, RoleAndMember, State};
use crate::source::{Span, Spanned};
use crate::wanted::{Wanted, WantedMembership};

/// A principal that has lost a role to an expiry, or is about to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Lapse {
    /// Who has no way into the role once the plan has run.
    pub principal: PrincipalId,
    /// The role.
    pub role: PrincipalId,
    /// Whether the membership is still there.
    pub is_pending: bool,
    /// Whose membership it is: the principal, or a role that it is in.
    member: PrincipalId,
    expired: Timestamp,
    /// Whether a connection of unknown age counts as opened before that.
    suspects_sessions: bool,
    span: Span,
}

impl Lapse {
    /// Whether a connection may have the role when the membership has gone.
    fn may_leave_a_session(&self, state: &State) -> bool {
        // An earlier apply may have ended the membership, and not the connections.
        let sessions = state.sessions_of(self.principal);
        let is_left_over = match sessions.oldest {
            Some(opened) => opened < self.expired,
            None => sessions.count > 0 && self.suspects_sessions,
        };
        self.is_pending || is_left_over
    }
}

impl Wanted {
    /// Whose connections an expiry still calls for ending, if the `kept` memberships stay after all.
    pub(crate) fn losers_of_roles(
        &self,
        state: &State,
        kept: &FxHashSet<RoleAndMember>,
    ) -> FxHashSet<PrincipalId> {
        let mut losers = FxHashSet::default();
        for lapse in self.lapses(state) {
            let Lapse { role, member, .. } = lapse;
            if lapse.may_leave_a_session(state) && !kept.contains(&RoleAndMember { role, member }) {
                losers.insert(lapse.principal);
            }
        }
        losers
    }

    /// Who loses a role by each expired membership, whether this plan ends it or an earlier one
    /// did.
    pub fn lapses(&self, state: &State) -> Vec<Lapse> {
        if self.expiries.is_empty() {
            return Vec::new();
        }
        let mut staying = Vec::new();
        let mut ending = FxHashSet::default();
        for &row in &state.memberships {
            if !row.is_system_granted && self.removes_member(state, row.role, row.member) {
                ending.insert(row.ends());
            } else {
                staying.push(row);
            }
        }
        for (&RoleAndMember { role, member }, membership) in &self.memberships {
            if let WantedMembership::Wanted(options) = membership.value {
                staying.push(Membership {
                    options,
                    ..Membership::new(role, member)
                });
            }
        }
        let before = RoleGraph::of(state);
        let after = RoleGraph::from_iter(staying);

        let mut keepers = FxHashMap::default();
        let mut lapses = Vec::new();
        for (&RoleAndMember { role, member }, &expired) in &self.expiries {
            let Some(&Spanned {
                value: WantedMembership::Expired,
                span,
            }) = self.membership(role, member)
            else {
                continue;
            };
            if !state.principal(role).exists {
                continue;
            }
            let is_pending = ending.contains(&RoleAndMember { role, member });
            let suspects_sessions = self
                .suspect_sessions
                .contains(&RoleAndMember { role, member });
            let keepers = keepers
                .entry(role)
                .or_insert_with(|| after.members_of([role], Edge::InheritOrSet));
            for principal in before.members_of([member], Edge::InheritOrSet).iter() {
                if keepers.contains(principal) {
                    continue;
                }
                lapses.push(Lapse {
                    principal,
                    role,
                    is_pending,
                    member,
                    expired,
                    suspects_sessions,
                    span,
                });
            }
        }
        lapses
    }
}

pub(super) fn diff(state: &State, wanted: &Wanted) -> Vec<Change> {
    if state.open_sessions.is_none() {
        return Vec::new();
    }
    let mut causes: BTreeMap<PrincipalId, Cause> = BTreeMap::new();
    for leaver in wanted.dropouts().chain(wanted.leavers.iter().cloned()) {
        causes.insert(leaver.value, Cause::Offboarded(leaver.span));
    }
    for lapse in wanted.lapses(state) {
        if lapse.may_leave_a_session(state) && wanted.is_staying(lapse.principal) {
            causes
                .entry(lapse.principal)
                .or_insert(Cause::Expired(lapse.span));
        }
    }
    let mut changes = Vec::new();
    for (principal, cause) in causes {
        let may_be_connected =
            state.principal(principal).is("login") || state.sessions_of(principal).count > 0;
        if may_be_connected && Some(principal) != state.login {
            changes.push(Change::of_principal(principal, Action::EndSessions, cause));
        }
    }
    changes
}
