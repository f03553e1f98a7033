//! One digest for all of a policy's targets, and an approval that counts once.
//!
//! Say that someone drops a grant, and the plan to restore it is approved with the digest A. If the
//! grant is dropped again, the plan is the same, and `spec.approvedPlan` is still A. So the digest
//! also covers the last approval that was spent, and the second plan has the digest B.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::hexadecimal;
use serde_json::json;
use sha2::{Digest, Sha256};

pub struct Approval {
    /// An approval in a manifest must not hold for a policy that is made from it again.
    policy_uid: String,
    /// The digest of each target that has something to approve.
    waiting: BTreeMap<String, String>,
    accepted: Option<Accepted>,
    pub spent: Option<String>,
}

/// A `spec.approvedPlan` that has matched.
struct Accepted {
    digest: String,
    /// The digests of the targets that have yet to run with it.
    targets: BTreeMap<String, String>,
}

impl Approval {
    pub fn new(policy_uid: String, spent: Option<String>) -> Self {
        Self {
            policy_uid,
            waiting: BTreeMap::new(),
            accepted: None,
            spent,
        }
    }

    /// What would approve all that waits.
    pub fn plan_digest(&self) -> Option<String> {
        if self.waiting.is_empty() {
            return None;
        }
        let covered = json!([self.policy_uid, self.spent, self.waiting]);
        Some(hexadecimal(&Sha256::digest(covered.to_string())))
    }

    /// Takes in `spec.approvedPlan`. Returns whether that approves something anew, or no longer does.
    pub fn update(&mut self, approved_plan: Option<&str>) -> bool {
        let is_withdrawn = self
            .accepted
            .take_if(|accepted| Some(&*accepted.digest) != approved_plan)
            .is_some();
        if self.accepted.is_none()
            && let Some(digest) = self.plan_digest()
            && Some(&*digest) == approved_plan
        {
            let targets = self.waiting.clone();
            self.accepted = Some(Accepted { digest, targets });
            return true;
        }
        is_withdrawn
    }

    /// The digests of the targets' plans that may run.
    pub fn approved(&self) -> BTreeSet<String> {
        let targets = self.accepted.iter().flat_map(|it| it.targets.values());
        targets.cloned().collect()
    }

    pub fn set_waiting(&mut self, target: &str, digest: Option<String>) {
        match digest {
            Some(digest) => self.waiting.insert(target.to_owned(), digest),
            None => self.waiting.remove(target),
        };
    }

    /// Ends the approval of `target`, if the run that has ended was `given` it. Returns whether it was.
    pub fn spend(&mut self, target: &str, given: &BTreeSet<String>) -> bool {
        let Some(accepted) = &mut self.accepted else {
            return false;
        };
        if !accepted
            .targets
            .get(target)
            .is_some_and(|it| given.contains(it))
        {
            return false;
        }
        accepted.targets.remove(target);
        self.spent = Some(accepted.digest.clone());
        true
    }

    pub fn keep_only(&mut self, targets: &[&str]) {
        self.waiting.retain(|name, _| targets.contains(&&**name));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waiting_on_two_targets(uid: &str) -> Approval {
        let mut approval = Approval::new(uid.to_owned(), None);
        approval.set_waiting("app", Some("a".to_owned()));
        approval.set_waiting("books", Some("b".to_owned()));
        approval
    }

    #[test]
    fn each_target_spends_its_part_and_the_same_plan_then_needs_another_approval() {
        let mut approval = waiting_on_two_targets("1");
        let digest = approval.plan_digest();
        assert!(!approval.update(Some("something else")));
        assert!(approval.update(digest.as_deref()));
        let given = approval.approved();
        assert_eq!(Vec::from_iter(&given), ["a", "b"]);

        assert!(!approval.spend("app", &BTreeSet::new()));
        assert!(approval.spend("app", &given));
        assert!(!approval.update(digest.as_deref()));
        assert_eq!(Vec::from_iter(approval.approved()), ["b"]);
        assert!(approval.spend("books", &given));

        assert!(!approval.update(digest.as_deref()));
        assert!(approval.approved().is_empty());
        assert_ne!(approval.plan_digest(), digest);
    }

    #[test]
    fn an_approval_can_be_withdrawn_and_holds_for_no_other_policy() {
        let mut approval = waiting_on_two_targets("1");
        let digest = approval.plan_digest();
        assert!(approval.update(digest.as_deref()));
        assert!(approval.update(None));
        assert!(approval.approved().is_empty());

        assert!(!waiting_on_two_targets("2").update(digest.as_deref()));
    }
}
