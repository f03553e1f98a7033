//! Profiles, for a bundle of privileges on a schema and all that it holds.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::cover::Piece;
use crate::draft::{Draft, DraftRule, Reach, RuleList, unused};
use crate::model::{ObjectId, Profile, State};
use crate::rules::SCHEMA_PLACEHOLDER;

/// Each selector's key with its privileges.
type Shape = BTreeMap<&'static str, Vec<&'static str>>;

/// The pieces that one rule with a profile could stand for.
struct Bundle {
    places: Vec<usize>,
    shape: Shape,
    piece: Piece,
}

/// Replaces the pieces that add up to a built-in profile, or to a bundle that repeats.
pub(super) fn introduce(state: &State, pieces: &mut Vec<Piece>, draft: &mut Draft) {
    let bundles = bundles(state, pieces);
    let mut uses: BTreeMap<Shape, usize> = BTreeMap::new();
    bundles
        .iter()
        .for_each(|bundle| *uses.entry(bundle.shape.clone()).or_default() += 1);
    let mut names: BTreeMap<Shape, String> = BTreeMap::new();
    let (mut profiles, mut replaced) = (Map::new(), BTreeSet::new());
    for Bundle {
        places,
        shape,
        mut piece,
    } in bundles
    {
        let outer = on_database(state, &piece, pieces);
        let name = match built_in(state, &shape, outer.map(|at| &pieces[at].rule)) {
            Some((name, profile)) => {
                let says_no_more = |&at: &usize| {
                    profile.contains(&(pieces[at].rule.key, &pieces[at].rule.privileges[..]))
                };
                replaced.extend(outer.filter(says_no_more));
                name.to_owned()
            }
            None if uses[&shape] < 2 => continue,
            None => {
                let define = |shape: &Shape| {
                    let is_taken = |name: &str| {
                        profiles.contains_key(name)
                            || state
                                .vocabulary
                                .profiles
                                .iter()
                                .any(|(own, _)| *own == name)
                    };
                    let name = unused(&name_after(&piece.rule.who), is_taken);
                    let keys = state
                        .vocabulary
                        .selectors
                        .iter()
                        .map(|selector| selector.key);
                    profiles.insert(
                        name.clone(),
                        keys.filter_map(|key| Some((key, json!(shape.get(key)?))))
                            .collect(),
                    );
                    name
                };
                names.entry(shape).or_insert_with_key(define).clone()
            }
        };
        piece.rule.profile = Some(name);
        replaced.extend(places);
        pieces.push(piece);
    }
    *pieces = pieces
        .drain(..)
        .enumerate()
        .filter(|(at, _)| !replaced.contains(at))
        .map(|(_, piece)| piece)
        .collect();
    draft
        .keys
        .extend((!profiles.is_empty()).then(|| ("profiles".to_owned(), Value::Object(profiles))));
}

/// `{schema}_reader` gives `reader`.
fn name_after(role: &str) -> String {
    let name = role.replace(SCHEMA_PLACEHOLDER, "").to_lowercase();
    let words: Vec<_> = name
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        "access".to_owned()
    } else {
        words.join("_")
    }
}

fn bundles(state: &State, pieces: &[Piece]) -> Vec<Bundle> {
    let vocabulary = &state.vocabulary;
    let schemas = vocabulary
        .selectors
        .iter()
        .find(|selector| Some(selector.kinds[0]) == vocabulary.schema);
    let mut groups: BTreeMap<(&str, String, ObjectId), Vec<usize>> = BTreeMap::new();
    for (
        at,
        Piece {
            rule,
            schema,
            is_whole,
        },
    ) in pieces.iter().enumerate()
    {
        let is_plain =
            rule.list == RuleList::Grants && !rule.grant_option && rule.except.is_empty();
        if let Some(schema) =
            schema.filter(|_| *is_whole && is_plain && rule.reach != Reach::Future)
        {
            groups
                .entry((&rule.who, state.path(schema), schema))
                .or_default()
                .push(at);
        }
    }
    let bundle = |places: Vec<usize>| {
        let (own, inner): (Vec<_>, Vec<_>) = places
            .into_iter()
            .partition(|&at| Some(pieces[at].rule.key) == schemas.map(|own| own.key));
        let (&own, first) = (
            own.first()?,
            &pieces[*inner.iter().max_by_key(|&&at| pieces[at].rule.reach)?].rule,
        );
        // A rule has one `future` for all of its profile.
        let is_alike = |&at: &usize| {
            (pieces[at].rule.reach, &pieces[at].rule.created_by) == (first.reach, &first.created_by)
        };
        let places: Vec<_> = inner
            .iter()
            .copied()
            .filter(is_alike)
            .chain([own])
            .collect();
        let mut shape = Shape::new();
        places.iter().for_each(|&at| {
            shape
                .entry(pieces[at].rule.key)
                .or_default()
                .extend(&pieces[at].rule.privileges)
        });
        let mut piece = pieces[own].clone();
        piece.rule = DraftRule {
            privileges: Vec::new(),
            reach: first.reach,
            created_by: first.created_by.clone(),
            ..piece.rule
        };
        Some(Bundle {
            places,
            shape,
            piece,
        })
    };
    groups.into_values().filter_map(bundle).collect()
}

/// The place of the piece that gives the same role something on the database of this piece's schema.
fn on_database(state: &State, piece: &Piece, pieces: &[Piece]) -> Option<usize> {
    let (vocabulary, schema) = (&state.vocabulary, state.object(piece.schema?));
    let key = vocabulary
        .selectors
        .iter()
        .find(|selector| Some(selector.kinds[0]) == vocabulary.database)?
        .key;
    let (who, database) = (
        piece.rule.who.replace(SCHEMA_PLACEHOLDER, schema.name()),
        state.path(schema.parent?),
    );
    pieces.iter().position(|Piece { rule, .. }| {
        (rule.key, rule.list, &rule.who) == (key, RuleList::Grants, &who)
            && !rule.grant_option
            && rule.names.contains(&database)
    })
}

/// The built-in profile that gives just `shape`, and on the schema's database only what `outer` gives.
fn built_in(
    state: &State,
    shape: &Shape,
    outer: Option<&DraftRule>,
) -> Option<(&'static str, Profile)> {
    let vocabulary = &state.vocabulary;
    let selector = |key: &str| {
        vocabulary
            .selectors
            .iter()
            .find(|selector| selector.key == key)
    };
    let fits = |profile: Profile| {
        let gives = |key: &str, privilege: &&str| {
            profile
                .iter()
                .any(|(own, given)| *own == key && given.contains(privilege))
        };
        let is_held = |key: &str, privilege: &&str| {
            // One selector may find all that another does, as `tables` may the views.
            let covers = |wider: &str| {
                selector(wider)
                    .zip(selector(key))
                    .is_some_and(|(wider, own)| {
                        own.kinds.iter().all(|kind| wider.kinds.contains(kind))
                    })
            };
            shape
                .iter()
                .any(|(wider, held)| covers(wider) && held.contains(privilege))
                || outer.is_some_and(|rule| rule.key == key && rule.privileges.contains(privilege))
        };
        shape
            .iter()
            .all(|(key, held)| held.iter().all(|privilege| gives(key, privilege)))
            && profile
                .iter()
                .all(|(key, given)| given.iter().all(|privilege| is_held(key, privilege)))
    };
    vocabulary
        .profiles
        .iter()
        .copied()
        .find(|(_, profile)| fits(profile))
}
