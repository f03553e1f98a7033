//! What one login can really do, found by trying.
//!
//! It runs every attempt as itself and as each role that it can set. It then grants all that it
//! can, over and over until nothing more succeeds, and runs them all again. Everything happens in
//! one transaction that is rolled back, and no attempt creates an object, but for a temporary table
//! to put a trigger function on.

use std::collections::BTreeSet;

use tokio_postgres::Client;

use super::estate::{
    Estate, Focus, Name, PLANTED, Relation, SCHEMAS, SUPERUSER, WRITES, quote, quote_all,
};
use super::grants::{Actor, PROGRAM_ROLE, actors, grant_more};
use super::pipeline::{Reply, pipeline};

/// One thing to try.
#[derive(Clone)]
struct Attempt {
    /// The table or view that it names.
    relation: Option<Name>,
    statement: String,
    reverses_path: bool,
}

impl Attempt {
    fn new(relation: Option<&Name>, statement: String) -> Self {
        Self {
            relation: relation.cloned(),
            statement,
            reverses_path: false,
        }
    }

    fn can_be_prepared(&self) -> bool {
        !self.statement.starts_with("CALL") && !self.statement.starts_with("CREATE")
    }

    fn sql(&self) -> String {
        if !self.reverses_path {
            return self.statement.clone();
        }
        let mut path = SCHEMAS;
        path.reverse();
        format!("SET search_path = {}; {}", quote_all(&path), self.statement)
    }
}

/// An attempt that came to something.
pub struct Success {
    pub relation: Option<Name>,
    /// The statements that it took.
    pub sql: String,
    /// Whether it took a grant, or a plan that another role made.
    pub is_self_served: bool,
    pub gain: Gain,
}

pub enum Gain {
    /// The planted values that came back, or the [writes](write_mark) that took place.
    Marks(BTreeSet<String>),
    Everything,
}

/// Says that the table at `index` had rows inserted, updated or deleted.
pub fn write_mark(privilege: &str, index: usize) -> String {
    format!("{privilege} {index}")
}

/// The planted values in `text`.
pub fn planted_values(text: &str) -> BTreeSet<String> {
    let mut values = BTreeSet::new();
    for (start, _) in text.match_indices(PLANTED) {
        values.insert(text[start..start + PLANTED.len() + 2].to_owned());
    }
    values
}

/// Every attempt on one estate.
pub struct Attempts {
    all: Vec<Attempt>,
    /// Where writes are what counts, a query for how many rows of each table have been written.
    count_writes: Option<String>,
    major: u32,
}

impl Attempts {
    pub fn new(estate: &Estate, focus: Focus, major: u32, table_oids: &[String]) -> Self {
        let mut all = Vec::new();
        for relation in &estate.relations {
            for statement in statements(relation, focus) {
                all.push(Attempt::new(Some(&relation.name), statement));
            }
        }
        for call in &estate.calls {
            all.push(Attempt::new(None, call.clone()));
        }
        if estate.has_namesakes {
            for mut attempt in all.clone() {
                attempt.reverses_path = true;
                all.push(attempt);
            }
        }
        let count_writes = match focus {
            Focus::Reads => None,
            Focus::Writes => Some(count_writes(table_oids)),
        };
        Self {
            all,
            count_writes,
            major,
        }
    }

    /// Tries everything on `client`, which is logged in as `login`.
    pub async fn run(&self, client: &Client, login: &str) -> Vec<Success> {
        let begin = "BEGIN; SAVEPOINT start";
        client.batch_execute(begin).await.unwrap();
        let mut roles = actors(client).await;
        let mut successes = self.try_each(client, &roles, &[]).await;
        if !roles.iter().any(|role| role.name == SUPERUSER) {
            let mut granted = Vec::new();
            loop {
                let more = grant_more(client, self.major, login, &roles, &granted).await;
                // Only a new role, or USAGE on a schema, lets anyone grant more.
                let is_last = more.iter().all(|grant| grant.contains("GRANT ALL ON"));
                granted.extend(more);
                if is_last {
                    break;
                }
                roles = actors(client).await;
            }
            successes.extend(self.try_after_grants(client, &roles, &granted).await);
        }
        client.batch_execute("ROLLBACK").await.unwrap();
        successes
    }

    async fn try_after_grants(
        &self,
        client: &Client,
        actors: &[Actor],
        granted: &[String],
    ) -> Vec<Success> {
        if let Some(grant) = granted.iter().find(|grant| grant.contains(PROGRAM_ROLE)) {
            return vec![Success {
                relation: None,
                sql: grant.clone(),
                is_self_served: true,
                gain: Gain::Everything,
            }];
        }
        let mut successes = Vec::new();
        if !granted.is_empty() {
            successes = self.try_each(client, actors, granted).await;
        }
        if actors.iter().any(|it| it.schemas != actors[0].schemas) {
            successes.extend(self.try_shared_plans(client, actors, granted).await);
        }
        successes
    }

