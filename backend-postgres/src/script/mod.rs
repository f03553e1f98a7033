//! From changes to transactions of SQL, with their hazards and whatever forbids them. Nothing here talks to a server.

mod all_data;
mod authority;
mod batches;
mod blind;
mod drop;
mod findings;
mod lacks;
mod lockout;
mod members;
mod owners;
mod privileges;
mod reach;
mod repairs;
mod roles;
mod sessions;
mod widens;

use std::mem::discriminant;

use regrant_core::Options;
use regrant_core::backend::{
    Action, Cause, Change, Difference, ObjectId, Place, PrincipalId, Script, State, Statement,
};

pub(crate) use self::batches::WHOLE_SCHEMA;
use self::lacks::Lacks;
use self::reach::Reach;
use self::repairs::Restored;
use crate::facts::Facts;
use crate::session::Login;

/// What a script depends on besides the changes.
pub(crate) struct Setup<'a> {
    pub facts: &'a Facts,
    pub options: &'a Options,
    pub hashes_passwords: bool,
    pub logs_in_by_password: bool,
}

impl<'a> Setup<'a> {
    pub fn of(login: &'a Login) -> Self {
        Self {
            facts: &login.facts,
            options: &login.context.options,
            hashes_passwords: login.server.hashes_passwords,
            logs_in_by_password: login.facts.logs_in_by_password,
        }
    }
}

/// Statements that must share a transaction.
#[derive(Default)]
struct Step {
    /// The database that they must run in.
    database: Option<ObjectId>,
    statements: Vec<Statement>,
    /// The objects that stay locked until COMMIT.
    locks: Vec<ObjectId>,
    /// How many other locks do.
    other_locks: usize,
    /// The same work in a form that keeps no locks, if it is on all that a schema has of some kind: the schema, and the text.
    whole_schema: Option<(ObjectId, String)>,
    /// Whether it has to wait for every other database's changes.
    follows_other_databases: bool,
}

struct Writer<'a> {
    setup: &'a Setup<'a>,
    difference: &'a Difference<'a>,
    /// The system as it is when the next step runs.
    now: State,
    reach: Reach,
    restored: Restored,
    steps: Vec<Step>,
    lacks: Lacks,
    script: Script,
}

pub(crate) fn write(setup: &Setup<'_>, difference: &Difference<'_>) -> Script {
    let mut script = Script::new("--");
    findings::add(setup, difference, &mut script);
    if difference.changes.is_empty() {
        return script;
    }
    all_data::add(setup, difference, &mut script);
    widens::add(setup, difference, &mut script);
    blind::check(setup, difference, &mut script);
    lockout::check(setup, difference, &mut script);
    let now = difference.before.clone();
    let mut writer = Writer {
        setup,
        difference,
        now,
        reach: Reach::default(),
        restored: Restored::default(),
        steps: Vec::new(),
        lacks: Lacks::default(),
        script,
    };
    let numbered: Vec<(usize, &Change)> = difference.changes.iter().enumerate().collect();
    // What may be given up gets statements of its own, so that it is known which change a lack belongs to.
    let stands_alone =
        |change| !setup.facts.is_superuser && lacks::may_be_given_up(setup, difference, change);
    let phases = phases(difference.changes);
    let runs = numbered.chunk_by(|&(at, a), &(next, b)| {
        phases[at] == phases[next]
            && are_independent(difference.before, a, b)
            && !stands_alone(a)
            && !stands_alone(b)
    });
    for run in runs {
        writer.write_run(run);
    }
    writer.need_to_connect();
    writer.report_lacks();
    let Writer {
        steps, mut script, ..
    } = writer;
    let mut steps = steps.into_iter().peekable();
    let phase_of = |step: &Step| phases[step.statements[0].changes[0]];
    while let Some(first) = steps.next() {
        let mut together = vec![first];
        while let Some(next) = steps.next_if(|next| phase_of(next) == phase_of(&together[0])) {
            together.push(next);
        }
        batches::arrange(setup, difference, together, &mut script);
    }
    script
}

