//! The declaration of a policy key.

use std::fmt;

/// A key of a policy: its name, the type of its value, and what it means.
///
/// Declare it once, and read it through [`Fields`](super::Fields). That is all it takes for the
/// loader to accept the key, for a typo to be offered it, and for the JSON Schema to list it.
///
/// ```
/// use regrant_core::backend::{Fields, Key};
///
/// const HOST: Key = Key::text("host", "The server's address.");
/// const SPACES: Key = Key::map("spaces", "Who has access to it.").by_name("Spaces by name.");
/// const READERS: Key = Key::texts("readers", "Those who may read its pages.");
///
/// fn read(target: &mut Fields<'_>) {
///     let host = target.text(HOST);
///     for (name, node) in target.entries(SPACES) {
///         let mut space = node.fields("a space", target.problems());
///         let readers = space.texts(READERS);
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub(super) name: &'static str,
    pub(super) value_type: ValueType,
    pub(super) description: &'static str,
    /// Set if the key holds a map from the user's own names to such values. It describes that map.
    pub(super) by_name: Option<&'static str>,
}

/// What may be written under a key. It guides an editor, while the key's reader stays the judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueType {
    Text,
    /// A list of scalars, for which one will do.
    Texts,
    Flag,
    /// A flag, or else this word.
    FlagOr(&'static str),
    /// One of these words.
    Word(&'static [&'static str]),
    /// This number and no other.
    Constant(u32),
    /// A map with fixed keys.
    Map,
    /// The same, or no value at all.
    MapOrNothing,
    /// A list of scalars, or else one map with fixed keys.
    TextsOrMap,
    /// A list of maps, for which one will do. The schema defines an item once, under this name.
    Maps(&'static str),
    /// The same, where an item may also be a scalar.
    MapsOrTexts(&'static str),
    /// Any value, under any key that has this prefix.
    AnyWithPrefix(&'static str),
}

impl Key {
    pub(crate) const fn new(
        name: &'static str,
        value_type: ValueType,
        description: &'static str,
    ) -> Self {
        Self {
            name,
            value_type,
            description,
            by_name: None,
        }
    }

    /// A key with one value.
    pub const fn text(name: &'static str, description: &'static str) -> Self {
        Self::new(name, ValueType::Text, description)
    }

    /// A key with a list of values, for which one will do.
    pub const fn texts(name: &'static str, description: &'static str) -> Self {
        Self::new(name, ValueType::Texts, description)
    }

    /// A key that is true or false.
    pub const fn flag(name: &'static str, description: &'static str) -> Self {
        Self::new(name, ValueType::Flag, description)
    }

    /// A key with a map, whose own keys are those that its reader asks for.
    pub const fn map(name: &'static str, description: &'static str) -> Self {
        Self::new(name, ValueType::Map, description)
    }

    /// Like [`Key::map`], where no value at all is as good as an empty map.
    pub const fn map_or_nothing(name: &'static str, description: &'static str) -> Self {
        Self::new(name, ValueType::MapOrNothing, description)
    }

    /// A key with a list of maps, for which one will do. The schema calls an item `item_name`.
    pub const fn maps(
        name: &'static str,
        item_name: &'static str,
        description: &'static str,
    ) -> Self {
        Self::new(name, ValueType::Maps(item_name), description)
    }

    /// Like [`Key::maps`], where an item may also be a single value.
    pub const fn maps_or_texts(
        name: &'static str,
        item_name: &'static str,
        description: &'static str,
    ) -> Self {
        Self::new(name, ValueType::MapsOrTexts(item_name), description)
    }

    /// Makes the key hold a map from the user's own names to such values. The first description
    /// is then that of one value, and this one that of the whole map.
    pub const fn by_name(mut self, description: &'static str) -> Self {
        self.by_name = Some(description);
        self
    }

    /// The key as a policy writes it.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// Whether reading the key as `value_type` agrees with its declaration.
    pub(super) fn is_read_as(&self, value_type: ValueType) -> bool {
        self.by_name.is_none() && self.value_type == value_type
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}
