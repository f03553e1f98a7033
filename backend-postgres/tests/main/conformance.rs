//! The conformance suite, on a real server.

use regrant_core::Environment;
use regrant_core::backend::{Backend, async_trait};
use regrant_postgres::Postgres;
use regrant_testcontainers::conformance::{self, Fixture, Object, Principal, Result};
use regrant_testcontainers::postgres::Server;

struct Cluster(Server);

fn table(object: Object) -> String {
    format!(
        "{}.{object:?}",
        if object == Object::Outside {
            "outside"
        } else {
            "public"
        }
    )
}

#[async_trait]
impl Fixture for Cluster {
    fn backend(&self) -> &dyn Backend {
        &Postgres
    }

    fn environment(&self) -> Environment {
        Environment::default().with("DATABASE_URL", self.0.admin_url("postgres"))
    }

    fn policy(&self, objects: &[Object]) -> String {
        let tables: Vec<_> = objects.iter().copied().map(table).collect();
        let grants = format!(
            "{{ to: managed, privileges: select, tables: [{}] }}",
            tables.join(", ")
        );
        format!(
            "version: 1\npostgres:\n  test: {{ scope: {{ schemas: public }}, roles: {{ managed: }}, grants: {grants} }}"
        )
    }

    async fn set(&self, principal: Principal, object: Object, is_held: bool) -> Result<()> {
        let (verb, word) = if is_held {
            ("GRANT", "TO")
        } else {
            ("REVOKE", "FROM")
        };
        self.0.psql(
            "postgres",
            &format!("{verb} SELECT ON {} {word} {principal:?}", table(object)),
        )?;
        Ok(())
    }

    async fn holds(&self, principal: Principal, object: Object) -> Result<bool> {
        let query = format!(
            "SELECT has_table_privilege(lower('{principal:?}')::name, '{}', 'SELECT')",
            table(object)
        );
        Ok(self.0.psql("postgres", &query)?.trim() == "t")
    }
}

#[tokio::test]
async fn postgres_conforms() -> Result<()> {
    let server = Server::start()?;
    let setup = "CREATE ROLE managed; CREATE ROLE outsider; CREATE SCHEMA outside;
        CREATE TABLE first (); CREATE TABLE second (); CREATE TABLE outside.outside ()";
    server.psql("postgres", setup)?;
    Ok(conformance::run(&Cluster(server)).await?)
}
