//! One rule of `grants`, `revoke`, `owners` or `forbid`.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::Timestamp;

use super::Name;
use crate::model::{KindId, Vocabulary};
use crate::provenance::Member;
use crate::source::{Span, Spanned};

/// The word for every privilege on an object.
pub(crate) const ALL_PRIVILEGES: &str = "all";
/// SQL's longer spelling of it.
pub(super) const ALL_PRIVILEGES_IN_FULL: &str = "all privileges";

/// What a rule does, by the list that it stands in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RuleKind {
    Grant,
    Revoke,
    Own,
    Forbid,
}

/// Whether a rule covers the objects that are created later.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Future {
    No,
    /// `future: true`
    Too,
    /// `future: only`
    Only,
}

/// Privileges as a rule writes them. Which set they are depends on each object's kind and on the
/// server.
#[derive(Clone, Default)]
pub(crate) struct WrittenPrivileges {
    pub all: bool,
    pub named: Vec<Spanned<&'static str>>,
}

/// Some privileges on the objects that one selector finds. A profile makes several.
pub(crate) struct Selection {
    /// Its index in the vocabulary's selectors.
    pub selector: usize,
    /// The selector's first kind.
    pub kind: KindId,
    pub names: Box<[Name]>,
    pub privileges: WrittenPrivileges,
}

/// One name under `unless_via`. Only the server tells whether it is a role's or an object's.
pub(crate) struct Via {
    pub written: Spanned<String>,
    /// The principal that it would be, if it can be one.
    pub role: Option<Spanned<String>>,
    /// The same for a view or a routine.
    pub object: Option<Name>,
}

pub(crate) struct Rule {
    pub verb: RuleKind,
    pub span: Span,
    /// The principals under `to`, `from` or `who`.
    pub who: Vec<Spanned<String>>,
    /// The accounts of the groups under `who`, which need not exist.
    pub people: Vec<Member>,
    /// Whether `who` has `"*"`.
    pub is_about_all: bool,
    pub unless_via: Vec<Via>,
    pub selections: Vec<Selection>,
    pub has_profile: bool,
    /// The roles that `revoke` takes its principals out of.
    pub member_of: Vec<Spanned<String>>,
    pub columns: Vec<Spanned<String>>,
    pub except: Vec<Name>,
    /// The databases under `in`.
    pub databases: Vec<Name>,
    /// The rule's own, or else the target's.
    pub created_by: Arc<[Spanned<String>]>,
    pub future: Future,
    /// Whether it is about the grant that objects inherit from their container, and not their own.
    pub inherited: bool,
    pub grant_option: bool,
    pub optional: bool,
    /// Whether a table's name stands for its partitions too.
    pub partitions: bool,
    pub expires: Option<Timestamp>,
}

impl Rule {
    /// A rule about nobody and nothing.
    pub(super) fn new(verb: RuleKind, span: Span, created_by: Arc<[Spanned<String>]>) -> Self {
        Self {
            verb,
            span,
            who: Vec::new(),
            people: Vec::new(),
            is_about_all: false,
            unless_via: Vec::new(),
            selections: Vec::new(),
            has_profile: false,
            member_of: Vec::new(),
            columns: Vec::new(),
            except: Vec::new(),
            databases: Vec::new(),
            created_by,
            future: Future::No,
            inherited: false,
            grant_option: false,
            optional: false,
            partitions: false,
            expires: None,
        }
    }

    /// The principals of the groups under `who`.
    pub fn accounts(&self) -> impl Iterator<Item = &Spanned<String>> {
        self.people.iter().map(|person| &person.principal)
    }

    /// The names of all its selections.
    pub(super) fn names(&self) -> impl Iterator<Item = &Name> {
        self.selections
            .iter()
            .flat_map(|selection| &selection.names)
    }
}

/// A privilege in lower case with single spaces, and by its main name if `text` is a synonym.
pub(crate) fn normalize_privilege(text: &str, vocabulary: &Vocabulary) -> Cow<'static, str> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let plain = words.join(" ").to_ascii_lowercase();
    if plain == ALL_PRIVILEGES_IN_FULL {
        return Cow::Borrowed(ALL_PRIVILEGES);
    }
    for &(synonym, meant) in vocabulary.synonyms {
        if synonym == plain {
            return Cow::Borrowed(meant);
        }
    }
    Cow::Owned(plain)
}
