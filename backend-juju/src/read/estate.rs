//! What a read found, in Juju's own terms.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use regrant_core::backend::Privileges;

use super::wire::UserRow;
use crate::connect::{Flavour, Peer};
use crate::kinds::{self, CLOUD, CONTROLLER, MODEL, OFFER};
use crate::names::{self, EVERYONE, Name};

/// A cross-model relation that is running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Relation {
    pub user: String,
    pub id: u64,
    pub endpoint: String,
    /// The UUID of the consuming model.
    pub model: String,
}

impl Relation {
    /// What tells it from the offer's other relations.
    pub fn name(&self) -> String {
        format!("{}'s relation {}", self.user, self.id)
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{} (endpoint {}, from model {})",
            self.name(),
            self.endpoint,
            self.model
        )
    }
}

/// One offer, model or cloud, or the controller.
#[derive(Clone, Debug, Default)]
pub(crate) struct Found {
    /// A model's UUID, if the login may know it.
    pub uuid: Option<String>,
    /// Whether the login administers it. Anyone else is shown, without a word, at most their own row.
    pub is_administered: bool,
    /// The stored levels. Only JAAS stores several for one holder.
    pub levels: BTreeMap<String, Privileges>,
    /// Levels that 4.0 shows for external users, which may be stored or only be `everyone@external`'s.
    pub inherited: BTreeMap<String, Privileges>,
    /// Whether the server is known to have left some of its users out.
    pub is_cut: bool,
    /// An offer's relations, unless the server withholds them.
    pub relations: Option<Vec<Relation>>,
}

impl Found {
    pub fn held(&self, holder: &str) -> Privileges {
        self.levels
            .get(holder)
            .or(self.inherited.get(holder))
            .copied()
            .unwrap_or_default()
    }

