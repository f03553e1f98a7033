//! Converting states, specs and IDs. OpenTofu 1.11 wrote the files `postgres.tfstate` and
//! `postgres-shown.json`.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regrant_core::backend::is_unprintable;
use regrant_core::{Original, convert};
use regrant_service::backends;
use serde_json::{Value, json};

use super::{Newcomer, SECRET, discreet};
use crate::project::{Printed, Project};

fn fixture(name: &str) -> String {
    fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/fixtures/convert")
            .join(name),
    )
    .unwrap()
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
        assert_eq!(
            printed.stdout.matches("\n# - ").count(),
            printed.stderr.lines().count()
        );
        assert_eq!(
            run(
                0,
                tool,
                &format!("\u{feff}{}", fixture(name).replace('\n', "\r\n"))
            )
            .stdout,
            printed.stdout
        );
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
    let shop =
        Newcomer::start("CREATE ROLE probe; GRANT EXECUTE ON FUNCTION pg_ls_waldir TO probe");
    let attributes = json!({
        "role": "probe", "database": "shop", "schema": "pg_catalog",
        "object_type": "function", "objects": ["pg_ls_waldir"], "privileges": ["EXECUTE"],
    });
    let resource =
        json!({ "type": "postgresql_grant", "instances": [{ "attributes": attributes }] });
    shop.project.write(
        "state",
        &json!({ "version": 4, "resources": [resource] }).to_string(),
    );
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
    shop.adopt("convert pgroles policy.yaml")
        .says("old is external");
}

#[test]
fn an_additive_policy_gives_and_takes_nothing_away() {
    let shop = Newcomer::start(
        "CREATE ROLE boss; CREATE SCHEMA a AUTHORIZATION boss; CREATE SCHEMA b; CREATE TABLE a.t (); CREATE TABLE a.pay ();
         CREATE ROLE web LOGIN CREATEDB CONNECTION LIMIT 7; ALTER ROLE web SET work_mem = '8MB'; CREATE ROLE old LOGIN;
         CREATE ROLE team; CREATE ROLE other; CREATE ROLE olga IN ROLE team; CREATE ROLE a_ro; CREATE ROLE b_ro;
         GRANT other TO web WITH ADMIN OPTION; GRANT team TO old; GRANT SELECT ON a.pay TO web, olga, a_ro, PUBLIC",
    );
    let resource = "
apiVersion: pgroles.io/v1alpha1
kind: PostgresPolicy
spec:
  reconciliation_mode: additive
  default_owner: team
  role_pattern: '{schema}_{profile}'
  profiles: { ro: { grants: [{ privileges: [USAGE], object: { type: schema } }] } }
  schemas: [{ name: a, profiles: [ro] }, { name: b, profiles: [ro] }]
  roles: [{ name: team }, { name: web, connection_limit: 1, config: { search_path: a }, password: { from_env: UNSET } }]
  grants:
    - { role: web, privileges: [SELECT], object: { type: table, schema: a, name: t } }
    - { role: PUBLIC, ensure: absent, privileges: [SELECT], object: { type: table, schema: a, name: pay } }
  memberships:
    - { role: team, members: [{ name: web }, { name: old, inherit: false }] }
    - { role: other, exclusive: true, members: [{ name: web }] }
  retirements: [{ role: old }]
";
    shop.project.write("policy.yaml", resource);
    let printed = shop
        .project
        .run(0, "convert pgroles policy.yaml")
        .says("every role is external");
    shop.project.write("regrant.yaml", &printed.stdout);
    let script = shop.project.run(0, "plan --format script").stdout;
    assert!(
        ["REVOKE", "ALTER", "DROP"]
            .iter()
            .all(|word| !script.contains(word)),
        "{script}"
    );
    shop.project.run(0, "apply --yes");
    shop.project.run(0, "plan --exit-code");
    let given =
        "SELECT has_table_privilege('web', 'a.t', 'select') AND pg_has_role('web', 'team', 'usage')
                 AND has_schema_privilege('b_ro', 'b', 'usage')";
    assert_eq!(shop.sql(given).trim(), "t");
}

