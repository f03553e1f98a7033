//! What is said of a name that finds nothing, or too much.

use super::Resolver;
use crate::model::{Folding, KindId, ObjectId};
use crate::problems::Problem;
use crate::rules::{Arguments, Name, NamePart};
use crate::source::Spanned;
use crate::words::{did_you_mean, nearest};

/// How a name that finds nothing is reported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum IfMissing {
    Error,
    /// The rule is `optional`.
    Warning,
    /// The name need not find anything, as when its rule has expired.
    Silent,
}

impl Resolver<'_> {
    /// The problem is worded only if it is reported, since a suggestion may take a long search.
    pub fn report_missing(&self, if_missing: IfMissing, problem: impl FnOnce() -> Problem) {
        match if_missing {
            IfMissing::Error => {
                let help = "create it first, or add `optional: true` to the rule";
                self.problems.error(problem().fallback_help(help));
            }
            IfMissing::Warning => self.problems.warning(problem()),
            IfMissing::Silent => {}
        }
    }

    /// `parent` holds nothing of `kinds` under the exact `name`. The help points to what it does
    /// hold under that name, or else under nearly that name.
    pub fn not_found(&self, parent: Option<ObjectId>, name: &Name, kinds: &[KindId]) -> Problem {
        let vocabulary = &self.state.vocabulary;
        let what = match kinds.first() {
            Some(&kind) => vocabulary.kind(kind).name,
            None => "object",
        };
        let mut siblings = Vec::new();
        if self.problems.wants_suggestions() {
            siblings = self.children_called(parent, &NamePart::Any, |kind| kinds.contains(&kind));
        }
        let problem = self.no_such(what, name, &siblings, parent);

        let Some(last) = name.parts.last() else {
            return problem;
        };
        let overloads = self.children_called(parent, last, |kind| kinds.contains(&kind));
        if !overloads.is_empty() {
            let list = self.list_overloads(&overloads);
            return problem.help(format!("its overloads are:\n{list}"));
        }
        let of_other_kinds = self.children_called(parent, last, |_| true);
        let Some(&other) = of_other_kinds.first() else {
            return problem;
        };
        for selector in &vocabulary.selectors {
            if selector.kinds.contains(&self.state.object(other).kind) {
                return problem.help(format!(
                    "there is {}, which goes under `{}`",
                    self.state.describe(other),
                    selector.key
                ));
            }
        }
        problem
    }

    /// "there is no table `public.invoises`", with the nearest of `candidates`.
    pub fn no_such(
        &self,
        what: &str,
        name: &Name,
        candidates: &[ObjectId],
        parent: Option<ObjectId>,
    ) -> Problem {
        let spelled = name.spell(&self.state.vocabulary);
        let mut message = format!("there is no {what} `{spelled}`");
        let mut help = self.suggest(name, candidates);
        if let Some(database) = self.database_to_mention(parent) {
            message.push_str(" in database ");
            message.push_str(self.state.object(database).name());
            if help.is_none() {
                let narrow =
                    "say with `in` which databases the rule is for, or add `optional: true`";
                help = Some(narrow.to_owned());
            }
        }
        Problem::new(name.span, message).maybe_help(help)
    }

    /// The database of `parent`, if a name does not show it and it does not go without saying.
    fn database_to_mention(&self, parent: Option<ObjectId>) -> Option<ObjectId> {
        let database = self.outermost(parent?);
        let is_the_only_one =
            Some(database) == self.state.default_database && self.rules.scope.databases.is_none();
        if !self.names_omit_database() || is_the_only_one {
            return None;
        }
        Some(database)
    }

    /// Which of `candidates` the last part of `name` may be a typo for, as a line of help.
    fn suggest(&self, name: &Name, candidates: &[ObjectId]) -> Option<String> {
        let state = &*self.state;
        let written = name
            .parts
            .last()
            .and_then(NamePart::exact)
            .unwrap_or_default();
        let names = candidates.iter().map(|&id| state.object(id).name());
        let mut quoted = Vec::new();
        for near in nearest(written, names) {
            let &id = candidates
                .iter()
                .find(|&&id| state.object(id).name() == near)?;
            let path = state.path(id);
            let was_folded =
                state.vocabulary.folding != Folding::Preserve && near.eq_ignore_ascii_case(written);
            if quoted.is_empty() && was_folded {
                return Some(format!(
                    "a name is folded unless it is in double quotes, which YAML needs in single \
                     ones: write '{path}'"
                ));
            }
            quoted.push(format!("`{path}`"));
        }
        if quoted.is_empty() {
            return None;
        }
        Some(format!("did you mean {}?", quoted.join(" or ")))
    }

    /// A name in an `except` stands for nothing. What lies beside it is suggested in its place.
    pub fn no_such_exception(&self, name: &Name, databases: &[ObjectId]) -> Problem {
        let mut siblings = Vec::new();
        if self.problems.wants_suggestions() {
            let mut pattern = name.clone();
            pattern.arguments = Arguments::Unstated;
            if let Some(last) = pattern.parts.last_mut() {
                *last = NamePart::Any;
            }
            siblings = self.anything_named(&pattern, databases);
        }
        self.no_such("object", name, &siblings, None)
    }

    /// "there is no column `phone` in table public.staff".
    pub fn no_such_column(&self, table: ObjectId, column: &Spanned<String>) -> Problem {
        let state = &*self.state;
        let message = format!(
            "there is no column `{}` in {}",
            column.value,
            state.describe_fully(table)
        );
        let columns = state
            .columns(table)
            .map(|id| state.vocabulary.spell(state.object(id).name()));
        Problem::new(column.span, message).maybe_help(did_you_mean(&column.value, columns))
    }

    /// `name` has no argument types, and several routines go by it.
    pub fn ambiguous_routine(&self, name: &Name, overloads: &[ObjectId]) -> Problem {
        let spelled = name.spell(&self.state.vocabulary);
        let message = format!("`{spelled}` has {} overloads", overloads.len());
        let help = format!(
            "name one of these, or all as \"{spelled}(*)\":\n{}",
            self.list_overloads(overloads)
        );
        Problem::new(name.span, message).help(help)
    }

    /// A line for each routine, quoted for YAML and so ready to paste.
    fn list_overloads(&self, routines: &[ObjectId]) -> String {
        let mut lines = Vec::new();
        for &id in routines {
            let path = self.state.path(id);
            if path.contains('"') {
                lines.push(format!("  '{}'", path.replace('\'', "''")));
            } else {
                lines.push(format!("  \"{path}\""));
            }
        }
        lines.sort();
        lines.join("\n")
    }
}
