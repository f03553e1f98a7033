//! A random estate: tables with a value planted in each cell, ways to them, and rights.
//!
//! An object only uses those made before it. The superuser makes them all, and only then hands them
//! to their owners, so a materialized view has rows whatever its owner may read.

mod names;
mod queries;
mod rights;
mod routines;
mod tables;
mod views;

use fastrand::Rng;

pub use self::names::{Name, ROLES, SCHEMAS, SUPERUSER, quote, quote_all};
pub use self::tables::PLANTED;

/// What an estate's rules, triggers and grants are mostly about.
#[derive(Clone, Copy, PartialEq)]
pub enum Focus {
    Reads,
    Writes,
}

pub const WRITES: [&str; 3] = ["insert", "update", "delete"];

/// A table or a view.
#[derive(Clone)]
pub struct Relation {
    pub name: Name,
    pub columns: Vec<&'static str>,
    /// The writes to it that may set off a rule or a trigger, its own or one further down.
    pub fires_on: Vec<&'static str>,
    /// Whether reading it may run a function.
    pub calls_function: bool,
    /// Whether reading it runs a routine that looks names up on the caller's search path.
    needs_search_path: bool,
}

/// A table whose rows are asked about.
pub struct Table {
    pub name: Name,
    pub columns: Vec<&'static str>,
}

/// A function that queries may call.
#[derive(Clone)]
struct Function {
    name: Name,
    returns_rows: bool,
    needs_search_path: bool,
}

pub struct Estate {
    rng: Rng,
    major: u32,
    focus: Focus,
    functions: Vec<Function>,
    /// The statements that make the schemas and the tables, and plant the values.
    pub foundation: Vec<String>,
    definitions: Vec<String>,
    ownerships: Vec<String>,
    grants: Vec<String>,
    pub tables: Vec<Table>,
    /// The tables too.
    pub relations: Vec<Relation>,
    /// For each routine, the SQL that runs it.
    pub calls: Vec<String>,
    /// Whether two tables have the same name, so that the order of a search path matters.
    pub has_namesakes: bool,
}

impl Estate {
    pub fn random(seed: u64, major: u32, focus: Focus) -> Self {
        let mut estate = Self {
            rng: Rng::with_seed(seed),
            major,
            focus,
            functions: Vec::new(),
            foundation: Vec::new(),
            definitions: Vec::new(),
            ownerships: Vec::new(),
            grants: Vec::new(),
            tables: Vec::new(),
            relations: Vec::new(),
            calls: Vec::new(),
            has_namesakes: false,
        };
        estate.add_schemas();
        estate.add_tables();
        for _ in 0..estate.rng.usize(4..10) {
            match estate.rng.u8(..100) {
                0..45 => estate.add_view(),
                45..53 => estate.add_materialized_view(),
                53..85 if focus == Focus::Reads => estate.add_routine(),
                53..65 => estate.add_routine(),
                _ => estate.add_inbox(),
            }
        }
        estate.add_memberships();
        estate
    }

    /// What follows the [`foundation`](Self::foundation).
    pub fn statements(&self) -> Vec<String> {
        [&self.definitions[..], &self.ownerships, &self.grants].concat()
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn new_name(&mut self, stem: &str) -> Name {
        let number = self.relations.len() + self.definitions.len();
        Name::random(&mut self.rng, stem, number)
    }
}
