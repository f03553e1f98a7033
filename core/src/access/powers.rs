//! What a role does not hold on an object, and could take: as its owner, or by one of the system's
//! [`Power`]s.

use super::holding::{Basis, Holding, HoldingFinder, OuterPrivileges};
use super::memberships::is_superuser;
use crate::model::{
    Implied, ObjectId, Ownership, Place, Power, PowerSource, PowerTakes, Presence, PrincipalId,
    Privileges, State,
};

/// A role with a power that reaches the whole system.
#[derive(Clone, Copy)]
pub(super) struct PowerHolder {
    pub holder: PrincipalId,
    pub power: Power,
}

impl HoldingFinder<'_> {
    /// Every holder of a power that reaches the whole system. A superuser needs none.
    pub(super) fn find_power_holders(&self) -> Vec<PowerHolder> {
        let state = self.state;
        let mut found = Vec::new();
        for &power in &state.vocabulary.powers {
            let mut holders = Vec::new();
            match power.source {
                PowerSource::Attribute => {
                    for (id, principal) in state.principals() {
                        if principal.is(power.name) {
                            holders.push(id);
                        }
                    }
                }
                PowerSource::Role => holders.extend(state.find_principal(power.name)),
                PowerSource::BuiltInObject => holders = grantees_of_built_in(state, power.name),
                PowerSource::PrivilegeOn(_) => {
                    for &id in state.children(None) {
                        if state.kind(id).place == Place::System {
                            holders.extend(self.holders_of_power(power, id));
                        }
                    }
                }
            }
            holders.retain(|&id| state.principal(id).exists || Some(id) == state.everyone);
            holders.retain(|&id| !is_superuser(state, id));
            for holder in holders {
                found.push(PowerHolder { holder, power });
            }
        }
        found
    }

    /// Who has `power` by what it holds on this very object.
    fn holders_of_power(&self, power: Power, id: ObjectId) -> Vec<PrincipalId> {
        let mut holders = Vec::new();
        if power.source == PowerSource::PrivilegeOn(self.state.object(id).kind)
            && let Some(needed) = self.state.kind(id).find(power.name)
        {
            for holding in self.with_all_of(id, needed).iter() {
                if !holders.contains(&holding.holder) {
                    holders.push(holding.holder);
                }
            }
        }
        holders
    }

    /// What roles could give themselves on the object. For a column, that comes from its table.
    pub fn takeable_on(&self, id: ObjectId) -> Vec<Holding> {
        let mut holdings = Vec::new();
        let object = self.state.object(id);
        if object.is_absent() || object.is_stand_in() {
            return holdings;
        }
        if let Some(table) = self.table_of(id) {
            for on_table in self.takeable_on(table) {
                holdings.push(self.on_column(on_table, table, id));
            }
        } else {
            self.add_owners_rights(id, &mut holdings);
            self.add_database_owner(id, &mut holdings);
            self.add_powers_on_containers(id, &mut holdings);
            for &PowerHolder { holder, power } in &self.power_holders {
                let privileges = self.taken_by(power, id);
                holdings.push(Holding::new(holder, privileges, Basis::Power(power)));
            }
        }
        holdings.retain(|holding| !holding.privileges.is_empty());
        holdings
    }

    /// An owner that has revoked its own privileges can grant them again.
    fn add_owners_rights(&self, id: ObjectId, holdings: &mut Vec<Holding>) {
        let state = self.state;
        let all = state.kind(id).all;
        if state.vocabulary.ownership == Ownership::Listed
            && let Some(owner) = state.object(id).owner
        {
            let mut revoked = all;
            for entry in state.entries(id) {
                if entry.grantee == owner {
                    revoked -= entry.privileges;
                }
            }
            holdings.push(Holding::new(owner, revoked, Basis::OwnersRight));
        }
        for container in state.self_and_containers(id).skip(1) {
            if let Some(owner) = state.object(container).owner
                && grants_within(state, container)
            {
                holdings.push(Holding::new(owner, all, Basis::OwnersRight));
            }
        }
    }

    fn add_powers_on_containers(&self, id: ObjectId, holdings: &mut Vec<Holding>) {
        let state = self.state;
        for &power in &state.vocabulary.powers {
            for level in state.self_and_containers(id) {
                let kind = state.kind(level);
                if kind.place == Place::System {
                    continue;
                }
                for holder in self.holders_of_power(power, level) {
                    let privileges = self.taken_by(power, id);
                    let mut holding = Holding::new(holder, privileges, Basis::Power(power));
                    holding.outer = Some(OuterPrivileges {
                        object: level,
                        privileges: kind.set(&[power.name]),
                    });
                    holdings.push(holding);
                }
            }
        }
    }

    fn taken_by(&self, power: Power, id: ObjectId) -> Privileges {
        let kind = self.state.kind(id);
        match power.takes {
            PowerTakes::Everything | PowerTakes::AllPrivileges => {
                // A privilege that no owner has fits only some objects, such as those that it has
                // been granted on.
                let mut privileges = kind.all | kind.owner_also_holds;
                for entry in self.state.entries(id) {
                    privileges |= entry.privileges;
                }
                self.with_lower_levels(id, privileges)
            }
            PowerTakes::Privilege(name) => kind.set(&[name]),
            PowerTakes::OwnGrantOn(taken) if taken == self.state.object(id).kind => {
                self.with_lower_levels(id, kind.all)
            }
            PowerTakes::OwnGrantOn(_) => Privileges::NONE,
        }
    }
}

/// Who may use the objects called `name` in the system's own schemas.
fn grantees_of_built_in(state: &State, name: &str) -> Vec<PrincipalId> {
    let mut grantees = Vec::new();
    for &database in state.children(None) {
        for &schema in state.children(Some(database)) {
            if state.object(schema).presence != Presence::System {
                continue;
            }
            for id in state.named(Some(schema), name) {
                let using = state.kind(id).set(&["select", "execute"]);
                for entry in state.entries(id) {
                    if entry.privileges.overlaps(using) && !grantees.contains(&entry.grantee) {
                        grantees.push(entry.grantee);
                    }
                }
            }
        }
    }
    grantees
}

fn grants_within(state: &State, id: ObjectId) -> bool {
    let mut implied = state.implied.iter();
    implied.any(|each| matches!(*each, Implied::OwnerGrantsWithin(container) if container == id))
}
