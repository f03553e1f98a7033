//! Names and strings as they stand in a statement. All quoting for SQL is here.

use regrant_core::backend::{ObjectId, State};

/// An identifier in SQL. It is always quoted, so that neither case nor reserved words matter.
pub(crate) fn identifier(part: &str) -> String {
    format!("\"{}\"", part.replace('"', "\"\""))
}

/// A string in SQL, where a backslash is an escape. The result stays on one line.
pub(crate) fn literal(text: &str) -> String {
    let mut literal = String::from('\'');
    for character in text.chars() {
        match character {
            '\\' => literal.push_str("\\\\"),
            '\'' => literal.push_str("''"),
            '\n' => literal.push_str("\\n"),
            '\r' => literal.push_str("\\r"),
            other => literal.push(other),
        }
    }
    literal.push('\'');
    literal
}

/// A dotted name in SQL, such as `"SALES"."MART"`.
pub(crate) fn qualified<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let identifiers: Vec<String> = parts.into_iter().map(identifier).collect();
    identifiers.join(".")
}

/// An existing object's full name in SQL, with its argument types if it is a routine.
pub(crate) fn object(state: &State, id: ObjectId) -> String {
    let mut parts = Vec::new();
    for level in state.self_and_containers(id) {
        parts.push(state.object(level).name());
    }
    parts.reverse();
    let name = qualified(parts);
    match state.object(id).signature() {
        Some(signature) => format!("{name}({signature})"),
        None => name,
    }
}
