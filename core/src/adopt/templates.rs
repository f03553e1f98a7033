//! `{schema}` roles, for a shape that several schemas repeat.
//!
//! If `north_reader` and `south_reader` are alike but for their schemas `north` and `south`, they
//! become one role `{schema}_reader` with `for_schemas: [north, south]`.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::Reading;
use super::cover::CandidateRule;
use crate::draft::{Draft, DraftMemberships, DraftRole, DraftRule};
use crate::model::{ObjectId, Presence, State};
use crate::rules::{Dialect, SCHEMA_PLACEHOLDER};

/// A role that is named after a schema.
struct Namesake {
    schema: ObjectId,
    /// Its name with the placeholder.
    template: String,
}

/// By the role's name.
type Namesakes = BTreeMap<String, Namesake>;

/// What roles share if one `{schema}` role can stand for them.
#[derive(PartialEq, Eq, Hash)]
struct Family<'a> {
    template: &'a str,
    role: DraftRole,
}

/// Replaces roles that differ only in their schema's name by one, in `draft` and in `candidates`.
pub(super) fn introduce(
    reading: &Reading<'_>,
    dialect: &dyn Dialect,
    candidates: &mut [CandidateRule],
    draft: &mut Draft,
) {
    let state = reading.state;
    let namesakes = namesakes(state, dialect, candidates, draft);

    let mut families: IndexMap<Family<'_>, Vec<&str>> = IndexMap::new();
    for (name, namesake) in &namesakes {
        let mut role = draft.roles[name].clone();
        role.member_of = with_placeholders(role.member_of, namesake.schema, &namesakes);
        families
            .entry(Family {
                template: &namesake.template,
                role,
            })
            .or_default()
            .push(name);
    }
    // Of two families with one template, the larger gets it.
    families.sort_by(|_, one, _, other| other.len().cmp(&one.len()));

    let mut replaced = BTreeSet::new();
    for (Family { template, mut role }, names) in families {
        if names.len() < 2 || draft.roles.contains_key(template) {
            continue;
        }
        let schemas = names.iter().map(|&name| namesakes[name].schema).collect();
        role.for_schemas = match common_pattern(state, &schemas) {
            // A pattern gives each later schema its roles, and puts in them whoever is in the
            // others.
            Some(pattern) if reading.options.imports_patterns => vec![pattern],
            _ => schemas.iter().map(|&id| state.path(id)).collect(),
        };
        role.for_schemas.sort();
        draft.roles.insert(template.to_owned(), role);
        replaced.extend(names);
    }

    draft
        .roles
        .retain(|name, _| !replaced.contains(name.as_str()));
    for candidate in candidates {
        if replaced.contains(candidate.rule.who.as_str()) {
            let namesake = &namesakes[&candidate.rule.who];
            if candidate.schema == Some(namesake.schema) {
                candidate.rule.who = namesake.template.clone();
            }
        }
    }
}

/// The memberships, with the placeholder in those roles that are named after the same schema.
fn with_placeholders(
    memberships: DraftMemberships,
    schema: ObjectId,
    namesakes: &Namesakes,
) -> DraftMemberships {
    let mut general = DraftMemberships::new();
    for (role, options) in memberships {
        match namesakes.get(&role) {
            Some(namesake) if namesake.schema == schema => {
                general.insert(namesake.template.clone(), options)
            }
            _ => general.insert(role, options),
        };
    }
    general
}

/// The managed roles that are named after a schema in which they hold something, or whose role
/// does.
fn namesakes(
    state: &State,
    dialect: &dyn Dialect,
    candidates: &[CandidateRule],
    draft: &Draft,
) -> Namesakes {
    let mut search = NamesakeSearch {
        state,
        dialect,
        draft,
        found: Namesakes::new(),
    };
    for candidate in candidates {
        if let Some(schema) = candidate.schema {
            search.consider(&candidate.rule.who, schema);
        }
    }
    for (name, role) in &draft.roles {
        let mut schemas = Vec::new();
        for outer in role.member_of.keys() {
            if let Some(namesake) = search.found.get(outer) {
                schemas.push(namesake.schema);
            }
        }
        for schema in schemas {
            search.consider(name, schema);
        }
    }
    search.found
}

struct NamesakeSearch<'a> {
    state: &'a State,
    dialect: &'a dyn Dialect,
    draft: &'a Draft,
    found: Namesakes,
}

