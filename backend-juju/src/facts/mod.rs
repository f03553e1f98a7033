//! What a read found, in Juju's own terms.
//!
//! The facts are plain data with no secret in them. Resolving, rendering and importing learn about
//! a controller from them and from the core's state, and never from a connection.
//!
//! Snapshots hold them, and every later release must open those. So no field is renamed or removed,
//! and a new one needs `#[serde(default)]`.

mod object;
mod obstacle;
mod stored;
mod unread;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub(crate) use self::object::{ObjectFacts, Relation};
pub(crate) use self::obstacle::{Obstacle, hides_everyone_on};
pub(crate) use self::unread::{Part, Unread};
use crate::flavour::Flavour;
use crate::kinds::Level;
use crate::names::{self, ObjectName};

/// One controller, or JAAS, as one read found it. The names of principals are
/// [folded](Flavour::fold), and those of objects are spelt as the server has them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub flavour: Flavour,
    /// The server's full version, such as `3.6.1`.
    pub version: String,
    /// The controller's UUID.
    pub uuid: String,
    /// The controller's name in the Juju client's files, if they were used to connect.
    pub alias: Option<String>,
    /// The login that will apply the plan.
    pub login: Login,
    /// The login that did the reading, if the plan is for another one.
    pub reader: Option<Login>,
    /// The objects whose users were read. The controller is always among them.
    #[serde(with = "stored")]
    pub objects: BTreeMap<ObjectName, ObjectFacts>,
    /// The accounts that the controller keeps. Only a Juju superuser may list them.
    pub accounts: Option<BTreeMap<String, AccountStatus>>,
    /// The JAAS groups and roles that were read, each with its direct members.
    pub groups: BTreeMap<String, BTreeSet<String>>,
    /// For each group or role whose name is like a UUID, that name with its real UUID put in.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub group_uuids: BTreeMap<String, String>,
    /// Objects that a list showed, read or not, to suggest in place of a misspelt name.
    pub listed_names: Vec<ObjectName>,
    /// The same for JAAS's groups and roles.
    #[serde(default)]
    pub listed_groups: Vec<String>,
    /// What the server was asked for and did not give.
    #[serde(default)]
    pub unread: BTreeSet<Unread>,
    /// The tuples that a policy has no words for, each as `subject: relation on target`.
    pub unsupported_grants: BTreeSet<String>,
    /// The tuples about something that JAAS no longer has, in the same form.
    #[serde(default)]
    pub stale_tuples: BTreeSet<String>,
    /// The principals that the read asked about by name, whatever the answer.
    pub asked_about: BTreeSet<String>,
    /// Whether they come from a snapshot file, and not from a live read.
    #[serde(skip)]
    pub is_from_snapshot: bool,
}

/// A user who logs in to read or to apply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Login {
    pub name: String,
    pub is_superuser: bool,
}

/// Whether an account may log in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AccountStatus {
    Enabled,
    Disabled,
}

impl Facts {
    /// The login whose rights limit what the facts show: the reader if that is no superuser, and
    /// otherwise the login that will apply.
    pub fn limiting_login(&self) -> &str {
        match &self.reader {
            Some(reader) if !reader.is_superuser => &reader.name,
            _ => &self.login.name,
        }
    }

    /// Whether `user` is the login that read, or the one that will apply.
    pub fn is_login_in_use(&self, user: &str) -> bool {
        match &self.reader {
            Some(reader) if reader.name == user => true,
            _ => self.login.name == user,
        }
    }

    /// The server's spelling of the object that a policy calls `name`, if it was read.
    pub fn find_object(&self, name: &ObjectName) -> Option<&ObjectName> {
        if let Some((known, _)) = self.objects.get_key_value(name) {
            return Some(known);
        }
        let folded = name.folded(self.flavour);
        // Folding allocates, so the cheap comparison comes first.
        self.objects.keys().find(|known| {
            known.without_owner() == name.without_owner() && known.folded(self.flavour) == folded
        })
    }

    /// The level that the server shows for `holder` on an object.
    pub fn level(&self, holder: &str, name: &ObjectName) -> Option<Level> {
        self.objects.get(name)?.level(holder)
    }

    /// Whether `user` is the owner in the name of a model or an offer.
    pub fn is_owner(&self, user: &str, name: &ObjectName) -> bool {
        let Some(owner) = name.owner() else {
            return false;
        };
        self.flavour.fold(owner) == user
            || (self.flavour == Flavour::Juju4 && owner == names::model_qualifier(user))
    }

    /// The names of the accounts, if they could be listed.
    pub fn account_names(&self) -> impl Iterator<Item = &str> {
        self.accounts
            .iter()
            .flat_map(BTreeMap::keys)
            .map(String::as_str)
    }

    fn account_status(&self, user: &str) -> Option<AccountStatus> {
        self.accounts.as_ref()?.get(user).copied()
    }

    /// Whether the user's account is known to be disabled.
    pub fn is_disabled(&self, user: &str) -> bool {
        self.account_status(user) == Some(AccountStatus::Disabled)
    }

    /// Whether the principal is known not to exist.
    pub fn is_missing(&self, principal: &str) -> bool {
        if names::is_group(principal) {
            return !self.groups.contains_key(principal);
        }
        // The server takes any external name without checking it.
        if names::is_external(principal) {
            return false;
        }
        match &self.accounts {
            Some(accounts) => !accounts.contains_key(principal),
            // JAAS has no local users at all.
            None => self.flavour == Flavour::Jaas,
        }
    }

    /// Whether `user` is an external name that appears nowhere on the server.
    ///
    /// An account, a grant, a membership, a relation or a model in their name is all that shows an
    /// external user to exist. A name without any may well be misspelt.
    pub fn is_unknown_external_user(&self, user: &str) -> bool {
        names::is_external(user) && !self.mentions(user)
    }

    fn mentions(&self, user: &str) -> bool {
        if self.is_login_in_use(user) || self.account_status(user).is_some() {
            return true;
        }
        if self.groups.values().any(|members| members.contains(user)) {
            return true;
        }
        for (name, object) in &self.objects {
            let has_relation = object
                .known_relations()
                .iter()
                .any(|relation| relation.user == user);
            if has_relation || self.is_owner(user, name) || object.level(user).is_some() {
                return true;
            }
        }
        false
    }

    /// Everyone who holds a level, is in a group, or has a relation.
    pub fn principals_with_access(&self) -> BTreeSet<&str> {
        let mut principals = BTreeSet::new();
        for object in self.objects.values() {
            principals.extend(object.holders());
            for relation in object.known_relations() {
                principals.insert(relation.user.as_str());
            }
        }
        for members in self.groups.values() {
            principals.extend(members.iter().map(String::as_str));
        }
        principals
    }

    /// What a tuple must call the principal for JAAS to find it.
    pub fn name_in_tuples<'a>(&'a self, principal: &'a str) -> &'a str {
        let by_uuid = self.group_uuids.get(principal);
        by_uuid.map_or(principal, String::as_str)
    }

    /// Whether `principal` is directly in a JAAS group or role.
    pub fn is_member(&self, principal: &str, group: &str) -> bool {
        let members = self.groups.get(group);
        members.is_some_and(|members| members.contains(principal))
    }
}
