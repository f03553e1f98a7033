//! The rules of a draft.

use std::collections::BTreeSet;

/// The list that a rule stands in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum RuleList {
    /// `grants`
    #[default]
    Grants,
    /// `revoke`
    Revoke,
    /// `owners`
    Owners,
}

/// Whether a rule is about the objects that exist, those to come, or both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DraftFuture {
    /// No `future`.
    #[default]
    No,
    /// `future: true`
    Too,
    /// `future: only`
    Only,
}

/// One rule for one principal.
///
/// The order of the fields is the order in which rules that are otherwise alike are written.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct DraftRule {
    /// The list that it stands in.
    pub list: RuleList,
    /// Its `to` or `from`.
    pub who: String,
    /// Its `in`.
    pub databases: BTreeSet<String>,
    /// The key that selects its objects.
    pub key: &'static str,
    /// Its `future`.
    pub future: DraftFuture,
    /// Its `inherited`.
    pub is_inherited: bool,
    /// The objects. Without any the key is set to `true`, which names the system itself.
    pub names: BTreeSet<String>,
    /// Its `privileges`.
    pub privileges: Vec<&'static str>,
    /// Its `columns`.
    pub columns: BTreeSet<String>,
    /// Its `grant_option`.
    pub grant_option: bool,
    /// Its `created_by`.
    pub created_by: BTreeSet<String>,
    /// Objects that no rule of this principal, key and privileges is meant to reach.
    pub except: BTreeSet<String>,
    /// Its `profile`, in place of `privileges`.
    pub(crate) profile: Option<String>,
    /// Its `optional`.
    pub(crate) is_optional: bool,
    /// Its `partitions`.
    pub(crate) has_partitions: bool,
}

impl DraftRule {
    /// A rule that gives `who` the `privileges` on the objects that `names` find under `key`.
    pub fn new(
        who: &str,
        privileges: Vec<&'static str>,
        key: &'static str,
        names: impl IntoIterator<Item = String>,
    ) -> Self {
        Self {
            who: who.to_owned(),
            privileges,
            key,
            names: names.into_iter().collect(),
            ..Self::default()
        }
    }
}
