//! Comparing what a system should hold with what was read back.
//!
//! The two states come from different reads, so their ids differ, and everything is compared by
//! name. Only what a change touched is compared: other people may be at work on the server too.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{
    AclId, Action, Change, Entry, Kind, MemberOptions, Membership, ObjectId, Ownership, Presence,
    Principal, PrincipalId, Privileges, State,
};

pub(super) struct Proof<'a> {
    expected: &'a State,
    actual: &'a State,
    /// Many objects share a list, so each pair of lists is compared once.
    equal_lists: FxHashSet<ListPair>,
    /// Indexed when the first membership is asked about.
    memberships: Option<BothMemberships<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ListPair {
    expected: AclId,
    actual: AclId,
    /// The one grantee that they were compared for, if not for all.
    grantee: Option<PrincipalId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct MembershipKey<'a> {
    role: &'a str,
    member: &'a str,
}

type OptionsByName<'a> = FxHashMap<MembershipKey<'a>, MemberOptions>;

struct BothMemberships<'a> {
    expected: OptionsByName<'a>,
    actual: OptionsByName<'a>,
}

/// What one grantee has on an object, from all grantors together.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Holding {
    privileges: Privileges,
    grantable: Privileges,
}

impl<'a> Proof<'a> {
    pub fn new(expected: &'a State, actual: &'a State) -> Self {
        Self {
            expected,
            actual,
            equal_lists: FxHashSet::default(),
            memberships: None,
        }
    }

    /// How what was read back differs in what `change` touched, if it does.
    pub fn mismatch(&mut self, change: &Change) -> Option<String> {
        let expected = self.expected;
        let name = expected.name(change.principal);
        match &change.action {
            Action::Create(attributes) => {
                let Some(found) = self.existing(name) else {
                    return Some(format!("{name} does not exist"));
                };
                attributes
                    .iter()
                    .find_map(|(key, value)| wrong_attribute(found, key, Some(value)))
            }
            Action::Alter { key, to, .. } => {
                wrong_attribute(self.existing(name)?, key, to.as_ref())
            }
            Action::Drop { .. } => {
                self.existing(name)?;
                Some(format!("{name} still exists"))
            }
            Action::EndSessions => {
                if self
                    .actual
                    .sessions_of(self.actual.find_principal(name)?)
                    .count
                    == 0
                {
                    return None;
                }
                Some(format!("{name} is still connected"))
            }
            Action::Join { role, .. } | Action::Leave { role, .. } => {
                self.wrong_membership(expected.name(*role), name)
            }
            _ => self.wrong_objects(change),
        }
    }

