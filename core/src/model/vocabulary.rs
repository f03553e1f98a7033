//! What a backend tells the core about its system, as plain data.

use std::borrow::Cow;

use super::{FindAdmins, Kind, KindId, MemberOptions, Place, Power, Selector, WriteSelfGrant};

/// A system's kinds of object, and how its names, owners, defaults and roles work.
///
/// Each default is the plainest way that a system can work, so a backend sets only what differs.
///
/// ```
/// use regrant_core::backend::{Folding, Kind, KindId, Place, Selector, Vocabulary};
///
/// const DATABASE: KindId = KindId(0);
/// const TABLE: KindId = KindId(1);
///
/// let mut vocabulary = Vocabulary::default();
/// vocabulary.kinds = vec![
///     Kind::new("database", "databases", Place::Top, &["create"]),
///     Kind::new("table", "tables", Place::In(DATABASE), &["select", "insert"]),
/// ];
/// vocabulary.selectors = vec![Selector::new("tables", &[TABLE])];
/// vocabulary.database = Some(DATABASE);
/// vocabulary.folding = Folding::Preserve;
///
/// assert_eq!(vocabulary.fold("Orders"), "Orders");
/// assert_eq!(vocabulary.spell("order lines"), "\"order lines\"");
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Vocabulary {
    /// Every kind. Changes are listed in this order, so containers come first.
    pub kinds: Vec<Kind>,
    /// The keys that select objects in a rule.
    pub selectors: Vec<Selector>,
    /// The built-in profiles, by name.
    pub profiles: &'static [(&'static str, Profile)],
    /// Other spellings of privileges, each with the privilege that it means.
    pub synonyms: &'static [(&'static str, &'static str)],
    /// The kind that `scope.databases` is about, if the system has one.
    pub database: Option<KindId>,
    /// The kind that `scope.schemas`, profiles and `{schema}` are about.
    pub schema: Option<KindId>,
    /// The kind that `columns` is about. A column has its table's owner.
    pub column: Option<KindId>,
    /// How the unquoted parts of a name are read.
    pub folding: Folding,
    /// The spelling under which the server knows an account, in a system that has no
    /// [`Dialect`](crate::backend::Dialect) to say so.
    pub fold_account: Option<fn(&str) -> String>,
    /// Where a dotted name starts.
    pub naming: Naming,
    /// How an owner comes by its privileges.
    pub ownership: Ownership,
    /// Whose the defaults for future objects are.
    pub defaults: Defaults,
    /// Who logs in.
    pub logins: Logins,
    /// What [`State::everyone`](super::State::everyone) is.
    pub everyone: Everyone,
    /// Which options a membership has.
    pub memberships: Memberships,
    /// The policy key that lets a member pass a membership on.
    pub admin_key: &'static str,
    /// The policy key under which a target can list privileges that the kinds lack.
    pub extra_privileges_key: Option<&'static str>,
    /// Whether partitions take privileges.
    pub partitioning: Partitioning,
    /// The attributes of a managed role that the policy does not state, each with its value.
    pub default_attributes: &'static [(&'static str, &'static str)],
    /// What lets a principal help itself to access, besides owning an object or administering a
    /// role.
    pub powers: Vec<Power>,
    /// Whether a login may grant its own role to others, with no right to that on record.
    pub logins_administer_themselves: bool,
    /// Finds those who may grant a role without being in it, where that follows from owners or
    /// grants, and so can change with a plan. For a user, they are those who can act as it.
    pub admins_of: Option<FindAdmins>,
    /// Writes the statement that a self-grant would take. Without it, that is said in plain words.
    pub write_self_grant: Option<WriteSelfGrant>,
    /// What this server lacks, each with a sentence that names the version.
    pub lacks: Vec<(Feature, String)>,
}

/// How the unquoted parts of a name are read. Like the servers, folding touches only ASCII.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Folding {
    /// `Orders` means `orders`.
    #[default]
    Lower,
    /// `Orders` means `ORDERS`.
    Upper,
    /// `Orders` means `Orders`.
    Preserve,
}

/// Where a dotted name starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Naming {
    /// With the database: `shop.sales.orders`.
    #[default]
    FromTop,
    /// Below the database: `sales.orders`. A rule then holds in each database in scope, unless
    /// `in` narrows it.
    WithinDatabase,
}

/// How an owner comes by its privileges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ownership {
    /// An owner holds every privilege, and no entry shows it.
    #[default]
    Implicit,
    /// An owner's privileges are entries like anyone's, and pass to a new owner.
    Listed,
}

/// Whose the defaults for future objects are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Defaults {
    /// A default covers whatever anyone creates, and a schema's replaces its database's.
    #[default]
    PerContainer,
    /// A default covers what one role creates, and a schema's adds to its database's.
    PerCreator,
}

/// Who logs in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Logins {
    /// Roles that have the attribute `login`.
    #[default]
    Roles,
    /// Users, who are no roles. A role lists them under `users`, apart from its `members`.
    Users,
}

/// What the principal is whose access everyone has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Everyone {
    /// Only a word in GRANT. It cannot own, pass a privilege on, or take part in a membership.
    #[default]
    Keyword,
    /// A role like any other, which everyone is in.
    Role,
}

/// Which options a membership has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Memberships {
    /// Only the right to pass it on.
    #[default]
    AdminOnly,
    /// `inherit` and `set` too, unless the server lacks [`Feature::MembershipOptions`].
    InheritAndSet,
}

/// Whether partitions take privileges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Partitioning {
    /// A table's partitions, if it has any, are reached only through it.
    #[default]
    Internal,
    /// Each partition is a table with privileges of its own.
    SeparateTables,
}

