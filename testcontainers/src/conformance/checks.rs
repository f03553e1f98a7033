//! What the suite demands.

use regrant_core::{Consent, ErrorKind, SavedPlan};

use super::Object::{First, Outside, Second};
use super::Principal::{Managed, Outsider};
use super::Result;
use super::trial::{Right, Trial, ensure, statements};

const FIRST: Right = Right::new(Managed, First);
const SECOND: Right = Right::new(Managed, Second);

/// Planning changes nothing, and gives the same plan twice.
pub(super) async fn planning(trial: &Trial<'_>) -> Result<()> {
    trial.arrange(&[FIRST]).await?;
    let once = serde_json::to_value(trial.plan(&[Second]).await?)?;
    ensure(
        once == serde_json::to_value(trial.plan(&[Second]).await?)?,
        "two plans of one state differ",
    )?;
    trial.expect(&[FIRST], "after planning").await
}

/// Adding an object is one change, whose statements are those that it would have alone.
pub(super) async fn adding(trial: &Trial<'_>) -> Result<()> {
    trial.arrange(&[]).await?;
    let alone = trial.plan(&[Second]).await?;
    trial.arrange(&[FIRST]).await?;
    let added = trial.plan(&[First, Second]).await?;
    ensure(
        statements(&added) == statements(&alone),
        format!("adding runs {:?}", statements(&added)),
    )?;
    trial
        .reconcile(&[FIRST], &[First, Second], &[FIRST, SECOND])
        .await
}

/// Removing an object takes just that one, and so does removing the last.
pub(super) async fn removal(trial: &Trial<'_>) -> Result<()> {
    trial
        .reconcile(&[FIRST, SECOND], &[First], &[FIRST])
        .await?;
    trial.reconcile(&[FIRST], &[], &[]).await
}

/// What was given or taken by hand since the last apply is seen and undone.
pub(super) async fn drift(trial: &Trial<'_>) -> Result<()> {
    trial.reconcile(&[], &[First], &[FIRST]).await?;
    trial.reconcile(&[SECOND], &[First], &[FIRST]).await
}

/// One apply is enough, and a system that matches already needs none.
pub(super) async fn convergence(trial: &Trial<'_>) -> Result<()> {
    trial
        .reconcile(&[], &[First, Second], &[FIRST, SECOND])
        .await?;
    trial
        .reconcile(&[FIRST, SECOND], &[Second, First], &[FIRST, SECOND])
        .await
}

/// Other principals and other objects keep their rights.
pub(super) async fn authority(trial: &Trial<'_>) -> Result<()> {
    let out_of_scope = [
        Right::new(Managed, Outside),
        Right::new(Outsider, First),
        Right::new(Outsider, Second),
        Right::new(Outsider, Outside),
    ];
    let mut before = vec![FIRST];
    before.extend(out_of_scope);
    let mut after = vec![SECOND];
    after.extend(out_of_scope);
    trial.reconcile(&before, &[Second], &after).await
}

/// An apply succeeds when someone else has made its changes since the plan.
pub(super) async fn race(trial: &Trial<'_>) -> Result<()> {
    trial.arrange(&[FIRST]).await?;
    let plan = trial.plan(&[Second]).await?;
    trial.arrange(&[SECOND]).await?;
    plan.apply(&Consent::default()).await?;
    trial.expect(&[SECOND], "after the apply").await
}

/// A saved plan holds in a new login, until the changes differ.
pub(super) async fn saved_plan(trial: &Trial<'_>) -> Result<()> {
    trial.arrange(&[]).await?;
    let plan = trial.plan(&[First]).await?;
    ensure(
        plan.targets()
            .iter()
            .all(|target| !target.identity().is_empty()),
        "the system has no identity",
    )?;
    let saved = SavedPlan::parse(&serde_json::to_string(&plan)?)?;
    trial.arrange(&[SECOND]).await?;
    let stale = saved.check(&trial.plan(&[First]).await?);
    ensure(
        stale.is_err_and(|error| error.kind() == ErrorKind::Refused),
        "a stale plan was not refused",
    )?;
    trial.arrange(&[]).await?;
    let fresh = trial.plan(&[First]).await?;
    saved.check(&fresh)?;
    trial.apply(fresh, 1).await?;
    trial.expect(&[FIRST], "after the apply").await
}
