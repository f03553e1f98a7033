//! What will not work as meant, and what those who have left leave behind.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{ObjectId, PrincipalId, count, some_of};

use super::{Review, refusals};
use crate::SHOWN;
use crate::kinds::{self, MODEL};
use crate::names::{self, Name};
use crate::read::{name_of, object_id};
use crate::section::Rules;

pub(super) fn find(review: &Review<'_>, rules: &Rules) -> Vec<String> {
    let state = review.difference.before;
    let mut warnings = void_demotions(review, rules);
    for (id, _) in state.principals().filter(|(id, _)| review.difference.wanted.is_offboarded(*id)) {
        warnings.extend(left_behind(review, id));
    }
    let orphaned = |model| format!("{} loses its last admin, and is left to the superusers", name_of(state, model));
    warnings.extend(refusals::without_admin(review, true).into_iter().map(orphaned));
    warnings
}

/// Demotions, and standing `none`s, that another grant outweighs.
fn void_demotions(review: &Review<'_>, rules: &Rules) -> Vec<String> {
    let (state, estate) = (review.difference.after, review.estate);
    let mut meant: BTreeSet<(PrincipalId, ObjectId, Option<usize>)> =
        review.demotions().map(|demotion| (demotion.principal, demotion.object, demotion.to)).collect();
    for listing in &rules.listings {
        let barred =
            listing.assignments.iter().filter(|assignment| assignment.level.is_none() && !assignment.is_grouped);
        meant.extend(barred.filter_map(|assignment| {
            let principal = state.find_principal(&estate.flavour().fold(&assignment.principal))?;
            Some((principal, object_id(state, estate.find(&listing.name)?.0)?, None))
        }));
    }
    let mut kept: BTreeMap<_, Vec<Name>> = BTreeMap::new();
    for (principal, object, level) in meant {
        let Some(source) = review.after.source(principal, object).filter(|source| Some(source.level) > level) else {
            continue;
        };
        let (outer, name) = (name_of(state, source.object), name_of(state, object));
        let path = match (source.holder == principal, source.object == object) {
            // A grant of their own that cannot be changed is a blind spot.
            (true, true) => continue,
            (true, false) => format!("as {} of {outer}", kinds::level_name(outer.kind, Some(kinds::top(outer.kind)))),
            (false, true) => format!("through {}", state.name(source.holder)),
            (false, false) => format!("through {}, which administers {outer}", state.name(source.holder)),
        };
        kept.entry((state.name(principal), kinds::level_name(name.kind, Some(source.level)), path))
            .or_default()
            .push(name);
    }
    kept.into_iter()
        .map(|((who, level, path), names)| format!("{who} still has {level} on {} {path}", some_of(names, SHOWN)))
        .collect()
}

fn left_behind(review: &Review<'_>, leaver: PrincipalId) -> Vec<String> {
    let (estate, who) = (review.estate, review.difference.before.name(leaver));
    let mut warnings = Vec::new();
    let is_theirs = |name: &&Name| name.kind == MODEL && estate.is_owner(who, name);
    let owned: Vec<_> = estate.objects.keys().filter(is_theirs).map(|name| &name.text).collect();
    if !owned.is_empty() {
        warnings.push(format!(
            "{who} is offboarded and still owns {}: {}",
            count(owned.len(), "model"),
            some_of(owned, SHOWN)
        ));
    }
    let relations = estate
        .objects
        .iter()
        .flat_map(|(name, found)| found.relations.iter().flatten().map(move |relation| (name, relation)));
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
    if names::is_external(who) {
        warnings.push(format!("{who} is offboarded, but only the identity provider can close that account"));
    }
    warnings
}
