//! What a state's memberships allow, in the form that every search for [actors](super::actors)
//! starts from.

use rustc_hash::FxHashMap;

use crate::graph::{Edge, RoleGraph};
use crate::model::{Feature, Membership, PowerSource, PrincipalId, State};

pub(super) struct Memberships {
    pub graph: RoleGraph,
    /// By role, the roles that it may grant.
    pub admin_rights: FxHashMap<PrincipalId, Vec<PrincipalId>>,
    /// Those who may come by more than they inherit, through a switch or by joining a role. Most
    /// principals are not among them. Sorted.
    pub climbers: Vec<PrincipalId>,
    /// Whether any switch gives more than its member has at once.
    pub can_switching_add: bool,
}

impl Memberships {
    pub fn of(state: &State) -> Self {
        let mut rows = effective_memberships(state);
        // Of two equally short paths, every run shows the same, whatever order the server gave.
        rows.sort_by(|a, b| {
            let by_member = a.member.cmp(&b.member);
            by_member.then_with(|| state.name(a.role).cmp(state.name(b.role)))
        });
        let admin_rights = admin_rights(state, &rows);
        let mut first_rungs = Vec::new();
        for row in &rows {
            if is_worth_a_switch(state, row) {
                first_rungs.push(row.member);
            }
        }
        let can_switching_add = !first_rungs.is_empty();
        first_rungs.extend(admin_rights.keys());

        let graph = RoleGraph::from_iter(rows);
        let below = graph.members_of(first_rungs, Edge::InheritOrSet);
        let includes_everyone = state.everyone.is_some_and(|id| below.contains(id));
        let mut climbers = Vec::new();
        for (id, _) in state.principals() {
            if (includes_everyone || below.contains(id))
                && can_act(state, id)
                && !is_superuser(state, id)
            {
                climbers.push(id);
            }
        }
        Self {
            graph,
            admin_rights,
            climbers,
            can_switching_add,
        }
    }
}

/// The memberships of `state` with what each really allows. On a server that has no options for a
/// single membership, the member's `inherit` attribute decides.
pub(crate) fn effective_memberships(state: &State) -> Vec<Membership> {
    let mut rows = state.memberships.clone();
    if lacks_membership_options(state) {
        for row in &mut rows {
            row.options.inherit = state.principal(row.member).inherits();
        }
    }
    rows
}

pub(super) fn lacks_membership_options(state: &State) -> bool {
    let why = state.vocabulary.lacking(Feature::MembershipOptions);
    why.is_some()
}

pub(super) fn is_superuser(state: &State, id: PrincipalId) -> bool {
    state.principal(id).is("superuser")
}

/// Whether a route can start at the principal.
pub(super) fn can_act(state: &State, id: PrincipalId) -> bool {
    state.principal(id).exists || Some(id) == state.everyone
}

/// Whether the role has an attribute that leads to data. No member inherits an attribute.
pub(super) fn has_strong_attribute(state: &State, role: PrincipalId) -> bool {
    let role = state.principal(role);
    let mut powers = state.vocabulary.powers.iter();
    role.is("superuser")
        || role.is("bypassrls")
        || powers.any(|power| power.source == PowerSource::Attribute && role.is(power.name))
}

/// Whether a SET ROLE along this membership can give more than the member has at once.
fn is_worth_a_switch(state: &State, row: &Membership) -> bool {
    row.options.set && (!row.options.inherit || has_strong_attribute(state, row.role))
}

/// Only a superuser can grant a superuser role.
fn admin_rights(state: &State, rows: &[Membership]) -> FxHashMap<PrincipalId, Vec<PrincipalId>> {
    let mut rights: FxHashMap<PrincipalId, Vec<PrincipalId>> = FxHashMap::default();
    for row in rows {
        if row.options.admin && !is_superuser(state, row.role) {
            rights.entry(row.member).or_default().push(row.role);
        }
    }
    if let Some(admins_of) = state.vocabulary.admins_of {
        for (role, principal) in state.principals() {
            if principal.exists {
                for holder in admins_of(state, role) {
                    rights.entry(holder).or_default().push(role);
                }
            }
        }
    }
    rights
}
