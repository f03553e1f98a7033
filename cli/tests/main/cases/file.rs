//! Reads a `.case` file.

use std::collections::BTreeMap;

use regrant_testcontainers::postgres::ADMIN;

const SECTIONS: &[&str] = &[
    "policy",
    "roundtrip",
    "sql",
    "allow",
    "refused",
    "never",
    "damage",
    "reference",
    "after",
    "expect",
    "unlisted",
];

pub struct Case {
    pub min_version: u32,
    pub login: String,
    pub env: Vec<(String, String)>,
    pub setup: String,
    pub steps: Vec<Step>,
}

/// A step's sections by heading, such as `policy` or `expect archive`.
pub type Step = BTreeMap<String, String>;

impl Case {
    pub fn parse(text: &str) -> Self {
        let mut parts = vec![("", String::new())];
        for line in text.lines() {
            match line.strip_prefix("--- ") {
                Some(heading) => parts.push((heading, String::new())),
                None => parts.last_mut().unwrap().1.extend([line, "\n"]),
            }
        }
        let [(_, head), ("setup", setup), sections @ ..] = &parts[..] else {
            panic!("the first section must be setup")
        };

        let mut case = Self {
            min_version: 0,
            login: ADMIN.to_owned(),
            env: Vec::new(),
            setup: setup.clone(),
            steps: Vec::new(),
        };
        for line in entries(head) {
            match line.split_once(": ") {
                Some(("min_version", major)) => case.min_version = major.parse().unwrap(),
                Some(("as", login)) => case.login = login.to_owned(),
                Some(("env", pairs)) => case.env.extend(pairs.split_whitespace().map(variable)),
                _ => panic!("unknown setting: {line}"),
            }
        }
        for (heading, body) in sections {
            assert!(
                SECTIONS.contains(heading) || heading.starts_with("expect "),
                "unknown section: {heading}"
            );
            if matches!(*heading, "policy" | "roundtrip") {
                case.steps.push(Step::new());
            }
            let step = case
                .steps
                .last_mut()
                .unwrap_or_else(|| panic!("{heading} comes before any step"));
            assert!(
                step.insert((*heading).to_owned(), body.clone()).is_none(),
                "a step has {heading} twice"
            );
        }
        assert!(!case.steps.is_empty(), "the case has no step");
        case
    }
}

/// The lines that are neither blank nor comments.
pub fn entries(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .filter(|line| !line.starts_with('#'))
        .map(str::trim)
        .filter(|line| !line.is_empty())
}

fn variable(pair: &str) -> (String, String) {
    let (name, value) = pair
        .split_once('=')
        .unwrap_or_else(|| panic!("{pair} is not NAME=VALUE"));
    (name.to_owned(), value.to_owned())
}
