//! How a simulator is configured.

use std::time::Duration;

use super::Version;

/// Settings for [`Simulator::start`](super::Simulator::start). The default is Juju 3.6 on a free
/// port, with a small estate and no latency.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(super) port: u16,
    pub(super) version: Version,
    pub(super) latency: Duration,
    pub(super) seed: Option<String>,
    pub(super) ping_deadline: Option<Duration>,
}

impl Options {
    /// The loopback port to listen on; 0 picks a free one.
    #[must_use]
    pub fn port(self, port: u16) -> Self {
        Self { port, ..self }
    }

    /// The kind of controller to simulate.
    #[must_use]
    pub fn version(self, version: Version) -> Self {
        Self { version, ..self }
    }

    /// How long each reply is held back. Requests in flight wait side by side.
    #[must_use]
    pub fn latency(self, latency: Duration) -> Self {
        Self { latency, ..self }
    }

    /// The estate to start with, as YAML text, in place of the default one.
    #[must_use]
    pub fn seed(self, yaml: impl Into<String>) -> Self {
        Self {
            seed: Some(yaml.into()),
            ..self
        }
    }

    /// Closes a connection this long after its last `Ping`. The default is 90 s for JAAS, and never
    /// for Juju.
    #[must_use]
    pub fn ping_deadline(self, deadline: Duration) -> Self {
        Self {
            ping_deadline: Some(deadline),
            ..self
        }
    }
}
