//! The policy loader, grant model, diff and run loop behind regrant.
//!
//! Load a [`Policy`] with the backends that it may use, call [`Policy::plan`], look at the [`Plan`], and call
//! [`Plan::apply`]. Nothing here prints or exits. To add a system, see [`backend`].

mod access;
pub mod backend;
mod control;
mod convert;
mod diff;
mod draft;
mod drafted;
mod environment;
mod error;
mod foreign;
mod import;
mod likeness;
mod model;
mod options;
mod plan;
mod policy;
mod problems;
mod resolve;
mod rules;
mod run;
mod source;
mod text_file;
#[cfg(feature = "views")]
pub mod views;
mod wanted;
mod words;
#[allow(dead_code, unused_imports)]
mod yaml;

pub use crate::access::{Access, Answer, Review, Violation};
pub use crate::control::Control;
pub use crate::convert::{Original, convert};
pub use crate::drafted::Drafted;
pub use crate::environment::Environment;
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::import::import;
pub use crate::options::{Event, Options, Removal, Stop};
pub use crate::plan::{Hazard, Item, Operation, Plan, SavedPlan, TargetPlan, Totals, Unmanaged};
pub use crate::policy::Policy;
pub use crate::run::{Consent, Record, Status, TargetRecord};
