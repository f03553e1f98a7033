//! `{schema}` roles, for a shape that several schemas repeat.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::Reading;
use super::cover::Piece;
use crate::draft::{Draft, DraftRole, DraftRule, Links};
use crate::model::Naming;
use crate::model::{ObjectId, Presence, State};
use crate::rules::{Dialect, SCHEMA_PLACEHOLDER};

/// The schema that a role is named after, and its name with the placeholder.
type Namesakes = BTreeMap<String, (ObjectId, String)>;

/// Replaces roles that differ only in their schema's name by one, in `draft` and in `pieces`.
pub(super) fn introduce(
    reading: &Reading<'_>,
    dialect: &dyn Dialect,
    pieces: &mut [Piece],
    draft: &mut Draft,
) {
    let state = reading.state;
    let namesakes = namesakes(state, dialect, pieces, draft);
    let mut families: IndexMap<(&str, DraftRole), Vec<&str>> = IndexMap::new();
    for (name, (schema, template)) in &namesakes {
        let generalize = |links: Links| {
            let link = |(other, options)| match namesakes.get(&other) {
                Some((own, template)) if own == schema => (template.clone(), options),
                _ => (other, options),
            };
            links.into_iter().map(link).collect()
        };
        let role = draft.roles[name].clone();
        families
            .entry((
                template,
                DraftRole {
                    member_of: generalize(role.member_of),
                    ..role
                },
            ))
            .or_default()
            .push(name);
    }
    families.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
    let mut replaced = BTreeSet::new();
    for ((template, mut role), names) in families {
        if names.len() < 2 || draft.roles.contains_key(template) {
            continue;
        }
        let schemas = names.iter().map(|name| namesakes[*name].0).collect();
        // A pattern would give each later schema its roles, and put in them whoever is in the others.
        role.for_schemas = common_pattern(state, &schemas)
            .filter(|_| reading.options.imports_patterns)
            .map_or_else(
                || schemas.iter().map(|&id| state.path(id)).collect(),
                |one| vec![one],
            );
        role.for_schemas.sort();
        draft.roles.insert(template.to_owned(), role);
        replaced.extend(names);
    }
    draft
        .roles
        .retain(|name, _| !replaced.contains(name.as_str()));
    for piece in pieces
        .iter_mut()
        .filter(|piece| replaced.contains(piece.rule.who.as_str()))
    {
        let (schema, template) = &namesakes[&piece.rule.who];
        if piece.schema == Some(*schema) {
            piece.rule.who.clone_from(template);
        }
    }
}

/// The managed roles that are named after a schema in which they hold something, or whose role does.
fn namesakes(state: &State, dialect: &dyn Dialect, pieces: &[Piece], draft: &Draft) -> Namesakes {
    let consider = |found: &mut Namesakes, name: &str, schema: ObjectId| {
        let own = state.object(schema).name();
        let is_better = found
            .get(name)
            .is_none_or(|(other, _)| state.object(*other).name().len() < own.len());
        if is_better
            && name != own
            && name.contains(own)
            && draft.roles.get(name).is_some_and(|role| role.is_managed)
        {
            let template = name.replacen(own, SCHEMA_PLACEHOLDER, 1);
            let sample = dialect.principal(&template.replace(SCHEMA_PLACEHOLDER, "s"));
            if sample.is_ok_and(|sample| dialect.check_managed(&sample).is_ok()) {
                found.insert(name.to_owned(), (schema, template));
            }
        }
    };
    let mut found = Namesakes::new();
    pieces
        .iter()
        .filter_map(|piece| Some((&piece.rule.who, piece.schema?)))
        .for_each(|(who, schema)| consider(&mut found, who, schema));
    for (name, role) in &draft.roles {
        let schemas: Vec<_> = role
            .member_of
            .keys()
            .filter_map(|outer| Some(found.get(outer)?.0))
            .collect();
        schemas
            .into_iter()
            .for_each(|schema| consider(&mut found, name, schema));
    }
    found
}

/// A pattern such as `tenant_*` that finds just these schemas.
fn common_pattern(state: &State, schemas: &BTreeSet<ObjectId>) -> Option<String> {
    let &first = schemas.first().filter(|_| schemas.len() > 2)?;
    let name = state.object(first).name();
    let is_shared = |prefix: &&str| {
        schemas
            .iter()
            .all(|&id| state.object(id).name().starts_with(prefix))
    };
    let shared = name
        .char_indices()
        .rev()
        .map(|(at, _)| &name[..at])
        .find(is_shared)?;
    // What follows the last `_`, or else the digits at the end, is shared only by chance.
    let stem = shared.rfind('_').map_or(
        shared.trim_end_matches(|c: char| c.is_ascii_digit()),
        |at| &shared[..=at],
    );
    // A letter or two would also find schemas that come later and have nothing to do with these.
    let prefix = [stem, shared]
        .into_iter()
        .find(|prefix| prefix.len() > 2 || prefix.ends_with('_'))?;
    let database = state.object(first).parent?;
    let matches = |id: &ObjectId| {
        state.object(*id).kind == state.object(first).kind
            && state.object(*id).name().starts_with(prefix)
    };
    let found: BTreeSet<_> = state
        .children(Some(database))
        .iter()
        .copied()
        .filter(matches)
        .collect();
    let is_exact = found == *schemas
        && found
            .iter()
            .all(|&id| state.object(id).presence == Presence::Ordinary);
    (is_exact && state.vocabulary.spell(prefix) == prefix).then(|| {
        match state.vocabulary.naming == Naming::WithinDatabase {
            true => format!("{prefix}*"),
            false => format!("{}.{prefix}*", state.path(database)),
        }
    })
}

/// The rules, with one pattern for the schemas of a `{schema}` rule where that role's `for_schemas` has it too.
pub(super) fn shorten(state: &State, pieces: Vec<Piece>, draft: &Draft) -> Vec<DraftRule> {
    let mut rules = Vec::new();
    let mut alike: BTreeMap<DraftRule, Vec<(ObjectId, DraftRule)>> = BTreeMap::new();
    for Piece {
        rule,
        schema,
        is_whole,
    } in pieces
    {
        match schema.filter(|_| is_whole && rule.who.contains(SCHEMA_PLACEHOLDER)) {
            Some(schema) => {
                let shape = DraftRule {
                    names: BTreeSet::new(),
                    except: BTreeSet::new(),
                    ..rule.clone()
                };
                alike.entry(shape).or_default().push((schema, rule));
            }
            None => rules.push(rule),
        }
    }
    for (shape, members) in alike {
        let pattern = common_pattern(state, &members.iter().map(|(schema, _)| *schema).collect());
        let pattern = pattern.filter(|pattern| {
            draft
                .roles
                .get(&shape.who)
                .is_some_and(|role| role.for_schemas.contains(pattern))
        });
        rules.extend(members.into_iter().map(|(schema, mut rule)| {
            if let Some(pattern) = &pattern {
                rule.names = rule
                    .names
                    .iter()
                    .map(|name| name.replacen(&state.path(schema), pattern, 1))
                    .collect();
            }
            rule
        }));
    }
    rules
}
