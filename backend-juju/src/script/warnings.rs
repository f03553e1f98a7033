//! Warnings about what offboarded people leave behind.

use regrant_core::backend::{PrincipalId, Script, State, count, some_of};

use super::analysis::Analysis;
use super::model_admins;
use crate::MAX_EXAMPLES;
use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::kinds::MODEL;
use crate::names::{self, shell};
use crate::state::{has_entry, object_name};

/// Adds the warnings to `script`, leaver by leaver.
pub(super) fn report(analysis: &Analysis<'_>, script: &mut Script) {
    for (id, _) in analysis.before.principals() {
        if analysis.wanted.is_offboarded(id) {
            warn_about_leaver(analysis, id, &mut script.warnings);
        }
    }
    // On Juju 4 the last admin stays instead, and the plan is incomplete.
    if analysis.facts.flavour != Flavour::Juju4 {
        for model in model_admins::orphaned(analysis).by_overdue {
            let name = object_name(analysis.before, model);
            script.warnings.push(format!(
                "{name} loses its last admin, and is left to the superusers"
            ));
        }
    }
}

fn warn_about_leaver(analysis: &Analysis<'_>, leaver: PrincipalId, warnings: &mut Vec<String>) {
    let facts = analysis.facts;
    let user = analysis.before.name(leaver);
    let models = owned_models(facts, user);
    if !models.is_empty() {
        warnings.push(format!(
            "{user} is offboarded and still owns {}: {}",
            count(models.len(), "model"),
            some_of(models, MAX_EXAMPLES)
        ));
    }
    let relations = live_relations(facts, user);
    if !relations.is_empty() {
        warnings.push(format!(
            "{user} is offboarded and has {}: {}",
            count(relations.len(), "live relation"),
            some_of(relations, MAX_EXAMPLES)
        ));
    }
    if facts.is_disabled(user) && has_any_grant(analysis.after, leaver) {
        warnings.push(format!(
            "Juju cannot take a grant from {user}, who is disabled; run `{}`, and apply at once",
            shell::juju("enable-user", None, &[user])
        ));
    }
    if names::is_external(user) {
        warnings.push(format!(
            "{user} is offboarded, but only the identity provider can close that account"
        ));
    }
}

fn owned_models<'a>(facts: &'a Facts, user: &str) -> Vec<&'a str> {
    let mut models = Vec::new();
    for name in facts.objects.keys() {
        if name.kind == MODEL && facts.is_owner(user, name) {
            models.push(name.text.as_str());
        }
    }
    models
}

/// The user's relations, each as "relation 3 to offer admin/db.pg".
fn live_relations(facts: &Facts, user: &str) -> Vec<String> {
    let mut relations = Vec::new();
    for (name, object) in &facts.objects {
        for relation in object.known_relations() {
            if relation.user == user {
                relations.push(format!("relation {} to {name}", relation.id));
            }
        }
    }
    relations
}

fn has_any_grant(state: &State, principal: PrincipalId) -> bool {
    for (object, _) in state.objects() {
        if has_entry(state, principal, object) {
            return true;
        }
    }
    false
}
