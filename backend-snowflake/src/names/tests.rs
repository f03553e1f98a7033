use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::kinds;

fn parts<'a>(name: &'a ShownName<'_>) -> Vec<&'a str> {
    name.parts.iter().map(|part| &*part.text).collect()
}

#[test]
fn every_recorded_spelling_parses() {
    let rows: Vec<Vec<&str>> = include_str!("../../tests/data/snowflake-names.tsv")
        .lines()
        .skip(1)
        .map(|line| line.split('\t').collect())
        .collect();
    assert!(rows.len() > 50);
    for row in rows {
        let [kind, text, database, schema, name, types, _, column, _] = row[..] else {
            panic!("{row:?}")
        };
        assert!(kinds::from_shown(kind).is_some(), "{kind}");
        let mut expected: Vec<&str> = [database, schema, name]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect();
        let types = types
            .strip_prefix('(')
            .and_then(|types| types.strip_suffix(')'))
            .map(str::to_owned);
        let found = match column {
            "routines.arguments" => {
                assert_eq!(listed_signature(name, text), types, "{text}");
                continue;
            }
            "future.name" => {
                expected.pop();
                Vec::from_iter(ShownName::future(text))
            }
            _ if types.is_some() => ShownName::routine(text),
            _ => Vec::from_iter(ShownName::plain(text)),
        };
        let found: Vec<_> = found
            .iter()
            .map(|name| (parts(name), name.signature.clone()))
            .collect();
        assert_eq!(found, [(expected, types)], "{text}");
    }
}

#[test]
fn a_policy_spells_types_in_any_way() {
    for (written, meant) in [
        (" ", ""),
        ("string", "VARCHAR"),
        (
            "int,double  precision , char varying(10)",
            "NUMBER, FLOAT, VARCHAR",
        ),
        (
            "timestamp(3) with local time zone, datetime",
            "TIMESTAMP_LTZ, TIMESTAMP_NTZ",
        ),
        (
            "name text default 'a, (b', size decimal(10, 2) default 1",
            "VARCHAR, NUMBER",
        ),
        ("\"my arg\" varbinary, result out int", "BINARY, NUMBER"),
        (
            "table(c int, string), vector(integer,16)",
            "TABLE(NUMBER, VARCHAR), VECTOR(INT, 16)",
        ),
        (
            "array(int), map(string, real), object(a int)",
            "ARRAY(NUMBER), MAP(VARCHAR, FLOAT), OBJECT(A NUMBER)",
        ),
        ("uuid", "UUID"),
    ] {
        assert_eq!(
            signature(written, Source::Policy).as_deref(),
            Ok(meant),
            "{written}"
        );
    }
}

#[test]
fn slips_in_a_signature_are_refused() {
    let deep = "table(".repeat(500) + &")".repeat(500);
    for (written, says) in [
        ("timestamp", "timestamp_ntz"),
        ("int string", "commas between"),
        ("int,", "missing"),
        ("varchar) TO ROLE x; --", "not an argument type"),
        ("varchar(a)", "not an argument type"),
        ("vector(text, 3)", "vector(float, 8)"),
        (&deep, "too deeply"),
    ] {
        let message = signature(written, Source::Policy).unwrap_err();
        assert!(message.contains(says), "{written}: {message}");
    }
}

