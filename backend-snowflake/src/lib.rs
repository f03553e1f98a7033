//! regrant's backend for Snowflake.
//!
//! It is tested against a simulator, and has never been tried on a live account.
//!
//! ```
//! use regrant_core::Policy;
//! use regrant_snowflake::Snowflake;
//!
//! let text = r#"
//! version: 1
//! snowflake:
//!   warehouse:
//!     connection: prod
//!     roles: { ci: { members: [sysadmin] } }
//!     grants:
//!       - { to: ci, privileges: [usage], procedures: ["tools.admin.create_db(string)"] }
//! "#;
//! let policy = Policy::parse("regrant.yaml", text, &[&Snowflake])?;
//! assert_eq!(policy.targets().collect::<Vec<_>>(), ["warehouse"]);
//! # Ok::<(), regrant_core::Error>(())
//! ```
#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

// The modules form layers. From the ground up:
//
// - `kinds`, `names`, `users`, `catalog`, `facts`, `built_in`, `grantable` and `authority` say what
//   an account is made of.
// - `connect` logs in and sends statements, and `section` reads a target's part of the policy.
// - `steps` are the statements that change an account, and `self_grants` says who could run which
//   for their own gain.
// - `read` turns an account into a state and its facts. `definition` finds the names in a view.
// - `resolve` says what is wanted, and `script` turns changes into `steps`. Neither does I/O.
// - `apply` runs the steps and reads back, and `session` offers all of this to the core.
mod apply;
mod authority;
mod built_in;
mod catalog;
mod connect;
mod convert;
mod definition;
mod facts;
mod grantable;
mod import;
mod kinds;
mod names;
mod read;
mod resolve;
mod script;
mod section;
mod self_grants;
mod session;
mod steps;
mod users;

use regrant_core::Result;
use regrant_core::backend::{AnyTarget, Backend, Draft, Foreign, Section};

/// The backend for the targets under a policy's `snowflake` key.
#[derive(Clone, Copy, Debug, Default)]
pub struct Snowflake;

impl Backend for Snowflake {
    fn key(&self) -> &'static str {
        "snowflake"
    }

    fn target(&self, section: Section<'_>) -> AnyTarget {
        AnyTarget::new(section::read(section))
    }

    fn default_target(&self) -> Option<AnyTarget> {
        Some(AnyTarget::new(section::blank()))
    }

    fn convert(&self, foreign: &Foreign<'_>, draft: &mut Draft) -> Result<()> {
        convert::write(foreign, draft)
    }
}
