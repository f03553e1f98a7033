//! The existing objects that a rule matches, in groups that each get one clause.
//!
//! Take this rule:
//!
//! ```yaml
//! grants:
//!   - to: "{schema}_reader"
//!     privileges: [select]
//!     tables: ["sales.*", "hr.*"]
//!     except: [hr.salaries]
//!     future: true
//!     created_by: [etl]
//! ```
//!
//! Each table that its names find gets a [`GroupKey`]:
//!
//! | Table | `{schema}` | [`Match`] | Why |
//! |---|---|---|---|
//! | `sales.orders` | `sales` | `Named` | |
//! | `sales.refunds` | `sales` | `Named` | It shares a clause with `sales.orders`. |
//! | `sales.grid`, an extension's | `sales` | `Skipped` | Only its exact name reaches it. |
//! | `hr.staff` | `hr` | `Named` | Its clause is for another role. |
//! | `hr.salaries` | `hr` | `TakenBack` | The rule's own default may have reached it. |
//!
//! Without `future`, `hr.salaries` would be in no group. With `columns`, the groups would hold the
//! tables' columns in place of the tables.

use std::collections::BTreeMap;

use super::Resolver;
use super::context::{Findings, RuleContext, UnmatchedName};
use crate::model::{KindId, ObjectId, Presence, Selector};
use crate::rules::{Future, Name, RuleKind, Selection};

/// How a rule comes to an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    /// A name or a pattern stands for it.
    Named,
    /// A pattern matches it, but only its exact name reaches it.
    Skipped,
    /// It loses the rule's privileges unless another rule gives them. Either it is a partition of a
    /// table that a `revoke` names, or the rule leaves it out and the rule's default may have
    /// reached it.
    TakenBack,
}

/// What objects share if they get the same clause. The fields are in the order of the clauses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct GroupKey {
    /// What its placeholders stand for.
    pub container: Option<ObjectId>,
    pub kind: KindId,
    pub matched: Match,
}

type Groups = BTreeMap<GroupKey, Vec<ObjectId>>;

/// An object that a name has found, and that the rule does not leave alone.
#[derive(Clone, Copy)]
struct Hit {
    id: ObjectId,
    /// What its placeholders stand for. It is the same for a table's partitions, wherever they lie.
    container: Option<ObjectId>,
    matched: Match,
}

/// The groups of one selection, as they fill.
struct Matcher<'a, 'r> {
    resolver: &'a Resolver<'a>,
    context: &'a RuleContext<'r>,
    findings: &'a mut Findings<'r>,
    groups: Groups,
}

impl Resolver<'_> {
    pub fn match_selection<'r>(
        &self,
        context: &RuleContext<'r>,
        selection: &'r Selection,
        findings: &mut Findings<'r>,
    ) -> Groups {
        let mut matcher = Matcher {
            resolver: self,
            context,
            findings,
            groups: Groups::new(),
        };
        if context.rule.has_profile && self.state.vocabulary.is_database(selection.kind) {
            matcher.match_databases_of_profile(selection);
        } else {
            matcher.match_names(selection);
        }

        // A partition can be found both by its own name and through its parent.
        let mut groups = matcher.groups;
        if !self.state.partitions.is_empty() {
            for objects in groups.values_mut() {
                objects.sort_unstable();
                objects.dedup();
            }
        }
        groups
    }

    /// The schema or the database that the rule's placeholder stands for at this object, if it has
    /// one.
    pub fn placeholder_container(
        &self,
        context: &RuleContext<'_>,
        id: ObjectId,
    ) -> Option<ObjectId> {
        let kind = context.placeholder?.kind(&self.state.vocabulary)?;
        let mut outward = self.state.self_and_containers(id);
        outward.find(|&outer| {
            let outer = self.state.object(outer);
            outer.kind == kind && !outer.is_stand_in()
        })
    }
}

