//! A stateful Snowflake account that speaks the drivers' wire protocol on loopback.
//!
//! It is written from Snowflake's documentation and shares no code with the backend that it tests.
//!
//! ```
//! use regrant_testcontainers::snowflake::{Options, Simulator};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let snowflake = Simulator::start(Options::default()).await?;
//! snowflake.execute("CREATE DATABASE sales; CREATE ROLE analyst")?;
//! snowflake.execute("GRANT USAGE ON DATABASE sales TO ROLE analyst")?;
//! assert!(snowflake.has_privilege("analyst", "USAGE", "DATABASE", "sales"));
//! # Ok(())
//! # }
//! ```

mod account;
mod engine;
mod error;
mod fault;
mod judge;
mod key_pair;
mod kinds;
mod options;
mod raw_grant;
mod rows;
mod simulator;
mod sql;
mod wire;

pub use error::SqlError;
pub use fault::{Fault, Trigger};
pub use judge::Judge;
pub use options::Options;
pub use raw_grant::RawGrant;
pub use rows::Rows;
pub use simulator::Simulator;
pub use wire::{Authenticator, Login};
