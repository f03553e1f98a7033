//! `forbid` is judged whatever the scope, or the plan says that it could not be.

use regrant_testcontainers::postgres::PASSWORD;

use crate::rig::{Rig, assert_says, incomplete, policy_with};

fn forbid(scope: &str, rule: &str) -> String {
    format!("scope: {scope}\nforbid: {{ who: ann, privileges: select, {rule} }}")
}

#[tokio::test]
async fn it_covers_partitions_parents_and_their_columns() {
    let rig = Rig::new(
        "CREATE ROLE ann LOGIN; CREATE TABLE pay (year int, amount int) PARTITION BY LIST (year);
         CREATE TABLE pay_1 PARTITION OF pay FOR VALUES IN (1); CREATE TABLE pay_2 PARTITION OF pay FOR VALUES IN (2)",
    );
    for (granted, rule, is_broken) in [
        ("ON pay_1", "tables: public.pay", true),
        ("ON pay", "tables: public.pay_1", true),
        ("ON pay_2", "tables: public.pay_1", false),
        (
            "(amount) ON pay_1",
            "tables: public.pay, columns: amount",
            true,
        ),
        (
            "(year) ON pay_1",
            "tables: public.pay, columns: amount",
            false,
        ),
    ] {
        rig.sql(&format!("DROP OWNED BY ann; GRANT SELECT {granted} TO ann"));
        assert_eq!(
            rig.plan(&forbid("{}", rule)).await.has_violations(),
            is_broken,
            "{granted}, {rule}"
        );
    }
}

#[tokio::test]
async fn rules_with_the_same_names_each_have_their_own_exceptions() {
    let rig = Rig::new(
        "CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN; CREATE SCHEMA s1; CREATE SCHEMA s2;
         GRANT USAGE ON SCHEMA s1, s2 TO PUBLIC; CREATE TABLE s1.t (a int, b int); CREATE TABLE s2.t (a int);
         CREATE VIEW public.of_s1 AS TABLE s1.t; CREATE VIEW public.of_view AS TABLE public.of_s1;
         CREATE TABLE s2.pay (year int) PARTITION BY LIST (year);
         CREATE TABLE public.pay_1 PARTITION OF s2.pay FOR VALUES IN (1);
         CREATE TABLE public.log (year int) PARTITION BY LIST (year);
         CREATE TABLE s1.log_1 PARTITION OF public.log FOR VALUES IN (1)",
    );
    let rules = |more: &str| {
        format!(
            "forbid:
  - {{ who: ann, privileges: select, tables: 's*.*', except: 's1.*'{more} }}
  - {{ who: bob, privileges: select, tables: 's*.*', except: 's2.*'{more} }}"
        )
    };
    for (granted, broken_by) in [
        ("ON s1.t", "bob"),
        ("(b) ON s1.t", "bob"),
        ("ON s2.t", "ann"),
        ("(a) ON public.of_view", "bob"),
        ("ON public.pay_1", "ann"),
        ("ON public.log", "bob"),
    ] {
        rig.sql(&format!(
            "DROP OWNED BY ann, bob; GRANT SELECT {granted} TO ann, bob"
        ));
        let plan = rig.plan(&rules("")).await;
        let mut who = Vec::from_iter(
            plan.targets()[0]
                .violations()
                .map(|each| each.access.principal),
        );
        who.dedup();
        assert_eq!(who, [broken_by], "{granted}");
    }

    // Only bob's rule is about a table that has the column.
    let error = policy_with("", &rules(", columns: b"))
        .plan(&rig.options())
        .await
        .unwrap_err()
        .to_string();
    assert_eq!(error.matches("has a column `b`").count(), 1, "{error}");
}

