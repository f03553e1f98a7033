//! `{schema}` and `{database}` roles, for a shape that several containers repeat.
//!
//! If `north_reader` and `south_reader` are alike but for their schemas `north` and `south`, they
//! become one role `{schema}_reader` with `for_schemas: [north, south]`.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use indexmap::IndexMap;

use super::Reading;
use super::candidates::CandidateRule;
use crate::draft::{Draft, DraftMemberships, DraftRole, DraftRule};
use crate::model::{ObjectId, Presence, PrincipalKind, State};
use crate::rules::{Dialect, Placeholder};

/// A role that is named after a schema or a database.
struct Namesake {
    container: ObjectId,
    /// Its name with the placeholder.
    template: String,
}

/// By the role's name.
type Namesakes = BTreeMap<String, Namesake>;

/// What roles share if one role with a placeholder can stand for them.
#[derive(PartialEq, Eq, Hash)]
struct Family<'a> {
    template: &'a str,
    role: DraftRole,
}

/// Replaces roles that differ only in the name of what `placeholder` stands for by one, in `draft`
/// and in `candidates`.
pub(super) fn introduce(
    reading: &Reading<'_>,
    dialect: &dyn Dialect,
    placeholder: Placeholder,
    candidates: &mut [CandidateRule],
    draft: &mut Draft,
) {
    let state = reading.state;
    let search = NamesakeSearch {
        state,
        dialect,
        draft,
        placeholder,
        found: Namesakes::new(),
    };
    let namesakes = search.run(candidates);

    let mut families: IndexMap<Family<'_>, Vec<&str>> = IndexMap::new();
    for (name, namesake) in &namesakes {
        let mut role = draft.roles[name].clone();
        for memberships in std::iter::once(&mut role.member_of).chain(&mut role.members) {
            *memberships = with_placeholders(take(memberships), namesake.container, &namesakes);
        }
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
        let containers = names
            .iter()
            .map(|&name| namesakes[name].container)
            .collect();
        let mut paths = match common_pattern(state, &containers) {
            // A pattern gives each later schema its roles, and puts in them whoever is in the
            // others.
            Some(pattern) if reading.options.imports_patterns => vec![pattern],
            _ => containers.iter().map(|&id| state.path(id)).collect(),
        };
        paths.sort();
        match placeholder {
            Placeholder::Schema => role.for_schemas = paths,
            Placeholder::Database => role.for_databases = paths,
        }
        draft.roles.insert(template.to_owned(), role);
        replaced.extend(names);
    }

    draft
        .roles
        .retain(|name, _| !replaced.contains(name.as_str()));
    for candidate in candidates {
        if replaced.contains(candidate.rule.who.as_str()) {
            let namesake = &namesakes[&candidate.rule.who];
            if container_of(candidate, placeholder) == Some(namesake.container) {
                candidate.rule.who = namesake.template.clone();
            }
        }
    }
}

/// What the placeholder would stand for in the candidate.
fn container_of(candidate: &CandidateRule, placeholder: Placeholder) -> Option<ObjectId> {
    match placeholder {
        Placeholder::Schema => candidate.schema,
        Placeholder::Database => candidate.database,
    }
}

/// The memberships, with the placeholder in those roles that are named after the same container.
fn with_placeholders(
    memberships: DraftMemberships,
    container: ObjectId,
    namesakes: &Namesakes,
) -> DraftMemberships {
    let mut general = DraftMemberships::new();
    for (role, options) in memberships {
        match namesakes.get(&role) {
            Some(namesake) if namesake.container == container => {
                general.insert(namesake.template.clone(), options)
            }
            _ => general.insert(role, options),
        };
    }
    general
}

struct NamesakeSearch<'a> {
    state: &'a State,
    dialect: &'a dyn Dialect,
    draft: &'a Draft,
    placeholder: Placeholder,
    found: Namesakes,
}

impl NamesakeSearch<'_> {
    /// The managed roles that are named after a container in which they hold something, or whose
    /// role does.
    fn run(mut self, candidates: &[CandidateRule]) -> Namesakes {
        for candidate in candidates {
            if let Some(container) = container_of(candidate, self.placeholder) {
                self.consider(&candidate.rule.who, container);
            }
        }
        for (name, role) in &self.draft.roles {
            for outer in role.member_of.keys() {
                self.consider_as_member(name, outer);
            }
            for member in role.members.iter().flat_map(DraftMemberships::keys) {
                self.consider_as_member(member, name);
            }
        }
        self.found
    }

    fn consider_as_member(&mut self, member: &str, role: &str) {
        if let Some(namesake) = self.found.get(role) {
            self.consider(member, namesake.container);
        }
    }

    /// Of several containers in a role's name, the longest wins: `tenant_10` over `tenant_1`.
    fn consider(&mut self, role: &str, container: ObjectId) {
        let vocabulary = &self.state.vocabulary;
        let name = self.state.object(container).name();
        if let Some(earlier) = self.found.get(role)
            && self.state.object(earlier.container).name().len() >= name.len()
        {
            return;
        }
        let is_managed = self
            .draft
            .roles
            .get(role)
            .is_some_and(|role| role.is_managed);
        if !is_managed
            || role == name
            || !role.contains(name)
            || self.dialect.kind_of(role) != PrincipalKind::Role
            || Placeholder::finest_in(role, vocabulary).is_some()
        {
            return;
        }
        let template = role.replacen(name, self.placeholder.text(), 1);
        let sample = Placeholder::fill_with_sample(&template, vocabulary);
        if let Ok(sample) = self.dialect.principal(&sample)
            && self.dialect.check_managed(&sample).is_ok()
        {
            let namesake = Namesake {
                container,
                template,
            };
            self.found.insert(role.to_owned(), namesake);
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
        ..
    } in candidates
    {
        match schema {
            Some(schema) if is_whole_schema && rule.who.contains(Placeholder::Schema.text()) => {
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
