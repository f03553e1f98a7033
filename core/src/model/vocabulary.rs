//! What a backend tells the core about its system, as plain data.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{MemberOptions, Privileges};

/// A kind's place in [`Vocabulary::kinds`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KindId(pub u16);

/// Where objects of a kind live, which decides how their names are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// The system itself, which has no name: `account: true`.
    System,
    /// Directly in the system.
    Top,
    /// Anywhere, under a name that is whole as it stands: it is neither split at dots nor quoted.
    Standalone,
    /// In a database.
    Database,
    /// In a schema.
    Schema,
    /// In a table. Columns have their table's owner.
    Table,
}

/// One kind of object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kind {
    /// "table"
    pub name: &'static str,
    /// "tables"
    pub plural: &'static str,
    /// Where its objects live.
    pub place: Place,
    /// Its privileges in lower case, or its levels from the lowest up.
    pub privileges: &'static [&'static str],
    /// What `all` stands for.
    pub all: Privileges,
    /// What an owner holds beyond `all`, where owners have no entries.
    pub owner_also_holds: Privileges,
    /// Whether `privileges` is a ladder, on which each level includes those below.
    pub is_ladder: bool,
    /// Whether its names take argument types.
    pub has_signature: bool,
    /// Whether `owners` may name it.
    pub has_owner: bool,
    /// The privileges of which one needs any on it in order to use what it holds. Messages name the first.
    pub gate: Privileges,
    /// What everyone gets on a new object while no database-wide default says otherwise.
    pub everyone_gets: Privileges,
}

impl Kind {
    /// Whether a rule on this kind can have `columns`. It needs all of a column's privileges, which a sequence lacks.
    pub(crate) fn takes_columns(&self, column: &Kind) -> bool {
        column
            .privileges
            .iter()
            .all(|name| self.find(name).is_some())
    }

    /// A kind with an owner and a set of privileges, all of which `all` stands for.
    pub fn new(
        name: &'static str,
        plural: &'static str,
        place: Place,
        privileges: &'static [&'static str],
    ) -> Self {
        let (all, none) = (Privileges::first(privileges.len()), Privileges::NONE);
        Self {
            name,
            plural,
            place,
            privileges,
            all,
            owner_also_holds: none,
            is_ladder: false,
            has_signature: false,
            has_owner: true,
            gate: none,
            everyone_gets: none,
        }
    }

    /// The privilege called `name`, in any letter case, with `_`, `-` and a space alike.
    pub fn find(&self, name: &str) -> Option<Privileges> {
        let plain = |byte: u8| {
            if matches!(byte, b'_' | b'-') {
                b' '
            } else {
                byte.to_ascii_lowercase()
            }
        };
        let is_it = |known: &&str| {
            known.len() == name.len() && known.bytes().map(plain).eq(name.bytes().map(plain))
        };
        self.privileges.iter().position(is_it).map(Privileges::one)
    }

    /// The set of those `names` that the kind has.
    pub fn set(&self, names: &[&str]) -> Privileges {
        names.iter().filter_map(|name| self.find(name)).collect()
    }

    /// The names of `privileges`.
    pub fn names(&self, privileges: Privileges) -> impl Iterator<Item = &'static str> + use<> {
        let known = self.privileges;
        privileges
            .places()
            .filter_map(move |place| known.get(place).copied())
    }
}

/// A key that selects objects in a rule, such as `tables`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Selector {
    /// The key.
    pub key: &'static str,
    /// The kinds that a pattern covers. The first decides how names are written and which privileges there are.
    pub kinds: Vec<KindId>,
    /// Further kinds that only an exact name finds.
    pub exact_kinds: Vec<KindId>,
    /// Further kinds that `forbid` finds, by a pattern too.
    pub forbidden_kinds: Vec<KindId>,
    /// Whether `future` may be used with it. The default is then set for the first kind.
    pub has_future: bool,
}

impl Selector {
    /// A selector without `future`. `kinds` must not be empty.
    pub fn new(key: &'static str, kinds: &[KindId]) -> Self {
        Self {
            key,
            kinds: kinds.to_vec(),
            exact_kinds: Vec::new(),
            forbidden_kinds: Vec::new(),
            has_future: false,
        }
    }
}

/// How the unquoted parts of a name are folded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Folding {
    /// To lower case.
    #[default]
    Lower,
    /// To upper case.
    Upper,
}

/// Something that policies can say and that one server may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// A privilege, on any kind.
    Privilege(&'static str),
    /// A kind of object.
    Kind(KindId),
    /// Defaults for the future objects of a kind.
    Future(KindId),
    /// `inherit` and `set` on a single membership. Without it the member's `inherit` attribute decides.
    MembershipOptions,
}

