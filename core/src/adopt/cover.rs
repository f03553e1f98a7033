//! A short and exact way to name the objects of which a fact is true.
//!
//! Say `api` has SELECT on `orders`, `lines` and `stock` in the schema `sales`, and not on
//! `margins`:
//!
//! | If there is | The rule says |
//! |---|---|
//! | no default for new tables | `tables: [sales.lines, sales.orders, sales.stock]` |
//! | a default that gives api SELECT | `tables: ["sales.*"], except: [sales.margins], future: true` |
//!
//! A pattern also grants on whatever is created later, so one is written only where a default shows
//! that this is meant. Partitions come and go, and in some systems so do tables, so no rule may
//! fail when one of those has gone.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::ImportedRoles;
use super::candidates::CandidateRule;
use super::facts::{Fact, Held};
use super::holdings::{Extent, GroupFact, Holdings, SelectorGroup};
use crate::draft::{DraftFuture, DraftRule, RuleList};
use crate::model::{Defaults, ObjectId, Ownership, Place, Presence, Selector, State};

pub(super) fn rule_for(
    state: &State,
    selector: &Selector,
    fact: Fact,
    names: impl IntoIterator<Item = String>,
) -> DraftRule {
    let mut rule = DraftRule::new(state.name(fact.who), Vec::new(), selector.key, names);
    rule.list = fact.list;
    rule.grant_option = fact.with_option;
    rule
}

/// Whether the object may soon be gone: it is of a kind that comes and goes, is a partition, or
/// belongs to one.
pub(super) fn is_passing(state: &State, id: ObjectId) -> bool {
    let whole = state.owner_follows.get(&id).copied().unwrap_or(id);
    state.kind(id).comes_and_goes || state.partitions.is_partition(whole)
}

/// The objects that a pattern must not reach.
#[derive(Default)]
struct Exceptions {
    /// Those that `except` can name. Each takes its partitions along.
    lasting: BTreeSet<ObjectId>,
    /// The [passing](is_passing) ones that those leave. `except` would fail once one has gone.
    passing: Vec<ObjectId>,
}

/// The search for the rules that state one fact in one group.
pub(super) struct Cover<'a> {
    pub state: &'a State,
    pub imported: &'a ImportedRoles,
    pub holdings: &'a Holdings,
    pub selector: &'a Selector,
    pub group: SelectorGroup,
    pub fact: Fact,
    pub wants_patterns: bool,
    /// By table: whether it stands for its partitions, which each of them asks.
    pub whole_tables: RefCell<FxHashMap<ObjectId, bool>>,
}

