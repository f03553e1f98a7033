//! sqlfluff judges the syntax of each shape of statement that the adapter sends.
//!
//! The simulator and the adapter come from one reading of Snowflake's manual, and so could share a
//! mistake. sqlfluff's dialect is independent of both. It says nothing of what a statement means.

mod gaps;
mod scenarios;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Seek, Write};

use regrant_testcontainers::python;
use unscanny::Scanner;

use self::gaps::Substitution;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/main/syntax/parse.py");

/// Statements with one mistake each. A judge that accepts them is judging nothing.
const BROKEN: &[&str] = &[
    r#"GRANT SELECT ON TABLE "X"."X"."X" ROLE "X""#,
    r#"GRANT SELECT INSERT ON TABLE "X"."X"."X" TO ROLE "X""#,
    r#"GRANT SELECT ON FUTURE TABLE IN SCHEMA "X"."X" TO ROLE "X""#,
    r#"GRANT OWNERSHIP ON TABLE "X"."X"."X" TO ROLE "X" COPY GRANTS"#,
    r#"REVOKE SELECT ON TABLE "X"."X"."X" TO ROLE "X""#,
    r#"CREATE ROLE "X" IF NOT EXISTS"#,
    r#"ALTER ROLE "X" COMMENT = 'x'"#,
    r#"DROP ROLE IF "X""#,
    r#"SHOW OBJECTS IN SCHEMA "X"."X" FROM 'x' LIMIT 10"#,
    "SELECT CURRENT_ROLE( AS role",
];

/// Text that some statement must have, so that a scenario cannot stop sending it unnoticed.
const MUST_BE_SENT: &[&str] = &[
    " CASCADE",
    " COPY CURRENT GRANTS",
    " LIMIT ",
    " ON ALL ",
    "ALTER USER ",
    "CREATE SHARE ",
    "CREATE USER ",
    "DESCRIBE USER ",
    "DROP ROLE ",
    "REVOKE APPLICATION ROLE ",
    "REVOKE INHERITED ",
    "REVOKE OWNERSHIP ",
    "SHOW GRANTS OF SHARE ",
    "REVOKE GRANT OPTION FOR ",
    "SHOW GRANTS ON TABLE ",
    "USE SECONDARY ROLES ",
];

/// The statement with the same text in every name and in every string, and with a space on either
/// side of each comma, so that its words can be told apart.
fn shape_of(sql: &str) -> String {
    let mut shape = String::new();
    let mut scanner = Scanner::new(sql);
    while let Some(character) = scanner.eat() {
        match character {
            '"' | '\'' => {
                skip_quoted(&mut scanner, character);
                shape.extend([character, 'X', character]);
            }
            ',' => shape.push_str(" ,"),
            _ => shape.push(character),
        }
    }
    shape
}

fn skip_quoted(scanner: &mut Scanner<'_>, quote: char) {
    loop {
        let character = scanner.eat().expect("a quote is not closed");
        if character == '\\' && quote == '\'' {
            scanner.eat();
        } else if character == quote && !scanner.eat_if(quote) {
            return;
        }
    }
}

/// The shape with words that sqlfluff knows, in place of all that it lacks but `kept`.
fn with_known_words(shape: &str, all: &[Substitution], kept: Option<&Substitution>) -> String {
    let mut text = format!(" {shape} ");
    for substitution in all {
        if Some(substitution) != kept {
            text = text.replace(&substitution.lacked, &substitution.known);
        }
    }
    text.trim().to_owned()
}

/// Those of the statements that sqlfluff cannot parse.
fn refused_of(statements: &BTreeSet<String>) -> BTreeSet<String> {
    let mut input = tempfile::tempfile().unwrap();
    input
        .write_all(&serde_json::to_vec(statements).unwrap())
        .unwrap();
    input.rewind().unwrap();
    python::run(python::command(SCRIPT).unwrap().stdin(input)).unwrap()
}

#[tokio::test]
async fn sqlfluff_parses_every_shape_of_statement() {
    let mut shapes = BTreeSet::new();
    for sql in scenarios::statements().await {
        shapes.insert(shape_of(&sql));
    }
    for text in MUST_BE_SENT {
        let is_sent = shapes.iter().any(|shape| shape.contains(text));
        assert!(is_sent, "no scenario sends `{text}`");
    }

    let substitutions = gaps::substitutions();
    let mut judged = BTreeSet::new();
    // For each gap, the statements in which it is the only one that is left open.
    let mut with_one_gap: BTreeMap<&Substitution, BTreeSet<String>> = BTreeMap::new();
    for shape in &shapes {
        let known = with_known_words(shape, &substitutions, None);
        for gap in &substitutions {
            let open = with_known_words(shape, &substitutions, Some(gap));
            let statements = with_one_gap.entry(gap).or_default();
            if open != known {
                statements.insert(open);
            }
        }
        judged.insert(known);
    }

    let mut asked = judged.clone();
    asked.extend(with_one_gap.values().flatten().cloned());
    asked.extend(BROKEN.iter().map(|&sql| sql.to_owned()));
    let refused = refused_of(&asked);

    let mut faults = Vec::new();
    for sql in judged.intersection(&refused) {
        faults.push(format!("sqlfluff cannot parse: {sql}"));
    }
    for (gap, statements) in &with_one_gap {
        if statements.is_disjoint(&refused) {
            faults.push(format!(
                "`{}` is parsed now, or is no longer sent; it was a gap because {}",
                gap.lacked.trim(),
                gap.reason
            ));
        }
    }
    for &sql in BROKEN {
        if !refused.contains(sql) {
            faults.push(format!("sqlfluff accepts the broken statement: {sql}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