/// Something that policies can say and that one server may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// A privilege, on any kind.
    Privilege(&'static str),
    /// A privilege on one kind. A rule that says `all` needs it too, if it is part of that.
    PrivilegeOn(KindId, &'static str),
    /// A kind of object.
    Kind(KindId),
    /// Defaults for the future objects of a kind.
    Future(KindId),
    /// `inherit` and `set` on a single membership. Without it, the member's `inherit` attribute
    /// decides.
    MembershipOptions,
}

/// A bundle of privileges for a schema and what it holds: each selector's key with its privileges.
pub type Profile = &'static [(&'static str, &'static [&'static str])];

impl Vocabulary {
    /// The kind at `id`.
    pub fn kind(&self, id: KindId) -> &Kind {
        &self.kinds[usize::from(id.0)]
    }

    /// What an unquoted part of a name means.
    pub fn fold(&self, part: &str) -> String {
        match self.folding {
            Folding::Lower => part.to_ascii_lowercase(),
            Folding::Upper => part.to_ascii_uppercase(),
            Folding::Preserve => part.to_owned(),
        }
    }

    /// A part of a name as a policy writes it: in double quotes only where it must be.
    pub fn spell<'a>(&self, part: &'a str) -> Cow<'a, str> {
        if part.is_empty() || part.chars().any(|character| self.needs_quotes(character)) {
            Cow::Owned(format!("\"{}\"", part.replace('"', "\"\"")))
        } else {
            Cow::Borrowed(part)
        }
    }

    fn needs_quotes(&self, character: char) -> bool {
        let would_fold = match self.folding {
            Folding::Lower => character.is_ascii_uppercase(),
            Folding::Upper => character.is_ascii_lowercase(),
            Folding::Preserve => false,
        };
        would_fold || !(character.is_alphanumeric() || matches!(character, '_' | '$'))
    }

    /// Why this server cannot do `feature`, if it cannot.
    pub(crate) fn lacking(&self, feature: Feature) -> Option<&str> {
        for (lacked, why) in &self.lacks {
            if *lacked == feature {
                return Some(why);
            }
        }
        None
    }

    /// The options that this server sets on a single membership.
    pub(crate) fn settable_options(&self) -> MemberOptions {
        let has_all = self.memberships == Memberships::InheritAndSet
            && self.lacking(Feature::MembershipOptions).is_none();
        MemberOptions {
            admin: true,
            inherit: has_all,
            set: has_all,
        }
    }

    /// The kind that directly holds objects of `kind`.
    pub(crate) fn container(&self, kind: KindId) -> Option<KindId> {
        match self.kind(kind).place {
            Place::In(container) => Some(container),
            Place::System | Place::Top | Place::Standalone => None,
        }
    }

    /// The kinds that hold objects of `kind`, from the innermost outward.
    pub(super) fn containers(&self, kind: KindId) -> impl Iterator<Item = KindId> {
        std::iter::successors(self.container(kind), |&inner| self.container(inner))
    }

    /// The kind of container that names leave out, so that each rule is tried in several.
    pub(crate) fn omitted_container(&self) -> Option<KindId> {
        match self.naming {
            Naming::FromTop => None,
            Naming::WithinDatabase => self.database,
        }
    }

    /// The containers that a name of `kind` spells out, from the innermost outward.
    pub(crate) fn written_containers(&self, kind: KindId) -> impl Iterator<Item = KindId> {
        let omitted = self.omitted_container();
        self.containers(kind)
            .take_while(move |&container| Some(container) != omitted)
    }

    /// How many dotted parts a policy writes for an object of `kind`.
    pub(crate) fn parts(&self, kind: KindId) -> usize {
        match self.kind(kind).place {
            Place::System => 0,
            _ => self.written_containers(kind).count() + 1,
        }
    }

    /// Whether a name of `kind` means something only within a given database.
    pub(crate) fn is_relative(&self, kind: KindId) -> bool {
        self.naming == Naming::WithinDatabase && self.is_in_database(kind)
    }

    pub(crate) fn is_database(&self, kind: KindId) -> bool {
        self.database == Some(kind)
    }

    pub(crate) fn is_schema(&self, kind: KindId) -> bool {
        self.schema == Some(kind)
    }

    pub(crate) fn is_column(&self, kind: KindId) -> bool {
        self.column == Some(kind)
    }

    /// Whether `kind` is a database or a schema.
    pub(crate) fn is_container(&self, kind: KindId) -> bool {
        self.is_database(kind) || self.is_schema(kind)
    }

    /// Whether objects of `kind` lie in a database, at any depth.
    pub(crate) fn is_in_database(&self, kind: KindId) -> bool {
        self.containers(kind).any(|outer| self.is_database(outer))
    }

    /// Whether objects of `kind` lie directly in a schema.
    pub(crate) fn is_in_schema(&self, kind: KindId) -> bool {
        self.schema.is_some() && self.container(kind) == self.schema
    }

    /// Whether objects of `kind` lie where tables do: directly in a schema, or in a database
    /// where the system has no schemas.
    pub(crate) fn lies_beside_tables(&self, kind: KindId) -> bool {
        let innermost = self.schema.or(self.database);
        innermost.is_some() && self.container(kind) == innermost
    }

    /// Whether a stand-in of the kind `general` is about objects of `kind`, as one for stages is
    /// about each sort of stage.
    pub(crate) fn stands_for(&self, general: KindId, kind: KindId) -> bool {
        let mut selectors = self.selectors.iter();
        general == kind
            || selectors.any(|each| each.kinds[0] == general && each.kinds.contains(&kind))
    }

    /// Whether objects of `kind` have columns that take privileges.
    pub(crate) fn has_columns(&self, kind: KindId) -> bool {
        match self.column {
            Some(column) => self.kind(kind).takes_columns(self.kind(column)),
            None => false,
        }
    }
}
