//! What views, rules, triggers, routines and foreign keys do to other objects, and row security.
//!
//! The server keeps a parse [`tree`] of each view, rule and SQL-standard body. Any other routine
//! has only its text, whose [`body`] is searched for names.

mod body;
mod certainty;
mod columns;
mod fields;
mod foreign_keys;
mod lookup;
mod recorder;
mod routines;
mod row_security;
mod rules;
mod tokens;
mod tree;
mod tree_parser;

use regrant_core::backend::ObjectId;
use rustc_hash::FxHashSet;
use tokio::join;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use self::columns::Generating;
use self::foreign_keys::ForeignKey;
use self::recorder::Recorder;
use self::routines::Routine;
use self::row_security::Secured;
use self::rules::{Rule, Trigger};
use super::QueryResult;
use super::builder::{Builder, ObjectAddress, PG_PROC};
use super::closed_catalogs::{ClosedCatalogs, Parameter};
use super::text::Text;

const RULES: &str = include_str!("../sql/dependencies/rules.sql");
const TRIGGERS: &str = include_str!("../sql/dependencies/triggers.sql");
const FOREIGN_KEYS: &str = include_str!("../sql/dependencies/foreign_keys.sql");
const COLUMNS: &str = include_str!("../sql/dependencies/columns.sql");
const GENERATED_COLUMNS: &str = include_str!("../sql/dependencies/generated_columns.sql");
const OWN_COLUMNS: &str = include_str!("../sql/dependencies/own_columns.sql");
const ROW_SECURITY: &str = include_str!("../sql/dependencies/row_security.sql");
/// Asks whether a read that leaves the dependencies out misses any.
pub(super) const EXIST: &str = include_str!("../sql/dependencies/exist.sql");

/// The version that brought SQL-standard bodies.
const PARSED_BODIES_SINCE: u32 = 14;

/// What one database answered. Trees and bodies are large, so only what they say is kept.
#[derive(Default)]
pub(super) struct DependencyRows {
    rules: Vec<Rule>,
    triggers: Vec<Trigger>,
    routines: Vec<Routine>,
    generating: Vec<Generating>,
    columns: Vec<Row>,
    own_columns: Vec<Row>,
    foreign_keys: Vec<ForeignKey>,
    row_security: Vec<Secured>,
}

/// Fetches the dependencies of the connected database, without their columns.
pub(super) async fn fetch(
    client: &Client,
    closed: &ClosedCatalogs,
    major: u32,
) -> QueryResult<DependencyRows> {
    let routines_query = format!(
        include_str!("../sql/dependencies/routines.sql"),
        parsed_body = if major >= PARSED_BODIES_SINCE {
            "prosqlbody"
        } else {
            "NULL"
        }
    );
    let (rules, triggers, routines, generating, own_columns, foreign_keys, row_security) = join!(
        closed.query_and_parse(client, RULES, Rule::from_row),
        closed.query_and_parse(client, TRIGGERS, Trigger::from_row),
        closed.query_and_parse(client, &routines_query, Routine::from_row),
        closed.query_and_parse(client, GENERATED_COLUMNS, Generating::from_row),
        closed.query(client, OWN_COLUMNS, &[]),
        closed.query_and_parse(client, FOREIGN_KEYS, ForeignKey::from_row),
        closed.query_and_parse(client, ROW_SECURITY, Secured::from_row),
    );
    let mut rows = DependencyRows {
        rules: rules?,
        triggers: triggers?,
        routines: routines?,
        generating: generating?,
        own_columns: own_columns?,
        foreign_keys: foreign_keys?,
        row_security: row_security?,
        columns: Vec::new(),
    };
    // The server gives them in any order, and paths must be the same in every run.
    rows.rules.sort_by_key(|rule| (rule.oid, rule.event));
    rows.triggers
        .sort_by_key(|trigger| (trigger.oid, trigger.function));
    rows.routines.sort_by_key(|routine| routine.oid);
    Ok(rows)
}

impl DependencyRows {
    /// The relations `with_column_grants` get all their columns too, so that a grant on some is not
    /// taken for one on all.
    pub async fn fetch_columns(
        &mut self,
        client: &Client,
        closed: &ClosedCatalogs,
        with_column_grants: Vec<u32>,
    ) -> QueryResult<()> {
        let mut relations = with_column_grants;
        relations.extend(self.used_relations());
        if !relations.is_empty() {
            let oids: [Parameter; 1] = [(&relations, Type::OID_ARRAY)];
            self.columns = closed.query(client, COLUMNS, &oids).await?;
        }
        Ok(())
    }

    fn trees(&self) -> impl Iterator<Item = &tree::Tree> {
        let of_routines = self.routines.iter().map(|routine| &routine.tree);
        self.rules.iter().map(|rule| &rule.tree).chain(of_routines)
    }

    /// The relations that a tree, a generated column or a foreign key may use in part.
    fn used_relations(&self) -> FxHashSet<u32> {
        let mut relations: FxHashSet<u32> = self.generating.iter().map(|table| table.oid).collect();
        let updating = self.foreign_keys.iter().filter(|key| key.updates());
        relations.extend(updating.map(|key| key.oid));
        for tree in self.trees() {
            relations.extend(tree.relations.iter().map(|used| used.oid));
        }
        relations
    }

    /// Adds the objects that these rows refer to by oid.
    pub fn add_referenced(&self, referenced: &mut FxHashSet<ObjectAddress>) {
        let mut relations = Vec::from_iter(self.used_relations());
        relations.extend(self.rules.iter().map(|rule| rule.oid));
        let mut routines = Vec::new();
        for tree in self.trees() {
            routines.extend(&tree.routines);
        }
        for routine in &self.routines {
            routines.push(routine.oid);
            routines.extend(&routine.parts);
        }
        for trigger in &self.triggers {
            relations.push(trigger.oid);
            routines.push(trigger.function);
        }
        for key in &self.foreign_keys {
            relations.extend([key.oid, key.referenced]);
        }
        for secured in &self.row_security {
            relations.push(secured.oid);
            if let Some(policy) = &secured.policy {
                relations.extend(policy.conditions.relations.iter().map(|used| used.oid));
                routines.extend(&policy.conditions.routines);
            }
        }
        referenced.extend(relations.into_iter().map(ObjectAddress::relation));
        for oid in routines {
            referenced.insert(ObjectAddress::new(PG_PROC, oid));
        }
    }
}

impl Builder {
    /// Adds the dependencies of `database`, once its objects and partitions are there.
    pub fn add_object_dependencies(
        &mut self,
        database: ObjectId,
        rows: &DependencyRows,
    ) -> QueryResult<()> {
        for row in &rows.own_columns {
            if let Some(table) = self.relation(row.try_get("oid")?) {
                let names: Vec<Text> = row.try_get("names")?;
                let names = names.iter().map(|name| name.to_string()).collect();
                self.state
                    .dependencies_mut()
                    .own_columns
                    .insert(table, names);
            }
        }
        let mut recorder = Recorder::new(self, database, columns::by_relation(&rows.columns)?);
        for routine in rows.routines.iter().filter(|routine| routine.is_volatile) {
            recorder.volatile.insert(routine.oid);
        }
        recorder.add_rules(&rows.rules, &rows.triggers);
        recorder.add_triggers(&rows.triggers);
        recorder.add_routines(&rows.routines);
        recorder.add_foreign_keys(&rows.foreign_keys);
        recorder.add_row_security(&rows.row_security);
        for table in &rows.generating {
            recorder.add_generated_columns(table);
        }
        recorder.add_default_sequences();
        recorder.finish(&rows.rules, &rows.triggers);
        Ok(())
    }
}
