//! Juju's rules for names and offer URLs.

/// Stands for every user with a domain.
pub(super) const EVERYONE: &str = "everyone@external";

pub(super) fn is_external(user: &str) -> bool {
    user.contains('@')
}

/// The name without a redundant `@local`, if it is valid.
pub(super) fn user(name: &str) -> Option<&str> {
    let is_part = |part: &str| {
        part.len() >= 2
            && part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.ends_with(|c: char| c.is_ascii_alphanumeric())
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || ".+-".contains(c))
    };
    name.splitn(2, '@')
        .all(is_part)
        .then(|| name.strip_suffix("@local").unwrap_or(name))
}

pub(super) fn is_model(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('-') && name.chars().all(is_lower_word)
}

/// Clouds, and JAAS groups and roles.
pub(super) fn is_label(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

pub(super) fn is_offer(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(is_lower_word)
        && name
            .split('-')
            .all(|word| word.contains(|c: char| c.is_ascii_lowercase()))
}

fn is_lower_word(c: char) -> bool {
    c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-'
}

/// `[controller:][owner/]model.offer[:endpoint]`
pub(super) struct OfferUrl<'a> {
    pub controller: Option<&'a str>,
    pub owner: Option<&'a str>,
    pub model: &'a str,
    pub offer: &'a str,
    pub endpoint: Option<&'a str>,
}

impl<'a> OfferUrl<'a> {
    pub fn parse(url: &'a str) -> Option<Self> {
        let (controller, path, endpoint) = match url.split(':').collect::<Vec<_>>()[..] {
            [path] => (None, path, None),
            [path, tail] if tail.chars().all(|c| c.is_ascii_alphanumeric()) => {
                (None, path, Some(tail))
            }
            [head, path] => (Some(head), path, None),
            [head, path, tail] => (Some(head), path, Some(tail)),
            _ => return None,
        };
        let (owner, rest) = match path.split_once('/') {
            Some((owner, rest)) => (Some(user(owner)?), rest),
            None => (None, path),
        };
        let (model, offer) = rest.split_once('.')?;
        (is_model(model) && is_offer(offer)).then_some(Self {
            controller,
            owner,
            model,
            offer,
            endpoint,
        })
    }
}
