//! The names that estates draw on, many of which need quotes.

use fastrand::Rng;

/// The roles that are judged. Each can log in, and they last from one estate to the next.
pub const ROLES: [&str; 10] = [
    "ann", "bob", "Cy \"C\"", "dee", "e.e", "flo", "gé'", "hal", "select", "007",
];
/// A superuser that some of [`ROLES`] may be members of.
pub const SUPERUSER: &str = "boss";
pub const SCHEMAS: [&str; 3] = ["hr", "api", "Od.d \"s"];
/// Views draw on the same names as tables, so a view's `id` may well show a table's `pay`.
pub const COLUMNS: [&str; 3] = ["id", "pay", "No te"];

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn quote_all(names: &[&str]) -> String {
    Vec::from_iter(names.iter().map(|name| quote(name))).join(", ")
}

/// One of the ways in which a person might type `name`.
fn spell(rng: &mut Rng, name: &str) -> String {
    let is_plain = name
        .chars()
        .all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '_'));
    match rng.u8(..6) {
        0..4 if is_plain => name.to_owned(),
        4 if is_plain => name.to_uppercase(),
        _ => quote(name),
    }
}

/// The name of a table, a view or a routine.
#[derive(Clone, PartialEq)]
pub struct Name {
    pub schema: &'static str,
    pub name: String,
}

impl Name {
    /// A name such as `view_3` or `view "3".x`, in any schema.
    pub fn random(rng: &mut Rng, stem: &str, number: usize) -> Self {
        let name = match rng.u8(..8) {
            0 => format!("{stem} \"{number}\".x"),
            1 => format!("É'{stem}--{number}"),
            _ => format!("{stem}_{number}"),
        };
        Self {
            schema: SCHEMAS[rng.usize(..SCHEMAS.len())],
            name,
        }
    }

    pub fn spell_qualified(&self, rng: &mut Rng) -> String {
        format!("{}.{}", spell(rng, self.schema), spell(rng, &self.name))
    }

    pub fn spell_unqualified(&self, rng: &mut Rng) -> String {
        spell(rng, &self.name)
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}.{}", quote(self.schema), quote(&self.name))
    }
}
