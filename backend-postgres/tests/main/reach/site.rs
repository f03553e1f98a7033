//! One server on which estates are built in turn, with a session for each role.

use std::collections::BTreeSet;

use regrant_core::Options;
use regrant_testcontainers::postgres::{self, Server};
use tokio_postgres::Client;

use super::attempts::{Attempts, Success, planted_values};
use super::estate::{Estate, Focus, ROLES, SCHEMAS, SUPERUSER, Table, quote, quote_all};
use super::pipeline::rows;
use crate::rig::{connect, options_for};

const DATABASE: &str = "postgres";

/// After so many estates, dead catalog rows and the sessions' caches slow everything down.
const ESTATES_BETWEEN_CLEANINGS: u32 = 20;

const END_MEMBERSHIPS: &str = "
    DO $$ DECLARE m record; BEGIN
        FOR m IN SELECT roleid::regrole, member::regrole FROM pg_auth_members WHERE member >= 16384
        LOOP
            EXECUTE format('REVOKE %s FROM %s', m.roleid, m.member);
        END LOOP;
    END $$";

pub struct Site {
    server: Server,
    admin: Client,
    /// One for each of [`ROLES`].
    sessions: Vec<Client>,
    built: u32,
}

/// What one role came by.
pub struct Outcome {
    pub role: &'static str,
    pub successes: Vec<Success>,
}

impl Site {
    pub async fn start() -> Self {
        let options = postgres::Options::default()
            .hba("host all all all trust")
            .setting("search_path", quote_all(&SCHEMAS))
            // A routine may write to a view that cannot be written to.
            .setting("check_function_bodies", "off")
            // Most attempts fail, and each would be logged.
            .setting("log_min_messages", "fatal");
        let server = Server::start_with(options).unwrap();
        let admin = connect(&server.admin_url(DATABASE)).await;
        let mut roles = format!("CREATE ROLE {SUPERUSER} SUPERUSER;");
        for role in ROLES {
            roles += &format!("CREATE ROLE {} LOGIN;", quote(role));
        }
        admin.batch_execute(&roles).await.unwrap();
        Self {
            server,
            admin,
            sessions: Vec::new(),
            built: 0,
        }
    }

    pub fn major(&self) -> u32 {
        self.server.major()
    }

    pub fn options(&self) -> Options {
        options_for(&self.server.admin_url(DATABASE))
    }

    /// Replaces the last estate with `estate`'s foundation and `statements`.
    pub async fn build(
        &mut self,
        estate: &Estate,
        statements: &[String],
    ) -> Result<(), tokio_postgres::Error> {
        let schemas = quote_all(&SCHEMAS);
        let mut clear = format!("DROP SCHEMA IF EXISTS {schemas} CASCADE; {END_MEMBERSHIPS};");
        for role in ROLES {
            clear += &format!("ALTER ROLE {} INHERIT NOCREATEROLE;", quote(role));
        }
        self.admin.batch_execute(&clear).await.unwrap();

        if self.built.is_multiple_of(ESTATES_BETWEEN_CLEANINGS) {
            self.sessions.clear();
            self.admin.batch_execute("VACUUM").await.unwrap();
            for role in ROLES {
                let url = self.server.url(role, "unused", DATABASE);
                self.sessions.push(connect(&url).await);
            }
        }
        self.built += 1;
        let script = [&estate.foundation, statements].concat().join(";\n");
        self.admin.batch_execute(&script).await
    }

    /// Has each role in turn try everything.
    pub async fn try_everything(&self, estate: &Estate, focus: Focus) -> Vec<Outcome> {
        let mut table_oids = Vec::new();
        for table in &estate.tables {
            table_oids.push(self.oid(table).await);
        }
        let attempts = Attempts::new(estate, focus, self.major(), &table_oids);
        let mut outcomes = Vec::new();
        for (role, session) in ROLES.into_iter().zip(&self.sessions) {
            let successes = attempts.run(session, role).await;
            outcomes.push(Outcome { role, successes });
        }
        outcomes
    }

    /// The values in a column, which include those of the table's partitions and children.
    pub async fn values(&self, table: &Table, column: &str) -> BTreeSet<String> {
        let query = format!("SELECT {} FROM {}", quote(column), table.name);
        planted_values(&self.text(&query).await)
    }

    pub async fn owner(&self, table: &Table) -> String {
        let oid = self.oid(table).await;
        let query = format!("SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = {oid}");
        self.text(&query).await
    }

    async fn oid(&self, table: &Table) -> String {
        let name = table.name.to_string().replace('\'', "''");
        self.text(&format!("SELECT '{name}'::regclass::oid")).await
    }

    async fn text(&self, query: &str) -> String {
        let messages = self.admin.simple_query(query).await.unwrap();
        rows(messages).concat().concat()
    }
}
