//! Removals that take nothing away, since another grant outweighs them or the server will not have them.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{ObjectId, PrincipalId, Problems, Script, is_near_name, some_of};

use super::Review;
use crate::SHOWN;
use crate::kinds;
use crate::names::{self, Name};
use crate::read::{name_of, object_id};
use crate::section::Listing;

/// Someone who is meant to have no more than `level` on an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Limit {
    principal: PrincipalId,
    object: ObjectId,
    level: Option<usize>,
}

/// What someone keeps on any number of objects, in words.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Kept<'a> {
    who: &'a str,
    level: &'static str,
    path: String,
}

/// A `none` says that someone has no access, so one that is void leaves the plan incomplete. Any other demotion only
/// sets a grant, and gets a warning.
pub(super) fn find(review: &Review<'_>, listings: &[Listing], script: &mut Script) {
    let barred = barred(review, listings);
    let mut lowered = BTreeSet::new();
    for demotion in review.demotions() {
        lowered.insert(Limit {
            principal: demotion.principal,
            object: demotion.object,
            level: demotion.to,
        });
    }
    script
        .warnings
        .extend(outweighed(review, lowered.difference(&barred)));
    script.incomplete.extend(
        outweighed(review, barred.iter())
            .into_iter()
            .map(|kept| format!("despite `none`, {kept}")),
    );
    for limit in &barred {
        script.incomplete.extend(why_unverified(review, limit));
    }
    for listing in listings {
        script.incomplete.extend(slips(review, listing));
    }
    script.incomplete.extend(cut_lists(review, &barred));
}

/// Someone who is to have nothing need not exist, so a slip in their name would pass for success.
fn slips(review: &Review<'_>, listing: &Listing) -> Vec<String> {
    let (state, estate) = (review.difference.after, review.estate);
    let Some(object) = estate
        .find(&listing.name)
        .and_then(|(name, _)| object_id(state, name))
    else {
        return Vec::new();
    };
    let named = listing.levels(|name| estate.flavour().fold(name), &Problems::default());
    let mut sentences = Vec::new();
    for name in named
        .iter()
        .filter(|(_, assignment)| assignment.level.is_none())
        .map(|(name, _)| name)
    {
        if !estate.lacks(name) && (!names::is_external(name) || estate.has_trace_of(name)) {
            continue;
        }
        let holders = state
            .entries(object)
            .iter()
            .map(|entry| state.name(entry.grantee));
        let near: Vec<&str> = holders
            .filter(|&it| !named.contains_key(it) && is_near_name(name, it))
            .collect();
        if !near.is_empty() {
            sentences.push(format!(
                "`none` names {name}, who is unknown here, while {} keeps access to {}; correct the name, or state \
                 that user's level",
                some_of(near, SHOWN),
                listing.name
            ));
        }
    }
    sentences
}

/// A grant that the server does not show cannot be revoked, nor seen to be gone.
fn cut_lists(review: &Review<'_>, barred: &BTreeSet<Limit>) -> Option<String> {
    let state = review.difference.after;
    let has_leavers = review.difference.wanted.leavers().next().is_some();
    let is_barred = |name| {
        barred
            .iter()
            .any(|limit| Some(limit.object) == object_id(state, name))
    };
    let cut = review
        .estate
        .objects
        .iter()
        .filter(|(name, found)| found.is_cut && (has_leavers || is_barred(name)));
    let cut: Vec<&Name> = cut.map(|(name, _)| name).collect();
    (!cut.is_empty()).then(|| {
        format!(
            "a removal cannot be verified, since the controller cuts short the users of {}; upgrade the controller",
            some_of(cut, SHOWN)
        )
    })
}

fn barred(review: &Review<'_>, listings: &[Listing]) -> BTreeSet<Limit> {
    let (state, estate) = (review.difference.after, review.estate);
    let mut barred = BTreeSet::new();
    for listing in listings {
        let Some(object) = estate
            .find(&listing.name)
            .and_then(|(name, _)| object_id(state, name))
        else {
            continue;
        };
        for (name, assignment) in
            listing.levels(|name| estate.flavour().fold(name), &Problems::default())
        {
            let Some(principal) = state.find_principal(&name) else {
                continue;
            };
            if assignment.level.is_none()
                && !estate.lacks(&name)
                && !review.difference.wanted.is_offboarded(principal)
            {
                barred.insert(Limit {
                    principal,
                    object,
                    level: None,
                });
            }
        }
    }
    barred
}

fn outweighed<'a>(review: &Review<'_>, limits: impl Iterator<Item = &'a Limit>) -> Vec<String> {
    let state = review.difference.after;
    let mut found: BTreeMap<Kept<'_>, Vec<Name>> = BTreeMap::new();
    for &Limit {
        principal,
        object,
        level,
    } in limits
    {
        let Some(source) = review
            .after
            .source(principal, object)
            .filter(|source| Some(source.level) > level)
        else {
            continue;
        };
        let (who, outer, name) = (
            state.name(principal),
            name_of(state, source.object),
            name_of(state, object),
        );
        let path = match (source.holder == principal, source.object == object) {
            (true, true) => match review.estate.obstacle(who, &name, level) {
                Some(why) => format!("because {why}"),
                None => continue,
            },
            (true, false) => format!(
                "as {} of {outer}",
                kinds::level_name(outer.kind, Some(kinds::top(outer.kind)))
            ),
            (false, true) => format!("through {}", state.name(source.holder)),
            (false, false) => format!(
                "through {}, which administers {outer}",
                state.name(source.holder)
            ),
        };
        found
            .entry(Kept {
                who,
                level: kinds::level_name(name.kind, Some(source.level)),
                path,
            })
            .or_default()
            .push(name);
    }
    let mut sentences = Vec::new();
    for (Kept { who, level, path }, names) in found {
        sentences.push(format!(
            "{who} still has {level} on {} {path}",
            some_of(names, SHOWN)
        ));
    }
    sentences
}

fn why_unverified(
    review: &Review<'_>,
    &Limit {
        principal, object, ..
    }: &Limit,
) -> Option<String> {
    let (state, estate) = (review.difference.after, review.estate);
    let (who, name) = (state.name(principal), name_of(state, object));
    if estate.hides_everyone(who, &name) {
        return Some(format!(
            "`none` cannot take {name} from {who}, whose grant Juju 4 does not show; revoke it by hand, and remove \
             that name from `none`"
        ));
    }
    let holders = state
        .entries(object)
        .iter()
        .map(|entry| state.name(entry.grantee));
    let unlisted: Vec<&str> = holders
        .filter(|&holder| estate.sets.get(holder) == Some(&None))
        .collect();
    if unlisted.is_empty() {
        return None;
    }
    Some(format!(
        "`none` cannot be verified for {who} on {name}: this login may not list the members of {}",
        some_of(unlisted, SHOWN)
    ))
}
