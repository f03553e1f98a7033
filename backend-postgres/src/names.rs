//! The only place where names and values are quoted for SQL.

pub(crate) use postgres_protocol::escape::escape_identifier as quoted;
use regrant_core::backend::{ObjectId, Place, PrincipalId, State, is_unprintable, printable};

use crate::kinds::{LARGE_OBJECT, PROCEDURE};

/// The principal whose access everyone has. No role can have this name.
pub(crate) const PUBLIC: &str = "public";

/// The server cuts longer names without an error, so that two could become one.
const LONGEST: usize = 63;

pub(crate) fn check_length(name: &str) -> Result<String, String> {
    match name.len() {
        0..=LONGEST => Ok(name.to_owned()),
        length => Err(format!(
            "`{name}` is {length} bytes long, and PostgreSQL would cut it to {LONGEST}; shorten it"
        )),
    }
}

/// A name for a statement. To compare with what the server prints, use [`quoted`].
pub(crate) fn identifier(name: &str) -> String {
    visible(quoted(name))
}

/// Writes the quoted names in `sql` with Unicode escapes if one could forge a line of a script, or steer a terminal.
fn visible(sql: String) -> String {
    if !sql.contains(is_unprintable) {
        return sql;
    }
    let (mut escaped, mut is_quoted) = (String::new(), false);
    for character in sql.chars() {
        match character {
            '"' if !is_quoted && !escaped.ends_with('"') => escaped += "U&\"",
            '\\' => escaped += r"\\",
            _ if is_unprintable(character) => escaped += &format!("\\{:04X}", u32::from(character)),
            _ => escaped.push(character),
        }
        is_quoted ^= character == '"';
    }
    escaped
}

pub(crate) fn literal(text: &str) -> String {
    let literal = postgres_protocol::escape::escape_literal(text);
    let literal = literal.trim_start();
    if !literal.contains(is_unprintable) {
        return literal.to_owned();
    }
    // A literal with a backslash is in this form already, and has its backslashes doubled.
    let mut escaped = "E".to_owned();
    for character in literal.trim_start_matches('E').chars() {
        if is_unprintable(character) {
            escaped += &format!("\\u{:04X}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

pub(crate) fn role(state: &State, id: PrincipalId) -> String {
    if Some(id) == state.everyone {
        "PUBLIC".to_owned()
    } else {
        identifier(state.name(id))
    }
}

pub(crate) fn roles(state: &State, ids: &[PrincipalId]) -> String {
    ids.iter()
        .map(|&id| role(state, id))
        .collect::<Vec<_>>()
        .join(", ")
}

/// An object's full name. A routine's argument types are the server's own SQL.
pub(crate) fn object(state: &State, id: ObjectId) -> String {
    let object = state.object(id);
    let own = if object.kind == LARGE_OBJECT {
        object.name().to_owned()
    } else {
        identifier(object.name())
    };
    let schema = object
        .parent
        .filter(|_| state.kind(id).place == Place::Schema);
    match (
        schema.map(|schema| identifier(state.object(schema).name())),
        object.signature(),
    ) {
        (Some(schema), Some(signature)) => {
            // Without a mode, the list may also mean a shorter procedure's input and OUT arguments together.
            let is_shorter = |other: &str| !signature.is_empty() && other.len() < signature.len();
            let mut namesakes = state
                .named(object.parent, object.name())
                .map(|id| state.object(id));
            let is_ambiguous = namesakes
                .any(|other| other.kind == PROCEDURE && other.signature().is_some_and(is_shorter));
            format!(
                "{schema}.{own}({}{})",
                if is_ambiguous { "IN " } else { "" },
                visible(signature.to_owned())
            )
        }
        (Some(schema), None) => format!("{schema}.{own}"),
        (None, _) => own,
    }
}

pub(crate) fn objects(state: &State, ids: impl IntoIterator<Item = ObjectId>) -> String {
    ids.into_iter()
        .map(|id| object(state, id))
        .collect::<Vec<_>>()
        .join(", ")
}

/// psql's command to change database. It ends at the line's end and takes `=` for a connection string.
pub(crate) fn connect_command(database: &str) -> String {
    let value = printable(database)
        .replace('\\', "\\\\")
        .replace('\'', "\\'");
    format!(
        "\\connect -reuse-previous=on {}",
        identifier(&format!("dbname='{value}'"))
    )
}

/// The server's own spelling of an argument that is just a built-in type by another name, or an array of one.
pub(crate) fn built_in_type(argument: &str) -> Option<String> {
    let (name, brackets) = argument
        .strip_suffix("[]")
        .map_or((argument, ""), |name| (name, "[]"));
    let spelled = match name.to_ascii_lowercase().as_str() {
        "int2" => "smallint",
        "int" | "int4" => "integer",
        "int8" => "bigint",
        "float4" => "real",
        "float" | "float8" => "double precision",
        "dec" | "decimal" => "numeric",
        "bool" => "boolean",
        "char" | "bpchar" => "character",
        "varchar" => "character varying",
        "varbit" => "bit varying",
        "time" => "time without time zone",
        "timetz" => "time with time zone",
        "timestamp" => "timestamp without time zone",
        "timestamptz" => "timestamp with time zone",
        _ => return None,
    };
    Some(format!("{spelled}{brackets}"))
}

/// `text` cut at the commas that are outside double quotes and brackets.
pub(crate) fn split_list(text: &str) -> Vec<&str> {
    let (mut is_quoted, mut depth) = (false, 0);
    let is_separator = |character| {
        match character {
            '"' => is_quoted = !is_quoted,
            '(' | '[' if !is_quoted => depth += 1,
            ')' | ']' if !is_quoted => depth -= 1,
            _ => {}
        }
        character == ',' && !is_quoted && depth == 0
    };
    text.split(is_separator).map(str::trim).collect()
}

/// The schema of a type as the server prints it, unless it is built in.
pub(crate) fn schema_of_type(name: &str) -> Option<String> {
    let mut is_quoted = false;
    let is_dot = |character| {
        is_quoted ^= character == '"';
        character == '.' && !is_quoted
    };
    name.split_once(is_dot).map(|(schema, _)| unquote(schema))
}

/// What one item of a list such as `search_path` means.
pub(crate) fn unquote(item: &str) -> String {
    match item
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    {
        Some(quoted) => quoted.replace("\"\"", "\""),
        None => item.to_ascii_lowercase(),
    }
}
