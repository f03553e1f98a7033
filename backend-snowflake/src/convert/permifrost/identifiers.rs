//! The names that Permifrost's SQL ends up meaning.
//!
//! Permifrost quotes some names and leaves others for Snowflake to fold to upper case. It decides
//! that in one way for roles and users, and in another for objects.

use crate::convert::Converted;
use crate::convert::roles::principal_name;
use crate::convert::selection::spell_part;
use crate::names::Grantee;

/// Snowflake's reserved words. Permifrost quotes them as they are written, so they do not fold.
const RESERVED_WORDS: &str = "account all alter and any as between by case cast check column \
    connect connection constraint create cross current current_date current_time \
    current_timestamp current_user database delete distinct drop else exists false following for \
    from full grant group gscluster having ilike in increment inner insert intersect into is \
    issue join lateral left like localtime localtimestamp minus natural not null of on or order \
    organization qualify regexp revoke right rlike row rows sample schema select set some start \
    table tablesample then to trigger true try_cast union unique update using values view when \
    whenever where with";

/// The policy's name for a role.
pub(super) fn role_name(name: &str) -> Converted<String> {
    principal_name(&Grantee::Role(exact_grantee_name(name)))
}

/// The policy's name for a user.
pub(super) fn user_name(name: &str) -> Converted<String> {
    principal_name(&Grantee::User(exact_grantee_name(name)))
}

/// `Loader` folds to `LOADER`. `ann.lee` has a character that needs quotes, so it stays as it is.
fn exact_grantee_name(name: &str) -> String {
    if name.chars().all(is_word_character) {
        name.to_ascii_uppercase()
    } else {
        without_quotes(name).to_owned()
    }
}

/// One part of an object's name, as a policy spells it.
///
/// A part folds only if it is a plain word in lower case: `sales` means `SALES`, while `Sales` and
/// the reserved `order` mean just that. A pattern such as `raw_*` always folds.
pub(super) fn name_part(text: &str) -> Converted<String> {
    let is_plain = text.chars().all(is_plain_character);
    if is_plain && text.contains('*') {
        return Ok(text.to_ascii_uppercase());
    }
    let folds = is_plain
        && text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text == text.to_ascii_lowercase()
        && !RESERVED_WORDS.split_whitespace().any(|word| word == text);
    if folds {
        spell_part(&text.to_ascii_uppercase())
    } else {
        spell_part(without_quotes(text))
    }
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn is_plain_character(character: char) -> bool {
    is_word_character(character) || matches!(character, '$' | '*')
}

fn without_quotes(name: &str) -> &str {
    match name.strip_prefix('"') {
        Some(rest) => rest.strip_suffix('"').unwrap_or(name),
        None => name,
    }
}
