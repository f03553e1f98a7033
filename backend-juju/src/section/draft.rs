//! Writing the parts of a section, for an import or a conversion.

use regrant_core::backend::{Draft, Key};
use serde_json::{Map, Value, json};

use super::{NAMED_KINDS, keys};
use crate::names::{JAAS_GROUP, JAAS_ROLE, ObjectName};

/// Writes an object's rule under the key for its kind.
pub(crate) fn draft_rule(draft: &mut Draft, name: &ObjectName, rule: Map<String, Value>) {
    let key = keys::for_kind(name.kind);
    if NAMED_KINDS.contains(&name.kind) {
        add_by_name(draft, key, &name.text, rule.into());
    } else {
        draft.keys.insert(key.name().to_owned(), rule.into());
    }
}

pub(crate) fn draft_user(draft: &mut Draft, user: &str) {
    add_by_name(draft, keys::USERS, user, json!({}));
}

/// `group` has its prefix, which tells a group from a role.
pub(crate) fn draft_members(draft: &mut Draft, group: &str, members: Value) {
    for prefix in [JAAS_GROUP, JAAS_ROLE] {
        if let Some(name) = group.strip_prefix(prefix) {
            add_by_name(draft, keys::for_members(prefix), name, members);
            return;
        }
    }
}

fn add_by_name(draft: &mut Draft, key: Key, name: &str, value: Value) {
    let by_name = draft.keys.entry(key.name()).or_insert(json!({}));
    by_name[name] = value;
}
