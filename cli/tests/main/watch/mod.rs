//! `regrant watch`, as a process beside real servers.
//!
//! Each test waits for what it expects, and none depends on how fast that comes.

mod deadlines;
mod failures;
mod limited_login;
mod metrics;
mod modes;
mod simulated;
mod stopping;
mod usage;
mod watcher;

use crate::estate::Estate;

/// For a test that needs run after run.
const OFTEN: &str = "--interval 100ms";
/// For a test in which no second regular run may come.
const SELDOM: &str = "--interval 24h";

const POLICY: &str = "\
version: 1
postgres:
  app:
    url_env: DATABASE_URL
    roles:
      reporting:
    grants:
      - { to: reporting, privileges: select, tables: public.t1 }
";

const TABLES: &str = "CREATE TABLE t1 (); CREATE TABLE t2 (); CREATE TABLE t3 ()";

const IS_SLEEPING: &str = "EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')";

/// A server on which [`POLICY`] grants `t1` and revokes `t2` and `t3`.
fn drifted_estate() -> Estate {
    let sql = format!("{TABLES}; CREATE ROLE reporting; GRANT SELECT ON t2, t3 TO reporting");
    Estate::start(&sql, POLICY)
}

/// The tables that `reporting` can read.
fn readable(estate: &Estate) -> String {
    let tables = estate.sql(
        "SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class
         WHERE relname ~ '^t[0-9]$' AND has_table_privilege('reporting', oid, 'SELECT')",
    );
    tables.trim().to_owned()
}

/// Makes the server run `body` at each REVOKE, until the event trigger `hook` is dropped.
fn on_revoke(estate: &Estate, body: &str) {
    estate.sql(&format!(
        "CREATE FUNCTION hook() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN {body}; END $$;
         CREATE EVENT TRIGGER hook ON ddl_command_start WHEN TAG IN ('REVOKE')
         EXECUTE FUNCTION hook()"
    ));
}

fn holds(estate: &Estate, condition: &str) -> bool {
    estate.sql(&format!("SELECT {condition}")).trim() == "t"
}