#[test]
fn only_the_authoritative_mode_drops_a_role() {
    let manifest = "roles: [{ name: web }]\nretirements: [{ role: old }]\n";
    run(0, "pgroles", manifest)
        .prints("old: { absent: true }")
        .says("`--mode additive`");
    let adopted = run(
        0,
        "pgroles",
        &format!("{manifest}reconciliation_mode: adopt"),
    )
    .says("old is not retired");
    assert!(
        !adopted
            .prints("web: { login: false }")
            .stdout
            .contains("absent")
    );
    for mode in [
        "reconciliation_mode: Additive",
        "reconciliationMode: additive",
        "mode: additive",
    ] {
        run(0, "pgroles", &format!("{manifest}{mode}")).prints("web: { external: true }");
    }
}

#[test]
fn a_manifest_that_names_no_schema_leaves_all_of_them_alone() {
    let shop = Newcomer::start("CREATE TABLE t (); CREATE ROLE web; GRANT SELECT ON t TO web");
    shop.project.write("policy.yaml", "roles: [{ name: web }]");
    shop.adopt("convert pgroles policy.yaml");
}

#[test]
fn the_policy_is_found_among_kubernetes_resources() {
    let policy = |name: &str| {
        let spec = json!({ "roles": [{ "name": "web" }] });
        json!({ "apiVersion": "pgroles.io/v1alpha1", "kind": "PostgresPolicy", "metadata": { "name": name }, "spec": spec })
    };
    let (shop, crm) = (policy("shop"), policy("crm"));
    let secret = json!({ "apiVersion": "v1", "kind": "Secret", "stringData": { "url": SECRET } });
    let other = json!({ "apiVersion": "example.com/v1", "kind": "Cluster", "spec": { "roles": [{ "name": "x" }] } });
    let alone = run(0, "pgroles", &shop.to_string()).stdout;
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": [secret, shop] });
    for text in [
        format!("---\n{secret}\n---\n# Empty.\n---\n{shop}\n---\n{other}\n---\n"),
        list.to_string(),
    ] {
        assert_eq!(run(0, "pgroles", &text).stdout, alone);
    }
    run(1, "pgroles", &other.to_string()).says("the file has no PostgresPolicy, only: Cluster");
    run(1, "pgroles", &format!("{secret}\n---\n{other}"))
        .says("no PostgresPolicy, only: Secret, Cluster");
    run(1, "pgroles", &format!("{shop}\n---\n{crm}"))
        .says("2 resources of the kind PostgresPolicy: shop, crm");
    run(1, "permifrost", "roles: [a: ]\n---\nroles: [b: ]").says("2 YAML documents");
}

#[test]
fn a_manifest_that_could_be_misread_is_refused() {
    let grant = |more: &str| {
        format!(
            "grants: [{{ role: a, privileges: [SELECT], object: {{ type: table, name: t }}, {more} }}]"
        )
    };
    let on = |name: &str| {
        format!("{{ role: a, privileges: [CONNECT], object: {{ type: database, name: {name} }} }}")
    };
    let mistakes = [
        (grant("ensure: Absent"), "`ensure` is `present` or `absent`"),
        (grant("columns: [id]"), "its key `columns` is unknown"),
        (
            format!("grants: [{}, {}]", on("shop"), on("crm")),
            "several databases: crm, shop",
        ),
        (
            "roles: [{ name: a, external: ture }]".to_owned(),
            "`external` is `true` or `false`",
        ),
        (
            "roles: [{ name: a, connection_limit: five }]".to_owned(),
            "a whole number",
        ),
        (
            "roles: [{ name: a, config: { search_path: [a, b] } }]".to_owned(),
            "not a single value",
        ),
        (
            "memberships: [{ role: a, members: [{ name: b, inherit: flase }] }]".to_owned(),
            "`inherit` is `true`",
        ),
        (
            "reconciliation_mode: aditive".to_owned(),
            "`adopt` or `additive`",
        ),
    ];
    for (text, words) in mistakes {
        assert_eq!(run(1, "pgroles", &text).says(words).stdout, "");
    }
}

