//! The examples' tests, in one binary so that they are linked once.
#![cfg(test)]

mod postgres;
mod wiki;
