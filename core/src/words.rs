//! Phrasing shared by messages.

use std::borrow::Cow;
use std::fmt::Display;

/// Up to three of `candidates` that `written` may be a slip for, nearest first.
pub fn nearest<T: AsRef<str>>(written: &str, candidates: impl IntoIterator<Item = T>) -> Vec<T> {
    let written = written.to_lowercase();
    let tolerance = (written.chars().count() / 3).clamp(1, 4);
    let mut near: Vec<(usize, T)> = candidates
        .into_iter()
        .filter_map(|candidate| {
            let folded = candidate.as_ref().to_lowercase();
            let contained = written.len() >= 4
                && folded.len() >= 4
                && (folded.contains(&written) || written.contains(&folded));
            let comparable = folded.len().abs_diff(written.len()) <= tolerance * 4;
            let distance = comparable
                .then(|| strsim::osa_distance(&written, &folded))
                .filter(|&edits| edits <= tolerance);
            Some((distance.or(contained.then_some(tolerance + 1))?, candidate))
        })
        .collect();
    near.sort_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())));
    near.dedup_by(|a, b| a.1.as_ref() == b.1.as_ref());
    let best = near.first().map_or(0, |(distance, _)| *distance);
    near.into_iter()
        .take_while(|(distance, _)| *distance <= best + 1)
        .take(3)
        .map(|(_, name)| name)
        .collect()
}

/// "did you mean `a` or `b`?", if any of `candidates` is near `written`.
pub fn did_you_mean<T: AsRef<str>>(
    written: &str,
    candidates: impl IntoIterator<Item = T>,
) -> Option<String> {
    let near: Vec<String> = nearest(written, candidates)
        .iter()
        .map(|name| format!("`{}`", name.as_ref()))
        .collect();
    (!near.is_empty()).then(|| format!("did you mean {}?", near.join(" or ")))
}

/// "1 table", "2 tables".
pub fn count(number: usize, singular: &str) -> String {
    format!("{number} {singular}{}", if number == 1 { "" } else { "s" })
}

/// "a, b, c and 7 more".
pub fn some_of<T: Display>(items: impl IntoIterator<Item = T>, shown: usize) -> String {
    let mut items = items.into_iter();
    let listed = items
        .by_ref()
        .take(shown)
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ");
    match items.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

/// Whether a character can move the cursor, end a line or reorder the text around it.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with unprintable characters written as escapes, so that a name cannot forge a line of output.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    text.chars()
        .map(|c| {
            if is_unprintable(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}
