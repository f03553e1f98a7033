//! The names of users and objects, as policies and the API write them.

use std::fmt;

use regrant_core::backend::{KindId, is_unprintable};

use crate::kinds::{AUDIT_LOG, CLOUD, CONTROLLER, MODEL, OFFER};

/// Stands for every user with a domain.
pub(crate) const EVERYONE: &str = "everyone@external";
/// `group:` is taken by the policy's own groups.
pub(crate) const JAAS_GROUP: &str = "jaas-group:";
pub(crate) const JAAS_ROLE: &str = "jaas-role:";

/// A user, or a JAAS group or role, without the `@local` that changes nothing.
pub(crate) fn principal(text: &str) -> Result<String, String> {
    let text = text.trim();
    if let Some(name) = text
        .strip_prefix(JAAS_GROUP)
        .or(text.strip_prefix(JAAS_ROLE))
    {
        return match is_word(name, "._-") {
            true => Ok(text.to_owned()),
            false => Err(format!(
                "`{name}` is not a JAAS name, which has letters, digits, `.`, `_` and `-`"
            )),
        };
    }
    if text.contains(':') {
        return Err(format!(
            "`{text}` is not a user; the prefixes are `group:`, `{JAAS_GROUP}` and `{JAAS_ROLE}`"
        ));
    }
    user(text)
}

pub(crate) fn user(text: &str) -> Result<String, String> {
    let is_part = |part: &str| {
        part.len() >= 2 && is_word(part, ".+-") && part.ends_with(char::is_alphanumeric)
    };
    if !text.splitn(2, '@').all(is_part) {
        return Err(format!(
            "`{text}` is not a Juju user name: NAME or NAME@DOMAIN, each of two or more letters, digits, `.`, `+` and \
             `-`, with a letter or digit at both ends"
        ));
    }
    Ok(text.strip_suffix("@local").unwrap_or(text).to_owned())
}

/// Whether the principal is a JAAS group or role.
pub(crate) fn is_set(principal: &str) -> bool {
    principal.starts_with(JAAS_GROUP) || principal.starts_with(JAAS_ROLE)
}

/// Whether an identity provider keeps the account, and not the controller.
pub(crate) fn is_external(user: &str) -> bool {
    user.contains('@')
}

pub(crate) fn user_tag(user: &str) -> String {
    format!("user-{user}")
}

pub(crate) fn cloud_tag(cloud: &str) -> String {
    format!("cloud-{cloud}")
}

pub(crate) fn model_tag(uuid: &str) -> String {
    format!("model-{uuid}")
}

/// Each JAAS kind of set: its prefix in a policy, its prefix in a tag, and the relation of its members.
const SETS: [(&str, &str, &str); 2] = [
    (JAAS_GROUP, "group-", "member"),
    (JAAS_ROLE, "role-", "assignee"),
];

/// The tag of a JAAS group or role, and the relation that its members have to it.
pub(crate) fn set_tag(principal: &str) -> Option<(String, &'static str)> {
    SETS.iter().find_map(|(prefix, tag, relation)| {
        Some((
            format!("{tag}{}", principal.strip_prefix(prefix)?),
            *relation,
        ))
    })
}

/// The group or role in which a tuple of this target and relation is a membership.
pub(crate) fn from_set_tag(tag: &str, relation: &str) -> Option<String> {
    let (prefix, start, _) = SETS
        .iter()
        .find(|(.., of_members)| *of_members == relation)?;
    Some(format!("{prefix}{}", tag.strip_prefix(start)?))
}

/// A principal as the subject of a JAAS tuple.
pub(crate) fn subject(principal: &str) -> String {
    set_tag(principal).map_or_else(
        || user_tag(principal),
        |(tag, relation)| format!("{tag}#{relation}"),
    )
}

pub(crate) fn from_subject(subject: &str) -> Option<String> {
    match subject.split_once('#') {
        Some((tag, relation)) => from_set_tag(tag, relation),
        None if subject == "user-*" => Some(EVERYONE.to_owned()),
        None => subject.strip_prefix("user-").map(str::to_owned),
    }
}

/// A user as early 4.0 writes them in a model's name: `a@b.com` is `a-b-com`.
pub(crate) fn qualifier(user: &str) -> String {
    user.to_ascii_lowercase().replace(['@', '.', '+'], "-")
}

fn is_word(text: &str, punctuation: &str) -> bool {
    text.starts_with(char::is_alphanumeric)
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// An offer, a model, a cloud or the controller.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Name {
    pub kind: KindId,
    /// `owner/model.offer`, `owner/model`, the cloud's name, or `controller`.
    pub text: String,
}

impl Name {
    pub fn new(kind: KindId, text: impl Into<String>) -> Self {
        Self {
            kind,
            text: text.into(),
        }
    }

    pub fn controller() -> Self {
        Self::new(CONTROLLER, "controller")
    }

    pub fn audit_log() -> Self {
        Self::new(AUDIT_LOG, "audit log")
    }

    /// The object that a JAAS tag with resolved names stands for.
    pub fn from_jaas_tag(tag: &str) -> Option<Self> {
        match tag.split_once('-')? {
            ("applicationoffer", url) if url.contains('/') => Some(Self::new(OFFER, url)),
            ("model", path) if path.contains('/') => Some(Self::new(MODEL, path)),
            ("cloud", name) => Some(Self::new(CLOUD, name)),
            ("controller", "jimm") => Some(Self::controller()),
            _ => None,
        }
    }

