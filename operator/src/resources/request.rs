//! `AccessRequest`, and its likeness in the reconcile loop.

#![expect(
    clippy::duplicated_attributes,
    reason = "several columns have one type"
)]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResource, ResourceExt};
use regrant_core::watch::{self, RequestState, parse_duration};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Health, Standing, duration_rules, from_kubernetes_time, to_kubernetes_time};

/// Who asks for what. It cannot be changed.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "self == oldSelf",
    "message": "a request cannot be changed: delete it, and make another",
}]))]
#[kube(
    group = "regrant.dev",
    version = "v1alpha1",
    kind = "AccessRequest",
    category = "regrant",
    namespaced,
    status = "RequestStatus",
    doc = "A membership that expires. Deleting it ends the membership early.",
    printcolumn(name = "Person", type_ = "string", json_path = ".spec.person"),
    printcolumn(name = "Role", type_ = "string", json_path = ".spec.role"),
    printcolumn(name = "Policy", type_ = "string", json_path = ".spec.policy"),
    printcolumn(name = "Target", type_ = "string", json_path = ".spec.target"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    // kubectl shows a `date` as an age, which a time to come does not have.
    printcolumn(name = "Expires", type_ = "string", json_path = ".status.expiresAt"),
    printcolumn(
        name = "Age",
        type_ = "date",
        json_path = ".metadata.creationTimestamp"
    ),
    printcolumn(
        name = "Message",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].message",
        priority = "1"
    )
)]
pub struct RequestSpec {
    /// The AccessPolicy, in this namespace.
    #[schemars(
        length(max = 253),
        regex(pattern = r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$")
    )]
    pub policy: String,
    /// The policy's target that has the role.
    #[schemars(length(min = 1, max = 255))]
    pub target: String,
    /// Who asks, as the role's requestable.by or its groups name them.
    #[schemars(length(min = 1, max = 320))]
    pub person: String,
    /// A role that the policy makes requestable.
    #[schemars(length(min = 1, max = 255))]
    pub role: String,
    /// For how long, such as 2h. It runs from the request's creation.
    #[schemars(length(max = 32), extend("x-kubernetes-validations" = duration_rules()))]
    pub duration: String,
    /// Why. It goes into the audit record.
    #[schemars(length(min = 1, max = 1000))]
    pub reason: String,
}

/// What has become of the request.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestStatus {
    /// The metadata.generation that this status is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready, Reconciling and Stalled. Ready is true only in the phase Active.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// Where it is in its life. Ending means that the access may still be there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,
    /// When its time is up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    /// What it was given, and so what is taken back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<Grant>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Eq, Serialize)]
pub enum Phase {
    Waiting,
    Denied,
    Active,
    Ending,
    Ended,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Grant {
    /// What tells the server from any other.
    pub server: String,
    /// The role, as the server has it.
    pub role: String,
    /// The person's account there.
    pub account: String,
}

/// What the operator knows of a request, and wants its status to say.
#[derive(Clone, Debug)]
pub struct Progress {
    pub phase: Phase,
    pub message: String,
    pub grant: Option<watch::Grant>,
}

impl AccessRequest {
    pub fn phase(&self) -> Option<Phase> {
        self.status.as_ref()?.phase
    }

    pub fn stored_grant(&self) -> Option<watch::Grant> {
        let grant = self.status.as_ref()?.grant.clone()?;
        Some(watch::Grant {
            server: grant.server,
            role: grant.role,
            account: grant.account,
        })
    }

    /// The `Err` says why nothing can ever be granted for it.
    ///
    /// Both of its times are the API server's, so that they outlast the operator and nobody who
    /// asks can choose them.
    pub fn to_request(&self) -> Result<watch::Request, String> {
        let created = self.metadata.creation_timestamp.as_ref();
        let deleted = self.metadata.deletion_timestamp.as_ref();
        Ok(watch::Request {
            name: self.name_any(),
            target: self.spec.target.clone(),
            person: self.spec.person.clone(),
            role: self.spec.role.clone(),
            reason: self.spec.reason.clone(),
            made: created.map(from_kubernetes_time).unwrap_or_default(),
            duration: parse_duration(&self.spec.duration)?,
            withdrawn: deleted.map(from_kubernetes_time),
            grant: self.stored_grant(),
        })
    }

    pub fn status_for(&self, progress: &Progress) -> RequestStatus {
        let generation = self.metadata.generation;
        let stored = self.status.as_ref().map(|status| &*status.conditions);
        let request = self.to_request().ok();
        let expires = request.and_then(|request| request.made.checked_add(request.duration).ok());
        // A grant is never forgotten, whichever operator stored it.
        let grant = progress.grant.clone().or_else(|| self.stored_grant());
        RequestStatus {
            observed_generation: generation,
            conditions: progress
                .standing()
                .conditions(generation, stored.unwrap_or_default()),
            phase: Some(progress.phase),
            expires_at: expires.map(to_kubernetes_time),
            grant: grant.map(|grant| Grant {
                server: grant.server,
                role: grant.role,
                account: grant.account,
            }),
        }
    }
}

impl Progress {
    pub fn without_grant(phase: Phase, message: impl Into<String>) -> Self {
        Self {
            phase,
            message: message.into(),
            grant: None,
        }
    }

    pub fn standing(&self) -> Standing {
        let message = &self.message;
        match self.phase {
            Phase::Waiting => Standing::new(Health::Retrying, "Waiting", message),
            Phase::Denied => Standing::new(Health::Stalled, "Denied", message),
            Phase::Active => Standing::new(Health::Ready, "Active", message),
            Phase::Ending => Standing::new(Health::Retrying, "Ending", message),
            Phase::Ended => Standing::new(Health::NotReady, "Ended", message),
        }
    }
}

impl From<RequestState> for Phase {
    fn from(state: RequestState) -> Self {
        match state {
            RequestState::Waiting => Self::Waiting,
            RequestState::Denied => Self::Denied,
            RequestState::Active => Self::Active,
            RequestState::Ending => Self::Ending,
            RequestState::Ended => Self::Ended,
        }
    }
}
