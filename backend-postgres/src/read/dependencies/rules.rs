//! What using a view, or writing to a table with a rule or a trigger, sets off.

use regrant_core::backend::{Need, Rights};
use rustc_hash::FxHashSet;
use tokio_postgres::Row;

use super::recorder::{Bearing, Recorder, Source};
use super::tree::{RelationUse, Tree};
use crate::facts::DefaultSequence;
use crate::kinds::MATERIALIZED_VIEW;
use crate::read::QueryResult;
use crate::read::text::Text;

/// The bit of `tgtype` that marks an INSTEAD OF trigger.
const INSTEAD: i32 = 64;

/// The tree of a rule with no WHERE.
const NO_CONDITION: &str = "<>";

/// What is done to a relation.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Event {
    Select,
    Insert,
    Update,
    Delete,
    Truncate,
}

impl Event {
    /// The writes that a view can pass on.
    const OF_VIEWS: [Self; 3] = [Self::Insert, Self::Update, Self::Delete];
    const OF_TRIGGERS: [Self; 4] = [Self::Insert, Self::Update, Self::Delete, Self::Truncate];

    fn privilege(self) -> &'static str {
        match self {
            Self::Select => "select",
            Self::Insert => "insert",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Truncate => "truncate",
        }
    }

    /// Its bit in `tgtype`.
    fn trigger_bit(self) -> i32 {
        match self {
            Self::Select => 0,
            Self::Insert => 4,
            Self::Delete => 8,
            Self::Update => 16,
            Self::Truncate => 32,
        }
    }
}

/// A row of `rules.sql`. A view's query is its rule for SELECT.
pub(super) struct Rule {
    /// The relation's.
    pub oid: u32,
    pub event: Event,
    /// Whether its actions always run in place of the statement.
    replaces_event: bool,
    is_invoker: bool,
    pub tree: Tree,
}

impl Rule {
    pub fn from_row(row: &Row) -> QueryResult<Self> {
        let mut tree = Tree::parse(&row.try_get::<_, Text>("action")?);
        let condition: Text = row.try_get("condition")?;
        // Where a condition decides, the planner may drop the actions.
        if &*condition != NO_CONDITION {
            tree.called_in_from.clear();
            tree.called_for_columns.clear();
            tree.called_for_result.clear();
        }
        let mut condition = Tree::parse(&condition);
        tree.relations.append(&mut condition.relations);
        tree.routines.append(&mut condition.routines);
        Ok(Self {
            oid: row.try_get("oid")?,
            event: match row.try_get("event")? {
                "2" => Event::Update,
                "3" => Event::Insert,
                "4" => Event::Delete,
                _ => Event::Select,
            },
            replaces_event: row.try_get("replaces_event")?,
            is_invoker: row.try_get("is_invoker")?,
            tree,
        })
    }

    /// Whether the rule's user gets anything out of this use. OLD and NEW are the rows at hand,
    /// which only a SELECT shows, and which on an INSERT the user has brought along.
    fn counts(&self, used: &RelationUse) -> bool {
        if !used.is_old_or_new || used.oid != self.oid {
            return true;
        }
        let takes_columns = used
            .columns
            .as_ref()
            .is_none_or(|columns| !columns.is_empty());
        takes_columns && used.is_in_select && matches!(self.event, Event::Update | Event::Delete)
    }
}

/// A row of `triggers.sql`.
pub(super) struct Trigger {
    /// The relation's.
    pub oid: u32,
    pub function: u32,
    /// Its `tgtype`.
    bits: i32,
}

impl Trigger {
    pub fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            oid: row.try_get("oid")?,
            function: row.try_get("function")?,
            bits: row.try_get("type")?,
        })
    }

    fn events(&self) -> impl Iterator<Item = Event> {
        let events = Event::OF_TRIGGERS.into_iter();
        events.filter(|event| self.bits & event.trigger_bit() != 0)
    }
}

/// A write that a rule or a trigger takes over, so that the view does not pass it on.
#[derive(PartialEq, Eq, Hash)]
struct Replaced {
    oid: u32,
    event: Event,
}

