//! Comparing what a system should hold with what was read back.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{
    AclId, Action, Change, MemberOptions, ObjectId, Presence, PrincipalId, Privileges, State,
};

/// A function that says how `actual` differs from `expected` in what a change touched, if it does.
pub(super) fn mismatch<'a>(
    expected: &'a State,
    actual: &'a State,
) -> impl FnMut(&Change) -> Option<String> + 'a {
    let mut proof = Proof {
        expected,
        actual,
        equal: FxHashSet::default(),
        memberships: None,
    };
    move |change| proof.change(change)
}

type Pairs<'a> = FxHashMap<(&'a str, &'a str), MemberOptions>;

struct Proof<'a> {
    expected: &'a State,
    actual: &'a State,
    /// Lists that were found equal, for one principal or for all.
    equal: FxHashSet<(AclId, AclId, Option<PrincipalId>)>,
    memberships: Option<(Pairs<'a>, Pairs<'a>)>,
}

/// The memberships of `state`, with the rows that the system keeps by itself in `actual`: no change foresees those.
fn pairs<'a>(state: &'a State, actual: &'a State) -> Pairs<'a> {
    let mut pairs = Pairs::default();
    let fixed = actual
        .memberships
        .iter()
        .filter(|row| row.is_fixed)
        .map(|row| (actual, row));
    for (state, row) in state
        .memberships
        .iter()
        .filter(|row| !row.is_fixed)
        .map(|row| (state, row))
        .chain(fixed)
    {
        let options = pairs
            .entry((state.name(row.role), state.name(row.member)))
            .or_default();
        *options = options.union(row.options);
    }
    pairs
}

impl<'a> Proof<'a> {
    fn change(&mut self, change: &Change) -> Option<String> {
        let (expected, name) = (self.expected, self.expected.name(change.principal));
        let found = self
            .actual
            .find_principal(name)
            .map(|id| self.actual.principal(id))
            .filter(|found| found.exists);
        let attribute = |key: &str, value: Option<&String>| {
            let differs = found.is_some_and(|found| found.attributes.get(key) != value);
            differs.then(|| format!("`{key}` of {name} is not what was set"))
        };
        match &change.action {
            Action::Create(_) if found.is_none() => Some(format!("{name} does not exist")),
            Action::Create(attributes) => attributes
                .iter()
                .find_map(|(key, value)| attribute(key, Some(value))),
            Action::Alter { key, to, .. } => attribute(key, to.as_ref()),
            Action::Drop { .. } => found.map(|_| format!("{name} still exists")),
            Action::EndSessions => {
                let is_connected = self
                    .actual
                    .find_principal(name)
                    .is_some_and(|id| self.actual.sessions_of(id) > 0);
                is_connected.then(|| format!("{name} is still connected"))
            }
            Action::Join { role, .. } | Action::Leave { role, .. } => {
                self.membership(expected.name(*role), name)
            }
            _ => change.objects.iter().find_map(|&object| {
                let mut touched = [object].into_iter().chain(expected.columns(object));
                touched.find_map(|object| self.object(object, change))
            }),
        }
    }

