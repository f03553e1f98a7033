//! What each rule asks on the objects that it finds.

use std::collections::BTreeSet;

use super::Resolver;
use super::except::Exceptions;
use super::find::{Miss, Search};
use super::matches::{GroupKey, Match, Tally};
use crate::model::Everyone;
use crate::model::Naming;
use crate::model::{Feature, KindId, ObjectId, Presence, PrincipalId, Privileges};
use crate::problems::Problem;
use crate::rules::{Future, Rule, SCHEMA_PLACEHOLDER, Selection, Verb};
use crate::wanted::{Clause, Effect, Forbidden, WantedMembership};
use crate::words::{did_you_mean, some_of};

/// Where a rule's names are looked up, if names leave the database out.
#[derive(Default)]
struct Databases {
    /// Those that must hold what the rule names.
    named: Vec<ObjectId>,
    /// Those out of scope in which a `forbid` rule holds all the same, if they have such objects.
    unscoped: Vec<ObjectId>,
}

/// One rule, as far as it is the same for all its selections.
pub(super) struct Reach<'a> {
    pub rule: &'a Rule,
    pub search: Search<'a>,
    pub exceptions: Exceptions,
    pub is_per_schema: bool,
    pub is_expired: bool,
}

impl Reach<'_> {
    /// What a `grants` or `revoke` rule asks on what it names.
    pub fn effect(&self) -> Effect {
        let with_option = self.rule.grant_option;
        match self.rule.verb {
            Verb::Revoke => Effect::Revoke {
                option_only: with_option,
            },
            _ if self.is_expired => Effect::Expired { with_option },
            _ => Effect::Grant { with_option },
        }
    }

    /// What it asks on an object that exists, if anything. One that it only passes over keeps what a grant would give.
    fn effect_on(&self, matched: Match) -> Option<Effect> {
        let (rule, with_option) = (self.rule, self.rule.grant_option);
        let gives = rule.verb == Verb::Grant && !self.is_expired;
        match matched {
            Match::TakenBack if gives => Some(Effect::Withdraw { option_only: false }),
            Match::Named | Match::Skipped if gives && rule.future == Future::Only => {
                Some(Effect::Keep { with_option })
            }
            _ if rule.future == Future::Only => None,
            Match::TakenBack => Some(Effect::Withdraw {
                option_only: with_option,
            }),
            Match::Named => Some(self.effect()),
            Match::Skipped if gives => Some(Effect::Keep { with_option }),
            Match::Skipped => Some(Effect::Spare),
        }
    }
}

