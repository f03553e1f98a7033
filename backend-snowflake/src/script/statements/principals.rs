//! The statements that create or alter a role, a user or a share, and those about memberships.

use regrant_core::backend::{Attributes, Cause, Change, PrincipalId, State};

use super::{IndexedChange, StepBuilder};
use crate::names::Grantee;
use crate::steps::{Extent, GrantOption, Phase, Property, Statement};
use crate::users::{
    self, ALL, COMMENT, DEFAULT_ROLE, DEFAULT_SECONDARY_ROLES, DEFAULT_WAREHOUSE, KEY_SLOTS, LOGIN,
    NONE, TYPE, TYPES,
};

impl StepBuilder<'_> {
    pub(super) fn add_creation(&mut self, current: &IndexedChange<'_>, attributes: &Attributes) {
        let mut properties = Vec::new();
        for (key, value) in attributes {
            properties.extend(self.property(key, value));
        }
        let statement = Statement::Create {
            principal: current.grantee.clone(),
            properties,
        };
        self.add(current, Phase::Create, statement);
    }

    pub(super) fn add_alteration(
        &mut self,
        current: &IndexedChange<'_>,
        key: &str,
        from: Option<&str>,
        to: &str,
    ) {
        let phase = phase_of_alteration(current.change, key, from, to);
        let principal = current.grantee.clone();
        let mut removable = [DEFAULT_ROLE, DEFAULT_WAREHOUSE]
            .into_iter()
            .chain(KEY_SLOTS);
        if let Some(property) = self.property(key, to) {
            self.add(
                current,
                phase,
                Statement::Set {
                    principal,
                    property,
                },
            );
        } else if let Some(property) = removable.find(|&name| name == key) {
            self.add(
                current,
                phase,
                Statement::Unset {
                    principal,
                    property,
                },
            );
        }
    }

    /// The property that an attribute stands for, unless that has no value.
    fn property(&self, key: &str, value: &str) -> Option<Property> {
        // An attribute has a name as a policy spells it.
        let exact_name = || Some(Grantee::parse(value).ok()?.own_name().to_owned());
        Some(match key {
            COMMENT => Property::Comment(value.to_owned()),
            LOGIN => Property::Disabled(value == "false"),
            TYPE => Property::Type(TYPES.into_iter().find(|&word| word == value)?),
            DEFAULT_SECONDARY_ROLES => Property::AllSecondaryRoles(value == ALL),
            _ if value == NONE => return None,
            DEFAULT_ROLE => Property::DefaultRole(exact_name()?),
            DEFAULT_WAREHOUSE => Property::DefaultWarehouse(exact_name()?),
            _ => Property::Key {
                slot: KEY_SLOTS.into_iter().find(|&slot| slot == key)?,
                key: self.public_keys.get(value)?.clone(),
            },
        })
    }

    pub(super) fn add_join(
        &mut self,
        current: &IndexedChange<'_>,
        phase: Phase,
        role: PrincipalId,
        option: GrantOption,
    ) {
        let statement = Statement::GrantRole {
            role: Grantee::of(self.before, role),
            to: current.grantee.clone(),
            option,
        };
        self.add(current, phase, statement);
    }

    /// A member can have a row from each of several grantors, and REVOKE cannot name one. So the
    /// statement takes only what the member is to lose once all its rows are counted.
    pub(super) fn add_leave(&mut self, current: &IndexedChange<'_>, role: PrincipalId) {
        let member = current.change.principal;
        let extent = match revocable_membership(self.after, role, member) {
            None => Extent::Whole,
            Some(GrantOption::Without)
                if revocable_membership(self.before, role, member) == Some(GrantOption::With) =>
            {
                Extent::OptionOnly
            }
            Some(_) => return,
        };
        let is_in_use = self.authority.is_active(member) || Some(member) == self.before.login;
        let mut rows = self.before.memberships.iter();
        let cascade = rows.any(|row| row.role == role && row.grantor == Some(member));
        let phase = if is_in_use {
            Phase::LeaveInUse
        } else if cascade {
            Phase::LeaveWithCascade
        } else {
            Phase::Leave
        };
        let role = Grantee::of(self.before, role);
        self.add(
            current,
            phase,
            Statement::RevokeRole {
                extent,
                role,
                from: current.grantee.clone(),
                cascade,
            },
        );
    }
}

/// A user's sessions must work at every moment: what it logs in with and starts with is in place
/// before what it had goes.
fn phase_of_alteration(change: &Change, key: &str, from: Option<&str>, to: &str) -> Phase {
    let ends_a_key = KEY_SLOTS.contains(&key) && from != Some(NONE);
    let ends_a_password = key == TYPE && !users::takes_passwords(to);
    if matches!(change.cause, Cause::Offboarded(_)) {
        Phase::Offboard
    } else if ends_a_key || ends_a_password || change.narrows() {
        Phase::EndLogins
    } else if matches!(
        key,
        DEFAULT_ROLE | DEFAULT_WAREHOUSE | DEFAULT_SECONDARY_ROLES
    ) {
        Phase::SessionDefaults
    } else {
        Phase::Create
    }
}

/// How `member` holds `role` by the rows that a REVOKE could take, if it does.
fn revocable_membership(
    state: &State,
    role: PrincipalId,
    member: PrincipalId,
) -> Option<GrantOption> {
    let mut held = None;
    for row in &state.memberships {
        if row.role != role || row.member != member || row.is_system_granted {
            continue;
        }
        if row.options.admin {
            return Some(GrantOption::With);
        }
        held = Some(GrantOption::Without);
    }
    held
}
