//! Keeping the values of custom settings, such as `app.tenant`, out of plans and snapshots.

use base64::prelude::{BASE64_STANDARD, Engine};
use regrant_core::backend::{Attributes, PrincipalId, State};
use sha2::{Digest, Sha256};

use super::SettingKey;

/// Replaces the value of each of the role's custom settings, unless the policy states that value.
///
/// Custom parameters belong to applications, and any of them may hold a secret that a plan must
/// not show.
pub(crate) fn hide_custom_settings(state: &mut State, role: PrincipalId, stated: &Attributes) {
    let mut hidden = Vec::new();
    for (key, value) in &state.principal(role).attributes {
        if is_custom_setting(key) && stated.get(key) != Some(value) {
            hidden.push(key.clone());
        }
    }
    for key in hidden {
        state.principal_mut(role).set(&key, "(hidden)");
    }
}

fn is_custom_setting(key: &str) -> bool {
    SettingKey::parse(key).is_some_and(|setting| setting.parameter.contains('.'))
}

/// Replaces the value of each custom setting with a digest, which is all that a snapshot may hold.
pub(crate) fn digest_custom_settings(state: &mut State) {
    let roles = Vec::from_iter(state.principals().map(|(id, _)| id));
    for role in roles {
        for (key, value) in state.principal(role).attributes.clone() {
            if is_custom_setting(&key) {
                let digest = setting_digest(state, role, &key, &value);
                state.principal_mut(role).set(&key, digest);
            }
        }
    }
}

/// Puts back each of the role's custom settings whose digest is that of the `stated` value.
pub(crate) fn recognize_custom_settings(state: &mut State, role: PrincipalId, stated: &Attributes) {
    for (key, value) in stated {
        if is_custom_setting(key)
            && let Some(held) = state.principal(role).attributes.get(key)
            && *held == setting_digest(state, role, key, value)
        {
            state.principal_mut(role).set(key, value);
        }
    }
}

/// It differs by server, role and setting, so that equal values do not show as such.
fn setting_digest(state: &State, role: PrincipalId, key: &str, value: &str) -> String {
    let text = [&state.identity.text, state.name(role), key, value].join("\0");
    format!("sha256:{}", BASE64_STANDARD.encode(Sha256::digest(text)))
}
