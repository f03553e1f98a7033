//! Permifrost specs whose `owns` asks for what Snowflake cannot give.

use regrant_core::{Original, convert};
use regrant_snowflake::Snowflake;

use crate::account::Account;

const ESTATE: &str = r#"
    CREATE DATABASE raw; CREATE SCHEMA raw.sales; CREATE SCHEMA raw.eu_a; CREATE SCHEMA raw.eu_tmp;
    CREATE SCHEMA raw.us_tmp; CREATE SCHEMA raw."Odd"; CREATE TABLE raw.sales.orders (a INT);
    CREATE TABLE raw.sales.items (a INT); CREATE TABLE raw.eu_a.orders (a INT);
    CREATE DATABASE vendor FROM SHARE provider.insights"#;

struct Outcome {
    /// Each change of owner that the converted policy plans, as `OBJECT>ROLE`, in order.
    moves: String,
    /// The notes about owners.
    notes: Vec<String>,
}

async fn convert_and_plan(spec: &str) -> Outcome {
    let original = Original::Spec {
        tool: "permifrost",
        text: spec,
    };
    let converted = convert(original, &[&Snowflake]).unwrap();
    let account = Account::new(ESTATE).await;
    let plan = account.plan_of(converted.text()).await;
    let mut moves = Vec::new();
    for sql in plan.targets()[0].statements() {
        let sql = sql.replace('"', "");
        let words: Vec<&str> = sql.split(' ').collect();
        if let ["GRANT", "OWNERSHIP", "ON", _, object, "TO", _, role, ..] = words[..] {
            moves.push(format!("{object}>{role}"));
        }
    }
    moves.sort();
    let mut notes = converted.notes().to_vec();
    notes.retain(|note| note.contains("owner"));
    Outcome {
        moves: moves.join(" "),
        notes,
    }
}

fn spec(a_owns: &str, b_owns: &str) -> String {
    format!(
        "databases: [raw: {{ shared: false }}, vendor: {{ shared: true }}]
roles: [a: {{ owns: {{ {a_owns} }} }}, b: {{ owns: {{ {b_owns} }} }}]"
    )
}

#[tokio::test]
async fn a_schema_with_two_owners_stays_where_it_is() {
    let outcome = convert_and_plan(include_str!("../data/permifrost-two-owners.yml")).await;
    assert_eq!(outcome.moves, "");
    assert_eq!(outcome.notes.len(), 1);
    let note = &outcome.notes[0];
    assert!(note.contains("raw.sales to several roles (sales, sales_read)"));
}

#[tokio::test]
async fn nothing_of_a_shared_database_is_owned() {
    let outcome = convert_and_plan(include_str!("../data/permifrost-owns-in-share.yml")).await;
    assert_eq!(outcome.moves, "");
    assert_eq!(outcome.notes.len(), 2);
    for note in &outcome.notes {
        assert!(note.contains("transformer is not made the owner of vendor.insights"));
    }

    let outcome = convert_and_plan(&spec("databases: [vendor, snowflake, raw]", "")).await;
    assert_eq!(outcome.moves, "RAW>A");
    assert_eq!(outcome.notes.len(), 2);
}

#[tokio::test]
async fn all_but_the_contested_objects_move() {
    // What each role owns, what then moves, and how many notes there are.
    let cases = [
        ("databases: [raw]", "databases: [RAW]", "", 1),
        ("tables: [raw.sales.*]", "tables: [raw.sales.*]", "", 1),
        (
            "schemas: [raw.eu_*]",
            "schemas: [raw.eu_a, raw.sales]",
            "RAW.EU_TMP>A RAW.SALES>B",
            1,
        ),
        (
            "schemas: [raw.eu_*]",
            "schemas: [raw.*_tmp]",
            "RAW.EU_A>A RAW.US_TMP>B",
            1,
        ),
        (
            "schemas: [raw.*]",
            "schemas: [raw.*_tmp, raw.Odd]",
            "RAW.EU_A>A RAW.PUBLIC>A RAW.SALES>A",
            2,
        ),
        (
            "tables: [raw.*.*]",
            "tables: [raw.sales.*]",
            "RAW.EU_A.ORDERS>A",
            1,
        ),
        (
            "tables: [raw.*.orders]",
            "tables: [raw.sales.*]",
            "RAW.EU_A.ORDERS>A RAW.SALES.ITEMS>B",
            1,
        ),
        (
            "tables: [raw.sales.*, raw.sales.items]",
            "tables: [raw.sales.items]",
            "RAW.SALES.ORDERS>A",
            2,
        ),
        (
            "schemas: [raw.s*], tables: [raw.sales.*]",
            "schemas: [raw.sales]",
            "RAW.SALES.ITEMS>A RAW.SALES.ORDERS>A",
            1,
        ),
        (
            "schemas: [raw.eu_*, raw.eu_a, RAW.EU_A]",
            "schemas: [raw.us_*], databases: [raw]",
            "RAW.EU_A>A RAW.EU_TMP>A RAW.US_TMP>B RAW>B",
            0,
        ),
    ];
    for (a_owns, b_owns, moves, note_count) in cases {
        let outcome = convert_and_plan(&spec(a_owns, b_owns)).await;
        assert_eq!(outcome.moves, moves, "{a_owns} and {b_owns}");
        assert_eq!(outcome.notes.len(), note_count, "{:?}", outcome.notes);
    }
}

#[test]
fn a_flood_of_conflicts_is_refused() {
    let mut text = "roles:\n".to_owned();
    for number in 0..200 {
        text += &format!("  - r{number}: {{ owns: {{ schemas: ['raw.*{number}*'] }} }}\n");
    }
    let original = Original::Spec {
        tool: "permifrost",
        text: &text,
    };
    let error = convert(original, &[&Snowflake]).unwrap_err();
    assert!(error.to_string().contains("conflicts between owners"));
}
