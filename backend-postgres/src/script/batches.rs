//! Arranging steps into transactions: one if possible, and in an order that leaves no gap between them.

use std::collections::BTreeMap;

use regrant_core::backend::{Action, Batch, Difference, ObjectId, Script, State, Statement, count};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Setup, Step};
use crate::kinds::DATABASE;
use crate::names::{connect_command, identifier, literal};
use crate::read::SETUP;

/// What a statement has between its kind and its schema if it is on all that the schema holds.
pub(crate) const WHOLE_SCHEMA: &str = "S IN SCHEMA ";
/// Scans of the catalog, times the objects in it, that take a server some ten seconds.
const SLOW_SCANNING: usize = 3_000_000;

pub(super) fn arrange(
    setup: &Setup<'_>,
    difference: &Difference<'_>,
    steps: Vec<Step>,
    script: &mut Script,
) {
    let state = difference.before;
    let Some(home) = state.default_database else {
        return;
    };
    let last_database = script
        .batches
        .last()
        .and_then(|batch| state.find(None, DATABASE, batch.database.as_ref()?));
    let mut connected = last_database.unwrap_or(home);
    for (database, mut steps) in by_database(difference, steps, home) {
        let name = state.object(database).name();
        let (schemas, locks) = spare_locks(&mut steps, setup.facts.lock_budget);
        if schemas * locks > SLOW_SCANNING {
            script.warnings.push(format!(
                "the apply may take minutes in database {name}: to fit the server's lock table, it names {} whole, and the \
                 server scans its catalog for each; {} times the present max_locks_per_transaction would avoid that",
                count(schemas, "schema"),
                locks.div_ceil(setup.facts.lock_budget.max(1))
            ));
        }
        let adjustments = adjust_start(setup, state, database, &mut steps, script);
        let transactions = split(difference, steps, setup.facts);
        if transactions.len() > 1 {
            let message = format!(
                "the changes in database {name} need more locks than the server can spare, so they run as {}, grants first; \
                 raising max_locks_per_transaction would keep them in one",
                count(transactions.len(), "transaction")
            );
            script.hazard("non-atomic", message);
            if transactions
                .iter()
                .skip(1)
                .any(|statements| gives_to_former_owner(difference, statements))
            {
                script.hazard(
                    "gap",
                    format!("in database {name}, a former owner gets its grants only in a later transaction"),
                );
            }
        }
        for statements in transactions {
            let mut batch = Batch::new(format!("database {name}"), statements);
            batch.database = Some(name.to_owned());
            batch.opening.extend(
                (std::mem::replace(&mut connected, database) != database)
                    .then(|| connect_command(name)),
            );
            batch
                .opening
                .extend(opening(setup).into_iter().chain(adjustments.clone()));
            batch.closing.push("COMMIT;".to_owned());
            script.batches.push(batch);
        }
    }
}

fn opening(setup: &Setup<'_>) -> Vec<String> {
    let timeout = literal(&format!(
        "{}ms",
        setup
            .options
            .lock_timeout
            .as_millis()
            .clamp(1, i32::MAX as u128)
    ));
    let mut lines = vec![
        "BEGIN ISOLATION LEVEL READ COMMITTED;".to_owned(),
        format!("{SETUP};"),
        format!("SET LOCAL client_min_messages = warning; SET LOCAL lock_timeout = {timeout};"),
    ];
    // Otherwise creating a role could make the login a member of it, which the plan did not show.
    lines.extend(
        (setup.facts.major >= 16 && !setup.facts.is_superuser)
            .then(|| "SET LOCAL createrole_self_grant = '';".to_owned()),
    );
    lines
}

/// The lines that make a session in `database` fit for the steps, where that database has settings or triggers.
fn adjust_start(
    setup: &Setup<'_>,
    state: &State,
    database: ObjectId,
    steps: &mut [Step],
    script: &mut Script,
) -> Vec<String> {
    let Some(start) = setup.facts.session_defaults.get(&database) else {
        return Vec::new();
    };
    if start.is_read_only && !setup.facts.is_read_only {
        script.refuse(
            format!("this login's sessions in database {} cannot write", state.object(database).name()),
            "reset default_transaction_read_only there, or apply with PGOPTIONS='-c default_transaction_read_only=off'",
        );
    }
    // A trigger's function may rely on the usual search path. Statements give every name in full, and so do not.
    let mut lines = Vec::from_iter(
        start
            .has_event_triggers
            .then(|| "SET LOCAL search_path TO DEFAULT;".to_owned()),
    );
    // Authority was checked for the role that acts in the configured database.
    if let Some(acting) = setup
        .facts
        .current_role
        .filter(|&acting| Some(acting) != start.current_role)
    {
        let line = format!("SET LOCAL ROLE {};", identifier(state.name(acting)));
        let statements = steps.iter_mut().flat_map(|step| &mut step.statements);
        statements
            .filter(|statement| statement.text == "RESET ROLE;")
            .for_each(|reset| reset.text.clone_from(&line));
        lines.push(line);
    }
    lines
}

