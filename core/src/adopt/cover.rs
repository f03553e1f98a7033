//! A short and exact way to name the objects of which a fact is true.
//!
//! A pattern also grants on whatever is created later, so one is written only where a default shows that this is meant.
//! Partitions come and go, so no rule may fail when one has gone.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::holdings::{Extent, Fact, Holdings, Shelf, held};
use super::{Cast, Reading};
use crate::draft::{DraftRule, Reach, RuleList};
use crate::model::Defaults;
use crate::model::Ownership;
use crate::model::{KindId, ObjectId, Place, Presence, Selector, State};

/// A rule that reaches into one schema at most.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Piece {
    pub rule: DraftRule,
    pub schema: Option<ObjectId>,
    /// Whether it names just that schema, or just the pattern for all of a kind in it.
    pub is_whole: bool,
}

pub(super) fn pieces(reading: &Reading<'_>, cast: &Cast, holdings: &Holdings) -> Vec<Piece> {
    let (state, vocabulary) = (reading.state, &*reading.state.vocabulary);
    // Each piece without its privileges, with the selector and the kind that word them.
    let mut worded: BTreeMap<(Piece, usize, KindId), Vec<&'static str>> = BTreeMap::new();
    for (&(shelf, fact), extent) in &holdings.facts {
        let selector = &vocabulary.selectors[shelf.0];
        let (wants_patterns, whole_tables) = (reading.options.imports_patterns, RefCell::default());
        let cover = Cover {
            state,
            cast,
            holdings,
            selector,
            shelf,
            fact,
            wants_patterns,
            whole_tables,
        };
        for piece in cover.pieces(extent) {
            worded
                .entry((piece, shelf.0, selector.kinds[0]))
                .or_default()
                .push(fact.privilege);
        }
    }
    for (&(selector, table, fact), columns) in &holdings.columns {
        let mut rule = rule(
            state,
            &vocabulary.selectors[selector],
            fact,
            [state.path(table)],
        );
        rule.columns = columns
            .iter()
            .map(|&id| vocabulary.spell(state.object(id).name()).into_owned())
            .collect();
        rule.is_optional = is_passing(state, table);
        let piece = Piece {
            rule,
            schema: state.object(table).parent,
            is_whole: false,
        };
        worded
            .entry((piece, selector, state.object(columns[0]).kind))
            .or_default()
            .push(fact.privilege);
    }
    let word = |((mut piece, selector, id), names): ((Piece, usize, KindId), Vec<&'static str>)| {
        let kind = vocabulary.kind(id);
        // `all` is each object's own kind's, which may be more than the same words would give it.
        let means_the_same =
            |&other: &KindId| vocabulary.kind(other).set(&names) == vocabulary.kind(other).all;
        let kinds = if piece.rule.columns.is_empty() {
            &vocabulary.selectors[selector].kinds[..]
        } else {
            &[id]
        };
        let is_all = names.len() > 2 && kinds.iter().all(means_the_same);
        piece.rule.privileges = if is_all {
            vec!["all"]
        } else {
            kind.names(kind.set(&names)).collect()
        };
        piece
    };
    worded.into_iter().map(word).collect()
}

fn rule(
    state: &State,
    selector: &Selector,
    fact: Fact,
    names: impl IntoIterator<Item = String>,
) -> DraftRule {
    let rule = DraftRule::new(state.name(fact.who), Vec::new(), selector.key, names);
    DraftRule {
        list: fact.list,
        grant_option: fact.with_option,
        ..rule
    }
}

/// Whether the object goes when a partition does: it is one, or belongs to one.
fn is_passing(state: &State, id: ObjectId) -> bool {
    state
        .partitions
        .is_partition(state.owner_follows.get(&id).copied().unwrap_or(id))
}

/// The objects that a pattern must not reach.
#[derive(Default)]
struct Exceptions {
    /// Those that `except` can name. Each takes its partitions along.
    lasting: BTreeSet<ObjectId>,
    /// The partitions that those leave. `except` would fail once one has gone.
    partitions: Vec<ObjectId>,
}

struct Cover<'a> {
    state: &'a State,
    cast: &'a Cast,
    holdings: &'a Holdings,
    selector: &'a Selector,
    shelf: Shelf,
    fact: Fact,
    wants_patterns: bool,
    /// By table: whether it stands for its partitions, which each of them asks.
    whole_tables: RefCell<FxHashMap<ObjectId, bool>>,
}

