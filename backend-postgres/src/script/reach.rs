//! Which roles a role can act as, by the rules that the server applies to a statement.

use regrant_core::backend::{Implied, MemberOptions, ObjectId, PrincipalId, Privileges, State};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::kinds::DATABASE;

/// Which memberships count.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Through {
    Inherit,
    Set,
    Any,
}

impl Through {
    fn allows(self, options: MemberOptions) -> bool {
        match self {
            Self::Inherit => options.inherit,
            Self::Set => options.set,
            Self::Any => true,
        }
    }
}

/// Answers about one state, remembered until its memberships or owners change.
#[derive(Default)]
pub(super) struct Reach(FxHashMap<(PrincipalId, Through, Option<ObjectId>), Vec<PrincipalId>>);

impl Reach {
    /// `who` and its roles, nearest first. In a database, its owner is a member of `pg_database_owner`.
    pub fn roles(
        &mut self,
        state: &State,
        who: PrincipalId,
        through: Through,
        database: Option<ObjectId>,
    ) -> &[PrincipalId] {
        self.0.entry((who, through, database)).or_insert_with(|| {
            let (mut found, mut level) = (vec![who], FxHashSet::from_iter([who]));
            let mut seen = level.clone();
            while !level.is_empty() {
                let rows = state
                    .memberships
                    .iter()
                    .filter(|row| level.contains(&row.member) && through.allows(row.options));
                let next: Vec<_> = rows
                    .map(|row| row.role)
                    .filter(|&role| seen.insert(role))
                    .collect();
                level = next.iter().copied().collect();
                found.extend(next);
            }
            if database
                .and_then(|database| state.object(database).owner)
                .is_some_and(|owner| seen.contains(&owner))
            {
                found.extend(state.implied.iter().filter_map(|implied| match implied {
                    Implied::DatabaseOwnerIn(role) => Some(*role),
                    _ => None,
                }));
            }
            found
        })
    }

    /// Whether `who` can use `privilege` on `object`.
    pub fn has(
        &mut self,
        state: &State,
        who: PrincipalId,
        object: ObjectId,
        privilege: &str,
    ) -> bool {
        let (kind, wanted) = (
            state.object(object).kind,
            state.kind(object).set(&[privilege]),
        );
        let roles = self.roles(
            state,
            who,
            Through::Inherit,
            state.database_of(object).filter(|_| kind != DATABASE),
        );
        let gives = |holder, privileges: Privileges| {
            privileges.contains(wanted)
                && (Some(holder) == state.everyone || roles.contains(&holder))
        };
        let implies = |implied: &Implied| matches!(*implied, Implied::Everywhere { holder, kind: of, privileges } if of == kind && gives(holder, privileges));
        state.principal(who).is("superuser")
            || state
                .entries(object)
                .iter()
                .any(|entry| gives(entry.grantee, entry.privileges))
            || state.implied.iter().any(implies)
    }

    /// The nearest of `who` and its roles that has the admin option on `role`.
    pub fn admin(
        &mut self,
        state: &State,
        who: PrincipalId,
        role: PrincipalId,
        through: Through,
    ) -> Option<PrincipalId> {
        let admins: Vec<_> = state
            .memberships
            .iter()
            .filter(|row| row.role == role && row.options.admin)
            .map(|row| row.member)
            .collect();
        self.roles(state, who, through, None)
            .iter()
            .copied()
            .find(|held| admins.contains(held))
    }
}
