//! What those who have left leave behind.

use regrant_core::backend::{PrincipalId, count, some_of};

use super::{Review, refusals};
use crate::SHOWN;
use crate::connect::Flavour;
use crate::kinds::MODEL;
use crate::names::{self, Name};
use crate::read::name_of;

pub(super) fn find(review: &Review<'_>) -> Vec<String> {
    let state = review.difference.before;
    let mut warnings = Vec::new();
    for (id, _) in state
        .principals()
        .filter(|(id, _)| review.difference.wanted.is_offboarded(*id))
    {
        warnings.extend(left_behind(review, id));
    }
    let orphaned = |model| {
        format!(
            "{} loses its last admin, and is left to the superusers",
            name_of(state, model)
        )
    };
    if review.estate.flavour() != Flavour::Juju4 {
        warnings.extend(
            refusals::without_admin(review, true)
                .into_iter()
                .map(orphaned),
        );
    }
    warnings
}

fn left_behind(review: &Review<'_>, leaver: PrincipalId) -> Vec<String> {
    let (estate, who) = (review.estate, review.difference.before.name(leaver));
    let mut warnings = Vec::new();
    let is_theirs = |name: &&Name| name.kind == MODEL && estate.is_owner(who, name);
    let owned: Vec<_> = estate
        .objects
        .keys()
        .filter(is_theirs)
        .map(|name| &name.text)
        .collect();
    if !owned.is_empty() {
        warnings.push(format!(
            "{who} is offboarded and still owns {}: {}",
            count(owned.len(), "model"),
            some_of(owned, SHOWN)
        ));
    }
    let relations = estate.objects.iter().flat_map(|(name, found)| {
        found
            .relations
            .iter()
            .flatten()
            .map(move |relation| (name, relation))
    });
    let open: Vec<_> = relations
        .filter(|(_, relation)| relation.user == who)
        .map(|(name, relation)| format!("relation {} to {name}", relation.id))
        .collect();
    if !open.is_empty() {
        warnings.push(format!(
            "{who} is offboarded and has {}: {}",
            count(open.len(), "live relation"),
            some_of(open, SHOWN)
        ));
    }
    let after = review.difference.after;
    let keeps_a_grant = || {
        after.objects().any(|(id, _)| {
            after
                .entries(id)
                .iter()
                .any(|entry| entry.grantee == leaver)
        })
    };
    if estate.is_disabled(who) && keeps_a_grant() {
        warnings.push(format!(
            "Juju cannot take a grant from {who}, who is disabled; run `juju enable-user {}`, and apply at once",
            names::shell_word(who)
        ));
    }
    if names::is_external(who) {
        warnings.push(format!(
            "{who} is offboarded, but only the identity provider can close that account"
        ));
    }
    warnings
}
