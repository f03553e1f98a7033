//! Profiles, for a bundle of privileges on a schema and all that it holds.
//!
//! USAGE on `sales` and SELECT on `sales.*` become `{ profile: read, schemas: [sales] }`. A bundle
//! that no built-in profile matches gets a profile of its own if it occurs twice.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::candidates::CandidateRule;
use crate::draft::{Draft, DraftFuture, DraftRule, RuleList, unused_name};
use crate::model::{KindId, ObjectId, Profile, State, Vocabulary};
use crate::rules::Placeholder;

/// Each selector's key with its privileges.
type PrivilegesByKey = BTreeMap<&'static str, Vec<&'static str>>;

/// The candidates that one rule with a profile could stand for.
struct Bundle {
    /// Their indexes.
    replaces: Vec<usize>,
    privileges: PrivilegesByKey,
    /// That rule, still without its profile.
    candidate: CandidateRule,
}

/// Replaces the candidates that add up to a built-in profile, or to a bundle that repeats.
pub(super) fn introduce(state: &State, candidates: &mut Vec<CandidateRule>, draft: &mut Draft) {
    let bundles = bundles(state, candidates);
    let mut uses: BTreeMap<PrivilegesByKey, usize> = BTreeMap::new();
    for bundle in &bundles {
        *uses.entry(bundle.privileges.clone()).or_default() += 1;
    }

    let mut own = OwnProfiles::default();
    let mut replaced = BTreeSet::new();
    for Bundle {
        replaces,
        privileges,
        mut candidate,
    } in bundles
    {
        let on_database = rule_on_database(state, &candidate, candidates);
        let outer = on_database.map(|index| &candidates[index].rule);
        let mut built_in = state.vocabulary.profiles.iter();
        if let Some(&(name, profile)) =
            built_in.find(|(_, profile)| fits(&state.vocabulary, profile, &privileges, outer))
        {
            // The rule on the database can go too, if it says no more than the profile.
            if outer.is_some_and(|outer| profile.contains(&(outer.key, &outer.privileges[..]))) {
                replaced.extend(on_database);
            }
            candidate.rule.profile = Some(name.to_owned());
        } else if uses[&privileges] > 1 {
            candidate.rule.profile =
                Some(own.name_of(&state.vocabulary, privileges, &candidate.rule.who));
        } else {
            continue;
        }
        replaced.extend(replaces);
        candidates.push(candidate);
    }

    for (index, candidate) in std::mem::take(candidates).into_iter().enumerate() {
        if !replaced.contains(&index) {
            candidates.push(candidate);
        }
    }
    if !own.definitions.is_empty() {
        draft
            .keys
            .insert("profiles".to_owned(), Value::Object(own.definitions));
    }
}

/// The profiles that the policy defines.
#[derive(Default)]
struct OwnProfiles {
    names: BTreeMap<PrivilegesByKey, String>,
    definitions: Map<String, Value>,
}

impl OwnProfiles {
    /// A new profile is named after the first role that has it.
    fn name_of(
        &mut self,
        vocabulary: &Vocabulary,
        privileges: PrivilegesByKey,
        role: &str,
    ) -> String {
        if let Some(name) = self.names.get(&privileges) {
            return name.clone();
        }
        let name = unused_name(&name_after(role), |name| {
            self.definitions.contains_key(name)
                || vocabulary
                    .profiles
                    .iter()
                    .any(|(built_in, _)| *built_in == name)
        });
        let mut definition = Map::new();
        for selector in &vocabulary.selectors {
            if let Some(names) = privileges.get(selector.key) {
                definition.insert(selector.key.to_owned(), json!(names));
            }
        }
        self.definitions
            .insert(name.clone(), Value::Object(definition));
        self.names.insert(privileges, name.clone());
        name
    }
}

/// `{schema}_reader` gives `reader`.
fn name_after(role: &str) -> String {
    let name = role.replace(Placeholder::Schema.text(), "").to_lowercase();
    let mut words: Vec<&str> = name
        .split(|character: char| !character.is_alphanumeric())
        .collect();
    words.retain(|word| !word.is_empty());
    if words.is_empty() {
        "access".to_owned()
    } else {
        words.join("_")
    }
}

/// One role in one schema. The schema's name puts them in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct BundleKey<'a> {
    who: &'a str,
    schema_name: String,
    schema: ObjectId,
}