    pub fn level(&self, holder: &str) -> Option<usize> {
        self.held(holder).highest()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Reader {
    pub login: String,
    pub is_superuser: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Estate {
    /// In a plan for another login, it has that login's name and rights.
    pub peer: Peer,
    /// In such a plan, the login that read.
    pub reader: Option<Reader>,
    /// By the server's spelling of their names.
    pub objects: BTreeMap<Name, Found>,
    /// Whether each account is disabled. Only a Juju superuser may list them.
    pub accounts: Option<BTreeMap<String, bool>>,
    /// The direct members of the JAAS groups and roles that exist, where the login may list them.
    pub sets: BTreeMap<String, Option<BTreeSet<String>>>,
    /// Models and clouds that were seen and not read, to suggest in place of a misspelt name.
    pub others: Vec<Name>,
    /// Grants that a policy has no words for.
    pub foreign: BTreeSet<String>,
}

impl Estate {
    pub fn new(peer: Peer) -> Self {
        Self {
            peer,
            reader: None,
            objects: BTreeMap::new(),
            accounts: None,
            sets: BTreeMap::new(),
            others: Vec::new(),
            foreign: BTreeSet::new(),
        }
    }

    pub fn flavour(&self) -> Flavour {
        self.peer.flavour
    }

    /// The login whose rights limit what the estate has.
    pub fn weaker_login(&self) -> &str {
        self.reader
            .as_ref()
            .filter(|reader| !reader.is_superuser)
            .map_or(&self.peer.login, |reader| &reader.login)
    }

    /// Whether `user` is the login that reads, or the one that will apply.
    pub fn is_in_use(&self, user: &str) -> bool {
        user == self.peer.login
            || self
                .reader
                .as_ref()
                .is_some_and(|reader| reader.login == user)
    }

    /// Whether anything on the server bears the user's name. That is all that shows an external account to exist.
    pub fn has_trace_of(&self, user: &str) -> bool {
        self.is_in_use(user)
            || self
                .accounts
                .as_ref()
                .is_some_and(|accounts| accounts.contains_key(user))
            || self
                .sets
                .values()
                .flatten()
                .any(|members| members.contains(user))
            || self.objects.iter().any(|(name, found)| {
                self.is_owner(user, name)
                    || found.level(user).is_some()
                    || found
                        .relations
                        .iter()
                        .flatten()
                        .any(|relation| relation.user == user)
            })
    }

    /// Whether `user` is `everyone@external`, and the server would not show its grant on the object.
    pub fn hides_everyone(&self, user: &str, name: &Name) -> bool {
        let is_hidden = self.flavour() == Flavour::Juju4 && matches!(name.kind, OFFER | CLOUD);
        user == EVERYONE && is_hidden && self.level(user, name).is_none()
    }

    /// The object that a policy calls `name`, with the server's spelling.
    pub fn find(&self, name: &Name) -> Option<(&Name, &Found)> {
        let fold = |name: &Name| name.with_owner(|owner| self.flavour().fold(owner));
        self.objects.get_key_value(name).or_else(|| {
            let folded = fold(name);
            self.objects.iter().find(|(known, _)| {
                known.unqualified() == name.unqualified() && fold(known) == folded
            })
        })
    }

    pub fn level(&self, holder: &str, name: &Name) -> Option<usize> {
        self.objects.get(name)?.level(holder)
    }

    /// Whether `user` is the owner in the name of a model or an offer.
    pub fn is_owner(&self, user: &str, name: &Name) -> bool {
        let flavour = self.flavour();
        name.owner().is_some_and(|owner| {
            flavour.fold(owner) == user
                || (flavour == Flavour::Juju4 && owner == names::qualifier(user))
        })
    }

    pub fn is_disabled(&self, user: &str) -> bool {
        self.accounts
            .as_ref()
            .is_some_and(|accounts| accounts.get(user) == Some(&true))
    }

    /// Whether the principal is known not to exist. Nobody checks an external user's name.
    pub fn lacks(&self, principal: &str) -> bool {
        match &self.accounts {
            _ if names::is_set(principal) => !self.sets.contains_key(principal),
            _ if names::is_external(principal) => false,
            Some(accounts) => !accounts.contains_key(principal),
            None => self.flavour() == Flavour::Jaas,
        }
    }

    /// Why the server could not be brought to show `user` at `level` on an object, if it could not.
    pub fn obstacle(&self, user: &str, name: &Name, level: Option<usize>) -> Option<&'static str> {
        let (flavour, is_unlisted) = (self.flavour(), self.level(user, name).is_none());
        let takes_disabled = flavour != Flavour::Juju4
            && (name.kind == CLOUD || (name.kind == MODEL && level.is_none()));
        if flavour == Flavour::Jaas {
            None
        } else if self.lacks(user) {
            Some("Juju cannot change a removed user's access")
        } else if self.is_disabled(user) && !takes_disabled {
            Some("Juju cannot change it while the user is disabled")
        } else if name.kind == OFFER && self.is_in_use(user) && is_unlisted {
            Some("Juju shows the login in use as an admin, whatever is stored")
        } else if self.hides_everyone(user, name) {
            Some("Juju 4 does not show it")
        } else {
            None
        }
    }

    /// Everyone who holds a level, is in a group, or has a relation.
    pub fn holders(&self) -> BTreeSet<&str> {
        let consumers = self
            .objects
            .values()
            .flat_map(|found| found.relations.iter().flatten())
            .map(|relation| &relation.user);
        let members = self.sets.values().flatten().flatten().chain(consumers);
        self.objects
            .values()
            .flat_map(|found| found.levels.keys().chain(found.inherited.keys()))
            .chain(members)
            .map(String::as_str)
            .collect()
    }

    /// Stores an object with the users that the server listed for it.
    pub(super) fn add(&mut self, name: Name, mut found: Found, rows: Vec<UserRow>) {
        for UserRow { user, access } in rows.into_iter().filter(|row| !row.access.is_empty()) {
            match kinds::kind(name.kind).find(&access) {
                Some(level) => drop(found.levels.insert(self.flavour().fold(&user), level)),
                None => drop(self.foreign.insert(format!("{user}: {access} on {name}"))),
            }
        }
        found.is_administered |=
            self.peer.is_superuser || found.level(&self.peer.login) == Some(kinds::top(name.kind));
        if self.flavour() == Flavour::Juju4 && name.kind == CONTROLLER {
            let everyone = found.level(EVERYONE);
            let is_covered = |(user, level): &(String, Privileges)| {
                names::is_external(user) && user != EVERYONE && level.highest() <= everyone
            };
            (found.inherited, found.levels) = std::mem::take(&mut found.levels)
                .into_iter()
                .partition(is_covered);
        }
        self.objects.insert(name, found);
    }
}
