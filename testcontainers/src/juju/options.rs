//! How a simulator is configured.

use std::time::Duration;

use super::{SERVER_NAME, Version};

/// Settings for [`Simulator::start`](super::Simulator::start). The default is Juju 3.6 on a free
/// port, with a small estate and no latency.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(super) port: u16,
    pub(super) version: Version,
    pub(super) latency: Duration,
    pub(super) seed: Option<String>,
    pub(super) ping_deadline: Option<Duration>,
    certificate_name: Option<String>,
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

    /// Makes this host name or IP address the only one in the server's certificate.
    #[must_use]
    pub fn certificate_name(self, name: impl Into<String>) -> Self {
        Self {
            certificate_name: Some(name.into()),
            ..self
        }
    }

    /// The names in the server's certificate. Juju lists no address, so a client that verifies the
    /// one it dialled fails. JAAS lists nothing else.
    pub(super) fn certificate_names(&self) -> Vec<String> {
        match &self.certificate_name {
            Some(name) => vec![name.clone()],
            None if self.version == Version::Jaas => vec!["127.0.0.1".into(), "localhost".into()],
            None => vec![SERVER_NAME.into()],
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