impl Resolver<'_> {
    pub fn rule(&mut self, rule: &Rule) {
        let grantees = || some_of(rule.who.iter().map(|name| &name.value), 5);
        self.note_expiry(
            rule.expires,
            || format!("a rule for {}", grantees()),
            rule.span,
        );
        let is_expired = self.has_expired(rule.expires, "a rule", rule.span);
        let miss = match (is_expired, rule.optional) {
            (true, _) => Miss::Silent,
            (false, true) => Miss::Warning,
            (false, false) => Miss::Error,
        };
        self.revoke_memberships(rule, miss);
        self.check_people(rule, miss);
        for name in rule.who.iter().chain(&rule.people).chain(&*rule.created_by) {
            self.wanted
                .named
                .extend(self.state.find_principal(&name.value));
        }
        let is_per_schema = rule
            .who
            .iter()
            .chain(rule.created_by.iter().filter(|_| rule.future != Future::No))
            .any(|name| name.value.contains(SCHEMA_PLACEHOLDER));
        let Databases {
            named: databases,
            unscoped,
        } = self.databases_of(rule, miss);
        let [reach, beyond_scope] =
            [(&databases, miss), (&unscoped, Miss::Silent)].map(|(databases, miss)| Reach {
                rule,
                search: Search {
                    databases,
                    miss,
                    only_looks: rule.verb == Verb::Forbid,
                },
                exceptions: self.exceptions(rule, databases),
                is_per_schema,
                is_expired,
            });
        let mut tally = Tally::default();
        let mut is_partly_hidden = self.select(&reach, &mut tally);
        if !unscoped.is_empty() {
            is_partly_hidden |= self.select(&beyond_scope, &mut tally);
        }
        self.report_missing_exceptions(&reach, &tally.names);
        if is_expired {
            for &(selection, name) in &tally.unmatched {
                self.check_expired_name(&reach, selection, name);
            }
        }
        self.warn_of_guarded(rule, &tally);
        if !is_partly_hidden {
            self.check_columns(&reach, &tally);
        }
    }

    /// Asks for what the rule says on all that it finds. Gives whether a blind spot may hide more.
    fn select<'r>(&mut self, reach: &Reach<'r>, tally: &mut Tally<'r>) -> bool {
        let rule = reach.rule;
        for selection in &rule.selections {
            if !self.is_available(selection, rule) {
                continue;
            }
            for (key, objects) in self.matches(reach, selection, tally) {
                self.ask(reach, selection, key, objects);
            }
            if rule.future != Future::No
                && !(rule.has_profile && self.state.vocabulary.is_container(selection.kind))
            {
                self.futures(reach, selection);
            }
        }
        self.note_hidden(reach)
    }

    /// Records each blind spot behind which a rule that forbids or takes away may be broken.
    fn note_hidden(&mut self, reach: &Reach<'_>) -> bool {
        let what = match reach.rule.verb {
            Verb::Forbid => "a `forbid` rule",
            Verb::Revoke => "a `revoke`",
            Verb::Grant if reach.is_expired => "an expiry",
            Verb::Grant | Verb::Own => return false,
        };
        let mut unverified = Vec::new();
        for hidden in &self.state.hidden {
            let is_about = |kind: &KindId| {
                let mut selectors = reach
                    .rule
                    .selections
                    .iter()
                    .map(|it| &self.state.vocabulary.selectors[it.selector]);
                // A grant on a column reaches into its table.
                let is_column = Some(*kind) == self.state.vocabulary.column;
                selectors.any(|selector| {
                    selector.kinds.contains(kind)
                        || (is_column && self.state.vocabulary.has_columns(selector.kinds[0]))
                })
            };
            let is_of_kind = hidden.kinds.is_empty() || hidden.kinds.iter().any(is_about);
            if is_of_kind
                && hidden
                    .container
                    .is_none_or(|container| self.looks_into(reach, container))
            {
                unverified.push((
                    reach.rule.span,
                    format!("{what} cannot be verified: {}", hidden.blind_spot),
                ));
            }
        }
        let is_partly_hidden = !unverified.is_empty();
        self.wanted.unverified.extend(unverified);
        is_partly_hidden
    }

    fn looks_into(&self, reach: &Reach<'_>, container: ObjectId) -> bool {
        let (state, vocabulary) = (&*self.state, &*self.state.vocabulary);
        let is_searched = vocabulary.naming != Naming::WithinDatabase
            || state
                .self_and_containers(container)
                .any(|outer| reach.search.databases.contains(&outer));
        let is_bound = !reach.search.only_looks && !self.wanted.is_in_scope(container);
        if !is_searched || is_bound || self.is_excepted(reach, container) {
            return false;
        }
        let mut within = reach
            .rule
            .selections
            .iter()
            .filter(|selection| vocabulary.is_in_database(selection.kind));
        within.any(|selection| {
            selection
                .names
                .iter()
                .any(|name| self.leads_into(name, container))
        })
    }

    /// A slip in a person's name would leave them unjudged.
    fn check_people(&self, rule: &Rule, miss: Miss) {
        let will_exist = |id| self.state.principal(id).exists || self.wanted.is_managed(id);
        for account in rule
            .people
            .iter()
            .filter(|it| !self.state.find_principal(&it.value).is_some_and(will_exist))
        {
            let accounts = self
                .state
                .principals()
                .filter(|&(id, _)| will_exist(id))
                .map(|(_, it)| &*it.name);
            let near = self
                .problems
                .wants_suggestions()
                .then(|| did_you_mean(&account.value, accounts))
                .flatten();
            // `optional` excuses an account that is still to come, and not a slip.
            let miss = if near.is_some() && miss == Miss::Warning {
                Miss::Error
            } else {
                miss
            };
            self.report(miss, || {
                let settle =
                    "under `people`, give their account with `accounts`, or say with `not_on` that they have none";
                let help = near.map_or(settle.to_owned(), |near| format!("{near} Otherwise, {settle}"));
                Problem::new(account.span, format!("`forbid` finds no account `{}` here", account.value)).help(help)
            });
        }
    }

    /// A pattern's tables need not all have a column. If none has, a slip would leave the real one open.
    fn check_columns(&self, reach: &Reach<'_>, tally: &Tally<'_>) {
        if !matches!(reach.rule.verb, Verb::Forbid | Verb::Revoke) || tally.names.is_empty() {
            return;
        }
        for column in reach
            .rule
            .columns
            .iter()
            .filter(|column| !tally.columns.contains(column.value.as_str()))
        {
            self.report(reach.search.miss, || {
                Problem::new(column.span, format!("no table that this rule matches has a column `{}`", column.value))
                    .help("correct the name; for a column that is still to come, add `optional: true` to the rule")
            });
        }
    }

    fn warn_of_guarded(&self, rule: &Rule, tally: &Tally<'_>) {
        if !tally.guarded.is_empty() {
            let partitions = some_of(
                tally
                    .guarded
                    .iter()
                    .map(|&id| self.state.describe_fully(id)),
                3,
            );
            let message = format!(
                "a pattern does not give what would bypass its parent's row security: {partitions}"
            );
            let help = "to give it all the same, name it exactly or add `partitions: true`";
            self.problems
                .warning(Problem::new(rule.span, message).help(help));
        }
    }

    fn revoke_memberships(&mut self, rule: &Rule, miss: Miss) {
        for role in &rule.member_of {
            let Some(role) = self.bystander(role, None, miss) else {
                continue;
            };
            for member in &rule.who {
                let Some(member) = self.grantee(member, None, true, miss) else {
                    continue;
                };
                // An expiry stays one, since it also ends connections.
                let tie = self
                    .wanted
                    .memberships
                    .entry((role, member))
                    .or_insert((WantedMembership::Revoked, rule.span));
                if let (WantedMembership::Wanted(_), stated) = *tie {
                    let message = format!(
                        "the membership of {} in {} is both wanted and revoked",
                        self.state.name(member),
                        self.state.name(role)
                    );
                    self.problems.error(
                        Problem::new(rule.span, message)
                            .related(stated, "wanted here")
                            .help("remove one of the two"),
                    );
                }
            }
        }
    }

    fn databases_of(&self, rule: &Rule, miss: Miss) -> Databases {
        let vocabulary = &self.state.vocabulary;
        if vocabulary.naming != Naming::WithinDatabase {
            return Databases::default();
        }
        let search = Search {
            databases: &[],
            miss,
            only_looks: rule.verb == Verb::Forbid,
        };
        let mut exact = BTreeSet::new();
        let mut found = BTreeSet::new();
        for name in &rule.databases {
            let matched = self.within(None, name, vocabulary.database.as_slice(), &[], &search);
            exact.extend(matched.iter().copied().filter(|_| name.is_exact()));
            found.extend(matched);
        }
        if rule.databases.is_empty() {
            let is_searched = |&id: &ObjectId| {
                self.wanted.is_in_scope(id) || (search.only_looks && self.is_listed(id))
            };
            found.extend(self.all_databases().into_iter().filter(is_searched));
        }
        let (named, unscoped): (Vec<_>, Vec<_>) = found
            .into_iter()
            .partition(|&id| self.wanted.is_in_scope(id) || exact.contains(&id));
        // A slip in a name has to be reported somewhere.
        if named.is_empty() {
            Databases {
                named: unscoped,
                unscoped: named,
            }
        } else {
            Databases { named, unscoped }
        }
    }

    /// Whether `scope.databases` takes the database in, whatever `scope.except` says.
    fn is_listed(&self, id: ObjectId) -> bool {
        let database = self.state.object(id);
        let (is_default, is_system) = (
            Some(id) == self.state.default_database,
            database.presence == Presence::System,
        );
        self.rules
            .scope
            .lists_database(database.name(), is_default, is_system)
    }

    /// Reports whatever the selection asks for that this server lacks.
    fn is_available(&self, selection: &Selection, rule: &Rule) -> bool {
        let privileges = selection
            .privileges
            .named
            .iter()
            .map(|name| (Feature::Privilege(name.value), name.span));
        let future =
            (rule.future != Future::No).then_some((Feature::Future(selection.kind), rule.span));
        let features = [(Feature::Kind(selection.kind), rule.span)]
            .into_iter()
            .chain(future)
            .chain(privileges);
        let lacked = features.filter_map(|(feature, span)| {
            Some(Problem::new(span, self.state.vocabulary.lacking(feature)?))
        });
        lacked.map(|problem| self.problems.error(problem)).count() == 0
    }

    /// Asks for what the rule says on objects that it finds in the same way.
    fn ask(
        &mut self,
        reach: &Reach<'_>,
        selection: &Selection,
        key: GroupKey,
        objects: Vec<ObjectId>,
    ) {
        let rule = reach.rule;
        let principals = self.who(reach, key.schema);
        let privileges = self.privileges(rule, selection, key.kind);
        let gives = rule.verb == Verb::Own || (rule.verb == Verb::Grant && !reach.is_expired);
        if gives && rule.future != Future::Only {
            match key.matched {
                Match::Named => self.warn_of_open_parents(reach, &objects),
                Match::Skipped => self.wanted.skipped.extend(&objects),
                Match::TakenBack => {}
            }
        }
        match rule.verb {
            Verb::Own if key.matched != Match::Named => {}
            Verb::Own => principals
                .iter()
                .for_each(|&owner| self.own(rule, owner, &objects)),
            Verb::Forbid => {
                let objects = objects.into_iter().map(|id| (id, privileges)).collect();
                self.wanted.forbidden.push(Forbidden {
                    span: rule.span,
                    who: principals,
                    objects,
                });
            }
            Verb::Grant | Verb::Revoke => {
                let Some(effect) = reach.effect_on(key.matched) else {
                    return;
                };
                let takes_columns = rule.verb == Verb::Revoke && effect != Effect::Spare;
                if let Some(column) = self.state.vocabulary.column.filter(|_| takes_columns) {
                    let clause = Clause {
                        principals: principals.clone(),
                        privileges: self.privileges(rule, selection, column),
                        effect: Effect::Withdraw {
                            option_only: rule.grant_option,
                        },
                        span: rule.span,
                    };
                    self.wanted.attach(
                        clause,
                        objects.iter().flat_map(|&id| self.state.columns(id)),
                    );
                }
                self.wanted.attach(
                    Clause {
                        principals,
                        privileges,
                        effect,
                        span: rule.span,
                    },
                    objects,
                );
            }
        }
    }

    pub fn who(&mut self, reach: &Reach<'_>, schema: Option<ObjectId>) -> Vec<PrincipalId> {
        let (rule, miss) = (reach.rule, reach.search.miss);
        let schema = schema.map(|schema| self.state.object(schema).name().to_owned());
        let mut who = Vec::with_capacity(rule.who.len());
        for name in &rule.who {
            let found = match rule.verb {
                Verb::Forbid => self.bystander(name, schema.as_deref(), miss),
                verb => self.grantee(
                    name,
                    schema.as_deref(),
                    verb == Verb::Revoke || reach.is_expired,
                    miss,
                ),
            };
            let is_everyone = found.is_some()
                && found == self.state.everyone
                && self.state.vocabulary.everyone != Everyone::Role;
            if is_everyone
                && (rule.verb == Verb::Own || (rule.verb == Verb::Grant && rule.grant_option))
            {
                self.problems.error(Problem::new(
                    name.span,
                    format!(
                        "`{}` is everyone, so it can neither own nor pass anything on",
                        name.value
                    ),
                ));
            }
            who.extend(found);
        }
        who.extend(
            rule.people
                .iter()
                .filter_map(|account| self.state.find_principal(&account.value)),
        );
        who
    }

    /// A grant's `all` may leave rare and powerful privileges out. Whoever takes or forbids all means those too.
    pub fn privileges(&self, rule: &Rule, selection: &Selection, kind: KindId) -> Privileges {
        let kind = self.state.vocabulary.kind(kind);
        let all = if rule.verb == Verb::Grant {
            kind.all
        } else {
            Privileges::first(kind.privileges.len())
        };
        let named = selection
            .privileges
            .named
            .iter()
            .filter_map(|name| kind.find(name.value));
        named
            .chain(selection.privileges.all.then_some(all))
            .collect()
    }

    fn own(&mut self, rule: &Rule, owner: PrincipalId, objects: &[ObjectId]) {
        for &id in objects.iter().filter(|&&id| self.state.kind(id).has_owner) {
            if let Some((_, first)) = self
                .wanted
                .owners
                .insert(id, (owner, rule.span))
                .filter(|&(other, _)| other != owner)
            {
                let problem = Problem::new(
                    rule.span,
                    format!("{} is given two owners", self.state.describe_fully(id)),
                );
                return self.problems.error(
                    problem
                        .related(first, "the other")
                        .help("leave it out of one rule with `except`"),
                );
            }
        }
    }
}
