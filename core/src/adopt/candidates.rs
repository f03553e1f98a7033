//! The small rules that state a state's facts, before templates and profiles join them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::cover::{Cover, is_passing, rule_for};
use super::holdings::{ColumnFact, GroupFact, Holdings};
use super::{ImportedRoles, Reading};
use crate::draft::DraftRule;
use crate::model::{KindId, ObjectId, Vocabulary};

/// A rule that reaches into one schema at most. Templates and profiles may still replace it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CandidateRule {
    pub rule: DraftRule,
    pub schema: Option<ObjectId>,
    /// The database that it is on, or that it reaches into.
    pub database: Option<ObjectId>,
    /// Whether it names just that schema, or just the pattern for all of a kind in it.
    pub is_whole_schema: bool,
}

impl CandidateRule {
    pub fn by_name(rule: DraftRule, schema: Option<ObjectId>) -> Self {
        Self {
            rule,
            schema,
            database: None,
            is_whole_schema: false,
        }
    }
}

/// A candidate without its privileges, so that the facts that have the same one share a rule.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Unworded {
    candidate: CandidateRule,
    selector: usize,
    /// The kind that has the privileges.
    kind: KindId,
}

pub(super) fn find(
    reading: &Reading<'_>,
    imported: &ImportedRoles,
    holdings: &Holdings,
) -> Vec<CandidateRule> {
    let state = reading.state;
    let vocabulary = &*state.vocabulary;
    let mut privileges: BTreeMap<Unworded, Vec<&'static str>> = BTreeMap::new();

    for (&GroupFact { group, fact }, extent) in &holdings.facts {
        let selector = &vocabulary.selectors[group.selector];
        let cover = Cover {
            state,
            imported,
            holdings,
            selector,
            group,
            fact,
            wants_patterns: reading.options.imports_patterns,
            whole_tables: RefCell::default(),
        };
        for candidate in cover.candidates(extent) {
            let unworded = Unworded {
                candidate,
                selector: group.selector,
                kind: selector.kinds[0],
            };
            privileges.entry(unworded).or_default().push(fact.privilege);
        }
    }

    for (
        &ColumnFact {
            selector,
            table,
            fact,
        },
        columns,
    ) in &holdings.columns
    {
        let mut rule = rule_for(
            state,
            &vocabulary.selectors[selector],
            fact,
            [state.path(table)],
        );
        for &column in columns {
            rule.columns
                .insert(vocabulary.spell(state.object(column).name()).into_owned());
        }
        rule.is_optional = is_passing(state, table);
        let candidate = CandidateRule::by_name(rule, state.object(table).parent);
        let unworded = Unworded {
            candidate,
            selector,
            kind: state.object(columns[0]).kind,
        };
        privileges.entry(unworded).or_default().push(fact.privilege);
    }

    let mut candidates = Vec::new();
    for (unworded, names) in privileges {
        candidates.push(unworded.with_privileges(vocabulary, &names));
    }
    candidates
}

impl Unworded {
    fn with_privileges(mut self, vocabulary: &Vocabulary, names: &[&'static str]) -> CandidateRule {
        let rule = &mut self.candidate.rule;
        let kinds = if rule.columns.is_empty() {
            &vocabulary.selectors[self.selector].kinds[..]
        } else {
            &[self.kind]
        };
        // `all` is each object's own kind's, which may be more than the same words would give it.
        let mut is_all = names.len() > 2;
        for &kind in kinds {
            is_all &= vocabulary.kind(kind).set(names) == vocabulary.kind(kind).all;
        }
        let kind = vocabulary.kind(self.kind);
        rule.privileges = if is_all {
            vec!["all"]
        } else {
            kind.names(kind.set(names)).collect()
        };
        self.candidate
    }
}
