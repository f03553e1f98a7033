//! The JSON Schema of a policy, which lets an editor complete and check it.

use serde_json::{Map, Value, json};

/// What may be written at one place in a policy. The loader stays the judge: a shape only guides an editor.
#[derive(Clone, Debug)]
pub struct Shape {
    schema: Value,
    /// What `schema` refers to by name.
    definitions: Map<String, Value>,
}

/// A name that YAML reads as a number or a boolean is still a name.
const SCALARS: [&str; 3] = ["string", "number", "boolean"];

impl Shape {
    /// One value.
    pub fn text(description: &str) -> Self {
        Self::new(json!({ "type": SCALARS })).described(description)
    }

    /// A list of values, for which one will do.
    pub fn texts(description: &str) -> Self {
        let types = [&SCALARS[..], &["array"]].concat();
        Self::new(json!({ "type": types, "items": { "type": SCALARS } })).described(description)
    }

    /// True or false.
    pub fn flag(description: &str) -> Self {
        let words =
            Self::words(["true", "false", "yes", "no", "on", "off"]).schema["anyOf"][1].take();
        Self::new(json!({ "anyOf": [{ "type": "boolean" }, words] })).described(description)
    }

    /// A map with no keys but those that [`Shape::key`] adds.
    pub fn map(description: &str) -> Self {
        Self::new(json!({ "type": "object", "properties": {}, "additionalProperties": false }))
            .described(description)
    }

    /// A map from the user's own names to values of this shape.
    pub fn by_name(self, description: &str) -> Self {
        self.edit(|each| json!({ "type": "object", "additionalProperties": each }))
            .described(description)
    }

    /// Adds a key to a map.
    pub fn key(self, key: &str, value: Self) -> Self {
        self.with(&["properties", key], value)
    }

    pub(crate) fn new(schema: Value) -> Self {
        Self {
            schema,
            definitions: Map::new(),
        }
    }

    /// One of `words`, which are offered as they are, and accepted in any letter case and with `_` or `-` for a space.
    pub(crate) fn words<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        let words: Vec<_> = words.into_iter().collect();
        let letter = |letter: char| match letter {
            ' ' | '_' | '-' => "[ _-]+".to_owned(),
            _ => format!("[{letter}{}]", letter.to_ascii_uppercase()),
        };
        let spellings: Vec<String> = words
            .iter()
            .map(|word| word.chars().map(letter).collect())
            .collect();
        let pattern = format!("^({})$", spellings.join("|"));
        Self::new(json!({ "anyOf": [{ "enum": words }, { "type": "string", "pattern": pattern }] }))
    }

    /// This shape, or a list of it. It is written out once, under `name`.
    pub(crate) fn or_list(self, name: &str) -> Self {
        self.defined_as(name)
            .edit(|one| json!({ "anyOf": [one, { "type": "array", "items": one }] }))
    }

    pub(crate) fn defined_as(mut self, name: &str) -> Self {
        let reference = json!({ "$ref": format!("#/definitions/{name}") });
        self.definitions.insert(
            name.to_owned(),
            std::mem::replace(&mut self.schema, reference),
        );
        self
    }

    pub(crate) fn described(self, description: &str) -> Self {
        self.with(&["description"], Self::new(json!(description)))
    }

    /// Puts `value` at `path` within the schema.
    pub(crate) fn with(mut self, path: &[&str], value: Self) -> Self {
        *path
            .iter()
            .fold(&mut self.schema, |within, &step| &mut within[step]) = value.schema;
        self.definitions.extend(value.definitions);
        self
    }

    pub(crate) fn edit(self, edit: impl FnOnce(Value) -> Value) -> Self {
        Self {
            schema: edit(self.schema),
            ..self
        }
    }
}
