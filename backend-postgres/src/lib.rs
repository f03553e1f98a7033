//! The PostgreSQL backend of regrant. Give [`Postgres`] to [`regrant_core::Policy::load`].
//!
//! ```
//! use regrant_core::Policy;
//! use regrant_postgres::Postgres;
//!
//! let text = "
//! version: 1
//! postgres:
//!   app:
//!     roles:
//!       reporting:
//!     grants:
//!       - { to: reporting, profile: read, schemas: [sales] }
//! ";
//! let policy = Policy::parse("regrant.yaml", text.to_owned(), &[&Postgres])?;
//! # Ok::<(), regrant_core::Error>(())
//! ```
#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

// The modules form layers, and none uses one from further down this list:
//
// - `kinds`, `names`, `attributes`, `password` and `providers` are what PostgreSQL calls things.
// - `connect` logs in, and `facts` is what a read finds besides the core's state.
// - `section` reads a target's keys in the policy.
// - `read` turns the catalogs into a snapshot.
// - `resolve` resolves the policy against a snapshot, and `script` turns the changes into steps.
//   `import` and `convert` write policies. None of these talks to a server.
// - `apply` runs the steps.
// - `session` and `target` give all this to the core.

mod apply;
mod attributes;
mod connect;
mod convert;
mod facts;
mod import;
mod kinds;
mod names;
mod password;
mod powers;
mod providers;
mod read;
mod resolve;
mod role_settings;
mod script;
mod section;
mod session;
mod target;

use regrant_core::Result;
use regrant_core::backend::{AnyTarget, Backend, Draft, Foreign, Section};

/// PostgreSQL 13 and later, under the policy key `postgres`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Postgres;

impl Backend for Postgres {
    fn key(&self) -> &'static str {
        "postgres"
    }

    fn target(&self, section: Section<'_>) -> AnyTarget {
        AnyTarget::new(section::Server::read(section))
    }

    fn default_target(&self) -> Option<AnyTarget> {
        Some(AnyTarget::new(section::Server::from_usual_variables()))
    }

    fn convert(&self, foreign: &Foreign<'_>, draft: &mut Draft) -> Result<()> {
        convert::write(foreign, draft)
    }
}
