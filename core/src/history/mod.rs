//! Who gained and lost what between two snapshots.

mod align;
mod unfollowed;
mod unread;

use std::fmt;
use std::time::SystemTime;

use jiff::Timestamp;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use self::align::Aligned;
use self::unread::Unread;
use crate::access::{
    Impact, Verb, impacts_between, opaque_changes, opaque_routines, written_impacts,
};
use crate::backend::Backend;
use crate::error::{Error, ErrorKind, Result};
use crate::json::{FORMAT_VERSION, Lazy};
use crate::model::State;
use crate::options::system_time;
use crate::run::{Snapshots, TargetSnapshot};

/// What changed for those who log in, from one snapshot to another. It serializes as the JSON of
/// `regrant diff`.
///
/// ```no_run
/// # use regrant_core::{Snapshots, backend::Backend};
/// # fn example(postgres: &dyn Backend) -> Result<(), Box<dyn std::error::Error>> {
/// let old = Snapshots::load("march.json")?;
/// let diff = old.diff(&Snapshots::load("june.json")?, &[postgres])?;
/// if diff.has_changes() {
///     println!("{}", serde_json::to_string_pretty(&diff)?);
/// }
/// # Ok(())
/// # }
/// ```
pub struct Diff {
    pub(crate) old_taken_at: Timestamp,
    pub(crate) new_taken_at: Timestamp,
    targets: Vec<DiffTarget>,
}

/// One target's part of a [`Diff`].
pub struct DiffTarget {
    name: String,
    backend: String,
    pub(crate) compared: Option<Compared>,
    incomplete: Vec<String>,
    blind_spots: Vec<String>,
}

/// What came of a target that both snapshots have.
pub(crate) struct Compared {
    /// The new side, which also has a name for all that only the old one had.
    pub state: State,
    pub impacts: Vec<Impact>,
}

impl Snapshots {
    /// Who gained and lost what from this snapshot to `new`. It needs no policy, and covers all
    /// that both show. What either could not read is named, and never counts as gained or lost.
    pub fn diff(&self, new: &Snapshots, backends: &[&dyn Backend]) -> Result<Diff> {
        let mut targets = Vec::new();
        for after in &new.targets {
            targets.push(match self.same_target(after) {
                Some(before) => compare(before, after, backends)
                    .map_err(|error| error.in_target(&after.name))?,
                None => DiffTarget::only_in("new", after),
            });
        }
        for before in &self.targets {
            if new.same_target(before).is_none() {
                targets.push(DiffTarget::only_in("old", before));
            }
        }
        Ok(Diff {
            old_taken_at: self.taken_at,
            new_taken_at: new.taken_at,
            targets,
        })
    }

    fn same_target(&self, other: &TargetSnapshot) -> Option<&TargetSnapshot> {
        let mut targets = self.targets.iter();
        targets.find(|target| target.name == other.name && target.backend == other.backend)
    }
}

fn compare(
    before: &TargetSnapshot,
    after: &TargetSnapshot,
    backends: &[&dyn Backend],
) -> Result<DiffTarget> {
    let old = stored_state(before, backends)?;
    let new = stored_state(after, backends)?;
    let unread = Unread::new(&old, &new);
    let mut target = DiffTarget::new(after);
    if old.identity.text != new.identity.text {
        target.incomplete.push(format!(
            "the snapshots are of different servers: {} and {}",
            old.identity.text, new.identity.text
        ));
    }
    target.incomplete.extend(unread.gaps());
    target.blind_spots = unread.other_blind_spots();
    if unread.leaves_something() {
        let mut aligned = Aligned::new(&old, &new, &unread)?;
        target.incomplete.extend(aligned.forget_unfollowed());
        let Aligned { old, new } = aligned;
        target.incomplete.extend(opaque_changes(&old, &new));
        target.compared = Some(Compared {
            impacts: impacts_between(&old, &new),
            state: new,
        });
    }
    Ok(target)
}

