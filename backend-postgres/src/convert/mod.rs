//! From other tools' states and specs to the section that gives the same access.

mod id;
mod kubernetes;
mod pgroles;
mod pgroles_mode;
mod terraform;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::DateTime;
use regrant_core::Result;
use regrant_core::backend::{
    Dialect, Draft, DraftRule, Foreign, KindId, Record, Vocabulary, can_name,
};
use serde_json::{Map, Value, json};

use crate::kinds::{self, COLUMN};
use crate::names::{PUBLIC, check_length};
use crate::providers;
use crate::section::Spelling;

/// A part of a conversion, or why it cannot be made.
type Converted<T = ()> = std::result::Result<T, String>;

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| kinds::vocabulary(u32::MAX));

pub(crate) fn write(foreign: &Foreign<'_>, draft: &mut Draft) -> Result<()> {
    draft.connection = Some(|target| {
        let word = |c: char| {
            if c.is_ascii_alphanumeric() {
                c.to_ascii_uppercase()
            } else {
                '_'
            }
        };
        (
            "url_env",
            format!(
                "DATABASE_URL_{}",
                target.chars().map(word).collect::<String>()
            ),
        )
    });
    match foreign {
        Foreign::Resources(resources) => terraform::write(resources, draft)?,
        Foreign::Id(id) => id::write(id, draft)?,
        Foreign::Spec("pgroles", manifest) => pgroles::write(*manifest, draft)?,
        Foreign::Documents("pgroles", documents) => {
            pgroles::write_resource(
                kubernetes::policy_spec(documents.iter().map(Record))?,
                draft,
            )?;
        }
        _ => {}
    }
    declare_providers_roles(draft);
    Ok(())
}

/// A role such as `anon` is built in only on its provider's servers, and a conversion does not know the server.
fn declare_providers_roles(draft: &mut Draft) {
    for rule in &draft.rules {
        if providers::is_reserved(&rule.who, |_| true) {
            draft.roles.entry(rule.who.clone()).or_default();
        }
    }
}

/// A role that a tool quotes, so that its name is exact.
fn role(name: &str) -> Converted<&str> {
    match can_name(&Spelling, name) && name != PUBLIC && Spelling.check_managed(name).is_ok() {
        true => Ok(name),
        false => Err(format!("a policy cannot name a role `{name}`")),
    }
}

/// One exact part of a name, as a policy spells it.
fn part(name: &str) -> Converted<String> {
    check_length(name).map(|name| VOCABULARY.spell(&name).into_owned())
}

/// An object in `schema`. A routine's arguments, if any, are SQL.
fn inside(schema: &str, name: &str, is_routine: bool) -> Converted<String> {
    let split = name
        .strip_suffix(')')
        .and_then(|rest| rest.split_once('('))
        .filter(|_| is_routine);
    match split {
        Some((own, arguments)) if !own.is_empty() => Ok(format!(
            "{}.{}({})",
            part(schema)?,
            part(own)?,
            Spelling.signature(arguments)?
        )),
        _ => Ok(format!("{}.{}", part(schema)?, part(name)?)),
    }
}

/// The pattern for all that `schema` holds.
fn all_in(schema: &str) -> Converted<String> {
    Ok(format!("{}.*", part(schema)?))
}

/// A rule for the objects that `names` find under `key`, or for some `columns` of them.
fn rule(
    who: &str,
    words: &[&str],
    key: &'static str,
    names: Vec<String>,
    columns: &[&str],
) -> Converted<DraftRule> {
    let kind = if columns.is_empty() {
        kind_under(key)
    } else {
        Some(COLUMN)
    };
    let privilege = |word: &&str| {
        let known = kind.and_then(|kind| VOCABULARY.privilege(kind, word));
        known.ok_or_else(|| format!("`{word}` is not a privilege on these objects"))
    };
    let mut rule = DraftRule::new(
        who,
        words.iter().map(privilege).collect::<Converted<_>>()?,
        key,
        names,
    );
    rule.columns = columns
        .iter()
        .map(|column| part(column))
        .collect::<Converted<_>>()?;
    Ok(rule)
}

fn kind_under(key: &str) -> Option<KindId> {
    VOCABULARY
        .selectors
        .iter()
        .find(|selector| selector.key == key)
        .map(|selector| selector.kinds[0])
}

/// The key and the pattern for the future objects of a type, in one schema or in the whole database.
fn future(object_type: &str, schema: Option<&str>) -> Converted<(&'static str, Vec<String>)> {
    let key = match object_type {
        "table" | "view" | "materialized_view" => "tables",
        "sequence" => "sequences",
        "function" | "routine" => "functions",
        "type" => "types",
        "schema" if schema.is_none() => return Ok(("schemas", vec!["*".to_owned()])),
        other => return Err(format!("there are no defaults of the type `{other}` there")),
    };
    Ok((key, vec![schema.map_or(Ok("*.*".to_owned()), all_in)?]))
}

/// A role's keys. `names` are the tool's words for `createdb`, `createrole`, `bypassrls` and `valid_until`.
fn attributes(record: Record<'_>, names: [&str; 4]) -> Converted<Map<String, Value>> {
    let [createdb, createrole, bypassrls, valid_until] = names;
    let mut keys = Map::from_iter([("login".to_owned(), json!(record.is("login")))]);
    let flags = [
        ("superuser", "superuser"),
        ("createdb", createdb),
        ("createrole", createrole),
        ("replication", "replication"),
        ("bypassrls", bypassrls),
    ];
    keys.extend(
        flags
            .into_iter()
            .filter(|(_, theirs)| record.is(theirs))
            .map(|(key, _)| (key.to_owned(), json!(true))),
    );
    keys.extend(
        (record.flag("inherit") == Some(false)).then(|| ("inherit".to_owned(), json!(false))),
    );
    let limit = record
        .number("connection_limit")
        .and_then(|limit| i32::try_from(limit).ok());
    keys.extend(
        limit
            .filter(|&limit| limit >= 0)
            .map(|limit| ("connection_limit".to_owned(), json!(limit))),
    );
    let never = |end: &&str| {
        ["infinity", "null"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(end))
    };
    if let Some(end) = record.text(valid_until).filter(|end| !never(end)) {
        let spelled = match end.parse::<Timestamp>() {
            Ok(time) => format!("{time:.0}"),
            Err(_) if end == "-infinity" || end.parse::<DateTime>().is_ok() => end.to_owned(),
            Err(_) => {
                return Err(format!(
                    "its `{valid_until}` is not a date or a time in ISO 8601"
                ));
            }
        };
        keys.insert("valid_until".to_owned(), json!(spelled));
    }
    Ok(keys)
}

/// The options of a membership that are not the default.
fn options(admin: bool, inherit: Option<bool>) -> BTreeMap<&'static str, bool> {
    admin
        .then_some(("admin", true))
        .into_iter()
        .chain(inherit.map(|on| ("inherit", on)))
        .collect()
}

/// An empty set leaves that key to its default.
fn set_scope(databases: BTreeSet<String>, schemas: BTreeSet<String>, draft: &mut Draft) {
    let stated = [("databases", databases), ("schemas", schemas)]
        .into_iter()
        .filter(|(_, names)| !names.is_empty());
    let scope: Map<_, _> = stated
        .map(|(key, names)| (key.to_owned(), json!(names)))
        .collect();
    draft
        .keys
        .extend((!scope.is_empty()).then(|| ("scope".to_owned(), scope.into())));
}