    fn membership(&mut self, role: &'a str, member: &'a str) -> Option<String> {
        let both = || {
            (
                pairs(self.expected, self.actual),
                pairs(self.actual, self.actual),
            )
        };
        let (expected, actual) = self.memberships.get_or_insert_with(both);
        let settable = self.expected.vocabulary.settable_options();
        let options = |pairs: &Pairs<'a>| {
            pairs
                .get(&(role, member))
                .map(|options| options.within(settable))
        };
        match (options(expected), options(actual)) {
            (Some(_), None) => Some(format!("{member} is not a member of {role}")),
            (None, Some(_)) => Some(format!("{member} is still a member of {role}")),
            (wanted, held) => (wanted != held)
                .then(|| format!("{member} has other options in {role} than were set")),
        }
    }

    fn object(&mut self, id: ObjectId, change: &Change) -> Option<String> {
        let (expected, actual) = (self.expected, self.actual);
        let object = expected.object(id);
        let twin = actual.twin(expected, id);
        // A column or a default that holds nothing leaves no trace, whereas anything else that is missing was dropped.
        let is_traceless = object.is_future() || Some(object.kind) == expected.vocabulary.column;
        if twin.is_none()
            && !(is_traceless
                && object
                    .parent
                    .and_then(|parent| actual.twin(expected, parent))
                    .is_some())
        {
            return None;
        }
        if let (Action::Own { .. }, Some(twin)) = (&change.action, twin) {
            let owner = actual.object(twin).owner.map(|owner| actual.name(owner));
            if owner != object.owner.map(|owner| expected.name(owner)) {
                return Some(format!(
                    "{} belongs to {}",
                    expected.describe_fully(id),
                    owner.unwrap_or("nobody")
                ));
            }
        }
        // Its extension may have copied the parent's other changes to it, so only what was taken is checked.
        if let (
            Presence::Follower,
            &Action::Revoke {
                privileges,
                option_only,
                ..
            },
            Some(twin),
        ) = (object.presence, &change.action, twin)
        {
            let who = expected.name(change.principal);
            let (held, grantable) =
                holdings(actual, actual.entries(twin), Some(who), false).remove(who)?;
            let is_left = privileges.overlaps(if option_only { grantable } else { held });
            return is_left.then(|| {
                format!(
                    "{who} still holds what was revoked on {}",
                    expected.describe_fully(id)
                )
            });
        }
        // Where owners have entries, one statement can rewrite anybody's.
        let only = (!expected.vocabulary.owner_has_entries).then_some(change.principal);
        let key = twin.map(|twin| (object.acl, actual.object(twin).acl, only));
        if key.is_some_and(|key| self.equal.contains(&key)) {
            return None;
        }
        let (is_ladder, only) = (
            expected.kind(id).is_ladder,
            only.map(|only| expected.name(only)),
        );
        let wanted = holdings(expected, expected.entries(id), only, is_ladder);
        let held = match twin {
            Some(twin) => holdings(actual, actual.entries(twin), only, is_ladder),
            None if object.is_future() => {
                holdings(expected, &expected.unset_future(object), only, is_ladder)
            }
            None => BTreeMap::new(),
        };
        let Some(who) = wanted
            .keys()
            .chain(held.keys())
            .find(|who| wanted.get(*who) != held.get(*who))
        else {
            self.equal.extend(key);
            return None;
        };
        let words = |holding: Option<&(Privileges, Privileges)>| match holding {
            None => "nothing".to_owned(),
            Some(&(privileges, grantable)) => {
                let names = expected
                    .kind(id)
                    .names(privileges)
                    .collect::<Vec<_>>()
                    .join(", ");
                if grantable.is_empty() {
                    names
                } else {
                    format!("{names} with a grant option")
                }
            }
        };
        let (held, wanted) = (words(held.get(who)), words(wanted.get(who)));
        Some(format!(
            "{who} holds {held} on {}, and should hold {wanted}",
            expected.describe_fully(id)
        ))
    }
}

/// What each grantee holds and may pass on, from all grantors together.
fn holdings<'a>(
    state: &'a State,
    entries: &[crate::model::Entry],
    only: Option<&str>,
    is_ladder: bool,
) -> BTreeMap<&'a str, (Privileges, Privileges)> {
    let mut holdings: BTreeMap<_, (Privileges, Privileges)> = BTreeMap::new();
    for entry in entries.iter().filter(|entry| !entry.is_fixed) {
        let name = state.name(entry.grantee);
        if only.is_none_or(|only| only == name) {
            let (privileges, grantable) = holdings.entry(name).or_default();
            *privileges |= entry.privileges;
            *grantable |= entry.grantable;
            if is_ladder {
                *privileges = privileges
                    .highest()
                    .map_or(Privileges::NONE, Privileges::one);
            }
        }
    }
    holdings
}
