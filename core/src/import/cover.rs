//! The shortest exact way to name the objects of which a fact is true.

use std::collections::{BTreeMap, BTreeSet};

use super::holdings::{Extent, Fact, Holdings, Shelf, held};
use super::{Cast, Reading};
use crate::draft::{DraftRule, Reach, RuleList};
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
        for piece in (Cover { state, cast, holdings, selector, shelf, fact }).pieces(extent) {
            worded.entry((piece, shelf.0, selector.kinds[0])).or_default().push(fact.privilege);
        }
    }
    for (&(selector, table, fact), columns) in &holdings.columns {
        let mut rule = rule(state, &vocabulary.selectors[selector], fact, [state.path(table)]);
        rule.columns = columns.iter().map(|&id| vocabulary.spell(state.object(id).name()).into_owned()).collect();
        let piece = Piece { rule, schema: state.object(table).parent, is_whole: false };
        worded.entry((piece, selector, state.object(columns[0]).kind)).or_default().push(fact.privilege);
    }
    let word = |((mut piece, selector, id), names): ((Piece, usize, KindId), Vec<&'static str>)| {
        let kind = vocabulary.kind(id);
        // `all` is each object's own kind's, which may be more than the same words would give it.
        let means_the_same = |&other: &KindId| vocabulary.kind(other).set(&names) == vocabulary.kind(other).all;
        let kinds = if piece.rule.columns.is_empty() { &vocabulary.selectors[selector].kinds[..] } else { &[id] };
        let is_all = names.len() > 2 && kinds.iter().all(means_the_same);
        piece.rule.privileges = if is_all { vec!["all"] } else { kind.names(kind.set(&names)).collect() };
        piece
    };
    worded.into_iter().map(word).collect()
}

fn rule(state: &State, selector: &Selector, fact: Fact, names: impl IntoIterator<Item = String>) -> DraftRule {
    let rule = DraftRule::new(state.name(fact.who), Vec::new(), selector.key, names);
    DraftRule { list: fact.list, grant_option: fact.with_option, ..rule }
}

struct Cover<'a> {
    state: &'a State,
    cast: &'a Cast,
    holdings: &'a Holdings,
    selector: &'a Selector,
    shelf: Shelf,
    fact: Fact,
}

