//! Reading the names in a target's section.

use std::sync::Arc;

use super::name::open_parentheses;
use super::{Arguments, Dialect, Name, Part, SCHEMA_PLACEHOLDER};
use crate::model::{KindId, Place, Vocabulary};
use crate::people::Accounts;
use crate::problems::{Problem, Problems};
use crate::source::{Span, Spanned};
use crate::yaml::Node;

pub(super) struct Reader<'a> {
    pub dialect: &'a dyn Dialect,
    pub vocabulary: Arc<Vocabulary>,
    pub accounts: Accounts<'a>,
    pub problems: &'a Problems,
}

impl Reader<'_> {
    /// A principal where no group may stand. A name with `{schema}` is kept as written until the schemas are known.
    pub fn principal(&self, text: &Spanned<&str>) -> Option<Spanned<String>> {
        if text.value.starts_with("group:") {
            let problem = Problem::new(
                text.span,
                "a group cannot stand here, since leaving it would not take the access away",
            );
            self.problems.error(
                problem.help(
                    "give the access to a role, and list the group among that role's members",
                ),
            );
            return None;
        }
        let sample = text.value.replace(SCHEMA_PLACEHOLDER, "s");
        let name = self
            .problems
            .accept(text.span, self.dialect.principal(&sample))?;
        Some(Spanned {
            value: if sample == text.value {
                name
            } else {
                text.value.to_owned()
            },
            span: text.span,
        })
    }

    pub fn principals(&self, node: &Node) -> Vec<Spanned<String>> {
        self.filled(node)
            .iter()
            .filter_map(|text| self.principal(text))
            .collect()
    }

    pub fn account(&self, text: &Spanned<&str>) -> Option<Spanned<String>> {
        Some(Spanned {
            value: self
                .problems
                .accept(text.span, self.dialect.account(text.value))?,
            span: text.span,
        })
    }

    /// The accounts in `text`, if it is a group.
    pub fn group(&self, text: &Spanned<&str>) -> Option<Vec<Spanned<String>>> {
        Some(
            self.accounts
                .group(text, self.problems)?
                .iter()
                .filter_map(|account| self.account(account))
                .collect(),
        )
    }

    /// A list of scalars that would mean nothing, or everything, if it were empty.
    pub fn filled<'a>(&self, node: &'a Node) -> Vec<Spanned<&'a str>> {
        if node.list(self.problems).is_empty() {
            self.problems.error(
                Problem::new(node.span(), "this list is empty")
                    .help("give it a value, or remove the rule"),
            );
        }
        node.texts(self.problems)
    }

    /// Names of objects of `kind`, or without one, of any kind and any number of parts.
    pub fn names(&self, node: &Node, kind: Option<KindId>) -> Vec<Name> {
        let mut names = Vec::new();
        let mut texts = node.texts(self.problems).into_iter();
        while let Some(text) = texts.next() {
            if open_parentheses(text.value) <= 0 {
                names.extend(self.problems.accept(text.span, self.name(&text, kind)));
                continue;
            }
            let (mut whole, mut span) = (text.value.to_owned(), text.span);
            let mut open = open_parentheses(text.value);
            while open > 0
                && let Some(next) = texts.next()
            {
                open += open_parentheses(next.value);
                whole.extend([", ", next.value]);
                span = Span {
                    end: next.span.end,
                    ..span
                };
            }
            self.problems.error(match open {
                0 => Problem::new(span, "YAML splits this signature at its commas")
                    .help(format!("put it in quotes: \"{whole}\"")),
                _ => Problem::new(
                    text.span,
                    format!("`{}` has a parenthesis that is not closed", text.value),
                ),
            });
        }
        names
    }

    pub fn name(&self, text: &Spanned<&str>, kind: Option<KindId>) -> Result<Name, String> {
        let vocabulary = &*self.vocabulary;
        if text.value.contains(SCHEMA_PLACEHOLDER) && !text.value.contains('"') {
            return Err(
                "`{schema}` stands only in a role's name; for objects, use a pattern such as `tenant_*`".to_owned()
            );
        }
        let mut name = match kind.map(|kind| vocabulary.kind(kind).place) {
            Some(Place::Standalone) => {
                let part = Part::unquoted(&vocabulary.fold(text.value.trim().trim_matches('"')));
                Name {
                    parts: Box::new([part]),
                    arguments: Arguments::Unstated,
                    span: text.span,
                }
            }
            _ => Name::parse(text.value, text.span, vocabulary)?,
        };
        if let Arguments::Exact(arguments) = &name.arguments {
            name.arguments = Arguments::Exact(self.dialect.signature(arguments)?.into());
        }
        let Some(id) = kind else { return Ok(name) };
        let (kind, expected) = (
            vocabulary.kind(id),
            if vocabulary.column == Some(id) {
                1
            } else {
                vocabulary.parts(id)
            },
        );
        if name.parts.len() != expected {
            let mut shape = vec!["name"];
            if !vocabulary.is_column(id) {
                for container in vocabulary.written_containers(id) {
                    shape.insert(0, vocabulary.kind(container).name);
                }
            }
            let shape = shape.join(".");
            let other_database = name.parts.len() > expected && vocabulary.is_relative(id);
            let advice = if other_database {
                "; `in` says which databases a rule is for"
            } else {
                ""
            };
            return Err(format!(
                "`{}` is not the name of a {}, which is written `{shape}`{advice}",
                text.value, kind.name
            ));
        }
        if name.arguments != Arguments::Unstated && !kind.has_signature {
            return Err(format!(
                "a {} takes no arguments; a name with parentheses goes in double quotes",
                kind.name
            ));
        }
        for part in &mut name.parts {
            if let Part::Exact(exact) = part {
                *exact = self.dialect.part(id, exact)?.into();
            }
        }
        Ok(name)
    }
}
