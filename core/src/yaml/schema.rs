//! The JSON Schema of a policy, which lets an editor complete and check it.
//!
//! No list of keys is kept for the schema. It is worked out by running the loader on small sample
//! policies, in each of which one map is a [`Probe`]:
//!
//! | Sample | The probe is asked for |
//! |---|---|
//! | `PROBE` | `version`, `postgres`, `people`, ... |
//! | `{ postgres: { sample: PROBE } }` | `url`, `scope`, `roles`, ... |
//! | `{ postgres: { sample: { scope: PROBE } } }` | `databases`, `schemas`, ... |
//!
//! Each [`Key`] that is asked for gives its own type and description, and one that holds maps
//! leads to a further sample. So the schema has exactly the keys that the loader reads.
//!
//! A schema cannot be derived from Rust types, as `schemars` does it: which keys a rule has, and
//! which privileges, comes from a backend's vocabulary at run time.

use std::mem;
use std::sync::Arc;

use serde_json::{Map, Value as Json, json};

use super::probe::{AskedKeys, Probe};
use super::{Entry, Key, Node, Value, ValueType, WordList};
use crate::source::Span;

/// A name that YAML reads as a number or a boolean is still a name.
const SCALARS: [&str; 3] = ["string", "number", "boolean"];
const BOOLEAN_WORDS: [&str; 6] = ["true", "false", "yes", "no", "on", "off"];
/// Stands for a name of the user's own, such as a target's.
const SAMPLE_NAME: &str = "sample";
/// Maps below this depth may hold anything, so that a reader that calls itself has a schema too.
const DEEPEST_MAP: usize = 8;

/// The JSON Schema (draft 7) of the documents that `read` reads.
pub(crate) fn json_schema(title: &str, read: &dyn Fn(&Node)) -> Json {
    let mut builder = SchemaBuilder {
        read,
        path: Vec::new(),
        definitions: Map::new(),
    };
    let mut schema =
        json!({ "$schema": "http://json-schema.org/draft-07/schema#", "title": title });
    if let Json::Object(root) = builder.map_schema() {
        for (keyword, value) in root {
            schema[keyword] = value;
        }
    }
    schema["definitions"] = Json::Object(builder.definitions);
    schema
}

struct SchemaBuilder<'a> {
    read: &'a dyn Fn(&Node),
    /// The keys that lead from the root to the value that is being described.
    path: Vec<Key>,
    definitions: Map<String, Json>,
}

