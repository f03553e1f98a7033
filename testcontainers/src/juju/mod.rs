//! A stateful simulator of a Juju controller's WebSocket API, over real TLS on loopback.
//!
//! It models access to offers, models, clouds and the controller in Juju 2.9, 3.6, 4.0 and JAAS,
//! with the quirks that mislead a client. It has never been compared with a live controller.
//! `docs/simulator-juju.md` describes the seed file and the behaviour.
//!
//! ```
//! use regrant_testcontainers::juju::{Object, Options, Simulator, Version};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let simulator = Simulator::start(Options::default().version(Version::V4_0)).await?;
//! let offer = Object::offer("admin/default.hosted-mysql");
//! simulator.set_level("dave", &offer, Some("consume"))?;
//! assert_eq!(simulator.history("dave", &offer), [Some("read"), Some("consume")]);
//! # Ok(())
//! # }
//! ```

mod api;
mod call;
mod client_files;
mod controller;
mod error;
mod faults;
mod level;
mod logins;
mod names;
mod object;
mod options;
mod seed;
mod server;
mod simulator;
mod ssh;
mod store;
mod tags;
mod tls;
mod tuples;
mod version;

pub use call::Call;
pub use error::Error;
pub use faults::Fault;
pub use object::Object;
pub use options::Options;
pub use simulator::Simulator;
pub use store::Relation;
pub use version::Version;

/// The superuser that every controller starts with, and its owner.
pub const ADMIN: &str = "admin";
/// The client id of the administrator's service account that JAAS starts with.
pub const CLIENT_ID: &str = "regrant";
/// The password of every user, and the secret of every service account, unless the seed gives
/// another.
pub const PASSWORD: &str = "regrant-sim";
/// The only name in a Juju controller's certificate. That of JAAS names the host instead.
pub const SERVER_NAME: &str = "juju-apiserver";
