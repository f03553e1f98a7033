//! What an admin can grant itself, and the command that would take.
//!
//! | Admin                | Already has                  | Can give itself               |
//! |----------------------|------------------------------|-------------------------------|
//! | a Juju superuser     | every cloud, model and offer | a stored level on any model   |
//! | a JAAS administrator | the same                     | any group or role             |
//! | a model's admin      | the model's offers           | nothing more                  |
//!
//! Juju's check of a level on a model sees only what is stored. Most calls let a superuser past
//! that check, but each does so by itself, and some do not. So a superuser shows twice on a model.

use std::sync::Arc;

use regrant_core::backend::{
    Granted, Power, PowerSource, PowerTakes, PrincipalId, SelfGrant, State, Vocabulary,
};

use crate::flavour::Flavour;
use crate::kinds::{self, BACKING_CONTROLLER, CONTROLLER, MODEL};
use crate::names::tags::Tuple;
use crate::names::{self, ObjectName, shell};

/// The vocabulary of a state. It cannot be built in [`kinds`], since names are written in terms of
/// the kinds.
pub(crate) fn vocabulary(flavour: Flavour) -> Arc<Vocabulary> {
    let mut vocabulary = Vocabulary::clone(&kinds::vocabulary());
    if flavour == Flavour::Jaas {
        vocabulary.admins_of = Some(admins_of);
    } else {
        vocabulary.kinds.truncate(BACKING_CONTROLLER.0.into());
        vocabulary.powers = vec![Power {
            name: kinds::admin_level_name(CONTROLLER),
            source: PowerSource::PrivilegeOn(CONTROLLER),
            takes: PowerTakes::OwnGrantOn(MODEL),
        }];
    }
    vocabulary.fold_account = Some(match flavour {
        Flavour::Juju2 | Flavour::Juju3 => |user| Flavour::Juju3.fold(user),
        Flavour::Juju4 => |user| Flavour::Juju4.fold(user),
        Flavour::Jaas => |user| Flavour::Jaas.fold(user),
    });
    vocabulary.write_self_grant = Some(write);
    Arc::new(vocabulary)
}

/// Only JAAS's administrators may change the members of its groups and roles.
fn admins_of(state: &State, principal: PrincipalId) -> Vec<PrincipalId> {
    let mut admins = Vec::new();
    if names::is_group(state.name(principal))
        && let Some(controller) = state.find(None, CONTROLLER, &ObjectName::controller().text)
    {
        for entry in state.entries(controller) {
            if entry.privileges.highest() == Some(kinds::admin_level(CONTROLLER)) {
                admins.push(entry.grantee);
            }
        }
    }
    admins
}

fn write(state: &State, grant: SelfGrant) -> String {
    let grantee = state.name(grant.grantee);
    match grant.granted {
        Granted::Role(group) => {
            let tuple = Tuple::for_member(grantee, state.name(group));
            let arguments = [&*tuple.subject, &tuple.relation, &tuple.target];
            shell::juju("jaas add-permission", None, &arguments)
        }
        Granted::Privileges(model, levels) => {
            let model = state.object(model);
            let level = kinds::level_name(model.kind, levels.highest());
            shell::juju("grant", None, &[grantee, level, model.name()])
        }
        // Juju has no role to switch to.
        Granted::Lookup(_) => String::new(),
    }
}