    pub fn jaas_tag(&self) -> String {
        match self.kind {
            OFFER => format!("applicationoffer-{}", self.text),
            MODEL => format!("model-{}", self.text),
            CLOUD => cloud_tag(&self.text),
            _ => "controller-jimm".to_owned(),
        }
    }

    /// Reads a name as a policy writes it.
    pub fn parse(kind: KindId, text: &str) -> Result<Self, String> {
        let text = text.trim();
        let parsed = match kind {
            OFFER => offer(text)?,
            MODEL => model(text, "owner/model")?,
            _ if is_word(text, "._-") => text.to_owned(),
            _ => {
                return Err(format!(
                    "`{text}` is not a cloud's name, which has letters, digits, `.`, `_` and `-`"
                ));
            }
        };
        Ok(Self::new(kind, parsed))
    }

    /// The owner in a model's or an offer's name.
    pub fn owner(&self) -> Option<&str> {
        self.text.split_once('/').map(|(owner, _)| owner)
    }

    /// The model that holds an offer. An owner may have dots, but an offer's own name has none.
    pub fn host(&self) -> Option<Self> {
        let (model, _) = self.text.rsplit_once('.').filter(|_| self.kind == OFFER)?;
        Some(Self::new(MODEL, model))
    }

    /// The name without its owner.
    pub fn unqualified(&self) -> &str {
        self.text
            .split_once('/')
            .map_or(&self.text, |(_, rest)| rest)
    }

    /// The same name under another spelling of its owner.
    pub fn with_owner(&self, spell: impl Fn(&str) -> String) -> Self {
        self.owner().map_or_else(
            || self.clone(),
            |owner| {
                Self::new(
                    self.kind,
                    format!("{}/{}", spell(owner), self.unqualified()),
                )
            },
        )
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            OFFER => write!(formatter, "offer {}", self.text),
            MODEL => write!(formatter, "model {}", self.text),
            CLOUD => write!(formatter, "cloud {}", self.text),
            _ => write!(formatter, "the {}", self.text),
        }
    }
}

fn model(text: &str, form: &str) -> Result<String, String> {
    // Juju ignores a controller's name here, and would act on whichever one is connected.
    if text.contains(':') {
        return Err(format!(
            "`{text}` has a controller or an endpoint; write just `{form}`"
        ));
    }
    // Juju would take the login for the owner, so that one policy meant different objects to different people.
    let (owner, name) = text
        .split_once('/')
        .ok_or_else(|| format!("`{text}` lacks its owner; write `{form}`"))?;
    if !is_word(name, "-") || name.contains(char::is_uppercase) {
        return Err(format!(
            "`{name}` is not a model's name, which has lower-case letters, digits and `-`"
        ));
    }
    Ok(format!("{}/{name}", user(owner)?))
}

fn offer(text: &str) -> Result<String, String> {
    const FORM: &str = "owner/model.offer";
    if text.contains(':') || !text.contains('/') {
        return model(text, FORM);
    }
    let split = text
        .rsplit_once('.')
        .filter(|(_, name)| !name.contains('/'));
    let (host, name) = split.ok_or_else(|| format!("`{text}` names no offer; write `{FORM}`"))?;
    let is_part = |part: &str| {
        is_word(part, "") && part.contains(char::is_lowercase) && !part.contains(char::is_uppercase)
    };
    if !name.starts_with(char::is_lowercase) || !name.split('-').all(is_part) {
        return Err(format!(
            "`{name}` is not an offer's name, which has lower-case letters, digits and `-`, starts with a letter, and \
             has a letter after each `-`"
        ));
    }
    Ok(format!("{}.{name}", model(host, FORM)?))
}

/// One argument of a shell command. Valid names need no quotes, but some names come from the server.
pub(crate) fn shell_word(text: &str) -> String {
    if is_word(text, "._-+@/#") {
        return text.to_owned();
    }
    if !text.contains(is_unprintable) {
        return format!("'{}'", text.replace('\'', r"'\''"));
    }
    // Only these quotes have escapes. Octal ones end after three digits in every shell.
    let mut word = "$'".to_owned();
    for character in text.chars() {
        if is_unprintable(character) || matches!(character, '\'' | '\\') {
            word.extend(
                character
                    .to_string()
                    .bytes()
                    .map(|byte| format!("\\{byte:03o}")),
            );
        } else {
            word.push(character);
        }
    }
    word + "'"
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
            "jaas-group:data_team",
        ] {
            assert_eq!(principal(good).as_deref(), Ok(good));
        }
        assert_eq!(principal("bob@local").as_deref(), Ok("bob"));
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
            assert!(principal(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn an_owner_may_hold_dots() {
        let offer = Name::parse(OFFER, "a.b@example.com/prod.pg-14a").unwrap();
        assert_eq!(offer.owner(), Some("a.b@example.com"));
        assert_eq!(offer.host(), Some(Name::new(MODEL, "a.b@example.com/prod")));
        for bad in [
            "a.b@example.com/prod",
            "prod.pg",
            "ctl:admin/prod.pg",
            "admin/prod.pg:db",
            "admin/prod.pg-14",
            "admin/Prod.pg",
            "admin/a.b.c",
            "admin/prod.",
        ] {
            assert!(Name::parse(OFFER, bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn shell_words_stay_text() {
        assert_eq!(shell_word("bob@example.com/db.pg"), "bob@example.com/db.pg");
        assert_eq!(shell_word("x'; rm $HOME"), r"'x'\''; rm $HOME'");
        assert_eq!(
            shell_word("a\n1'\\\u{202e}"),
            r"$'a\0121\047\134\342\200\256'"
        );
    }
}
