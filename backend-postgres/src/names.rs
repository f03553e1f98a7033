//! The only place where names and values are quoted for SQL, and where the server's quoting is
//! read.

pub(crate) use postgres_protocol::escape::escape_identifier as quoted;
use regrant_core::backend::{ObjectId, Place, PrincipalId, State, is_unprintable, printable};

use crate::kinds::{LARGE_OBJECT, PROCEDURE, SCHEMA};

/// The principal whose access everyone has. No role can have this name.
pub(crate) const PUBLIC: &str = "public";

/// The server cuts longer names without an error, so that two could become one.
const MAX_NAME_BYTES: usize = 63;

/// The name, or the reason why the server cannot hold it.
pub(crate) fn check_length(name: &str) -> Result<String, String> {
    let length = name.len();
    if length > MAX_NAME_BYTES {
        return Err(format!(
            "`{name}` is {length} bytes long, and PostgreSQL would cut it to {MAX_NAME_BYTES}; \
             shorten it"
        ));
    }
    Ok(name.to_owned())
}

/// A name for a statement. To compare with what the server prints, use [`quoted`].
pub(crate) fn identifier(name: &str) -> String {
    escape_unprintable(quoted(name))
}

/// Writes the quoted names in `sql` with Unicode escapes if one could forge a line of a script, or
/// steer a terminal.
///
/// A name with a line break between `a` and `b` becomes `U&"a\000Ab"`.
fn escape_unprintable(sql: String) -> String {
    if !sql.contains(is_unprintable) {
        return sql;
    }
    let mut escaped = String::new();
    let mut is_quoted = false;
    for character in sql.chars() {
        match character {
            // A quote right after another is a doubled one inside a name, and opens no new name.
            '"' if !is_quoted && !escaped.ends_with('"') => escaped += "U&\"",
            '\\' => escaped += r"\\",
            _ if is_unprintable(character) => escaped += &format!("\\{:04X}", u32::from(character)),
            _ => escaped.push(character),
        }
        if character == '"' {
            is_quoted = !is_quoted;
        }
    }
    escaped
}

/// A string constant. Characters that cannot be shown are written as escapes, as in `E'a\u000Ab'`.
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

/// A role's quoted name, or the keyword PUBLIC.
pub(crate) fn role(state: &State, id: PrincipalId) -> String {
    if Some(id) == state.everyone {
        "PUBLIC".to_owned()
    } else {
        identifier(state.name(id))
    }
}

pub(crate) fn roles(state: &State, ids: &[PrincipalId]) -> String {
    let names: Vec<String> = ids.iter().map(|&id| role(state, id)).collect();
    names.join(", ")
}

/// An object's full name. A routine's argument types are the server's own SQL.
pub(crate) fn object(state: &State, id: ObjectId) -> String {
    let object = state.object(id);
    // A large object's name is its number.
    let name = if object.kind == LARGE_OBJECT {
        object.name().to_owned()
    } else {
        identifier(object.name())
    };
    let schema = match object.parent {
        Some(schema) if state.kind(id).place == Place::In(SCHEMA) => {
            identifier(state.object(schema).name())
        }
        _ => return name,
    };
    let Some(signature) = object.signature() else {
        return format!("{schema}.{name}");
    };
    let mode = if has_shorter_procedure(state, id, signature) {
        "IN "
    } else {
        ""
    };
    let arguments = escape_unprintable(signature.to_owned());
    format!("{schema}.{name}({mode}{arguments})")
}

/// Whether a procedure of the same name has a shorter list of input arguments than this routine.
///
/// If no argument has a mode, the server also matches the list against input and OUT arguments
/// together. So `p(integer, integer)` may also mean `p(IN integer, OUT integer)`, and it takes
/// `p(IN integer, integer)` to rule that out.
fn has_shorter_procedure(state: &State, id: ObjectId, signature: &str) -> bool {
    let routine = state.object(id);
    for overload in state.named(routine.parent, routine.name()) {
        let overload = state.object(overload);
        if overload.kind == PROCEDURE
            && let Some(other_signature) = overload.signature()
            && other_signature.len() < signature.len()
        {
            return true;
        }
    }
    false
}

pub(crate) fn objects(state: &State, ids: impl IntoIterator<Item = ObjectId>) -> String {
    let names: Vec<String> = ids.into_iter().map(|id| object(state, id)).collect();
    names.join(", ")
}

/// psql's command to change database.
///
/// The command ends at the line's end, so the name must be printable. psql takes a name with `=` in
/// it for a connection string, so every name is given as one.
pub(crate) fn connect_command(database: &str) -> String {
    let value = printable(database)
        .replace('\\', "\\\\")
        .replace('\'', "\\'");
    let argument = identifier(&format!("dbname='{value}'"));
    format!("\\connect -reuse-previous=on {argument}")
}

/// The server's own spelling of an argument that is just a built-in type by another name, or an
/// array of one. For `int4[]` that is `integer[]`.
pub(crate) fn built_in_type(argument: &str) -> Option<String> {
    let name = argument.strip_suffix("[]").unwrap_or(argument);
    let brackets = &argument[name.len()..];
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
    let mut items = Vec::new();
    let mut item_start = 0;
    let mut is_quoted = false;
    let mut depth = 0;
    for (index, character) in text.char_indices() {
        match character {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            ',' if depth == 0 => {
                items.push(text[item_start..index].trim());
                item_start = index + 1;
            }
            _ => {}
        }
    }
    items.push(text[item_start..].trim());
    items
}

/// The schema in a type's name as the server prints it. A built-in type has none.
pub(crate) fn schema_of_type(name: &str) -> Option<String> {
    let (schema, _) = split_first_part(name)?;
    Some(schema)
}

/// The name before the first dot that is outside double quotes, and the text after that dot.
pub(crate) fn split_first_part(name: &str) -> Option<(String, &str)> {
    let mut is_quoted = false;
    for (index, character) in name.char_indices() {
        match character {
            '"' => is_quoted = !is_quoted,
            '.' if !is_quoted => return Some((unquote(&name[..index]), &name[index + 1..])),
            _ => {}
        }
    }
    None
}

/// The name that one item of a list such as `search_path` means: `"My"` is `My`, and `My` is `my`.
pub(crate) fn unquote(item: &str) -> String {
    if let Some(rest) = item.strip_prefix('"')
        && let Some(inner) = rest.strip_suffix('"')
    {
        return inner.replace("\"\"", "\"");
    }
    item.to_ascii_lowercase()
}

/// The reverse of [`unquote`].
pub(crate) fn quoted_if_needed(name: &str) -> String {
    let is_plain = |character| matches!(character, 'a'..='z' | '0'..='9' | '_');
    if !name.is_empty() && name.chars().all(is_plain) {
        name.to_owned()
    } else {
        quoted(name)
    }
}

/// The one database that a policy writes as `text`, which folds unless it is in double quotes.
pub(crate) fn parse_database(text: &str) -> Result<String, String> {
    let text = text.trim();
    let name = unquote(text);
    let is_bare = !text.contains(['"', '.', '*', '?']);
    if name.is_empty() || !(is_bare || quoted(&name) == text) {
        return Err(format!("`{text}` is not the exact name of a database"));
    }
    check_length(&name)
}
