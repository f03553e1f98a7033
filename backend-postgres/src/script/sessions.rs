//! Open connections, which outlast a login and keep a role that they have switched to.

use std::collections::BTreeSet;

use regrant_core::backend::{
    Action, Cause, Difference, Members, PrincipalId, Script, State, count, some_of,
};
use rustc_hash::FxHashMap;

use super::authority::Right;
use super::reach::{Reach, Through};
use super::{Setup, Writer};
use crate::names::literal;

const SIGNALLER: &str = "pg_signal_backend";

/// Whether a role that is no superuser can end the connections of `login`.
fn may_signal(reach: &mut Reach, state: &State, actor: PrincipalId, login: PrincipalId) -> bool {
    let roles = reach.roles(state, actor, Through::Inherit, None);
    let has_right = roles.contains(&login)
        || state
            .find_principal(SIGNALLER)
            .is_some_and(|it| roles.contains(&it));
    has_right && !state.principal(login).is("superuser")
}

impl Writer<'_> {
    pub(super) fn end_sessions(&mut self, at: usize, login: PrincipalId) {
        // With no connection to signal, the statement needs no right.
        if self.now.sessions_of(login) > 0 {
            self.need_to_signal(login);
        }
        let name = literal(self.now.name(login));
        self.push(
            at,
            [format!(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = {name};"
            )],
        );
    }

    fn need_to_signal(&mut self, login: PrincipalId) {
        let Some(actor) = self.ordinary_actor() else {
            return;
        };
        let purpose = format!(
            "end {} of {}",
            count(self.now.sessions_of(login), "open connection"),
            self.now.name(login)
        );
        if self.now.principal(login).is("superuser") {
            self.lack_superuser(purpose);
        } else if !may_signal(&mut self.reach, &self.now, actor, login) {
            let signaller = self.now.find_principal(SIGNALLER).unwrap_or(login);
            self.lack_membership(actor, signaller, Right::Privileges, purpose);
        }
    }
}

pub(super) fn add_findings(setup: &Setup<'_>, difference: &Difference<'_>, script: &mut Script) {
    check_dropped_leavers(setup, difference, script);
    check_expiries(setup, difference, script);
    warn(difference, script);
}

/// Nothing says whose a dropped role's connections are, so any leaver without an account may be behind them.
fn check_dropped_leavers(
    setup: &Setup<'_>,
    &Difference { before, wanted, .. }: &Difference<'_>,
    script: &mut Script,
) {
    let gone: Vec<&str> = wanted
        .leavers()
        .filter(|&id| !before.principal(id).exists)
        .map(|id| before.name(id))
        .collect();
    if setup.facts.sessions_of_dropped_roles > 0 && !gone.is_empty() {
        script.incomplete.push(format!(
            "the offboarding of {} cannot be verified: a role that was dropped still has {}; end them with `SELECT \
             pg_terminate_backend(pid) FROM pg_stat_activity WHERE usesysid IS NOT NULL AND usename IS NULL`",
            some_of(gone, 3),
            count(setup.facts.sessions_of_dropped_roles, "open connection")
        ));
    }
}

/// Once a membership is gone, only a connection's age shows that it may still have the role. A login that can neither
/// see that nor end the connection did not end it at the expiry either.
fn check_expiries(
    setup: &Setup<'_>,
    &Difference {
        before,
        after,
        wanted,
        ..
    }: &Difference<'_>,
    script: &mut Script,
) {
    let facts = setup.facts;
    let Some(actor) = facts
        .current_role
        .filter(|_| !facts.is_superuser && !facts.is_read_only)
    else {
        return;
    };
    let mut reach = Reach::default();
    let mut unverified = BTreeSet::new();
    for lapse in wanted.lapses(before) {
        let login = lapse.principal;
        let may_have_role = lapse.is_pending || !before.oldest_sessions.contains_key(&login);
        let stays_connected = after.sessions_of(login) > 0 && wanted.is_staying(login);
        if may_have_role && stays_connected && !may_signal(&mut reach, after, actor, login) {
            unverified.insert(format!(
                "{} in {}",
                before.name(login),
                before.name(lapse.role)
            ));
        }
    }
    if !unverified.is_empty() {
        script.incomplete.push(format!(
            "an open connection may still have the role of an expired membership: {}; end it by hand, since a later \
             run may take it for a new one, and then remove the expired entry or grant {} {SIGNALLER}",
            some_of(unverified, 3),
            before.name(actor)
        ));
    }
}

/// Warns of the connections that the plan leaves open although their login or one of their roles goes.
fn warn(
    &Difference {
        before,
        after,
        changes,
        ..
    }: &Difference<'_>,
    script: &mut Script,
) {
    if before
        .open_sessions
        .as_ref()
        .is_none_or(|sessions| sessions.is_empty())
    {
        return;
    }
    let members = |state: &State| Members::of(state.memberships.iter().copied());
    let (members_before, members_after) = (members(before), members(after));
    let mut keepers = FxHashMap::default();
    let mut affected = BTreeSet::new();
    for change in changes
        .iter()
        .filter(|change| change.cause != Cause::Repair && !change.cause.is_overdue())
    {
        match &change.action {
            Action::Leave { role, only, .. } if only.is_none_or(|options| options.set) => {
                let mut losers = members_before.within(change.principal);
                if only.is_none() {
                    let keepers = keepers
                        .entry(*role)
                        .or_insert_with(|| members_after.within(*role));
                    losers.retain(|id| !keepers.contains(id));
                }
                affected.extend(losers);
            }
            Action::Alter { key, .. }
                if matches!(&**key, "login" | "superuser") && change.narrows() =>
            {
                affected.insert(change.principal);
            }
            Action::Drop { .. } => drop(affected.insert(change.principal)),
            _ => {}
        }
    }
    affected.retain(|&id| {
        after.sessions_of(id) > 0 && Some(id) != before.login && Some(id) != before.reader
    });
    let mut warnings = Vec::new();
    for id in affected {
        let (name, connections) = (
            before.name(id),
            count(after.sessions_of(id), "open connection"),
        );
        warnings.push(format!(
            "{name} has {connections}, which regrant does not end and which may keep what is taken; \
             pg_terminate_backend ends one"
        ));
    }
    warnings.sort();
    script.warnings.append(&mut warnings);
}
