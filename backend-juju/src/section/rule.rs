//! Who is to have which level on one object, or on all that a pattern matches.

use std::collections::BTreeMap;
use std::fmt::Display;

use regrant_core::backend::{Problem, Problems, Span};

use super::{Holder, Mention};
use crate::flavour::Flavour;
use crate::kinds::{self, Level};
use crate::names::ObjectName;

/// One entry of `offers`, `models` or the like.
#[derive(Debug)]
pub(crate) struct ObjectRule {
    /// As the policy spells it. It may be a pattern.
    pub name: ObjectName,
    pub span: Span,
    /// Whether those who are not named lose their level.
    pub is_exclusive: bool,
    /// A principal may have several, by name and through groups.
    pub assignments: Vec<Assignment>,
}

/// One principal under one level, or under `none`.
#[derive(Debug)]
pub(crate) struct Assignment {
    pub holder: Holder,
    pub level: Option<Level>,
    /// Whether they keep a higher level, if they have one.
    pub keeps_higher: bool,
}

impl ObjectRule {
    /// Reports those who are named at two levels, whether or not one has expired. Names are folded
    /// for `flavour`, or compared as they are written if the server is not known yet.
    pub fn check_named_once(&self, flavour: Option<Flavour>, problems: &Problems) {
        let mut first_mentions = BTreeMap::new();
        for next in &self.assignments {
            if next.holder.mention != Mention::ByName {
                continue;
            }
            let principal = match flavour {
                Some(flavour) => flavour.fold(&next.holder.principal),
                None => next.holder.principal.clone(),
            };
            let first = *first_mentions.entry(principal).or_insert(next);
            if first.level != next.level {
                problems.error(self.named_twice(first, next));
            }
        }
    }

    fn named_twice(&self, one: &Assignment, other: &Assignment) -> Problem {
        let [first, second] = if one.holder.span < other.holder.span {
            [one, other]
        } else {
            [other, one]
        };
        let message = format!(
            "{} is named at two levels of {}",
            second.holder.principal, self.name
        );
        let first_level = kinds::level_name(self.name.kind, first.level);
        Problem::new(second.holder.span, message)
            .related(first.holder.span, format!("also under `{first_level}`"))
            .help("keep one: a level includes those below it")
    }

    /// Whether it takes access away in so many words, now or later.
    pub fn states_removals(&self) -> bool {
        let mut assignments = self.assignments.iter();
        assignments.any(|each| each.level.is_none() || each.holder.expires.is_some())
    }
}

/// Finds what is listed twice. YAML catches a repeated key, but not `admin/db` beside
/// `admin@local/db`, nor `Ann` beside `ann`.
pub(crate) struct RepeatCheck<K> {
    first_spans: BTreeMap<K, Span>,
}

impl<K: Ord> RepeatCheck<K> {
    pub fn new() -> Self {
        let first_spans = BTreeMap::new();
        Self { first_spans }
    }

    /// Reports the entry at `span` if there was one with the same key before, and says whether it
    /// is the first.
    pub fn check(&mut self, key: K, name: impl Display, span: Span, problems: &Problems) -> bool {
        if let Some(&first) = self.first_spans.get(&key) {
            let problem = Problem::new(span, format!("{name} is listed twice"));
            problems.error(problem.related(first, "the first"));
            return false;
        }
        self.first_spans.insert(key, span);
        true
    }
}