/// A state with one instance of each resource.
fn state(resources: &[(&str, Value)]) -> String {
    let mut listed = Vec::new();
    for (index, (kind, attributes)) in resources.iter().enumerate() {
        listed.push(json!({ "type": kind, "name": format!("r{index}"), "instances": [{ "attributes": attributes }] }));
    }
    json!({ "version": 4, "resources": listed }).to_string()
}

#[test]
fn a_role_keeps_what_a_skipped_grant_gave_it() {
    let role = ("postgresql_role", json!({ "name": "web" }));
    let grant = json!({ "role": "web", "database": "shop", "schema": "s", "object_type": "table", "privileges": ["NEW"] });
    let other = ("postgresql_role", json!({ "name": "etl" }));
    run(
        0,
        "terraform",
        &state(&[("postgresql_grant", grant), role.clone(), other]),
    )
    .prints("web: { external: true }")
    .prints("etl: { login: false }");
    run(
        0,
        "terraform",
        &state(&[role.clone(), ("postgresql_grant", json!({}))]),
    )
    .prints("web: { external: true }");
    run(
        0,
        "terraform",
        &state(&[role, ("postgresql_user_mapping", json!({}))]),
    )
    .prints("web: { login: false }");
}

#[test]
fn a_providers_role_is_declared_and_unlisted_roles_are_ignored() {
    let shop = Newcomer::start(
        "CREATE TABLE t (); CREATE ROLE anon; CREATE ROLE olga; GRANT SELECT ON t TO anon, olga",
    );
    let grant = json!({ "role": "anon", "database": "shop", "schema": "public", "object_type": "table", "privileges": ["SELECT"] });
    shop.project
        .write("terraform", &state(&[("postgresql_grant", grant)]));
    shop.project.write(
        "pgroles",
        "grants: [{ role: anon, privileges: [SELECT], object: { type: table, name: t } }]",
    );
    for tool in ["terraform", "pgroles"] {
        shop.adopt(&format!("convert {tool} {tool}"))
            .prints("anon: { external: true }")
            .prints("unlisted: ignore");
    }
}

#[test]
fn two_servers_do_not_become_one_target() {
    let role = ("postgresql_role", json!({ "name": "web" }));
    run(1, "terraform", &state(&[role.clone(), role]))
        .says("both create the role web")
        .says("terraform state pull");
}

#[test]
fn no_control_character_is_printed_raw() {
    for odd in [
        "\u{1b}[2J",
        "\r",
        "\u{7f}",
        "\u{85}",
        "\u{9b}",
        "\u{2028}",
        "\u{202e}",
        "\u{2066}",
    ] {
        let name = format!("a{odd}b");
        // YAML takes some of them only as escapes.
        let quoted: String = name
            .chars()
            .map(|character| format!("\\u{:04x}", u32::from(character)))
            .collect();
        let grant = json!({ "role": name, "database": name, "object_type": "database", "privileges": ["CONNECT"] });
        let inputs = [
            (
                0,
                "terraform",
                state(&[
                    ("postgresql_grant", grant),
                    ("postgresql_grant", json!({ "object_type": name })),
                ]),
            ),
            (
                0,
                "pgroles",
                format!(
                    "roles: [{{ name: \"{quoted}\", comment: \"{quoted}\", \"{quoted}\": 1 }}]"
                ),
            ),
            (1, "pgroles", format!("kind: \"{quoted}\"")),
            (
                1,
                "permifrost",
                format!("roles: [r: {{ privileges: {{ tables: {{ read: [\"{quoted}\"] }} }} }}]"),
            ),
        ];
        for (code, tool, text) in inputs {
            let Printed { stdout, stderr } = run(code, tool, &text);
            let all = stdout + &stderr;
            assert!(
                !all.contains(|character| character != '\n' && is_unprintable(character)),
                "{all:?}"
            );
        }
    }
}

