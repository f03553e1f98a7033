//! Plans that must not run: they lock the login out, leave a model with no admin, or are sure to
//! fail half-way.
//!
//! An offboarding or an expiry is never refused for a part that the server would turn down. That
//! part is given up, and the rest is done.

use std::collections::BTreeSet;

use regrant_core::backend::{Action, Change, ObjectId, PrincipalId, Script};

use super::analysis::Analysis;
use super::model_admins;
use crate::flavour::Flavour;
use crate::kinds::{self, CLOUD, MODEL};
use crate::names::ObjectName;
use crate::state::{object_id, object_name};

/// The account that bootstrapped the controller.
const CONTROLLER_OWNER: &str = "admin";

/// Adds the refusals to `script`, and gives up the parts of offboardings that cannot be done.
pub(super) fn report(analysis: &Analysis<'_>, script: &mut Script) {
    if let Some(login) = analysis.before.login {
        refuse_changes_to_login(analysis, login, script);
    }

    let orphaned = model_admins::orphaned(analysis);
    for &model in &orphaned.by_rules {
        let name = object_name(analysis.before, model);
        script.refuse(
            format!("{name} would be left without an admin"),
            "list another user under its `admin`; `exclusive: false` leaves the rest of the model \
             as it is",
        );
    }

    if analysis.facts.flavour == Flavour::Juju4 {
        for &model in orphaned.by_overdue.difference(&orphaned.by_rules) {
            keep_last_admin(analysis, model, script);
        }
    } else {
        keep_controller_owner_enabled(analysis, script);
    }
}

/// Refuses what would take from the login the access that it needs, or what it may not do to
/// itself.
fn refuse_changes_to_login(analysis: &Analysis<'_>, login: PrincipalId, script: &mut Script) {
    let login_name = &analysis.facts.login.name;
    if analysis.wanted.is_offboarded(login) {
        script.refuse(
            format!("{login_name} is offboarded, and is the login in use"),
            "apply as another user",
        );
        return;
    }
    for object in lockouts(analysis, login) {
        let name = object_name(analysis.before, object);
        let level = kinds::admin_level_name(name.kind);
        script.refuse(
            format!("{login_name}, the login in use, would lock itself out of {name}"),
            format!("list it under `{level}` there, or apply as another user"),
        );
    }
    if analysis.facts.flavour != Flavour::Jaas {
        refuse_own_cloud_access(analysis, login, script);
    }
}

/// The objects that the login would stop administering, by its own demotion or by a group's.
fn lockouts(analysis: &Analysis<'_>, login: PrincipalId) -> BTreeSet<ObjectId> {
    let Analysis {
        before,
        levels_before,
        levels_after,
        ..
    } = analysis;
    let mut objects = BTreeSet::new();
    if analysis.facts.flavour == Flavour::Jaas {
        // Every run there takes an administrator, who may be one through any group.
        objects.extend(object_id(before, &ObjectName::controller()));
    } else {
        let login_and_groups = levels_before.user_and_groups(login);
        for demotion in &analysis.demotions {
            if login_and_groups.contains(demotion.principal) {
                objects.insert(demotion.object);
            }
        }
    }
    objects.retain(|&object| {
        levels_before.is_admin(login, object) && !levels_after.is_admin(login, object)
    });
    objects
}

/// Juju turns down any change to the caller's own level on a cloud.
fn refuse_own_cloud_access(analysis: &Analysis<'_>, login: PrincipalId, script: &mut Script) {
    for change in analysis.changes {
        if change.principal != login {
            continue;
        }
        for &object in &change.objects {
            let name = object_name(analysis.before, object);
            if name.kind == CLOUD {
                let login_name = &analysis.facts.login.name;
                script.refuse(
                    format!("Juju does not let {login_name} change its own access to {name}"),
                    "leave it out of that cloud's lists, or apply as another user",
                );
            }
        }
    }
}

/// Juju 4 neither demotes nor disables a model's last admin. So of those who are overdue on the
/// model, the one with the highest level stays.
fn keep_last_admin(analysis: &Analysis<'_>, model: ObjectId, script: &mut Script) {
    let mut overdue = Vec::new();
    for demotion in &analysis.demotions {
        if demotion.object == model && demotion.is_overdue {
            overdue.push(demotion);
        }
    }
    let Some(kept) = overdue.into_iter().max_by_key(|demotion| demotion.from) else {
        return;
    };

    let is_leaver = analysis.wanted.is_offboarded(kept.principal);
    let cause = format!(
        "{} {} and keeps {} on {}, since Juju 4 takes nothing from a model with no other admin; \
         list another user under its `admin`",
        analysis.before.name(kept.principal),
        if is_leaver {
            "is offboarded"
        } else {
            "is past its expiry"
        },
        kinds::level_name(MODEL, kept.from),
        object_name(analysis.before, model)
    );
    script.give_up(kept.change, Some(model), &cause);
    // Juju 4 hides a disabled user's grants, so the next run could not finish the job.
    for (index, change) in analysis.changes.iter().enumerate() {
        if change.principal == kept.principal && disables_user(change) {
            script.give_up(index, None, &cause);
        }
    }
}

/// Before 4.0, Juju will not disable the controller's owner.
fn keep_controller_owner_enabled(analysis: &Analysis<'_>, script: &mut Script) {
    let state = analysis.before;
    for (index, change) in analysis.changes.iter().enumerate() {
        // Offboarding the login itself is refused outright.
        let is_login = Some(change.principal) == state.login;
        if disables_user(change) && state.name(change.principal) == CONTROLLER_OWNER && !is_login {
            let cause = format!(
                "{CONTROLLER_OWNER} owns the controller, and cannot be disabled; change its \
                 password, and give that person `not_on` for this target"
            );
            script.give_up(index, None, cause);
        }
    }
}

/// Whether an account may log in is the only attribute that a plan for Juju switches off.
fn disables_user(change: &Change) -> bool {
    matches!(change.action, Action::Alter { .. }) && change.narrows()
}
