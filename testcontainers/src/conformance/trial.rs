//! The steps that the checks share.

use std::collections::BTreeSet;
use std::fmt;

use regrant_core::{Consent, Options, Plan, Policy, Status};

use super::{Fixture, Object, Principal, Result};

/// The fixture's one right, as one principal holds it on one object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Right {
    principal: Principal,
    object: Object,
}

impl Right {
    pub const fn new(principal: Principal, object: Object) -> Self {
        Self { principal, object }
    }
}

/// A failure lists many rights, so each is kept short: `(Managed, First)`.
impl fmt::Debug for Right {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "({:?}, {:?})", self.principal, self.object)
    }
}

/// A fixture, with the steps that the checks take on it.
pub(super) struct Trial<'a>(pub &'a dyn Fixture);

/// Fails the check with the message `otherwise`, unless the condition holds.
pub(super) fn ensure(condition: bool, otherwise: impl Into<String>) -> Result<()> {
    if condition {
        Ok(())
    } else {
        Err(otherwise.into().into())
    }
}

pub(super) fn statements(plan: &Plan) -> Vec<&str> {
    plan.targets()
        .iter()
        .flat_map(|target| target.statements())
        .collect()
}

impl Trial<'_> {
    /// The rights that the system itself reports.
    async fn held(&self) -> Result<BTreeSet<Right>> {
        let mut held = BTreeSet::new();
        for principal in [Principal::Managed, Principal::Outsider] {
            for object in [Object::First, Object::Second, Object::Outside] {
                if self.0.holds(principal, object).await? {
                    held.insert(Right::new(principal, object));
                }
            }
        }
        Ok(held)
    }

    /// Makes these the only rights, without the backend.
    pub async fn arrange(&self, rights: &[Right]) -> Result<()> {
        let wanted = rights.iter().copied().collect();
        for right in self.held().await?.symmetric_difference(&wanted) {
            self.0
                .set(right.principal, right.object, wanted.contains(right))
                .await?;
        }
        self.expect(rights, "after the fixture's own `set`").await
    }

    /// Fails unless these are the only rights. `when` opens the message.
    pub async fn expect(&self, rights: &[Right], when: &str) -> Result<()> {
        let held = self.held().await?;
        ensure(
            held == rights.iter().copied().collect(),
            format!("{when}, the rights are {held:?}, not {rights:?}"),
        )
    }

    /// Plans the policy that gives the managed principal the right on these objects.
    pub async fn plan(&self, objects: &[Object]) -> Result<Plan> {
        let policy = Policy::parse("regrant.yaml", self.0.policy(objects), &[self.0.backend()])?;
        Ok(policy.plan(&Options::new(self.0.environment())).await?)
    }

    /// Applies with no hazard allowed. The plan must have `changes` changes, run just what it
    /// showed, and prove it all.
    pub async fn apply(&self, plan: Plan, changes: usize) -> Result<()> {
        let shown: Vec<String> = statements(&plan).into_iter().map(str::to_owned).collect();
        let found = plan
            .targets()
            .iter()
            .flat_map(|target| target.changes())
            .count();
        ensure(
            found == changes,
            format!("the plan has {found} changes, not {changes}: {shown:?}"),
        )?;
        ensure(
            shown.is_empty() == (changes == 0),
            format!("{changes} changes have the statements {shown:?}"),
        )?;
        let record = plan.apply(&Consent::default()).await?;
        let mut ran = Vec::new();
        let mut proved = 0;
        for target in record.targets() {
            for (text, _) in target.statements() {
                ran.push(text);
            }
            for (_, status) in target.changes() {
                if status == Status::Proved {
                    proved += 1;
                }
            }
        }
        ensure(
            ran == shown,
            format!("the plan showed {shown:?}, and {ran:?} ran"),
        )?;
        ensure(proved == changes, "not every change was proved")
    }

    /// From the rights `before`, the policy for `objects` must reach `after` with one change for
    /// each difference, and then have an empty plan.
    pub async fn reconcile(
        &self,
        before: &[Right],
        objects: &[Object],
        after: &[Right],
    ) -> Result<()> {
        self.arrange(before).await?;
        let differences = BTreeSet::from_iter(before)
            .symmetric_difference(&BTreeSet::from_iter(after))
            .count();
        self.apply(self.plan(objects).await?, differences).await?;
        self.expect(after, "after the apply").await?;
        let second = self.plan(objects).await?;
        ensure(
            second.is_empty(),
            format!("a second plan has {:?}", statements(&second)),
        )
    }
}
