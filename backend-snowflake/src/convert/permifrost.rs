//! A Permifrost spec, with the privileges that version 0.15 gives for `read` and `write`.

use std::collections::BTreeSet;

use regrant_core::backend::{Dialect, Draft, KindId, Reach, Record, some_of};
use regrant_core::{Error, ErrorKind, Result};
use serde_json::json;

use super::selection::{Selection, depth, kind};
use super::{Converted, join, manage, principal};
use crate::kinds::{self, DATABASE, IMPORTED_PRIVILEGES, SCHEMA, TABLE, VIEW};
use crate::names::{Grantee, check_length};
use crate::section::Spelling;

/// Each key under `privileges` and `owns`: its kind, what `read` gives, and what `write` adds.
#[rustfmt::skip]
const LEVELS: [(&str, KindId, &str, &[&str]); 3] = [
    ("databases", DATABASE, "usage", &["monitor", "create schema"]),
    ("schemas", SCHEMA, "usage", &["monitor", "create table", "create view", "create stage", "create file format",
                                   "create sequence", "create function", "create pipe"]),
    ("tables", TABLE, "select", &["insert", "update", "delete", "truncate", "references"]),
];

/// Snowflake's reserved words. Permifrost quotes them as they are written, so that they do not fold.
const RESERVED: &str = "account all alter and any as between by case cast check column connect connection constraint \
    create cross current current_date current_time current_timestamp current_user database delete distinct drop else \
    exists false following for from full grant group gscluster having ilike in increment inner insert intersect into is \
    issue join lateral left like localtime localtimestamp minus natural not null of on or order organization qualify \
    regexp revoke right rlike row rows sample schema select set some start table tablesample then to trigger true \
    try_cast union unique update using values view when whenever where with";

/// `member_of: ["*"]` multiplies the roles, long before the core sees the draft.
const MOST_MEMBERSHIPS: usize = 250_000;

pub(super) fn write(spec: Record<'_>, draft: &mut Draft) -> Result<()> {
    let invalid = |key: &str, name: &str, why: String| {
        Error::new(
            ErrorKind::Input,
            format!("`{name}` under `{key}` cannot be converted: {why}"),
        )
        .help("correct or remove it; `permifrost spec-test` checks a spec")
    };
    let mut converter = Converter {
        spec,
        draft,
        shared: BTreeSet::new(),
        databases: BTreeSet::new(),
        memberships: 0,
    };
    type Step<'a> = fn(&mut Converter<'a>, &str, Record<'_>) -> Converted;
    let steps: [(&str, Step<'_>); 3] = [
        ("databases", Converter::database),
        ("roles", Converter::role),
        ("users", Converter::user),
    ];
    for (key, convert) in steps {
        let is_named = |entry: Record<'_>| {
            entry.0.is_object()
                && entry
                    .entries()
                    .all(|(_, body)| body.0.is_object() || body.0.is_null())
        };
        if !spec.list(key).all(is_named) {
            return Err(Error::new(
                ErrorKind::Input,
                format!("this is not a Permifrost spec, whose `{key}` lists maps of one key"),
            )
            .help("each entry looks like `- NAME: { ... }`"));
        }
        for (name, body) in entries(spec, key) {
            convert(&mut converter, name, body).map_err(|why| invalid(key, name, why))?;
        }
    }
    let Converter {
        draft, databases, ..
    } = converter;
    if draft.roles.is_empty() && draft.rules.is_empty() {
        return Ok(());
    }
    draft.keys.extend(
        (!databases.is_empty()).then(|| ("scope".to_owned(), json!({ "databases": databases }))),
    );
    draft.note(
        "Permifrost passes over unlisted users and over other kinds, such as stages, functions and the account; the plan \
         takes those from its roles until the policy gives them",
    );
    let disabled = entries(spec, "users")
        .filter(|(_, body)| body.flag("can_login") == Some(false))
        .map(|(name, _)| name);
    let disabled = some_of(disabled, usize::MAX);
    if !disabled.is_empty() {
        draft.note(format!(
            "`can_login: false` is not kept up for {disabled}; `offboarded` under `people` would be"
        ));
    }
    Ok(())
}

/// Each top-level list holds maps of one key.
fn entries<'a>(
    spec: Record<'a>,
    key: &str,
) -> impl Iterator<Item = (&'a str, Record<'a>)> + use<'a> {
    spec.list(key).flat_map(Record::entries)
}

struct Converter<'a> {
    spec: Record<'a>,
    draft: &'a mut Draft,
    shared: BTreeSet<String>,
    /// Those that the spec names. Permifrost revokes nothing in others.
    databases: BTreeSet<String>,
    memberships: usize,
}

