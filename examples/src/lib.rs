//! A fourth backend, written against regrant's public API alone.

pub mod minisql;