    fn existing(&self, name: &str) -> Option<&'a Principal> {
        let principal = self.actual.principal(self.actual.find_principal(name)?);
        principal.exists.then_some(principal)
    }

    fn wrong_membership(&mut self, role: &'a str, member: &'a str) -> Option<String> {
        let both = self.memberships.get_or_insert_with(|| BothMemberships {
            expected: options_by_name(self.expected, self.actual),
            actual: options_by_name(self.actual, self.actual),
        });
        let key = MembershipKey { role, member };
        let settable = self.expected.vocabulary.settable_options();
        match (both.expected.get(&key), both.actual.get(&key)) {
            (Some(_), None) => Some(format!("{member} is not a member of {role}")),
            (None, Some(_)) => Some(format!("{member} is still a member of {role}")),
            (Some(wanted), Some(held)) if wanted.within(settable) != held.within(settable) => Some(
                format!("{member} has other options in {role} than were set"),
            ),
            _ => None,
        }
    }

    /// A statement on a table can change its columns too.
    fn wrong_objects(&mut self, change: &Change) -> Option<String> {
        let expected = self.expected;
        for &object in &change.objects {
            for touched in std::iter::once(object).chain(expected.columns(object)) {
                if let Some(mismatch) = self.wrong_object(touched, change) {
                    return Some(mismatch);
                }
            }
        }
        None
    }

    fn wrong_object(&mut self, id: ObjectId, change: &Change) -> Option<String> {
        let expected = self.expected;
        let found = self.actual.find_same_object(expected, id);
        if found.is_none() && self.was_dropped(id) {
            return None;
        }

        let owner = found.and_then(|found| self.actual.owner_name(found));
        let sets_owner = matches!(change.action, Action::Own { .. } | Action::Disown);
        // A column that was not read back has its table's owner, but future objects have none.
        let is_owner_known = found.is_some() || expected.object(id).is_future_owner();
        if sets_owner && is_owner_known && owner != expected.owner_name(id) {
            let owner = owner.unwrap_or("nobody");
            return Some(format!(
                "{} belongs to {owner}",
                expected.describe_fully(id)
            ));
        }
        let Some(found) = found else {
            return self.wrong_entries(id, None, change.principal);
        };

        // An extension may have copied the parent's other changes to its partition, so there only
        // what was taken is checked.
        if expected.object(id).presence == Presence::Follower
            && let Action::Revoke {
                privileges,
                option_only,
                ..
            } = change.action
        {
            let who = expected.name(change.principal);
            let entries = self.actual.entries(found);
            let holding =
                holdings(self.actual, entries, Some(who), expected.kind(id)).remove(who)?;
            let left = if option_only {
                holding.grantable
            } else {
                holding.privileges
            };
            if !left.overlaps(privileges) {
                return None;
            }
            return Some(format!(
                "{who} still holds what was revoked on {}",
                expected.describe_fully(id)
            ));
        }
        self.wrong_entries(id, Some(found), change.principal)
    }

    /// Whether an object that was not read back is gone. A column or a stand-in that holds nothing
    /// is not listed either, so those are gone only with their parent.
    fn was_dropped(&self, id: ObjectId) -> bool {
        let object = self.expected.object(id);
        match object.parent {
            Some(parent) if object.is_stand_in() || self.expected.is_column(id) => self
                .actual
                .find_same_object(self.expected, parent)
                .is_none(),
            _ => !object.is_stand_in(),
        }
    }

    /// `found` is the object as it was read back, if it was listed.
    fn wrong_entries(
        &mut self,
        id: ObjectId,
        found: Option<ObjectId>,
        changed: PrincipalId,
    ) -> Option<String> {
        let expected = self.expected;
        let object = expected.object(id);
        // Where owners have entries, one statement can rewrite anybody's.
        let grantee = match expected.vocabulary.ownership {
            Ownership::Listed => None,
            Ownership::Implicit => Some(changed),
        };
        let lists = found.map(|found| ListPair {
            expected: object.acl,
            actual: self.actual.object(found).acl,
            grantee,
        });
        if let Some(lists) = lists
            && self.equal_lists.contains(&lists)
        {
            return None;
        }

        let kind = expected.kind(id);
        let only = grantee.map(|grantee| expected.name(grantee));
        let wanted = holdings(expected, expected.entries(id), only, kind);
        let held = match found {
            Some(found) => holdings(self.actual, self.actual.entries(found), only, kind),
            None if object.is_future() => {
                holdings(expected, &expected.unset_future(object), only, kind)
            }
            None => BTreeMap::new(),
        };
        for who in wanted.keys().chain(held.keys()) {
            if wanted.get(who) != held.get(who) {
                return Some(format!(
                    "{who} holds {} on {}, and should hold {}",
                    in_words(held.get(who), kind),
                    expected.describe_fully(id),
                    in_words(wanted.get(who), kind),
                ));
            }
        }
        self.equal_lists.extend(lists);
        None
    }
}

fn wrong_attribute(found: &Principal, key: &str, value: Option<&String>) -> Option<String> {
    if found.attributes.get(key) == value {
        return None;
    }
    Some(format!("`{key}` of {} is not what was set", found.name))
}

/// The memberships of `state`. The rows that the system grants by itself are taken from `actual`,
/// since no change foresees those.
fn options_by_name<'a>(state: &'a State, actual: &'a State) -> OptionsByName<'a> {
    let mut memberships = OptionsByName::default();
    for row in &state.memberships {
        if !row.is_system_granted {
            add_membership(&mut memberships, state, row);
        }
    }
    for row in &actual.memberships {
        if row.is_system_granted {
            add_membership(&mut memberships, actual, row);
        }
    }
    memberships
}

fn add_membership<'a>(memberships: &mut OptionsByName<'a>, state: &'a State, row: &Membership) {
    let key = MembershipKey {
        role: state.name(row.role),
        member: state.name(row.member),
    };
    let options = memberships.entry(key).or_default();
    *options = options.union(row.options);
}

/// What each grantee holds, or `only` one. Of a ladder's levels, just the highest counts.
fn holdings<'a>(
    state: &'a State,
    entries: &[Entry],
    only: Option<&str>,
    kind: &Kind,
) -> BTreeMap<&'a str, Holding> {
    let mut holdings: BTreeMap<&str, Holding> = BTreeMap::new();
    for entry in entries {
        let name = state.name(entry.grantee);
        if entry.is_system_granted || (only.is_some() && only != Some(name)) {
            continue;
        }
        let holding = holdings.entry(name).or_default();
        holding.privileges |= entry.privileges;
        holding.grantable |= entry.grantable;
        if kind.is_ladder()
            && let Some(highest) = holding.privileges.highest()
        {
            holding.privileges = Privileges::one(highest);
        }
    }
    holdings
}

fn in_words(holding: Option<&Holding>, kind: &Kind) -> String {
    let Some(holding) = holding else {
        return "nothing".to_owned();
    };
    let names = Vec::from_iter(kind.names(holding.privileges)).join(", ");
    if holding.grantable.is_empty() {
        names
    } else {
        format!("{names} with a grant option")
    }
}
