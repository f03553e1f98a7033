//! Steps that take most of what there is, or give more than they seem to.

use regrant_core::{Consent, SavedPlan};

use crate::rig::{Rig, any_hazard, assert_says, hazards, policy, statements};

const NONE: [&str; 0] = [];

#[tokio::test]
async fn taking_more_than_twenty_and_more_than_half_is_a_hazard_unless_reviewed() {
    let rig = Rig::new(
        "CREATE ROLE ann; SELECT format('CREATE TABLE a%s (); CREATE TABLE b%1$s ()', n) FROM generate_series(10, 30) n \\gexec
         GRANT SELECT ON ALL TABLES IN SCHEMA public TO ann",
    );
    let keeping = |more: &str| {
        format!(
            "roles: {{ ann: }}\ngrants: {{ to: ann, privileges: select, tables: 'public.a*'{more} }}"
        )
    };
    assert_eq!(hazards(&rig.plan(&keeping("")).await), NONE);
    assert_eq!(
        hazards(&rig.plan(&keeping(", expires: 2020-01-01")).await),
        NONE
    );
    let plan = rig.plan(&keeping(", except: public.a10")).await;
    assert_says(
        plan.check(&Consent::default()).unwrap_err(),
        &["mass-revoke", "22 of the 42"],
    );
    SavedPlan::parse(&serde_json::to_string(&plan).unwrap())
        .unwrap()
        .check(&plan)
        .unwrap();
    plan.apply(&Consent::default()).await.unwrap();
    assert_eq!(hazards(&rig.plan("roles: { ann: }").await), NONE);
}

#[tokio::test]
async fn each_way_to_all_data_is_a_hazard() {
    let rig = Rig::new(
        "CREATE ROLE ann; CREATE ROLE files IN ROLE pg_read_server_files; CREATE ROLE copier REPLICATION",
    );
    for role in ["ann", "new"] {
        for body in [
            "replication: true",
            "member_of: pg_write_server_files",
            "member_of: files",
            "member_of: copier",
        ] {
            assert_eq!(
                hazards(
                    &rig.plan(&format!("roles: {{ {role}: {{ {body} }} }}"))
                        .await
                ),
                ["superuser"],
                "{body}"
            );
        }
        let plan = rig
            .plan(&format!(
                "roles: {{ {role}: {{ createrole: true, member_of: pg_monitor }} }}"
            ))
            .await;
        assert_eq!(hazards(&plan).len(), usize::from(rig.server.major() < 16));
    }
}

#[tokio::test]
async fn leaving_a_restricted_role_widens_only_for_whoever_keeps_the_table() {
    let rig = Rig::new(
        "CREATE ROLE temps; CREATE ROLE crew IN ROLE temps; CREATE ROLE ann LOGIN IN ROLE crew; CREATE DATABASE other;
         \\c other\nCREATE TABLE docs (secret bool); ALTER TABLE docs ENABLE ROW LEVEL SECURITY; GRANT SELECT ON docs TO temps;
         CREATE POLICY every ON docs TO temps USING (true); CREATE POLICY no_secrets ON docs AS RESTRICTIVE TO temps USING (NOT secret)",
    );
    assert_eq!(hazards(&rig.plan("roles: { ann: }").await), NONE);
    rig.server
        .psql("other", "GRANT SELECT (secret) ON docs TO ann")
        .unwrap();
    let plan = rig.plan("roles: { ann: }").await;
    assert_says(
        plan.check(&Consent::default()).unwrap_err(),
        &["widens", "no_secrets", "database other", "from ann"],
    );
    let plan = rig.plan("roles: { temps: { absent: true } }").await;
    let printed = r#"CREATE POLICY "no_secrets" ON "public"."docs" AS RESTRICTIVE FOR ALL TO "temps" USING ((NOT secret));"#;
    assert_says(
        plan.check(&Consent::default()).unwrap_err(),
        &["widens", printed],
    );
}

