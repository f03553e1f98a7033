//! The entries of `directories`, and turning what one said into people.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::name_rule::NameRule;
use crate::directory::{Directory, DirectoryReader, Roster};
use crate::problems::{Problem, Problems};
use crate::source::Span;
use crate::words::is_unprintable;
use crate::yaml::{Fields, Key};

pub(crate) const DIRECTORIES: Key = Key::map("directories", "One directory.")
    .by_name("The directories that groups take their people from, by name.");
const PERSON_NAMES: Key = Key::map(
    "person_names",
    "Turns its names into those that the policy and its other directories use.",
);

/// One entry of `directories`.
pub(crate) struct DeclaredDirectory {
    pub span: Span,
    /// `None` after a mistake.
    pub source: Option<Arc<dyn Directory>>,
    rule: Option<NameRule>,
}

pub(super) fn read(
    top: &mut Fields<'_>,
    reader: Option<DirectoryReader>,
    folder: &Path,
) -> IndexMap<String, DeclaredDirectory> {
    let problems = top.problems();
    let mut directories = IndexMap::new();
    for (name, node) in top.entries(DIRECTORIES) {
        let mut directory = DeclaredDirectory {
            span: name.span,
            source: None,
            rule: None,
        };
        if let Some(reader) = reader {
            let mut fields = node.fields("a directory", problems);
            directory.source = reader(&mut fields, folder);
            directory.rule = NameRule::read(&mut fields, PERSON_NAMES);
        } else {
            let problem = Problem::new(name.span, "this program cannot read a directory");
            problems.error(problem.help("load the policy with `Loader::directories`"));
        }
        directories.insert(name.value.to_owned(), directory);
    }
    directories
}

/// The policy's own spelling of each name under `people`, by its lower case.
///
/// Directories ignore case. If `Ann` there were not the `ann` of `people`, she would escape her
/// `not_on` and her offboarding.
pub(super) type Spellings<'a> = FxHashMap<String, &'a str>;

impl DeclaredDirectory {
    /// The person that each name in `roster` stands for. A name that can be nobody's is reported,
    /// and so are two that come to be one.
    pub(super) fn people_in<'r>(
        &self,
        roster: &'r Roster,
        spellings: &Spellings<'_>,
        problems: &Problems,
    ) -> FxHashMap<&'r str, Arc<str>> {
        let mut people = FxHashMap::default();
        let mut first_names: FxHashMap<String, &str> = FxHashMap::default();
        for name in roster.groups.values().flatten() {
            if people.contains_key(name.as_str()) {
                continue;
            }
            let person = match &self.rule {
                Some(rule) => rule.apply(name),
                None => name.into(),
            };
            if person.is_empty() || person.trim() != person || person.contains(is_unprintable) {
                problems.error(self.unusable(roster, name));
                continue;
            }
            let lowercase = person.to_lowercase();
            let person = spellings.get(&lowercase).copied().unwrap_or(&person);
            people.insert(name.as_str(), person.into());

            let first = *first_names.entry(lowercase).or_insert(name);
            let is_meant = |rule: &NameRule| rule.joins_by_case(first, name);
            if first != name && !self.rule.as_ref().is_some_and(is_meant) {
                problems.error(self.ambiguous(roster, first, name));
            }
        }
        people
    }

    fn unusable(&self, roster: &Roster, name: &str) -> Problem {
        let message = format!("{} has {name:?}, which gives no person's name", roster.name);
        let help = "correct it there: a name is not empty, and has no control character or space \
                    around it";
        Problem::new(self.span, message).help(help)
    }

    fn ambiguous(&self, roster: &Roster, first: &str, second: &str) -> Problem {
        let message = format!(
            "{} has both `{first}` and `{second}`, which would be one person",
            roster.name
        );
        let help = if first.to_lowercase() == second.to_lowercase() {
            "correct it there; if case means nothing, say `person_names: { lowercase: true }`"
        } else {
            "if they are two people, change `person_names` so that it keeps them apart"
        };
        Problem::new(self.span, message).help(help)
    }
}