impl Converter<'_> {
    fn database(&mut self, name: &str, body: Record<'_>) -> Converted {
        let name = part(name)?;
        self.shared.extend(body.is("shared").then(|| name.clone()));
        self.databases.insert(name);
        Ok(())
    }

    fn user(&mut self, name: &str, body: Record<'_>) -> Converted {
        self.memberships(&principal(&Grantee::User(account(name)))?, body)
    }

    fn role(&mut self, name: &str, body: Record<'_>) -> Converted {
        let who = role(name)?;
        manage(&who, self.draft);
        self.memberships(&who, body)?;
        for (key, privileges) in [
            ("warehouses", &["usage", "operate", "monitor"][..]),
            ("integrations", &["usage"]),
        ] {
            for name in body.texts(key) {
                Selection::spelled(kind(key)?, part(name)?, Reach::Existing)
                    .give(&who, privileges, false, self.draft)?;
            }
        }
        for (key, kind, read, further) in LEVELS {
            let listed = body.get("privileges").get(key);
            listed
                .texts("read")
                .into_iter()
                .try_for_each(|name| self.give(&who, kind, name, &[read]))?;
            let write = [&[read], further].concat();
            listed
                .texts("write")
                .into_iter()
                .try_for_each(|name| self.give(&who, kind, name, &write))?;
            for name in body.get("owns").texts(key) {
                let owned =
                    Selection::spelled(kind, self.path(kind, name)?.join("."), Reach::Existing);
                owned.give(&who, &["ownership"], false, self.draft)?;
            }
        }
        Ok(())
    }

    fn memberships(&mut self, member: &str, body: Record<'_>) -> Converted {
        let listed = body.get("member_of");
        let mut included = if listed.0.is_object() {
            listed.texts("include")
        } else {
            body.texts("member_of")
        };
        if included == ["*"] {
            included = entries(self.spec, "roles").map(|(name, _)| name).collect();
        }
        self.memberships += included.len();
        if self.memberships > MOST_MEMBERSHIPS {
            return Err(format!(
                "with it, the spec has more than {MOST_MEMBERSHIPS} memberships"
            ));
        }
        let excluded = listed
            .texts("exclude")
            .into_iter()
            .map(role)
            .collect::<Converted<Vec<_>>>()?;
        let is_system =
            |name: &str| Spelling.is_external(name) && Spelling.check_managed(name).is_ok();
        for outer in included
            .into_iter()
            .map(role)
            .collect::<Converted<Vec<_>>>()?
        {
            // Snowflake decides how its own roles nest.
            if outer != member
                && !excluded.contains(&outer)
                && !(is_system(member) && is_system(&outer))
            {
                join(member.to_owned(), &outer, self.draft);
            }
        }
        Ok(())
    }

    fn path(&mut self, kind: KindId, name: &str) -> Converted<Vec<String>> {
        let parts = name.split('.').map(part).collect::<Converted<Vec<_>>>()?;
        if parts.len() != depth(kind) || parts[0].contains('*') {
            return Err(format!(
                "`{name}` is not the full name of a {}",
                kinds::vocabulary().kind(kind).name
            ));
        }
        self.databases.insert(parts[0].clone());
        Ok(parts)
    }

    fn give(&mut self, who: &str, kind: KindId, name: &str, privileges: &[&str]) -> Converted {
        let parts = self.path(kind, name)?;
        let is_whole = parts.last().is_some_and(|last| last == "*");
        let mut give = |kind, name: &str, privileges: &[&str]| {
            let reach = if is_whole {
                Reach::Both
            } else {
                Reach::Existing
            };
            Selection::spelled(kind, name.to_owned(), reach)
                .give(who, privileges, false, self.draft)
        };
        if self.shared.contains(&parts[0]) {
            // A shared database is granted whole or not at all.
            return if kind == DATABASE {
                give(kind, &parts[0], &[IMPORTED_PRIVILEGES])
            } else {
                Ok(())
            };
        }
        let mut names = vec![parts.join(".")];
        // Permifrost sets the default in each schema too, where another role's would hide the database's.
        names.extend(
            (kind == TABLE && is_whole && parts[1] == "*").then(|| format!("{}.?*.*", parts[0])),
        );
        for name in &names {
            give(kind, name, privileges)?;
            if kind == TABLE && is_whole {
                give(VIEW, name, &["select"])?;
            }
        }
        Ok(())
    }
}

fn unquoted(name: &str) -> Option<&str> {
    name.strip_prefix('"')?.strip_suffix('"')
}

/// The exact name of a role or a user.
fn account(name: &str) -> String {
    let folds = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if folds {
        name.to_ascii_uppercase()
    } else {
        unquoted(name).unwrap_or(name).to_owned()
    }
}

fn role(name: &str) -> Converted<String> {
    principal(&Grantee::Role(account(name)))
}

/// One part of an object's name as a policy spells it. It folds only if it is a plain word in one case.
fn part(text: &str) -> Converted<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '*');
    let upper = text.to_ascii_uppercase();
    if text.contains('*') && text.chars().all(is_plain) {
        return Ok(upper);
    }
    let folds = text.chars().all(is_plain)
        && text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text == text.to_ascii_lowercase()
        && !RESERVED.split_whitespace().any(|word| word == text);
    let exact = if folds {
        &upper
    } else {
        unquoted(text).unwrap_or(text)
    };
    check_length(exact).map(|()| kinds::vocabulary().spell(exact).into_owned())
}