#[tokio::test]
async fn a_policy_counts_in_the_connected_database_too_if_that_is_out_of_scope() {
    let rig = Rig::new(
        "CREATE ROLE temps; CREATE ROLE ann LOGIN IN ROLE temps; CREATE DATABASE other;
         CREATE TABLE docs (secret bool); ALTER TABLE docs ENABLE ROW LEVEL SECURITY; GRANT SELECT ON docs TO ann;
         CREATE POLICY every ON docs USING (true); CREATE POLICY no_secrets ON docs AS RESTRICTIVE TO temps USING (NOT secret)",
    );
    let plan = rig
        .plan("scope: { databases: other }\nroles: { ann: { login: true } }")
        .await;
    assert_says(
        plan.check(&Consent::default()).unwrap_err(),
        &["widens", "no_secrets", "from ann"],
    );
}

#[tokio::test]
async fn a_view_or_a_definer_widens_only_if_its_new_owner_can_do_more() {
    let rig = Rig::new(
        "CREATE ROLE old; CREATE ROLE peer; CREATE ROLE strong; CREATE TABLE pay (); CREATE TABLE teams ();
         GRANT SELECT ON pay TO strong; GRANT SELECT ON teams TO old, peer, strong;
         CREATE VIEW of_pay AS TABLE pay; CREATE VIEW of_teams AS TABLE teams;
         CREATE FUNCTION definer() RETURNS int SECURITY DEFINER LANGUAGE sql AS 'SELECT 1';
         CREATE FUNCTION invoker() RETURNS int LANGUAGE sql AS 'SELECT 1';
         ALTER VIEW of_pay OWNER TO old; ALTER VIEW of_teams OWNER TO old;
         ALTER FUNCTION definer OWNER TO old; ALTER FUNCTION invoker OWNER TO old",
    );
    for (heir, object, widens) in [
        ("strong", "views: public.of_pay", true),
        ("strong", "views: public.of_teams", false),
        ("peer", "views: public.of_pay", false),
        ("strong", "functions: public.definer", true),
        ("peer", "functions: public.definer", false),
        ("postgres", "functions: public.invoker", false),
    ] {
        let plan = rig
            .plan(&format!(
                "roles: {{ {heir}: {{ external: true }} }}\nowners: {{ to: {heir}, {object} }}"
            ))
            .await;
        assert_eq!(
            hazards(&plan).contains(&"widens"),
            widens,
            "{heir}, {object}"
        );
    }
}

#[tokio::test]
async fn an_apply_stops_if_the_same_change_has_come_to_cost_more() {
    let rig = Rig::new(
        "CREATE TABLE t (); CREATE ROLE x; CREATE ROLE y; GRANT SELECT ON t TO x, y; CREATE ROLE ann LOGIN IN ROLE x, y",
    );
    let leave = |role| {
        format!(
            "roles: {{ ann: {{ external: true }} }}\nrevoke: {{ from: ann, member_of: {role} }}"
        )
    };
    let overtaken = rig.plan(&leave("x")).await;
    let saved = SavedPlan::parse(&serde_json::to_string(&overtaken).unwrap()).unwrap();
    rig.converge(&leave("y")).await;
    assert_says(
        overtaken.apply(&any_hazard()).await.unwrap_err(),
        &["ann would now lose select on table public.t"],
    );
    assert_says(
        saved.check(&rig.plan(&leave("x")).await).unwrap_err(),
        &["ann was to keep select on table public.t"],
    );
    assert_eq!(rig.readable("ann"), "t");
}

