//! From changes to statements, with their hazards and what forbids them. Nothing here talks to a server.

mod hazards;
mod refusals;
mod statements;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use regrant_core::backend::{Batch, Difference, ObjectId, PrincipalId, Privileges, Rules, Script, State, Statement};

use crate::authority::Authority;
use crate::names::Grantee;
use crate::read::Survey;

/// The statements of one phase do not depend on each other, so they can run side by side.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Create,
    Join,
    Grant,
    GrantFuture,
    /// A stage takes WRITE only after or with READ, and gives READ up only after or with WRITE.
    GrantWrite,
    /// A managed access schema's owner limits who may own what is in it.
    OwnContainers,
    Own,
    Revoke,
    RevokeRead,
    Leave,
    /// The session may need these roles to end the other memberships.
    LeaveInUse,
    JoinAfterLeave,
    Disable,
    Drop,
}

impl Phase {
    fn label(self) -> &'static str {
        match self {
            Self::Create => "roles",
            Self::Join => "memberships",
            Self::Grant => "grants",
            Self::GrantFuture => "future grants",
            Self::GrantWrite => "WRITE on stages, which needs READ",
            Self::OwnContainers => "owners of databases and schemas",
            Self::Own => "owners",
            Self::Revoke => "revokes",
            Self::RevokeRead => "READ on stages, which WRITE needed",
            Self::Leave => "memberships that end",
            Self::LeaveInUse => "memberships of the session's own roles that end",
            Self::JoinAfterLeave => "memberships that are turned round",
            Self::Disable => "users that are disabled",
            Self::Drop => "roles that are dropped",
        }
    }
}

/// Each phase's statements, each once, with the changes that it serves.
#[derive(Default)]
struct Phases(BTreeMap<Phase, IndexMap<String, Vec<usize>>>);

impl Phases {
    fn add(&mut self, phase: Phase, sql: String, change: usize) {
        self.0.entry(phase).or_default().entry(sql).or_default().push(change);
    }
}

pub(crate) fn script(difference: &Difference<'_>, rules: &Rules, survey: &Survey) -> Script {
    let mut script = Script::new("--");
    let authority = Authority::new(difference.before, survey);
    for (phase, statements) in statements::write(difference, rules, &authority).0 {
        let statements = statements.into_iter().map(|(sql, changes)| Statement::new(sql + ";", changes));
        script.batches.push(Batch::new(phase.label(), statements.collect()));
    }
    hazards::find(difference, survey, &mut script);
    refusals::find(difference, survey, &authority, &mut script);
    script
}

fn grantee(state: &State, id: PrincipalId) -> Grantee {
    // Every principal's name was printed from a `Grantee`, so it parses.
    Grantee::parse(state.name(id)).unwrap_or_else(|_| Grantee::Role(state.name(id).to_owned()))
}

/// What a REVOKE could take from a grantee on an object, and the part of it that has the grant option.
fn holding(state: &State, object: ObjectId, grantee: PrincipalId) -> (Privileges, Privileges) {
    let entries = || state.entries(object).iter().filter(|entry| entry.grantee == grantee && !entry.is_fixed);
    (entries().map(|entry| entry.privileges).collect(), entries().map(|entry| entry.grantable).collect())
}
