//! The existing objects that a rule reaches, and how it comes to each.

use std::collections::{BTreeMap, BTreeSet};

use super::Resolver;
use super::rule::Reach;
use crate::model::{KindId, ObjectId, Presence};
use crate::problems::Problem;
use crate::rules::{Future, Name, Selection, Verb};
use crate::words::some_of;

/// How a rule comes to an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    /// A name or a pattern stands for it.
    Named,
    /// A pattern matches it, but only its exact name reaches it.
    Skipped,
    /// It loses the rule's privileges unless another rule gives them: it is a partition of a table that a `revoke`
    /// names, or the rule leaves it out and the rule's default may have reached it.
    TakenBack,
}

/// What objects share if they get the same clause.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct GroupKey {
    /// What `{schema}` stands for.
    pub schema: Option<ObjectId>,
    pub kind: KindId,
    pub matched: Match,
}

/// What a rule has found so far, over all its selections.
#[derive(Default)]
pub(super) struct Tally<'a> {
    /// The names that match anything.
    pub names: Vec<&'a Name>,
    /// The others.
    pub unmatched: Vec<(&'a Selection, &'a Name)>,
    /// The columns that some table has.
    pub columns: BTreeSet<&'a str>,
    /// The partitions that a pattern does not give, because of row security.
    pub guarded: BTreeSet<ObjectId>,
}

