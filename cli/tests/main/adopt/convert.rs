//! Converting states, specs and IDs. OpenTofu 1.11 wrote the files `postgres.tfstate` and `postgres-shown.json`.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regrant_core::backend::Backend;
use regrant_core::{Original, convert};
use serde_json::{Value, json};

use super::{Newcomer, SECRET, discreet};
use crate::project::{Printed, Project};

const BACKENDS: [&dyn Backend; 3] = [&regrant_postgres::Postgres, &regrant_snowflake::Snowflake, &regrant_juju::Juju];

fn fixture(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/convert").join(name)).unwrap()
}

#[track_caller]
fn run(code: i32, tool: &str, text: &str) -> Printed {
    let project = Project::new("");
    project.write("input", text);
    discreet(project.run(code, &format!("convert {tool} input")))
}

#[test]
fn each_tools_file_becomes_a_policy_however_it_was_saved() {
    let files = [
        ("terraform", "postgres.tfstate"),
        ("terraform", "mixed.tfstate"),
        ("pulumi", "pulumi.json"),
        ("pgroles", "pgroles.yaml"),
        ("permifrost", "permifrost.yml"),
    ];
    for (tool, name) in files {
        let printed = run(0, tool, &fixture(name));
        assert_eq!(printed.stdout.matches("\n# - ").count(), printed.stderr.lines().count());
        assert_eq!(run(0, tool, &format!("\u{feff}{}", fixture(name).replace('\n', "\r\n"))).stdout, printed.stdout);
        insta::assert_snapshot!(name, printed.stdout);
    }
}

#[test]
fn a_state_and_its_shown_form_have_an_empty_plan_on_their_server() {
    let shop = Newcomer::start(&fixture("postgres.sql"));
    let policies = ["postgres.tfstate", "postgres-shown.json"].map(|name| {
        shop.project.write("state", &fixture(name));
        shop.adopt("convert terraform state").stdout
    });
    assert_eq!(policies[0], policies[1]);
}

#[test]
fn a_grant_in_the_catalog_brings_it_into_scope() {
    let shop = Newcomer::start("CREATE ROLE probe; GRANT EXECUTE ON FUNCTION pg_ls_waldir TO probe");
    let attributes = json!({
        "role": "probe", "database": "shop", "schema": "pg_catalog",
        "object_type": "function", "objects": ["pg_ls_waldir"], "privileges": ["EXECUTE"],
    });
    let resource = json!({ "type": "postgresql_grant", "instances": [{ "attributes": attributes }] });
    shop.project.write("state", &json!({ "version": 4, "resources": [resource] }).to_string());
    shop.adopt("convert terraform state");
}

#[test]
fn a_manifest_reaches_no_further_than_pgroles_does() {
    let shop = Newcomer::start(
        "CREATE TABLE t (); CREATE VIEW v AS SELECT; CREATE MATERIALIZED VIEW m AS SELECT;
         CREATE ROLE a; GRANT SELECT ON t TO a; CREATE ROLE b; GRANT SELECT ON v TO b;
         CREATE SCHEMA unlisted; GRANT USAGE ON SCHEMA unlisted TO a;
         CREATE ROLE old; GRANT DELETE ON t TO old; CREATE ROLE in_public; GRANT USAGE ON SCHEMA public TO in_public",
    );
    let resource = "
apiVersion: pgroles.io/v1alpha1
spec:
  reconciliation_mode: adopt
  role_pattern: '{profile}_{schema}'
  profiles: { in: { grants: [{ privileges: [USAGE], object: { type: schema } }] } }
  schemas: [{ name: public, profiles: [in] }]
  roles: [{ name: a }, { name: b }, { name: old, preserve_undeclared_grants: true }]
  grants:
    - { role: a, privileges: [SELECT], object: { type: table, schema: public, name: '*' } }
    - { role: b, privileges: [SELECT], object: { type: view, schema: public, name: '*' } }
";
    shop.project.write("policy.yaml", resource);
    shop.adopt("convert pgroles policy.yaml").says("skipped `reconciliation_mode`").says("old is external");
}

