//! Phrasing shared by messages.

use std::borrow::Cow;
use std::fmt::Display;

const MOST_SUGGESTIONS: usize = 3;
/// A shorter text is part of too many names for that to mean anything.
const SHORTEST_FRAGMENT: usize = 4;

/// A name that the user may have meant.
struct Suggestion<T> {
    name: T,
    distance: usize,
}

/// Up to three of `candidates` that `written` may be a typo for, nearest first.
pub fn nearest<T: AsRef<str>>(written: &str, candidates: impl IntoIterator<Item = T>) -> Vec<T> {
    let written = written.to_lowercase();
    let most_edits = (written.chars().count() / 3).clamp(1, 4);
    let mut suggestions = Vec::new();
    for name in candidates {
        if let Some(distance) = distance(&written, &name.as_ref().to_lowercase(), most_edits) {
            suggestions.push(Suggestion { name, distance });
        }
    }
    suggestions.sort_by(|a, b| (a.distance, a.name.as_ref()).cmp(&(b.distance, b.name.as_ref())));
    suggestions.dedup_by(|a, b| a.name.as_ref() == b.name.as_ref());
    suggestions.truncate(MOST_SUGGESTIONS);

    let Some(best) = suggestions.first() else {
        return Vec::new();
    };
    let furthest = best.distance + 1;
    let mut names = Vec::new();
    for suggestion in suggestions {
        if suggestion.distance <= furthest {
            names.push(suggestion.name);
        }
    }
    names
}

/// How far apart two lower-case names are, or `None` if they are not alike.
///
/// A name that contains the other, as `order_items` does `order`, ranks just after every typo.
fn distance(written: &str, candidate: &str, most_edits: usize) -> Option<usize> {
    // Comparing lengths is far cheaper than counting edits. A character takes up to four bytes.
    if candidate.len().abs_diff(written.len()) <= most_edits * 4 {
        let edits = strsim::osa_distance(written, candidate);
        if edits <= most_edits {
            return Some(edits);
        }
    }
    let are_long_enough = written.len().min(candidate.len()) >= SHORTEST_FRAGMENT;
    if are_long_enough && (candidate.contains(written) || written.contains(candidate)) {
        return Some(most_edits + 1);
    }
    None
}

/// "did you mean `a` or `b`?", if any of `candidates` is near `written`.
pub fn did_you_mean<T: AsRef<str>>(
    written: &str,
    candidates: impl IntoIterator<Item = T>,
) -> Option<String> {
    let mut quoted = Vec::new();
    for name in nearest(written, candidates) {
        quoted.push(format!("`{}`", name.as_ref()));
    }
    if quoted.is_empty() {
        return None;
    }
    Some(format!("did you mean {}?", quoted.join(" or ")))
}

/// "1 table", "2 tables".
pub fn count(number: usize, singular: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{number} {singular}{ending}")
}

/// The first `shown` of `items`, and how many are left: "a, b, c and 7 more".
pub fn some_of<T: Display>(items: impl IntoIterator<Item = T>, shown: usize) -> String {
    let mut items = items.into_iter();
    let mut first = Vec::new();
    for item in items.by_ref().take(shown) {
        first.push(item.to_string());
    }
    let listed = first.join(", ");
    match items.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

/// A hash as people see it.
pub fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// "2030-03-01 14:05:09 UTC"
pub fn time_words(time: jiff::Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// Whether a character can move the cursor, end a line or reorder the text around it.
pub fn is_unprintable(character: char) -> bool {
    // Unicode's line and paragraph separators, and its controls for the direction of writing.
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}')
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with unprintable characters written as escapes, so that a name cannot forge a line of
/// output.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}