impl Cover<'_> {
    fn pieces(&self, extent: &Extent) -> Vec<Piece> {
        let (state, vocabulary) = (self.state, &*self.state.vocabulary);
        let schema = self.shelf.1.filter(|&container| Some(state.object(container).kind) == vocabulary.schema);
        let (ordinary, exact_only): (Vec<ObjectId>, Vec<_>) =
            extent.objects.iter().partition(|&&id| state.object(id).presence == Presence::Ordinary);
        // A pattern over schemas or databases would hand out each new one, so those are always named.
        let pattern = schema.filter(|&schema| !self.has_preset_owner(schema)).and_then(|schema| {
            // A default needs the pattern anyway, even where there is nothing yet.
            let most = if extent.futures.is_empty() {
                ordinary.len().checked_sub(2)?
            } else {
                ordinary.len().saturating_sub(1)
            };
            let except: Vec<_> = self.exceptions(schema).take(most + 1).collect();
            let mut rule = self.rule([format!("{}.*", state.path(schema))]);
            rule.except = except.iter().map(|&id| state.path(id)).collect();
            (except.len() <= most).then_some(rule)
        });
        let named = if pattern.is_some() { &exact_only } else { &extent.objects };
        let mut pieces = self.by_name(named, schema);
        let whole = match (pattern, extent.futures.first()) {
            (pattern, None) => pattern,
            (Some(rule), Some(_)) => Some(DraftRule { reach: Reach::Both, ..rule }),
            (None, Some(&future)) => Some(self.future_only(future)),
        };
        pieces.extend(whole.map(|mut rule| {
            let creators = extent.futures.iter().filter_map(|&id| state.object(id).owner);
            rule.created_by = creators.map(|creator| state.name(creator).to_owned()).collect();
            Piece { rule, schema, is_whole: schema.is_some() }
        }));
        pieces
    }

    /// Whether a pattern in `owners` would take each new object from the owner that the system is told to give it.
    fn has_preset_owner(&self, schema: ObjectId) -> bool {
        let mut presets = self.state.presets_owner.iter().map(|&id| self.state.object(id));
        self.fact.list == RuleList::Owners
            && presets.any(|future| {
                self.selector.kinds.contains(&future.kind)
                    && self.state.lineage(schema).any(|id| Some(id) == future.parent)
            })
    }

    fn rule(&self, names: impl IntoIterator<Item = String>) -> DraftRule {
        rule(self.state, self.selector, self.fact, names)
    }

    fn by_name(&self, objects: &[ObjectId], schema: Option<ObjectId>) -> Vec<Piece> {
        let (state, kind) = (self.state, self.selector.kinds[0]);
        let piece = |names: BTreeSet<String>, schema, is_whole| Piece { rule: self.rule(names), schema, is_whole };
        match state.vocabulary.kind(kind).place {
            _ if objects.is_empty() => Vec::new(),
            Place::System => vec![piece(BTreeSet::new(), None, false)],
            _ if Some(kind) == state.vocabulary.schema => {
                objects.iter().map(|&id| piece([state.path(id)].into(), Some(id), true)).collect()
            }
            Place::Schema => vec![piece(objects.iter().map(|&id| state.path(id)).collect(), schema, false)],
            _ => objects.iter().map(|&id| piece([state.path(id)].into(), None, false)).collect(),
        }
    }

    /// `future: only` lets a managed role keep the privilege on whatever exists, so what lacks it has to be excepted.
    fn future_only(&self, future: ObjectId) -> DraftRule {
        let mut rule = DraftRule { reach: Reach::Future, ..self.rule([self.state.path(future)]) };
        // Everyone is not managed, but loses what its grants except.
        let is_judged = self.cast.managed.contains(&self.fact.who)
            || (Some(self.fact.who) == self.state.everyone && self.fact.list == RuleList::Grants);
        if let Some(container) = self.shelf.1.filter(|_| is_judged) {
            let inner = self.state.children(Some(container)).iter().copied();
            let schemas = inner.filter(|&id| Some(self.state.object(id).kind) == self.state.vocabulary.schema);
            let lacking = schemas.chain([container]).flat_map(|container| self.exceptions(container));
            rule.except = lacking.map(|id| self.state.path(id)).collect();
        }
        rule
    }

    /// The objects in `container` on which a pattern would say more than is true.
    fn exceptions(&self, container: ObjectId) -> impl Iterator<Item = ObjectId> {
        let objects = self.holdings.shelves.get(&(self.shelf.0, Some(container)));
        objects.into_iter().flatten().copied().filter(|&id| !self.is_true_of(id))
    }

    fn is_true_of(&self, id: ObjectId) -> bool {
        let (state, Fact { list, who, with_option, privilege }) = (self.state, self.fact);
        let object = state.object(id);
        let (is_passed, is_owner) = (object.presence == Presence::ExactOnly, object.owner == Some(who));
        let (privileges, grantable) = held(state.entries(id), who, |_| true);
        match (list, state.kind(id).find(privilege)) {
            (RuleList::Owners, _) => is_passed || is_owner || !state.kind(id).has_owner,
            (_, None) => true,
            (RuleList::Revoke, Some(privilege)) => is_passed || !privileges.contains(privilege),
            (RuleList::Grants, Some(_)) if is_passed && !self.cast.managed.contains(&who) => true,
            (RuleList::Grants, Some(privilege)) if is_owner => {
                !state.vocabulary.owner_has_entries || privileges.contains(privilege)
            }
            (RuleList::Grants, Some(privilege)) => if with_option { grantable } else { privileges }.contains(privilege),
        }
    }
}