impl Cover<'_> {
    pub fn candidates(&self, extent: &Extent) -> Vec<CandidateRule> {
        let state = self.state;
        let schema = self
            .group
            .container
            .filter(|&container| state.is_schema(container));

        // A pattern over schemas or databases would hand out each new one, so those are always
        // named.
        let mut whole = None;
        if let Some(container) = self.group.container
            && state.vocabulary.lies_beside_tables(self.selector.kinds[0])
            && state.vocabulary.container(self.selector.kinds[0])
                == Some(state.object(container).kind)
        {
            whole = self.pattern(container, extent);
        }
        let mut named = extent.objects.clone();
        if whole.is_some() {
            named.retain(|&id| !self.is_reached_by_pattern(id));
        }
        let mut candidates = self.by_name(&named, schema);

        if let Some(&future) = extent.futures.first() {
            match &mut whole {
                Some(pattern) => pattern.future = DraftFuture::Too,
                None => whole = Some(self.future_only(future, &mut candidates)),
            }
        }
        if let Some(mut rule) = whole {
            for &future in &extent.futures {
                rule.created_by
                    .extend(state.owner_name(future).map(str::to_owned));
            }
            candidates.push(CandidateRule {
                is_whole_schema: schema.is_some(),
                ..CandidateRule::by_name(rule, schema)
            });
        }
        if let Some(stand_in) = extent.stand_in {
            let mut rule = self.rule([state.path(stand_in)]);
            if state.object(stand_in).is_inherited() {
                rule.is_inherited = true;
            } else {
                rule.future = DraftFuture::Only;
            }
            candidates.push(CandidateRule::by_name(rule, schema));
        }
        if let Some(container) = self.group.container {
            for candidate in &mut candidates {
                candidate.database = state.self_and_containers(container).last();
            }
        }
        candidates
    }

    /// The rule for all of a kind in `container`, if that is allowed and shorter than their names.
    fn pattern(&self, container: ObjectId, extent: &Extent) -> Option<DraftRule> {
        let has_default = !extent.futures.is_empty();
        let is_allowed = match self.fact.list {
            RuleList::Grants => {
                self.wants_patterns || has_default || self.has_database_default(container)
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
        let most_exceptions = if has_default {
            reached.saturating_sub(1)
        } else {
            reached.checked_sub(2)?
        };
        let mut exceptions = self.exceptions(container);
        exceptions
            .passing
            .retain(|&id| !self.state.partitions.bypasses_row_security(id));
        if exceptions.lasting.len() > most_exceptions || !exceptions.passing.is_empty() {
            return None;
        }

        let mut rule = self.rule([format!("{}.*", self.state.path(container))]);
        rule.except = self.paths(exceptions.lasting);
        Some(rule)
    }

    /// Whether the default of the schema's database gives the fact to what is created in it.
    fn has_database_default(&self, schema: ObjectId) -> bool {
        let state = self.state;
        if state.vocabulary.defaults == Defaults::PerContainer
            && state.has_own_defaults(schema, self.selector.kinds[0])
        {
            return false;
        }
        let group = SelectorGroup {
            container: state.object(schema).parent,
            ..self.group
        };
        match self.holdings.facts.get(&GroupFact {
            group,
            fact: self.fact,
        }) {
            Some(of_database) => !of_database.futures.is_empty(),
            None => false,
        }
    }

    fn is_reached_by_pattern(&self, id: ObjectId) -> bool {
        self.state.object(id).presence == Presence::Ordinary
            && !self.state.partitions.bypasses_row_security(id)
            && self.root_without_fact(id).is_none()
    }

    /// A table above the partition of which the fact is not true, so that `except` names it.
    fn root_without_fact(&self, id: ObjectId) -> Option<ObjectId> {
        self.state
            .partitions
            .roots(id)
            .into_iter()
            .find(|&root| !self.is_true_of(root))
    }

    fn rule(&self, names: impl IntoIterator<Item = String>) -> DraftRule {
        rule_for(self.state, self.selector, self.fact, names)
    }

    fn paths(&self, objects: impl IntoIterator<Item = ObjectId>) -> BTreeSet<String> {
        objects.into_iter().map(|id| self.state.path(id)).collect()
    }

    fn by_name(&self, objects: &[ObjectId], schema: Option<ObjectId>) -> Vec<CandidateRule> {
        let vocabulary = &self.state.vocabulary;
        let kind = self.selector.kinds[0];
        if objects.is_empty() {
            return Vec::new();
        }
        if vocabulary.kind(kind).place == Place::System {
            return vec![CandidateRule::by_name(self.rule([]), None)];
        }
        if vocabulary.lies_beside_tables(kind) {
            return self.tables_by_name(objects, schema);
        }

        let mut candidates = Vec::new();
        for &id in objects {
            let mut rule = self.rule([self.state.path(id)]);
            if vocabulary.is_schema(kind) {
                candidates.push(CandidateRule {
                    is_whole_schema: true,
                    ..CandidateRule::by_name(rule, Some(id))
                });
            } else {
                rule.is_optional = self.fact.list == RuleList::Owners;
                candidates.push(CandidateRule {
                    database: self.state.is_database(id).then_some(id),
                    ..CandidateRule::by_name(rule, None)
                });
            }
        }
        candidates
    }

    /// One rule for the objects that need the same `optional` and `partitions`.
    fn tables_by_name(&self, objects: &[ObjectId], schema: Option<ObjectId>) -> Vec<CandidateRule> {
        let mut names: BTreeMap<DraftRule, BTreeSet<String>> = BTreeMap::new();
        for &id in objects {
            if self.is_named_by_its_table(id) {
                continue;
            }
            let mut rule = self.rule([]);
            rule.has_partitions = self.stands_for_its_partitions(id);
            // An object that is renamed keeps its owner, so unlike a grant, this need not fail on
            // it.
            rule.is_optional = self.fact.list == RuleList::Owners || is_passing(self.state, id);
            names.entry(rule).or_default().insert(self.state.path(id));
        }
        let mut candidates = Vec::new();
        for (rule, names) in names {
            candidates.push(CandidateRule::by_name(DraftRule { names, ..rule }, schema));
        }
        candidates
    }

    /// Whether `partitions: true` on the table says just what is so, and gives a later partition
    /// nothing that the table does not show already.
    fn stands_for_its_partitions(&self, table: ObjectId) -> bool {
        let partitions = &self.state.partitions;
        if self.fact.list != RuleList::Grants
            || partitions.is_partition(table)
            || !partitions.shows_all(table)
        {
            return false;
        }
        let descendants = partitions.descendants(table);
        for &id in &descendants {
            if self.state.object(id).presence != Presence::Ordinary
                || !partitions.shows_all(id)
                || !self.is_true_of(id)
            {
                return false;
            }
        }
        !descendants.is_empty()
    }

    fn is_named_by_its_table(&self, partition: ObjectId) -> bool {
        let extent = &self.holdings.facts[&GroupFact {
            group: self.group,
            fact: self.fact,
        }];
        for root in self.state.partitions.roots(partition) {
            // A table in another schema may be reached by that schema's pattern, and so not be
            // named.
            if extent.objects.binary_search(&root).is_err() {
                continue;
            }
            let mut whole_tables = self.whole_tables.borrow_mut();
            if *whole_tables
                .entry(root)
                .or_insert_with(|| self.stands_for_its_partitions(root))
            {
                return true;
            }
        }
        false
    }

    /// `future: only` lets a managed role keep the privilege on whatever exists. So what lacks it
    /// has to be excepted, or where it is passing, revoked by a further rule.
    fn future_only(&self, future: ObjectId, further: &mut Vec<CandidateRule>) -> DraftRule {
        let state = self.state;
        let who = self.fact.who;
        let mut rule = self.rule([state.path(future)]);
        rule.future = DraftFuture::Only;

        // Everyone is not managed, but loses what its grants except.
        let is_judged = self.imported.managed.contains(&who)
            || (Some(who) == state.everyone && self.fact.list == RuleList::Grants);
        let mut containers = Vec::new();
        if is_judged && let Some(container) = self.group.container {
            containers.extend(
                state
                    .children(Some(container))
                    .iter()
                    .filter(|&&id| state.is_schema(id)),
            );
            containers.push(container);
        }

        for container in containers {
            let Exceptions {
                lasting,
                mut passing,
            } = self.exceptions(container);
            rule.except.extend(self.paths(lasting));
            passing.retain(|&id| state.object(id).owner != Some(who) && !self.inherits_fact(id));
            // Where the role has the privilege and lacks only the option, it loses only that.
            let (with_privilege, without): (Vec<_>, Vec<_>) =
                passing.into_iter().partition(|&id| self.is_held_on(id));
            for (objects, is_option_only) in [(with_privilege, true), (without, false)] {
                if !objects.is_empty() {
                    let mut revoke = self.rule(self.paths(objects));
                    revoke.list = RuleList::Revoke;
                    revoke.is_optional = true;
                    revoke.grant_option = is_option_only;
                    further.push(CandidateRule::by_name(revoke, Some(container)));
                }
            }
        }
        rule
    }

    /// Whether an inherited grant gives the privilege on the object, so that no `revoke` there
    /// could hold.
    fn inherits_fact(&self, id: ObjectId) -> bool {
        let mut stand_ins = self.state.inherited_by(id).into_iter();
        stand_ins.any(|stand_in| self.is_held_on(stand_in))
    }

    /// Whether the fact's role has its privilege on the object, with the option or without.
    fn is_held_on(&self, id: ObjectId) -> bool {
        let privilege = self.state.kind(id).set(&[self.fact.privilege]);
        let held = Held::by(self.state, id, self.fact.who);
        held.privileges.overlaps(privilege)
    }

    /// The objects in `container` on which a pattern would say more than is true.
    fn exceptions(&self, container: ObjectId) -> Exceptions {
        let mut exceptions = Exceptions::default();
        let group = SelectorGroup {
            container: Some(container),
            ..self.group
        };
        for &id in self.holdings.groups.get(&group).into_iter().flatten() {
            if self.is_true_of(id) {
                continue;
            }
            if !is_passing(self.state, id) {
                exceptions.lasting.insert(id);
            } else if let Some(root) = self.root_without_fact(id) {
                exceptions.lasting.insert(root);
            } else {
                exceptions.passing.push(id);
            }
        }
        exceptions
    }

    /// Whether a pattern that states the fact would change nothing on the object.
    fn is_true_of(&self, id: ObjectId) -> bool {
        let state = self.state;
        let fact = self.fact;
        let is_passed_over = state.object(id).presence == Presence::ExactOnly;
        let is_owner = state.object(id).owner == Some(fact.who);
        if fact.list == RuleList::Owners {
            return is_passed_over || is_owner || !state.kind(id).has_owner;
        }
        let Some(privilege) = state.kind(id).find(fact.privilege) else {
            return true;
        };

        let held = Held::by(state, id, fact.who);
        if fact.list == RuleList::Revoke {
            is_passed_over || !held.privileges.contains(privilege)
        } else if is_passed_over && !self.imported.managed.contains(&fact.who) {
            true
        } else if is_owner {
            state.vocabulary.ownership == Ownership::Implicit || held.privileges.contains(privilege)
        } else if fact.with_option {
            held.grantable.contains(privilege)
        } else {
            held.privileges.contains(privilege)
        }
    }
}