fn bundles(state: &State, candidates: &[CandidateRule]) -> Vec<Bundle> {
    let mut groups: BTreeMap<BundleKey<'_>, Vec<usize>> = BTreeMap::new();
    for (index, candidate) in candidates.iter().enumerate() {
        let rule = &candidate.rule;
        let is_plain = rule.list == RuleList::Grants
            && !rule.grant_option
            && rule.except.is_empty()
            && rule.future != DraftFuture::Only;
        if let Some(schema) = candidate.schema
            && candidate.is_whole_schema
            && is_plain
        {
            groups
                .entry(BundleKey {
                    who: &rule.who,
                    schema_name: state.path(schema),
                    schema,
                })
                .or_default()
                .push(index);
        }
    }
    groups
        .values()
        .filter_map(|group| bundle(state, candidates, group))
        .collect()
}

/// It takes a rule on the schema itself, and one on what the schema holds.
fn bundle(state: &State, candidates: &[CandidateRule], group: &[usize]) -> Option<Bundle> {
    let schemas_key = key_for(&state.vocabulary, state.vocabulary.schema)?;
    let on_schema = *group
        .iter()
        .find(|&&index| candidates[index].rule.key == schemas_key)?;
    let mut replaces = group.to_vec();
    replaces.retain(|&index| candidates[index].rule.key != schemas_key);

    // A rule has one `future` for all of its profile.
    let widest = replaces
        .iter()
        .max_by_key(|&&index| candidates[index].rule.future)?;
    let widest = &candidates[*widest].rule;
    replaces.retain(|&index| {
        let rule = &candidates[index].rule;
        rule.future == widest.future && rule.created_by == widest.created_by
    });
    replaces.push(on_schema);

    let mut privileges = PrivilegesByKey::new();
    for &index in &replaces {
        let rule = &candidates[index].rule;
        privileges
            .entry(rule.key)
            .or_default()
            .extend(&rule.privileges);
    }
    let mut candidate = candidates[on_schema].clone();
    candidate.rule.privileges.clear();
    candidate.rule.future = widest.future;
    candidate.rule.created_by = widest.created_by.clone();
    Some(Bundle {
        replaces,
        privileges,
        candidate,
    })
}

fn key_for(vocabulary: &Vocabulary, kind: Option<KindId>) -> Option<&'static str> {
    let selector = vocabulary
        .selectors
        .iter()
        .find(|selector| Some(selector.kinds[0]) == kind)?;
    Some(selector.key)
}

/// The index of the candidate that gives the same role something on the database of this one's
/// schema.
fn rule_on_database(
    state: &State,
    candidate: &CandidateRule,
    candidates: &[CandidateRule],
) -> Option<usize> {
    let key = key_for(&state.vocabulary, state.vocabulary.database)?;
    let schema = state.object(candidate.schema?);
    let who = candidate
        .rule
        .who
        .replace(Placeholder::Schema.text(), schema.name());
    let database = state.path(schema.parent?);
    candidates.iter().position(|CandidateRule { rule, .. }| {
        rule.key == key
            && rule.list == RuleList::Grants
            && rule.who == who
            && !rule.grant_option
            && rule.names.contains(&database)
    })
}

/// Whether a built-in profile gives just what is `held`, and on the schema's database only what
/// `outer` gives.
fn fits(
    vocabulary: &Vocabulary,
    profile: Profile,
    held: &PrivilegesByKey,
    outer: Option<&DraftRule>,
) -> bool {
    for (key, privileges) in held {
        for privilege in privileges {
            if !profile
                .iter()
                .any(|(own, given)| own == key && given.contains(privilege))
            {
                return false;
            }
        }
    }
    for &(key, given) in profile {
        for privilege in given {
            let is_held = held
                .iter()
                .any(|(wider, held)| covers(vocabulary, wider, key) && held.contains(privilege));
            let is_held_on_database =
                outer.is_some_and(|rule| rule.key == key && rule.privileges.contains(privilege));
            if !is_held && !is_held_on_database {
                return false;
            }
        }
    }
    true
}

/// Whether one selector finds all that another does, as `tables` may find the views.
fn covers(vocabulary: &Vocabulary, wider: &str, narrower: &str) -> bool {
    match (
        kinds_under(vocabulary, wider),
        kinds_under(vocabulary, narrower),
    ) {
        (Some(wider), Some(narrower)) => narrower.iter().all(|kind| wider.contains(kind)),
        _ => false,
    }
}

fn kinds_under<'a>(vocabulary: &'a Vocabulary, key: &str) -> Option<&'a [KindId]> {
    let selector = vocabulary
        .selectors
        .iter()
        .find(|selector| selector.key == key)?;
    Some(&selector.kinds)
}
