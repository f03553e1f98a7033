//! What a backend is handed to convert: another tool's resources or spec.

mod resource;
mod value;

use serde_json::Value;

pub use self::resource::Resource;
pub(crate) use self::resource::{ConvertedCount, ResourceHeading};
pub use self::value::ForeignValue;

/// What a backend is asked to convert. It leaves the draft empty if none of it is its own.
#[non_exhaustive]
pub enum Foreign<'a> {
    /// The resources of one provider configuration.
    Resources(&'a [Resource]),
    /// One import ID.
    Id(&'a str),
    /// A tool's name and its spec.
    Spec(&'a str, ForeignValue<'a>),
    /// A tool's name, and the documents of a file that has several, as one for Kubernetes may.
    Documents(&'a str, &'a [Value]),
}
