//! The names of principals and objects, as policies and the API write them.
//!
//! A principal is a local user (`bob`), an external user (`bob@example.com`), or on JAAS a group
//! (`jaas-group:analysts`) or a role (`jaas-role:operators`). For access, a JAAS role works just as
//! a group does, so "group" in this crate covers both.

mod object;
mod pattern;
pub(crate) mod shell;
pub(crate) mod tags;

pub(crate) use self::object::ObjectName;
pub(crate) use self::pattern::Pattern;
use crate::flavour::Flavour;

/// The user that stands for every user with a domain.
pub(crate) const EVERYONE: &str = "everyone@external";
/// The prefix of a JAAS group. Plain `group:` is taken by the policy's own groups.
pub(crate) const JAAS_GROUP: &str = "jaas-group:";
/// The prefix of a JAAS role.
pub(crate) const JAAS_ROLE: &str = "jaas-role:";

/// Checks the name of a user, or of a JAAS group or role, and drops a needless `@local`.
pub(crate) fn parse_principal(text: &str) -> Result<String, String> {
    let text = text.trim();
    if let Some(name) = text
        .strip_prefix(JAAS_GROUP)
        .or(text.strip_prefix(JAAS_ROLE))
    {
        if !is_word(name, "._-") {
            return Err(format!(
                "`{name}` is not a JAAS name, which has letters, digits, `.`, `_` and `-`"
            ));
        }
        return Ok(text.to_owned());
    }
    if text.contains(':') {
        return Err(format!(
            "`{text}` is not a user; the prefixes are `group:`, `{JAAS_GROUP}` and `{JAAS_ROLE}`"
        ));
    }
    parse_user(text)
}

/// Checks the name of a user, and drops a needless `@local`. The server may turn out to be JAAS, so
/// an address that JAAS would rewrite into a valid name passes.
pub(crate) fn parse_user(text: &str) -> Result<String, String> {
    check_user(text, Flavour::Jaas)?;
    Ok(text.strip_suffix("@local").unwrap_or(text).to_owned())
}

/// Whether such a server could have a user of this name. It refuses a question about any other.
pub(crate) fn check_user(text: &str, flavour: Flavour) -> Result<(), String> {
    if flavour.fold(text).splitn(2, '@').all(is_name_or_domain) {
        return Ok(());
    }
    Err(format!(
        "`{text}` is not a Juju user name: NAME or NAME@DOMAIN, each of two or more letters, \
         digits, `.`, `+` and `-`, with a letter or digit at both ends"
    ))
}

fn is_name_or_domain(part: &str) -> bool {
    part.len() >= 2 && is_word(part, ".+-") && part.ends_with(char::is_alphanumeric)
}

/// Whether the principal is a JAAS group or role.
pub(crate) fn is_group(principal: &str) -> bool {
    principal.starts_with(JAAS_GROUP) || principal.starts_with(JAAS_ROLE)
}

/// Whether the principal is a JAAS group or role whose name JAAS would take for a UUID.
pub(crate) fn is_group_like_uuid(principal: &str) -> bool {
    let name = principal.strip_prefix(JAAS_GROUP);
    name.or(principal.strip_prefix(JAAS_ROLE))
        .is_some_and(is_uuid)
}

/// Whether `text` is a UUID, with its hyphens or without.
pub(crate) fn is_uuid(text: &str) -> bool {
    let lengths = Vec::from_iter(text.split('-').map(str::len));
    matches!(lengths[..], [8, 4, 4, 4, 12] | [32])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

/// Whether an identity provider keeps the account, and not the controller.
pub(crate) fn is_external(user: &str) -> bool {
    user.contains('@')
}

/// A user as early 4.0 writes them in a model's name: `a@b.com` is `a-b-com`.
pub(crate) fn model_qualifier(user: &str) -> String {
    user.to_ascii_lowercase().replace(['@', '.', '+'], "-")
}

/// Whether `text` starts with a letter or digit, and has only ASCII letters, digits and
/// `punctuation`.
pub(crate) fn is_word(text: &str, punctuation: &str) -> bool {
    text.starts_with(char::is_alphanumeric)
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_follow_jujus_grammar() {
        for good in [
            "bo",
            "Bob.Smith+x",
            "007",
            "bob@external",
            "a1@example.com",
            "john_doe@example.com",
            "jaas-group:data_team",
        ] {
            assert_eq!(parse_principal(good).as_deref(), Ok(good));
        }
        assert_eq!(parse_principal("bob@local").as_deref(), Ok("bob"));
        for bad in [
            "b",
            "bob_smith",
            "-bob",
            "bob-",
            "bob@",
            "@x",
            "a1@b2@c3",
            "bób",
            "role:x",
            "jaas-role:",
            "bob smith",
        ] {
            assert!(parse_principal(bad).is_err(), "{bad}");
        }
    }
}
