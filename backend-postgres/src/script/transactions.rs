//! Arranging steps into transactions: one if possible, and in an order that leaves no gap in
//! anyone's access between them.

use std::collections::BTreeMap;

use regrant_core::backend::{Action, Change, Difference, ObjectId, Script, State, count};
use rustc_hash::FxHashSet;

use super::batches::Batcher;
use super::group::StepGroup;
use super::lock_table::Fit;
use super::steps::{Command, Setting, Step, Transaction};
use super::{Input, lock_table};
use crate::kinds::DATABASE;

/// Scans of the catalog, times the objects in it, that take a server some ten seconds.
const SLOW_SCANNING: usize = 3_000_000;

/// The groups that run on one visit to a database.
struct DatabaseWork {
    database: ObjectId,
    groups: Vec<StepGroup>,
}

/// The order in which databases are visited.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DatabaseOrder<'a> {
    follows_other_databases: bool,
    name: &'a str,
    id: ObjectId,
}

/// The transactions for the groups of one phase.
pub(super) fn arrange(
    input: &Input<'_>,
    groups: Vec<StepGroup>,
    script: &mut Script,
) -> Vec<Transaction> {
    let difference = input.difference;
    let mut transactions = Vec::new();
    let Some(home) = difference.before.default_database else {
        return transactions;
    };
    let batcher = Batcher::new(difference, input.facts.lock_budget);
    for mut work in by_database(difference, groups, home) {
        let database = work.database;
        let mut settings = common_settings(input);
        adapt_to_database(input, &mut work, &mut settings, script);
        let parts = fit_lock_table(input, &batcher, work, script);
        for steps in parts {
            transactions.push(Transaction {
                database,
                settings: settings.clone(),
                steps,
            });
        }
    }
    transactions
}

/// Sorts the groups by the database that they run in.
///
/// Access in a database depends on that database and on what all databases share, such as roles.
/// So shared changes that give access run before every database's transaction, and those that take
/// access run after. Both run in `home`, the configured database.
fn by_database(
    difference: &Difference<'_>,
    groups: Vec<StepGroup>,
    home: ObjectId,
) -> Vec<DatabaseWork> {
    let databases: FxHashSet<ObjectId> = groups.iter().filter_map(|group| group.database).collect();
    if databases.len() <= 1 {
        let database = databases.into_iter().next().unwrap_or(home);
        return vec![DatabaseWork { database, groups }];
    }
    let mut first = Vec::new();
    let mut within: BTreeMap<DatabaseOrder<'_>, Vec<StepGroup>> = BTreeMap::new();
    let mut last = Vec::new();
    for group in groups {
        let change = &difference.changes[group.first_change()];
        // A database's owner holds what `pg_database_owner` holds in it, so the owner changes in
        // the same transaction as what is within.
        let handed_over = database_with_new_owner(difference, change);
        let handed_over = handed_over.filter(|id| databases.contains(id));
        if let Some(id) = group.database.or(handed_over) {
            let order = DatabaseOrder {
                follows_other_databases: group.follows_other_databases,
                name: difference.before.object(id).name(),
                id,
            };
            within.entry(order).or_default().push(group);
        } else if runs_last(change) {
            last.push(group);
        } else {
            first.push(group);
        }
    }
    let mut visits = vec![DatabaseWork {
        database: home,
        groups: first,
    }];
    for (order, groups) in within {
        visits.push(DatabaseWork {
            database: order.id,
            groups,
        });
    }
    visits.push(DatabaseWork {
        database: home,
        groups: last,
    });
    visits.retain(|work| !work.groups.is_empty());
    visits
}

/// The database that the change is on, if the plan gives that database another owner.
fn database_with_new_owner(difference: &Difference<'_>, change: &Change) -> Option<ObjectId> {
    let [id] = change.objects[..] else {
        return None;
    };
    let object = difference.before.object(id);
    if object.kind != DATABASE || object.owner == difference.after.object(id).owner {
        return None;
    }
    Some(id)
}

/// Whether a shared change takes access away, or has to wait for one that does.
fn runs_last(change: &Change) -> bool {
    change.narrows()
        || matches!(
            change.action,
            Action::Join {
                after_leave: true,
                ..
            }
        )
}