#[test]
fn an_ambiguous_old_name_has_every_reading() {
    let readings = ShownName::routine(r#"DB.S."a():b(X NUMBER):NUMBER""#);
    let found: Vec<_> = readings
        .iter()
        .map(|name| (parts(name)[2], name.signature.as_deref().unwrap()))
        .collect();
    assert_eq!(found, [("a", ""), ("a():b", "NUMBER")]);
}

#[test]
fn principals_fold_to_one_spelling() {
    for (written, principal) in [
        ("analyst", "ANALYST"),
        ("\"ANALYST\"", "ANALYST"),
        ("data-team", "\"DATA-TEAM\""),
        ("sales.\"Reader\"", "SALES.\"Reader\""),
        ("USER:ann.lee@example.com", "user:\"ANN.LEE@EXAMPLE.COM\""),
    ] {
        assert_eq!(Grantee::parse(written).unwrap().principal(), principal);
    }
    for wrong in [
        "a.b.c",
        "a.",
        "\"open",
        "team_*",
        "a, b",
        "user:",
        "role:a",
        &"x".repeat(256),
    ] {
        assert!(Grantee::parse(wrong).is_err(), "{wrong}");
    }
    assert_eq!(principal_pattern("team_*"), "TEAM_*");
    assert_eq!(principal_pattern("sales.\"r*\""), "SALES.\"r*\"");
    assert_eq!(literal("it's \\\n"), r"'it''s \\\n'");
}

fn any_part() -> impl Strategy<Value = String> {
    "[A-Za-z0-9_$ .\"'():,!<>*é表\\\\\n-]{1,12}"
}

fn any_signature() -> impl Strategy<Value = String> {
    let list = |kind: BoxedStrategy<String>| {
        prop::collection::vec(kind, 0..4).prop_map(|kinds| kinds.join(", "))
    };
    let plain = "NUMBER|FLOAT|VARCHAR|TIMESTAMP_TZ|ARRAY|VECTOR\\((INT|FLOAT), [1-9]\\)"
        .prop_map(String::from);
    list(
        plain
            .prop_recursive(2, 8, 3, move |inner| {
                list(inner).prop_map(|kinds| format!("TABLE({kinds})"))
            })
            .boxed(),
    )
}

fn any_text() -> impl Strategy<Value = String> {
    "([\"'().,:\\[\\]<>! ]|DB\\.S\\.|TABLE\\(|OBJECT\\(|VECTOR\\(|DEFAULT |OUT |INT|TIMESTAMP|\\):|[a-z0-9]|\\PC){0,24}"
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_printed_parses_back(name in [any_part(), any_part(), any_part()], types in any_signature()) {
        let printed = qualified(name.iter().map(String::as_str));
        let plain = ShownName::plain(&printed).unwrap();
        prop_assert_eq!(parts(&plain), name.to_vec());

        let current = format!("{printed}({types})");
        let expected = ShownName { parts: plain.parts, signature: Some(types.clone()) };
        prop_assert_eq!(ShownName::routine(&current), [expected.clone()]);
        let old = qualified([&name[0], &name[1], &format!("{}({types}):NUMBER(38,0)", name[2])].map(String::as_str));
        prop_assert!(ShownName::routine(&old).contains(&expected));

        let [database, name, user] = name;
        for grantee in [Grantee::Role(name.clone()), Grantee::DatabaseRole { database, name }, Grantee::User(user)] {
            prop_assert_eq!(Grantee::parse(&grantee.principal()), Ok(grantee));
        }
    }

    /// Set `PROPTEST_CASES` to use this as a fuzzer.
    #[test]
    fn any_text_is_refused_or_made_safe(text in any_text()) {
        let from_names = ShownName::routine(&text).into_iter().filter_map(|name| name.signature);
        let from_lists = [Source::Policy, Source::Server].into_iter().filter_map(|source| signature(&text, source).ok());
        for types in from_names.chain(from_lists).chain(listed_signature("", &text)) {
            prop_assert!(types.chars().all(|c| c.is_ascii_alphanumeric() || "_, ()".contains(c)), "{}", types);
            prop_assert_eq!(signature(&types, Source::Server), Ok(types.clone()));
        }
        if let Ok(grantee) = Grantee::parse(&text) {
            prop_assert_eq!(Grantee::parse(&grantee.principal()), Ok(grantee));
        }
        let _ = (ShownName::plain(&text), ShownName::future(&text), principal_pattern(&text), readings(&text).count());
    }
}