impl Recorder<'_> {
    pub fn add_rules(&mut self, rules: &[Rule], triggers: &[Trigger]) {
        let mut replaced = FxHashSet::default();
        for &Rule { oid, event, .. } in rules.iter().filter(|rule| rule.replaces_event) {
            replaced.insert(Replaced { oid, event });
        }
        let with_rules: FxHashSet<u32> = rules
            .iter()
            .filter(|rule| rule.event != Event::Select)
            .map(|rule| rule.oid)
            .collect();
        for trigger in triggers.iter().filter(|each| each.bits & INSTEAD != 0) {
            let oid = trigger.oid;
            for event in trigger.events() {
                // A rule may act on the write without the view's query.
                if replaced.insert(Replaced { oid, event }) && !with_rules.contains(&oid) {
                    self.add_scan_of_view(oid, event);
                }
            }
        }
        for rule in rules {
            self.add_rule(rule, &replaced);
        }
    }

    fn add_rule(&mut self, rule: &Rule, replaced: &FxHashSet<Replaced>) {
        let Some(object) = self.builder.relation(rule.oid) else {
            return;
        };
        let state = self.state();
        let mut source = Source {
            object,
            upon: state.kind(object).set(&[rule.event.privilege()]),
            rights: Rights::Owner,
        };
        let mut bearing = Bearing::Required;
        // A function in a view runs for the caller, whoever owns the view.
        let mut rights_of_calls = Rights::Caller;
        if state.object(object).kind == MATERIALIZED_VIEW {
            bearing = Bearing::Optional;
            source.rights = Rights::Stored;
            rights_of_calls = Rights::Stored;
        } else if rule.event == Event::Select && rule.is_invoker {
            source.rights = Rights::Caller;
        }

        let uses = rule.tree.relations.iter().filter(|used| rule.counts(used));
        self.add_relations(source, uses, bearing);
        let own_rows = rule.tree.relations.iter().filter(|used| !rule.counts(used));
        self.add_relations(source, own_rows, Bearing::OnlyChecked);
        let caller = Source {
            rights: rights_of_calls,
            ..source
        };
        let mut checked = Vec::new();
        if bearing == Bearing::Required {
            checked = self.calls_that_stay(&rule.tree);
            // Only of a view can a user leave columns out.
            if rule.event != Event::Select {
                checked.extend(&rule.tree.called_for_result);
            }
        }
        self.add_calls(caller, &rule.tree.routines, &checked);
        if rule.event == Event::Select && self.is_opaque(&rule.tree) {
            // A materialized view was filled with its owner as the caller.
            let rights = match rights_of_calls {
                Rights::Stored => Rights::Definer,
                _ if rule.tree.reads_statistics() => source.rights,
                other => other,
            };
            self.builder
                .state
                .dependencies_mut()
                .opaque
                .insert(object, rights);
        }
        if rule.event == Event::Select && bearing == Bearing::Required {
            self.add_writes(rule, source, replaced);
        }
    }

    /// An UPDATE or a DELETE runs the view's query to find the rows for an INSTEAD OF trigger, and
    /// so fails where that query does.
    fn add_scan_of_view(&mut self, oid: u32, event: Event) {
        if let Some(view) = self.builder.relation(oid)
            && matches!(event, Event::Update | Event::Delete)
        {
            let source = Source {
                object: view,
                upon: self.state().kind(view).set(&[event.privilege()]),
                rights: Rights::Unchecked,
            };
            let mut scan = source.uses(self.state(), view, "select");
            scan.need = Need::Required;
            scan.is_only_checked = true;
            self.add(scan);
        }
    }

    /// A simple view passes writes on to its table, in the columns that it copies.
    fn add_writes(&mut self, rule: &Rule, view: Source, replaced: &FxHashSet<Replaced>) {
        let Some(base) = rule.tree.updatable_base else {
            return;
        };
        let mut copied = Vec::new();
        for column in &rule.tree.copied {
            if column.source_oid == base {
                copied.push(column.source_number);
            }
        }
        for event in Event::OF_VIEWS {
            let is_replaced = replaced.contains(&Replaced {
                oid: rule.oid,
                event,
            });
            if is_replaced || (event != Event::Delete && copied.is_empty()) {
                continue;
            }
            let columns = (event != Event::Delete).then(|| copied.clone());
            let write = RelationUse::new(base, event.privilege(), columns);
            let upon = self.state().kind(view.object).set(&[event.privilege()]);
            self.add_relations(Source { upon, ..view }, [&write], Bearing::Optional);
        }
    }

    /// An INSERT that leaves out a `serial` column calls `nextval` for the caller.
    pub fn add_default_sequences(&mut self) {
        let state = &self.builder.state;
        let mut dependencies = Vec::new();
        for &DefaultSequence { table, sequence } in &self.builder.facts.default_sequences {
            if state.database_of(table) != Some(self.database) {
                continue;
            }
            let source = Source {
                object: table,
                upon: state.kind(table).set(&["insert"]),
                rights: Rights::Caller,
            };
            let mut dependency = source.uses(state, sequence, "usage");
            // It lies in the table's schema, so the table is no way round a lack of USAGE there.
            dependency.is_by_name = true;
            dependencies.push(dependency);
        }
        for dependency in dependencies {
            self.add(dependency);
        }
    }

    /// Nobody needs EXECUTE on a trigger's function in order to fire it. A write to a parent fires
    /// the triggers of its partitions too.
    pub fn add_triggers(&mut self, triggers: &[Trigger]) {
        let mut seen = FxHashSet::default();
        for trigger in triggers {
            let Some(table) = self.builder.relation(trigger.oid) else {
                continue;
            };
            for object in self.state().partitions.ancestors_and_self(table) {
                for event in trigger.events() {
                    if !seen.insert((object, event, trigger.function)) {
                        continue;
                    }
                    let source = Source {
                        object,
                        upon: self.state().kind(object).set(&[event.privilege()]),
                        rights: Rights::Unchecked,
                    };
                    self.add_calls(source, &[trigger.function], &[]);
                }
            }
        }
    }
}
