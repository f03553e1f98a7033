//! Tags, which are the API's names for things: `user-bob`, `cloud-aws`, `group-analysts`.

use serde::{Deserialize, Serialize};

use super::{EVERYONE, JAAS_GROUP, JAAS_ROLE, ObjectName, is_group};
use crate::kinds::{CLOUD, MODEL, OFFER};

/// One grant or membership in JAAS: `user-bob@example.com` is a `reader` of `model-admin/db`.
#[derive(Deserialize, Serialize)]
pub(crate) struct Tuple {
    #[serde(rename = "object")]
    pub subject: String,
    pub relation: String,
    #[serde(rename = "target_object")]
    pub target: String,
}

pub(crate) fn user(name: &str) -> String {
    format!("user-{name}")
}

pub(crate) fn cloud(name: &str) -> String {
    format!("cloud-{name}")
}

/// Juju's tag for a model. JAAS also takes its name: see [`jaas_object`].
pub(crate) fn model(uuid: &str) -> String {
    format!("model-{uuid}")
}

/// The tag of a JAAS group or role: `role-operators` for `jaas-role:operators`.
pub(crate) fn group(name: &str) -> String {
    match name.strip_prefix(JAAS_ROLE) {
        Some(role) => format!("role-{role}"),
        None => format!("group-{}", name.strip_prefix(JAAS_GROUP).unwrap_or(name)),
    }
}

/// The relation that the members of a JAAS group or role have to it.
pub(crate) fn member_relation(group: &str) -> &'static str {
    if group.starts_with(JAAS_ROLE) {
        "assignee"
    } else {
        "member"
    }
}

/// The group or role whose members have `relation` to `tag`, if that is a membership at all.
pub(crate) fn parse_group(tag: &str, relation: &str) -> Option<String> {
    match relation {
        "member" => Some(format!("{JAAS_GROUP}{}", tag.strip_prefix("group-")?)),
        "assignee" => Some(format!("{JAAS_ROLE}{}", tag.strip_prefix("role-")?)),
        _ => None,
    }
}

/// A principal as the subject of a tuple: `user-bob@example.com`, or `group-analysts#member`.
pub(crate) fn subject(principal: &str) -> String {
    if is_group(principal) {
        format!("{}#{}", group(principal), member_relation(principal))
    } else {
        user(principal)
    }
}

/// The principal that is the subject of a tuple, if a policy has a way to write it.
pub(crate) fn parse_subject(subject: &str) -> Option<String> {
    if let Some((tag, relation)) = subject.split_once('#') {
        return parse_group(tag, relation);
    }
    if subject == "user-*" {
        return Some(EVERYONE.to_owned());
    }
    subject.strip_prefix("user-").map(str::to_owned)
}

/// An object as the target of a tuple. The audit log has the controller's tag.
pub(crate) fn jaas_object(name: &ObjectName) -> String {
    match name.kind {
        OFFER => format!("applicationoffer-{}", name.text),
        MODEL => format!("model-{}", name.text),
        CLOUD => cloud(&name.text),
        _ => "controller-jimm".to_owned(),
    }
}

/// The object that is the target of a tuple. A tag in which JAAS has left a UUID, in place of
/// `owner/name`, gives `None`.
pub(crate) fn parse_jaas_object(tag: &str) -> Option<ObjectName> {
    match tag.split_once('-')? {
        ("applicationoffer", url) if url.contains('/') => Some(ObjectName::new(OFFER, url)),
        ("model", path) if path.contains('/') => Some(ObjectName::new(MODEL, path)),
        ("cloud", name) => Some(ObjectName::new(CLOUD, name)),
        ("controller", "jimm") => Some(ObjectName::controller()),
        _ => None,
    }
}
