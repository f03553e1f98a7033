//! What keeps a role from using an object: each check that would end in "permission denied".

use rustc_hash::FxHashSet;

use super::actors::Actor;
use super::reach::EffectiveAccess;
use super::route::Route;
use crate::model::{
    Dependency, Implied, Need, ObjectId, Presence, PrincipalId, Privileges, Rights,
};

/// A privilege that a role lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct MissingLink {
    pub role: PrincipalId,
    pub object: ObjectId,
    pub privilege: Privileges,
    /// The view, routine or table that makes use of `object`, if the statement itself does not.
    pub needed_by: Option<ObjectId>,
    /// False where a routine's text or a column's default only may come to use it.
    pub is_certain: bool,
}

/// An object that is used with some privileges, and by whom.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Usage {
    object: ObjectId,
    privileges: Privileges,
    caller: PrincipalId,
    is_certain: bool,
}

impl EffectiveAccess<'_> {
    /// The routes by which `role` holds `privilege` on the object as it logs in, blocked or not.
    pub fn plain_routes(
        &self,
        role: PrincipalId,
        id: ObjectId,
        privilege: Privileges,
    ) -> Vec<Route> {
        let mut routes = self.routes(id, |principal| principal == role);
        routes.retain(|route| {
            route.holding.privileges.contains(privilege)
                && route.actor == Actor::itself(role)
                && !route.is_self_granted()
        });
        routes
    }

    /// All that is lacking for `role` to use `privilege` on the object by its name, from the
    /// outermost container to what the object itself uses.
    pub fn missing_links(
        &self,
        role: PrincipalId,
        id: ObjectId,
        privilege: Privileges,
    ) -> Vec<MissingLink> {
        let own_link = |object, privilege| MissingLink {
            role,
            object,
            privilege,
            needed_by: None,
            is_certain: true,
        };
        let mut links = Vec::new();
        for gate in self.gates_before(id) {
            if !gate.admits(Actor::itself(role)) {
                links.push(own_link(gate.check.object, gate.check.privilege));
            }
        }
        if self.plain_routes(role, id, privilege).is_empty() {
            links.push(own_link(id, privilege));
            if let Some((container, needed)) = self.only_way_into(id, privilege) {
                return vec![own_link(container, needed)];
            }
        }

        let relation = self.state.table_or_itself(id);
        let mut pending = vec![Usage {
            object: relation,
            privileges: self.state.translate(privilege, id, relation),
            caller: role,
            is_certain: true,
        }];
        let mut seen = FxHashSet::default();
        while let Some(usage) = pending.pop() {
            if seen.insert(usage) {
                self.add_links_below(usage, &mut links, &mut pending);
            }
        }
        links
    }

    /// Nobody here can grant on what lies in a database that comes from elsewhere. One privilege on
    /// the database gives it all, and this finds the two.
    fn only_way_into(&self, id: ObjectId, privilege: Privileges) -> Option<(ObjectId, Privileges)> {
        let state = self.state;
        let database = state.database_of(id)?;
        if state.object(database).presence != Presence::ExactOnly {
            return None;
        }
        for implied in &state.implied {
            if let Implied::Within {
                outer,
                needed,
                inner,
                privileges,
            } = *implied
                && outer == state.object(database).kind
                && inner == state.object(id).kind
                && privileges.contains(privilege)
            {
                return Some((database, needed));
            }
        }
        None
    }

    fn add_links_below(
        &self,
        usage: Usage,
        links: &mut Vec<MissingLink>,
        pending: &mut Vec<Usage>,
    ) {
        let owner = self.state.object(usage.object).owner;
        for dependency in self.uses().made_by(usage.object) {
            if !dependency.upon.overlaps(usage.privileges) {
                continue;
            }
            let mut below = Usage {
                object: dependency.object,
                privileges: dependency.privileges,
                caller: usage.caller,
                is_certain: usage.is_certain && is_sure_to_be_checked(dependency),
            };
            let checked = match dependency.rights {
                Rights::Stored | Rights::Cascade => continue,
                Rights::Unchecked => None,
                Rights::Caller => Some(usage.caller),
                Rights::Owner => owner,
                Rights::Definer => {
                    below.caller = owner.unwrap_or(usage.caller);
                    owner
                }
            };
            pending.push(below);

            let Some(role) = checked else {
                continue;
            };
            for check in self.checks_of(dependency) {
                let is_known = links.iter().any(|link| {
                    link.role == role
                        && link.object == check.object
                        && link.privilege == check.privilege
                        && (link.is_certain || !below.is_certain)
                });
                if !check.passing.contains(&role) && !is_known {
                    links.push(MissingLink {
                        role,
                        object: check.object,
                        privilege: check.privilege,
                        needed_by: Some(usage.object),
                        is_certain: below.is_certain,
                    });
                }
            }
        }
    }
}

/// A routine may never come to a name in its text, and a row policy may be for other roles.
fn is_sure_to_be_checked(dependency: &Dependency) -> bool {
    dependency.need != Need::Optional || !(dependency.is_by_name || dependency.is_only_checked)
}
