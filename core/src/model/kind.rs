//! Kinds of object, and the policy keys that select them.

use super::Privileges;

/// A kind's index in [`Vocabulary::kinds`](super::Vocabulary::kinds).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct KindId(pub u16);

/// Where objects of a kind live. Together, the places of a system's kinds form its tree of
/// containers, from which the core knows how each name is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// The system itself, which has no name: `account: true`.
    System,
    /// Directly in the system, as a database is.
    Top,
    /// Anywhere, under a name that is whole as it stands: it is neither split at dots nor quoted.
    Standalone,
    /// In an object of that kind, as a table is in a schema.
    In(KindId),
}

/// How the privileges of one kind relate to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grading {
    /// Each is granted and revoked on its own, as SELECT and INSERT are.
    Set,
    /// They are levels, and each includes those below it, as `write` includes `read`.
    Ladder,
}

/// One kind of object.
///
/// ```
/// use regrant_core::backend::{Kind, KindId, Place};
///
/// const DATABASE: KindId = KindId(0);
/// let table = Kind::new("table", "tables", Place::In(DATABASE), &["select", "show view"]);
///
/// let privilege = table.find("SHOW_VIEW").unwrap();
/// assert_eq!(table.names(privilege).collect::<Vec<_>>(), ["show view"]);
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kind {
    /// What one is called: "table".
    pub name: &'static str,
    /// What several are called: "tables".
    pub plural: &'static str,
    /// Where its objects live.
    pub place: Place,
    /// Its privileges in lower case, or its levels from the lowest up.
    pub privileges: &'static [&'static str],
    /// Whether `privileges` is a set or a ladder.
    pub grading: Grading,
    /// What `all` stands for in a grant.
    pub all: Privileges,
    /// What `all` leaves out in a grant to a user, who cannot hold it.
    pub only_for_roles: Privileges,
    /// What an owner holds beyond `all`, under
    /// [`Ownership::Implicit`](super::Ownership::Implicit).
    pub owner_also_holds: Privileges,
    /// Whether its names take argument types.
    pub has_signature: bool,
    /// Whether `owners` may name it.
    pub has_owner: bool,
    /// To use what such an object holds, a role needs one of these on the object itself, as it
    /// needs USAGE on a schema. Messages name the first.
    pub needed_to_enter: Privileges,
    /// What everyone gets on a new object while no database-wide default says otherwise.
    pub everyone_gets: Privileges,
    /// Whether dropping such an object is an everyday thing, as it is for the tables that a build
    /// tool makes. An import then writes no rule that would fail without one.
    pub comes_and_goes: bool,
}

impl Kind {
    /// A kind with an owner and a set of privileges, all of which `all` stands for.
    pub fn new(
        name: &'static str,
        plural: &'static str,
        place: Place,
        privileges: &'static [&'static str],
    ) -> Self {
        Self {
            name,
            plural,
            place,
            privileges,
            grading: Grading::Set,
            all: Privileges::first(privileges.len()),
            only_for_roles: Privileges::NONE,
            owner_also_holds: Privileges::NONE,
            has_signature: false,
            has_owner: true,
            needed_to_enter: Privileges::NONE,
            everyone_gets: Privileges::NONE,
            comes_and_goes: false,
        }
    }

    /// The privilege called `name`, in any letter case, with `_`, `-` and a space alike.
    pub fn find(&self, name: &str) -> Option<Privileges> {
        for (index, known) in self.privileges.iter().enumerate() {
            if is_same_privilege(known, name) {
                return Some(Privileges::one(index));
            }
        }
        None
    }

    /// The set of those `names` that the kind has.
    pub fn set(&self, names: &[&str]) -> Privileges {
        names.iter().filter_map(|name| self.find(name)).collect()
    }

    /// The names of `privileges`.
    pub fn names(&self, privileges: Privileges) -> impl Iterator<Item = &'static str> + use<> {
        let known = self.privileges;
        privileges
            .indexes()
            .filter_map(move |index| known.get(index).copied())
    }

    pub(crate) fn is_ladder(&self) -> bool {
        self.grading == Grading::Ladder
    }

    /// Whether a rule on this kind can have `columns`. That takes all of a column's privileges,
    /// which a table has and a sequence lacks.
    pub(crate) fn takes_columns(&self, column: &Kind) -> bool {
        column
            .privileges
            .iter()
            .all(|name| self.find(name).is_some())
    }
}

fn is_same_privilege(known: &str, written: &str) -> bool {
    fn normal(byte: u8) -> u8 {
        match byte {
            b'_' | b'-' => b' ',
            _ => byte.to_ascii_lowercase(),
        }
    }
    known.len() == written.len() && known.bytes().map(normal).eq(written.bytes().map(normal))
}

/// A key that selects objects in a rule, such as `tables`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Selector {
    /// The key.
    pub key: &'static str,
    /// The kinds that a pattern covers. The first decides how names are written and which
    /// privileges there are.
    pub kinds: Vec<KindId>,
    /// Further kinds that only an exact name finds.
    pub exact_kinds: Vec<KindId>,
    /// Further kinds that `forbid` finds, by a pattern too.
    pub forbidden_kinds: Vec<KindId>,
    /// Whether `future` may be used with it. The default is then set for the first kind.
    pub has_future: bool,
    /// Whether `future` may be used with it under `owners` too.
    pub has_future_owner: bool,
    /// Whether `inherited` may be used with it.
    pub has_inherited: bool,
}

impl Selector {
    /// A selector without `future` or `inherited`. `kinds` must not be empty.
    pub fn new(key: &'static str, kinds: &[KindId]) -> Self {
        Self {
            key,
            kinds: kinds.to_vec(),
            exact_kinds: Vec::new(),
            forbidden_kinds: Vec::new(),
            has_future: false,
            has_future_owner: false,
            has_inherited: false,
        }
    }
}
