//! Writing what a watch has found to a policy and its requests.

use std::sync::Arc;

use regrant_core::{Error, Result};

use super::Inputs;
use super::host::PolicyHost;
use crate::api::Write;
use crate::context::Context;
use crate::resources::{AccessRequest, Phase, has_finalizer, is_deleted, ready_reason};

pub struct Publisher {
    pub context: Context,
    pub host: Arc<PolicyHost>,
}

impl Publisher {
    /// Makes at most one write to each resource. That write comes back as a change, which leads to
    /// the next.
    pub async fn publish(&self, inputs: &Inputs) -> Result<()> {
        if !self.is_leading() {
            return Ok(());
        }
        let mut outcomes = Vec::new();
        for request in &inputs.requests {
            outcomes.push(self.publish_request(request).await);
        }
        outcomes.push(self.publish_policy(inputs).await);

        let notices = self.host.ledger().take_notices();
        for notice in notices {
            self.context.cluster.announce(&*inputs.policy, notice).await;
        }
        Error::all(outcomes.into_iter().filter_map(Result::err))
    }

    /// The next leader must find every grant, and no more changes will come to lead to a write.
    pub async fn publish_last(&self, mut inputs: Inputs) -> Result<()> {
        if !self.is_leading() {
            return Ok(());
        }
        let cluster = &self.context.cluster;
        for request in &mut inputs.requests {
            if request.phase() != Some(Phase::Ended)
                && let Some(latest) = cluster.latest(&**request).await?
            {
                *request = Arc::new(latest);
            }
        }
        if self.host.ledger().has_unstored_approval(&inputs.policy)
            && let Some(latest) = cluster.latest(&*inputs.policy).await?
        {
            inputs.policy = Arc::new(latest);
        }
        self.publish(&inputs).await
    }

    fn is_leading(&self) -> bool {
        self.context.tenure.check().is_ok()
    }

    async fn publish_request(&self, request: &AccessRequest) -> Result<()> {
        let cluster = &self.context.cluster;
        if request.phase() == Some(Phase::Ended) {
            if has_finalizer(request) {
                cluster.remove_finalizer(request).await?;
            }
            return Ok(());
        }
        if !has_finalizer(request) && !is_deleted(request) {
            return cluster.add_finalizer(request).await.map(drop);
        }
        let progress = self.host.ledger().requests.progress_of(request);
        match progress {
            Some(progress) => cluster.record_progress(request, &progress).await,
            None => Ok(()),
        }
    }

    /// The policy has a finalizer only while a request needs it. Any other can thus be deleted
    /// when no operator runs.
    async fn publish_policy(&self, inputs: &Inputs) -> Result<()> {
        let cluster = &self.context.cluster;
        let policy = &*inputs.policy;
        let is_needed = inputs.requests.iter().any(|each| has_finalizer(&**each));
        if is_needed && !has_finalizer(policy) && !is_deleted(policy) {
            return cluster.add_finalizer(policy).await.map(drop);
        }
        if !is_needed && has_finalizer(policy) {
            return cluster.remove_finalizer(policy).await.map(drop);
        }

        let stored = policy.status.clone().unwrap_or_default();
        let summary = self.host.ledger().summary(&stored);
        let Some(summary) = summary.filter(|summary| summary.status != stored) else {
            return Ok(());
        };
        let written = cluster.set_status(policy, &summary.status).await?;
        if written == Write::Done
            && let Some(notice) = summary.notice
            && ready_reason(&stored.conditions) != Some(notice.reason)
        {
            cluster.announce(policy, notice).await;
        }
        Ok(())
    }
}
