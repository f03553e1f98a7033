//! A target's section of a policy, as plain data.
//!
//! ```yaml
//! controller: prod                # how to connect
//! ignore: [ci]                    # users to leave alone
//! offers:
//!   admin/db.pg:                  # an `ObjectRule`
//!     consume: [bob, group:devs]  # an `Assignment` for Bob, and one for each developer
//!     none: [eve]
//! ```

mod connection;
mod keys;
mod parse;

use std::collections::BTreeMap;

use regrant_core::Options;
use regrant_core::backend::{Draft, KindId, Problem, Problems, Span, Spanned};
use serde_json::{Map, Value, json};

use crate::connect::ConnectionKeys;
use crate::flavour::Flavour;
use crate::kinds::{self, CLOUD, Level, MODEL, OFFER};
use crate::names::ObjectName;

/// The kinds whose rules stand in a map by name.
const NAMED_KINDS: [KindId; 3] = [CLOUD, MODEL, OFFER];

/// What a policy says about one controller.
#[derive(Debug, Default)]
pub(crate) struct TargetPolicy {
    pub connection: ConnectionKeys,
    pub rules: Vec<ObjectRule>,
    /// The principals who are left alone unless a rule names them.
    pub ignored: Vec<String>,
    /// The accounts of the people who have left. They need not be valid Juju names.
    pub offboarded: Vec<Spanned<String>>,
}

impl TargetPolicy {
    /// The rules that a run acts on. Nothing in a rule expires, so a run that does only some
    /// removals has no use for any.
    pub fn rules_in_force(&self, options: &Options) -> &[ObjectRule] {
        if options.only.is_empty() {
            &self.rules
        } else {
            &[]
        }
    }
}

/// Who is to have which level on one object.
#[derive(Debug)]
pub(crate) struct ObjectRule {
    /// As the policy spells it.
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
    pub principal: String,
    pub level: Option<Level>,
    pub span: Span,
    pub mention: Mention,
}

/// How a rule comes to cover a principal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mention {
    ByName,
    /// As a member of one of the policy's groups, `group:NAME`.
    ByGroup,
}

/// The one assignment that counts for each principal of a rule, by the principal's name.
pub(crate) type Assignments<'a> = BTreeMap<String, &'a Assignment>;

impl ObjectRule {
    /// Picks each principal's assignment, and reports those who are named at two levels.
    ///
    /// Being named overrides any group, and among groups the highest level wins. Names are folded
    /// for `flavour`, or compared as they are written if the server is not known yet.
    pub fn pick_assignments(
        &self,
        flavour: Option<Flavour>,
        problems: &Problems,
    ) -> Assignments<'_> {
        let mut picked = BTreeMap::new();
        for next in &self.assignments {
            let principal = match flavour {
                Some(flavour) => flavour.fold(&next.principal),
                None => next.principal.clone(),
            };
            let kept = picked.entry(principal).or_insert(next);
            match (kept.mention, next.mention) {
                (Mention::ByName, Mention::ByName) if kept.level != next.level => {
                    problems.error(self.named_twice(kept, next));
                }
                (Mention::ByGroup, Mention::ByName) => *kept = next,
                (Mention::ByGroup, Mention::ByGroup) if next.level > kept.level => *kept = next,
                _ => {}
            }
        }
        picked
    }

    fn named_twice(&self, one: &Assignment, other: &Assignment) -> Problem {
        let [first, second] = if one.span < other.span {
            [one, other]
        } else {
            [other, one]
        };
        let message = format!(
            "{} is named at two levels of {}",
            second.principal, self.name
        );
        let first_level = kinds::level_name(self.name.kind, first.level);
        Problem::new(second.span, message)
            .related(first.span, format!("also under `{first_level}`"))
            .help("keep one: a level includes those below it")
    }

    /// Whether anyone is under `none`.
    pub fn has_none(&self) -> bool {
        self.assignments
            .iter()
            .any(|assignment| assignment.level.is_none())
    }
}

/// Finds objects with two rules. YAML catches a repeated key, but not `admin/db` beside
/// `admin@local/db`.
#[derive(Default)]
pub(crate) struct RepeatCheck<'a> {
    first_spans: BTreeMap<&'a ObjectName, Span>,
}

impl<'a> RepeatCheck<'a> {
    /// Reports the rule at `span` if there was one for the same object before.
    pub fn check(&mut self, name: &'a ObjectName, span: Span, problems: &Problems) {
        if let Some(&first) = self.first_spans.get(name) {
            let problem = Problem::new(span, format!("{name} is listed twice"));
            problems.error(problem.related(first, "the first"));
        } else {
            self.first_spans.insert(name, span);
        }
    }
}

/// Writes an object's rule into a policy that is being drafted, under the key for its kind.
pub(crate) fn draft_rule(draft: &mut Draft, name: &ObjectName, rule: Map<String, Value>) {
    let key = keys::for_kind(name.kind).name();
    if NAMED_KINDS.contains(&name.kind) {
        let rules = draft.keys.entry(key).or_insert(json!({}));
        rules[&name.text] = rule.into();
    } else {
        draft.keys.insert(key.to_owned(), rule.into());
    }
}
