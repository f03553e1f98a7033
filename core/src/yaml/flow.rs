//! Writing a value on one line, so that it reads back the same.

use serde_json::Value;

use crate::words::is_unprintable;

/// The words that some version of YAML takes for null or a boolean.
const KEYWORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];

/// `value` on one line.
pub(crate) fn flow(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => scalar(text),
        Value::Array(items) => {
            let items: Vec<String> = items.iter().map(flow).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(map) if !map.is_empty() => {
            let mut entries = Vec::new();
            for (key, inner) in map {
                entries.push(format!("{}: {}", scalar(key), flow(inner)));
            }
            format!("{{ {} }}", entries.join(", "))
        }
        _ => value.to_string(),
    }
}

pub(crate) fn scalar(text: &str) -> String {
    // The loader would take `${` for the start of a variable.
    let text = &text.replace("${", "$${");
    if needs_no_quotes(text) {
        return text.to_owned();
    }
    // Single quotes keep a name such as `sales."Orders"` readable, but allow no escapes.
    if text.contains(['"', '\\']) && !text.contains(needs_escape) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    format!("\"{}\"", escape(text, &['"', '\\']))
}

/// Whether every version of YAML reads `text` as itself. Editors and linters read policies too.
fn needs_no_quotes(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "_.-/@$: ".contains(c))
        && !text.ends_with([':', ' '])
        && !text.contains(": ")
        && !KEYWORDS
            .iter()
            .any(|keyword| keyword.eq_ignore_ascii_case(text))
}

/// Beside what is unprintable, YAML allows neither a byte order mark nor two non-characters.
fn needs_escape(character: char) -> bool {
    is_unprintable(character) || matches!(character, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` with YAML's escapes, and a backslash before each of the `special` characters.
pub(crate) fn escape(text: &str, special: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character == '\n' {
            escaped.push_str("\\n");
        } else if needs_escape(character) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else if special.contains(&character) {
            escaped.push('\\');
            escaped.push(character);
        } else {
            escaped.push(character);
        }
    }
    escaped
}
