//! regrant's backend for Juju 2.9 to 4.0 and JAAS: access to offers, models, clouds and the controller.
//!
//! It has been run against a simulator, and never against a live controller. `docs/juju.md` has the policy's keys.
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

mod applier;
mod apply;
mod connect;
mod convert;
mod import;
mod kinds;
mod names;
mod read;
mod script;
mod section;
mod session;
mod shape;
mod wanted;

use std::sync::Arc;

use regrant_core::Result;
use regrant_core::backend::{Backend, Draft, Foreign, Reading, Section, Shape, Target};

/// How many examples a message gives.
const SHOWN: usize = 5;

/// The backend for a policy's `juju` targets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Juju;

impl Backend for Juju {
    fn key(&self) -> &'static str {
        "juju"
    }

    fn target(&self, section: Section<'_>) -> Arc<dyn Target> {
        Arc::new(session::Controller(Arc::new(section::Rules::read(section))))
    }

    fn shape(&self) -> Shape {
        shape::target()
    }

    fn import(&self, reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
        import::write(reading, draft)
    }

    fn convert(&self, foreign: &Foreign<'_>, draft: &mut Draft) -> Result<()> {
        convert::write(foreign, draft)
    }
}
