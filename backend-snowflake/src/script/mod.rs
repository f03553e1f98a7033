//! From changes to statements, with their hazards and what forbids them. Nothing here talks to a server.

mod hazards;
mod powers;
mod refusals;
mod statements;
mod widens;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use regrant_core::backend::{
    Batch, Difference, ObjectId, PrincipalId, Privileges, Rules, Script, State, Statement,
    printable, some_of,
};
use secrecy::ExposeSecret;

use crate::authority::Authority;
use crate::kinds::{DATABASE, DATABASE_ROLE, ROLE, USER};
use crate::names::Grantee;
use crate::read::Survey;

/// How many examples a message gives.
const SHOWN: usize = 5;

/// The statements of one phase do not depend on each other, so they can run side by side.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// What a leaver loses without waiting for anything.
    Offboard,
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
    Drop,
}

impl Phase {
    fn label(self) -> &'static str {
        match self {
            Self::Offboard => "offboarding",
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
            Self::Drop => "roles that are dropped",
        }
    }
}

/// Each phase's statements, each once, with the changes that it serves.
#[derive(Default)]
struct Phases(BTreeMap<Phase, IndexMap<String, Vec<usize>>>);

impl Phases {
    fn add(&mut self, phase: Phase, sql: String, change: usize) {
        self.0
            .entry(phase)
            .or_default()
            .entry(sql)
            .or_default()
            .push(change);
    }
}

pub(crate) fn script(difference: &Difference<'_>, rules: &Rules, survey: &Survey) -> Script {
    let mut script = Script::new("--");
    let authority = Authority::new(difference.before, survey);
    for (phase, statements) in statements::write(difference, rules, &authority).0 {
        let statements = statements
            .into_iter()
            .map(|(sql, changes)| statement(sql + ";", changes));
        script
            .batches
            .push(Batch::new(phase.label(), statements.collect()));
    }
    if script
        .batches
        .iter()
        .flat_map(|batch| &batch.statements)
        .any(|statement| statement.secret.is_some())
    {
        let warning = "a statement that holds a control character is printed as a comment, so only `apply` runs it";
        script.warnings.push(warning.to_owned());
    }
    script.blind_spots.extend(survey.caveat_of_applier.clone());
    hazards::find(difference, survey, &mut script);
    powers::find(difference, &mut script);
    widens::find(difference, &mut script);
    refusals::find(difference, survey, &authority, &mut script);
    note_what_leavers_keep(difference, survey, &mut script);
    script
}

/// A quoted name has no escapes, so the printable form would name another object if it were run.
fn statement(sql: String, changes: Vec<usize>) -> Statement {
    let shown = printable(&sql);
    if shown == sql {
        return Statement::new(sql, changes);
    }
    let mut statement = Statement::new(format!("-- {shown}"), changes);
    statement.secret = Some(sql.into());
    statement
}

/// What is sent for a statement.
pub(crate) fn sql_of(statement: &Statement) -> &str {
    statement
        .secret
        .as_ref()
        .map_or(statement.text.as_str(), ExposeSecret::expose_secret)
        .trim_end_matches(';')
}

fn note_what_leavers_keep(
    &Difference { before, wanted, .. }: &Difference<'_>,
    survey: &Survey,
    script: &mut Script,
) {
    for (user, grants) in &survey.opaque_grants {
        if before
            .find_principal(user)
            .is_some_and(|id| wanted.is_offboarded(id))
        {
            script.incomplete.push(format!(
                "{user} is offboarded, and keeps what a policy has no words for: {}; revoke that by hand",
                some_of(grants, SHOWN)
            ));
        }
    }
}

/// The role or user as something that is owned.
fn object_of(state: &State, principal: PrincipalId) -> Option<ObjectId> {
    match grantee(state, principal) {
        Grantee::Role(name) => state.find(None, ROLE, &name),
        Grantee::User(name) => state.find(None, USER, &name),
        Grantee::DatabaseRole { database, name } => state.find(
            Some(state.find(None, DATABASE, &database)?),
            DATABASE_ROLE,
            &name,
        ),
    }
}

fn grantee(state: &State, id: PrincipalId) -> Grantee {
    // Every principal's name was printed from a `Grantee`, so it parses.
    Grantee::parse(state.name(id)).unwrap_or_else(|_| Grantee::Role(state.name(id).to_owned()))
}

/// What a REVOKE could take from a grantee on an object, and the part of it that has the grant option.
fn holding(state: &State, object: ObjectId, grantee: PrincipalId) -> (Privileges, Privileges) {
    let entries = || {
        state
            .entries(object)
            .iter()
            .filter(|entry| entry.grantee == grantee && !entry.is_fixed)
    };
    (
        entries().map(|entry| entry.privileges).collect(),
        entries().map(|entry| entry.grantable).collect(),
    )
}
