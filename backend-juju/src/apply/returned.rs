//! The grants that come back with a user who is enabled, or created under a name that was used
//! before. No read shows them until then, so no plan can take them away in the same run.

use std::collections::BTreeMap;

use regrant_core::Result;
use regrant_core::backend::{Action, Outcome, ReadRequest, some_of};

use crate::MAX_EXAMPLES;
use crate::connect::Client;
use crate::kinds;
use crate::observe::{Observer, Preview};
use crate::script::Call;
use crate::state::object_name;

/// Leaves the apply incomplete if such a user now has more than the policy gives.
pub(crate) async fn check_returned_grants(
    client: &Client,
    observer: Observer<'_>,
    calls: &[Call],
    outcome: &mut Outcome,
) -> Result<()> {
    let mut steps = Vec::from_iter(calls.iter().flat_map(|call| &call.steps));
    steps.retain(|step| step.brings_user_back());
    if steps.is_empty() {
        return Ok(());
    }

    let snapshot = observer.read(client, &ReadRequest::default()).await?;
    let Preview { state, changes } = observer.preview(&snapshot);
    let mut excess: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for change in &changes {
        if let Action::SetLevel { from, .. } = change.action
            && change.narrows()
        {
            for &object in &change.objects {
                let name = object_name(&state, object);
                let level = kinds::level_name(name.kind, from.highest());
                let of_user = excess.entry(state.name(change.principal)).or_default();
                of_user.push(format!("{level} on {name}"));
            }
        }
    }
    for step in steps {
        if let Some(grants) = excess.get(step.principal.as_str()) {
            let cause = format!(
                "{} came back with {}, which the policy does not give; apply again to take that away",
                step.principal,
                some_of(grants, MAX_EXAMPLES)
            );
            outcome.give_up(step.change, cause);
        }
    }
    Ok(())
}
