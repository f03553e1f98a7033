//! Asking the server how it spells the argument types that a policy wrote.

use std::collections::{BTreeMap, BTreeSet};

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::Fetched;
use super::text::Text;
use crate::names::split_list;

/// Each of `written` that no routine in `objects` has as it stands and that the server understands, with its spelling.
pub(super) async fn resolve(
    client: &Client,
    written: impl Iterator<Item = &str>,
    objects: &[Row],
) -> Fetched<Vec<(String, String)>> {
    let mut unknown: BTreeSet<&str> = written.filter(|signature| !signature.is_empty()).collect();
    for row in objects {
        for live in row
            .try_get::<_, Option<Vec<Text>>>(6)?
            .into_iter()
            .flatten()
        {
            unknown.remove(&*live);
        }
    }
    let mut types: BTreeMap<&str, Option<String>> = BTreeMap::new();
    let mut resolved = Vec::new();
    'signatures: for signature in unknown {
        let mut spelled = Vec::new();
        for argument in split_list(signature) {
            let mut found = None;
            for (is_output, text) in readings(argument) {
                if !types.contains_key(text) {
                    types.insert(text, spell(client, text).await?);
                }
                found = types[text].clone().map(|name| (!is_output).then_some(name));
                if found.is_some() {
                    break;
                }
            }
            let Some(input) = found else {
                continue 'signatures;
            };
            spelled.extend(input);
        }
        resolved.push((signature.to_owned(), spelled.join(", ")));
    }
    Ok(resolved)
}

/// The texts that may be the type of an argument as CREATE FUNCTION has it, each with whether the argument is OUT.
/// Only the server can tell `double precision` from a name and a type.
fn readings(argument: &str) -> Vec<(bool, &str)> {
    let end = argument
        .to_ascii_lowercase()
        .find(" default ")
        .or(argument.find('='))
        .filter(|&end| argument[..end].matches('"').count().is_multiple_of(2));
    let (is_output, rest) = without_mode(argument[..end.unwrap_or(argument.len())].trim());
    let after_name = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split_once("\" "),
        None => rest.split_once(char::is_whitespace),
    };
    let named = after_name
        .map(|(_, rest)| without_mode(rest.trim()))
        .map(|(is_late_output, rest)| (is_output || is_late_output, rest));
    [(is_output, rest)].into_iter().chain(named).collect()
}

fn without_mode(text: &str) -> (bool, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or_default();
    match word.to_ascii_lowercase().as_str() {
        "out" => (true, rest.trim()),
        "in" => (false, without_mode(rest.trim()).1),
        "inout" | "variadic" => (false, rest.trim()),
        _ => (false, text),
    }
}

/// A type is looked up on the login's own search path, and under a savepoint since a bad one raises an error.
async fn spell(client: &Client, text: &str) -> Fetched<Option<String>> {
    client
        .batch_execute("SAVEPOINT spelling; SET LOCAL search_path TO DEFAULT")
        .await?;
    let found = client
        .query_typed_one(
            "SELECT pg_catalog.to_regtype($1)::pg_catalog.oid",
            &[(&text, Type::TEXT)],
        )
        .await;
    client
        .batch_execute("ROLLBACK TO spelling; RELEASE spelling")
        .await?;
    match found.and_then(|row| row.try_get::<_, Option<u32>>(0)) {
        Ok(Some(oid)) => client
            .query_typed_one("SELECT format_type($1, NULL)", &[(&oid, Type::OID)])
            .await?
            .try_get(0),
        _ => Ok(None),
    }
}
