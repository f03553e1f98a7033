//! The binary, run as people and pipelines run it.

mod postgres;
mod project;
mod schema;
mod usage;
