//! What each rule asks on the objects that it finds.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Resolver;
use super::find::{Miss, Search};
use crate::model::{Feature, KindId, ObjectId, Place, Presence, PrincipalId, Privileges};
use crate::problems::Problem;
use crate::rules::{Future, Part, Rule, SCHEMA_PLACEHOLDER, Selection, Verb};
use crate::wanted::{Clause, Effect, Forbidden, Tie};

/// One rule, as far as it is the same for all its selections.
struct Reach<'a> {
    rule: &'a Rule,
    search: Search<'a>,
    excepted: FxHashSet<ObjectId>,
    is_per_schema: bool,
    is_expired: bool,
}

/// Objects that get the same clause: by the schema that `{schema}` stands for, kind, and whether a pattern passes over them.
type Groups = BTreeMap<(Option<ObjectId>, KindId, bool), Vec<ObjectId>>;

impl Resolver<'_> {
    pub fn rule(&mut self, rule: &Rule) {
        let grantees = || crate::words::some_of(rule.who.iter().map(|name| &name.value), 5);
        self.note_expiry(rule.expires, || format!("a rule for {}", grantees()), rule.span);
        let is_expired = self.has_expired(rule.expires, "a rule", rule.span);
        let miss = match (is_expired, rule.optional) {
            (true, _) => Miss::Silent,
            (false, true) => Miss::Warning,
            (false, false) => Miss::Error,
        };
        self.revoke_memberships(rule, miss);
        self.check_people(rule);
        let databases = self.databases_of(rule, miss);
        let is_per_schema = rule
            .who
            .iter()
            .chain(rule.created_by.iter().filter(|_| rule.future != Future::No))
            .any(|name| name.value.contains(SCHEMA_PLACEHOLDER));
        let excepted = self.excepted(rule, &databases, miss);
        let reach = Reach {
            rule,
            search: Search { databases: &databases, miss, only_looks: rule.verb == Verb::Forbid },
            excepted,
            is_per_schema,
            is_expired,
        };
        if rule.future != Future::No && rule.verb == Verb::Grant && !rule.except.is_empty() && !is_expired {
            let problem = Problem::new(
                rule.span,
                "`future` does not heed `except`: an excepted object that is created again gets the grant",
            );
            self.problems.warning(problem.help("the next apply takes it from managed roles"));
        }
        for selection in
            rule.selections.iter().filter(|selection| self.is_available(selection, rule)).collect::<Vec<_>>()
        {
            self.existing(&reach, selection);
            if rule.future != Future::No && !(rule.has_profile && self.state.vocabulary.is_container(selection.kind)) {
                self.futures(&reach, selection);
            }
        }
    }

    /// A person may lack an account, but a slip in its name would leave them unjudged.
    fn check_people(&self, rule: &Rule) {
        let will_exist = |id| self.state.principal(id).exists || self.wanted.is_managed(id);
        for account in rule.people.iter().filter(|it| !self.state.find_principal(&it.value).is_some_and(will_exist)) {
            let problem = Problem::new(account.span, format!("`forbid` finds no account `{}` here", account.value));
            self.problems.warning(problem.help("correct the name, give it under `accounts`, or use `not_on`"));
        }
    }

    fn revoke_memberships(&mut self, rule: &Rule, miss: Miss) {
        for role in &rule.member_of {
            let Some(role) = self.bystander(role, None, miss) else { continue };
            for member in &rule.who {
                let Some(member) = self.grantee(member, None, true, miss) else { continue };
                if let Some((Tie::Wanted(_), stated)) =
                    self.wanted.ties.insert((role, member), (Tie::Revoked, rule.span))
                {
                    let message = format!(
                        "the membership of {} in {} is both wanted and revoked",
                        self.state.name(member),
                        self.state.name(role)
                    );
                    self.problems.error(
                        Problem::new(rule.span, message).related(stated, "wanted here").help("remove one of the two"),
                    );
                }
            }
        }
    }

    fn databases_of(&self, rule: &Rule, miss: Miss) -> Vec<ObjectId> {
        let vocabulary = &self.state.vocabulary;
        let search = Search { databases: &[], miss, only_looks: rule.verb == Verb::Forbid };
        let mut databases = match rule.databases.as_slice() {
            _ if !vocabulary.names_omit_database => Vec::new(),
            [] => self.all_databases().into_iter().filter(|&id| self.wanted.is_in_scope(id)).collect(),
            names => names
                .iter()
                .flat_map(|name| self.within(None, name, vocabulary.database.as_slice(), &[], &search))
                .collect(),
        };
        databases.sort();
        databases.dedup();
        databases
    }

    /// A slip in `except` would give away the very object that it was to protect, so an exact name must exist.
    fn excepted(&self, rule: &Rule, databases: &[ObjectId], miss: Miss) -> FxHashSet<ObjectId> {
        let mut excepted = FxHashSet::default();
        for name in &rule.except {
            let mut found = self.anything_named(name, databases);
            if rule.selections.iter().any(|selection| Some(selection.kind) == self.state.vocabulary.database)
                && !rule.has_profile
            {
                found.extend(
                    self.all_databases()
                        .into_iter()
                        .filter(|&id| matches!(&*name.parts, [only] if only.matches(self.state.object(id).name()))),
                );
            }
            if found.is_empty() && name.is_exact() {
                let help = "`except` takes whole objects by their full names; for some columns only, use `columns`";
                self.report(miss, || {
                    self.missing(name, "object", &self.siblings(name, databases), None).fallback_help(help)
                });
            }
            excepted.extend(found);
        }
        excepted
    }

    /// Reports whatever the selection asks for that this server lacks.
    fn is_available(&self, selection: &Selection, rule: &Rule) -> bool {
        let privileges = selection.privileges.named.iter().map(|name| (Feature::Privilege(name.value), name.span));
        let future = (rule.future != Future::No).then_some((Feature::Future(selection.kind), rule.span));
        let features = [(Feature::Kind(selection.kind), rule.span)].into_iter().chain(future).chain(privileges);
        let lacked =
            features.filter_map(|(feature, span)| Some(Problem::new(span, self.state.vocabulary.lacking(feature)?)));
        lacked.map(|problem| self.problems.error(problem)).count() == 0
    }

    fn is_excepted(&self, reach: &Reach<'_>, id: ObjectId) -> bool {
        !reach.excepted.is_empty() && self.state.lineage(id).any(|outer| reach.excepted.contains(&outer))
    }

    fn schema_for(&self, reach: &Reach<'_>, id: ObjectId) -> Option<ObjectId> {
        let is_schema = |&outer: &ObjectId| Some(self.state.object(outer).kind) == self.state.vocabulary.schema;
        reach.is_per_schema.then(|| self.state.lineage(id).find(is_schema)).flatten()
    }

    fn existing(&mut self, reach: &Reach<'_>, selection: &Selection) {
        let (rule, vocabulary) = (reach.rule, self.state.vocabulary.clone());
        // A profile's names are its schemas', also where it gives something on the databases that hold them.
        let is_outer = rule.has_profile && Some(selection.kind) == vocabulary.database;
        let selector = match is_outer {
            true => vocabulary.selectors.iter().find(|selector| Some(selector.kinds[0]) == vocabulary.schema),
            false => vocabulary.selectors.get(selection.selector),
        };
        let mut groups = Groups::new();
        for (name, selector) in selection.names.iter().filter_map(|name| Some((name, selector?))) {
            let is_exact = name.is_exact();
            for id in self.find(name, selector, &reach.search).into_iter().filter(|&id| !self.is_excepted(reach, id)) {
                let is_passed = !is_exact && self.state.object(id).presence == Presence::ExactOnly;
                let mut add = |held_on: ObjectId| {
                    groups
                        .entry((self.schema_for(reach, id), self.state.object(held_on).kind, is_passed))
                        .or_default()
                        .push(held_on);
                };
                match (vocabulary.column, self.state.object(id).parent) {
                    (_, Some(database)) if is_outer => add(database),
                    (Some(kind), _) if !rule.columns.is_empty() => {
                        for column in &rule.columns {
                            match self.state.find(Some(id), kind, &column.value) {
                                Some(found) => add(found),
                                None if is_exact => self.report(reach.search.miss, || self.missing_column(id, column)),
                                None => {}
                            }
                        }
                    }
                    _ => add(id),
                }
            }
        }
        self.check_partitions(rule, &reach.excepted, groups.values().flatten().copied());
        for ((schema, kind, is_passed), objects) in groups {
            let principals = self.who(reach, schema);
            let privileges = self.privileges(rule, selection, kind);
            match rule.verb {
                Verb::Own if is_passed => {}
                Verb::Own => principals.iter().for_each(|&owner| self.own(rule, owner, &objects)),
                Verb::Forbid => {
                    let objects = objects.into_iter().map(|id| (id, privileges)).collect();
                    self.wanted.forbidden.push(Forbidden { span: rule.span, who: principals, objects });
                }
                Verb::Grant | Verb::Revoke => {
                    let spare = (is_passed && rule.future != Future::Only).then_some(Effect::Spare);
                    let Some(effect) = effect(reach, is_passed || rule.future == Future::Only).or(spare) else {
                        continue;
                    };
                    if let (Effect::Revoke { option_only }, Some(column)) = (effect, vocabulary.column) {
                        let columns = objects.iter().flat_map(|&id| self.state.columns(id));
                        let (privileges, effect) =
                            (self.privileges(rule, selection, column), Effect::Withdraw { option_only });
                        self.wanted.attach(
                            Clause { principals: principals.clone(), privileges, effect, span: rule.span },
                            columns,
                        );
                    }
                    self.wanted.attach(Clause { principals, privileges, effect, span: rule.span }, objects);
                }
            }
        }
    }

    fn futures(&mut self, reach: &Reach<'_>, selection: &Selection) {
        let (rule, kind, vocabulary) = (reach.rule, selection.kind, self.state.vocabulary.clone());
        for name in &selection.names {
            let is_database_wide = vocabulary.kind(kind).place == Place::Schema
                && matches!(&*name.parts, [.., Part::Any, _])
                && !rule.has_profile
                && !reach.is_per_schema;
            let depth = name.parts.len() - 1 - usize::from(is_database_wide);
            for container in self.containers(name, kind, depth, &reach.search).into_iter().flatten() {
                if self.is_excepted(reach, container) {
                    continue;
                }
                if is_database_wide && rule.verb == Verb::Grant && !reach.is_expired {
                    self.check_wide_default(name, container);
                }
                let schema = self.schema_for(reach, container);
                let schema_name = schema.map(|schema| self.state.object(schema).name().to_owned());
                let mut creators: Vec<Option<PrincipalId>> = Vec::new();
                for creator in rule.created_by.iter() {
                    creators.extend(self.bystander(creator, schema_name.as_deref(), reach.search.miss).map(Some));
                }
                creators.extend((!vocabulary.future_has_creator).then_some(None));
                let futures: Vec<_> =
                    creators.into_iter().map(|creator| self.state.future(container, kind, creator)).collect();
                let (principals, privileges) = (self.who(reach, schema), self.privileges(rule, selection, kind));
                if let Some(effect) = effect(reach, false) {
                    self.wanted.attach(Clause { principals, privileges, effect, span: rule.span }, futures);
                }
            }
        }
    }

    fn who(&mut self, reach: &Reach<'_>, schema: Option<ObjectId>) -> Vec<PrincipalId> {
        let (rule, miss) = (reach.rule, reach.search.miss);
        let schema = schema.map(|schema| self.state.object(schema).name().to_owned());
        let mut who = Vec::with_capacity(rule.who.len());
        for name in &rule.who {
            let found = match rule.verb {
                Verb::Forbid => self.bystander(name, schema.as_deref(), miss),
                verb => self.grantee(name, schema.as_deref(), verb == Verb::Revoke || reach.is_expired, miss),
            };
            let is_everyone = found.is_some() && found == self.state.everyone && !self.state.vocabulary.has_users;
            if is_everyone && (rule.verb == Verb::Own || (rule.verb == Verb::Grant && rule.grant_option)) {
                self.problems.error(Problem::new(
                    name.span,
                    format!("`{}` is everyone, so it can neither own nor pass anything on", name.value),
                ));
            }
            who.extend(found);
        }
        who.extend(rule.people.iter().filter_map(|account| self.state.find_principal(&account.value)));
        who
    }

    /// A grant's `all` may leave rare and powerful privileges out. Whoever takes or forbids all means those too.
    fn privileges(&self, rule: &Rule, selection: &Selection, kind: KindId) -> Privileges {
        let kind = self.state.vocabulary.kind(kind);
        let all = if rule.verb == Verb::Grant { kind.all } else { Privileges::first(kind.privileges.len()) };
        let named = selection.privileges.named.iter().filter_map(|name| kind.find(name.value));
        named.chain(selection.privileges.all.then_some(all)).collect()
    }

    fn own(&mut self, rule: &Rule, owner: PrincipalId, objects: &[ObjectId]) {
        for &id in objects.iter().filter(|&&id| self.state.kind(id).has_owner) {
            if let Some((_, first)) =
                self.wanted.owners.insert(id, (owner, rule.span)).filter(|&(other, _)| other != owner)
            {
                let problem = Problem::new(rule.span, format!("{} is given two owners", self.state.describe_fully(id)));
                return self
                    .problems
                    .error(problem.related(first, "the other").help("leave it out of one rule with `except`"));
            }
        }
    }
}

/// What the rule asks on an object. One that it only passes over keeps what a grant would give.
fn effect(reach: &Reach<'_>, is_passed: bool) -> Option<Effect> {
    let with_option = reach.rule.grant_option;
    match (reach.rule.verb, is_passed, reach.is_expired) {
        (Verb::Grant, false, false) => Some(Effect::Grant { with_option }),
        (Verb::Grant, true, false) => Some(Effect::Keep { with_option }),
        (Verb::Grant, false, true) => Some(Effect::Expired { with_option }),
        (Verb::Revoke, false, _) => Some(Effect::Revoke { option_only: with_option }),
        _ => None,
    }
}