impl Cover<'_> {
    fn pieces(&self, extent: &Extent) -> Vec<Piece> {
        let (state, vocabulary) = (self.state, &*self.state.vocabulary);
        let schema = self
            .shelf
            .1
            .filter(|&container| Some(state.object(container).kind) == vocabulary.schema);
        // A pattern over schemas or databases would hand out each new one, so those are always named.
        let pattern = schema.and_then(|schema| self.pattern(schema, extent));
        let mut named = extent.objects.clone();
        named.retain(|&id| pattern.is_none() || !self.is_reached_by_pattern(id));
        let mut pieces = self.by_name(&named, schema);
        let whole = match (pattern, extent.futures.first()) {
            (pattern, None) => pattern,
            (Some(rule), Some(_)) => Some(DraftRule {
                reach: Reach::Both,
                ..rule
            }),
            (None, Some(&future)) => Some(self.future_only(future, &mut pieces)),
        };
        pieces.extend(whole.map(|mut rule| {
            let creators = extent
                .futures
                .iter()
                .filter_map(|&id| state.object(id).owner);
            rule.created_by = creators
                .map(|creator| state.name(creator).to_owned())
                .collect();
            Piece {
                rule,
                schema,
                is_whole: schema.is_some(),
            }
        }));
        pieces
    }

    /// The rule for all of a kind in `schema`, if that is allowed and shorter than their names.
    fn pattern(&self, schema: ObjectId, extent: &Extent) -> Option<DraftRule> {
        let is_allowed = match self.fact.list {
            RuleList::Grants => {
                self.wants_patterns
                    || !extent.futures.is_empty()
                    || self.has_database_default(schema)
            }
            RuleList::Revoke => true,
            RuleList::Owners => false,
        };
        if !is_allowed {
            return None;
        }
        let reached = extent
            .objects
            .iter()
            .filter(|&&id| self.is_reached_by_pattern(id))
            .count();
        // A default needs the pattern anyway, even where there is nothing yet.
        let most = if extent.futures.is_empty() {
            reached.checked_sub(2)?
        } else {
            reached.saturating_sub(1)
        };
        let mut exceptions = self.exceptions(schema);
        exceptions
            .partitions
            .retain(|&id| !self.state.partitions.bypasses_row_security(id));
        if exceptions.lasting.len() > most || !exceptions.partitions.is_empty() {
            return None;
        }
        let mut rule = self.rule([format!("{}.*", self.state.path(schema))]);
        rule.except = exceptions
            .lasting
            .into_iter()
            .map(|id| self.state.path(id))
            .collect();
        Some(rule)
    }

    /// Whether the default of the schema's database gives the fact to what is created in it.
    fn has_database_default(&self, schema: ObjectId) -> bool {
        let state = self.state;
        let of_database = self
            .holdings
            .facts
            .get(&((self.shelf.0, state.object(schema).parent), self.fact));
        // Where defaults have no creator, a schema's own replace its database's.
        let is_replaced = state.vocabulary.defaults != Defaults::PerCreator
            && state
                .find_future(schema, self.selector.kinds[0], None)
                .is_some_and(|own| !state.entries(own).is_empty());
        of_database.is_some_and(|extent| !extent.futures.is_empty()) && !is_replaced
    }

    fn is_reached_by_pattern(&self, id: ObjectId) -> bool {
        let partitions = &self.state.partitions;
        self.state.object(id).presence == Presence::Ordinary
            && !partitions.bypasses_row_security(id)
            && partitions
                .roots(id)
                .into_iter()
                .all(|root| self.is_true_of(root))
    }

    fn rule(&self, names: impl IntoIterator<Item = String>) -> DraftRule {
        rule(self.state, self.selector, self.fact, names)
    }

    fn by_name(&self, objects: &[ObjectId], schema: Option<ObjectId>) -> Vec<Piece> {
        let (state, kind) = (self.state, self.selector.kinds[0]);
        let piece = |names: BTreeSet<String>, schema, is_whole| Piece {
            rule: self.rule(names),
            schema,
            is_whole,
        };
        match state.vocabulary.kind(kind).place {
            _ if objects.is_empty() => Vec::new(),
            Place::System => vec![piece(BTreeSet::new(), None, false)],
            _ if Some(kind) == state.vocabulary.schema => objects
                .iter()
                .map(|&id| piece([state.path(id)].into(), Some(id), true))
                .collect(),
            _ if state.vocabulary.lies_beside_tables(kind) => {
                let mut rules: BTreeMap<DraftRule, BTreeSet<String>> = BTreeMap::new();
                for &id in objects
                    .iter()
                    .filter(|&&id| !self.is_named_by_its_table(id))
                {
                    let has_partitions = self.stands_for_its_partitions(id);
                    // An object that is renamed keeps its owner, so unlike a grant, this need not fail on it.
                    let is_optional = self.fact.list == RuleList::Owners || is_passing(state, id);
                    let rule = DraftRule {
                        has_partitions,
                        is_optional,
                        ..self.rule([])
                    };
                    rules.entry(rule).or_default().insert(state.path(id));
                }
                let piece = |(rule, names)| Piece {
                    rule: DraftRule { names, ..rule },
                    schema,
                    is_whole: false,
                };
                rules.into_iter().map(piece).collect()
            }
            _ => {
                let is_optional = self.fact.list == RuleList::Owners;
                let rule = |&id| DraftRule {
                    is_optional,
                    ..self.rule([state.path(id)])
                };
                objects
                    .iter()
                    .map(|id| Piece {
                        rule: rule(id),
                        schema: None,
                        is_whole: false,
                    })
                    .collect()
            }
        }
    }

    /// Whether `partitions: true` on the table says just what is so, and gives a later partition nothing that the table
    /// does not show already.
    fn stands_for_its_partitions(&self, table: ObjectId) -> bool {
        let partitions = &self.state.partitions;
        if self.fact.list != RuleList::Grants
            || partitions.is_partition(table)
            || !partitions.shows_all(table)
        {
            return false;
        }
        let descendants = partitions.descendants(table);
        let follows = |&id: &ObjectId| {
            self.state.object(id).presence == Presence::Ordinary
                && partitions.shows_all(id)
                && self.is_true_of(id)
        };
        !descendants.is_empty() && descendants.iter().all(follows)
    }

    fn is_named_by_its_table(&self, partition: ObjectId) -> bool {
        let names_it = |root: ObjectId| {
            let extent = self.holdings.facts.get(&(self.shelf, self.fact));
            // A table in another schema may be reached by that schema's pattern, and so not be named.
            extent.is_some_and(|extent| extent.objects.binary_search(&root).is_ok())
                && *self
                    .whole_tables
                    .borrow_mut()
                    .entry(root)
                    .or_insert_with(|| self.stands_for_its_partitions(root))
        };
        self.state
            .partitions
            .roots(partition)
            .into_iter()
            .any(names_it)
    }

    /// `future: only` lets a managed role keep the privilege on whatever exists, so what lacks it has to be excepted,
    /// or where it is a partition, revoked.
    fn future_only(&self, future: ObjectId, pieces: &mut Vec<Piece>) -> DraftRule {
        let state = self.state;
        let mut rule = DraftRule {
            reach: Reach::Future,
            ..self.rule([state.path(future)])
        };
        // Everyone is not managed, but loses what its grants except.
        let is_judged = self.cast.managed.contains(&self.fact.who)
            || (Some(self.fact.who) == state.everyone && self.fact.list == RuleList::Grants);
        let Some(container) = self.shelf.1.filter(|_| is_judged) else {
            return rule;
        };
        let inner = state.children(Some(container)).iter().copied();
        let schemas = inner.filter(|&id| Some(state.object(id).kind) == state.vocabulary.schema);
        for container in schemas.chain([container]) {
            let Exceptions {
                lasting,
                mut partitions,
            } = self.exceptions(container);
            rule.except
                .extend(lasting.into_iter().map(|id| state.path(id)));
            partitions.retain(|&id| state.object(id).owner != Some(self.fact.who));
            if !partitions.is_empty() {
                let revoke = self.rule(partitions.into_iter().map(|id| state.path(id)));
                let rule = DraftRule {
                    list: RuleList::Revoke,
                    is_optional: true,
                    ..revoke
                };
                pieces.push(Piece {
                    rule,
                    schema: Some(container),
                    is_whole: false,
                });
            }
        }
        rule
    }

    /// The objects in `container` on which a pattern would say more than is true.
    fn exceptions(&self, container: ObjectId) -> Exceptions {
        let mut exceptions = Exceptions::default();
        let objects = self.holdings.shelves.get(&(self.shelf.0, Some(container)));
        for &id in objects
            .into_iter()
            .flatten()
            .filter(|&&id| !self.is_true_of(id))
        {
            if !is_passing(self.state, id) {
                exceptions.lasting.insert(id);
            } else if let Some(root) = self
                .state
                .partitions
                .roots(id)
                .into_iter()
                .find(|&root| !self.is_true_of(root))
            {
                exceptions.lasting.insert(root);
            } else {
                exceptions.partitions.push(id);
            }
        }
        exceptions
    }

    fn is_true_of(&self, id: ObjectId) -> bool {
        let (
            state,
            Fact {
                list,
                who,
                with_option,
                privilege,
            },
        ) = (self.state, self.fact);
        let object = state.object(id);
        let (is_passed, is_owner) = (
            object.presence == Presence::ExactOnly,
            object.owner == Some(who),
        );
        let (privileges, grantable) = held(state.entries(id), who, |_| true);
        match (list, state.kind(id).find(privilege)) {
            (RuleList::Owners, _) => is_passed || is_owner || !state.kind(id).has_owner,
            (_, None) => true,
            (RuleList::Revoke, Some(privilege)) => is_passed || !privileges.contains(privilege),
            (RuleList::Grants, Some(_)) if is_passed && !self.cast.managed.contains(&who) => true,
            (RuleList::Grants, Some(privilege)) if is_owner => {
                state.vocabulary.ownership != Ownership::Listed || privileges.contains(privilege)
            }
            (RuleList::Grants, Some(privilege)) => {
                if with_option { grantable } else { privileges }.contains(privilege)
            }
        }
    }
}
