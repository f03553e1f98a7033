//! Spelling a policy's argument types with no server to ask.
//!
//! A signature matters only if some routine has it, so the types that routines take are all that
//! must be known. Say a database has `refresh(integer, sales.status[])`, and a policy writes
//! `refresh(days int4, wanted Status ARRAY)`. `int4` is a built-in type's other name. `status` is
//! looked up on the search path that the snapshot recorded, and found in `sales`.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{ObjectId, Rules, State};

use crate::kinds::{DOMAIN, SCHEMA, TYPE};
use crate::names::{built_in_type, split_list, unquote};
use crate::read::signatures::candidates;

const CATALOG: &str = "pg_catalog";

/// The built-in types that the server spells in several words.
const PHRASES: [&str; 7] = [
    "double precision",
    "character varying",
    "bit varying",
    "time with time zone",
    "time without time zone",
    "timestamp with time zone",
    "timestamp without time zone",
];

/// Adds the server's spelling of each signature in `rules` to `state`. Gives those that only the
/// server could spell.
pub(super) fn spell_all<'a>(
    rules: &'a Rules,
    state: &mut State,
    database: ObjectId,
    search_path: &[String],
) -> Vec<&'a str> {
    let mut written: BTreeSet<&str> = rules.signatures().collect();
    written.remove("");
    if let Some(known) = state.signatures.get(&database) {
        written.retain(|signature| !known.contains_key(*signature));
    }
    if written.is_empty() {
        return Vec::new();
    }

    let mut speller = Speller {
        state,
        database,
        search_path,
        used: BTreeMap::new(),
    };
    for &schema in state.children(Some(database)) {
        for &id in state.children(Some(schema)) {
            if let Some(signature) = state.object(id).signature() {
                written.remove(signature);
                speller.add_types(signature);
            }
        }
    }

    let mut spellings = BTreeMap::new();
    let mut unclear = Vec::new();
    for signature in written {
        match speller.spell_signature(signature) {
            Spelling::Known(spelled) => {
                spellings.insert(signature.to_owned(), spelled);
            }
            Spelling::Unused => {}
            Spelling::Unclear => unclear.push(signature),
        }
    }
    let known = state.signatures.entry(database).or_default();
    known.extend(spellings);
    unclear
}

#[derive(Debug, PartialEq, Eq)]
enum Spelling {
    Known(String),
    /// It is a name, and no routine takes a type of that name.
    Unused,
    Unclear,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TypeName {
    schema: Option<String>,
    name: String,
}

impl TypeName {
    /// `status`, or `sales."Order Status"`. Anything else gives `None`.
    fn parse(text: &str) -> Option<Self> {
        let mut parts = Vec::new();
        let mut start = 0;
        let mut is_quoted = false;
        for (index, character) in text.char_indices() {
            match character {
                '"' => is_quoted = !is_quoted,
                _ if is_quoted => {}
                '.' => {
                    parts.push(unquote(&text[start..index]));
                    start = index + 1;
                }
                '_' | '$' => {}
                _ if character.is_alphanumeric() || !character.is_ascii() => {}
                _ => return None,
            }
        }
        let schema = parts.pop();
        parts.is_empty().then(|| Self {
            schema,
            name: unquote(&text[start..]),
        })
    }
}

struct Speller<'a> {
    state: &'a State,
    database: ObjectId,
    search_path: &'a [String],
    /// The types that routines take, each with the server's spelling. A built-in has no schema.
    used: BTreeMap<TypeName, &'a str>,
}

impl<'a> Speller<'a> {
    fn add_types(&mut self, signature: &'a str) {
        for argument in split_list(signature) {
            let element = argument.strip_suffix("[]").unwrap_or(argument);
            if let Some(name) = TypeName::parse(element) {
                self.used.insert(name, element);
            }
        }
    }

