//! Targets and sessions of any backend, behind one type each.
//!
//! Each backend has its own types of facts and steps, and a run has targets of several backends.
//! This is the one place where those types are erased and recovered.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Job, Outcome, ReadRequest, Rendered, Resolution, Session, Snapshot, Target};
use crate::adopt::Reading;
use crate::diff::Difference;
use crate::draft::Draft;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{State, StoredState};
use crate::options::{Context, Options};
use crate::problems::Problems;

/// A [`Target`] of any backend.
#[derive(Clone)]
pub struct AnyTarget(Arc<dyn ErasedTarget>);

impl AnyTarget {
    /// Hands `target` to the core.
    pub fn new(target: impl Target) -> Self {
        Self(Arc::new(target))
    }

    pub(crate) fn erased(&self) -> &dyn ErasedTarget {
        &*self.0
    }
}

pub(crate) type AnySession = Box<dyn ErasedSession>;
pub(crate) type AnySteps = Box<dyn Any + Send + Sync>;

/// A [`Snapshot`] of any backend.
pub(crate) struct AnySnapshot(Box<dyn ErasedSnapshot>);

/// A snapshot as it is serialized.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredSnapshot {
    state: StoredState,
    facts: serde_json::Value,
}

trait ErasedSnapshot: Any + Send + Sync {
    fn state(&self) -> &State;
    fn facts_as_json(&self) -> serde_json::Result<serde_json::Value>;
}

impl<Facts: Serialize + Send + Sync + 'static> ErasedSnapshot for Snapshot<Facts> {
    fn state(&self) -> &State {
        self.state()
    }

    fn facts_as_json(&self) -> serde_json::Result<serde_json::Value> {
        serde_json::to_value(self.facts())
    }
}

impl AnySnapshot {
    pub fn state(&self) -> &State {
        self.0.state()
    }

    pub fn store(&self) -> Result<StoredSnapshot> {
        let facts = self.0.facts_as_json().map_err(|cause| {
            let message = format!("what was read cannot be stored: {cause}");
            Error::new(ErrorKind::Failed, message).caused_by(cause)
        })?;
        Ok(StoredSnapshot {
            state: StoredState::new(self.state()),
            facts,
        })
    }

    fn typed<Facts: 'static>(&self) -> Result<&Snapshot<Facts>> {
        recover(&*self.0)
    }
}

/// It fails only if one backend's default target is of another type than its other targets.
fn recover<T: Any>(erased: &dyn Any) -> Result<&T> {
    erased.downcast_ref().ok_or_else(|| {
        Error::new(
            ErrorKind::Failed,
            "a target was given what another type of target read",
        )
        .help("this is a fault in the backend; please report it")
    })
}

fn unusable(why: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Input,
        format!("the snapshot cannot be used: {why}"),
    )
    .help("take a new one with this release")
}

/// [`Target`], without its associated types.
#[async_trait]
pub(crate) trait ErasedTarget: Send + Sync {
    async fn connect(&self, context: Context) -> Result<AnySession>;

    fn restore(&self, stored: StoredSnapshot) -> Result<AnySnapshot>;

    fn resolve(
        &self,
        snapshot: &AnySnapshot,
        options: &Options,
        problems: &Problems,
    ) -> Result<Resolution>;

    fn render(
        &self,
        snapshot: &AnySnapshot,
        difference: &Difference<'_>,
        options: &Options,
    ) -> Result<Rendered<AnySteps>>;

    fn import(
        &self,
        snapshot: &AnySnapshot,
        reading: &Reading<'_>,
        draft: &mut Draft,
    ) -> Result<()>;
}

#[async_trait]
impl<T: Target> ErasedTarget for T {
    async fn connect(&self, context: Context) -> Result<AnySession> {
        Ok(Box::new(Target::connect(self, context).await?))
    }

    fn restore(&self, stored: StoredSnapshot) -> Result<AnySnapshot> {
        let facts: T::Facts = serde_json::from_value(stored.facts)
            .map_err(|cause| unusable(&cause).caused_by(cause))?;
        let state = stored
            .state
            .restore(self.vocabulary(&facts))
            .map_err(unusable)?;
        Ok(AnySnapshot(Box::new(Snapshot::new(state, facts))))
    }

    fn resolve(
        &self,
        snapshot: &AnySnapshot,
        options: &Options,
        problems: &Problems,
    ) -> Result<Resolution> {
        Ok(Target::resolve(self, snapshot.typed()?, options, problems))
    }

    fn render(
        &self,
        snapshot: &AnySnapshot,
        difference: &Difference<'_>,
        options: &Options,
    ) -> Result<Rendered<AnySteps>> {
        let rendered = Target::render(self, snapshot.typed()?.facts(), difference, options);
        Ok(Rendered {
            script: rendered.script,
            steps: Box::new(rendered.steps),
        })
    }

    fn import(
        &self,
        snapshot: &AnySnapshot,
        reading: &Reading<'_>,
        draft: &mut Draft,
    ) -> Result<()> {
        Target::import(self, snapshot.typed()?.facts(), reading, draft)
    }
}

/// [`Session`], without its associated types.
#[async_trait]
pub(crate) trait ErasedSession: Send + Sync {
    async fn read(&mut self, request: &ReadRequest) -> Result<AnySnapshot>;

    async fn take_turn(&mut self) -> Result<()>;

    async fn apply(
        &mut self,
        job: &Job<'_>,
        snapshot: &AnySnapshot,
        steps: &AnySteps,
        outcome: &mut Outcome,
    ) -> Result<()>;
}

#[async_trait]
impl<S> ErasedSession for S
where
    S: Session<Facts: Serialize + Send + Sync, Steps: Sync>,
{
    async fn read(&mut self, request: &ReadRequest) -> Result<AnySnapshot> {
        Ok(AnySnapshot(Box::new(Session::read(self, request).await?)))
    }

    async fn take_turn(&mut self) -> Result<()> {
        Session::take_turn(self).await
    }

    async fn apply(
        &mut self,
        job: &Job<'_>,
        snapshot: &AnySnapshot,
        steps: &AnySteps,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let facts = snapshot.typed()?.facts();
        let steps = recover(&**steps)?;
        Session::apply(self, job, facts, steps, outcome).await
    }
}