impl Resolver<'_> {
    pub fn matches<'r>(
        &self,
        reach: &Reach<'r>,
        selection: &'r Selection,
        tally: &mut Tally<'r>,
    ) -> BTreeMap<GroupKey, Vec<ObjectId>> {
        let (rule, vocabulary) = (reach.rule, &self.state.vocabulary);
        // A profile's names are its schemas', also where it gives something on the databases that hold them.
        let is_outer = rule.has_profile && Some(selection.kind) == vocabulary.database;
        let selector = if is_outer {
            vocabulary
                .selectors
                .iter()
                .find(|selector| Some(selector.kinds[0]) == vocabulary.schema)
        } else {
            vocabulary.selectors.get(selection.selector)
        };
        let mut groups: BTreeMap<GroupKey, Vec<ObjectId>> = BTreeMap::new();
        let Some(selector) = selector else {
            return groups;
        };
        for name in &selection.names {
            let found = self.find(name, selector, &reach.search);
            if !found.is_empty() {
                tally.names.push(name);
            } else if !is_outer {
                tally.unmatched.push((selection, name));
            }
            let is_exact = name.is_exact();
            for id in found {
                let Some(matched) = self.how_matched(reach, id, is_exact, tally) else {
                    continue;
                };
                let schema = self.schema_for(reach, id);
                let mut add = |id: ObjectId, matched| {
                    let key = GroupKey {
                        schema,
                        kind: self.state.object(id).kind,
                        matched,
                    };
                    groups.entry(key).or_default().push(id);
                };
                if is_outer {
                    self.state
                        .object(id)
                        .parent
                        .into_iter()
                        .for_each(|database| add(database, matched));
                    continue;
                }
                let relatives = if matched == Match::Named {
                    self.relatives(reach, id)
                } else {
                    Vec::new()
                };
                let of_relatives = if rule.verb == Verb::Revoke && !rule.partitions {
                    Match::TakenBack
                } else {
                    Match::Named
                };
                let Some(column_kind) = vocabulary.column.filter(|_| !rule.columns.is_empty())
                else {
                    add(id, matched);
                    relatives
                        .into_iter()
                        .for_each(|relative| add(relative, of_relatives));
                    continue;
                };
                for column in &rule.columns {
                    match self.state.find(Some(id), column_kind, &column.value) {
                        Some(found) => {
                            tally.columns.insert(&column.value);
                            add(found, matched);
                        }
                        None if is_exact && !self.may_be_hidden(Some(id), &[column_kind]) => {
                            tally.columns.insert(&column.value);
                            self.report(reach.search.miss, || self.missing_column(id, column));
                        }
                        None => {}
                    }
                    for &relative in &relatives {
                        if let Some(found) =
                            self.state.find(Some(relative), column_kind, &column.value)
                        {
                            add(found, of_relatives);
                        }
                    }
                }
            }
        }
        if !self.state.partitions.is_empty() {
            for objects in groups.values_mut() {
                objects.sort_unstable();
                objects.dedup();
            }
        }
        groups
    }

    /// `None` if the rule leaves the object alone.
    fn how_matched(
        &self,
        reach: &Reach<'_>,
        id: ObjectId,
        is_exact: bool,
        tally: &mut Tally<'_>,
    ) -> Option<Match> {
        let (rule, object) = (reach.rule, self.state.object(id));
        let gives = rule.verb == Verb::Grant && !reach.is_expired;
        let is_skipped =
            !is_exact && object.presence == Presence::ExactOnly && rule.verb != Verb::Forbid;
        let is_guarded = gives
            && !is_exact
            && !rule.partitions
            && self.state.partitions.bypasses_row_security(id);
        let is_excepted = self.is_excepted(reach, id);
        if !is_excepted && !is_guarded {
            return Some(if is_skipped {
                Match::Skipped
            } else {
                Match::Named
            });
        }
        if !is_excepted {
            tally.guarded.insert(id);
        }
        let is_profile_schema = rule.has_profile && self.state.vocabulary.is_container(object.kind);
        let has_default = gives
            && rule.future != Future::No
            && !is_profile_schema
            && object
                .parent
                .is_some_and(|container| !self.is_wholly_excepted(reach, container));
        (has_default && !is_skipped).then_some(Match::TakenBack)
    }

    /// The other tables that the rule reaches for the sake of `table`, since they show its rows.
    fn relatives(&self, reach: &Reach<'_>, table: ObjectId) -> Vec<ObjectId> {
        let (rule, partitions) = (reach.rule, &self.state.partitions);
        if partitions.is_empty()
            || (matches!(rule.verb, Verb::Grant | Verb::Own) && !rule.partitions)
        {
            return Vec::new();
        }
        let mut relatives = partitions.descendants(table);
        if rule.verb == Verb::Forbid {
            relatives.extend(partitions.ancestors(table));
        } else {
            relatives.retain(|&id| self.wanted.is_in_scope(id));
        }
        relatives.retain(|&id| !self.is_excepted(reach, id));
        relatives
    }

    /// The schema that `{schema}` stands for at this object, if the rule has the placeholder.
    pub fn schema_for(&self, reach: &Reach<'_>, id: ObjectId) -> Option<ObjectId> {
        let is_schema = |&outer: &ObjectId| self.state.is_schema(outer);
        reach
            .is_per_schema
            .then(|| self.state.self_and_containers(id).find(is_schema))
            .flatten()
    }

    /// Leaving a partition out cannot hide its rows from someone whom the same rule gives its parent.
    pub fn warn_of_open_parents(&self, reach: &Reach<'_>, given: &[ObjectId]) {
        if self.state.partitions.is_empty() {
            return;
        }
        let mut parents = BTreeSet::new();
        for &id in reach
            .exceptions
            .objects
            .iter()
            .chain(&self.scope_exceptions)
        {
            let mut ancestors = self.state.partitions.ancestors(id);
            ancestors.retain(|parent| given.binary_search(parent).is_ok());
            parents.extend(ancestors);
        }
        if !parents.is_empty() {
            let parents = some_of(
                parents.into_iter().map(|id| self.state.describe_fully(id)),
                3,
            );
            let message =
                format!("the rows that `except` leaves out can also be reached through {parents}");
            let help = "to close them, leave out that table, which takes its partitions along";
            self.problems
                .warning(Problem::new(reach.rule.span, message).help(help));
        }
    }
}