/// A bundle of privileges for a schema and what it holds: each selector's key with its privileges.
pub type Profile = &'static [(&'static str, &'static [&'static str])];

/// A system's kinds of object and the ways in which it differs from others.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Vocabulary {
    /// Every kind. Changes are listed in this order, so containers come first.
    pub kinds: Vec<Kind>,
    /// The keys that select objects in a rule.
    pub selectors: Vec<Selector>,
    /// The built-in profiles.
    pub profiles: &'static [(&'static str, Profile)],
    /// Other spellings of privileges, each with the privilege that it means.
    pub synonyms: &'static [(&'static str, &'static str)],
    /// The kind of databases, if the system has them.
    pub database: Option<KindId>,
    /// The kind of schemas.
    pub schema: Option<KindId>,
    /// The kind of columns, if they take privileges.
    pub column: Option<KindId>,
    /// Whether tables have partitions that take privileges of their own.
    pub has_partitions: bool,
    /// How names fold.
    pub folding: Folding,
    /// Whether names leave their database out, so that a rule holds in each database unless `in` narrows it.
    pub names_omit_database: bool,
    /// Whether defaults for future objects belong to the role that creates them, and a schema's add to the database's.
    pub future_has_creator: bool,
    /// Whether an owner's privileges are entries in the object's list, which pass to a new owner. Otherwise an owner
    /// holds every privilege without an entry.
    pub owner_has_entries: bool,
    /// The key that lets a member pass a membership on.
    pub admin_key: &'static str,
    /// Whether a membership takes `inherit` and `set`.
    pub has_membership_options: bool,
    /// Whether a role's users are listed under `users`, apart from the roles under `members`.
    pub has_users: bool,
    /// The attributes of a managed role that the policy does not state.
    pub default_attributes: &'static [(&'static str, &'static str)],
    /// What this server lacks, each with a sentence that names the version.
    pub lacks: Vec<(Feature, String)>,
}

impl Vocabulary {
    /// The kind at `id`.
    pub fn kind(&self, id: KindId) -> &Kind {
        &self.kinds[usize::from(id.0)]
    }

    /// Why this server cannot do `feature`, if it cannot.
    pub(crate) fn lacking(&self, feature: Feature) -> Option<&str> {
        self.lacks
            .iter()
            .find(|(lacked, _)| *lacked == feature)
            .map(|(_, why)| why.as_str())
    }

    /// The options that this server sets on a single membership.
    pub(crate) fn settable_options(&self) -> MemberOptions {
        let has_all =
            self.has_membership_options && self.lacking(Feature::MembershipOptions).is_none();
        MemberOptions {
            admin: true,
            inherit: has_all,
            set: has_all,
        }
    }

    /// What an unquoted part of a name means. Like the servers, it folds only ASCII.
    pub fn fold(&self, part: &str) -> String {
        match self.folding {
            Folding::Lower => part.to_ascii_lowercase(),
            Folding::Upper => part.to_ascii_uppercase(),
        }
    }

    /// A part of a name as a policy writes it: in double quotes only where it must be.
    pub fn spell<'a>(&self, part: &'a str) -> Cow<'a, str> {
        let survives = |c: char| match self.folding {
            Folding::Lower => !c.is_ascii_uppercase(),
            Folding::Upper => !c.is_ascii_lowercase(),
        };
        if !part.is_empty()
            && part
                .chars()
                .all(|c| survives(c) && (c.is_alphanumeric() || matches!(c, '_' | '$')))
        {
            Cow::Borrowed(part)
        } else {
            Cow::Owned(format!("\"{}\"", part.replace('"', "\"\"")))
        }
    }

    /// How many dotted parts a policy writes for an object of `kind`.
    pub(crate) fn parts(&self, kind: KindId) -> usize {
        let database = usize::from(!self.names_omit_database);
        match self.kind(kind).place {
            Place::System => 0,
            Place::Top | Place::Standalone => 1,
            Place::Database => database + 1,
            Place::Schema => database + 2,
            Place::Table => database + 3,
        }
    }

    /// Whether a name of `kind` means something only within a given database.
    pub(crate) fn is_relative(&self, kind: KindId) -> bool {
        self.names_omit_database && self.is_in_database(kind)
    }

    pub(crate) fn is_in_database(&self, kind: KindId) -> bool {
        matches!(
            self.kind(kind).place,
            Place::Database | Place::Schema | Place::Table
        )
    }

    pub(crate) fn has_columns(&self, kind: KindId) -> bool {
        self.column
            .is_some_and(|column| self.kind(kind).takes_columns(self.kind(column)))
    }

    pub(crate) fn is_container(&self, kind: KindId) -> bool {
        self.database == Some(kind) || self.schema == Some(kind)
    }
}
