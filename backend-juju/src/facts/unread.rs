//! What the server was asked for, and answered with an error.
//!
//! An error never means that there is nothing. The read goes on with the other objects, and whatever
//! depends on this one is an error or cannot be vouched for.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Facts;
use crate::names::ObjectName;

/// One part of one object that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Unread {
    pub object: ObjectName,
    pub part: Part,
    /// The server's words.
    pub reason: String,
}

/// What is asked about an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Users,
    /// A model's offers, with their users.
    Offers,
    /// On JAAS, the live relations to a model's offers.
    Relations,
    SshKeys,
}

impl Unread {
    /// Whether a grant could be hidden by it.
    pub fn hides_grants(&self) -> bool {
        matches!(self.part, Part::Users | Part::Offers)
    }
}

impl fmt::Display for Unread {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = match self.part {
            Part::Users => "users",
            Part::Offers => "offers",
            Part::Relations => "relations to the offers",
            Part::SshKeys => "SSH keys",
        };
        let Self { object, reason, .. } = self;
        write!(formatter, "the {part} of {object} cannot be read: {reason}")
    }
}

impl Facts {
    pub fn note_unread(&mut self, object: &ObjectName, part: Part, reason: impl ToString) {
        self.unread.insert(Unread {
            object: object.clone(),
            part,
            reason: reason.to_string(),
        });
    }

    /// The failure to read this part of an object, which may be spelled as a policy spells it.
    pub fn find_unread(&self, object: &ObjectName, part: Part) -> Option<&Unread> {
        let folded = object.folded(self.flavour);
        let mut failures = self.unread.iter();
        failures.find(|unread| unread.part == part && unread.object.folded(self.flavour) == folded)
    }

    /// Whether the login can see all of an object's users, and change them.
    pub fn can_manage(&self, name: &ObjectName) -> bool {
        let object = self.objects.get(name);
        object.is_some_and(|object| object.is_administered)
            && self.why_users_are_unknown(name).is_none()
    }

    /// The failure that keeps the users of an object from being known, if one does.
    pub fn why_users_are_unknown(&self, object: &ObjectName) -> Option<&Unread> {
        match object.offering_model() {
            _ if self.unread.is_empty() => None,
            Some(model) => self
                .find_unread(&model, Part::Offers)
                .or(self.find_unread(object, Part::Users)),
            None => self.find_unread(object, Part::Users),
        }
    }
}
