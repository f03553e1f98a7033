//! What a read has to leave alone, gathered into a sentence for each reason.

use std::collections::BTreeSet;
use std::fmt;

use indexmap::IndexMap;
use regrant_core::backend::{Hidden, KindId, ObjectId, State, some_of};

/// How many memberships with an end date are named.
const MOST_EXAMPLES: usize = 5;

/// Why a policy has no words for a grant. It displays as words that can follow "grants".
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Unsupported {
    ObjectKind(String),
    GranteeKind(String),
    Privilege {
        name: String,
        /// The plural of the object's kind.
        on: &'static str,
    },
    /// A future or inherited grant on objects with this plural, which are not known to take one.
    OnAll(&'static str),
    ClassInstance,
    InternalObject,
    UnreadableName,
}

impl fmt::Display for Unsupported {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ObjectKind(kind) => write!(formatter, "on objects of the unfamiliar kind {kind}"),
            Self::GranteeKind(kind) => write!(formatter, "to grantees of the kind {kind}"),
            Self::Privilege { name, on } => {
                write!(formatter, "of the unfamiliar privilege {name} on {on}")
            }
            Self::OnAll(plural) => write!(formatter, "on all the {plural} of a container"),
            Self::ClassInstance => formatter.write_str("on class instances"),
            Self::InternalObject => formatter.write_str("on Snowflake's internal objects"),
            Self::UnreadableName => {
                formatter.write_str("on objects whose names cannot be read with certainty")
            }
        }
    }
}

/// The grants that are left alone for one reason.
struct UnsupportedGrants {
    count: usize,
    first: String,
}

#[derive(Default)]
pub(super) struct BlindSpots {
    hidden: Vec<Hidden>,
    hidden_ways: Vec<Hidden>,
    notes: Vec<String>,
    unsupported: IndexMap<Unsupported, UnsupportedGrants>,
    expiring: BTreeSet<String>,
}

impl BlindSpots {
    /// Adds a blind spot that changes no exit code.
    pub fn note(&mut self, sentence: String) {
        if !self.notes.contains(&sentence) {
            self.notes.push(sentence);
        }
    }

    /// Adds one that hides grants which a stronger role could read, in one database or anywhere.
    pub fn hide(&mut self, container: Option<ObjectId>, blind_spot: String) {
        self.hidden.push(Hidden {
            container,
            kinds: Vec::new(),
            blind_spot,
        });
    }

    /// Adds one that hides a way to objects of these kinds, or without any, of every kind. It
    /// concerns only `forbid`.
    pub fn hide_way_to(&mut self, kinds: &[KindId], blind_spot: String) {
        self.notes.push(blind_spot.clone());
        self.hidden_ways.push(Hidden {
            container: None,
            kinds: kinds.to_vec(),
            blind_spot,
        });
    }

    /// Counts a grant that is left alone. Only the first for each reason is described.
    pub fn count_grant(&mut self, reason: Unsupported, describe: impl FnOnce() -> String) {
        if let Some(grants) = self.unsupported.get_mut(&reason) {
            grants.count += 1;
        } else {
            self.unsupported.insert(
                reason,
                UnsupportedGrants {
                    count: 1,
                    first: describe(),
                },
            );
        }
    }

    /// Adds a membership that Snowflake will end by itself.
    pub fn add_expiring(&mut self, membership: String) {
        self.expiring.insert(membership);
    }

    pub fn add_to(self, state: &mut State) {
        for hidden in self.hidden {
            state.hide(hidden);
        }
        state.dependencies_mut().hidden.extend(self.hidden_ways);
        state.blind_spots.extend(self.notes);
        for (reason, UnsupportedGrants { count, first }) in self.unsupported {
            let mut sentence = match count {
                1 => format!("1 grant {reason} is left alone: {first}"),
                _ => format!("{count} grants {reason} are left alone, such as {first}"),
            };
            if matches!(reason, Unsupported::Privilege { .. }) {
                sentence += "; to manage it, list it under `extra_privileges`";
            }
            state.blind_spots.push(sentence);
        }
        if !self.expiring.is_empty() {
            state.blind_spots.push(format!(
                "an end date in Snowflake is not judged, so without `expires` in the policy an \
                 apply after it grants the role for good: {}",
                some_of(self.expiring, MOST_EXAMPLES)
            ));
        }
    }
}
