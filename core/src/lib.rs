//! The policy loader, grant model, diff and run loop behind regrant.
//!
//! Load a [`Policy`] with the backends that it may use, call [`Policy::plan`], look at the
//! [`Plan`], and call [`Plan::apply`]. Nothing here prints or exits. To keep a policy
//! applied, see [`watch`], and to add a system, see [`backend`].
//!
//! ```no_run
//! use regrant_core::backend::Backend;
//! use regrant_core::{Consent, Options, Policy};
//!
//! async fn converge(postgres: &dyn Backend) -> regrant_core::Result<()> {
//!     let policy = Policy::load("regrant.yaml", &[postgres])?;
//!     let plan = policy.plan(&Options::default()).await?;
//!     let record = plan.apply(&Consent::default()).await?;
//!     if record.is_incomplete() {
//!         eprintln!("done, but something could not be vouched for");
//!     }
//!     Ok(())
//! }
//! ```
//!
//! Each stage of a run has a [`tracing`] span, within one for its target. Spans and events hold
//! counts and the names of targets, and never a statement or a secret.
#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

// The modules are listed in layers from the ground up, and none uses one of a later layer.
// docs/architecture.md says what each is for.

// Errors and text.
mod control;
mod environment;
mod error;
mod json;
mod likeness;
mod options;
mod problems;
mod secret;
mod source;
mod text_file;
mod words;
mod yaml;

// The model.
mod graph;
mod model;

// What a target's section of the policy says.
mod directory;
mod people;
mod provenance;
mod rules;
mod section;
mod timetable;

// Resolving and diffing.
mod diff;
mod resolve;
mod wanted;

// Who reaches what.
mod access;

// What backends implement, and what they write policies with.
mod adopt;
pub mod backend;
mod draft;
mod foreign;

// A whole policy, its plans, and running them.
mod history;
mod plan;
mod policy;
mod review;
mod run;

// Running a policy again and again.
pub mod watch;

// Writing a policy: from a live system, from another tool's files, or from its own parts.
mod convert;
mod drafted;
mod import;
mod render;

// Plans and answers as people read them.
#[cfg(feature = "views")]
pub mod views;

pub use crate::access::{Access, Violation};
pub use crate::backend::hazard::Hazard;
pub use crate::backend::outcome::Status;
pub use crate::control::Control;
pub use crate::convert::{Original, convert};
pub use crate::drafted::Drafted;
pub use crate::environment::Environment;
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::history::{Diff, DiffTarget};
pub use crate::import::import;
pub use crate::options::{Event, Options, Removal, Stop};
pub use crate::plan::{Item, Operation, TargetPlan, Unmanaged};
pub use crate::policy::{Loader, Policy};
pub use crate::problems::Mistake;
pub use crate::provenance::Source;
pub use crate::review::{Answer, Diagnosis, Explanation, Missing, Review};
pub use crate::run::{
    Consent, Plan, Record, SavedPlan, Snapshots, TargetRecord, TargetResult, Totals,
};
