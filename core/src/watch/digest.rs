//! What an approval is tied to.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::admission::Case;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::TargetPlan;
use crate::policy::Policy;
use crate::run::ChangeKey;
use crate::words::hexadecimal;

/// The SHA-256 of the policy, the server, the changes, their hazards, and the requests that wait.
///
/// A request counts although it may add no change: it can lengthen a membership that is there.
pub(super) fn digest(policy: &Policy, plan: &TargetPlan, cases: &[Case]) -> Result<String> {
    let mut lines = Vec::new();
    for item in plan.changes() {
        let key = ChangeKey::of(&item).map_err(|cause| {
            let message = format!("a change cannot be compared: {cause}");
            Error::new(ErrorKind::Failed, message)
        })?;
        // Connections come and go.
        if !key.ends_sessions {
            lines.push(String::from(key.json));
        }
    }
    for hazard in plan.hazards() {
        lines.push(json!(["hazard", hazard.name, hazard.about]).to_string());
    }
    for Case { request, .. } in cases.iter().filter(|case| case.is_new()) {
        let asked = [&request.name, &request.person, &request.role];
        lines.push(json!(["request", asked, request.ends()]).to_string());
    }
    lines.sort();

    let mut hasher = Sha256::new();
    hasher.update(json!([policy.sha256(), plan.name(), plan.identity()]).to_string());
    for line in lines {
        hasher.update(line);
    }
    Ok(hexadecimal(&hasher.finalize()))
}
