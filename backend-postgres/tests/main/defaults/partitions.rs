//! Partitions and inheriting tables show their parent's rows.

use crate::rig::{Rig, assert_says, hazards};

/// Two levels of partitions, the lower in another schema, and a table that inherits.
const FAMILY: &str = "
    CREATE ROLE ann; CREATE SCHEMA old; CREATE TABLE teams (); CREATE TABLE notes (); CREATE TABLE memos () INHERITS (notes);
    CREATE TABLE pay (year int, amount int) PARTITION BY LIST (year);
    CREATE TABLE pay_1 PARTITION OF pay FOR VALUES IN (1) PARTITION BY LIST (amount);
    CREATE TABLE old.pay_1_0 PARTITION OF pay_1 DEFAULT;";
const READ_ALL: &str = "roles: { ann: }\ngrants: { to: ann, privileges: select, tables: '*.*'";

#[tokio::test]
async fn an_exception_covers_descendants_wherever_they_lie() {
    let rig = Rig::new(FAMILY);
    for target in [
        format!("{READ_ALL}, except: [public.pay, public.notes] }}"),
        format!("scope: {{ except: [public.pay, public.notes] }}\n{READ_ALL} }}"),
    ] {
        rig.converge(&target).await;
        assert_eq!(rig.readable("ann"), "teams");
        rig.sql("REVOKE ALL ON teams FROM ann");
    }
    rig.sql("CREATE TABLE old.own ()");
    rig.converge(&format!("{READ_ALL}, except: public }}"))
        .await;
    assert_eq!(rig.readable("ann"), "old.own");
}

#[tokio::test]
async fn the_key_names_present_and_later_partitions_and_a_revoke_takes_them_along() {
    let rig = Rig::new(FAMILY);
    let target = "roles: { ann: }\ngrants: { to: ann, privileges: select, tables: public.pay, partitions: true }";
    rig.converge(target).await;
    rig.sql("CREATE TABLE pay_2 PARTITION OF pay FOR VALUES IN (2)");
    rig.converge(target).await;
    assert_eq!(rig.readable("ann"), "old.pay_1_0 pay pay_1 pay_2");
    rig.converge(
        "roles: { ann: { external: true } }\ngrants: { to: ann, privileges: select, tables: public.pay_2 }
revoke: { from: ann, privileges: select, tables: public.pay }",
    )
    .await;
    assert_eq!(rig.readable("ann"), "pay_2");
}

#[tokio::test]
async fn a_pattern_gives_only_the_partitions_that_hide_what_their_parent_does() {
    let rig = Rig::new(&format!(
        "{FAMILY} ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON pay USING (amount < 9);
         CREATE TABLE same PARTITION OF pay FOR VALUES IN (2); CREATE TABLE wider PARTITION OF pay FOR VALUES IN (3);
         ALTER TABLE same ENABLE ROW LEVEL SECURITY; CREATE POLICY as_low ON same USING (amount < 9);
         ALTER TABLE wider ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON wider USING (amount < 99);"
    ));
    let target = format!("{READ_ALL} }}");
    assert_says(
        rig.plan(&target).await.targets()[0].warnings().join("\n"),
        &["row security", "public.pay_1"],
    );
    rig.converge(&target).await;
    assert_eq!(rig.readable("ann"), "memos notes pay same teams");

    // The default opens a new partition until the next apply, even to a role that is not managed.
    let target = "created_by: postgres\nroles: { ann: { external: true } }
grants: { to: ann, privileges: select, tables: 'public.*', future: true }";
    assert_eq!(hazards(&rig.plan(target).await), ["future-except"]);
    rig.converge(target).await;
    rig.sql("CREATE TABLE next PARTITION OF pay FOR VALUES IN (4)");
    assert_eq!(hazards(&rig.plan(target).await), [""; 0]);
    rig.converge(target).await;
    assert_eq!(rig.readable("ann"), "memos notes pay same teams");
}

