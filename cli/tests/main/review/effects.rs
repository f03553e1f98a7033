use serde_json::json;

use super::{Estate, POLICY, STAFF, list, section, staff};

#[track_caller]
fn effect(estate: &Estate, policy: &str) -> Vec<String> {
    estate.write("regrant.yaml", policy);
    section(&estate.run(0, "plan"), "Effect on logins in app")
}

#[test]
fn a_plan_says_who_gains_and_who_loses() {
    let estate = staff();
    assert!(!estate.run(0, "plan").stdout.contains("Effect"));
    assert_eq!(
        effect(&estate, &POLICY.replace("public.t1", "public.t2")),
        [
            "alice, bob lose select on table public.t1",
            "carol loses select on table public.t1 (only after SET ROLE)",
            "alice, bob gain select on table public.t2",
            "carol gains select on table public.t2 (only after SET ROLE)",
        ]
    );
    assert_eq!(
        estate.run(0, "plan --format json").json()["targets"][0]["effects"][0],
        json!({
            "effect": "loses", "principals": ["alice", "bob"], "privileges": ["select"], "kind": "table",
            "database": "postgres", "objects": ["public.t1"],
        })
    );
    estate
        .run(0, "plan --format markdown")
        .prints("\n- alice, bob lose select on table public.t1\n");
}

#[test]
fn a_revoke_that_another_path_outlasts_is_pointed_out() {
    let estate = staff();
    estate.sql("GRANT SELECT ON t1 TO analysts");
    assert_eq!(
        effect(&estate, POLICY),
        ["alice, bob keep select on table public.t1 (through analysts -> reporting)"]
    );
    estate.sql("REVOKE SELECT ON t1 FROM analysts; GRANT SELECT ON t1 TO bob");
    assert_eq!(
        effect(&estate, &POLICY.replace("[alice, bob]", "[]")),
        [
            "alice loses select on table public.t1",
            "bob keeps select on table public.t1 (by a direct grant)"
        ]
    );
}

#[test]
fn a_grant_counts_once_its_schema_can_be_entered() {
    let estate = staff();
    let closed =
        format!("{POLICY}      - {{ to: analysts, privileges: select, tables: hr.salaries }}\n");
    estate.write("regrant.yaml", &closed);
    estate
        .run(0, "apply --yes")
        .prints("Effect on logins in app: none");
    assert_eq!(
        effect(
            &estate,
            &format!("{closed}      - {{ to: analysts, privileges: usage, schemas: hr }}\n")
        ),
        [
            "alice, bob gain usage on schema hr",
            "alice, bob gain select on table hr.salaries"
        ]
    );
}

#[test]
fn narrowing_a_table_to_a_column_gains_nothing() {
    let policy = POLICY
        .replace("public.t1", "public.t3")
        .replace(", carol", "");
    let estate = Estate::start(&format!("{STAFF} CREATE TABLE t3 (a int, b int)"), &policy);
    estate.run(0, "apply --yes");
    assert_eq!(
        effect(
            &estate,
            &policy.replace("public.t3", "public.t3, columns: a")
        ),
        [
            "alice, bob lose select on table public.t3",
            "alice, bob keep select on column public.t3.a (through analysts -> reporting)",
        ]
    );
}

#[test]
fn a_new_login_is_not_said_to_gain_what_everyone_has() {
    let estate = staff();
    let policy = POLICY.replace(
        "    grants:",
        "      etl: { login: true, member_of: reporting }\n    grants:",
    );
    assert_eq!(
        effect(&estate, &policy),
        ["etl can now log in", "etl gains select on table public.t1"]
    );
}

#[test]
fn a_built_in_role_is_an_effect_although_no_grant_shows_its_power() {
    let estate = staff();
    estate.sql("GRANT pg_signal_backend TO analysts");
    let policy = POLICY.replace(
        "[analysts, carol]",
        "[analysts, carol], member_of: pg_execute_server_program",
    );
    assert_eq!(
        effect(&estate, &policy),
        [
            "alice, bob lose the built-in role pg_signal_backend",
            "alice, bob, carol gain the built-in role pg_execute_server_program",
            "alice, bob, carol gain insert, update, delete, truncate on table public.t1 (by self-grant)",
            "alice, bob, carol gain select, insert, update, delete, truncate on tables hr.salaries, public.t2 (by self-grant)",
        ]
    );
    assert_eq!(
        estate.run(0, "plan --format json").json()["targets"][0]["effects"][0],
        json!({
            "effect": "loses", "principals": ["alice", "bob"], "privileges": ["member"], "kind": "role",
            "objects": ["pg_signal_backend"],
        })
    );
}

#[test]
fn a_huge_plan_folds_to_fit_a_comment() {
    let role =
        |number| format!("      role_with_quite_a_long_name_{number:04}: {{ login: true }}\n");
    let rule = |number| {
        format!(
            "      - {{ to: role_with_quite_a_long_name_{number:04}, privileges: select, tables: public.t1 }}\n"
        )
    };
    let (roles, rules): (String, String) = (0..2500)
        .map(|number| (role(number), rule(number)))
        .collect();
    let policy = format!("version: 1\npostgres:\n  app:\n    roles:\n{roles}    grants:\n{rules}");
    let comment = Estate::start(STAFF, &policy).run(0, "plan --format markdown");
    let comment = comment
        .prints("Plan: 5000 to grant")
        .prints("more did not fit")
        .prints("and 2497 more can now log in")
        .stdout;
    assert!(
        (40_000..=65_536).contains(&comment.chars().count()),
        "{}",
        comment.len()
    );
    assert_eq!(
        comment.matches("<details").count(),
        comment.matches("</details>").count()
    );
}

#[test]
fn logins_that_are_alike_fare_alike_unless_something_names_one() {
    let estate = Estate::start(
        "CREATE TABLE t (); CREATE ROLE staff; GRANT SELECT ON t TO staff;
         CREATE ROLE ann LOGIN IN ROLE staff; CREATE ROLE bob LOGIN IN ROLE staff;
         CREATE ROLE cat LOGIN IN ROLE staff; GRANT SELECT ON t TO cat;
         CREATE ROLE dan LOGIN NOINHERIT IN ROLE staff",
        "version: 1\npostgres: { app: { roles: { staff: } } }",
    );
    let plan = estate.run(0, "plan --format json").json();
    let mut effects = Vec::new();
    for effect in list(&plan["targets"][0]["effects"]) {
        effects.push(format!(
            "{} {} {}",
            effect["effect"], effect["principals"], effect["set_role"]
        ));
    }
    assert_eq!(
        effects,
        [
            r#""loses" ["ann","bob"] null"#,
            r#""loses" ["dan"] true"#,
            r#""keeps" ["cat"] null"#,
        ]
    );
}
