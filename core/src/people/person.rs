//! One entry of `people`.

use indexmap::IndexMap;

use crate::problems::{Problem, Problems};
use crate::source::{Span, Spanned};
use crate::words::did_you_mean;
use crate::yaml::{Key, Node};

pub(crate) const PEOPLE: Key = Key::map("people", "One person.")
    .by_name("People whose account names differ, or who have left.");
pub(crate) const ACCOUNTS: Key = Key::text("accounts", "The account.")
    .by_name("The account's name where it differs, by target.");
pub(crate) const NOT_ON: Key = Key::texts("not_on", "Targets on which this person has no account.");
const OFFBOARDED: Key = Key::flag(
    "offboarded",
    "Takes all access away on every target, whatever the rules say.",
);

pub(super) struct Person {
    /// Where the policy names them.
    pub span: Span,
    /// The person's account by target, where it differs from their name.
    pub accounts: IndexMap<String, String>,
    /// The targets on which they have no account.
    not_on: Vec<String>,
    pub is_offboarded: bool,
}

impl Person {
    pub fn read(span: Span, node: &Node, targets: &[&str], problems: &Problems) -> Self {
        let mut fields = node.fields("a person", problems);
        let mut accounts = IndexMap::new();
        for (target, node) in fields.entries(ACCOUNTS) {
            check_target_exists(&target, targets, problems);
            if let Some(account) = node.text(problems) {
                accounts.insert(target.value.to_owned(), account.to_owned());
            }
        }
        let mut not_on = Vec::new();
        for target in fields.texts(NOT_ON).unwrap_or_default() {
            check_target_exists(&target, targets, problems);
            not_on.push(target.value.to_owned());
        }
        Self {
            span,
            accounts,
            not_on,
            is_offboarded: fields.is_on(OFFBOARDED),
        }
    }

    pub fn is_on(&self, target: &str) -> bool {
        !self.not_on.iter().any(|other| other == target)
    }
}

fn check_target_exists(target: &Spanned<&str>, targets: &[&str], problems: &Problems) {
    if !targets.contains(&target.value) {
        let problem = Problem::new(
            target.span,
            format!("there is no target `{}`", target.value),
        );
        problems.error(problem.maybe_help(did_you_mean(target.value, targets)));
    }
}
