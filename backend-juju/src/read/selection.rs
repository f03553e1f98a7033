//! What a read is to cover.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::Result;
use regrant_core::backend::{Coverage, KindId, ReadRequest};

use super::for_login;
use crate::flavour::Flavour;
use crate::kinds::OFFER;
use crate::names::{self, ObjectName, Pattern};
use crate::section::TargetPolicy;

/// What to read.
pub(crate) struct Selection {
    flavour: Flavour,
    /// Whether to read every object that the login can see, and not just those that are named.
    pub includes_all_objects: bool,
    /// Whether to spend more calls on finding out which offers' users the server cuts short.
    pub detects_truncation: bool,
    /// Whether to ask if the external users who own models are superusers.
    pub checks_owners: bool,
    /// Whether the read is for a snapshot, which keeps all that a later policy may ask about.
    pub keeps_all_answers: bool,
    /// Whether to log in to each model for its SSH keys.
    pub includes_ssh_keys: bool,
    /// The objects that are named exactly: by their folded names, each as a policy spells it.
    pub objects: BTreeMap<ObjectName, ObjectName>,
    pub patterns: Vec<Pattern>,
    /// The principals to ask about by name, folded. External users may exist without showing in
    /// any list.
    pub principals: BTreeSet<String>,
    /// The login that will apply the plan, folded, if one is named.
    pub applier: Option<String>,
}

impl Selection {
    /// One with nothing but the controller.
    pub fn empty(flavour: Flavour) -> Self {
        Self {
            flavour,
            includes_all_objects: false,
            detects_truncation: false,
            checks_owners: false,
            keeps_all_answers: false,
            includes_ssh_keys: false,
            objects: BTreeMap::new(),
            patterns: Vec::new(),
            principals: BTreeSet::new(),
            applier: None,
        }
    }

    /// What has to be read for the policy to be judged.
    pub fn new(policy: &TargetPolicy, flavour: Flavour, request: &ReadRequest) -> Result<Self> {
        let reads_everything = request.coverage != Coverage::Policy;
        let has_leavers = !policy.offboarded.is_empty();
        let mut selection = Self::empty(flavour);
        // This is the read for an import. The policy that it writes names the models' owners, and
        // is resolved against this same read.
        selection.checks_owners = reads_everything && policy.rules.is_empty();
        selection.keeps_all_answers = request.coverage == Coverage::Snapshot;
        selection.includes_ssh_keys = has_leavers || selection.keeps_all_answers;
        // A leaver may hold a grant on any object.
        if reads_everything || has_leavers {
            selection.include_all_objects();
        }

        selection.add_rules(policy);
        for account in &policy.offboarded {
            selection.add_principal(&account.value);
        }
        if let Some(login) = &request.for_login {
            let applier = for_login::parse(login, flavour)?;
            selection.add_principal(&applier);
            selection.applier = Some(applier);
        }
        Ok(selection)
    }

    fn add_rules(&mut self, policy: &TargetPolicy) {
        // A list that is cut short can hide someone who is to have no access.
        for rule in &policy.rules {
            self.add_object(&rule.name);
            self.detects_truncation |=
                rule.name.kind == OFFER && (rule.is_exclusive || rule.states_removals());
        }
        for rule in &policy.forbid {
            for objects in &rule.objects {
                self.add_object(&objects.name);
                self.detects_truncation |= objects.name.kind == OFFER;
            }
        }
        for list in &policy.member_lists {
            self.add_principal(&list.group);
        }
        // Those under `ignore` need not exist, but a UUID there must be some group's name.
        let mut holders = policy.holders();
        let ignored = policy.ignored.iter();
        holders.extend(ignored.filter(|each| names::is_group_like_uuid(&each.principal)));
        // A pattern's holders are few, but a thousand listed objects repeat theirs.
        let names: BTreeSet<&str> = holders.iter().map(|each| &*each.principal).collect();
        for name in names {
            self.add_principal(name);
        }
    }

    pub fn include_all_objects(&mut self) {
        self.includes_all_objects = true;
        self.detects_truncation = true;
    }

    /// Adds an object, or all that a pattern matches.
    pub fn add_object(&mut self, name: &ObjectName) {
        if name.is_pattern() {
            self.patterns.push(Pattern::new(name, self.flavour));
        } else {
            self.objects.insert(name.folded(self.flavour), name.clone());
        }
    }

    /// The server refuses a question about a name that it could not hold, so that is left out.
    pub fn add_principal(&mut self, name: &str) {
        if names::is_group(name) || names::check_user(name, self.flavour).is_ok() {
            self.principals.insert(self.flavour.fold(name));
        }
    }

    pub fn includes(&self, name: &ObjectName) -> bool {
        self.includes_all_objects
            || self.patterns.iter().any(|pattern| pattern.matches(name))
            || self.objects.contains_key(&name.folded(self.flavour))
    }

    /// Whether it could include an object of this kind.
    pub fn includes_kind(&self, kind: KindId) -> bool {
        self.searches_among(kind) || self.objects.keys().any(|name| name.kind == kind)
    }

    /// Whether it could include an object of this kind that it does not name.
    pub fn searches_among(&self, kind: KindId) -> bool {
        self.includes_all_objects || self.patterns.iter().any(|pattern| pattern.kind == kind)
    }

    /// Whether it could include an offer of this model that it does not name.
    pub fn searches_in(&self, model: &ObjectName) -> bool {
        self.includes_all_objects
            || self
                .patterns
                .iter()
                .any(|pattern| pattern.looks_into(model))
    }
}
