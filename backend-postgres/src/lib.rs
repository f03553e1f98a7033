//! The PostgreSQL backend of regrant. Give [`Postgres`] to [`regrant_core::Policy::load`].

mod apply;
mod attributes;
mod connect;
mod convert;
mod facts;
mod import;
mod kinds;
mod names;
mod password;
mod providers;
mod read;
mod script;
mod section;
mod session;
mod shape;
mod wanted;

use std::sync::Arc;

use regrant_core::Result;
use regrant_core::backend::{Backend, Draft, Foreign, Reading, Section, Shape, Target};

/// PostgreSQL 13 and later, under the policy key `postgres`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Postgres;

impl Backend for Postgres {
    fn key(&self) -> &'static str {
        "postgres"
    }

    fn target(&self, section: Section<'_>) -> Arc<dyn Target> {
        Arc::new(section::Server::read(section))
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
