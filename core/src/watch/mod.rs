//! Keeping a policy applied: the loop behind `regrant watch` and the operator.
//!
//! A [`Watch`] asks its [`Host`] what to do, loads the policy again for each run, and tells the host
//! what came of it. It listens on no port and prints nothing. It holds no connection between runs.
//!
//! ```no_run
//! use regrant_core::backend::Backend;
//! use regrant_core::watch::{Assignment, Host, Mode, PolicySource, Report, Watch};
//! use regrant_core::{Loader, Options, Stop};
//!
//! struct Printer;
//!
//! impl Host for Printer {
//!     fn assignment(&self) -> Assignment {
//!         let policy = PolicySource::File("regrant.yaml".into());
//!         let mut assignment = Assignment::new(policy, Options::default());
//!         assignment.mode = Mode::Apply;
//!         assignment
//!     }
//!
//!     fn report(&self, _: &Assignment, report: Report<'_>) {
//!         if let Report::Ran(run) = report {
//!             println!("{}: {}", run.target, run.verdict.name());
//!         }
//!     }
//! }
//!
//! async fn keep_applied(postgres: &dyn Backend, stop: &Stop) {
//!     Watch::new(Loader::new(&[postgres])).run(&Printer, stop).await;
//! }
//! ```
//!
//! Each target has one job at a time, of two kinds. A *whole run* plans the policy, and applies it
//! if the [`Mode`] allows. A *deadline job* ends what has expired and the requests that are over,
//! and depends on no other rule. It goes first, and cuts short a whole run that is still reading.

// What a program sees.
mod host;
mod report;
mod request;
mod waker;

// When to do what.
mod backoff;
mod fleet;
mod reload;
mod scheduler;
mod tracker;

// The jobs.
mod admission;
mod deadlines;
mod digest;
mod job;
mod passwords;
mod round;
mod screening;
mod whole;

pub use self::fleet::Fleet;
pub use self::host::{Assignment, Host, Mode, PolicySource};
pub use self::report::{RemovalRun, Report, Run, Verdict};
pub use self::request::{Grant, Request, RequestState, RequestStatus};
pub use self::scheduler::Watch;
pub use self::waker::Waker;
pub use crate::timetable::parse_duration;
