//! Steps that need consent by name.

use std::collections::BTreeSet;

use serde::Serialize;

/// A step that does more than it seems to, and needs consent by name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hazard {
    /// What [`Consent::allow`](crate::Consent::allow) takes, such as `drop-role`.
    pub name: &'static str,
    /// What would happen.
    pub message: String,
    /// The roles and objects that it bears on beyond what the plan's changes say, in order. An
    /// approval holds for as long as no name is added.
    pub about: Vec<String>,
}

impl Hazard {
    pub(crate) fn new(name: &'static str, message: impl Into<String>) -> Self {
        Self {
            name,
            message: message.into(),
            about: Vec::new(),
        }
    }

    pub(crate) fn with_names(mut self, names: impl IntoIterator<Item = String>) -> Self {
        self.about = Vec::from_iter(BTreeSet::from_iter(names));
        self
    }

    /// Whether approving the hazard `name` for the names in `about` approves this one.
    pub(crate) fn is_within(&self, name: &str, about: &[String]) -> bool {
        self.name == name
            && self
                .about
                .iter()
                .all(|subject| about.binary_search(subject).is_ok())
    }
}
