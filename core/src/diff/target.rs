//! One target as it is and as it will be.

use std::sync::Arc;

use crate::model::{Cause, Change, PrincipalId, State};
use crate::provenance::{Provenance, Source};
use crate::source::{Sources, Span};
use crate::wanted::{RequestedMembership, Wanted};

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
    pub provenance: Arc<Provenance>,
    pub requested: Arc<[RequestedMembership]>,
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
            provenance: Arc::default(),
            requested: Arc::default(),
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

    /// The `reason` of the entry, or of the request, that asks for the change.
    pub fn reason_of(&self, change: &Change) -> Option<&Arc<str>> {
        match self.request_behind(change) {
            Some(request) => Some(&request.reason),
            None => self.provenance.reason(change.cause.span()?),
        }
    }

    pub fn request_behind(&self, change: &Change) -> Option<&RequestedMembership> {
        let span = change.cause.span()?;
        let is_ending = matches!(change.cause, Cause::Expired(_));
        let principal = self.before.name(change.principal);
        self.requested.iter().find(|request| {
            request.span == span
                && request.account == principal
                && request.ended.is_some() == is_ending
        })
    }

    /// The group that has the change's principal, if its entry names one.
    pub fn source_of(&self, change: &Change) -> Option<&Arc<Source>> {
        let principal = self.before.name(change.principal);
        self.provenance.source(change.cause.span()?, principal)
    }

    /// The `reason` of each membership in a chain of roles, and then that of the `rule` at its end.
    pub fn reasons_along(&self, chain: &[PrincipalId], rule: Option<Span>) -> Option<String> {
        if !self.provenance.has_reasons() {
            return None;
        }
        let steps = chain.windows(2);
        let memberships = steps.filter_map(|step| self.wanted.membership(step[1], step[0]));
        let entries = memberships.map(|membership| membership.span).chain(rule);
        let reasons = entries.filter_map(|entry| self.provenance.reason(entry));
        let reasons = Vec::from_iter(reasons.map(|reason| &**reason));
        (!reasons.is_empty()).then(|| reasons.join("; "))
    }

    /// Where a rule is, with its `reason`: `regrant.yaml:14 "Audit 2030"`.
    pub fn cite(&self, rule: Span) -> String {
        let place = self.sources.locate(rule);
        match self.provenance.reason(rule) {
            Some(reason) => format!("{place} \"{reason}\""),
            None => place,
        }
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
