//! What the controller knows about one connection.

use super::wire::ApiError;
use crate::juju::Version;
use crate::juju::version::Facade;

/// What a 2.9 controller lets a client of another major version call.
const ALWAYS_COMPATIBLE: [&str; 4] = ["Ping", "UserInfo", "ListModels", "ModelInfo"];

/// The endpoint that a client dialled.
#[derive(Default)]
pub(in crate::juju) enum Scope {
    #[default]
    Controller,
    Model {
        uuid: String,
    },
}

/// One connection's endpoint and login.
#[derive(Default)]
pub(in crate::juju) struct Session {
    pub scope: Scope,
    /// Whether the handshake had `X-Juju-ClientVersion`.
    pub has_version_header: bool,
    pub(super) user: Option<String>,
    pub(super) is_incompatible: bool,
}

impl Session {
    pub fn is_logged_in(&self) -> bool {
        self.user.is_some()
    }

    /// The user on whose behalf `method` may run.
    pub(super) fn caller(&self, method: &str) -> Result<&str, ApiError> {
        if self.is_incompatible && !ALWAYS_COMPATIBLE.contains(&method) {
            return Err(ApiError::new(
                "incompatible client",
                "client version is incompatible with this controller",
            ));
        }
        self.user
            .as_deref()
            .ok_or_else(|| ApiError::new("unauthorized access", "not logged in"))
    }

    /// The facades of this connection's endpoint.
    pub(super) fn facades(&self, version: Version) -> Vec<Facade> {
        match self.scope {
            Scope::Controller => version.facades(),
            Scope::Model { .. } => version.model_facades(),
        }
    }

    /// Fails unless this connection's endpoint serves that version of a facade.
    pub(super) fn check_facade(
        &self,
        version: Version,
        name: &str,
        facade_version: u64,
    ) -> Result<(), ApiError> {
        let is_among = |facades: Vec<Facade>| {
            facades
                .iter()
                .any(|facade| facade.name == name && facade.versions.contains(&facade_version))
        };
        if is_among(self.facades(version)) {
            return Ok(());
        }
        if is_among(version.facades()) || is_among(version.model_facades()) {
            let kind = match self.scope {
                Scope::Controller => "controller",
                Scope::Model { .. } => "model",
            };
            let message = format!("facade {name:?} not supported for {kind} API connection");
            return Err(ApiError::new("not supported", message));
        }
        let message = format!("unknown version {facade_version} for facade type {name:?}");
        Err(ApiError::new("not implemented", message))
    }
}
