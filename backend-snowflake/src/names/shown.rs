//! Names as Snowflake prints them in the answers to SHOW.

use std::borrow::Cow;

use super::parts::{self, DottedName, NamePart};
use super::{signature, sql};

/// A name as SHOW GRANTS prints it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ShownName<'a> {
    pub parts: Vec<NamePart<'a>>,
    /// A routine's argument types, in their canonical form.
    pub signature: Option<String>,
}

impl<'a> ShownName<'a> {
    /// Reads any name but a routine's.
    pub fn plain(text: &'a str) -> Option<Self> {
        let parts = parts::split(text)?;
        if parts.iter().any(|part| part.text.is_empty()) {
            return None;
        }
        Some(Self {
            parts,
            signature: None,
        })
    }

    /// Every reading of a routine's name.
    ///
    /// The current form, `DB.S.P(VARCHAR)`, has one. The old form, `DB.S."P(A VARCHAR):VARCHAR"`,
    /// can have several, since the name may hold parentheses too and nothing marks where it ends.
    pub fn routine(text: &'a str) -> Vec<Self> {
        let Some(DottedName { parts, rest }) = parts::split_leading(text) else {
            return Vec::new();
        };
        if rest.is_empty() {
            return Self::old_routine(&parts);
        }
        match signature::leading(rest) {
            Some(found) if found.rest.is_empty() || found.rest.starts_with(':') => {
                vec![Self {
                    parts,
                    signature: Some(found.types),
                }]
            }
            _ => Vec::new(),
        }
    }

    /// Tries each `(` in the last part as the start of the arguments.
    fn old_routine(parts: &[NamePart<'a>]) -> Vec<Self> {
        let mut readings = Vec::new();
        let Some((last, containers)) = parts.split_last() else {
            return readings;
        };
        for (index, _) in last.text.match_indices('(') {
            let (name, arguments) = last.text.split_at(index);
            let Some(found) = signature::leading(arguments) else {
                continue;
            };
            if !name.is_empty() && found.rest.starts_with(':') {
                let mut parts = containers.to_vec();
                parts.push(NamePart {
                    text: name.to_owned().into(),
                    is_quoted: true,
                });
                readings.push(Self {
                    parts,
                    signature: Some(found.types),
                });
            }
        }
        readings
    }

    /// Reads the container in a future grant's name, such as `DB.S.<TABLE>`.
    pub fn future(text: &'a str) -> Option<Self> {
        let (container, _kind) = text.strip_suffix('>')?.rsplit_once(".<")?;
        Self::plain(container)
    }

    /// Whether it is a method or a role of a class instance, such as `DB.S.BUDGET!ADMIN`.
    pub fn is_of_instance(&self) -> bool {
        self.parts
            .iter()
            .any(|part| !part.is_quoted && part.text.contains('!'))
    }
}

/// The argument types of the routine `name`, from its listing's `arguments` column. That column
/// reads like `P(VARCHAR) RETURN VARCHAR`, with or without quotes round the name.
pub(crate) fn listed_signature(name: &str, arguments: &str) -> Option<String> {
    let after_name = match arguments.strip_prefix(name) {
        Some(rest) => rest,
        None => arguments.strip_prefix(&sql::identifier(name))?,
    };
    Some(signature::leading(after_name)?.types)
}

/// What a cell that holds one name may mean, the likelier first. Some columns quote odd names and
/// others do not, so the cell `"a"` is either those three characters or the name `a`.
pub(crate) fn readings(cell: &str) -> impl Iterator<Item = Cow<'_, str>> {
    [Some(Cow::Borrowed(cell)), without_quotes(cell)]
        .into_iter()
        .flatten()
}

fn without_quotes(cell: &str) -> Option<Cow<'_, str>> {
    if !cell.starts_with('"') {
        return None;
    }
    let mut parts = ShownName::plain(cell)?.parts;
    if parts.len() != 1 {
        return None;
    }
    Some(parts.pop()?.text)
}

/// The first part of a dotted name that has several, which is its database.
pub(crate) fn first_of_several_parts(text: &str) -> Option<Cow<'_, str>> {
    let mut parts = parts::split_leading(text)?.parts;
    (parts.len() > 1).then(|| parts.swap_remove(0).text)
}
