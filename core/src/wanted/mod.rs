//! What a policy wants of one state, and how far its authority reaches.
//!
//! Names and patterns are gone by this stage: all is said of the ids of one
//! [`State`](crate::model::State). [`principals`] has what is wanted of roles and memberships,
//! [`clauses`] what is wanted on objects, [`forbidden`] what must not be,
//! and [`checks`] what a plan only judges or warns of.

mod checks;
mod clause_index;
mod clauses;
mod forbidden;
mod logins;
mod principals;
mod removals;
mod requests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::checks::Expiring;
pub(crate) use self::checks::{FutureException, Leftover, Suspect};
pub(crate) use self::clause_index::ClauseIndex;
use self::clauses::ClauseLists;
pub(crate) use self::clauses::{Clause, ClausesId, Effect};
pub use self::forbidden::Prohibition;
pub(crate) use self::forbidden::{Avoided, Forbidden, ForbiddenObjects};
pub(crate) use self::logins::WantedLogins;
pub(crate) use self::principals::{ExclusiveMembers, Management, WantedMembership};
pub(crate) use self::requests::RequestedMembership;
use crate::model::{Attributes, ObjectId, PrincipalId, RoleAndMember};
use crate::rules::{Dialect, Unlisted};
use crate::source::{Span, Spanned};

/// What a policy wants of one [`State`](crate::backend::State).
///
/// [`Rules::resolve`](crate::backend::Rules::resolve) makes it for systems with roles and grants. A
/// system with ladders fills it in itself.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    managements: FxHashMap<PrincipalId, Management>,
    pub(crate) attributes: BTreeMap<PrincipalId, Attributes>,
    /// The users who are not managed, and get the attributes that the policy states all the same.
    /// Each has the line that declares it.
    pub(crate) declared_users: BTreeMap<PrincipalId, Span>,
    /// What is wanted of a membership and the line that says so.
    pub(crate) memberships: BTreeMap<RoleAndMember, Spanned<WantedMembership>>,
    /// When each expired membership ran out.
    pub(crate) expiries: BTreeMap<RoleAndMember, Timestamp>,
    /// The memberships of the requests that are over.
    ended_requests: BTreeSet<RoleAndMember>,
    /// Those of them whose member's connections count as old, if their age cannot be seen.
    pub(crate) suspect_sessions: BTreeSet<RoleAndMember>,
    /// The roles and members whose admin option has expired.
    pub(crate) expired_admins: BTreeSet<RoleAndMember>,
    pub(crate) exclusive_members: FxHashMap<PrincipalId, ExclusiveMembers>,
    /// By object, its wanted owner and the rule that says so.
    pub(crate) owners: FxHashMap<ObjectId, Spanned<PrincipalId>>,
    pub(crate) forbidden: Vec<Forbidden>,
    /// The lists of objects that [`Prohibition`]s have had, for later ones to share.
    prohibited_objects: FxHashSet<Arc<[ObjectId]>>,
    /// The rules and memberships that expire within a month.
    pub(crate) expiring: Vec<Expiring>,
    pub(crate) future_exceptions: Vec<FutureException>,
    /// The objects that a pattern would have given something on, had it not skipped them.
    pub(crate) skipped: BTreeSet<ObjectId>,
    /// Why a `forbid` rule or a removal cannot be vouched for, with its line.
    pub(crate) unverified: BTreeSet<(Span, String)>,
    pub(crate) suspects: Vec<Suspect>,
    /// The accounts of those who have left, whether they exist or not, each with the person's line.
    pub(crate) leavers: Vec<Spanned<PrincipalId>>,
    pub(crate) logins: Option<WantedLogins>,
    /// `None` in a system whose policies do not list roles.
    pub(crate) unlisted: Option<Unlisted>,
    /// Every principal that the policy names anywhere.
    pub(crate) named: FxHashSet<PrincipalId>,
    /// The stand-ins that are out of scope, and yet reach objects that are in it. Sorted.
    pub(crate) partly_in_scope: Vec<ObjectId>,
    /// By principal, the containers in which the system gave it access from the start. That does
    /// not make it an unlisted role.
    pub(crate) expected: FxHashMap<PrincipalId, Vec<ObjectId>>,
    /// How the names in a question are spelled. Without it they are literal.
    pub(crate) dialect: Option<Arc<dyn Dialect>>,
    /// By object, whether managed roles lose there what no clause gives.
    pub(crate) scope: Vec<bool>,
    lists: ClauseLists,
}

impl Wanted {
    /// Says that the system sets `role` up with access to `container` and to what lies in it, so
    /// that a policy need not name the role for that.
    pub fn expect_access(&mut self, role: PrincipalId, container: ObjectId) {
        self.expected.entry(role).or_default().push(container);
    }

    /// Whether managed roles lose what no rule gives them on `object`.
    pub fn is_in_scope(&self, object: ObjectId) -> bool {
        self.scope.get(object.index()) == Some(&true)
    }

    /// Whether a rule says who owns `object`.
    pub fn sets_owner(&self, object: ObjectId) -> bool {
        self.owners.contains_key(&object)
    }
}
