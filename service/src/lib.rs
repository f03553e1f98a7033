//! What the programs `regrant` and `regrant-operator` share.

pub mod backends;
