//! `AccessPolicy`.

#![expect(
    clippy::duplicated_attributes,
    reason = "several columns have one type"
)]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::CustomResource;
use regrant_service::backends::HAZARDS;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::duration_rules;

/// The policy, and what the operator may do about it.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
#[kube(
    group = "regrant.dev",
    version = "v1alpha1",
    kind = "AccessPolicy",
    plural = "accesspolicies",
    category = "regrant",
    namespaced,
    status = "PolicyStatus",
    doc = "Who may have what in PostgreSQL, Snowflake and Juju. Deleting it leaves the servers as they are.",
    printcolumn(name = "Mode", type_ = "string", json_path = ".spec.mode"),
    printcolumn(
        name = "Ready",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].status"
    ),
    printcolumn(
        name = "Reason",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].reason"
    ),
    printcolumn(
        name = "Pending",
        type_ = "integer",
        json_path = ".status.pendingChanges"
    ),
    printcolumn(
        name = "Violations",
        type_ = "integer",
        json_path = ".status.violations"
    ),
    printcolumn(name = "Last run", type_ = "date", json_path = ".status.lastRunTime"),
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
pub struct PolicySpec {
    /// The text of a regrant.yaml. It cannot include other files.
    #[schemars(length(max = PolicySpec::LONGEST_POLICY))]
    pub policy: String,
    /// Secrets of this namespace. Their keys are the policy's only variables and files. Of two
    /// equal keys, the later counts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub env_from: Vec<EnvFrom>,
    /// observe changes nothing, approve applies what approvedPlan names, and apply applies all.
    #[serde(default)]
    pub mode: Mode,
    /// The status.planDigest of the plan that may run in the mode approve. It counts once.
    #[schemars(length(max = 64))]
    pub approved_plan: Option<String>,
    /// The hazards that a plan may have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("items" = { "type": "string", "enum": HAZARDS }))]
    pub allow: Vec<String>,
    /// The most that a plan may take away on one target. Expiry and offboarding have no limit.
    pub max_revokes: Option<u64>,
    /// How often each target is read. The default is 5m.
    #[schemars(length(max = 32), extend("x-kubernetes-validations" = duration_rules()))]
    pub interval: Option<String>,
    /// How long a statement may wait for a lock. The default is 10s.
    #[schemars(length(max = 32), extend("x-kubernetes-validations" = duration_rules()))]
    pub lock_timeout: Option<String>,
    /// How long a server may take over any one answer. The default is 5m.
    #[schemars(length(max = 32), extend("x-kubernetes-validations" = duration_rules()))]
    pub timeout: Option<String>,
    /// Stops all runs, and the policy's own expiries too. Requests that were granted still end.
    pub suspend: Option<bool>,
}

impl PolicySpec {
    /// In characters. The status holds a compressed copy, and the whole must fit in etcd's 1.5 MB.
    pub const LONGEST_POLICY: usize = 512 * 1024;
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EnvFrom {
    /// The Secret.
    pub secret_ref: SecretRef,
    /// What to put before each of its keys, so that two Secrets can have the same ones.
    #[schemars(length(max = 253))]
    pub prefix: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct SecretRef {
    /// Its name, in the policy's namespace.
    // The name goes into a field selector, where a comma or an equals sign would mean more.
    #[schemars(
        length(max = 253),
        regex(pattern = r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$")
    )]
    pub name: String,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Observe,
    Approve,
    Apply,
}

/// What the operator last found.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PolicyStatus {
    /// The metadata.generation that this status is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready, Reconciling and Stalled. Ready is true only if every target is in sync.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// How many changes the plans have. It is left out unless every target has a plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_changes: Option<usize>,
    /// How often forbid rules are broken. It is left out unless every target has a plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violations: Option<usize>,
    /// How many expiries and requests are past their time, and not known to have ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overdue_expiries: Option<usize>,
    /// The first 20 pending changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub first_changes: Vec<String>,
    /// The first 20 requests that wait to be granted. An approval covers all that wait.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub first_requests: Vec<String>,
    /// What spec.approvedPlan must be for the pending changes and requests to be applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_digest: Option<String>,
    /// The last spec.approvedPlan that was acted on. It approves nothing any more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spent_approval: Option<String>,
    /// Up to 100 targets, the worst first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<TargetStatus>,
    /// When a run last ended, well or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_run_time: Option<Time>,
    /// When a server was last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_applied_time: Option<Time>,
    /// The annotation regrant.dev/reconcile-at, once the run that it asked for has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_handled_reconcile_at: Option<String>,
    /// The last spec.policy that loaded, in gzip and Base64. It enforces its expiries while a later
    /// one does not load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_good_policy: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetStatus {
    /// The target's name in the policy.
    pub name: String,
    /// How it stands, in the words of the conditions' reasons.
    pub reason: String,
    /// Why, unless it is in sync.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// How many changes its plan has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_changes: Option<usize>,
    /// How often forbid rules are broken on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violations: Option<usize>,
    /// When a run last read it, and did all that the mode asks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_success_time: Option<Time>,
}
