//! Estates that need more locks than the server has. The server here has few, so that the estate
//! can be small.

use regrant_testcontainers::postgres::Options;

use crate::rig::{Rig, hazards};

/// A server that promises some 500 locks.
fn crowded(schemas: usize, tables: usize) -> Rig {
    let few = [
        ("max_locks_per_transaction", "20"),
        ("max_connections", "15"),
        ("max_wal_senders", "0"),
    ];
    let options = few
        .into_iter()
        .fold(Options::default(), |options, (name, value)| {
            options.setting(name, value)
        });
    let tables: String = (0..tables)
        .map(|table| format!(" CREATE TABLE t{table} ()"))
        .collect();
    Rig::with(
        options,
        &(0..schemas)
            .map(|schema| format!("CREATE SCHEMA s{schema}{tables};\n"))
            .collect::<String>(),
    )
}

#[tokio::test]
async fn it_stays_atomic_where_there_is_a_way_and_splits_where_there_is_none() {
    let rig = crowded(30, 100);
    let holding = |privilege: &str| {
        rig.sql(&format!(
            "SELECT count(*) FROM pg_class WHERE relname ~ '^t[0-9]' AND has_table_privilege('r', oid, '{privilege}')"
        ))
    };

    let whole_schemas = "roles: { r: }\ngrants: { to: r, privileges: select, tables: '*.*' }";
    assert_eq!(hazards(&rig.plan(whole_schemas).await), [""; 0]);
    rig.converge(whole_schemas).await;
    assert_eq!(holding("select"), "3000");

    let all_but_one =
        "roles: { r: }\ngrants: { to: r, privileges: insert, tables: '*.*', except: '*.t7' }";
    let is_split = hazards(&rig.plan(all_but_one).await).contains(&"non-atomic");
    assert_eq!(is_split, rig.server.major() >= 18);
    let ran = rig.converge(all_but_one).await;
    assert!(
        ran.iter().rposition(|text| text.starts_with("GRANT"))
            < ran.iter().position(|text| text.starts_with("REVOKE"))
    );
    assert_eq!([holding("select"), holding("insert")], ["0", "2970"]);

    let owners = "roles: { r: }\nowners: { to: r, tables: '*.*' }";
    assert!(hazards(&rig.plan(owners).await).contains(&"non-atomic"));
    rig.converge(owners).await;
    assert_eq!(holding("truncate"), "3000");

    rig.converge("roles: { r: { absent: true, reassign_to: heir }, heir: }")
        .await;
    rig.expect("SELECT count(*) = 3000 FROM pg_tables WHERE tableowner = 'heir'");
}

#[tokio::test]
async fn a_plan_warns_where_sparing_locks_is_slow() {
    let rig = crowded(1000, 4);
    let plan = rig
        .plan("roles: { r: }\ngrants: { to: r, privileges: select, tables: '*.*' }")
        .await;
    let warned = plan.targets()[0]
        .warnings()
        .iter()
        .any(|warning| warning.contains("may take minutes"));
    assert_eq!(warned, rig.server.major() >= 18);
}
