//! What the calls for several kinds of object have in common.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::connect::{CallError, Rejection, null_as_empty};
use crate::facts::{Facts, ObjectFacts, Part};
use crate::kinds;
use crate::names::ObjectName;

/// One user's level on an object, in the server's words.
#[derive(Deserialize)]
pub(super) struct UserRow {
    pub user: String,
    /// The level's name. It is empty where the server has none to show.
    pub access: String,
}

/// The part of a model's or a cloud's details that is about access.
#[derive(Deserialize)]
pub(super) struct UserList {
    #[serde(default, deserialize_with = "null_as_empty")]
    pub users: Vec<UserRow>,
}

/// An object as one reply shows it, with its users still in the server's words.
pub(super) struct ListedObject {
    pub name: ObjectName,
    pub details: ObjectFacts,
    pub users: Vec<UserRow>,
}

impl ListedObject {
    /// An object of which the reply gives nothing but the users.
    pub fn new(name: ObjectName, users: Vec<UserRow>) -> Self {
        Self {
            name,
            details: ObjectFacts::default(),
            users,
        }
    }

    /// Stores the object, with the users' names folded and their levels parsed.
    pub fn add_to(self, facts: &mut Facts) {
        let Self {
            name,
            mut details,
            users,
        } = self;
        for UserRow { user, access } in users {
            if access.is_empty() {
                continue;
            }
            if let Some(level) = kinds::kind(name.kind).find(&access) {
                details.levels.insert(facts.flavour.fold(&user), level);
            } else {
                let reason = format!("{user} has the level `{access}`, which is not known");
                facts.note_unread(&name, Part::Users, reason);
            }
        }
        let login_is_admin =
            details.level(&facts.login.name) == Some(kinds::admin_level(name.kind));
        details.is_administered |= facts.login.is_superuser || login_is_admin;
        facts.objects.insert(name, details);
    }
}

/// The parameters of a bulk call about the one thing with this tag.
pub(super) fn single_entity(tag: String) -> Value {
    json!({"entities": [{"tag": tag}]})
}

/// What the server said to a question about one object.
pub(super) type Answer<T> = Result<T, Rejection>;

/// Tells the server's "no" about one object from the failures that end a read.
pub(super) fn answer<T>(reply: Result<T, CallError>) -> Result<Answer<T>, CallError> {
    match reply {
        Ok(value) => Ok(Ok(value)),
        Err(CallError::Rejected(rejection)) => Ok(Err(rejection)),
        Err(error) => Err(error),
    }
}
