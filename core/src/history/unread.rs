//! What either of two snapshots could not read, and what that keeps out of their comparison.
//!
//! Say the old one read the database `hr`, and the new one's login could not connect to it. Its
//! tables are then missing from the new one, yet nobody has lost them. So whatever just one side
//! could not read is left out of both. Where both had the same blind spot, they saw the same part
//! of what it covers, and the objects that both show are compared.

use crate::model::{Feature, Hidden, KindId, ObjectId, Presence, Privileges, State};

/// One of the two snapshots.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub state: &'a State,
    other: &'a State,
    /// "old" or "new".
    name: &'static str,
}

/// How well one side knows an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sight {
    Clear,
    /// Both sides saw only some of the objects like it, so its absence tells nothing.
    Partial,
    None,
}

pub(super) struct Unread<'a> {
    pub old: Side<'a>,
    pub new: Side<'a>,
    blind_spots: Vec<BlindSpot<'a>>,
}

/// One side's blind spot.
struct BlindSpot<'a> {
    side: Side<'a>,
    hidden: &'a Hidden,
    is_shared: bool,
}

impl<'a> Unread<'a> {
    pub fn new(old: &'a State, new: &'a State) -> Self {
        let old_side = Side {
            state: old,
            other: new,
            name: "old",
        };
        let new_side = Side {
            state: new,
            other: old,
            name: "new",
        };
        let mut blind_spots = Vec::new();
        for side in [old_side, new_side] {
            for hidden in &side.state.hidden {
                // The sentence names the login or role that could not read, and what.
                let is_shared = side.other.hidden.iter().any(|other| {
                    other.blind_spot == hidden.blind_spot && other.kinds == hidden.kinds
                });
                blind_spots.push(BlindSpot {
                    side,
                    hidden,
                    is_shared,
                });
            }
        }
        Self {
            old: old_side,
            new: new_side,
            blind_spots,
        }
    }

    /// False if one side alone may have missed anything at all, even a membership.
    pub fn leaves_something(&self) -> bool {
        let mut blind_spots = self.blind_spots.iter();
        !blind_spots.any(|spot| !spot.is_shared && spot.hidden.could_be_anything())
    }

    /// False for a principal that just one side has, if the other may have missed it.
    pub fn is_in_sight(&self, principal: &str) -> bool {
        let mut blind_spots = self.blind_spots.iter();
        let is_on = |state: &State| {
            let id = state.find_principal(principal);
            id.is_some_and(|id| state.principal(id).exists)
        };
        is_on(self.old.state) == is_on(self.new.state)
            || !blind_spots.any(|spot| spot.hidden.could_be_anything())
    }

    /// How well `side` knows an object of `kind`. `containers` are its ids for all that holds the
    /// object, as far as it has them.
    pub fn sight(&self, side: Side<'_>, kind: KindId, containers: &[ObjectId]) -> Sight {
        let state = side.state;
        let is_unreadable = |&id: &ObjectId| {
            state.is_database(id) && state.object(id).presence == Presence::Unreadable
        };
        if containers.iter().any(is_unreadable) {
            return Sight::None;
        }
        let mut sight = Sight::Clear;
        for spot in &self.blind_spots {
            let Hidden {
                container, kinds, ..
            } = spot.hidden;
            if spot.side.name == side.name
                && container.is_none_or(|id| containers.contains(&id))
                && (kinds.is_empty() || kinds.contains(&kind))
            {
                sight = sight.max(if spot.is_shared {
                    Sight::Partial
                } else {
                    Sight::None
                });
            }
        }
        sight
    }

    /// The privileges on `kind` that the release which took either snapshot did not know.
    pub fn privileges(&self, kind: KindId) -> Privileges {
        let mut unread = Privileges::NONE;
        for state in [self.old.state, self.new.state] {
            for (feature, _) in &state.vocabulary.lacks {
                if let Feature::PrivilegeOn(lacked_on, name) = *feature
                    && lacked_on == kind
                {
                    unread |= state.vocabulary.kind(kind).set(&[name]);
                }
            }
        }
        unread
    }

    /// A sentence for each blind spot behind which a change may have gone unseen.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        for side in [self.old, self.new] {
            for hidden in side.all_hidden() {
                let gap = side.words(&hidden.blind_spot);
                if !gaps.contains(&gap) {
                    gaps.push(gap);
                }
            }
            gaps.extend(side.databases_closed_to_all_since());
        }
        gaps
    }

    /// The blind spots of both sides that are no [gaps](Self::gaps).
    pub fn other_blind_spots(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        for side in [self.old, self.new] {
            for blind_spot in &side.state.blind_spots {
                let mut hidden = side.all_hidden();
                let words = side.words(blind_spot);
                if !hidden.any(|each| each.blind_spot == *blind_spot) && !sentences.contains(&words)
                {
                    sentences.push(words);
                }
            }
        }
        sentences
    }
}

impl<'a> Side<'a> {
    fn all_hidden(self) -> impl Iterator<Item = &'a Hidden> {
        let of_dependencies = &self.state.dependencies.hidden;
        self.state.hidden.iter().chain(of_dependencies)
    }

    /// The blind spot, with this side's name unless the other has it too.
    fn words(self, blind_spot: &str) -> String {
        if self.other.blind_spots.iter().any(|each| each == blind_spot) {
            return blind_spot.to_owned();
        }
        format!("in the {} snapshot, {blind_spot}", self.name)
    }

    /// A database that takes no connection hides nothing that anyone can use. But if the other side
    /// could read it, access to it has ended or begun, and nobody can say which access.
    fn databases_closed_to_all_since(self) -> Vec<String> {
        let mut gaps = Vec::new();
        for &id in self.state.children(None) {
            let mut hidden = self.state.hidden.iter();
            if self.state.is_database(id)
                && self.state.object(id).presence == Presence::Unreadable
                && !hidden.any(|each| each.container == Some(id))
                && let Some(same) = self.other.find_same_object(self.state, id)
                && self.other.object(same).presence != Presence::Unreadable
            {
                let database = self.state.describe(id);
                gaps.push(format!(
                    "the {} snapshot lacks what is in {database}",
                    self.name
                ));
            }
        }
        gaps
    }
}
