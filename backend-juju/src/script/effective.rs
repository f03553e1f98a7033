//! The level that a user really has, by the rules on which the controller acts.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{ObjectId, PrincipalId, State};

use crate::connect::Flavour;
use crate::kinds::{self, CONTROLLER};

/// A level, and the grant that gives it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Source {
    pub level: usize,
    pub holder: PrincipalId,
    pub object: ObjectId,
}

pub(crate) struct Effective<'a> {
    state: &'a State,
    flavour: Flavour,
    sets_of: BTreeMap<PrincipalId, Vec<PrincipalId>>,
}

impl<'a> Effective<'a> {
    pub fn new(state: &'a State, flavour: Flavour) -> Self {
        let mut sets_of: BTreeMap<_, Vec<_>> = BTreeMap::new();
        state
            .memberships
            .iter()
            .for_each(|row| sets_of.entry(row.member).or_default().push(row.role));
        Self {
            state,
            flavour,
            sets_of,
        }
    }

    /// The user, and every group and role that they are in.
    pub fn identities(&self, user: PrincipalId) -> BTreeSet<PrincipalId> {
        let (mut found, mut waiting) = (BTreeSet::from([user]), vec![user]);
        while let Some(next) = waiting.pop() {
            waiting.extend(
                self.sets_of
                    .get(&next)
                    .into_iter()
                    .flatten()
                    .filter(|&&set| found.insert(set)),
            );
        }
        found
    }

    /// The highest level that a grant on the object itself gives.
    fn granted(&self, user: PrincipalId, object: ObjectId) -> Option<Source> {
        let identities = self.identities(user);
        let entries = self
            .state
            .entries(object)
            .iter()
            .filter(|entry| identities.contains(&entry.grantee));
        let sources = entries.filter_map(|entry| {
            Some(Source {
                level: entry.privileges.highest()?,
                holder: entry.grantee,
                object,
            })
        });
        // Before 4.0, `everyone@external` only stands in for a missing grant, except on the controller.
        let own_wins = matches!(self.flavour, Flavour::Juju2 | Flavour::Juju3)
            && self.state.object(object).kind != CONTROLLER;
        sources.max_by_key(|source| {
            (
                own_wins && source.holder == user,
                source.level,
                source.holder != user,
            )
        })
    }

    /// The grant on a model or on the controller that makes the user an admin of the object within it.
    pub fn as_outer_admin(&self, user: PrincipalId, object: ObjectId) -> Option<Source> {
        let top = |object| kinds::top(self.state.object(object).kind);
        let outer = self
            .state
            .lineage(object)
            .skip(1)
            .filter_map(|outer| self.granted(user, outer));
        outer
            .filter(|source| source.level == top(source.object))
            .last()
            .map(|source| Source {
                level: top(object),
                ..source
            })
    }

    pub fn source(&self, user: PrincipalId, object: ObjectId) -> Option<Source> {
        self.as_outer_admin(user, object)
            .or_else(|| self.granted(user, object))
    }

    pub fn level(&self, user: PrincipalId, object: ObjectId) -> Option<usize> {
        self.source(user, object).map(|source| source.level)
    }
}
