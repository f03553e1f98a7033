//! Random servers and policies, in terms simple enough to judge without the core.

use std::collections::BTreeMap;
use std::fmt::Write;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::memory::{LEVELS, Server, privileges_of};

pub const ROLES: &[&str] = &["a", "b", "c", "d", "e"];
const OPTIONS: &[&str] = &["admin", "inherit", "set"];
const BASE: &str = "
    role root login=true; role owner; role a; role b; role c; role d; role e; level wiki root none
    create database:shop owner; create schema:shop/s owner; create schema:shop/x owner; create table:shop/x/t owner
    create table:shop/s/t1 owner; create table:shop/s/t2 owner; create column:shop/s/t1/id owner
    create database:other owner; create schema:other/s owner; create table:other/s/t1 owner";
/// Weighted, so that chains of options form.
const OBJECTS: &[&str] = &[
    "table:shop/s/t1",
    "table:shop/s/t1",
    "table:shop/s/t1",
    "table:shop/s/t2",
    "table:shop/x/t",
    "table:other/s/t1",
    "column:shop/s/t1/id",
    "schema:shop/s",
    "database:shop",
    "future:shop/s/@owner",
    "future:shop/@owner",
];

/// How a rule is written, and the objects that it stands for.
pub type Selection = (&'static str, &'static [&'static str]);

const SELECTIONS: &[Selection] = &[
    ("tables: s.t1", &["table:shop/s/t1"]),
    ("tables: s.t2", &["table:shop/s/t2"]),
    ("tables: 's.*'", &["table:shop/s/t1", "table:shop/s/t2"]),
    ("tables: 's.t?', except: s.t2", &["table:shop/s/t1"]),
    ("schemas: s", &["schema:shop/s"]),
    ("databases: shop", &["database:shop"]),
    ("tables: s.t1, columns: id", &["column:shop/s/t1/id"]),
    (
        "tables: 's.*', future: true",
        &["table:shop/s/t1", "table:shop/s/t2", "future:shop/s/@owner"],
    ),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Managed,
    /// Managed, and `members` is its whole list.
    Listing,
    External,
    Undeclared,
    Spared,
    Absent,
    Offboarded,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub who: &'static str,
    pub selection: Selection,
    pub privilege: &'static str,
    pub option: bool,
    pub is_expired: bool,
}

#[derive(Clone, Debug)]
pub struct Case {
    lists_owners: bool,
    /// Those that the server refuses are passed over.
    setup: Vec<String>,
    pub standings: BTreeMap<&'static str, Standing>,
    pub grants: Vec<Rule>,
    pub revokes: Vec<Rule>,
    /// The options, by role and member.
    pub ties: BTreeMap<(&'static str, &'static str), Vec<&'static str>>,
    pub owner: Option<(&'static str, Selection)>,
    pub levels: BTreeMap<&'static str, Option<usize>>,
    pub is_exclusive: bool,
    pub is_narrow: bool,
}

fn role() -> impl Strategy<Value = &'static str> {
    select(ROLES)
}

fn grantee() -> impl Strategy<Value = &'static str> {
    prop_oneof![9 => role(), 1 => Just("public")]
}

/// A privilege or a membership that is passed along `holders`.
fn chain(start: String, holders: &[&str], option: &str, last: &str) -> Vec<String> {
    let link = |(at, holder): (usize, &&str)| {
        let by = at
            .checked_sub(1)
            .map(|at| format!("by={}", holders[at]))
            .unwrap_or_default();
        format!(
            "{start} {holder} {} {by}",
            if at + 1 == holders.len() {
                last
            } else {
                option
            }
        )
    };
    holders.iter().enumerate().map(link).collect()
}

fn commands() -> impl Strategy<Value = Vec<String>> {
    let grants = (
        select(OBJECTS),
        0..5_usize,
        vec(grantee(), 1..5),
        select(&["", "option"][..]),
    );
    let joins = (role(), vec(role(), 1..4), subsequence(OPTIONS, 0..=3));
    prop_oneof![
        8 => grants.prop_map(|(object, at, holders, last)| {
            let privileges = privileges_of(object);
            chain(format!("grant {} {object}", privileges[at / 4 % privileges.len()]), &holders, "option", last)
        }),
        4 => joins.prop_map(|(role, members, last)| chain(format!("join {role}"), &members, "admin inherit set", &last.join(" "))),
        1 => (role(), role()).prop_map(|(by, to)| vec![format!("grant select column:shop/s/t1/id {to} by={by}")]),
        1 => (select(&OBJECTS[2..6]), role()).prop_map(|(object, to)| vec![format!("own {object} {to}")]),
        1 => (role(), select(LEVELS)).prop_map(|(user, level)| vec![format!("level wiki {user} {level}")]),
        1 => (role(), select(&["login", "superuser"][..])).prop_map(|(role, key)| vec![format!("alter {role} {key}=true")]),
    ]
}

fn rule() -> impl Strategy<Value = Rule> {
    let parts = (
        grantee(),
        select(SELECTIONS),
        0..5_usize,
        prop::bool::weighted(0.3),
        prop::bool::weighted(0.15),
    );
    parts.prop_map(|(who, selection, at, option, is_expired)| {
        let privileges = privileges_of(selection.1[0]);
        Rule {
            who,
            selection,
            privilege: privileges[at / 4 % privileges.len()],
            option: option && who != "public",
            is_expired,
        }
    })
}

pub fn case() -> impl Strategy<Value = Case> {
    use Standing::*;
    let standing = select(
        &[
            Managed, Managed, Managed, Listing, Listing, External, External, Undeclared,
            Undeclared, Spared, Absent, Offboarded,
        ][..],
    );
    let parts = (
        any::<(bool, bool, bool, bool)>(),
        vec(commands(), 0..14),
        vec(standing, ROLES.len()),
        vec(rule(), 0..8),
        vec(rule(), 0..3),
        btree_map((role(), role()), subsequence(OPTIONS, 0..=3), 0..5),
        prop::option::weighted(0.3, (role(), select(&SELECTIONS[..6]))),
        btree_map(role(), prop::option::of(0..LEVELS.len()), 0..3),
    );
    parts.prop_map(
        |(flags, setup, standings, grants, revokes, ties, owner, levels)| {
            let (lists_owners, is_exclusive, is_narrow, lacks_a_role) = flags;
            let standings: BTreeMap<_, _> = ROLES.iter().copied().zip(standings).collect();
            let mut setup = setup.concat();
            if lacks_a_role && matches!(standings["e"], Managed | Listing | Absent | Offboarded) {
                setup.insert(0, "drop e".to_owned());
            }
            Case {
                lists_owners,
                setup,
                standings,
                grants,
                revokes,
                ties,
                owner,
                levels,
                is_exclusive,
                is_narrow,
            }
            .valid()
        },
    )
}

impl Case {
    pub fn standing(&self, role: &str) -> Standing {
        self.standings
            .get(role)
            .copied()
            .unwrap_or(if role == "public" {
                Standing::External
            } else {
                Standing::Undeclared
            })
    }

    pub fn is_managed(&self, role: &str) -> bool {
        matches!(self.standing(role), Standing::Managed | Standing::Listing)
    }

    fn is_declared(&self, role: &str) -> bool {
        self.is_managed(role) || self.standing(role) == Standing::External
    }

    /// Leaves out what a policy may not say.
    fn valid(mut self) -> Self {
        let all = self.clone();
        let may_stand = |role: &str| {
            !matches!(
                all.standing(role),
                Standing::Spared | Standing::Absent | Standing::Offboarded
            )
        };
        self.grants.retain(|rule| {
            all.is_declared(rule.who) || all.standing(rule.who) == Standing::Offboarded
        });
        let clashes = |revoke: &Rule, grant: &Rule| {
            (grant.who, grant.privilege) == (revoke.who, revoke.privilege)
                && grant
                    .selection
                    .1
                    .iter()
                    .any(|object| revoke.selection.1.contains(object))
        };
        self.revokes.retain(|rule| {
            all.is_declared(rule.who)
                && !rule.selection.0.contains("future")
                && !all.grants.iter().any(|grant| clashes(rule, grant))
        });
        self.ties.retain(|&(role, member), _| {
            let is_stated = all.standing(role) == Standing::Listing || all.is_declared(member);
            role != member && is_stated && may_stand(role) && may_stand(member)
        });
        self.owner = self.owner.filter(|(owner, _)| all.is_declared(owner));
        self.levels
            .retain(|user, _| all.standing(user) != Standing::Absent);
        self
    }

    pub fn server(&self) -> Server {
        let mut server = Server {
            lists_owners: self.lists_owners,
            ..Server::default()
        };
        server.script(BASE);
        self.setup
            .iter()
            .for_each(|command| drop(server.run(command)));
        server
    }

    pub fn policy(&self) -> String {
        let having = |standing| {
            ROLES
                .iter()
                .copied()
                .filter(move |role| self.standing(role) == standing)
        };
        let list = |items: Vec<String>| format!("[{}]", items.join(", "));
        let people: Vec<_> = having(Standing::Offboarded)
            .map(|name| format!("{name}: {{offboarded: true}}"))
            .collect();
        let mut text = format!(
            "version: 1\npeople: {{{}}}\nmemory:\n app:\n  created_by: owner\n",
            people.join(", ")
        );
        let (spared, schemas) = (
            list(having(Standing::Spared).map(str::to_owned).collect()),
            if self.is_narrow { ", schemas: s" } else { "" },
        );
        writeln!(
            text,
            "  scope: {{except_roles: {spared}{schemas}}}\n  roles:\n   owner: {{external: true}}"
        )
        .unwrap();
        let link = |other: &str, options: &[&str]| {
            let flags: Vec<_> = OPTIONS
                .iter()
                .map(|option| format!("{option}: {}", options.contains(option)))
                .collect();
            format!("{{role: {other}, {}}}", flags.join(", "))
        };
        for (&name, &standing) in &self.standings {
            let outer = self.ties.iter().filter(|((role, member), _)| {
                *member == name && self.standing(role) != Standing::Listing
            });
            let member_of = list(
                outer
                    .map(|((role, _), options)| link(role, options))
                    .collect(),
            );
            let inner = self.ties.iter().filter(|((role, _), _)| *role == name);
            let members = list(
                inner
                    .map(|((_, member), options)| link(member, options))
                    .collect(),
            );
            let body = match standing {
                Standing::Managed => format!("member_of: {member_of}"),
                Standing::Listing => format!("member_of: {member_of}, members: {members}"),
                Standing::External => format!("member_of: {member_of}, external: true"),
                Standing::Absent => "absent: true, reassign_to: owner".to_owned(),
                _ => continue,
            };
            writeln!(text, "   {name}: {{{body}}}").unwrap();
        }
        for (key, word, rules) in [
            ("grants", "to", &self.grants),
            ("revoke", "from", &self.revokes),
        ] {
            let rules = rules.iter().map(|Rule { who, selection, privilege, option, is_expired }| {
                let expires = if *is_expired && key == "grants" { ", expires: 2020-01-01" } else { "" };
                format!(
                    "\n   {{{word}: {who}, privileges: {privilege}, {}, grant_option: {option}{expires}}}",
                    selection.0
                )
            });
            writeln!(text, "  {key}: {}", list(rules.collect())).unwrap();
        }
        if let Some((owner, selection)) = self.owner {
            writeln!(text, "  owners: {{to: {owner}, {}}}", selection.0).unwrap();
        }
        write!(
            text,
            "  boards:\n   wiki:\n    exclusive: {}\n",
            self.is_exclusive
        )
        .unwrap();
        for (level, key) in (0..).map(Some).zip(LEVELS).chain([(None, &"none")]) {
            let users = self
                .levels
                .iter()
                .filter(|(_, wanted)| **wanted == level)
                .map(|(user, _)| (*user).to_owned());
            writeln!(text, "    {key}: {}", list(users.collect())).unwrap();
        }
        text
    }
}
