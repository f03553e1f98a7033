//! Juju's rules for names and offer URLs.

use aws_lc_rs::digest::{SHA256, digest};

/// Stands for every user with a domain.
pub(super) const EVERYONE: &str = "everyone@external";

/// Whether a user has a domain, and so comes from an identity provider. `@local` must have been
/// taken off.
pub(super) fn is_external(user: &str) -> bool {
    user.contains('@')
}

/// The name without a redundant `@local`, if it is valid.
pub(super) fn user(name: &str) -> Option<&str> {
    if !name.splitn(2, '@').all(is_user_part) {
        return None;
    }
    Some(name.strip_suffix("@local").unwrap_or(name))
}

/// The user name that JAAS makes of an address: `john_doe@example.com` becomes
/// `john-doe833295@example.com`. The digits keep it apart from a real `john-doe@example.com`.
pub(super) fn rewritten(address: &str) -> String {
    let replaced = address.replace(|c| "~!$%^&*_={}'?".contains(c), "-");
    if replaced == address {
        return replaced;
    }
    let hash = digest(&SHA256, address.as_bytes());
    replaced.replacen('@', &format!("{}@", hex(&hash.as_ref()[..3])), 1)
}

pub(super) fn hex(bytes: &[u8]) -> String {
    let mut text = String::new();
    for byte in bytes {
        text.push_str(&format!("{byte:02x}"));
    }
    text
}

pub(super) fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

/// Whether JAAS gives this name to a new group or role.
pub(super) fn is_group_or_role(name: &str) -> bool {
    is_label(name)
        && name.len() >= 3
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.ends_with(|c: char| c.is_ascii_alphanumeric())
}

/// Whether this is valid on either side of a user's `@`.
fn is_user_part(part: &str) -> bool {
    let [first, .., last] = part.as_bytes() else {
        return false;
    };
    first.is_ascii_alphanumeric()
        && last.is_ascii_alphanumeric()
        && part
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || ".+-".contains(c))
}

/// Whether this is a valid name for a model, without its owner.
pub(super) fn is_model(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('-') && name.chars().all(is_lowercase_digit_or_hyphen)
}

/// Whether this is a valid name for a cloud or a controller.
pub(super) fn is_label(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// An offer's name is lower-case words joined by hyphens, and no word is all digits.
pub(super) fn is_offer(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(is_lowercase_digit_or_hyphen)
        && name
            .split('-')
            .all(|word| word.contains(|c: char| c.is_ascii_lowercase()))
}

fn is_lowercase_digit_or_hyphen(c: char) -> bool {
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
        match url.split(':').collect::<Vec<_>>()[..] {
            [path] => Self::parse_path(path),
            // One colon ends a controller's name, unless what follows can only be an endpoint.
            [path, endpoint] if endpoint.chars().all(|c| c.is_ascii_alphanumeric()) => Some(Self {
                endpoint: Some(endpoint),
                ..Self::parse_path(path)?
            }),
            [controller, path] => Some(Self {
                controller: Some(controller),
                ..Self::parse_path(path)?
            }),
            [controller, path, endpoint] => Some(Self {
                controller: Some(controller),
                endpoint: Some(endpoint),
                ..Self::parse_path(path)?
            }),
            _ => None,
        }
    }

    /// Parses `[owner/]model.offer`.
    fn parse_path(mut path: &'a str) -> Option<Self> {
        let mut owner = None;
        if let Some((name, rest)) = path.split_once('/') {
            owner = Some(user(name)?);
            path = rest;
        }
        let (model, offer) = path.split_once('.')?;
        if !is_model(model) || !is_offer(offer) {
            return None;
        }
        Some(Self {
            controller: None,
            owner,
            model,
            offer,
            endpoint: None,
        })
    }
}
