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

mod apply;
mod authority;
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

use std::sync::Arc;

use regrant_core::Result;
use regrant_core::backend::{Backend, Draft, Foreign, Reading, Section, Shape, Target};

/// The backend for the targets under a policy's `snowflake` key.
#[derive(Clone, Copy, Debug, Default)]
pub struct Snowflake;

impl Backend for Snowflake {
    fn key(&self) -> &'static str {
        "snowflake"
    }

    fn target(&self, section: Section<'_>) -> Arc<dyn Target> {
        Arc::new(section::read(section))
    }

    fn shape(&self) -> Shape {
        shape::target(self.key())
    }

    fn import(&self, reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
        import::write(reading, draft)
    }

    fn convert(&self, foreign: &Foreign<'_>, draft: &mut Draft) -> Result<()> {
        convert::write(foreign, draft)
    }
}