/// Access in a database depends on that database and on what all share. So shared changes that give go before every
/// database's transaction, and those that take go after.
fn by_database(
    difference: &Difference<'_>,
    steps: Vec<Step>,
    home: ObjectId,
) -> Vec<(ObjectId, Vec<Step>)> {
    let state = difference.before;
    let databases: FxHashSet<ObjectId> = steps.iter().filter_map(|step| step.database).collect();
    if databases.len() <= 1 {
        return vec![(databases.into_iter().next().unwrap_or(home), steps)];
    }
    let (mut first, mut last) = (Vec::new(), Vec::new());
    let mut within: BTreeMap<(bool, &str, ObjectId), Vec<Step>> = BTreeMap::new();
    for step in steps {
        let change = &difference.changes[step.statements[0].changes[0]];
        // A database's owner holds what `pg_database_owner` holds in it, so it changes along with what is within.
        let handed_over = match change.objects[..] {
            [id] if state.object(id).kind == DATABASE
                && state.object(id).owner != difference.after.object(id).owner =>
            {
                Some(id)
            }
            _ => None,
        };
        match step
            .database
            .or(handed_over.filter(|id| databases.contains(id)))
        {
            Some(database) => {
                let place = (
                    step.follows_other_databases,
                    state.object(database).name(),
                    database,
                );
                within.entry(place).or_default().push(step)
            }
            None if change.narrows()
                || matches!(
                    change.action,
                    Action::Join {
                        after_leave: true,
                        ..
                    }
                ) =>
            {
                last.push(step)
            }
            None => first.push(step),
        }
    }
    let within = within
        .into_iter()
        .map(|((.., database), steps)| (database, steps));
    [(home, first)]
        .into_iter()
        .chain(within)
        .chain([(home, last)])
        .filter(|(_, steps)| !steps.is_empty())
        .collect()
}

/// Rewrites steps to their ALL ... IN SCHEMA form until the rest fit in the lock table. That form scans the whole
/// catalog, so it is used for as few schemas as will do, and not at all if it cannot keep the transaction whole.
/// Gives the number of those schemas, and of the locks that the steps would have taken.
fn spare_locks(steps: &mut Vec<Step>, budget: usize) -> (usize, usize) {
    let (mut fixed, mut by_schema) = (
        FxHashSet::default(),
        BTreeMap::<ObjectId, FxHashSet<ObjectId>>::new(),
    );
    for step in steps.iter() {
        match step.whole_schema {
            Some((schema, _)) => by_schema
                .entry(schema)
                .or_default()
                .extend(step.locks.iter().copied()),
            None => fixed.extend(step.locks.iter().copied()),
        }
    }
    let unavoidable = fixed.len() + steps.iter().map(|step| step.other_locks).sum::<usize>();
    let mut savings: Vec<_> = by_schema
        .into_iter()
        .map(|(schema, locks)| (locks.difference(&fixed).count(), schema))
        .collect();
    savings.sort();
    let all = unavoidable + savings.iter().map(|(saved, _)| saved).sum::<usize>();
    let mut needed = all;
    let mut whole = FxHashSet::default();
    while let Some((saved, schema)) = savings
        .pop()
        .filter(|_| needed > budget && unavoidable <= budget)
    {
        needed -= saved;
        whole.insert(schema);
    }
    for step in steps.iter_mut() {
        match step
            .whole_schema
            .take()
            .filter(|(schema, _)| whole.contains(schema))
        {
            Some((schema, text)) => {
                (step.statements[0].text, step.locks, step.whole_schema) =
                    (text, Vec::new(), Some((schema, String::new())))
            }
            None => continue,
        }
    }
    steps.dedup_by(|next, kept| {
        let is_same =
            next.whole_schema.is_some() && next.statements[0].text == kept.statements[0].text;
        if is_same {
            kept.statements[0]
                .changes
                .append(&mut next.statements[0].changes);
        }
        is_same
    });
    (whole.len(), all)
}

/// Cuts the steps where the lock table would fill. A change is never cut, so that each transaction can be proved.
fn split(
    difference: &Difference<'_>,
    steps: Vec<Step>,
    facts: &crate::facts::Facts,
) -> Vec<Vec<Statement>> {
    let changes = |step: &Step| {
        step.statements
            .iter()
            .flat_map(|statement| statement.changes.clone())
            .collect::<Vec<_>>()
    };
    let last_step: FxHashMap<usize, usize> = steps
        .iter()
        .enumerate()
        .flat_map(|(at, step)| changes(step).into_iter().map(move |change| (change, at)))
        .collect();
    // A table's sequences are locked with it.
    let mut followers: FxHashMap<ObjectId, usize> = FxHashMap::default();
    for (&follower, &leader) in &difference.before.owner_follows {
        *followers.entry(leader).or_default() += usize::from(
            difference.before.object(follower).owner != difference.after.object(follower).owner,
        );
    }
    let (mut transactions, mut current) = (Vec::new(), Vec::new());
    let (mut locked, mut others, mut open_until) = (FxHashSet::default(), 0, 0);
    for (at, step) in steps.into_iter().enumerate() {
        let fresh = step.locks.iter().filter(|id| !locked.contains(*id));
        let (count, besides) = fresh.fold((0, step.other_locks), |(count, besides), id| {
            (count + 1, besides + followers.get(id).unwrap_or(&0))
        });
        if locked.len() + others + count + besides > facts.lock_budget && at > open_until {
            transactions.push(std::mem::take(&mut current));
            (locked, others) = (FxHashSet::default(), 0);
        }
        locked.extend(step.locks.iter().copied());
        others += besides;
        open_until = changes(&step)
            .iter()
            .map(|change| last_step[change])
            .fold(open_until, usize::max);
        current.extend(step.statements);
    }
    transactions.push(current);
    transactions
}

fn gives_to_former_owner(difference: &Difference<'_>, statements: &[Statement]) -> bool {
    let mut changes = statements.iter().flat_map(|statement| &statement.changes);
    changes.any(|&at| {
        matches!(
            difference.changes[at].action,
            Action::Grant {
                after_owner: true,
                ..
            }
        )
    })
}
