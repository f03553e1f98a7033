//! Open connections, which outlast a login and keep a role that they have switched to.

use std::collections::BTreeSet;

use regrant_core::backend::{Action, Cause, Difference, PrincipalId, Script, count};

use super::Writer;
use super::authority::Right;
use super::reach::Through;
use crate::names::literal;

impl Writer<'_> {
    pub(super) fn end_sessions(&mut self, at: usize, login: PrincipalId) {
        // With no connection to signal, the statement needs no right.
        if self.now.sessions_of(login) > 0 {
            self.need_to_signal(login);
        }
        let name = literal(self.now.name(login));
        self.push(at, [format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = {name};")]);
    }

    fn need_to_signal(&mut self, login: PrincipalId) {
        let Some(actor) = self.ordinary_actor() else { return };
        let purpose =
            format!("end {} of {}", count(self.now.sessions_of(login), "open connection"), self.now.name(login));
        let signaller = self.now.find_principal("pg_signal_backend").unwrap_or(login);
        let roles = self.reach.roles(&self.now, actor, Through::Inherit, None);
        let may_signal = roles.contains(&login) || roles.contains(&signaller);
        if self.now.principal(login).is("superuser") {
            self.lack_superuser(purpose);
        } else if !may_signal {
            self.lack_membership(actor, signaller, Right::Privileges, purpose);
        }
    }
}

/// Warns of the connections that the plan leaves open although their login or one of their roles goes.
pub(super) fn warn(&Difference { before, after, changes, .. }: &Difference<'_>, script: &mut Script) {
    if before.open_sessions.as_ref().is_none_or(|sessions| sessions.is_empty()) {
        return;
    }
    let mut affected = BTreeSet::new();
    for change in changes.iter().filter(|change| change.cause != Cause::Repair && !change.cause.is_overdue()) {
        match &change.action {
            Action::Leave { role, only, .. } if only.is_none_or(|options| options.set) => {
                affected.extend(before.members_below(change.principal, *role));
            }
            Action::Alter { key, .. } if matches!(&**key, "login" | "superuser") && change.narrows() => {
                affected.insert(change.principal);
            }
            Action::Drop { .. } => drop(affected.insert(change.principal)),
            _ => {}
        }
    }
    affected.retain(|&id| after.sessions_of(id) > 0 && Some(id) != before.login && Some(id) != before.reader);
    let mut warnings = Vec::new();
    for id in affected {
        let (name, connections) = (before.name(id), count(after.sessions_of(id), "open connection"));
        warnings.push(format!(
            "{name} has {connections}, which regrant does not end and which may keep what is taken; \
             pg_terminate_backend ends one"
        ));
    }
    warnings.sort();
    script.warnings.append(&mut warnings);
}