impl<'r> Matcher<'_, 'r> {
    fn match_names(&mut self, selection: &'r Selection) {
        let vocabulary = &self.resolver.state.vocabulary;
        let Some(selector) = vocabulary.selectors.get(selection.selector) else {
            return;
        };
        let has_columns = !self.context.rule.columns.is_empty();
        for name in &selection.names {
            let found = self.find(name, selector);
            if found.is_empty() {
                let unmatched = UnmatchedName { selection, name };
                self.findings.unmatched.push(unmatched);
            }
            for id in found {
                let Some(hit) = self.classify(id, name) else {
                    continue;
                };
                self.note_named_table(hit);
                match vocabulary.column {
                    Some(column_kind) if has_columns => self.add_columns(hit, name, column_kind),
                    _ => self.add_with_relatives(hit),
                }
            }
            if self.context.rule.verb == RuleKind::Forbid {
                for id in self.resolver.find_new_objects(self.context, name, selector) {
                    let container = self.resolver.placeholder_container(self.context, id);
                    self.add(id, container, Match::Named);
                }
            }
        }
    }

    /// A profile's names are its schemas', also where it gives something on the databases that
    /// hold them.
    fn match_databases_of_profile(&mut self, selection: &'r Selection) {
        let state = &*self.resolver.state;
        let mut selectors = state.vocabulary.selectors.iter();
        let Some(of_schemas) = selectors.find(|other| state.vocabulary.is_schema(other.kinds[0]))
        else {
            return;
        };
        for name in &selection.names {
            for schema in self.find(name, of_schemas) {
                if let Some(hit) = self.classify(schema, name)
                    && let Some(database) = state.object(schema).parent
                {
                    self.add(database, hit.container, hit.matched);
                }
            }
        }
    }

    fn find(&mut self, name: &'r Name, selector: &Selector) -> Vec<ObjectId> {
        let found = self.resolver.find(name, selector, &self.context.search);
        if !found.is_empty() {
            self.findings.matched.push(name);
        }
        found
    }

    /// How the rule comes to an object that `name` has found. `None` if it leaves it alone.
    fn classify(&mut self, id: ObjectId, name: &Name) -> Option<Hit> {
        let state = &*self.resolver.state;
        let rule = self.context.rule;
        let is_skipped = state.object(id).presence == Presence::ExactOnly
            && rule.verb != RuleKind::Forbid
            && !name.is_exact();
        let is_excepted = self.resolver.is_excepted(self.context, id);
        let is_withheld = !is_excepted
            && self.context.grants()
            && !rule.partitions
            && state.partitions.bypasses_row_security(id)
            && !name.is_exact();
        if is_withheld {
            self.findings.withheld.insert(id);
        }

        let matched = if is_excepted || is_withheld {
            if is_skipped || !self.may_have_got_default(id) {
                return None;
            }
            Match::TakenBack
        } else if is_skipped {
            Match::Skipped
        } else {
            Match::Named
        };
        Some(Hit {
            id,
            container: self.resolver.placeholder_container(self.context, id),
            matched,
        })
    }

    /// Whether the rule sets a default that would have reached the object when it was created.
    fn may_have_got_default(&self, id: ObjectId) -> bool {
        let state = &*self.resolver.state;
        let rule = self.context.rule;
        let object = state.object(id);
        let Some(container) = object.parent else {
            return false;
        };
        let is_profile_container = rule.has_profile && state.vocabulary.is_container(object.kind);
        self.context.grants()
            && rule.future != Future::No
            && !is_profile_container
            && !self.resolver.is_wholly_excepted(self.context, container)
    }

    fn add(&mut self, id: ObjectId, container: Option<ObjectId>, matched: Match) {
        let key = GroupKey {
            container,
            kind: self.resolver.state.object(id).kind,
            matched,
        };
        self.groups.entry(key).or_default().push(id);
    }

    fn note_named_table(&mut self, hit: Hit) {
        let partitions = &self.resolver.state.partitions;
        if self.context.rule.verb == RuleKind::Forbid
            && (partitions.is_partition(hit.id) || partitions.has_partitions(hit.id))
        {
            self.findings.named_tables.insert(hit.id);
        }
    }

    fn add_with_relatives(&mut self, hit: Hit) {
        self.add(hit.id, hit.container, hit.matched);
        for relative in self.relatives(hit) {
            self.add(relative, hit.container, self.match_of_relatives());
        }
    }

    /// Adds the rule's columns of a table and of its relatives. A table that `name` gives exactly
    /// must have them all.
    fn add_columns(&mut self, table: Hit, name: &Name, column_kind: KindId) {
        let resolver = self.resolver;
        let relatives = self.relatives(table);
        for column in &self.context.rule.columns {
            if let Some(id) = resolver
                .state
                .find(Some(table.id), column_kind, &column.value)
            {
                self.findings.columns.insert(&column.value);
                self.add(id, table.container, table.matched);
            } else if name.is_exact() && !resolver.may_be_hidden(Some(table.id), &[column_kind]) {
                self.findings.columns.insert(&column.value);
                resolver.report_missing(self.context.search.if_missing, || {
                    resolver.no_such_column(table.id, column)
                });
            }
            for &relative in &relatives {
                if let Some(id) = resolver
                    .state
                    .find(Some(relative), column_kind, &column.value)
                {
                    self.add(id, table.container, self.match_of_relatives());
                }
            }
        }
    }

    /// The other tables that the rule reaches for the sake of `table`, since they show its rows.
    /// They are its partitions, and for `forbid` also the tables that it is a partition of.
    fn relatives(&self, table: Hit) -> Vec<ObjectId> {
        let rule = self.context.rule;
        let partitions = &self.resolver.state.partitions;
        let follows_rows =
            rule.partitions || matches!(rule.verb, RuleKind::Revoke | RuleKind::Forbid);
        if table.matched != Match::Named || partitions.is_empty() || !follows_rows {
            return Vec::new();
        }
        let mut relatives;
        if rule.verb == RuleKind::Forbid {
            relatives = partitions.relatives(table.id);
        } else {
            relatives = partitions.descendants(table.id);
            relatives.retain(|&id| self.resolver.wanted.is_in_scope(id));
        }
        relatives.retain(|&id| !self.resolver.is_excepted(self.context, id));
        relatives
    }

    /// A `revoke` that does not say `partitions` yields to a rule that gives a partition.
    fn match_of_relatives(&self) -> Match {
        let rule = self.context.rule;
        if rule.verb == RuleKind::Revoke && !rule.partitions {
            Match::TakenBack
        } else {
            Match::Named
        }
    }
}
