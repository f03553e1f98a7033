//! Which grants depend on a grant option.
//!
//! Snowflake prints a grantor's bare name, and for most grants that is the object's owner. The
//! state keeps a row's grantor only if that role holds a grant option that could be taken away,
//! since only then can the row go with it. Take these rows on a table that LOADER owns:
//!
//! | Grantee | Privilege                | Granted by | Grantor in the state |
//! |---------|--------------------------|------------|----------------------|
//! | LEAD    | SELECT WITH GRANT OPTION | LOADER     | none                 |
//! | ANALYST | SELECT                   | LEAD       | LEAD                 |
//! | ANALYST | INSERT                   | SYSADMIN   | none                 |
//!
//! Revoking LEAD's option takes ANALYST's SELECT along. SYSADMIN holds no option here, so nothing
//! that it loses can take ANALYST's INSERT.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use regrant_core::backend::{Entry, Membership, PrincipalId, Privileges, State};
use rustc_hash::FxBuildHasher;

use crate::names::{self, Grantee};

/// What a row says of who granted it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grantor {
    /// It names none, as for what Snowflake itself has granted.
    Blank,
    /// A future grant has none, and that of an inherited grant decides nothing.
    Nobody,
    /// A bare name, by its index in [`Grantors`].
    Named(u32),
    /// A role or a database role that a further query has told from its namesake.
    Identified(PrincipalId),
}

/// What a grantee holds on one object from one grantor.
pub(super) struct PrivilegeRow {
    pub grantee: PrincipalId,
    pub grantor: Grantor,
    pub privileges: Privileges,
    /// The part that has the grant option.
    pub grantable: Privileges,
}

impl PrivilegeRow {
    /// A grantee's rows arrive together, so a look at the last one merges nearly all that can be.
    pub fn add_to(self, rows: &mut Vec<Self>) {
        match rows.last_mut() {
            Some(last) if last.grantee == self.grantee && last.grantor == self.grantor => {
                last.privileges |= self.privileges;
                last.grantable |= self.grantable;
            }
            _ => rows.push(self),
        }
    }
}

/// One grant of a role.
pub(super) struct MembershipRow {
    pub role: PrincipalId,
    pub member: PrincipalId,
    pub grantor: Grantor,
    pub with_option: bool,
}

/// What tells one membership of a state from another.
#[derive(PartialEq, Eq, Hash)]
struct MembershipKey {
    role: PrincipalId,
    member: PrincipalId,
    grantor: Option<PrincipalId>,
    is_system_granted: bool,
}

/// The names in `granted_by` columns, each kept once.
#[derive(Default)]
pub(super) struct Grantors(IndexSet<Box<str>, FxBuildHasher>);

impl Grantors {
    pub fn intern(&mut self, cell: &str) -> Grantor {
        if cell.is_empty() {
            return Grantor::Blank;
        }
        let index = match self.0.get_index_of(cell) {
            Some(index) => index,
            None => self.0.insert_full(cell.into()).0,
        };
        Grantor::Named(index as u32)
    }

    /// Whether `grantor` may be `principal`.
    fn matches(&self, grantor: Grantor, state: &State, principal: PrincipalId) -> bool {
        let cell = match grantor {
            Grantor::Blank | Grantor::Nobody => return false,
            Grantor::Identified(id) => return id == principal,
            Grantor::Named(index) => &*self.0[index as usize],
        };
        let name = state.name(principal);
        match Grantee::parse(name) {
            // A user can pass a privilege on too, but a role of that name is the likelier grantor.
            Ok(Grantee::User(user)) => {
                names::readings(cell).any(|bare| bare == user)
                    && Grantee::Role(user).find_in(state).is_none()
            }
            Ok(role) => cell == name || names::readings(cell).any(|bare| bare == role.own_name()),
            Err(_) => false,
        }
    }

    /// The grantors of one object's `rows` that may be either a role or a database role of the
    /// same name.
    pub fn ambiguous(
        &self,
        state: &State,
        owner: Option<PrincipalId>,
        rows: &[PrivilegeRow],
    ) -> Vec<Grantor> {
        let mut candidates = BTreeSet::from_iter(owner);
        for row in rows {
            if !row.grantable.is_empty() {
                candidates.insert(row.grantee);
            }
        }
        let mut ambiguous = Vec::new();
        if candidates.len() < 2 {
            return ambiguous;
        }
        for row in rows {
            let matching = candidates
                .iter()
                .filter(|&&id| self.matches(row.grantor, state, id));
            if matching.count() > 1 {
                ambiguous.push(row.grantor);
            }
        }
        ambiguous
    }

    /// The entries for one object's `rows`.
    pub fn entries(
        &self,
        state: &State,
        owner: Option<PrincipalId>,
        rows: &[PrivilegeRow],
    ) -> Vec<Entry> {
        let mut revocable_options = Vec::new();
        for row in rows {
            if !row.grantable.is_empty()
                && row.grantor != Grantor::Blank
                && Some(row.grantee) != owner
            {
                revocable_options.push(row);
            }
        }
        let mut entries = Vec::with_capacity(rows.len());
        for row in rows {
            let mut entry = Entry::new(row.grantee, row.privileges);
            entry.grantable = row.grantable;
            entry.is_system_granted = row.grantor == Grantor::Blank;
            entry.grantor = self.privilege_grantor(state, row, &revocable_options);
            entries.push(entry);
        }
        entries
    }

    /// The holder of the one among `options` that `row` was granted under.
    fn privilege_grantor(
        &self,
        state: &State,
        row: &PrivilegeRow,
        options: &[&PrivilegeRow],
    ) -> Option<PrincipalId> {
        for option in options {
            if option.grantee != row.grantee
                && option.grantable.overlaps(row.privileges)
                && self.matches(row.grantor, state, option.grantee)
            {
                return Some(option.grantee);
            }
        }
        None
    }

    /// One membership for each role, member and grantor. Most are in `rows` twice, since they are
    /// read both from the role and from the member.
    pub fn memberships(&self, state: &State, rows: &[MembershipRow]) -> Vec<Membership> {
        let mut revocable_options = Vec::new();
        for row in rows {
            if row.with_option && row.grantor != Grantor::Blank {
                revocable_options.push(row);
            }
        }
        let mut memberships = IndexMap::with_hasher(FxBuildHasher);
        for row in rows {
            let key = MembershipKey {
                role: row.role,
                member: row.member,
                grantor: self.membership_grantor(state, row, &revocable_options),
                is_system_granted: row.grantor == Grantor::Blank,
            };
            let mut membership = Membership::new(row.role, row.member);
            membership.grantor = key.grantor;
            membership.is_system_granted = key.is_system_granted;
            memberships.entry(key).or_insert(membership).options.admin |= row.with_option;
        }
        memberships.into_values().collect()
    }

    /// The holder of the one among `options` that `row` was granted under.
    fn membership_grantor(
        &self,
        state: &State,
        row: &MembershipRow,
        options: &[&MembershipRow],
    ) -> Option<PrincipalId> {
        for option in options {
            if option.role == row.role
                && option.member != row.member
                && self.matches(row.grantor, state, option.member)
            {
                return Some(option.member);
            }
        }
        None
    }
}
