//! What the text of one cell means.

use regrant_core::backend::is_unprintable;
use unicode_normalization::UnicodeNormalization;

/// What people put between several values in one cell.
pub(super) const LIST_SEPARATORS: [char; 7] = [';', ',', '|', '/', '\t', '\n', '\r'];

/// What a row of sums starts with.
const TOTAL_WORDS: [&str; 10] = [
    "total",
    "totals",
    "subtotal",
    "grand total",
    "count",
    "headcount",
    "sum",
    "summe",
    "gesamt",
    "totaal",
];
/// What exports write for no value.
const PLACEHOLDERS: [&str; 7] = ["-", "--", "?", "n/a", "null", "\\n", "(blank)"];

/// Without the spaces and the invisible marks at its ends.
pub(super) fn trim(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || is_invisible(c))
}

fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}'
    )
}

/// The form in which headers, groups and statuses are compared. Case, spacing, the way that an
/// accent is encoded, and the quotes and dashes that an editor curls make no difference.
pub(super) fn fold(cell: &str) -> String {
    if cell.bytes().all(|byte| byte.is_ascii_graphic()) {
        return cell.to_ascii_lowercase();
    }
    let mut plain = String::with_capacity(cell.len());
    for character in cell.nfkc() {
        match character {
            '\u{2018}' | '\u{2019}' => plain.push('\''),
            '\u{201c}' | '\u{201d}' => plain.push('"'),
            '\u{2010}'..='\u{2015}' => plain.push('-'),
            _ if is_invisible(character) => {}
            _ => plain.push(character),
        }
    }
    let words: Vec<&str> = plain.split_whitespace().collect();
    words.join(" ").to_lowercase()
}

/// The letters and digits of a folded text, so that `r&d` and `r & d` come to the same.
pub(super) fn letters(folded: &str) -> String {
    folded.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Such as `Total`, `Total: 12` or `Total rows`.
pub(super) fn is_total(cell: &str) -> bool {
    let folded = fold(cell);
    for word in TOTAL_WORDS {
        if let Some(rest) = folded.strip_prefix(word)
            && (rest.is_empty() || rest.starts_with([' ', ':']))
        {
            return true;
        }
    }
    false
}

/// Such as `#N/A`, `#REF!` or `=B2`, which a spreadsheet saves where a value should be.
pub(super) fn is_failed_formula(cell: &str) -> bool {
    let is_error = cell.starts_with('#') && (cell.ends_with(['!', '?', '#']) || cell == "#N/A");
    is_error || cell.starts_with('=')
}

/// The name in a cell that is not blank, or what is wrong with it.
pub(super) fn name(cell: &str) -> Result<String, &'static str> {
    if cell.contains(is_unprintable) || cell.contains(is_invisible) || cell.contains('\u{fffd}') {
        return Err("holds a line break or an unprintable character");
    }
    if is_failed_formula(cell) || cell.starts_with(['\'', '"']) {
        return Err("is a spreadsheet's formula, error or quoting");
    }
    if is_rounded_number(cell) || is_date(cell) {
        return Err("looks like something that a spreadsheet took for a number or a date");
    }
    let folded = fold(cell);
    if PLACEHOLDERS.contains(&folded.as_str()) || (is_total(cell) && folded.contains("total")) {
        return Err("does not look like a person's");
    }
    if is_list_of_names(cell) {
        return Err("looks like several names");
    }
    Ok(cell.nfc().collect())
}

/// Such as `1.23E+11` or `1042.0`.
fn is_rounded_number(cell: &str) -> bool {
    let number = cell.replace(',', ".");
    cell.starts_with(|c: char| c.is_ascii_digit())
        && number.contains(['.', '+'])
        && number.parse::<f64>().is_ok()
}

/// Such as `01-Mar` or `3/1/2027`, which a spreadsheet makes of the login `mar01`.
fn is_date(cell: &str) -> bool {
    const MONTHS: [&str; 12] = [
        "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
    ];
    let is_number = |part: &str| (1..=4).contains(&part.len()) && part.parse::<u16>().is_ok();
    let is_month = |part: &str| MONTHS.iter().any(|month| part.eq_ignore_ascii_case(month));
    let parts: Vec<&str> = cell.split(['-', '/', '.']).collect();
    match parts[..] {
        [day, month] if is_number(day) => is_month(month),
        // In lower case it may well be a login.
        [month, year] => {
            is_month(month) && month.starts_with(char::is_uppercase) && is_number(year)
        }
        [first, second, third] => {
            is_number(first) && (is_number(second) || is_month(second)) && is_number(third)
        }
        _ => false,
    }
}

fn is_list_of_names(cell: &str) -> bool {
    let is_login = |piece: &str| {
        let is_usual = |c: char| c.is_alphanumeric() || matches!(c, '.' | '_' | '-' | '@');
        piece.trim().chars().all(is_usual)
    };
    let separators = [';', ',', '|'];
    cell.contains(separators) && cell.split(separators).all(is_login)
}
