//! Large policies load, and hostile ones are refused at once.

use regrant_core::Policy;

use super::load;
use crate::memory::{World, policy};

fn headline(text: &str) -> String {
    let error = load(&World::default(), &[("regrant.yaml", text)]).unwrap_err();
    assert!(error.len() < 4000, "the error quotes too much");
    error.lines().next().unwrap().to_owned()
}

#[test]
fn a_policy_of_50_megabytes_loads() {
    let name = "a_table_with_a_name_of_the_length_that_generated_schemas_have";
    let rule = |at| format!("      - {{ to: public, privileges: [select], tables: [s{at}.{name}, s{at}.{name}2] }}\n");
    let text = policy("grants:") + &(0..270_000).map(rule).collect::<String>();
    assert!(text.len() > 50_000_000);
    assert_eq!(load(&World::default(), &[("regrant.yaml", text)]).unwrap().targets().count(), 1);
}

#[test]
fn a_file_past_the_limit_is_not_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((256 << 20) + 1).unwrap();
    let error = Policy::load(file.path(), &[]).unwrap_err();
    assert!(error.headline().ends_with("it is larger than the limit of 256 MiB"), "{error}");
}

#[test]
fn nesting_is_bounded_through_aliases_too() {
    let chain: String = (1..3000).map(|at| format!("x-{at}: &a{at} [*a{}]\n", at - 1)).collect();
    for text in
        [format!("x-0: &a0 a\n{chain}"), "- ".repeat(100_000), format!("{}{}", "[".repeat(100), "]".repeat(100))]
    {
        assert_eq!(headline(&text), "error: values nest more than 64 deep");
    }
    assert!(headline(&"[".repeat(100_000)).starts_with("error: "));
}

#[test]
fn what_aliases_add_is_bounded() {
    let level = |at: usize| format!("x-{at}: &a{at} [{}]\n", format!("*a{}, ", at - 1).repeat(10));
    let doubling = format!("x-0: &a0 a\n{}", (1..30).map(level).collect::<String>());
    let long = format!("x-0: &a0 {}\n{}", "a".repeat(1 << 20), (1..5).map(level).collect::<String>());
    for text in [doubling, long] {
        assert_eq!(headline(&text), "error: aliases add more than 10000000 values to this file");
    }
    assert_eq!(headline("x-a: &a [*a]"), "error: this alias is inside its own anchor");
}

#[test]
fn errors_past_the_first_200_are_counted() {
    let names: Vec<_> = (0..5000).map(|at| format!("t{at}")).collect();
    let text = policy(&format!("grants: {{ to: public, privileges: select, tables: [{}] }}", names.join(", ")));
    let error = load(&World::default(), &[("regrant.yaml", text)]).unwrap_err();
    assert!(error.ends_with("the policy has 5000 errors; the first 200 are shown"));
}
