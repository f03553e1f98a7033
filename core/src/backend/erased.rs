//! Targets and sessions of any backend, behind one type each.
//!
//! Each backend has its own types of facts and steps, and a run has targets of several backends.
//! This is the one place where those types are erased and recovered.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use super::{Job, Outcome, ReadRequest, Rendered, Resolution, Session, Snapshot, Target};
use crate::adopt::Reading;
use crate::diff::Difference;
use crate::draft::Draft;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{State, StoredState, damaged_snapshot};
use crate::options::{Context, Options};
use crate::problems::Problems;
use crate::secret::SecretSources;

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

/// A snapshot as JSON.
pub(crate) struct StoredSnapshot<Json> {
    pub state: Json,
    pub facts: Json,
}

trait ErasedSnapshot: Any + Send + Sync {
    fn state(&self) -> &State;
    fn facts_as_json(&self) -> serde_json::Result<Box<RawValue>>;
    fn add_to_description(&mut self, words: &str);
    fn add_blind_spot(&mut self, blind_spot: &str);
}

impl<Facts: Serialize + Send + Sync + 'static> ErasedSnapshot for Snapshot<Facts> {
    fn state(&self) -> &State {
        self.state()
    }

    fn facts_as_json(&self) -> serde_json::Result<Box<RawValue>> {
        to_raw_value(self.facts())
    }

    fn add_to_description(&mut self, words: &str) {
        self.add_to_description(words);
    }

    fn add_blind_spot(&mut self, blind_spot: &str) {
        self.add_blind_spot(blind_spot);
    }
}

impl AnySnapshot {
    pub fn state(&self) -> &State {
        self.0.state()
    }

    /// Says more of where it comes from, after what the server is.
    pub fn add_to_description(&mut self, words: &str) {
        self.0.add_to_description(words);
    }

    /// Adds one that only the core knows of.
    pub fn add_blind_spot(&mut self, blind_spot: &str) {
        self.0.add_blind_spot(blind_spot);
    }

    pub fn store(&self) -> Result<StoredSnapshot<Box<RawValue>>> {
        let cannot_store = |cause: serde_json::Error| {
            let message = format!("what was read cannot be stored: {cause}");
            Error::new(ErrorKind::Failed, message).caused_by(cause)
        };
        let state = StoredState::new(self.state());
        state.check_size()?;
        Ok(StoredSnapshot {
            state: to_raw_value(&state).map_err(cannot_store)?,
            facts: self.0.facts_as_json().map_err(cannot_store)?,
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

fn restore<T: Target>(target: &T, stored: StoredSnapshot<&RawValue>) -> Result<Snapshot<T::Facts>> {
    let facts: T::Facts = parse(stored.facts, "facts")?;
    let state: StoredState = parse(stored.state, "state")?;
    let state = state.restore(&target.vocabulary(&facts))?;
    Ok(Snapshot::new(state, facts))
}

fn parse<T: DeserializeOwned>(json: &RawValue, key: &str) -> Result<T> {
    serde_json::from_str(json.get())
        .map_err(|cause| damaged_snapshot(format!("{cause} of `{key}`")).caused_by(cause))
}

/// [`Target`], without its associated types.
#[async_trait]
pub(crate) trait ErasedTarget: Send + Sync {
    async fn connect(&self, context: Context) -> Result<AnySession>;

    /// The whole state that was stored, whatever the policy says.
    fn stored_state(&self, stored: StoredSnapshot<&RawValue>) -> Result<State>;

    fn reopen(
        &self,
        stored: StoredSnapshot<&RawValue>,
        request: &ReadRequest,
        options: &Options,
    ) -> Result<AnySnapshot>;

    fn passwords(&self) -> SecretSources;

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

    fn stored_state(&self, stored: StoredSnapshot<&RawValue>) -> Result<State> {
        let (state, _) = restore(self, stored)?.into_parts();
        Ok(state)
    }

    fn reopen(
        &self,
        stored: StoredSnapshot<&RawValue>,
        request: &ReadRequest,
        options: &Options,
    ) -> Result<AnySnapshot> {
        let snapshot = Target::reopen(self, restore(self, stored)?, request, options)?;
        Ok(AnySnapshot(Box::new(snapshot)))
    }

    fn passwords(&self) -> SecretSources {
        Target::passwords(self)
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
