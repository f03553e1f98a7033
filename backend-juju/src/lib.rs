//! regrant's backend for Juju 2.9 to 4.0 and JAAS: access to offers, models, clouds and the
//! controller, local users, and JAAS's groups, roles and backing controllers.
//!
//! It has been run against a simulator, and never against a live controller. `docs/juju.md` has the
//! policy's keys.
//!
//! ```
//! use regrant_core::Policy;
//! use regrant_juju::Juju;
//!
//! let text = "
//! version: 1
//! juju:
//!   ops:
//!     controller: prod
//!     offers:
//!       admin/default.hosted-mysql: { consume: [bob], read: [dave] }
//! ";
//! let policy = Policy::parse("regrant.yaml", text, &[&Juju])?;
//! assert_eq!(policy.targets().collect::<Vec<_>>(), ["ops"]);
//! # Ok::<(), regrant_core::Error>(())
//! ```
#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

// The modules from the ground up. Each uses only those in its own group and the groups before it.

// Juju's words, and what is known about a controller.
mod effective;
mod facts;
mod flavour;
mod kinds;
mod names;
mod self_grants;
mod state;

// Logging in and reading.
mod connect;
mod read;

// From a policy to calls, and from a controller or Terraform to a policy. These do no I/O.
mod convert;
mod import;
mod matching;
mod resolve;
mod script;
mod section;

// Reading for a plan, making the calls, and the traits that the core drives.
mod apply;
mod observe;
mod session;

use regrant_core::Result;
use regrant_core::backend::{AnyTarget, Backend, Draft, Foreign, Section};

use self::session::JujuTarget;

/// How many examples a message gives.
const MAX_EXAMPLES: usize = 5;

/// The backend for a policy's `juju` targets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Juju;

impl Backend for Juju {
    fn key(&self) -> &'static str {
        "juju"
    }

    fn target(&self, section: Section<'_>) -> AnyTarget {
        AnyTarget::new(JujuTarget::new(section))
    }

    fn default_target(&self) -> Option<AnyTarget> {
        Some(AnyTarget::new(JujuTarget::default()))
    }

    fn convert(&self, foreign: &Foreign<'_>, draft: &mut Draft) -> Result<()> {
        convert::write(foreign, draft)
    }
}