#[test]
fn a_slip_in_an_id_gets_a_warning_or_the_corrected_id() {
    let ids = [
        r#"R|false|false|USAGE|OnSchemaObject|PROCEDURE|"DB"."S"."P"(VARCHAR)"#,
        r#"R|false|false|USAGE|OnSchemaObject|OnObject|PROCEDURE|"DB"."S"."P""#,
        r#"R|false|false|USAGE|OnSchemaObject|OnObject|PROCEDURE|"DB"."P"()"#,
        "R|false|false|SELCT|OnSchemaObject|OnObject|TABLE|DB.S.T",
        "R|false|false|USAGE|OnSchemaObject",
        "DB|S|P|VARCHAR|USAGE|false|false|false|R|",
        "DB|S|P|USAGE|false|false|false|R|",
        "snowflake_procedure_grant DB|S|P|USAGE|false|false|false|R|",
        "DB|||USAGE|ROLE|false",
        "development:write:ann,bob",
        "00000001-0000-4000-8000-000000000000:write:ann",
        "admin/db.pg",
        "ann_readers_true",
        "app_web_readers_false",
        "readers_shop_public_table_orders",
        "postgresql_role.web app_web",
        "nonsense",
    ];
    let convert = |id: &str| {
        let output = Project::new("").command("convert id").arg(id).output().unwrap();
        let code = i32::from(output.stdout.is_empty());
        let printed = Printed::of(output, code);
        format!(
            "$ {id}\n{}{}\n",
            printed.stderr,
            printed
                .stdout
                .lines()
                .skip_while(|line| !line.starts_with("    "))
                .map(|line| format!("{line}\n"))
                .collect::<String>()
        )
    };
    insta::assert_snapshot!(ids.map(convert).concat());
}

#[test]
fn the_wrong_file_gets_the_way_to_the_right_one() {
    let mistakes = [
        ("terraform", format!("resource \"postgresql_role\" {{ password = \"{SECRET}\" }}"), "terraform state pull"),
        ("terraform", r#"{"version": 3, "modules": []}"#.to_owned(), "0.12 or later"),
        ("terraform", r#"{"format_version": "1.2", "planned_values": {}}"#.to_owned(), "a plan, not a state"),
        ("terraform", r#"{"encrypted_data": "x"}"#.to_owned(), "encrypted"),
        ("terraform", r#"{"version": 4, "resources": []}"#.to_owned(), "regrant import"),
        ("terraform", "[".repeat(100_000), "not JSON"),
        ("pulumi", fixture("mixed.tfstate"), "pulumi stack export"),
        ("pgroles", "sources: [{ file: app.yaml }]".to_owned(), "render-bundle"),
        ("pgroles", "schemas: [{ name: s, profiles: [viewer] }]".to_owned(), "no profile `viewer`"),
        ("pgroles", fixture("permifrost.yml"), "entry 1 of `roles`"),
        ("permifrost", fixture("pgroles.yaml"), "maps of one key"),
        (
            "permifrost",
            "roles: [r: { privileges: { tables: { read: [db.t] } } }]".to_owned(),
            "`db.t` is not the full name",
        ),
        ("permifrost", format!("users: [a: {{ password: \"{SECRET}"), "line 1"),
    ];
    for (tool, text, words) in mistakes {
        assert_eq!(run(1, tool, &text).says(words).stdout, "");
    }
}

/// Puts `odd` in the place of the value that comes after `passed` others.
fn spoil(value: &mut Value, passed: &mut usize, odd: &Value) {
    *passed = passed.wrapping_sub(1);
    match value {
        _ if *passed == usize::MAX => *value = odd.clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| spoil(item, passed, odd)),
        Value::Object(map) => map.values_mut().for_each(|item| spoil(item, passed, odd)),
        _ => {}
    }
}

fn words() -> impl Strategy<Value = String> {
    let words = "R true false USAGE ALL OWNERSHIP OnSchemaObject OnObject OnAll OnFuture InSchema OnSchema OnAccount TABLES \
                 PROCEDURE ROLE COPY ToAccountRole DB.S \"DB\".S.P ( ) \" . * , é : _ / \n {schema}";
    let word = prop::sample::select(words.split(' ').collect::<Vec<_>>());
    prop_oneof![4 => word.clone().prop_map(str::to_owned), 1 => prop::collection::vec(word, 0..4).prop_map(|words| words.concat())]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, cases: 400, ..ProptestConfig::default() })]

    /// An error about "the new policy" would mean that a converter wrote one that is not valid.
    #[test]
    fn one_odd_value_costs_a_state_no_more_than_its_resource(
        mut passed in 4..700usize,
        odd in prop_oneof![4 => words().prop_map(Value::from), 1 => prop::sample::select(vec![json!(null), json!(-7), json!([]), json!([{}])])],
    ) {
        let mut state: Value = serde_json::from_str(&fixture("mixed.tfstate")).unwrap();
        spoil(&mut state, &mut passed, &odd);
        let converted = convert(Original::Terraform(&state.to_string()), &BACKENDS);
        prop_assert!(converted.is_ok(), "{}", converted.unwrap_err());
    }

    #[test]
    fn any_id_gets_a_valid_policy_or_an_error_about_itself(
        start in prop::sample::select(vec!["", "R|false|false|USAGE|", "R|false|false|USAGE|OnSchemaObject|PROCEDURE|", "DB|S|"]),
        fields in prop::collection::vec(words(), 0..6),
    ) {
        let error = convert(Original::Id(&(start.to_owned() + &fields.join("|"))), &BACKENDS).err();
        prop_assert!(error.as_ref().is_none_or(|error| !error.to_string().contains("the new policy")), "{error:?}");
    }
}