/// The parts of a plan that share no transaction, so that a failure in one does not undo an earlier one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    LeaversRoles,
    /// A signal cannot be rolled back, and must follow the COMMIT that keeps the login from coming back.
    Sessions,
    LeaversPrivileges,
    Rest,
}

/// Each change's phase. The core puts first what of an offboarding depends on nothing else.
fn phases(changes: &[Change]) -> Vec<Phase> {
    let leading = changes
        .iter()
        .take_while(|change| matches!(change.cause, Cause::Offboarded(_)))
        .count();
    let phase = |(at, change): (usize, &Change)| match change.action {
        Action::EndSessions => Phase::Sessions,
        _ if at >= leading => Phase::Rest,
        Action::Revoke { .. } => Phase::LeaversPrivileges,
        _ => Phase::LeaversRoles,
    };
    changes.iter().enumerate().map(phase).collect()
}

/// Whether two neighbouring changes may share a statement or change places.
fn are_independent(state: &State, a: &Change, b: &Change) -> bool {
    let place = |change: &Change| {
        change
            .objects
            .first()
            .map(|&id| (state.kind(id).place, state.object(id).is_future()))
    };
    match (&a.action, &b.action) {
        (
            Action::Grant { after_owner, .. },
            Action::Grant {
                after_owner: other, ..
            },
        ) => after_owner == other && place(a) == place(b),
        (Action::Revoke { depth, .. }, Action::Revoke { depth: other, .. }) => {
            depth == other && place(a) == place(b)
        }
        (Action::Own { .. } | Action::Drop { .. }, other) => {
            discriminant(&a.action) == discriminant(other)
        }
        _ => false,
    }
}

impl Writer<'_> {
    fn write_run(&mut self, run: &[(usize, &Change)]) {
        let &[(at, first), ..] = run else { return };
        self.lacks
            .take_in_hand(lacks::may_be_given_up(self.setup, self.difference, first).then_some(at));
        match first.action {
            Action::Create(ref attributes) => self.create(at, first.principal, attributes),
            Action::Alter {
                ref key, ref to, ..
            } => self.alter(at, first.principal, key, to.as_deref()),
            Action::Join { role, options, .. } => self.join(at, role, first.principal, options),
            Action::Leave {
                role,
                grantor,
                only,
                ..
            } => self.leave(at, role, first.principal, grantor, only),
            Action::Grant { .. } | Action::Revoke { .. } => self.privileges(run),
            Action::Own { .. } => self.owners(run),
            Action::Drop { .. } => self.drop(run),
            Action::EndSessions => self.end_sessions(at, first.principal),
            _ => self.script.refuse(
                "the plan has a change that PostgreSQL cannot make",
                "this is a fault in regrant; please report it",
            ),
        }
        self.lacks.take_in_hand(None);
        run.iter().for_each(|(_, change)| self.now.apply(change));
        if !matches!(first.action, Action::Grant { .. } | Action::Revoke { .. }) {
            self.reach = Reach::default();
        }
    }

    /// Adds a step that may run in any database.
    fn push(&mut self, at: usize, texts: impl IntoIterator<Item = String>) {
        let statements = texts
            .into_iter()
            .map(|text| Statement::new(text, [at]))
            .collect();
        self.steps.push(Step {
            statements,
            ..Step::default()
        });
    }

    /// The role that statements run as, unless it is a superuser.
    fn ordinary_actor(&self) -> Option<PrincipalId> {
        self.setup
            .facts
            .current_role
            .filter(|_| !self.setup.facts.is_superuser)
    }

    /// The schema in which the object's name is looked up.
    fn schema_of(&self, id: ObjectId) -> Option<ObjectId> {
        let is_schema = |&outer: &ObjectId| self.now.kind(outer).place == Place::Database;
        self.now
            .lineage(id)
            .skip(1)
            .find(is_schema)
            .filter(|_| !self.now.object(id).is_future())
    }
}
