//! What can go wrong in setting a simulator up.

/// A failure to start a simulator, or to change its state directly.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text names no simulated version.
    #[error("unknown Juju version {0:?}: use 2.9, 3.6, 4.0 or jaas")]
    Version(String),
    /// The seed is malformed or contradicts itself.
    #[error("invalid seed: {0}")]
    Seed(String),
    /// The user, object or level does not exist.
    #[error("cannot set access: {0}")]
    Access(String),
    /// The object cannot be created, destroyed or taken down.
    #[error("cannot change the estate: {0}")]
    Estate(String),
    /// The user does not exist, or the client's files cannot be read or written.
    #[error("cannot save a login: {0}")]
    Login(String),
    /// The certificates could not be made.
    #[error("cannot make certificates: {0}")]
    Certificate(#[from] rcgen::Error),
    /// The TLS library refused its configuration.
    #[error("cannot configure TLS: {0}")]
    Tls(#[from] rustls::Error),
    /// The port could not be opened, or the server's thread started.
    #[error("cannot listen: {0}")]
    Listen(#[from] std::io::Error),
}