impl NamesakeSearch<'_> {
    /// Of several schemas in a role's name, the longest wins: `tenant_10` over `tenant_1`.
    fn consider(&mut self, role: &str, schema: ObjectId) {
        let schema_name = self.state.object(schema).name();
        if let Some(earlier) = self.found.get(role)
            && self.state.object(earlier.schema).name().len() >= schema_name.len()
        {
            return;
        }
        let is_managed = self
            .draft
            .roles
            .get(role)
            .is_some_and(|role| role.is_managed);
        if !is_managed || role == schema_name || !role.contains(schema_name) {
            return;
        }
        let template = role.replacen(schema_name, SCHEMA_PLACEHOLDER, 1);
        if let Ok(sample) = self
            .dialect
            .principal(&template.replace(SCHEMA_PLACEHOLDER, "s"))
            && self.dialect.check_managed(&sample).is_ok()
        {
            self.found
                .insert(role.to_owned(), Namesake { schema, template });
        }
    }
}

/// A pattern such as `tenant_*` that finds just these schemas, if there are three or more.
fn common_pattern(state: &State, schemas: &BTreeSet<ObjectId>) -> Option<String> {
    if schemas.len() < 3 {
        return None;
    }
    let first = state.object(*schemas.first()?);
    let prefix = telling_prefix(shared_prefix(state, first.name(), schemas))?;
    let database = first.parent?;

    let mut found = BTreeSet::new();
    for &id in state.children(Some(database)) {
        let object = state.object(id);
        if object.kind == first.kind && object.name().starts_with(prefix) {
            if object.presence != Presence::Ordinary {
                return None;
            }
            found.insert(id);
        }
    }
    if found != *schemas || state.vocabulary.spell(prefix) != prefix {
        return None;
    }
    if state.vocabulary.is_relative(first.kind) {
        Some(format!("{prefix}*"))
    } else {
        Some(format!("{}.{prefix}*", state.path(database)))
    }
}

/// The longest start of `name`, short of all of it, that all the schemas share.
fn shared_prefix<'a>(state: &State, name: &'a str, schemas: &BTreeSet<ObjectId>) -> &'a str {
    for (end, _) in name.char_indices().rev() {
        if schemas
            .iter()
            .all(|&id| state.object(id).name().starts_with(&name[..end]))
        {
            return &name[..end];
        }
    }
    ""
}

/// The part of a shared prefix that is likely to be meant: `tenant_` of `tenant_00`.
fn telling_prefix(shared: &str) -> Option<&str> {
    // What follows the last `_`, or else the digits at the end, is shared only by chance.
    let stem = match shared.rfind('_') {
        Some(underscore) => &shared[..=underscore],
        None => shared.trim_end_matches(|character: char| character.is_ascii_digit()),
    };
    // A letter or two would also find schemas that come later and have nothing to do with these.
    [stem, shared]
        .into_iter()
        .find(|prefix| prefix.len() > 2 || prefix.ends_with('_'))
}

/// A `{schema}` role's rule in one schema.
struct Instance {
    schema: ObjectId,
    rule: DraftRule,
}

/// The rules, with one pattern for the schemas of a `{schema}` rule where that role's `for_schemas`
/// has it too.
pub(super) fn shorten(
    state: &State,
    candidates: Vec<CandidateRule>,
    draft: &Draft,
) -> Vec<DraftRule> {
    let mut rules = Vec::new();
    let mut alike: BTreeMap<DraftRule, Vec<Instance>> = BTreeMap::new();
    for CandidateRule {
        rule,
        schema,
        is_whole_schema,
    } in candidates
    {
        match schema {
            Some(schema) if is_whole_schema && rule.who.contains(SCHEMA_PLACEHOLDER) => {
                let mut without_objects = rule.clone();
                without_objects.names.clear();
                without_objects.except.clear();
                alike
                    .entry(without_objects)
                    .or_default()
                    .push(Instance { schema, rule });
            }
            _ => rules.push(rule),
        }
    }

    for (shared, mut instances) in alike {
        let schemas = instances.iter().map(|instance| instance.schema).collect();
        if let Some(pattern) = common_pattern(state, &schemas)
            && let Some(role) = draft.roles.get(&shared.who)
            && role.for_schemas.contains(&pattern)
        {
            for Instance { schema, rule } in &mut instances {
                for name in std::mem::take(&mut rule.names) {
                    rule.names
                        .insert(name.replacen(&state.path(*schema), &pattern, 1));
                }
            }
        }
        for instance in instances {
            rules.push(instance.rule);
        }
    }
    rules
}
