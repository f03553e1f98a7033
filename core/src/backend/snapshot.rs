//! What a read is asked for, and what it gives.

use crate::model::State;

/// What a read is asked for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadRequest {
    /// How much to read.
    pub coverage: Coverage,
    /// The login that will apply, if not this one. The read reports it as [`State::login`], so that
    /// authority is judged for it.
    pub for_login: Option<String>,
    /// Whether [`State::dependencies`] must be filled. They must also be for a policy with a
    /// `forbid` rule. Otherwise a backend for which they are costly may leave them out, and say so
    /// there. The core reads again if it turns out to need them.
    pub needs_dependencies: bool,
}

/// How much of a system a read covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coverage {
    /// What the target's rules need in order to be planned.
    #[default]
    Policy,
    /// All that can be read, for a review or an import.
    Everything,
    /// All that any policy could need, for a snapshot that is stored. [`Target::reopen`] later cuts
    /// it down to what one of the others would have found, and also puts
    /// [`ReadRequest::for_login`] in place.
    ///
    /// [`Target::reopen`]: super::Target::reopen
    Snapshot,
}

/// All that one read observed: the model's state, and the backend's own facts.
///
/// It cannot be edited. Planning is a pure function of a policy and a snapshot.
#[derive(Clone, Debug)]
pub struct Snapshot<Facts> {
    state: State,
    facts: Facts,
}

impl<Facts> Snapshot<Facts> {
    /// Ends a read.
    pub fn new(state: State, facts: Facts) -> Self {
        Self { state, facts }
    }

    /// Who holds what.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// What only the backend has words for.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// Takes it apart, in order to make another.
    pub fn into_parts(self) -> (State, Facts) {
        (self.state, self.facts)
    }

    pub(super) fn add_to_description(&mut self, words: &str) {
        self.state.description += words;
    }

    pub(super) fn add_blind_spot(&mut self, blind_spot: &str) {
        self.state.blind_spots.push(blind_spot.to_owned());
    }
}
