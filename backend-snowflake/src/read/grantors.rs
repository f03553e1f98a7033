//! Which grants depend on a grant option.
//!
//! Snowflake prints a grantor's bare name, and records the owner for most grants. A row keeps its grantor only if that
//! role holds a grant option that could be taken away, since only then can the row go with it.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use regrant_core::backend::{Entry, Membership, PrincipalId, Privileges, State};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::names::{self, Grantee};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grantor {
    /// Snowflake, which will not let the row go.
    System,
    /// A future grant has none.
    Nobody,
    Named(u32),
    /// One of two namesakes, which a further question has told apart.
    Known(PrincipalId),
}

#[derive(Default)]
pub(super) struct Grantors(IndexSet<Box<str>, FxBuildHasher>);

impl Grantors {
    pub fn intern(&mut self, cell: &str) -> Grantor {
        if cell.is_empty() {
            return Grantor::System;
        }
        Grantor::Named(
            self.0
                .get_index_of(cell)
                .unwrap_or_else(|| self.0.insert_full(cell.into()).0) as u32,
        )
    }

    fn is(&self, grantor: Grantor, state: &State, principal: PrincipalId) -> bool {
        if let Grantor::Known(known) = grantor {
            return known == principal;
        }
        let (Grantor::Named(at), Ok(grantee)) = (grantor, Grantee::parse(state.name(principal)))
        else {
            return false;
        };
        let cell = &*self.0[at as usize];
        !matches!(grantee, Grantee::User(_))
            && (cell == state.name(principal)
                || names::readings(cell).any(|name| name == grantee.own_name()))
    }

    /// The grantors of `rows` that may be either a role or a database role of the same name.
    pub fn ambiguous(
        &self,
        state: &State,
        owner: Option<PrincipalId>,
        rows: &[Held],
    ) -> Vec<Grantor> {
        let holders = rows
            .iter()
            .filter(|row| !row.grantable.is_empty())
            .map(|row| row.grantee);
        let candidates: BTreeSet<PrincipalId> = holders.chain(owner).collect();
        if candidates.len() < 2 {
            return Vec::new();
        }
        let has_namesake = |grantor: &Grantor| {
            candidates
                .iter()
                .filter(|&&id| self.is(*grantor, state, id))
                .count()
                > 1
        };
        rows.iter()
            .map(|row| row.grantor)
            .filter(has_namesake)
            .collect()
    }

    pub fn entries(&self, state: &State, owner: Option<PrincipalId>, rows: &[Held]) -> Vec<Entry> {
        let can_pass_on = |row: &&Held| {
            !row.grantable.is_empty()
                && row.grantor != Grantor::System
                && Some(row.grantee) != owner
        };
        let holders: Vec<&Held> = rows.iter().filter(can_pass_on).collect();
        let entry = |row: &Held| {
            let gave_it = |holder: &&&Held| {
                holder.grantee != row.grantee
                    && holder.grantable.overlaps(row.privileges)
                    && self.is(row.grantor, state, holder.grantee)
            };
            let mut entry = Entry::new(row.grantee, row.privileges);
            (entry.grantable, entry.is_fixed) = (row.grantable, row.grantor == Grantor::System);
            entry.grantor = holders.iter().find(gave_it).map(|holder| holder.grantee);
            entry
        };
        rows.iter().map(entry).collect()
    }

    /// One row for each pair and grantor, though most are read from both of their ends.
    pub fn memberships(&self, state: &State, rows: &[Joined]) -> Vec<Membership> {
        let holders: Vec<&Joined> = rows
            .iter()
            .filter(|row| row.with_option && row.grantor != Grantor::System)
            .collect();
        let (mut memberships, mut places) = (Vec::new(), FxHashMap::default());
        for row in rows {
            let gave_it = |holder: &&&Joined| {
                holder.role == row.role
                    && holder.member != row.member
                    && self.is(row.grantor, state, holder.member)
            };
            let mut membership = Membership::new(row.role, row.member);
            (membership.grantor, membership.is_fixed) = (
                holders.iter().find(gave_it).map(|holder| holder.member),
                row.grantor == Grantor::System,
            );
            let at = *places
                .entry((
                    row.role,
                    row.member,
                    membership.grantor,
                    membership.is_fixed,
                ))
                .or_insert_with(|| {
                    memberships.push(membership);
                    memberships.len() - 1
                });
            memberships[at].options.admin |= row.with_option;
        }
        memberships
    }
}

/// What a grantee holds on one object from one grantor.
pub(super) struct Held {
    grantee: PrincipalId,
    grantor: Grantor,
    privileges: Privileges,
    grantable: Privileges,
}

impl Held {
    pub fn new(
        grantee: PrincipalId,
        grantor: Grantor,
        privileges: Privileges,
        with_option: bool,
    ) -> Self {
        Self {
            grantee,
            grantor,
            privileges,
            grantable: if with_option {
                privileges
            } else {
                Privileges::NONE
            },
        }
    }

    /// The row as one for each grantor that `origins` tell apart, if they account for all of it.
    pub fn divide(self, origins: &[Origin]) -> Vec<Self> {
        let own = origins
            .iter()
            .filter(|origin| (origin.grantee, origin.shown) == (self.grantee, self.grantor));
        if own
            .clone()
            .map(|origin| origin.privilege)
            .collect::<Privileges>()
            != self.privileges
        {
            return vec![self];
        }
        own.map(|origin| {
            Self::new(
                self.grantee,
                Grantor::Known(origin.grantor),
                origin.privilege,
                origin.with_option,
            )
        })
        .collect()
    }

    /// A grantee's rows arrive together, so looking at the last one joins nearly all that can be joined.
    pub fn add_to(self, rows: &mut Vec<Self>) {
        match rows.last_mut() {
            Some(last) if (last.grantee, last.grantor) == (self.grantee, self.grantor) => {
                last.privileges |= self.privileges;
                last.grantable |= self.grantable;
            }
            _ => rows.push(self),
        }
    }
}

/// Who really gave one privilege.
pub(super) struct Origin {
    pub grantee: PrincipalId,
    pub privilege: Privileges,
    pub with_option: bool,
    pub shown: Grantor,
    pub grantor: PrincipalId,
}

pub(super) struct Joined {
    pub role: PrincipalId,
    pub member: PrincipalId,
    pub grantor: Grantor,
    pub with_option: bool,
}
