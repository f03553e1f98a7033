//! Hiding secrets in a line that an error quotes.
//!
//! A policy should hold no secret, but the line that wrongly does is the very one that gets quoted.

use std::ops::Range;

/// What the key of a secret ends in.
const SECRET_KEYS: [&str; 6] = [
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "secret",
    "token",
];

/// The same for a key pair, whose wrong half is easily pasted.
const KEY_PAIR_KEYS: [&str; 3] = ["private_key", "public_key", "public_key_2"];

/// Any key is longer than this.
const LONGEST_KEY_FILE_NAME: usize = 100;

/// How a path starts and no secret does.
const PATH_STARTS: [&str; 14] = [
    "./",
    "../",
    "~/",
    "secrets/",
    ".secrets/",
    "/etc/",
    "/home/",
    "/mnt/",
    "/opt/",
    "/run/",
    "/srv/",
    "/tmp/",
    "/var/",
    "/vault/",
];

/// Whether the value of a `_file` key is a path beyond doubt, and not a pasted secret.
pub(crate) fn is_plain_path(text: &str) -> bool {
    PATH_STARTS.iter().any(|start| text.starts_with(start))
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "/._-~".contains(character))
}

/// Whether `value` could be a secret that someone pasted under `key`.
pub(crate) fn may_be_secret(key: &str, value: &str) -> bool {
    let line = format!("{key}: {value:?}");
    mask_secrets(&line) != line
}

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
    for key in SECRET_KEYS.into_iter().chain(KEY_PAIR_KEYS) {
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

/// Like [`mask_secrets`], for a line that may be the value of a key on the line `above`.
pub(super) fn mask_secrets_below(above: &str, line: &str) -> String {
    let key = above.split(" #").next().unwrap_or_default();
    let key = key.trim_end_matches([' ', '|', '>', '-', '+']);
    if !key.ends_with("_env:") && !key.ends_with("_file:") {
        return mask_secrets(line);
    }
    mask_secrets(&format!("{key}{line}")).split_off(key.len())
}

/// It runs to the last `@`, and so covers any later URL in the same word.
fn password_in_url(word: &str) -> Option<Range<usize>> {
    let authority = word.find("://")? + "://".len();
    let at_sign = word.rfind('@').filter(|&at_sign| at_sign > authority)?;
    let credentials = &word[authority..at_sign];
    if let Some(colon) = credentials.find(':') {
        return Some(authority + colon + 1..at_sign);
    }
    // On the web, a user with no password is a token.
    let scheme = &word[..authority];
    let is_web = scheme.ends_with("http://") || scheme.ends_with("https://");
    (is_web && !credentials.contains('/')).then_some(authority..at_sign)
}

/// Where the first value of `key` starts. That of `key_env` is a secret only if it is no variable,
/// and that of `key_file` only if it may be no path.
fn start_of_secret(line: &str, key: &str) -> Option<usize> {
    for (offset, _) in line.match_indices(key) {
        let rest = &line[offset + key.len()..];
        let value = if let Some(rest) = rest.strip_prefix("_env") {
            value_after(rest).filter(|value| !is_variable(&first_value(value)))
        } else if let Some(rest) = rest.strip_prefix("_file") {
            value_after(rest).filter(|value| !is_file_of(key, &first_value(value)))
        } else {
            value_after(rest)
        };
        if let Some(value) = value {
            return Some(line.len() - value.trim_start().len());
        }
    }
    None
}

/// The rest of the line, if `after_key` leads to a value.
fn value_after(after_key: &str) -> Option<&str> {
    let text = after_key.trim_start_matches(['"', '\'', ' ']);
    text.strip_prefix([':', '='])
}

/// The value at the start of `text`, without its quotes, and with `_` for each `${name}`.
fn first_value(text: &str) -> String {
    let mut rest = text.trim_start();
    let ends: &[char] = match rest.chars().next() {
        Some('"') => &['"'],
        Some('\'') => &['\''],
        _ => &[',', '}'],
    };
    rest = rest.strip_prefix(['"', '\'']).unwrap_or(rest);
    let mut value = String::new();
    while let Some(character) = rest.chars().next() {
        if let Some(after) = after_policy_variable(rest) {
            value.push('_');
            rest = after;
        } else if ends.contains(&character) || rest.starts_with(" #") {
            break;
        } else {
            value.push(character);
            rest = &rest[character.len_utf8()..];
        }
    }
    value.trim_end().to_owned()
}

/// What follows the `${name}` that `text` starts with.
fn after_policy_variable(text: &str) -> Option<&str> {
    let name = text.strip_prefix("${")?;
    let after = name.trim_start_matches(|character| is_in_variable(character) || character == '-');
    after.strip_prefix('}')
}

/// Whether `value` can be the name of an environment variable.
fn is_variable(value: &str) -> bool {
    value.chars().all(is_in_variable)
}

fn is_in_variable(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Whether the `value` of `key_file` is surely a path.
fn is_file_of(key: &str, value: &str) -> bool {
    if KEY_PAIR_KEYS.contains(&key) {
        return value.len() <= LONGEST_KEY_FILE_NAME && !value.contains("-----");
    }
    is_plain_path(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_of_a_variable_or_a_plain_path_stays() {
        for line in [
            r#"api: { password_env: "API_PASSWORD_${target}", logn: true }"#,
            "password_env: ${env}_API # for now",
            r#"api: { password_file: "secrets/${env}/api", logn: true }"#,
            "token_file: /run/secrets/token",
            "private_key_file: key.p8",
            "url: postgres://admin@db/shop",
        ] {
            assert_eq!(mask_secrets(line), line);
        }
    }

    #[test]
    fn what_may_be_a_secret_goes() {
        let key = format!("private_key_file: hunter2{}", "A".repeat(100));
        for line in [
            r#"password_env: "${target}hunter2!""#,
            r#"password_env: "a,hunter2""#,
            "password_env: ${hunter2!}",
            "api: { password_file: hunter2 }",
            r#""client_secret_file": "a/hunter2""#,
            "passcode_file: hunter2",
            "private_key_passphrase_file: ./hunter2!",
            "url_file: postgres://api:hunter2@db",
            "scim: https://hunter2@idp.example.com/v2",
            &key,
        ] {
            assert!(!mask_secrets(line).contains("hunter2"), "{line}");
        }
        for above in ["  password_file:", "  token_file: |-", "token_env: # new"] {
            assert_eq!(mask_secrets_below(above, "    hunter2!"), "    ********");
        }
        assert_eq!(mask_secrets_below("  secret:", "    a: b"), "    a: b");
    }
}