#[tokio::test]
async fn an_extensions_child_table_is_no_drift_and_loses_what_its_parent_loses() {
    let rig = Rig::new(
        "CREATE ROLE ann; CREATE SCHEMA chunks; ALTER EXTENSION plpgsql ADD SCHEMA chunks; CREATE TABLE meters ();
         CREATE TABLE chunks.one () INHERITS (meters); CREATE TABLE chunks.two () INHERITS (meters);
         GRANT SELECT ON meters, chunks.one TO ann",
    );
    assert!(rig.plan(&format!("{READ_ALL} }}")).await.is_in_sync());
    rig.converge("roles: { ann: }").await;
    assert_eq!(rig.readable("ann"), "-");
}

#[tokio::test]
async fn optional_excuses_a_missing_exception_only_where_nothing_is_left_beside_it() {
    let rig = Rig::new(FAMILY);
    let rule = |tables, except| {
        format!(
            "roles: {{ ann: }}\ngrants: {{ to: ann, privileges: select, tables: {tables}, except: {except}, optional: true }}"
        )
    };
    for (tables, except) in [
        ("'public.*'", "public.keys"),
        ("'*.*'", "gone.keys"),
        ("'public.*'", "pubilc.pay"),
    ] {
        assert_says(rig.refusal(&rule(tables, except)).await, &[except]);
    }
    rig.converge(&rule("[public.teams, 'gone.*']", "gone.keys"))
        .await;
}

#[tokio::test]
async fn a_default_that_would_open_the_next_partition_is_a_hazard() {
    let rig = Rig::new(FAMILY);
    let future = |scope, more| {
        format!("scope: {scope}\ncreated_by: postgres\n{READ_ALL}, future: true{more} }}")
    };
    for target in [
        future("{ except: public }", ""),
        future("{}", ", except: public"),
    ] {
        let plan = rig.plan(&target).await;
        assert_eq!(hazards(&plan), ["future-except"], "{target}");
        assert_says(
            &plan.targets()[0].hazards()[0].message,
            &["new partitions of public.pay"],
        );
    }

    rig.sql("CREATE TABLE empty (id int) PARTITION BY LIST (id); ALTER TABLE empty ENABLE ROW LEVEL SECURITY");
    let plan = rig.plan(&future("{}", "")).await;
    assert_says(
        &plan.targets()[0].hazards()[0].message,
        &["new partitions of public.empty"],
    );
    assert_eq!(
        hazards(&rig.plan(&future("{}", ", partitions: true")).await),
        [""; 0]
    );
}

#[tokio::test]
async fn a_revoke_of_a_column_is_outweighed_by_a_whole_partition() {
    let rig = Rig::new(&format!(
        "{FAMILY} GRANT SELECT (year, amount) ON pay TO ann; GRANT SELECT ON old.pay_1_0 TO ann"
    ));
    let revoke = |more| {
        format!(
            "roles: {{ ann: {{ external: true }} }}\nrevoke: {{ from: ann, privileges: select, tables: public.pay, columns: amount{more} }}"
        )
    };
    assert_says(
        rig.refusal(&revoke("")).await,
        &["the whole of table old.pay_1_0"],
    );
    rig.converge(&revoke(", except: old")).await;
}

#[tokio::test]
async fn a_revoke_that_a_parent_or_a_role_makes_void_is_a_warning() {
    let rig = Rig::new(&format!(
        "{FAMILY} GRANT SELECT ON pay TO ann; CREATE ROLE staff ROLE ann; GRANT SELECT ON teams TO staff"
    ));
    for (table, way) in [
        ("pay_1", Some("through table public.pay")),
        ("teams", Some("through staff")),
        ("notes", None),
    ] {
        let target = format!(
            "roles: {{ ann: {{ external: true }} }}\nrevoke: {{ from: ann, privileges: select, tables: public.{table} }}"
        );
        let warnings = rig.plan(&target).await.targets()[0].warnings().join("\n");
        assert_eq!(warnings.is_empty(), way.is_none(), "{warnings}");
        assert_says(warnings, way.as_slice());
    }
}
