//! YAML as a tree with spans. Scalars stay text, so that `no` and `007` can be names.

mod budget;
mod parse;
mod read;

use std::sync::Arc;

use compact_str::CompactString;

pub(crate) use self::budget::{Budget, weight_of_length, weight_of_scalar};
#[cfg(test)]
pub(crate) use self::parse::parse;
pub(crate) use self::parse::{parse_documents, parse_one};
pub use self::read::Fields;
use crate::source::Span;

/// A value in a policy. Its readers report a wrong shape and go on, so that one run finds every mistake.
#[derive(Clone, Debug)]
pub struct Node {
    pub(crate) span: Span,
    pub(crate) value: Value,
}

/// Collections are shared, so that an alias costs nothing until it is read.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Empty,
    Text(CompactString),
    List(Arc<[Node]>),
    Map(Arc<[Entry]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: CompactString,
    pub span: Span,
    pub node: Node,
}