#[tokio::test]
async fn a_changed_comment_is_no_revoke_and_holds_no_raw_control_character() {
    let rig = Rig::new("CREATE ROLE ann; COMMENT ON ROLE ann IS 'true'");
    rig.plan("roles: { ann: { comment: false } }")
        .await
        .apply(&Consent::default().max_revokes(0))
        .await
        .unwrap();
    let ran = rig
        .converge(r#"roles: { ann: { comment: "a\e[2J\n\\ '\u202e" } }"#)
        .await;
    assert_eq!(
        ran,
        [r#"COMMENT ON ROLE "ann" IS E'a\u001B[2J\u000A\\ ''\u202E';"#]
    );
}

#[tokio::test]
async fn a_drop_checks_the_heirs_rights_and_says_how_the_policy_can_give_them() {
    let rig = Rig::as_admin(
        "SET ROLE admin; CREATE ROLE leaver; CREATE ROLE heir; GRANT leaver, heir TO admin; CREATE SCHEMA s;
         GRANT ALL ON SCHEMA s TO leaver; SET ROLE leaver; CREATE COLLATION s.plain FROM \"C\"",
    );
    let target = "roles: { leaver: { absent: true, reassign_to: heir }, heir: }";
    let rule = "{ to: heir, privileges: [create], schemas: [s] }";
    let refusal = rig.refusal(target).await;
    assert_says(&refusal, &["collation s.plain", rule]);
    assert!(!refusal.contains("superuser"), "{refusal}");
    rig.converge(&format!("{target}\ngrants: {rule}")).await;
}

#[tokio::test]
async fn advice_that_the_policy_can_follow_works() {
    let rig = Rig::as_admin("SET ROLE admin; CREATE ROLE maker; CREATE ROLE ann");
    let target = |admin| {
        format!(
            "created_by: maker\nroles: {{ maker: {{}}, ann: {{}}, {admin} }}
grants: {{ to: ann, privileges: select, tables: 'public.*', future: only }}"
        )
    };
    let advice = "admin: { external: true, member_of: [maker] }";
    assert_says(rig.refusal(&target("")).await, &[advice]);
    rig.converge(&target(advice)).await;
}

#[tokio::test]
async fn a_role_that_came_to_own_a_row_type_it_was_granted_is_dropped() {
    let rig = Rig::new(
        "CREATE ROLE old; CREATE TABLE t (); GRANT USAGE ON TYPE t TO old; ALTER TABLE t OWNER TO old",
    );
    rig.converge("roles: { old: { absent: true, reassign_to: heir }, heir: }")
        .await;
    rig.expect("to_regrole('old') IS NULL");
}

#[tokio::test]
async fn a_plan_names_a_sequence_that_an_insert_needs_and_what_a_pattern_skips() {
    let rig = Rig::new(
        "CREATE TABLE counted (id serial); CREATE TABLE own (id int GENERATED ALWAYS AS IDENTITY);
         CREATE TABLE packaged (); ALTER EXTENSION plpgsql ADD TABLE packaged",
    );
    let plan = rig
        .plan("roles: { ann: }\ngrants: { to: ann, privileges: insert, tables: 'public.*' }")
        .await;
    let target = &plan.targets()[0];
    assert_eq!(target.warnings().len(), 1);
    assert_says(
        &target.warnings()[0],
        &["ann lacks usage on sequence public.counted_id_seq,"],
    );
    assert_says(
        target.blind_spots().join("\n"),
        &["extension", "table public.packaged"],
    );
    assert!(!statements(&plan).concat().contains("packaged"));
    let plan = policy("roles: { ann: }\ngrants: { to: ann, profile: write, schemas: public }")
        .plan(&rig.options())
        .await;
    assert_eq!(plan.unwrap().targets()[0].warnings(), NONE);
}

#[tokio::test]
async fn a_login_for_a_role_with_a_way_to_all_data_is_a_hazard() {
    let rig = Rig::new(
        "CREATE ROLE boss SUPERUSER; CREATE ROLE copier REPLICATION; CREATE ROLE aide IN ROLE boss; CREATE ROLE ann",
    );
    for role in [
        "boss: { login: true, superuser: true }",
        "copier: { login: true, replication: true }",
        "aide: { login: true, member_of: boss }",
    ] {
        assert_eq!(
            hazards(&rig.plan(&format!("roles: {{ {role} }}")).await),
            ["superuser"],
            "{role}"
        );
    }
    assert_eq!(
        hazards(&rig.plan("roles: { ann: { login: true } }").await),
        NONE
    );
}

#[tokio::test]
async fn ending_most_logins_is_a_hazard() {
    let rig = Rig::new(
        "SELECT format('CREATE ROLE app_%s LOGIN', n) FROM generate_series(10, 30) n \\gexec",
    );
    let disabling = |roles| format!("scope: {{ roles: '{roles}', unlisted: disable }}");
    assert_eq!(
        hazards(&rig.plan(&disabling("app_*")).await),
        ["mass-revoke"]
    );
    assert_eq!(hazards(&rig.plan(&disabling("app_1*")).await), NONE);
}
