//! YAML as a tree with spans, the keys that a policy may have, and their JSON Schema.
//!
//! Scalars stay text, so that `no` and `007` can be names. A reader takes a map's values through
//! [`Fields`], by [`Key`]s that it declares. The keys that it asks for are the only list of them:
//! any other key is reported as unknown, and [`json_schema`] finds out the same list.

mod advice;
mod budget;
mod fields;
mod flow;
mod key;
mod node;
mod parse;
mod probe;
mod schema;

pub(crate) use self::budget::{Budget, weight_of_json, weight_of_length, weight_of_scalar};
pub use self::fields::Fields;
pub(crate) use self::flow::{escape, flow, scalar};
pub use self::key::Key;
pub(crate) use self::key::ValueType;
pub use self::node::Node;
pub(crate) use self::node::{Entry, Value, parse_boolean};
pub(crate) use self::parse::{parse_documents, parse_one};
pub(crate) use self::probe::WordList;
pub(crate) use self::schema::json_schema;
