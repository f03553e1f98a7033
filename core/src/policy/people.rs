//! `groups` and `people`: persons, written once for every target.

use indexmap::IndexMap;

use crate::problems::{Problem, Problems};
use crate::source::{Span, Spanned};
use crate::words::did_you_mean;
use crate::yaml::{Fields, Node};

#[derive(Default)]
struct Person {
    accounts: IndexMap<String, Spanned<String>>,
    not_on: Vec<String>,
    offboarded: Option<Span>,
}

#[derive(Default)]
pub(crate) struct People {
    groups: IndexMap<String, Vec<Spanned<String>>>,
    persons: IndexMap<String, Person>,
}

fn owned(text: Spanned<&str>) -> Spanned<String> {
    Spanned {
        value: text.value.to_owned(),
        span: text.span,
    }
}

impl People {
    pub fn read(top: &mut Fields<'_>, targets: &[&str]) -> Self {
        let problems = top.problems();
        let mut people = Self::default();
        for (name, node) in top
            .get("groups")
            .into_iter()
            .flat_map(|groups| groups.entries(problems))
        {
            let members = node.texts(problems);
            for nested in members
                .iter()
                .filter(|member| member.value.starts_with("group:"))
            {
                problems.error(Problem::new(
                    nested.span,
                    "a group lists people, not other groups",
                ));
            }
            people.groups.insert(
                name.value.to_owned(),
                members.into_iter().map(owned).collect(),
            );
        }
        for (name, node) in top
            .get("people")
            .into_iter()
            .flat_map(|persons| persons.entries(problems))
        {
            people.persons.insert(
                name.value.to_owned(),
                Person::read(name.span, node, targets, problems),
            );
        }
        people
    }

    /// The account that `person` has on `target`, unless they are `not_on` it.
    pub fn account<'a>(&'a self, person: &'a str, target: &str) -> Option<&'a str> {
        match self.persons.get(person) {
            Some(known) if known.not_on.iter().any(|name| name == target) => None,
            Some(known) => Some(
                known
                    .accounts
                    .get(target)
                    .map_or(person, |account| &account.value),
            ),
            None => Some(person),
        }
    }

    /// Those who have left, each with the place that says so.
    pub fn leavers(&self) -> impl Iterator<Item = Spanned<&str>> {
        self.persons.iter().filter_map(|(name, person)| {
            Some(Spanned {
                value: name.as_str(),
                span: person.offboarded?,
            })
        })
    }

    /// Everyone whom a group or `people` names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let grouped = self
            .groups
            .values()
            .flatten()
            .map(|member| member.value.as_str());
        self.persons.keys().map(String::as_str).chain(grouped)
    }
}

impl Person {
    fn read(name: Span, node: &Node, targets: &[&str], problems: &Problems) -> Self {
        let known_target = |target: &Spanned<&str>| {
            if !targets.contains(&target.value) {
                let problem = Problem::new(
                    target.span,
                    format!("there is no target `{}`", target.value),
                );
                problems.error(problem.maybe_help(did_you_mean(target.value, targets)));
            }
            target.value.to_owned()
        };
        let mut fields = node.fields("a person", problems);
        let accounts = fields
            .get("accounts")
            .into_iter()
            .flat_map(|accounts| accounts.entries(problems));
        let account = |node: &Node| {
            Some(Spanned {
                value: node.text(problems)?.to_owned(),
                span: node.span(),
            })
        };
        Self {
            accounts: accounts
                .filter_map(|(target, node)| Some((known_target(&target), account(node)?)))
                .collect(),
            not_on: fields
                .texts("not_on")
                .iter()
                .flatten()
                .map(known_target)
                .collect(),
            offboarded: fields
                .boolean("offboarded")
                .unwrap_or(false)
                .then_some(name),
        }
    }
}

/// The policy's people, as accounts on one target.
#[derive(Clone, Copy)]
pub struct Accounts<'a> {
    pub(crate) people: &'a People,
    pub(crate) target: &'a str,
}

impl<'a> Accounts<'a> {
    /// The accounts that `text` stands for if it is `group:NAME`, without those who are offboarded or not on this
    /// target. `None` if it is not a group. An unknown group is reported.
    pub fn group(
        &self,
        text: &Spanned<&str>,
        problems: &Problems,
    ) -> Option<Vec<Spanned<&'a str>>> {
        let name = text.value.strip_prefix("group:")?.trim();
        let Some(members) = self.people.groups.get(name) else {
            let near = if problems.has_room() {
                did_you_mean(name, self.people.groups.keys())
            } else {
                None
            };
            let help = near.unwrap_or("define it under `groups`".to_owned());
            problems
                .error(Problem::new(text.span, format!("there is no group `{name}`")).help(help));
            return Some(Vec::new());
        };
        let is_here = |name: &str| {
            self.people
                .persons
                .get(name)
                .is_none_or(|person| person.offboarded.is_none())
        };
        let accounts = members
            .iter()
            .filter(|member| is_here(&member.value))
            .filter_map(|member| {
                Some(Spanned {
                    value: self.people.account(&member.value, self.target)?,
                    span: member.span,
                })
            });
        Some(accounts.collect())
    }

    /// The accounts of those who have left. An account that is `not_on` this target is somebody else's.
    pub fn offboarded(&self) -> impl Iterator<Item = Spanned<&'a str>> + use<'a> {
        let Self { people, target } = *self;
        people.persons.iter().filter_map(move |(name, person)| {
            Some(Spanned {
                span: person.offboarded?,
                value: people.account(name, target)?,
            })
        })
    }
}
