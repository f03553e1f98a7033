//! `groups` and `people`: persons, written once for every target.

use indexmap::IndexMap;

use crate::problems::{Problem, Problems};
use crate::source::{Span, Spanned};
use crate::words::did_you_mean;
use crate::yaml::{Fields, Key, Node};

/// Marks a name as a group's, as in `group:engineers`.
pub(crate) const GROUP_PREFIX: &str = "group:";

pub(crate) const GROUPS: Key =
    Key::texts("groups", "The people in it.").by_name("Groups of people, used as `group:NAME`.");
pub(crate) const PEOPLE: Key = Key::map("people", "One person.")
    .by_name("People whose account names differ, or who have left.");
pub(crate) const ACCOUNTS: Key = Key::text("accounts", "The account.")
    .by_name("The account's name where it differs, by target.");
const NOT_ON: Key = Key::texts("not_on", "Targets on which this person has no account.");
pub(crate) const OFFBOARDED: Key = Key::flag(
    "offboarded",
    "Takes all access away on every target, whatever the rules say.",
);

/// One entry of `people`.
struct Person {
    /// The person's account by target, where it differs from their name.
    accounts: IndexMap<String, String>,
    /// The targets on which they have no account.
    not_on: Vec<String>,
    /// Where the policy names them, if they have left.
    offboarded: Option<Span>,
}

/// The groups and the people of a policy.
#[derive(Default)]
pub(crate) struct People {
    groups: IndexMap<String, Vec<Spanned<String>>>,
    persons: IndexMap<String, Person>,
}

impl People {
    /// Reads `groups` and `people` from the top of a policy whose targets are named `targets`.
    pub fn read(top: &mut Fields<'_>, targets: &[&str]) -> Self {
        let problems = top.problems();
        let mut people = Self::default();
        for (name, node) in top.entries(GROUPS) {
            people
                .groups
                .insert(name.value.to_owned(), read_group(node, problems));
        }
        for (name, node) in top.entries(PEOPLE) {
            let person = Person::read(name.span, node, targets, problems);
            people.persons.insert(name.value.to_owned(), person);
        }
        people
    }

    /// The account that the person called `name` has on `target`, unless they are `not_on` it.
    pub fn account<'a>(&'a self, name: &'a str, target: &str) -> Option<&'a str> {
        let Some(person) = self.persons.get(name) else {
            return Some(name);
        };
        if person.not_on.iter().any(|other| other == target) {
            return None;
        }
        match person.accounts.get(target) {
            Some(account) => Some(account),
            None => Some(name),
        }
    }

    /// Those who have left, each with the place that says so.
    pub fn leavers(&self) -> impl Iterator<Item = Spanned<&str>> {
        let mut leavers = Vec::new();
        for (name, person) in &self.persons {
            if let Some(span) = person.offboarded {
                leavers.push(Spanned {
                    value: name.as_str(),
                    span,
                });
            }
        }
        leavers.into_iter()
    }

    /// Everyone whom a group or `people` names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let members = self.groups.values().flatten();
        let grouped = members.map(|member| member.value.as_str());
        self.persons.keys().map(String::as_str).chain(grouped)
    }

    fn has_left(&self, name: &str) -> bool {
        self.persons
            .get(name)
            .is_some_and(|person| person.offboarded.is_some())
    }
}

fn read_group(node: &Node, problems: &Problems) -> Vec<Spanned<String>> {
    let mut members = Vec::new();
    for member in node.texts(problems) {
        if member.value.starts_with(GROUP_PREFIX) {
            problems.error(Problem::new(
                member.span,
                "a group lists people, not other groups",
            ));
        }
        members.push(member.owned());
    }
    members
}

impl Person {
    fn read(name_span: Span, node: &Node, targets: &[&str], problems: &Problems) -> Self {
        let mut fields = node.fields("a person", problems);
        let mut person = Self {
            accounts: IndexMap::new(),
            not_on: Vec::new(),
            offboarded: None,
        };
        for (target, node) in fields.entries(ACCOUNTS) {
            check_target_exists(&target, targets, problems);
            if let Some(account) = node.text(problems) {
                person
                    .accounts
                    .insert(target.value.to_owned(), account.to_owned());
            }
        }
        for target in fields.texts(NOT_ON).unwrap_or_default() {
            check_target_exists(&target, targets, problems);
            person.not_on.push(target.value.to_owned());
        }
        if fields.boolean(OFFBOARDED) == Some(true) {
            person.offboarded = Some(name_span);
        }
        person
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

/// The policy's people, as accounts on one target.
#[derive(Clone, Copy)]
pub struct Accounts<'a> {
    pub(crate) people: &'a People,
    pub(crate) target: &'a str,
}

impl<'a> Accounts<'a> {
    /// The accounts that `text` stands for if it is `group:NAME`, without those who are offboarded
    /// or not on this target. `None` if it is not a group. An unknown group is reported.
    pub fn group(
        &self,
        text: &Spanned<&str>,
        problems: &Problems,
    ) -> Option<Vec<Spanned<&'a str>>> {
        let name = text.value.strip_prefix(GROUP_PREFIX)?.trim();
        let Some(members) = self.people.groups.get(name) else {
            self.report_unknown_group(name, text.span, problems);
            return Some(Vec::new());
        };
        let mut accounts = Vec::new();
        for member in members {
            if self.people.has_left(&member.value) {
                continue;
            }
            if let Some(account) = self.people.account(&member.value, self.target) {
                accounts.push(Spanned {
                    value: account,
                    span: member.span,
                });
            }
        }
        Some(accounts)
    }

    fn report_unknown_group(&self, name: &str, span: Span, problems: &Problems) {
        let mut problem = Problem::new(span, format!("there is no group `{name}`"))
            .help("define it under `groups`");
        if problems.has_room() {
            problem = problem.maybe_help(did_you_mean(name, self.people.groups.keys()));
        }
        problems.error(problem);
    }

    /// The accounts of those who have left. If a leaver is `not_on` this target, an account of that
    /// name here is somebody else's, and is left out.
    pub fn offboarded(&self) -> impl Iterator<Item = Spanned<&'a str>> + use<'a> {
        let mut accounts = Vec::new();
        for leaver in self.people.leavers() {
            if let Some(account) = self.people.account(leaver.value, self.target) {
                accounts.push(Spanned {
                    value: account,
                    span: leaver.span,
                });
            }
        }
        accounts.into_iter()
    }
}
