//! What a principal could run so that a check passes, for itself or for another role.
//!
//! Say alice may use a view whose owner has lost SELECT on the table below. The view fails for all.
//! But if alice is the admin of a role that has that SELECT, she can grant the role to the view's
//! owner, and then read.

use std::borrow::Cow;
use std::sync::Arc;

use super::actors::Actor;
use super::gates::{Check, Gate};
use super::memberships::is_superuser;
use super::reach::EffectiveAccess;
use crate::model::{Granted, PrincipalId, SelfGrant};

impl EffectiveAccess<'_> {
    /// What the actor could run in order to pass all of `gates`. `None` if one stays closed.
    pub(super) fn grants_to_open(&self, gates: &[Gate], actor: Actor) -> Option<Arc<[SelfGrant]>> {
        let mut grants = Vec::new();
        for gate in gates.iter().filter(|gate| !gate.admits(actor)) {
            match self.grants_to_pass(&gate.check, actor.principal, gate.checked_role(actor)) {
                Some(opening) => grants.extend(opening),
                None => grants.push(self.lookup_as_another(gate, actor)?),
            }
        }
        Some(grants.into())
    }

    /// What `principal` could run so that `grantee` passes the check. The last grant is to that.
    pub(super) fn grants_to_pass(
        &self,
        check: &Check,
        principal: PrincipalId,
        grantee: PrincipalId,
    ) -> Option<Vec<SelfGrant>> {
        if let Some(administered) = self.actors.administered_by(principal)
            && let Some(&role) = administered
                .keys()
                .find(|&role| check.passing.contains(role))
        {
            return Some(self.actors.grants_to_join(principal, role, grantee));
        }
        for grantor in self.grantors(check) {
            for &actor in self.actors.ways_into(principal, grantor) {
                if let Some(grants) = self.grant_as(actor, check, grantee) {
                    return Some(grants);
                }
            }
        }
        if self.can_lend_itself(principal, check) {
            return Some(vec![SelfGrant::new(grantee, Granted::Role(principal))]);
        }
        None
    }

    /// Whoever could make the check pass for someone, some more than once. Superusers are not
    /// asked, since they need no detour.
    pub(super) fn repairers(&self, check: &Check) -> Vec<PrincipalId> {
        let mut repairers = self.actors.admins();
        repairers.retain(|&admin| self.grants_to_pass(check, admin, admin).is_some());
        for grantor in self.grantors(check) {
            let actors = self.actors.of(grantor).iter();
            repairers.extend(actors.map(|actor| actor.principal));
        }
        if self.state.vocabulary.logins_administer_themselves {
            let passing = check.passing.iter();
            repairers.extend(passing.filter(|&&id| self.can_lend_itself(id, check)));
        }
        repairers.retain(|&id| !is_superuser(self.state, id));
        repairers
    }

    /// The actors with the privileges of `role` who pass the gate or may be able to open it, in
    /// order. The role itself is among them.
    pub(super) fn perhaps_passing(&self, gate: &Gate, role: PrincipalId) -> Cow<'_, [Actor]> {
        let all = self.actors.of(role);
        let climbers = self.actors.climbers();
        if gate.check.passing.len() + climbers.len() >= all.len() {
            return Cow::Borrowed(all);
        }
        let mut principals = vec![role];
        principals.extend(gate.check.passing.iter().chain(climbers));
        for grantor in self.grantors(&gate.check) {
            principals.extend(self.actors.of(grantor).iter().map(|actor| actor.principal));
        }
        principals.sort_unstable();
        principals.dedup();
        let ways = principals
            .into_iter()
            .map(|id| self.actors.ways_into(id, role));
        ways.flatten().copied().collect()
    }

    fn can_lend_itself(&self, principal: PrincipalId, check: &Check) -> bool {
        self.state.vocabulary.logins_administer_themselves
            && self.state.principal(principal).can_log_in()
            && check.passing.contains(&principal)
    }

    /// The object's owner, and the holders of the grant option.
    fn grantors(&self, check: &Check) -> Vec<PrincipalId> {
        let state = self.state;
        let mut grantors = Vec::from_iter(state.object(check.object).owner);
        for entry in state.entries(check.object) {
            if entry.grantable.contains(check.privilege) {
                grantors.push(entry.grantee);
            }
        }
        for grantor in &mut grantors {
            *grantor = self
                .holdings
                .stood_for_by(*grantor, check.object)
                .unwrap_or(*grantor);
        }
        grantors
    }

    /// The statements of an actor with a grantor's privileges. It has to name the object, and so
    /// must get into the object's containers.
    fn grant_as(
        &self,
        actor: Actor,
        check: &Check,
        grantee: PrincipalId,
    ) -> Option<Vec<SelfGrant>> {
        let mut grants = Vec::new();
        if let Some(joined) = actor.joined {
            grants = self
                .actors
                .grants_to_join(actor.principal, joined, actor.principal);
        }
        let gates = self.gates_before(check.object);
        grants.extend(self.grants_to_open(&gates, actor)?.iter());
        let mut grant = SelfGrant::new(grantee, Granted::Privileges(check.object, check.privilege));
        grant.as_role = actor.has_switched().then_some(actor.acting_as);
        grants.push(grant);
        Some(grants)
    }

    /// The right to enter a schema is checked only as a name is looked up. So a statement can be
    /// prepared as one role, and run as another in the same session.
    fn lookup_as_another(&self, gate: &Gate, actor: Actor) -> Option<SelfGrant> {
        if gate.is_entered_at_login {
            return None;
        }
        let roles = self.actors.switchable_by(actor.principal);
        let role = roles
            .iter()
            .find(|&role| gate.check.passing.contains(&role))?;
        // A superuser needs no such trick.
        if is_superuser(self.state, role) {
            return None;
        }
        let mut lookup = SelfGrant::new(actor.acting_as, Granted::Lookup(gate.check.object));
        lookup.as_role = Some(role);
        Some(lookup)
    }
}
