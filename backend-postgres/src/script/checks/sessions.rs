//! Open connections, which outlast their login and keep a role that they have switched to.

use std::collections::BTreeSet;

use regrant_core::backend::{
    Action, Cause, Difference, Edge, PrincipalId, RoleGraph, Script, count, some_of,
};
use rustc_hash::FxHashMap;

use crate::script::Input;
use crate::script::access::{AccessCache, SIGNAL_ROLE};

/// Nothing says whose a dropped role's connections are, so any leaver without a role may be behind
/// them.
pub(super) fn check_dropped_leavers(input: &Input<'_>, script: &mut Script) {
    let Difference { before, wanted, .. } = *input.difference;
    let sessions = input.facts.sessions_of_dropped_roles;
    let mut dropped = Vec::new();
    for leaver in wanted.leavers() {
        if !before.principal(leaver).exists {
            dropped.push(before.name(leaver));
        }
    }
    if sessions > 0 && !dropped.is_empty() {
        script.incomplete.push(format!(
            "the offboarding of {} cannot be verified: a role that was dropped still has {}; end \
             them with `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usesysid IS \
             NOT NULL AND usename IS NULL`",
            some_of(dropped, 3),
            count(sessions, "open connection")
        ));
    }
}

/// Makes the plan incomplete if a connection may still have the role of an expired membership.
///
/// Once the membership is gone, only a connection's age shows that it may have that role. A login
/// that can neither see the age nor end the connection did not end it at the expiry either.
pub(super) fn check_expiries(input: &Input<'_>, script: &mut Script) {
    let Difference {
        before,
        after,
        wanted,
        ..
    } = *input.difference;
    let Some(actor) = input.ordinary_actor() else {
        return;
    };
    if input.facts.is_read_only {
        return;
    }
    let mut access = AccessCache::default();
    let mut unverified = BTreeSet::new();
    for lapse in wanted.lapses(before) {
        let login = lapse.principal;
        let may_have_role = lapse.is_pending || before.sessions_of(login).oldest.is_none();
        let stays_connected = after.sessions_of(login).count > 0 && wanted.is_staying(login);
        if may_have_role && stays_connected && !access.may_signal(after, actor, login) {
            unverified.insert(format!(
                "{} in {}",
                before.name(login),
                before.name(lapse.role)
            ));
        }
    }
    if !unverified.is_empty() {
        script.incomplete.push(format!(
            "an open connection may still have the role of an expired membership: {}; end it by \
             hand, since a later run may take it for a new one, and then remove the expired entry \
             or grant {} {SIGNAL_ROLE}",
            some_of(unverified, 3),
            before.name(actor)
        ));
    }
}

/// Warns of the connections that the plan leaves open although their login or one of their roles
/// goes.
pub(super) fn warn_of_open_connections(difference: &Difference<'_>, script: &mut Script) {
    let Difference { before, after, .. } = *difference;
    let Some(open_sessions) = &before.open_sessions else {
        return;
    };
    if open_sessions.is_empty() {
        return;
    }
    let mut warnings = Vec::new();
    for login in roles_that_lose_access(difference) {
        let sessions = after.sessions_of(login).count;
        let is_in_use_here = Some(login) == before.login || Some(login) == before.reader;
        if sessions > 0 && !is_in_use_here {
            warnings.push(format!(
                "{} has {}, which regrant does not end and which may keep what is taken; \
                 pg_terminate_backend ends one",
                before.name(login),
                count(sessions, "open connection")
            ));
        }
    }
    warnings.sort();
    script.warnings.append(&mut warnings);
}

/// The roles that lose something which an open connection would keep: LOGIN, SUPERUSER, or a role
/// that it may have switched to.
fn roles_that_lose_access(difference: &Difference<'_>) -> BTreeSet<PrincipalId> {
    let before = RoleGraph::of(difference.before);
    let after = RoleGraph::of(difference.after);
    let mut remaining_by_role = FxHashMap::default();
    let mut losers = BTreeSet::new();
    for change in difference.changes {
        // A repair takes nothing, and an offboarding or an expiry ends the connections itself.
        if change.cause == Cause::Repair || change.cause.is_overdue() {
            continue;
        }
        match &change.action {
            Action::Leave {
                role, only: None, ..
            } => {
                let remaining = remaining_by_role
                    .entry(*role)
                    .or_insert_with(|| after.members_of([*role], Edge::InheritOrSet));
                let members = before.members_of([change.principal], Edge::InheritOrSet);
                for member in members.iter() {
                    if !remaining.contains(member) {
                        losers.insert(member);
                    }
                }
            }
            Action::Leave {
                only: Some(options),
                ..
            } if options.set => {
                let members = before.members_of([change.principal], Edge::InheritOrSet);
                losers.extend(members.iter());
            }
            Action::Alter { key, .. }
                if matches!(&**key, "login" | "superuser") && change.narrows() =>
            {
                losers.insert(change.principal);
            }
            Action::Drop { .. } => {
                losers.insert(change.principal);
            }
            _ => {}
        }
    }
    losers
}