    fn spell_signature(&self, signature: &str) -> Spelling {
        let mut inputs = Vec::new();
        for argument in split_list(signature) {
            let candidates = candidates(argument);
            if candidates.iter().any(|candidate| candidate.is_output) {
                continue;
            }
            let mut spellings = candidates.iter().map(|each| self.spell_type(each.text));
            match spellings.find(|spelling| *spelling != Spelling::Unclear) {
                Some(Spelling::Known(spelled)) => inputs.push(spelled),
                other => return other.unwrap_or(Spelling::Unclear),
            }
        }
        Spelling::Known(inputs.join(", "))
    }

    fn spell_type(&self, text: &str) -> Spelling {
        // The number decides which of two types this one is.
        if text
            .to_ascii_lowercase()
            .replace(' ', "")
            .contains("float(")
        {
            return Spelling::Unclear;
        }
        let bare = BareType::new(text);
        let element = if let Some(spelled) = spell_built_in(&bare.name) {
            spelled
        } else if let Some(name) = TypeName::parse(&bare.name) {
            // It may be the server's own name for an array.
            let may_be_array = name.name.starts_with('_');
            match self.find(name) {
                Some(spelled) => spelled,
                None if may_be_array => return Spelling::Unclear,
                None => return Spelling::Unused,
            }
        } else {
            return Spelling::Unclear;
        };
        Spelling::Known(element + if bare.is_array { "[]" } else { "" })
    }

    fn find(&self, mut sought: TypeName) -> Option<String> {
        if sought.schema.as_deref() == Some(CATALOG) {
            sought.schema = None;
            if sought.name != "char"
                && let Some(spelled) = built_in_type(&sought.name)
            {
                return Some(spelled);
            }
        } else if sought.schema.is_none() && !self.used.contains_key(&sought) {
            let mut schemas = self.search_path.iter();
            let schema = schemas.find(|schema| self.has_type(schema, &sought.name))?;
            sought.schema = Some(schema.clone());
        }
        Some((*self.used.get(&sought)?).to_owned())
    }

    fn has_type(&self, schema: &str, name: &str) -> bool {
        let Some(schema) = self.state.find(Some(self.database), SCHEMA, schema) else {
            return false;
        };
        let mut namesakes = self.state.named(Some(schema), name);
        namesakes.any(|id| matches!(self.state.object(id).kind, TYPE | DOMAIN))
    }
}

/// A type without its modifiers and bounds: `numeric(10, 2)[3]` is an array of `numeric`.
struct BareType {
    name: String,
    is_array: bool,
}

impl BareType {
    fn new(text: &str) -> Self {
        let mut name = String::new();
        let mut is_array = false;
        let mut is_quoted = false;
        let mut depth = 0;
        for character in text.chars() {
            match character {
                '"' if depth == 0 => {
                    is_quoted = !is_quoted;
                    name.push(character);
                }
                _ if is_quoted => name.push(character),
                '(' | '[' => {
                    is_array |= character == '[';
                    depth += 1;
                }
                ')' | ']' => depth -= 1,
                _ if depth != 0 => {}
                _ if !character.is_whitespace() => name.push(character.to_ascii_lowercase()),
                _ if !name.ends_with(' ') => name.push(' '),
                _ => {}
            }
        }
        let name = name.trim();
        let element = name.strip_suffix(" array");
        Self {
            is_array: is_array || element.is_some(),
            name: element.unwrap_or(name).to_owned(),
        }
    }
}

/// The server's spelling of a type that SQL has keywords for. `name` is in lower case.
fn spell_built_in(name: &str) -> Option<String> {
    match name.strip_prefix("national ").unwrap_or(name) {
        "nchar" => built_in_type("char"),
        "char varying" | "nchar varying" => built_in_type("varchar"),
        name if PHRASES.contains(&name) => Some(name.to_owned()),
        name if name.starts_with("interval ") => Some("interval".to_owned()),
        name => built_in_type(name),
    }
}
