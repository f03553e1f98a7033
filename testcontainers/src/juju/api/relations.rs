//! Writing JAAS relation tuples.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::access::Action;
use super::wire::{ApiError, Fields, Reply};
use super::{Request, require_jaas_admin};
use crate::juju::store::Store;
use crate::juju::tuples::{Tuple, TupleError};

/// How many tuples JIMM hands to OpenFGA in one transaction.
const BATCH_SIZE: usize = 100;

/// `AddRelation` or `RemoveRelation`. There are no per-item results. A tag that cannot be looked up
/// fails the call before anything is written; any other bad tuple leaves the earlier batches done.
pub(super) fn write(store: &mut Store, request: &Request<'_>, action: Action) -> Reply {
    require_jaas_admin(store, request)?;
    let tuples: Vec<_> = request
        .params
        .list("tuples")
        .iter()
        .map(read_tuple)
        .collect();
    for tuple in &tuples {
        if let Err(error @ TupleError::Tag { .. }) = tuple.resolve(store) {
            return Err(error.into());
        }
    }
    for batch in tuples.chunks(BATCH_SIZE) {
        write_batch(store, batch, action)?;
    }
    Ok(json!({}))
}

/// Writes all of these tuples, or none.
fn write_batch(store: &mut Store, tuples: &[Tuple], action: Action) -> Result<(), TupleError> {
    let mut batch = BTreeSet::new();
    for tuple in tuples {
        let resolved = tuple.resolve(store)?;
        let refuse = |reason| Err(TupleError::Invalid(format!("{reason}: {}", json!(tuple))));
        let exists = resolved.exists(store);
        if action == Action::Grant && exists {
            return refuse("cannot write a tuple which already exists");
        }
        if action == Action::Revoke && !exists {
            return refuse("cannot delete a tuple which does not exist");
        }
        if !batch.insert(resolved) {
            return refuse("duplicate tuple in write");
        }
    }
    for resolved in batch {
        match action {
            Action::Grant => resolved.add(store),
            Action::Revoke => resolved.remove(store),
        }
    }
    Ok(())
}

pub(super) fn read_tuple(item: &Value) -> Tuple {
    Tuple {
        object: item.text("object").into(),
        relation: item.text("relation").into(),
        target_object: item.text("target_object").into(),
    }
}

impl From<TupleError> for ApiError {
    fn from(error: TupleError) -> Self {
        let code = match error {
            TupleError::Tag { .. } => "failed to parse tuple",
            TupleError::Invalid(_) => "failed request to OpenFGA",
        };
        Self::new(code, error.to_string())
    }
}
