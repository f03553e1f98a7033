//! The commands against a real server.

mod applying;
mod broken;
mod examples;
mod printing;
mod reviewing;
mod rotation;
mod saved;
mod secret_files;
mod terminal;
mod tracing;
mod tutorial;

use std::ops::Deref;
use std::time::{Duration, Instant};

use regrant_testcontainers::postgres::Server;

use crate::project::Project;

const POLICY: &str = "\
version: 1
postgres:
  app:
    roles:
      reporting:
    grants:
      - { to: reporting, privileges: select, tables: public.t1 }
";

/// A server on which [`POLICY`] grants `t1` and revokes `t2` and `t3`.
struct Shop {
    server: Server,
    project: Project,
}

impl Shop {
    fn start() -> Self {
        let server = Server::start().unwrap();
        let project = Project::new(POLICY).with("DATABASE_URL", &server.admin_url("postgres"));
        let shop = Self { server, project };
        shop.sql("CREATE TABLE t1 (); CREATE TABLE t2 (); CREATE TABLE t3 ()");
        shop.sql("CREATE ROLE reporting; GRANT SELECT ON t2, t3 TO reporting");
        shop
    }

    fn sql(&self, script: &str) -> String {
        self.server
            .psql("postgres", script)
            .unwrap()
            .trim()
            .to_owned()
    }

    /// The tables that `reporting` can read.
    fn readable(&self) -> String {
        self.sql(
            "SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class
             WHERE relname ~ '^t[0-9]$' AND has_table_privilege('reporting', oid, 'SELECT')",
        )
    }

    /// Makes the server run `body` at each REVOKE.
    fn on_revoke(&self, body: &str) {
        self.sql(&format!(
            "CREATE FUNCTION hook() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN {body}; END $$;
             CREATE EVENT TRIGGER hook ON ddl_command_start WHEN TAG IN ('REVOKE') EXECUTE FUNCTION hook()"
        ));
    }

    fn wait_until(&self, condition: &str) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.sql(&format!("SELECT {condition}")) != "t" {
            assert!(Instant::now() < deadline, "never true: {condition}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Deref for Shop {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}
