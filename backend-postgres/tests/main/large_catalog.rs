//! A database that is large enough for a second connection to read half of it.

use std::time::Duration;

use futures_util::future::join;
use regrant_testcontainers::postgres::Options;

use crate::concurrency::{holding, patient, until_blocked};
use crate::rig::{Rig, policy, statements};

/// Makes the catalog of columns large, and gives `r` something in each half of a read.
pub const WIDE_TABLES: &str = "
    SELECT format('CREATE TABLE t%s (%s)', t, string_agg(format('c%s int', c), ', '))
    FROM generate_series(1, 25) t, generate_series(1, 1500) c GROUP BY t \\gexec
    CREATE TYPE pair AS (a int, b int); CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1';
    CREATE ROLE r; GRANT INSERT ON t1 TO r; GRANT SELECT (c1) ON t2 TO r;
    GRANT USAGE ON TYPE pair TO r; GRANT EXECUTE ON FUNCTION f TO r;";

/// What `roles: { r: }` takes of that.
pub const REVOKES: usize = 4;

#[tokio::test]
async fn both_halves_come_from_one_snapshot() {
    let rig = Rig::with(Options::default().log_statements(), WIDE_TABLES);
    // The first connection stops at the roles' comments, after it has called for the second.
    let blocker = holding(&rig, "LOCK pg_shdescription").await;
    let meddler = rig.session().await;
    let meddle = async {
        until_blocked(&rig, 1).await;
        meddler
            .batch_execute("GRANT SELECT (c2) ON t3 TO r")
            .await
            .unwrap();
        let has_joined = || {
            rig.server
                .log()
                .unwrap()
                .contains("SET TRANSACTION SNAPSHOT")
        };
        for _ in 0..600 {
            if has_joined() {
                break;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        assert!(has_joined(), "no second connection came");
        blocker.batch_execute("ROLLBACK").await.unwrap();
    };
    let (policy, options) = (policy("roles: { r: }"), patient(&rig));
    let (plan, ()) = join(policy.plan(&options), meddle).await;
    let planned = statements(&plan.unwrap());
    assert_eq!(planned.len(), REVOKES, "{planned:#?}");
    assert_eq!(rig.converge("roles: { r: }").await.len(), REVOKES + 1);
}

#[tokio::test]
async fn one_connection_reads_both_halves_where_it_gets_no_help() {
    let rig = Rig::as_admin(&format!("SET ROLE admin; {WIDE_TABLES}"));
    for obstacle in [
        "ALTER ROLE admin CONNECTION LIMIT 1",
        "ALTER ROLE admin CONNECTION LIMIT -1; REVOKE ALL ON FUNCTION pg_export_snapshot FROM PUBLIC",
    ] {
        rig.sql(obstacle);
        let planned = statements(&rig.plan("roles: { r: }").await);
        assert_eq!(planned.len(), REVOKES, "{obstacle}: {planned:#?}");
    }
}
