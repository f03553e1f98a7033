//! The binary, run as people and pipelines run it.