/// The steps of each transaction that one visit to a database takes.
fn fit_lock_table(
    input: &Input<'_>,
    batcher: &Batcher<'_>,
    work: DatabaseWork,
    script: &mut Script,
) -> Vec<Vec<Step>> {
    let difference = input.difference;
    let budget = input.facts.lock_budget;
    let database = difference.before.object(work.database).name();
    let catalog = catalog_size(difference.before, work.database);
    let mut groups = work.groups;

    let mut batches = Vec::new();
    let batched = batcher.count(&groups, catalog);
    if batched > 0 {
        let rest = groups.split_off(batched);
        batches = lock_table::split(difference, groups, budget);
        groups = rest;
        let then = if groups.is_empty() {
            ""
        } else {
            ", before the rest"
        };
        script.warnings.push(format!(
            "in database {database}, what only gives access is committed in {}{then}, since the \
             server's lock table is too small for all at once; if the apply stops midway, nobody \
             has lost access, and the next one goes on from there",
            count(batches.len(), "transaction")
        ));
        if groups.is_empty() {
            return batches;
        }
    }

    let fit = Fit::of(&groups, budget);
    fit.name_whole_schemas(&mut groups);
    if fit.whole_schema_count() * catalog > SLOW_SCANNING {
        script.warnings.push(format!(
            "the apply may take minutes in database {database}: to fit the server's lock table, \
             it names {} whole, and the server scans its catalog for each; {} times the present \
             max_locks_per_transaction would avoid that",
            count(fit.whole_schema_count(), "schema"),
            fit.locks.div_ceil(budget.max(1))
        ));
    }
    let parts = lock_table::split(difference, groups, budget);
    if parts.len() > 1 {
        add_split_hazards(difference, database, &parts, script);
    }
    batches.extend(parts);
    batches
}

/// How many objects the database's schemas hold.
fn catalog_size(state: &State, database: ObjectId) -> usize {
    let schemas = state.children(Some(database)).iter();
    schemas
        .map(|&schema| state.children(Some(schema)).len())
        .sum()
}

/// The settings of every transaction, whatever its database.
fn common_settings(input: &Input<'_>) -> Vec<Setting> {
    let mut settings = vec![
        Setting::CatalogReading,
        Setting::QuietWithLockTimeout(input.options.lock_timeout),
    ];
    if input.has_membership_options() && !input.facts.is_superuser {
        settings.push(Setting::NoSelfGrant);
    }
    settings
}

/// Makes a session fit for the steps, where their database has settings or triggers of its own.
fn adapt_to_database(
    input: &Input<'_>,
    work: &mut DatabaseWork,
    settings: &mut Vec<Setting>,
    script: &mut Script,
) {
    let facts = input.facts;
    let Some(defaults) = facts.session_defaults.get(&work.database) else {
        return;
    };
    if defaults.is_read_only && !facts.is_read_only {
        let name = input.difference.before.object(work.database).name();
        script.refuse(
            format!("this login's sessions in database {name} cannot write"),
            "reset default_transaction_read_only there, or apply with \
             PGOPTIONS='-c default_transaction_read_only=off'",
        );
    }
    if defaults.has_event_triggers {
        settings.push(Setting::DefaultSearchPath);
    }
    // Authority was checked for the role that acts in the configured database. A session here
    // starts as another role, to which RESET ROLE would also go back.
    if let Some(role) = facts.current_role
        && defaults.current_role != Some(role)
    {
        settings.push(Setting::Role(role));
        for group in &mut work.groups {
            for step in &mut group.steps {
                if matches!(step.command, Command::ResetRole) {
                    step.command = Command::SetRole(role);
                }
            }
        }
    }
}

/// Raises the hazards of running one database's changes as several transactions.
fn add_split_hazards(
    difference: &Difference<'_>,
    database: &str,
    parts: &[Vec<Step>],
    script: &mut Script,
) {
    let message = format!(
        "the changes in database {database} need more locks than the server can spare, so they \
         run as {}, grants first; raising max_locks_per_transaction would keep them in one",
        count(parts.len(), "transaction")
    );
    script.hazard("non-atomic", message);

    let mut later_steps = parts[1..].iter().flatten();
    if later_steps.any(|step| grants_to_former_owner(difference, step)) {
        let message = format!(
            "in database {database}, a former owner gets its grants only in a later transaction"
        );
        script.hazard("gap", message);
    }
}

fn grants_to_former_owner(difference: &Difference<'_>, step: &Step) -> bool {
    for &index in &step.changes {
        if let Action::Grant {
            after_owner: true, ..
        } = difference.changes[index].action
        {
            return true;
        }
    }
    false
}
