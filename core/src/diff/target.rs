//! One target as it is and as it will be.

use std::sync::Arc;

use crate::model::{Change, State};
use crate::source::Sources;
use crate::wanted::Wanted;

/// A system as it is and as it will be.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Difference<'a> {
    /// The system as the changes find it.
    pub before: &'a State,
    /// The system after the changes. Its principals and objects have the same ids as in `before`.
    pub after: &'a State,
    /// The changes, in an order that leaves no gap.
    pub changes: &'a [Change],
    /// What the policy wants.
    pub wanted: &'a Wanted,
}

/// One target, resolved and diffed. Questions about access need this much, and no script.
#[derive(Clone)]
pub(crate) struct TargetDiff {
    pub name: String,
    /// The policy's text, which rules are located in.
    pub sources: Arc<Sources>,
    pub before: State,
    pub wanted: Wanted,
    /// For a review, the mistakes in the policy that left the changes unknown.
    pub mistakes: Vec<String>,
    changes: Vec<Change>,
    /// `None` if nothing changes, which spares a copy.
    after: Option<State>,
}

impl TargetDiff {
    /// A target on which nothing changes yet.
    pub fn new(name: &str, sources: &Arc<Sources>, before: State, wanted: Wanted) -> Self {
        Self {
            name: name.to_owned(),
            sources: sources.clone(),
            before,
            wanted,
            mistakes: Vec::new(),
            changes: Vec::new(),
            after: None,
        }
    }

    pub fn set_changes(&mut self, changes: Vec<Change>) {
        self.after = None;
        if !changes.is_empty() {
            let mut after = self.before.clone();
            after.apply(&changes);
            self.after = Some(after);
        }
        self.changes = changes;
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The system as it will be.
    pub fn after(&self) -> &State {
        self.after.as_ref().unwrap_or(&self.before)
    }

    pub fn difference(&self) -> Difference<'_> {
        Difference {
            before: &self.before,
            after: self.after(),
            changes: &self.changes,
            wanted: &self.wanted,
        }
    }
}