impl SchemaBuilder<'_> {
    /// Runs the reader on a sample with a probe at the end of the path.
    fn probe(&self) -> AskedKeys {
        let probe = Arc::new(Probe::default());
        let mut sample = sample_node(Value::Probe(probe.clone()));
        for key in self.path.iter().rev() {
            if key.by_name.is_some() {
                sample = sample_map(SAMPLE_NAME, sample);
            }
            sample = sample_map(key.name, sample);
        }
        (self.read)(&sample);
        mem::take(&mut *probe.asked())
    }

    /// The schema of the map at the end of the path.
    fn map_schema(&mut self) -> Json {
        let asked = self.probe();
        if asked.keys.is_empty() || self.path.len() > DEEPEST_MAP {
            return json!({ "type": "object" });
        }
        let mut schema =
            json!({ "type": "object", "properties": {}, "additionalProperties": false });
        if let Some(description) = asked.description {
            schema["description"] = json!(description);
        }
        for key in asked.keys {
            let key_schema = self.key_schema(key);
            match key.value_type {
                ValueType::AnyWithPrefix(prefix) => {
                    schema["patternProperties"][format!("^{prefix}")] = key_schema
                }
                _ => schema["properties"][key.name] = key_schema,
            }
        }
        for list in asked.word_lists {
            let list_schema = self.word_list_schema(&list);
            let owner = match list.beside {
                Some(other) => &mut schema["dependencies"][other.name],
                None => &mut schema,
            };
            owner["properties"][list.key.name] = list_schema;
        }
        // Only a list's item is sure to be whole. Another map may get its other keys from a file
        // that is included.
        if !asked.required.is_empty() && self.is_in_list() {
            schema["required"] = json!(asked.required);
        }
        schema
    }

    fn is_in_list(&self) -> bool {
        let value_type = self.path.last().map(|key| key.value_type);
        matches!(
            value_type,
            Some(ValueType::Maps(_) | ValueType::MapsOrTexts(_))
        )
    }

    fn key_schema(&mut self, key: Key) -> Json {
        self.path.push(key);
        let mut schema = self.value_schema(key.value_type);
        self.path.pop();
        if schema.get("description").is_none() {
            schema["description"] = json!(key.description);
        }
        match key.by_name {
            Some(description) => {
                json!({
                    "type": "object",
                    "additionalProperties": schema,
                    "description": description,
                })
            }
            None => schema,
        }
    }

    fn value_schema(&mut self, value_type: ValueType) -> Json {
        match value_type {
            ValueType::Text => json!({ "type": SCALARS }),
            ValueType::Texts => {
                json!({ "type": scalars_or("array"), "items": { "type": SCALARS } })
            }
            ValueType::Flag => {
                json!({ "anyOf": [{ "type": "boolean" }, any_spelling(&BOOLEAN_WORDS)] })
            }
            ValueType::FlagOr(word) => {
                let words = [&[word][..], &BOOLEAN_WORDS].concat();
                json!({ "anyOf": [{ "enum": [true, false, word] }, any_spelling(&words)] })
            }
            ValueType::Word(words) => one_word_of(words),
            ValueType::Constant(number) => json!({ "enum": [number, number.to_string()] }),
            ValueType::Map => self.map_schema(),
            ValueType::MapOrNothing => {
                let mut schema = self.map_schema();
                schema["type"] = json!(["object", "null"]);
                schema
            }
            ValueType::TextsOrMap => {
                let mut schema = self.map_schema();
                schema["type"] = json!([&scalars_or("array")[..], &["object"]].concat());
                schema["items"] = json!({ "type": SCALARS });
                schema
            }
            ValueType::Maps(name) => {
                let item = self.map_schema();
                self.one_or_list(name, item)
            }
            ValueType::MapsOrTexts(name) => {
                let mut item = self.map_schema();
                item["type"] = json!(scalars_or("object"));
                self.one_or_list(name, item)
            }
            ValueType::AnyWithPrefix(_) => json!({}),
        }
    }

    fn word_list_schema(&mut self, list: &WordList) -> Json {
        let word = if list.is_open {
            json!({ "anyOf": [{ "enum": list.words }, { "type": "string" }] })
        } else {
            one_word_of(&list.words)
        };
        let mut schema = self.one_or_list(&list.definition, word);
        schema["description"] = json!(list.description);
        schema
    }

    /// One `item`, or a list of them. The item is defined once, as in `postgres-grant`.
    fn one_or_list(&mut self, name: &str, item: Json) -> Json {
        let definition = match self.path.first() {
            Some(system) => format!("{system}-{name}"),
            None => name.to_owned(),
        };
        let reference = json!({ "$ref": format!("#/definitions/{definition}") });
        self.definitions.insert(definition, item);
        json!({ "anyOf": [reference, { "type": "array", "items": reference }] })
    }
}

fn sample_node(value: Value) -> Node {
    Node {
        span: Span::start_of_file(0),
        value,
    }
}

fn sample_map(key: &str, node: Node) -> Node {
    let entry = Entry {
        key: key.into(),
        span: node.span,
        node,
    };
    sample_node(Value::Map(Arc::new([entry])))
}

fn scalars_or(other_type: &'static str) -> Vec<&'static str> {
    [&SCALARS[..], &[other_type]].concat()
}

/// An editor offers the `words` as they are, and accepts them in any spelling.
fn one_word_of(words: &[&str]) -> Json {
    json!({ "anyOf": [{ "enum": words }, any_spelling(words)] })
}

/// Any of `words`, in any letter case and with `_` or `-` for a space. JSON Schema's patterns have
/// no flag for ignoring case, so `on` becomes `[oO][nN]`. A variable may turn out to be any word.
fn any_spelling(words: &[&str]) -> Json {
    let mut patterns = Vec::new();
    for word in words {
        let mut pattern = String::new();
        for letter in word.chars() {
            match letter {
                ' ' | '_' | '-' => pattern.push_str("[ _-]+"),
                _ => pattern.extend(['[', letter, letter.to_ascii_uppercase(), ']']),
            }
        }
        patterns.push(pattern);
    }
    json!({ "type": "string", "pattern": format!(r"^({})$|\$\{{", patterns.join("|")) })
}
