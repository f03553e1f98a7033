//! Lets `reporting` read the tables named on the command line, in the database at `DATABASE_URL`.
#![allow(clippy::print_stdout, clippy::print_stderr)]

use regrant_core::{Consent, Operation, Options, Policy};
use regrant_postgres::Postgres;

#[tokio::main(flavor = "current_thread")]
async fn main() -> regrant_core::Result<()> {
    let tables: Vec<String> = std::env::args().skip(1).collect();
    let policy = serde_json::json!({
        "version": 1,
        "postgres": { "app": {
            "url_env": "DATABASE_URL",
            "roles": { "reporting": {} },
            "grants": [{ "to": "reporting", "privileges": ["select"], "tables": tables }],
        } },
    });
    let options = Options::default().on_event(|target, event| eprintln!("{target}: {event:?}"));
    let plan = Policy::from_json(&policy, &[&Postgres])?
        .plan(&options)
        .await?;

    for change in plan.targets().iter().flat_map(|target| target.changes()) {
        match change.action {
            Operation::Grant => println!("{} gains {}", change.principal, change.object),
            Operation::Revoke => println!("{} loses {}", change.principal, change.object),
            other => println!("{other:?} {}", change.principal),
        }
    }
    plan.apply(&Consent::default().max_revokes(10)).await?;
    Ok(())
}