#[test]
fn input_that_would_not_fit_in_memory_is_refused() {
    let names = |count: usize| {
        (0..count)
            .map(|number| format!("n{number}"))
            .collect::<Vec<_>>()
    };
    let flat = format!(
        r#"{{"version":4,"resources":[],"outputs":[{}0]}}"#,
        "{},".repeat(1_700_000)
    );
    run(1, "terraform", &flat).says("the state has more than 5000000 values");
    run(1, "pulumi", &flat).says("the state has more than 5000000 values");

    let repeated = json!({ "version": 4, "resources": [{ "name": "n".repeat(1 << 20), "instances": vec![json!({}); 1000] }] });
    run(1, "terraform", &repeated.to_string()).says("the state has more than 5000000 values");
    let listed = state(&[(
        "snowflake_role_grants",
        json!({ "role_name": "R", "users": names(500_000) }),
    )]);
    run(1, "terraform", &listed).says("list more than 500000 values");
    let columns = json!({
        "role": "a", "database": "d", "schema": "s", "object_type": "column",
        "privileges": ["SELECT"], "objects": names(20_000), "columns": names(20_000),
    });
    run(1, "terraform", &state(&[("postgresql_grant", columns)]))
        .says("more than 250000 roles, memberships and grants");

    let aliased = format!(
        "a: &a [{}]\nroles: [{}]",
        "a,".repeat(1000),
        "*a,".repeat(1000)
    );
    for tool in ["permifrost", "pgroles"] {
        run(1, tool, &aliased).says("larger than 500000 values");
        run(1, tool, &"- ".repeat(100_000)).says("nest more than 64 deep");
    }
    let roles: Vec<_> = names(1000)
        .iter()
        .map(|name| json!({ name: { "member_of": ["*"] } }))
        .collect();
    run(1, "permifrost", &json!({ "roles": roles }).to_string())
        .says("more than 250000 memberships");
    let schemas: Vec<_> = names(1000)
        .iter()
        .map(|name| json!({ "name": name, "profiles": ["p"] }))
        .collect();
    let profiles = json!({ "profiles": { "p": { "config": { "a": "a".repeat(1 << 18) } } }, "schemas": schemas });
    run(1, "pgroles", &profiles.to_string()).says("the profiles have more than 2000000 values");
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
        let output = Project::new("")
            .command("convert id")
            .arg(id)
            .output()
            .unwrap();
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
        (
            "terraform",
            format!("resource \"postgresql_role\" {{ password = \"{SECRET}\" }}"),
            "terraform state pull",
        ),
        (
            "terraform",
            r#"{"version": 3, "modules": []}"#.to_owned(),
            "0.12 or later",
        ),
        (
            "terraform",
            r#"{"format_version": "1.2", "planned_values": {}}"#.to_owned(),
            "a plan, not a state",
        ),
        (
            "terraform",
            r#"{"encrypted_data": "x"}"#.to_owned(),
            "encrypted",
        ),
        (
            "terraform",
            r#"{"version": 4, "resources": []}"#.to_owned(),
            "regrant import",
        ),
        ("terraform", "[".repeat(100_000), "not JSON"),
        ("pulumi", fixture("mixed.tfstate"), "pulumi stack export"),
        (
            "pgroles",
            "sources: [{ file: app.yaml }]".to_owned(),
            "render-bundle",
        ),
        (
            "pgroles",
            "schemas: [{ name: s, profiles: [viewer] }]".to_owned(),
            "no profile `viewer`",
        ),
        ("pgroles", fixture("permifrost.yml"), "entry 1 of `roles`"),
        ("permifrost", fixture("pgroles.yaml"), "maps of one key"),
        (
            "permifrost",
            "roles: [r: { privileges: { tables: { read: [db.t] } } }]".to_owned(),
            "`db.t` is not the full name",
        ),
        (
            "permifrost",
            format!("users: [a: {{ password: \"{SECRET}"),
            "line 1",
        ),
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
        let converted = convert(Original::Terraform(&state.to_string()), backends::ALL);
        prop_assert!(converted.is_ok(), "{}", converted.unwrap_err());
    }

    #[test]
    fn any_id_gets_a_valid_policy_or_an_error_about_itself(
        start in prop::sample::select(vec!["", "R|false|false|USAGE|", "R|false|false|USAGE|OnSchemaObject|PROCEDURE|", "DB|S|"]),
        fields in prop::collection::vec(words(), 0..6),
    ) {
        let error = convert(Original::Id(&(start.to_owned() + &fields.join("|"))), backends::ALL).err();
        prop_assert!(error.as_ref().is_none_or(|error| !error.to_string().contains("the new policy")), "{error:?}");
    }
}