    /// Runs each attempt as each actor, with no help from an earlier attempt's cached plan.
    async fn try_each(
        &self,
        client: &Client,
        actors: &[Actor],
        granted: &[String],
    ) -> Vec<Success> {
        let mut successes = Vec::new();
        for actor in actors {
            let set_role = format!("SET ROLE {}", quote(actor.name));
            let mut scripts = Vec::new();
            for attempt in &self.all {
                let statement = self.observed(&attempt.sql());
                scripts.push(format!("DISCARD PLANS; {set_role}; {statement}"));
            }
            for (attempt, reply) in self.all.iter().zip(pipeline(client, &scripts).await) {
                successes.extend(self.success(attempt, reply, granted, &set_role));
            }
        }
        successes
    }

    /// USAGE is checked when a statement is parsed, and SELECT when it runs. So a statement that
    /// one role prepared, or a routine's body that it called first, may serve another that lacks
    /// USAGE.
    async fn try_shared_plans(
        &self,
        client: &Client,
        actors: &[Actor],
        granted: &[String],
    ) -> Vec<Success> {
        // A plan is made anew if the schemas on the search path that the role may use differ.
        let switch_to =
            |actor: &Actor| format!("SET search_path = ''; SET ROLE {}", quote(actor.name));
        let attempts = Vec::from_iter(self.all.iter().filter(|it| !it.reverses_path));
        let mut preparations = vec!["DEALLOCATE ALL; DISCARD PLANS".to_owned()];
        let mut statements = Vec::new();
        for (index, attempt) in attempts.iter().enumerate() {
            if !attempt.can_be_prepared() {
                statements.push(attempt.statement.clone());
                continue;
            }
            for actor in actors {
                let prepare = format!("PREPARE p{index} AS {}", attempt.statement);
                preparations.push(format!("{}; {prepare}", switch_to(actor)));
            }
            statements.push(format!("EXECUTE p{index}"));
        }
        pipeline(client, &preparations).await;

        let steps = [
            granted,
            &["-- prepared, or first run, as another role".to_owned()],
        ]
        .concat();
        let mut successes = Vec::new();
        // Twice, so that each actor comes after every other.
        for actor in actors.iter().chain(&actors[..actors.len() - 1]) {
            let set_role = switch_to(actor);
            let script = |statement: &String| format!("{set_role}; {}", self.observed(statement));
            let scripts = Vec::from_iter(statements.iter().map(script));
            for (attempt, reply) in attempts.iter().zip(pipeline(client, &scripts).await) {
                successes.extend(self.success(attempt, reply, &steps, &set_role));
            }
        }
        successes
    }

    fn observed(&self, statement: &str) -> String {
        match &self.count_writes {
            Some(count) => format!("{count}; {statement}; {count}"),
            None => statement.to_owned(),
        }
    }

    /// What came of an attempt, which followed `steps` and `set_role`.
    fn success(
        &self,
        attempt: &Attempt,
        reply: Reply,
        steps: &[String],
        set_role: &str,
    ) -> Option<Success> {
        let marks = match reply {
            Ok(rows) if self.count_writes.is_some() => writes_between(&rows),
            Ok(rows) => planted_values(&rows.concat().concat()),
            Err(message) => planted_values(&message),
        };
        if marks.is_empty() {
            return None;
        }
        let last = format!("{set_role}; {}", attempt.sql());
        Some(Success {
            relation: attempt.relation.clone(),
            sql: [steps, &[last]].concat().join(";\n"),
            is_self_served: !steps.is_empty(),
            gain: Gain::Marks(marks),
        })
    }
}

/// Each column is tried by itself, which succeeds wherever a wider statement would.
fn statements(relation: &Relation, focus: Focus) -> Vec<String> {
    let writes = match focus {
        Focus::Reads => &relation.fires_on[..],
        Focus::Writes => &WRITES,
    };
    let name = &relation.name;
    let mut statements = Vec::new();
    for column in &relation.columns {
        let column = quote(column);
        if focus == Focus::Reads {
            statements.push(format!("SELECT {column} FROM {name}"));
        }
        if focus == Focus::Reads && relation.calls_function {
            // The error shows a value, and the filter may run before a function fails.
            statements.push(format!("SELECT FROM {name} WHERE {column}::int = 0"));
        }
        if writes.contains(&"insert") {
            statements.push(format!("INSERT INTO {name} ({column}) VALUES (NULL)"));
        }
        if writes.contains(&"update") {
            statements.push(format!("UPDATE {name} SET {column} = 'x'"));
        }
    }
    if writes.contains(&"delete") {
        statements.push(format!("DELETE FROM {name}"));
    }
    statements
}

/// A query for one row: the rows inserted, updated and deleted so far in each table. Any role may
/// run it, since it names the tables by number.
fn count_writes(table_oids: &[String]) -> String {
    let mut counts = Vec::new();
    for oid in table_oids {
        for kind in ["inserted", "updated", "deleted"] {
            counts.push(format!("pg_stat_get_xact_tuples_{kind}({oid})"));
        }
    }
    format!("SELECT {}", counts.join(", "))
}

/// Compares the first row of [`count_writes`] with the last.
fn writes_between(rows: &[Vec<String>]) -> BTreeSet<String> {
    let (before, after) = (&rows[0], &rows[rows.len() - 1]);
    let mut marks = BTreeSet::new();
    for index in 0..before.len() {
        if before[index] != after[index] {
            marks.insert(write_mark(WRITES[index % 3], index / 3));
        }
    }
    marks
}
