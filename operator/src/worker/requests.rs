//! Which of a policy's requests its watch has, and what has become of each.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::ResourceExt;
use regrant_core::watch::{Request, RequestStatus};

use super::Inputs;
use crate::resources::{
    AccessPolicy, AccessRequest, Phase, Progress, from_kubernetes_time, has_finalizer, is_deleted,
};

#[derive(Default)]
pub struct Requests {
    by_name: BTreeMap<String, Entry>,
}

struct Entry {
    uid: Option<String>,
    request: Request,
    /// A report under an earlier assignment is about an earlier request of the same name.
    first_revision: i64,
    /// `None` until the watch has judged it.
    progress: Option<Progress>,
}

impl Entry {
    fn is_in(&self, phase: Phase) -> bool {
        self.progress.as_ref().is_some_and(|it| it.phase == phase)
    }

    /// Returns whether that is news to the watch.
    fn withdraw(&mut self, time: Timestamp) -> bool {
        let is_news = self.request.withdrawn.is_none() && !self.is_in(Phase::Ended);
        self.request.withdrawn.get_or_insert(time);
        is_news
    }
}

impl Requests {
    /// Returns whether the watch has to hear of a change, which would be in `revision`.
    pub fn update(&mut self, inputs: &Inputs, revision: i64) -> bool {
        let mut resources = BTreeMap::new();
        for resource in &inputs.requests {
            resources.insert(resource.uid(), &**resource);
        }

        let mut has_changed = false;
        self.by_name.retain(|_, entry| {
            if resources.contains_key(&entry.uid) {
                return true;
            }
            // Someone has removed its finalizer. One try is made to end it all the same. No more
            // are, since that is also how an admin gives up on a server that is gone for good.
            let is_given_up = entry.is_in(Phase::Ending);
            has_changed |= entry.withdraw(Timestamp::now()) || is_given_up;
            !is_given_up && !entry.is_in(Phase::Ended)
        });
        for resource in resources.into_values() {
            has_changed |= self.add(resource, &inputs.policy, revision);
            let deleted = resource.metadata.deletion_timestamp.as_ref();
            let deleted = deleted.or(inputs.policy.metadata.deletion_timestamp.as_ref());
            if let Some(time) = deleted
                && let Some(entry) = self.by_name.get_mut(&resource.name_any())
                && entry.uid == resource.uid()
            {
                has_changed |= entry.withdraw(from_kubernetes_time(time));
            }
        }
        has_changed
    }

    /// Returns whether the request is new, and now taken up.
    fn add(&mut self, resource: &AccessRequest, policy: &AccessPolicy, revision: i64) -> bool {
        let name = resource.name_any();
        if self.by_name.contains_key(&name) || resource.phase() == Some(Phase::Ended) {
            return false;
        }
        let Ok(request) = resource.to_request() else {
            return false;
        };
        // Nothing is granted until neither resource can vanish while the operator is away.
        let is_secured = has_finalizer(resource) && (has_finalizer(policy) || is_deleted(policy));
        if !is_secured && request.grant.is_none() {
            return false;
        }
        let entry = Entry {
            uid: resource.uid(),
            request,
            first_revision: revision,
            progress: None,
        };
        self.by_name.insert(name, entry);
        true
    }

    /// Those that have not ended.
    pub fn open(&self) -> Vec<Request> {
        let open = self.by_name.values().filter(|it| !it.is_in(Phase::Ended));
        open.map(|entry| entry.request.clone()).collect()
    }

    /// Those that are allowed, and have not been granted.
    pub fn waiting(&self) -> Vec<&Request> {
        let waiting = self.by_name.values().filter(|it| it.is_in(Phase::Waiting));
        let requests = waiting.map(|entry| &entry.request);
        requests.filter(|it| it.grant.is_none()).collect()
    }

    pub fn hear(&mut self, revision: i64, status: &RequestStatus) {
        let Some(entry) = self.by_name.get_mut(&status.name) else {
            return;
        };
        if revision < entry.first_revision || entry.is_in(Phase::Ended) {
            return;
        }
        if status.grant.is_some() {
            entry.request.grant.clone_from(&status.grant);
        }
        entry.progress = Some(Progress {
            phase: status.state.into(),
            message: status.message.clone(),
            grant: entry.request.grant.clone(),
        });
    }

    /// `None` if there is nothing new to say of it.
    pub fn progress_of(&self, resource: &AccessRequest) -> Option<Progress> {
        if let Err(why) = resource.to_request() {
            return Some(Progress::without_grant(Phase::Ended, why));
        }
        let entry = self.by_name.get(&resource.name_any())?;
        if entry.uid != resource.uid() {
            let why = "an earlier request of this name has not ended yet";
            let phase = if is_deleted(resource) {
                Phase::Ended
            } else {
                Phase::Waiting
            };
            return Some(Progress::without_grant(phase, why));
        }
        entry.progress.clone()
    }
}
