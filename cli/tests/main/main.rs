//! The binary, run as people and pipelines run it.
#![cfg(test)]

mod adopt;
mod cases;
mod company;
mod estate;
mod layers;
mod manual;
mod postgres;
mod project;
mod review;
mod schema;
mod simulated;
mod snapshot_files;
mod usage;
mod walkthrough;
mod watch;
