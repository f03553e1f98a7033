//! Asking the server how it spells the argument types that a policy wrote.
//!
//! A policy may write a routine's arguments as CREATE FUNCTION has them, such as
//! `id int4, OUT total numeric, note varchar DEFAULT ''`. The state has only the input types, as
//! the server spells them: `integer, character varying`.
//!
//! Only the server can tell `double precision`, which is a type, from `id int4`, which is a name
//! and a type. So each argument is tried first as a whole, and then without its first word.

use std::collections::{BTreeMap, BTreeSet};

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::QueryResult;
use super::text::Text;
use crate::names::split_list;

const FIND_TYPE: &str = include_str!("sql/database/find_type.sql");
const SPELL_TYPE: &str = include_str!("sql/database/spell_type.sql");

/// The server's spelling of each of `written` that it understands. Those that a routine among
/// `objects` has as they stand are left out.
pub(super) async fn resolve(
    client: &Client,
    written: impl Iterator<Item = &str>,
    objects: &[Row],
) -> QueryResult<BTreeMap<String, String>> {
    let mut unknown: BTreeSet<&str> = written.collect();
    unknown.remove("");
    for row in objects {
        let signatures: Option<Vec<Text>> = row.try_get("signatures")?;
        for signature in signatures.unwrap_or_default() {
            unknown.remove(&*signature);
        }
    }
    let mut speller = Speller {
        client,
        types: BTreeMap::new(),
    };
    let mut resolved = BTreeMap::new();
    for signature in unknown {
        if let Some(spelled) = speller.spell_signature(signature).await? {
            resolved.insert(signature.to_owned(), spelled);
        }
    }
    Ok(resolved)
}

/// Asks the server about types, once for each text.
struct Speller<'a> {
    client: &'a Client,
    /// The answers so far. `None` is for a text that is no type.
    types: BTreeMap<&'a str, Option<String>>,
}

impl<'a> Speller<'a> {
    /// `None` if an argument has no type that the server knows.
    async fn spell_signature(&mut self, signature: &'a str) -> QueryResult<Option<String>> {
        let mut inputs = Vec::new();
        'arguments: for argument in split_list(signature) {
            for candidate in candidates(argument) {
                if let Some(spelled) = self.spell_type(candidate.text).await? {
                    if !candidate.is_output {
                        inputs.push(spelled);
                    }
                    continue 'arguments;
                }
            }
            return Ok(None);
        }
        Ok(Some(inputs.join(", ")))
    }

    async fn spell_type(&mut self, text: &'a str) -> QueryResult<Option<String>> {
        if let Some(known) = self.types.get(text) {
            return Ok(known.clone());
        }
        let mut spelled = None;
        if let Some(oid) = find_type(self.client, text).await? {
            let row = self
                .client
                .query_typed_one(SPELL_TYPE, &[(&oid, Type::OID)])
                .await?;
            spelled = row.try_get(0)?;
        }
        self.types.insert(text, spelled.clone());
        Ok(spelled)
    }
}

/// The oid of the type that `text` means on the login's own search path.
async fn find_type(client: &Client, text: &str) -> QueryResult<Option<u32>> {
    // A text that is not even a type's name raises an error.
    client
        .batch_execute("SAVEPOINT spelling; SET LOCAL search_path TO DEFAULT")
        .await?;
    let found = client
        .query_typed_one(FIND_TYPE, &[(&text, Type::TEXT)])
        .await;
    client
        .batch_execute("ROLLBACK TO spelling; RELEASE spelling")
        .await?;
    match found {
        Ok(row) => row.try_get(0),
        Err(_) => Ok(None),
    }
}

/// A text that may be an argument's type.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub text: &'a str,
    /// Whether the argument is OUT, and so no part of the signature.
    pub is_output: bool,
}

/// What may be the type of `argument`: all of it, and then what follows its first word.
pub(super) fn candidates(argument: &str) -> Vec<Candidate<'_>> {
    let whole = without_mode(without_default(argument).trim());
    let name_and_rest = match whole.text.strip_prefix('"') {
        Some(quoted) => quoted.split_once("\" "),
        None => whole.text.split_once(char::is_whitespace),
    };
    let Some((_, rest)) = name_and_rest else {
        return vec![whole];
    };
    // The mode may also follow the name.
    let mut after_name = without_mode(rest.trim());
    after_name.is_output |= whole.is_output;
    vec![whole, after_name]
}

/// Cuts off `DEFAULT 1` or `= 1`, unless that is inside a quoted name.
fn without_default(argument: &str) -> &str {
    let keyword = argument.to_ascii_lowercase().find(" default ");
    let Some(end) = keyword.or(argument.find('=')) else {
        return argument;
    };
    let quotes = argument[..end].matches('"').count();
    if quotes.is_multiple_of(2) {
        &argument[..end]
    } else {
        argument
    }
}

/// Cuts off a leading IN, OUT, INOUT, IN OUT or VARIADIC.
fn without_mode(text: &str) -> Candidate<'_> {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or_default();
    let rest = rest.trim();
    match word.to_ascii_lowercase().as_str() {
        "out" => Candidate {
            text: rest,
            is_output: true,
        },
        "in" => Candidate {
            text: without_mode(rest).text,
            is_output: false,
        },
        "inout" | "variadic" => Candidate {
            text: rest,
            is_output: false,
        },
        _ => Candidate {
            text,
            is_output: false,
        },
    }
}
