//! The objects that a `forbid` rule is about.
//!
//! Its names are matched as if it had no `except`, so that the next rule with the same names need
//! not match them again. [`ForbiddenObjects`] takes the exceptions out as it is asked.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::Resolver;
use super::context::{Findings, RuleContext};
use super::except::Exceptions;
use super::find::Search;
use super::matches::GroupKey;
use super::missing::IfMissing;
use crate::model::ObjectId;
use crate::rules::{Placeholder, Selection};
use crate::wanted::{Forbidden, ForbiddenObjects};

/// All that the match of a selection depends on.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MatchKey {
    selector: usize,
    names: Vec<String>,
    columns: Vec<String>,
    placeholder: Option<Placeholder>,
    databases: Vec<ObjectId>,
    if_missing: IfMissing,
}

/// What the names of a selection match.
pub(super) struct Matches {
    groups: Vec<Group>,
    named_tables: Arc<BTreeSet<ObjectId>>,
    /// For each name, whether it matches anything.
    has_matched: Vec<bool>,
    /// As in [`Findings::columns`].
    columns: BTreeSet<String>,
}

struct Group {
    key: GroupKey,
    objects: Arc<[ObjectId]>,
}

impl Resolver<'_> {
    /// Records what the rule forbids on all that one of its selections finds.
    pub fn resolve_forbidden<'r>(
        &mut self,
        context: &RuleContext<'r>,
        selection: &'r Selection,
        findings: &mut Findings<'r>,
    ) {
        let rule = context.rule;
        let matches = self.shared_matches(context, selection);
        let mut excepted = context.exceptions.objects.clone();
        excepted.extend(self.excepted_new_objects(rule));
        let excepted = Arc::new(excepted);

        let mut lists = Vec::new();
        for Group { key, objects } in &matches.groups {
            let objects = ForbiddenObjects {
                matched: Arc::clone(objects),
                named_tables: Arc::clone(&matches.named_tables),
                excepted: Arc::clone(&excepted),
            };
            lists.push(objects.clone());
            if objects.iter(self.state).next().is_none() {
                continue;
            }
            let mut who = self.principals_of(context, key.container);
            who.sort_unstable();
            let forbidden = Forbidden {
                span: rule.span,
                who,
                is_about_all: rule.is_about_all,
                privileges: self.privileges(rule, selection, key.kind),
                objects,
                avoided: self.find_avoided(context, key.container),
            };
            self.wanted.forbidden.push(forbidden);
        }

        for (name, &has_matched) in selection.names.iter().zip(&matches.has_matched) {
            if has_matched {
                findings.matched.push(name);
            }
        }
        for column in &rule.columns {
            let name = column.value.as_str();
            if matches.columns.contains(name) && !self.is_always_left_out(&lists, name) {
                findings.columns.insert(name);
            }
        }
    }

    /// Whether there are columns of this name, and only in tables that `except` names.
    fn is_always_left_out(&self, lists: &[ForbiddenObjects], column: &str) -> bool {
        let mut is_found = false;
        for list in lists {
            for &id in list.matched.iter() {
                if self.state.object(id).name() == column {
                    if !list.leaves_out(self.state, id) {
                        return false;
                    }
                    is_found = true;
                }
            }
        }
        is_found
    }

    fn shared_matches(&mut self, context: &RuleContext<'_>, selection: &Selection) -> Rc<Matches> {
        let rule = context.rule;
        let vocabulary = &self.state.vocabulary;
        let key = MatchKey {
            selector: selection.selector,
            names: Vec::from_iter(selection.names.iter().map(|name| name.spell(vocabulary))),
            columns: Vec::from_iter(rule.columns.iter().map(|column| column.value.clone())),
            placeholder: context.placeholder,
            databases: context.search.databases.to_vec(),
            if_missing: context.search.if_missing,
        };
        // A profile comes to a database by way of its schemas, and `except` is about those.
        if rule.has_profile && vocabulary.is_database(selection.kind) {
            return Rc::new(self.matches(context, selection));
        }
        if let Some(known) = self.forbid_matches.get(&key) {
            return Rc::clone(known);
        }

        let without_exceptions = RuleContext {
            exceptions: Exceptions::default(),
            search: Search { ..context.search },
            ..*context
        };
        let reported = self.problems.count();
        let matches = Rc::new(self.matches(&without_exceptions, selection));
        // A name that is amiss is reported for each rule that has it.
        if self.problems.count() == reported {
            self.forbid_matches.insert(key, Rc::clone(&matches));
        }
        matches
    }

    fn matches<'r>(&self, context: &RuleContext<'r>, selection: &'r Selection) -> Matches {
        let mut findings = Findings::default();
        let mut groups = Vec::new();
        for (key, objects) in self.match_selection(context, selection, &mut findings) {
            let objects = objects.into();
            groups.push(Group { key, objects });
        }
        // The names that have matched are in the order of the selection.
        let mut matched = findings.matched.into_iter().peekable();
        let mut has_matched = Vec::new();
        for name in &selection.names {
            let found = matched.next_if(|&found| std::ptr::eq(found, name));
            has_matched.push(found.is_some());
        }
        Matches {
            groups,
            named_tables: Arc::new(findings.named_tables),
            has_matched,
            columns: findings.columns.into_iter().map(str::to_owned).collect(),
        }
    }
}
