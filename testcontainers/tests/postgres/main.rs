//! The throw-away PostgreSQL server, from whichever source the environment selects.

#[cfg(test)]
mod server;
