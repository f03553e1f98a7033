//! Answering the requests whose policy does not exist.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use regrant_core::Result;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::api::Cluster;
use crate::resources::{AccessPolicy, AccessRequest, Phase, Progress, has_finalizer};

/// No change tells of a request whose time is up.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// In a fleet, most of the requests are another share's, and each look at one costs a call.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

/// Looks after `requests`, whose policies this operator does not have, for as long as they are sent.
pub async fn sweep(cluster: Cluster, mut requests: watch::Receiver<Vec<Arc<AccessRequest>>>) {
    loop {
        if let Ok(Err(_closed)) = timeout(LONGEST_PAUSE, requests.changed()).await {
            return;
        }
        let latest = requests.borrow_and_update().clone();
        for request in latest {
            if let Err(error) = answer(&cluster, &request).await {
                tracing::warn!("{}", error.headline());
            }
        }
        sleep(SHORTEST_PAUSE).await;
    }
}

async fn answer(cluster: &Cluster, request: &AccessRequest) -> Result<()> {
    let has_ended = request.phase() == Some(Phase::Ended);
    if has_ended && !has_finalizer(request) {
        return Ok(());
    }
    let policy = cluster.find::<AccessPolicy>(request, &request.spec.policy);
    if policy.await?.is_some() {
        // It is another share's, or is on its way here.
        return Ok(());
    }
    if has_ended {
        return cluster.remove_finalizer(request).await.map(drop);
    }
    cluster
        .record_progress(request, &progress_of(request))
        .await
}

fn progress_of(resource: &AccessRequest) -> Progress {
    let request = match resource.to_request() {
        Ok(request) => request,
        Err(why) => return Progress::without_grant(Phase::Ended, why),
    };
    let policy = &resource.spec.policy;
    let why = format!("this namespace has no AccessPolicy `{policy}`");
    if let Some(grant) = request.grant {
        let message = format!(
            "nothing can end it, since {why}; create that again, or take {} out of {} on {} by hand",
            grant.account, grant.role, grant.server
        );
        return Progress {
            phase: Phase::Ending,
            message,
            grant: Some(grant),
        };
    }
    if request.withdrawn.is_some() || request.ends() <= Timestamp::now() {
        let message = format!("it is over, and was never granted: {why}");
        return Progress::without_grant(Phase::Ended, message);
    }
    Progress::without_grant(Phase::Waiting, why)
}