#[tokio::test]
async fn rules_with_the_same_names_each_have_their_own_privileges() {
    let rig = Rig::new(
        "CREATE ROLE ann LOGIN; CREATE SCHEMA s; GRANT USAGE ON SCHEMA s TO PUBLIC;
         CREATE TABLE s.plain (a int, b int); CREATE TABLE s.queue (a int);
         CREATE RULE only_the_last AS ON INSERT TO s.queue DO ALSO DELETE FROM s.queue;
         GRANT SELECT ON s.plain, s.queue TO PUBLIC",
    );
    let rules = "forbid:
  - { who: ann, privileges: update, tables: 's.*' }
  - { who: ann, privileges: delete, tables: 's.*' }";
    for (granted, forbidden) in [
        ("INSERT ON s.plain", None),
        ("UPDATE ON s.plain", Some("update")),
        ("UPDATE (b) ON s.plain", Some("update")),
        ("DELETE ON s.plain", Some("delete")),
        ("INSERT ON s.queue", Some("delete")),
    ] {
        rig.sql(&format!("DROP OWNED BY ann; GRANT {granted} TO ann"));
        let plan = rig.plan(rules).await;
        let violations = plan.targets()[0].violations();
        let found = Vec::from_iter(violations.map(|each| each.access.privilege));
        assert_eq!(found, Vec::from_iter(forbidden), "{granted}");
    }
}

#[tokio::test]
async fn it_reaches_beyond_the_scope_and_says_where_it_cannot_look() {
    let mut rig = Rig::new(&format!(
        "CREATE ROLE ann LOGIN; CREATE ROLE ci LOGIN PASSWORD '{PASSWORD}'; CREATE DATABASE vault;
         CREATE DATABASE shut ALLOW_CONNECTIONS false; GRANT SELECT ON pg_authid TO ann;
         REVOKE CONNECT ON DATABASE vault FROM PUBLIC; GRANT CONNECT ON DATABASE vault TO ann;
         \\c vault\nCREATE TABLE pay (); GRANT SELECT ON pay TO ann"
    ));
    let in_vault = [
        forbid("{}", "tables: public.pay, in: vault"),
        forbid("{ databases: '*', except: vault }", "tables: '*.pa?'"),
    ];
    for target in in_vault
        .iter()
        .chain([&forbid("{}", "tables: pg_catalog.pg_authid")])
    {
        assert!(rig.plan(target).await.has_violations(), "{target}");
    }
    rig.login = "ci";
    for target in &in_vault {
        let plan = rig.plan(target).await;
        assert!(plan.is_incomplete() && !plan.is_in_sync(), "{target}");
        assert_says(incomplete(&plan), &["`forbid`", "vault"]);
    }
    // Nobody can reach what lies in a database that takes no connections.
    let elsewhere = forbid("{ databases: '*' }", "tables: '*.*', in: [shop, 'shu*']");
    assert_eq!(incomplete(&rig.plan(&elsewhere).await), "");
}

#[tokio::test]
async fn a_misspelt_person_or_column_is_an_error() {
    let rig =
        Rig::new("CREATE ROLE ann LOGIN; CREATE TABLE pay (amount int); CREATE TABLE teams ()");
    assert_says(
        rig.refusal(&forbid("{}", "tables: '*.*', columns: amuont"))
            .await,
        &["amuont"],
    );
    assert!(
        rig.plan(&forbid("{}", "tables: '*.*', columns: amount"))
            .await
            .is_in_sync()
    );

    let target = "forbid: { who: group:staff, privileges: select, tables: public.pay }";
    let error = policy_with("groups: { staff: [anne] }", target)
        .plan(&rig.options())
        .await
        .unwrap_err();
    assert_says(error, &["anne", "did you mean `ann`", "not_on"]);
    let optional = policy_with(
        "groups: { staff: [anne] }",
        &target.replace(" }", ", optional: true }"),
    );
    assert_says(
        optional.plan(&rig.options()).await.unwrap_err(),
        &["did you mean `ann`"],
    );
    let settled = policy_with(
        "groups: { staff: [anne] }\npeople: { anne: { not_on: app } }",
        target,
    );
    assert!(settled.plan(&rig.options()).await.unwrap().is_in_sync());
}
