//! `regrant watch`, as a process beside a real PostgreSQL.

pub mod expiries;
mod process;
pub mod soak;

use anyhow::Result;
use regrant_testcontainers::postgres::Server;
use tokio_postgres::{Client, NoTls};

/// The benchmark's own connection, as the superuser.
pub async fn connect(server: &Server) -> Result<Client> {
    let (client, connection) =
        tokio_postgres::connect(&server.admin_url("postgres"), NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

/// Makes schemas `s1`, `s2` and so on of 100 tables each, which the role `reader` can read.
fn create_tables(server: &Server, schemas: usize) -> Result<()> {
    let mut script = "CREATE ROLE reader;\n".to_owned();
    for schema in 1..=schemas {
        script += &format!("BEGIN; CREATE SCHEMA s{schema};\n");
        for table in 1..=100 {
            script += &format!("CREATE TABLE s{schema}.t{table} (id int);\n");
        }
        script += &format!(
            "GRANT USAGE ON SCHEMA s{schema} TO reader;
             GRANT SELECT ON ALL TABLES IN SCHEMA s{schema} TO reader; COMMIT;\n"
        );
    }
    server.psql("postgres", &(script + "ANALYZE;"))?;
    Ok(())
}

/// The policy that those tables match, in which the role `oncall` has `members`.
fn policy(members: &[String]) -> String {
    format!(
        "version: 1
postgres:
  app:
    roles:
      reader:
      oncall: {{ members: [{}] }}
    grants:
      - {{ to: reader, privileges: usage, schemas: 's*' }}
      - {{ to: reader, privileges: select, tables: 's*.*' }}
",
        members.join(", ")
    )
}
