//! A throw-away real PostgreSQL server.
//!
//! ```
//! use regrant_testcontainers::postgres::Server;
//!
//! let server = Server::start()?;
//! let script = "CREATE DATABASE shop;\n\\c shop\nSELECT current_database(), 1;";
//! let rows = server.psql("postgres", script)?;
//! assert_eq!(rows, "shop|1");
//! # Ok::<(), regrant_testcontainers::postgres::Error>(())
//! ```
//!
//! The server comes from the first of these that applies:
//!
//! 1. the folder of server binaries that `REGRANT_TEST_PG_BIN` names;
//! 2. the image that `REGRANT_TEST_IMAGE` names;
//! 3. the official `postgres` image, if a Docker engine answers and has it;
//! 4. the newest server binaries that are installed;
//! 5. the official image, which the engine then pulls.

mod container;
mod error;
mod host;
mod local;
mod options;
mod server;
mod source;

pub use error::Error;
pub use options::Options;
pub use server::Server;

/// The superuser that every server starts with.
pub const ADMIN: &str = "postgres";
/// The password of [`ADMIN`].
pub const PASSWORD: &str = "regrant-test";
