//! Users and groups, as JSON. The names of attributes are read in any case, as the standard says.

use regrant_core::Result;
use serde_json::Value;

use crate::errors::{connection_error, input_error, quoted};
use crate::nesting::{Member, Person};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Endpoint {
    Users,
    Groups,
}

impl Endpoint {
    pub fn path(self) -> &'static str {
        match self {
            Self::Users => "Users",
            Self::Groups => "Groups",
        }
    }
}

/// A member as its group lists it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Reference {
    pub id: String,
    /// A group need not say whether a member is a user or a group.
    pub endpoint: Option<Endpoint>,
}

impl Reference {
    pub fn to(endpoint: Endpoint, id: &str) -> Self {
        Self {
            id: id.to_owned(),
            endpoint: Some(endpoint),
        }
    }
}

/// A user or a group.
#[derive(Clone)]
pub(super) struct Resource {
    pub id: String,
    json: Value,
}

/// The value of an attribute of `object`. A null is as good as none.
pub(super) fn attribute<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    for (key, value) in object.as_object()? {
        if key.eq_ignore_ascii_case(name) && !value.is_null() {
            return Some(value);
        }
    }
    None
}

/// Some providers send ids as numbers.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Some providers send `"False"` for `false`.
fn boolean(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(flag) => Some(*flag),
        Value::String(word) => word.to_ascii_lowercase().parse().ok(),
        _ => None,
    }
}

/// An id becomes a segment of a URL's path, where dots alone would lead to another resource.
fn id_in(object: &Value, name: &str) -> Option<String> {
    let id = text(attribute(object, name)?)?;
    if matches!(id.as_str(), "" | "." | "..") {
        return None;
    }
    Some(id)
}

impl Resource {
    pub fn new(json: Value) -> Result<Self> {
        match id_in(&json, "id") {
            Some(id) => Ok(Self { id, json }),
            None => Err(
                connection_error("the server sent a resource with no usable id")
                    .help("check that `scim` is the URL of a SCIM 2.0 service"),
            ),
        }
    }

    pub fn display_name(&self) -> Option<&str> {
        attribute(&self.json, "displayName")?.as_str()
    }

    /// The members that a group lists. There may be others, if it lists none.
    pub fn members(&self) -> Result<Vec<Reference>> {
        let malformed = || {
            let name = quoted(self.display_name().unwrap_or(&self.id));
            input_error(format!("the group {name} lists a member with no usable id"))
                .help("correct it at the provider")
        };
        let Some(listed) = attribute(&self.json, "members") else {
            return Ok(Vec::new());
        };
        let mut members = Vec::new();
        for member in listed.as_array().ok_or_else(malformed)? {
            members.push(Reference {
                id: id_in(member, "value").ok_or_else(malformed)?,
                endpoint: endpoint_of(member),
            });
        }
        Ok(members)
    }

    /// Reads a user.
    pub fn as_member(&self, name_attribute: &str) -> Result<Member<Reference>> {
        let id = quoted(&self.id);
        match attribute(&self.json, "active").map(boolean) {
            None | Some(Some(true)) => {}
            Some(Some(false)) => return Ok(Member::LeftOut),
            Some(None) => {
                let message = format!("the `active` of the user {id} is neither true nor false");
                return Err(input_error(message).help("correct it at the provider"));
            }
        }
        let Some(name) = self.find(name_attribute).and_then(single_text) else {
            let message = format!("the user {id} has no `{name_attribute}`, or has several");
            return Err(input_error(message).help("give it one, or change `name_attribute`"));
        };
        Ok(Member::Person(Person::new(&name, &self.id)?))
    }

    /// An extension's attribute is written after its schema, as in `urn:...:User:employeeNumber`.
    fn find(&self, path: &str) -> Option<&Value> {
        match path.rsplit_once(':') {
            Some((schema, name)) => attribute(attribute(&self.json, schema)?, name),
            None => attribute(&self.json, path),
        }
    }
}

/// Of a list such as `emails`, it is the only item, or else the only primary one.
fn single_text(value: &Value) -> Option<String> {
    let Value::Array(items) = value else {
        return text(value);
    };
    let mut candidates: Vec<&Value> = items.iter().collect();
    if candidates.len() > 1 {
        candidates.retain(|item| attribute(item, "primary").and_then(boolean) == Some(true));
    }
    match candidates[..] {
        [item] => text(attribute(item, "value").unwrap_or(item)),
        _ => None,
    }
}

/// A `$ref` is only read for what it says. To follow it could send the token to another host.
fn endpoint_of(member: &Value) -> Option<Endpoint> {
    let kind = attribute(member, "type").and_then(Value::as_str);
    let url = attribute(member, "$ref").and_then(Value::as_str);
    let folder = url.and_then(|url| url.rsplit('/').nth(1));
    for word in [kind, folder].into_iter().flatten() {
        match word.to_ascii_lowercase().as_str() {
            "user" | "users" => return Some(Endpoint::Users),
            "group" | "groups" => return Some(Endpoint::Groups),
            _ => {}
        }
    }
    None
}
