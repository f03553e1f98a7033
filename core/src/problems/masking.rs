//! Hiding secrets in a line that an error quotes.
//!
//! A policy should hold no secret, but the line that wrongly does is the very one that gets quoted.

use std::ops::Range;

/// What the key of a secret ends in.
const SECRET_KEYS: [&str; 8] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "private_key",
    // The wrong half of a key pair is easily pasted.
    "public_key",
    "public_key_2",
];

/// `line` with stars for each secret. It keeps its length in bytes, so that underlines stay in
/// place.
pub(crate) fn mask_secrets(line: &str) -> String {
    let lower = line.to_ascii_lowercase();
    let mut is_hidden = vec![false; line.len()];

    let mut word_start = 0;
    for word in lower.split_inclusive(char::is_whitespace) {
        if let Some(password) = password_in_url(word) {
            is_hidden[word_start..][password].fill(true);
        }
        word_start += word.len();
    }
    // Where a value ends cannot be told in a line with a mistake, so all the rest is hidden.
    for key in SECRET_KEYS {
        if let Some(start) = start_of_secret(&lower, key) {
            is_hidden[start..].fill(true);
        }
    }

    let mut masked = String::with_capacity(line.len());
    for (offset, character) in line.char_indices() {
        if is_hidden[offset] {
            masked.extend(std::iter::repeat_n('*', character.len_utf8()));
        } else {
            masked.push(character);
        }
    }
    masked
}

/// It runs to the last `@`, and so covers any later URL in the same word.
fn password_in_url(word: &str) -> Option<Range<usize>> {
    let authority = word.find("://")? + "://".len();
    let colon = authority + word[authority..].find(':')?;
    let at_sign = word.rfind('@')?;
    (colon < at_sign).then_some(colon + 1..at_sign)
}

/// Where the first value of `key` starts. That of `key_env` is a secret only if it is no variable.
fn start_of_secret(line: &str, key: &str) -> Option<usize> {
    for (offset, _) in line.match_indices(key) {
        let rest = &line[offset + key.len()..];
        let after_env = rest.strip_prefix("_env");
        let after_key = after_env
            .unwrap_or(rest)
            .trim_start_matches(['"', '\'', ' ']);
        if let Some(value) = after_key.strip_prefix([':', '='])
            && !(after_env.is_some() && starts_with_variable(value))
        {
            return Some(line.len() - value.trim_start().len());
        }
    }
    None
}

/// Whether the value at the start of `text` can be the name of an environment variable.
fn starts_with_variable(text: &str) -> bool {
    let value = text.split([',', '}']).next().unwrap_or_default();
    let value = value.split(" #").next().unwrap_or_default();
    let name = value.trim().trim_matches(['"', '\'']);
    name.chars()
        .all(|character| character.is_ascii_alphanumeric() || character == '_')
}
