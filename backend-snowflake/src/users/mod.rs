//! A user's properties, as attributes of its principal.
//!
//! The policy and the reader give each attribute one spelling, so that the core can compare them.
//! A key's is its fingerprint, and that of a property with no value is [`NONE`].

mod public_key;

use regrant_core::backend::{Attributes, Principal};

pub(crate) use self::public_key::{PublicKey, PublicKeys, fingerprint_of};

/// The value of a property that is not set. No name is spelled so, since it would need quotes.
pub(crate) const NONE: &str = "none";

/// The core's attribute, which is the opposite of DISABLED.
pub(crate) const LOGIN: &str = "login";
pub(crate) const COMMENT: &str = "comment";
/// One of [`TYPES`].
pub(crate) const TYPE: &str = "type";
pub(crate) const DEFAULT_ROLE: &str = "default_role";
pub(crate) const DEFAULT_WAREHOUSE: &str = "default_warehouse";
/// [`ALL`] or [`NONE`].
pub(crate) const DEFAULT_SECONDARY_ROLES: &str = "default_secondary_roles";
/// The two keys that a user can have. Either logs in.
pub(crate) const KEY_SLOTS: [&str; 2] = ["rsa_public_key", "rsa_public_key_2"];

pub(crate) const ALL: &str = "all";
pub(crate) const PERSON: &str = "person";
pub(crate) const TYPES: [&str; 4] = [PERSON, "service", "service_agent", "legacy_service"];

/// Whether the user is known to be a program's.
pub(crate) fn is_service(user: &Principal) -> bool {
    user.attributes
        .get(TYPE)
        .is_some_and(|user_type| user_type != PERSON && TYPES.contains(&user_type.as_str()))
}

/// Whether what a policy states of a user is about either of its keys.
pub(crate) fn states_a_key(stated: &Attributes) -> bool {
    KEY_SLOTS.iter().any(|&slot| stated.contains_key(slot))
}

/// Whether a user with this `type` can log in with a password, or in a browser.
pub(crate) fn takes_passwords(user_type: &str) -> bool {
    !matches!(user_type, "service" | "service_agent")
}

/// A default role or warehouse as a policy writes it. One that is called NONE needs quotes.
pub(crate) fn written_name(spelled: &str) -> String {
    if spelled.eq_ignore_ascii_case(NONE) {
        format!("\"{spelled}\"")
    } else {
        spelled.to_owned()
    }
}

/// The fingerprint of the user's key in one slot, if it is known to have one there.
pub(crate) fn key_in<'a>(user: &'a Principal, slot: &str) -> Option<&'a str> {
    let fingerprint = user.attributes.get(slot)?;
    (fingerprint != NONE).then_some(fingerprint)
}
