//! Caller grants, which are named as a blind spot.
//!
//! A caller grant gives its role nothing. It lets that role's code use a privilege that whoever
//! runs the code holds already.

use regrant_core::backend::{PrincipalId, PrincipalKind, count};
use rustc_hash::FxHashSet;

use super::Reader;
use super::queries::{Query, Subject};
use crate::connect::{CONCURRENCY, Rows};
use crate::{catalog, kinds};

impl Reader<'_> {
    /// Each role costs a statement. Where they cannot all be asked at once, only those that own
    /// code are, since no other role's caller grants have any effect.
    pub(super) fn caller_queries(&self) -> Vec<Query> {
        let mut roles = Vec::new();
        for (&id, grantee) in &self.listed {
            if grantee.kind() == PrincipalKind::Role
                && self.state.principal(id).exists
                && catalog::provider_of(&self.state, grantee).is_none()
            {
                let grantee = grantee.clone();
                roles.push(Subject { id, grantee });
            }
        }
        if roles.len() > CONCURRENCY {
            let mut with_code = FxHashSet::default();
            for (_, object) in self.state.objects() {
                if kinds::runs_code(object.kind) {
                    with_code.extend(object.owner);
                }
            }
            roles.retain(|role| with_code.contains(&role.id));
        }
        roles.into_iter().map(Query::CallerGrants).collect()
    }

    pub(super) fn note_caller_grants(&mut self, role: PrincipalId, rows: &Rows) {
        if rows.len() > 0 {
            self.blind_spots.note(format!(
                "{} has {}, by which its code can use a caller's privileges; caller grants are \
                 left alone",
                self.state.name(role),
                count(rows.len(), "caller grant"),
            ));
        }
    }
}
