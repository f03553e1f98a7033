//! What `except` protects, and what a plan says where a name protects less than it seems to.

use crate::rig::{Rig, assert_says, statements};

async fn warnings(rig: &Rig, target: &str) -> String {
    rig.plan(target).await.targets()[0].warnings().join("\n")
}

#[tokio::test]
async fn a_lone_name_leaves_out_any_database_but_the_connected_one() {
    let rig = Rig::new(
        "CREATE ROLE r; CREATE SCHEMA shop; CREATE TABLE t (); GRANT USAGE ON SCHEMA shop TO r; GRANT SELECT ON t TO r;
         CREATE DATABASE reports; GRANT CREATE ON DATABASE reports TO r;\n\\c reports\nCREATE TABLE u (); GRANT SELECT ON u TO r",
    );
    for except in ["reports", "rep*"] {
        let plan = rig
            .plan(&format!(
                "scope: {{ databases: '*', except: [{except}, shop] }}\nroles: {{ r: }}"
            ))
            .await;
        assert_eq!(
            statements(&plan),
            [r#"REVOKE SELECT ON TABLE "public"."t" FROM "r";"#]
        );
        assert_says(
            plan.targets()[0].blind_spots().join("\n"),
            &["other databases are out of scope: reports"],
        );
    }
}

#[tokio::test]
async fn an_exact_name_that_protects_nothing_is_an_error() {
    let rig = Rig::new(
        r#"CREATE ROLE r; CREATE SCHEMA "Legacy"; CREATE SCHEMA hr; GRANT USAGE ON SCHEMA hr, "Legacy" TO r"#,
    );
    for (name, help) in [
        ("Legacy", r#"write '"Legacy"'"#),
        ("shop.hr", "leaves its database out"),
        ("shop", "`scope.databases`"),
        ("archive", "write a pattern"),
    ] {
        assert_says(
            rig.refusal(&format!("scope: {{ except: {name} }}\nroles: {{ r: }}"))
                .await,
            &["there is no object", help],
        );
    }
    rig.converge("scope: { except: 'archive*' }\nroles: { r: }")
        .await;
}

#[tokio::test]
async fn an_excepted_table_keeps_the_use_of_its_sequence() {
    let rig = Rig::new(
        "CREATE ROLE r; CREATE TABLE t (id serial); GRANT INSERT ON t TO r; GRANT USAGE ON t_id_seq TO r",
    );
    assert_eq!(
        statements(&rig.plan("scope: { except: public.t }\nroles: { r: }").await),
        [""; 0]
    );
}

#[tokio::test]
async fn an_exception_whose_rows_a_parent_still_shows_is_a_warning() {
    let rig = Rig::new(
        "CREATE ROLE r; CREATE TABLE pay (n int) PARTITION BY LIST (n); CREATE INDEX ON pay (n);
         CREATE TABLE pay_1 PARTITION OF pay FOR VALUES IN (1) PARTITION BY LIST (n);
         CREATE TABLE pay_1_rest PARTITION OF pay_1 DEFAULT; CREATE TABLE pay_2 PARTITION OF pay FOR VALUES IN (2)",
    );
    let grant = |except| {
        format!("grants: {{ to: r, privileges: select, tables: 'public.*', except: '{except}' }}")
    };
    let forbid = |tables| format!("forbid: {{ who: r, privileges: select, tables: '{tables}' }}");
    for (rule, missed) in [
        (grant("public.pay"), vec![]),
        (grant("public.pay_1"), vec!["pay"]),
        (grant("public.pay*"), vec![]),
        (forbid("public.pay_2"), vec![]),
        (forbid("public.pay*"), vec![]),
        (
            format!(
                "scope: {{ except: public.pay_1_rest }}\n{}",
                grant("public.none*")
            ),
            vec!["pay", "pay_1"],
        ),
    ] {
        let said = warnings(&rig, &format!("roles: {{ r: }}\n{rule}")).await;
        let mut named: Vec<_> = said
            .split([' ', ','])
            .filter_map(|word| word.strip_prefix("public."))
            .collect();
        named.sort();
        assert_eq!(named, missed, "{rule}: {said}");
    }
}

#[tokio::test]
async fn large_objects_that_the_server_does_not_guard_are_a_blind_spot() {
    let rig = Rig::new("CREATE ROLE r; ALTER DATABASE shop SET lo_compat_privileges = on");
    let plan = rig.plan("roles: { r: }").await;
    assert_says(
        plan.targets()[0].blind_spots().join("\n"),
        &["lo_compat_privileges is on in database shop"],
    );
}

#[tokio::test]
async fn a_slip_in_the_list_of_schemas_is_an_error_and_one_that_is_still_to_come_is_not() {
    let rig = Rig::new("CREATE ROLE r; CREATE SCHEMA sales; CREATE SCHEMA tenant_1");
    assert_says(
        rig.refusal("scope: { schemas: salse }\nroles: { r: }")
            .await,
        &["did you mean `sales`?"],
    );
    let target = "scope: { schemas: [tenant_1, tenant_2] }\nroles: { r: }";
    assert_says(
        warnings(&rig, target).await,
        &["there is no schema `tenant_2`"],
    );
}

#[tokio::test]
async fn an_exception_for_all_of_a_missing_schema_is_an_error() {
    let rig = Rig::new("CREATE ROLE r; CREATE SCHEMA people; CREATE TABLE people.pay ()");
    let grant = |except| {
        format!(
            "roles: {{ r: }}\ngrants: {{ to: r, privileges: select, tables: '*.*', except: '{except}' }}"
        )
    };
    assert_says(
        rig.refusal(&grant("hr.*")).await,
        &["there is no object `hr`"],
    );
    assert_says(
        rig.refusal("scope: { except: 'poeple.p*' }").await,
        &["did you mean `people`?"],
    );
    for except in ["hr*.*", "people.none*", "information_schema.*"] {
        assert!(!rig.plan(&grant(except)).await.is_empty());
    }
}
