//! Tags, which are the API's names for things: `user-bob`, `cloud-aws`, `group-analysts`.

use serde::{Deserialize, Serialize};

use super::{EVERYONE, JAAS_GROUP, JAAS_ROLE, ObjectName, is_group, is_uuid};
use crate::kinds::{
    self, AUDIT_LOG, BACKING_CONTROLLER, CLOUD, CONTROLLER, Level, MODEL, OFFER, OTHER_PERMISSION,
};

/// The tag of JAAS itself.
const JAAS: &str = "controller-jimm";
/// What stands between the relation and the target in the name of an [`OTHER_PERMISSION`].
const ON: &str = " on ";

/// One grant or membership in JAAS: `user-bob@example.com` is a `reader` of `model-admin/db`.
#[derive(PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Tuple {
    #[serde(rename = "object")]
    pub subject: String,
    pub relation: String,
    #[serde(rename = "target_object")]
    pub target: String,
}

/// What a tuple gives its subject.
pub(crate) struct Grant {
    pub object: ObjectName,
    pub level: Level,
}

impl Tuple {
    /// The tuple that gives `principal` a level on an object.
    pub fn for_level(principal: &str, object: &ObjectName, level: Level) -> Self {
        let relation = match object.text.split_once(ON) {
            Some((relation, _)) if object.kind == OTHER_PERMISSION => relation,
            _ => kinds::jaas_relations(object.kind)[level],
        };
        Self {
            subject: subject(principal),
            relation: relation.to_owned(),
            target: jaas_object(object),
        }
    }

    /// The tuple that makes `principal` a member of a group or role.
    pub fn for_member(principal: &str, of_group: &str) -> Self {
        Self {
            subject: subject(principal),
            relation: member_relation(of_group).to_owned(),
            target: group(of_group),
        }
    }

    /// Whether it ties an object to the controller or model that holds it, and gives nobody access.
    pub fn is_structure(&self) -> bool {
        self.relation == "controller" || self.relation == "model"
    }

    /// Whether one of its ends is gone from JAAS's database. That end is spelled `model:UUID`.
    pub fn is_stale(&self) -> bool {
        with_hyphen(&self.subject).is_some() || with_hyphen(&self.target).is_some()
    }

    /// Its level on an object. What is no level on a known kind is an [`OTHER_PERMISSION`].
    pub fn grant(&self) -> Grant {
        if let Some(mut object) = parse_jaas_object(&self.target) {
            // JAAS keeps access to the audit log as a relation to the controller.
            let relation = self.relation.as_str();
            if object.kind == CONTROLLER && kinds::jaas_relations(AUDIT_LOG).contains(&relation) {
                object = ObjectName::audit_log();
            }
            let mut relations = kinds::jaas_relations(object.kind).iter();
            if let Some(level) = relations.position(|known| *known == relation) {
                return Grant { object, level };
            }
        }
        let target = with_hyphen(&self.target).unwrap_or(self.target.clone());
        let name = format!("{}{ON}{target}", self.relation);
        Grant {
            object: ObjectName::new(OTHER_PERMISSION, name),
            level: 0,
        }
    }
}

/// `model-UUID` for `model:UUID`, which JAAS writes and does not read. `None` for any other tag.
fn with_hyphen(tag: &str) -> Option<String> {
    let (kind, id) = tag.split_once(':')?;
    (!kind.contains('-')).then(|| format!("{kind}-{id}"))
}

/// Whether JAAS takes the name in this tag for a UUID. It then looks nothing up, and answers as if
/// the thing existed.
pub(crate) fn is_taken_for_uuid(tag: &str) -> bool {
    tag.split_once('-').is_some_and(|(_, name)| is_uuid(name))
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
        BACKING_CONTROLLER => format!("controller-{}", name.text),
        OTHER_PERMISSION => name.text.split_once(ON).unwrap_or_default().1.to_owned(),
        _ => JAAS.to_owned(),
    }
}

/// The object that is the target of a tuple. A tag in which JAAS has left a UUID, in place of
/// `owner/name`, gives `None`.
pub(crate) fn parse_jaas_object(tag: &str) -> Option<ObjectName> {
    if with_hyphen(tag).is_some() {
        return None;
    }
    match tag.split_once('-')? {
        ("applicationoffer", url) if url.contains('/') => Some(ObjectName::new(OFFER, url)),
        ("model", path) if path.contains('/') => Some(ObjectName::new(MODEL, path)),
        ("cloud", name) => Some(ObjectName::new(CLOUD, name)),
        _ if tag == JAAS => Some(ObjectName::controller()),
        ("controller", name) => Some(ObjectName::new(BACKING_CONTROLLER, name)),
        _ => None,
    }
}