fn stored_state(stored: &TargetSnapshot, backends: &[&dyn Backend]) -> Result<State> {
    let backend = backends.iter().find(|each| each.key() == stored.backend);
    let Some(target) = backend.and_then(|backend| backend.default_target()) else {
        let message = format!("snapshots of {} cannot be compared", stored.backend);
        return Err(Error::new(ErrorKind::Input, message)
            .help("use the program that took them, or leave this target out"));
    };
    let mut state = target.erased().stored_state(stored.stored())?;
    let blind_spot = opaque_routines(&state);
    state.blind_spots.extend(blind_spot);
    Ok(state)
}

impl Diff {
    /// When the old snapshot was taken.
    pub fn old_taken_at(&self) -> SystemTime {
        system_time(self.old_taken_at)
    }

    /// When the new one was.
    pub fn new_taken_at(&self) -> SystemTime {
        system_time(self.new_taken_at)
    }

    /// Those of the new snapshot, and then those that only the old one has.
    pub fn targets(&self) -> &[DiffTarget] {
        &self.targets
    }

    /// Whether anyone gained or lost something.
    pub fn has_changes(&self) -> bool {
        self.targets.iter().any(DiffTarget::has_changes)
    }

    /// Whether something could not be compared, so that more may have changed.
    pub fn is_incomplete(&self) -> bool {
        let mut targets = self.targets.iter();
        targets.any(|target| !target.incomplete.is_empty())
    }
}

impl DiffTarget {
    fn new(stored: &TargetSnapshot) -> Self {
        Self {
            name: stored.name.clone(),
            backend: stored.backend.clone(),
            compared: None,
            incomplete: Vec::new(),
            blind_spots: Vec::new(),
        }
    }

    fn only_in(side: &str, stored: &TargetSnapshot) -> Self {
        let mut target = Self::new(stored);
        let why = format!("only the {side} snapshot has this target");
        target.incomplete.push(why);
        target
    }

    /// The target's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether any of it could be compared. If not, [`Self::incomplete`] says why.
    pub fn is_compared(&self) -> bool {
        self.compared.is_some()
    }

    /// Whether anyone gained or lost something here.
    pub fn has_changes(&self) -> bool {
        let mut impacts = self.compared.iter().flat_map(|compared| &compared.impacts);
        impacts.any(|impact| impact.verb != Verb::Keeps)
    }

    /// What could not be compared, although a login with more rights could have. A sentence each.
    pub fn incomplete(&self) -> &[String] {
        &self.incomplete
    }

    /// What else either snapshot could not read, or has no words for.
    pub fn blind_spots(&self) -> &[String] {
        &self.blind_spots
    }
}

impl fmt::Debug for Diff {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(&self.targets).finish()
    }
}

impl fmt::Debug for DiffTarget {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("DiffTarget")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

impl Serialize for Diff {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut diff = serializer.serialize_struct("Diff", 4)?;
        diff.serialize_field("format_version", &FORMAT_VERSION)?;
        diff.serialize_field("old_taken_at", &self.old_taken_at)?;
        diff.serialize_field("new_taken_at", &self.new_taken_at)?;
        diff.serialize_field("targets", &self.targets)?;
        diff.end()
    }
}

impl Serialize for DiffTarget {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let effects = Lazy(|| {
            let compared = self.compared.iter();
            compared.flat_map(|each| written_impacts(&each.state, &each.impacts))
        });
        let mut target = serializer.serialize_struct("DiffTarget", 5)?;
        target.serialize_field("name", &self.name)?;
        target.serialize_field("backend", &self.backend)?;
        target.serialize_field("effects", &effects)?;
        target.serialize_field("incomplete", &self.incomplete)?;
        target.serialize_field(
            "blind_spots",
            &[&self.incomplete[..], &self.blind_spots].concat(),
        )?;
        target.end()
    }
}
