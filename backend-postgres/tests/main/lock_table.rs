//! Estates that need more locks than the server has. The server here has few, so that the estate
//! can be small.

use regrant_core::Plan;
use regrant_testcontainers::postgres::Options;

use crate::rig::{Rig, any_hazard, hazards};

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

const BATCHES: &str = "what only gives access is committed in";
const SLOW: &str = "may take minutes";

fn warns(plan: &Plan, words: &str) -> bool {
    let mut warnings = plan.targets()[0].warnings().iter();
    warnings.any(|warning| warning.contains(words))
}

/// On how many of the tables `r` has the privilege.
fn holding(rig: &Rig, privilege: &str) -> usize {
    let count = rig.sql(&format!(
        "SELECT count(*) FROM pg_class WHERE relname ~ '^t[0-9]' AND has_table_privilege('r', oid, '{privilege}')"
    ));
    count.parse().unwrap()
}

/// How many transactions have last changed the tables.
fn transactions(rig: &Rig) -> usize {
    let count =
        rig.sql("SELECT count(DISTINCT xmin::text) FROM pg_class WHERE relname ~ '^t[0-9]'");
    count.parse().unwrap()
}

#[tokio::test]
async fn it_stays_atomic_where_there_is_a_way_and_splits_where_there_is_none() {
    let rig = crowded(30, 100);

    let whole_schemas = "roles: { r: }\ngrants: { to: r, privileges: select, tables: '*.*' }";
    assert_eq!(hazards(&rig.plan(whole_schemas).await), [""; 0]);
    rig.converge(whole_schemas).await;
    assert_eq!((holding(&rig, "select"), transactions(&rig)), (3000, 1));

    let all_but_one =
        "roles: { r: }\ngrants: { to: r, privileges: insert, tables: '*.*', except: '*.t7' }";
    let plan = rig.plan(all_but_one).await;
    assert!(!hazards(&plan).contains(&"non-atomic"));
    assert_eq!(warns(&plan, BATCHES), rig.server.major() >= 18);
    let ran = rig.converge(all_but_one).await;
    assert!(
        ran.iter().rposition(|text| text.starts_with("GRANT"))
            < ran.iter().position(|text| text.starts_with("REVOKE"))
    );
    assert_eq!(
        [holding(&rig, "select"), holding(&rig, "insert")],
        [0, 2970]
    );
    assert_eq!(transactions(&rig), 1, "the revokes were split");

    let nothing = "roles: { r: }";
    let is_split = hazards(&rig.plan(nothing).await).contains(&"non-atomic");
    assert_eq!(is_split, rig.server.major() >= 18);

    let owners = "roles: { r: }\nowners: { to: r, tables: '*.*' }";
    assert!(hazards(&rig.plan(owners).await).contains(&"non-atomic"));
    rig.converge(owners).await;
    assert_eq!(holding(&rig, "truncate"), 3000);

    rig.converge("roles: { r: { absent: true, reassign_to: heir }, heir: }")
        .await;
    rig.expect("SELECT count(*) = 3000 FROM pg_tables WHERE tableowner = 'heir'");
}

const READ_ALL: &str = "grants: { to: r, privileges: select, tables: '*.*' }";

#[tokio::test]
async fn where_sparing_locks_is_slow_grants_go_in_batches_and_revokes_do_not() {
    let rig = crowded(1000, 4);
    let needs_locks = rig.server.major() >= 18;
    let giving = format!("roles: {{ r: }}\n{READ_ALL}");
    let plan = rig.plan(&giving).await;
    assert_eq!(hazards(&plan), [""; 0]);
    assert_eq!(
        [warns(&plan, BATCHES), warns(&plan, SLOW)],
        [needs_locks, false]
    );
    rig.converge(&giving).await;
    assert_eq!(holding(&rig, "select"), 4000);
    assert_eq!(transactions(&rig) > 1, needs_locks);

    let plan = rig.plan("roles: { r: }").await;
    assert_eq!(hazards(&plan), ["mass-revoke"]);
    assert_eq!(
        [warns(&plan, BATCHES), warns(&plan, SLOW)],
        [false, needs_locks]
    );
}

#[tokio::test]
async fn nothing_is_committed_early_that_a_later_step_keeps_from_someone() {
    let rig = crowded(1000, 4);
    let needs_locks = rig.server.major() >= 18;
    rig.sql(
        "CREATE ROLE r; CREATE ROLE other; CREATE ROLE bob LOGIN IN ROLE r, other;
         GRANT USAGE ON SCHEMA s7 TO PUBLIC",
    );
    // Between the grants and his leaving `r`, bob could read the tables of s7.
    for (stays_in, is_batched) in [("r", needs_locks), ("other", false)] {
        let roles = format!("r: {{}}, other: {{}}, bob: {{ login: true, member_of: {stays_in} }}");
        let plan = rig.plan(&format!("roles: {{ {roles} }}\n{READ_ALL}")).await;
        assert_eq!(hazards(&plan), [""; 0]);
        assert_eq!(warns(&plan, BATCHES), is_batched, "{stays_in}");
        assert_eq!(warns(&plan, SLOW), needs_locks && !is_batched, "{stays_in}");
    }
}

#[tokio::test]
async fn a_failure_between_batches_takes_nothing_and_the_next_apply_goes_on() {
    let rig = crowded(30, 100);
    rig.sql(
        "CREATE ROLE r; GRANT INSERT ON s0.t0 TO r;
         CREATE FUNCTION public.blow() RETURNS event_trigger LANGUAGE plpgsql AS $$
         BEGIN
             IF has_table_privilege('r', 's9.t0', 'select') THEN RAISE 'the fuse blew'; END IF;
         END $$;
         CREATE EVENT TRIGGER fuse ON ddl_command_end WHEN TAG IN ('GRANT') EXECUTE FUNCTION public.blow();",
    );
    let target =
        "roles: { r: }\ngrants: { to: r, privileges: select, tables: 's*.*', except: '*.t7' }";
    let error = rig
        .plan(target)
        .await
        .apply(&any_hazard())
        .await
        .unwrap_err();
    assert!(error.to_string().contains("the fuse blew"), "{error}");
    let given = holding(&rig, "select");
    assert!(given < 2970);
    assert_eq!(given > 0, rig.server.major() >= 18);
    assert_eq!(holding(&rig, "insert"), 1);

    rig.sql("DROP EVENT TRIGGER fuse");
    rig.converge(target).await;
    assert_eq!(
        [holding(&rig, "select"), holding(&rig, "insert")],
        [2970, 0]
    );
}
