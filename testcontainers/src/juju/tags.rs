//! The tags by which a JAAS tuple names things: `user-alice@example.com`, `model-UUID`,
//! `group-dba#member`.

use super::store::Store;
use super::{Object, names};

/// How a tag names a model, offer, group, role or controller.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TagForm {
    Name,
    Uuid,
}

/// The object that a tag names, by UUID or by name.
pub(super) fn target(store: &Store, tag: &str) -> Result<Object, String> {
    let named = match tag.split_once('-') {
        Some(("controller", id)) if id == "jimm" || id == store.uuid(&Object::Controller) => {
            Object::Controller
        }
        Some(("controller", name)) => Object::backing_controller(name),
        Some(("cloud", name)) => Object::cloud(name),
        Some(("model", name)) => Object::model(name),
        Some(("applicationoffer", name)) => Object::offer(name),
        Some(("group", name)) => Object::group(name),
        Some(("role", name)) => Object::role(name),
        _ => return Err("failed to map tag, unknown kind".into()),
    };
    match store.with_uuid(named.name()) {
        Some(object) if object.kind() == named.kind() => Ok(object.clone()),
        _ if store.contains(&named) => Ok(named),
        _ => Err(format!("{named} not found")),
    }
}

/// The holder that the `object` of a tuple names.
pub(super) fn holder(store: &Store, tag: &str) -> Result<String, String> {
    if let Some(name) = tag.strip_prefix("user-") {
        return Ok(names::user(name).ok_or("invalid user")?.to_owned());
    }
    let (object_tag, suffix) = split_suffix(tag);
    let object = target(store, object_tag)?;
    match (&object, suffix) {
        (Object::Group(_), "#member") | (Object::Role(_), "#assignee") => Ok(object.as_holder()),
        _ => Err("not a user, a group's members or a role's assignees".into()),
    }
}

/// An object's tag. A cloud has only the one form.
pub(super) fn target_tag(store: &Store, object: &Object, form: TagForm) -> String {
    let id = match (form, object) {
        (TagForm::Name, Object::Controller) => "jimm",
        (TagForm::Name, _) | (_, Object::Cloud(_)) => object.name(),
        (TagForm::Uuid, _) => store.uuid(object),
    };
    match object {
        Object::BackingController(_) => format!("controller-{id}"),
        Object::Offer(_) => format!("applicationoffer-{id}"),
        _ => format!("{}-{id}", object.kind()),
    }
}

/// A holder as a tuple names it: `user-alice`, `group-dba#member` or `role-ops#assignee`.
pub(super) fn holder_tag(store: &Store, holder: &str, form: TagForm) -> String {
    match Object::from_holder(holder) {
        Some(group @ Object::Group(_)) => format!("{}#member", target_tag(store, &group, form)),
        Some(role) => format!("{}#assignee", target_tag(store, &role, form)),
        None => format!("user-{holder}"),
    }
}

/// Whether a tag gives a UUID that nothing has. JAAS accepts such a tag, since it looks up only
/// names.
pub(super) fn is_gone(store: &Store, tag: &str) -> bool {
    match split_suffix(tag).0.split_once('-') {
        Some(("controller" | "model" | "applicationoffer" | "group" | "role", id)) => {
            names::is_uuid(id) && store.with_uuid(id).is_none()
        }
        _ => false,
    }
}

/// Any tag in another form. One that has gone has no name, and is spelled as in OpenFGA instead:
/// `model:UUID`.
pub(super) fn convert(store: &Store, tag: &str, form: TagForm) -> Result<String, String> {
    if is_gone(store, tag) {
        return Ok(match form {
            TagForm::Name => tag.replacen('-', ":", 1),
            TagForm::Uuid => tag.to_owned(),
        });
    }
    if tag.starts_with("user-") {
        return Ok(holder_tag(store, &holder(store, tag)?, form));
    }
    let (object_tag, suffix) = split_suffix(tag);
    Ok(target_tag(store, &target(store, object_tag)?, form) + suffix)
}

/// The tag for OpenFGA's `model:UUID` or `user:*`. A tag is left as it is.
pub(super) fn from_openfga(text: &str) -> String {
    match text.split_once(':') {
        Some(("user", "*")) => format!("user-{}", names::EVERYONE),
        Some((kind, id)) if !kind.contains('-') => format!("{kind}-{id}"),
        _ => text.to_owned(),
    }
}

/// Splits `group-dba#member` before the `#`.
fn split_suffix(tag: &str) -> (&str, &str) {
    tag.split_at(tag.find('#').unwrap_or(tag.len()))
}
