//! Help for YAML's own traps.
//!
//! Names in a policy use characters that mean something else to YAML, such as `*`, `{` and `,`.
//! These functions guess what the user meant, and say what to type instead.

use super::Entry;
use crate::problems::{MASKED_BYTES, mask_secrets};
use crate::words::did_you_mean;

/// Help for a key that is none of the `known` ones.
pub(super) fn for_unknown_key(entry: &Entry, known: &[&str]) -> String {
    if entry.key.contains(':') {
        return "put a space after the colon".to_owned();
    }
    if let Some(suggestion) = did_you_mean(&entry.key, known) {
        return suggestion;
    }
    if !entry.node.is_empty() {
        return format!("the keys here are {}", known.join(", "));
    }
    // In `{ tables: a, b }` the comma ends the value, and YAML takes `b` for a key with none.
    if entry.key.ends_with(')') {
        "YAML splits a signature at its commas; put it in quotes".to_owned()
    } else {
        "if this belongs to the value before it, put the list in brackets: `[a, b]`".to_owned()
    }
}

/// Help for a map that was probably meant as a name, such as `group: eng` or `{schema}`.
pub(super) fn for_unexpected_map(entries: &[Entry]) -> Option<String> {
    let [Entry { key, node, .. }] = entries else {
        return None;
    };
    match key.as_str() {
        "group" | "user" | "share" | "app" => {
            let name = node.as_text()?;
            Some(format!(
                "YAML reads a colon and a space as a map; write `{key}:{name}` without the space"
            ))
        }
        "schema" | "database" => Some(format!("put a name with `{{{key}}}` in quotes")),
        _ => None,
    }
}

/// Help for a syntax error at `offset` in `text`.
pub(super) fn for_syntax_error(text: &str, offset: usize) -> Option<String> {
    let line_start = match text.get(..offset)?.rfind('\n') {
        Some(line_break) => line_break + 1,
        None => 0,
    };
    let line = text[line_start..].lines().next()?;
    // In a whole file on one line, the word that is found would hardly be the cause.
    if line.len() > MASKED_BYTES {
        return None;
    }
    let line = mask_secrets(line);

    // The parser often trips only on the line after the cause.
    let line_above = text[..line_start].lines().rfind(|line| !line.is_empty());
    if has_false_space(&line) || line_above.is_some_and(has_false_space) {
        return Some(
            "this line or the one above has a no-break or invisible space; type it again"
                .to_owned(),
        );
    }
    if line.starts_with("```") {
        return Some("remove the Markdown fence around the policy".to_owned());
    }
    if let Some(word) = find_word(&line, looks_like_alias) {
        return Some(format!(
            "YAML reads a leading `*` as an alias of an anchor above; \
             for a pattern, write \"{word}\""
        ));
    }
    if let Some(word) = find_word(&line, has_unquoted_placeholder) {
        return Some(format!("YAML reads braces as a map; write \"{word}\""));
    }
    if let Some(word) = find_word(&line, starts_with_quoted_part) {
        return Some(format!(
            "YAML takes the first double quotes for its own; write '{word}'"
        ));
    }
    if line.trim_start_matches(' ').starts_with('\t') {
        return Some("indent with spaces: YAML does not allow tabs there".to_owned());
    }
    if line.contains("[]") && line.contains('(') {
        return Some("put a signature in quotes, as in \"api.f(int[])\"".to_owned());
    }
    None
}

fn find_word(line: &str, matches: fn(&str) -> bool) -> Option<&str> {
    for word in line.split([' ', ',', '[', ']']) {
        let word = word.trim_end_matches(':');
        if matches(word) {
            return Some(word);
        }
    }
    None
}

/// As `*.orders` does. A masked secret starts with several stars.
fn looks_like_alias(word: &str) -> bool {
    word.starts_with('*') && !word.starts_with("**")
}

/// As `{schema}_reader` and `svc_${env}` have.
fn has_unquoted_placeholder(word: &str) -> bool {
    let has_braces = ["{schema}", "{database}", "${"].map(|text| word.contains(text));
    !word.starts_with(['"', '\'']) && has_braces.contains(&true)
}

/// As `"Sales".orders` does.
fn starts_with_quoted_part(word: &str) -> bool {
    word.starts_with('"') && word[1..].contains("\".")
}

/// Whether a character looks like a space or like nothing, while YAML takes it for part of a name.
/// Such characters come along with text from a web page or a chat.
fn is_false_space(character: char) -> bool {
    (character.is_whitespace() && !character.is_ascii())
        || matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// Whether a false space stands where its writer meant indentation or a separator.
pub(super) fn has_false_space(text: &str) -> bool {
    for (index, _) in text.match_indices(is_false_space) {
        if index == 0 || text[..index].ends_with([':', '-']) {
            return true;
        }
    }
    text.ends_with(is_false_space)
}
