//! The three traits that a backend implements.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{AnyTarget, Job, Outcome, ReadRequest, Rendered, Snapshot};
use crate::adopt::Reading;
use crate::diff::Difference;
use crate::draft::Draft;
use crate::error::{Error, ErrorKind, Result};
use crate::foreign::Foreign;
use crate::model::{State, Vocabulary};
use crate::options::{Context, Options};
use crate::problems::Problems;
use crate::secret::SecretSources;
use crate::section::Section;
use crate::wanted::Wanted;

/// One kind of system.
pub trait Backend: Send + Sync {
    /// The policy's top-level key for this system's targets.
    fn key(&self) -> &'static str;

    /// Reads one target's section, and reports every mistake to
    /// [`Fields::problems`](super::Fields::problems). After a mistake the result is never used.
    ///
    /// It is also called on empty sections, since the [`Key`](super::Key)s that it asks for make
    /// up the JSON Schema. So it must have no effect of its own.
    fn target(&self, section: Section<'_>) -> AnyTarget;

    /// The target that the system's usual variables name, with no rules. An import reads this one,
    /// so a backend that has none cannot be imported.
    fn default_target(&self) -> Option<AnyTarget> {
        None
    }

    /// Writes the section that gives what another tool's state or spec gives, if that is about
    /// this system.
    fn convert(&self, _foreign: &Foreign<'_>, _draft: &mut Draft) -> Result<()> {
        Ok(())
    }
}

/// One server, with what the policy says of it.
///
/// A target holds no connection. Only [`connect`](Self::connect) does I/O, so a plan can be made
/// from a stored snapshot.
#[async_trait]
pub trait Target: Send + Sync + 'static {
    /// All that a read finds besides the [`State`]. It may be stored, so it must hold no secret.
    ///
    /// Later releases must open what was stored. So no field is ever renamed or removed, and a new
    /// one needs `#[serde(default)]`, with a default that means "this was not read".
    type Facts: Serialize + DeserializeOwned + Send + Sync + 'static;

    /// What an apply runs. The text of a plan is rendered from these, and is never parsed again.
    type Steps: Send + Sync + 'static;

    /// A login on the server.
    type Session: Session<Facts = Self::Facts, Steps = Self::Steps>;

    /// Logs in.
    async fn connect(&self, context: Context) -> Result<Self::Session>;

    /// The vocabulary of the server that had these facts, for opening a stored snapshot.
    fn vocabulary(&self, facts: &Self::Facts) -> Arc<Vocabulary>;

    /// Makes of a stored read, which had [`Coverage::Snapshot`](super::Coverage::Snapshot) and may
    /// have been for another policy, what a live read would find for this one and `request`.
    ///
    /// What this policy needs and the read lacks is an error. The file may have been edited, so
    /// the ids in the facts are checked here, with a [`Renumbering`](super::Renumbering). The
    /// default suits a backend whose reads are all alike, and whose facts hold no id.
    fn reopen(
        &self,
        stored: Snapshot<Self::Facts>,
        _request: &ReadRequest,
        _options: &Options,
    ) -> Result<Snapshot<Self::Facts>> {
        Ok(stored)
    }

    /// Where the passwords of its roles are, so that a watch can set one when it is replaced there.
    fn passwords(&self) -> SecretSources {
        SecretSources::default()
    }

    /// Works out what the policy wants of the server. What the policy names and the server lacks
    /// is reported to `problems`.
    fn resolve(
        &self,
        snapshot: &Snapshot<Self::Facts>,
        options: &Options,
        problems: &Problems,
    ) -> Resolution;

    /// Turns the changes into steps, and finds their hazards and what forbids them.
    fn render(
        &self,
        facts: &Self::Facts,
        difference: &Difference<'_>,
        options: &Options,
    ) -> Rendered<Self::Steps>;

    /// Writes the section that describes the server. The core checks that its plan is empty.
    fn import(
        &self,
        _facts: &Self::Facts,
        _reading: &Reading<'_>,
        _draft: &mut Draft,
    ) -> Result<()> {
        Err(Error::new(
            ErrorKind::Input,
            "this system cannot be imported",
        ))
    }
}

/// A policy, matched against a snapshot.
#[derive(Debug)]
pub struct Resolution {
    /// What the diff starts from: a copy of the snapshot's state, with ids for the roles and
    /// defaults that only the policy names. Ids of the snapshot mean the same here.
    pub baseline: State,
    /// What the policy wants of `baseline`.
    pub wanted: Wanted,
}

/// A login on one server.
///
/// To plan, the core calls `read`. To apply, it takes its turn, reads and plans once more, and
/// calls `apply`. When that fails with [`ErrorKind::Conflict`], it goes back to reading.
#[async_trait]
pub trait Session: Send + Sync + 'static {
    /// The same as [`Target::Facts`].
    type Facts;

    /// The same as [`Target::Steps`].
    type Steps;

    /// Reads the system, and changes nothing. What cannot be read is an error or a blind spot, and
    /// never an empty list.
    async fn read(&mut self, request: &ReadRequest) -> Result<Snapshot<Self::Facts>>;

    /// Waits until no other apply is at work on this server, and keeps others waiting until the
    /// session is dropped. A system without locks has nothing to do here.
    async fn take_turn(&mut self) -> Result<()> {
        Ok(())
    }

    /// Runs the steps, marks each statement in `outcome`, reads back and calls
    /// [`Outcome::prove`]. `facts` are those of this session's last read.
    async fn apply(
        &mut self,
        job: &Job<'_>,
        facts: &Self::Facts,
        steps: &Self::Steps,
        outcome: &mut Outcome,
    ) -> Result<()>;
}
