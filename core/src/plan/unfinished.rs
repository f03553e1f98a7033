//! The `forbid` rules and removals that cannot be vouched for once the plan has run.
//!
//! These make a run incomplete. An empty plan does not show that a leaver is gone, if the login
//! could not see everything or the system keeps a membership that no statement can end.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::SHOWN;
use crate::diff::{Difference, why_leave};
use crate::model::{Cause, Membership, ObjectId, Origin, PrincipalId, State};
use crate::source::{Sources, Span};
use crate::wanted::{Effect, Leftover, Management, Suspect, Wanted};
use crate::words::some_of;

/// A sentence for each.
pub(super) fn find(
    &Difference { after, wanted, .. }: &Difference<'_>,
    sources: &Sources,
) -> Vec<String> {
    let mut sentences = Vec::new();
    for (span, why) in &wanted.unverified {
        sentences.push(format!("{why} ({})", sources.locate(*span)));
    }
    sentences.extend(leftovers_of_expiries(after, wanted, sources));
    sentences.extend(unverified_offboardings(after, wanted));

    let mut staying = Staying {
        state: after,
        wanted,
        by_reason: BTreeMap::new(),
    };
    staying.add_memberships();
    staying.add_privileges();
    for (reason, access) in staying.by_reason {
        sentences.push(format!("{reason}: {}", some_of(access, SHOWN)));
    }
    sentences
}

fn unverified_offboardings(state: &State, wanted: &Wanted) -> Vec<String> {
    let mut leavers = BTreeSet::new();
    for leaver in &wanted.leavers {
        leavers.insert(state.name(leaver.value));
    }
    let mut sentences = Vec::new();
    for hidden in &state.hidden {
        if hidden.could_be_anything() && !leavers.is_empty() {
            let names = some_of(&leavers, SHOWN);
            sentences.push(format!(
                "the offboarding of {names} cannot be verified: {}",
                hidden.blind_spot
            ));
        }
    }
    sentences
}

/// What an expired entry may have been meant to take, where that stays and no other rule gives it.
fn leftovers_of_expiries(state: &State, wanted: &Wanted, sources: &Sources) -> Vec<String> {
    let mut by_entry: BTreeMap<Span, BTreeSet<String>> = BTreeMap::new();
    for suspect in &wanted.suspects {
        if let Some(access) = leftover_in_words(state, wanted, suspect) {
            by_entry.entry(suspect.span).or_default().insert(access);
        }
    }
    let mut sentences = Vec::new();
    for (span, access) in by_entry {
        sentences.push(format!(
            "an expired entry names what does not exist, and access under nearly that name stays: \
             {}; correct or remove the entry ({})",
            some_of(access, SHOWN),
            sources.locate(span),
        ));
    }
    sentences
}

fn leftover_in_words(state: &State, wanted: &Wanted, suspect: &Suspect) -> Option<String> {
    let holder = suspect.holder;
    match suspect.leftover {
        Leftover::Role(role) => {
            let stays = state
                .memberships
                .iter()
                .any(|row| row.role == role && row.member == holder);
            if stays && !wanted.wants_membership(role, holder) {
                return Some(format!("{} in {}", state.name(holder), state.name(role)));
            }
        }
        Leftover::Privileges(id, privileges) => {
            let unexplained = privileges - wanted.reached(id, holder, Effect::allows);
            let stays = state
                .entries(id)
                .iter()
                .any(|entry| entry.grantee == holder && entry.privileges.overlaps(unexplained));
            if stays && state.object(id).owner != Some(holder) {
                return Some(format!(
                    "{} on {}",
                    state.name(holder),
                    state.describe_fully(id)
                ));
            }
        }
    }
    None
}

/// Access that the policy takes away, and that no statement can.
struct Staying<'a> {
    state: &'a State,
    wanted: &'a Wanted,
    by_reason: BTreeMap<&'static str, BTreeSet<String>>,
}

impl Staying<'_> {
    fn add_memberships(&mut self) {
        for row in &self.state.memberships {
            if let Some(reason) = self.why_membership_stays(row) {
                let access = format!(
                    "{} in {}",
                    self.state.name(row.member),
                    self.state.name(row.role)
                );
                self.by_reason.entry(reason).or_default().insert(access);
            }
        }
    }

    fn why_membership_stays(&self, row: &Membership) -> Option<&'static str> {
        let Self { state, wanted, .. } = *self;
        let member = state.principal(row.member);
        let management = wanted.management(row.member);
        let is_providers = member.origin == Origin::Reserved && management == Management::Unmanaged;
        if !(row.is_system_granted || is_providers)
            || row.comes_with_account
            || Some(row.role) == state.everyone
            || wanted.wants_membership(row.role, row.member)
        {
            return None;
        }
        if let Some(Cause::Rule(_) | Cause::Expired(_) | Cause::Offboarded(_)) =
            why_leave(state, wanted, row.role, row.member)
        {
            return Some("this login cannot end a membership that the system itself granted");
        }

        // The system's own hierarchy stays. So does the hold on a role of whoever is declared, or
        // is known to manage it.
        let is_expected = member.origin == Origin::BuiltIn
            || Some(row.member) == state.login
            || matches!(management, Management::Managed(_) | Management::OtherTeams);
        if is_expected || !wanted.exclusive_members.get(&row.role)?.lists(member) {
            return None;
        }
        Some(
            "`members` leaves out what the system or its provider put there, which stays; list it, \
             or take it out with `revoke`",
        )
    }

    /// Of objects that are alike, one stands for all.
    fn add_privileges(&mut self) {
        let mut seen = FxHashSet::default();
        for (id, object) in self.state.objects() {
            if !object.is_stand_in()
                && seen.insert((object.acl, object.owner, self.wanted.list_of(id)))
            {
                self.add_privileges_on(id);
            }
        }
    }

    fn add_privileges_on(&mut self, id: ObjectId) {
        let Self { state, wanted, .. } = *self;
        for clause in wanted.clauses_on(id) {
            if !matches!(clause.effect, Effect::Revoke { .. }) {
                continue;
            }
            for &who in &clause.principals {
                if Some(who) == state.object(id).owner {
                    let reason = "`revoke` takes nothing from an owner; give the object another \
                                  under `owners`, or use `except`";
                    self.add(reason, who, id);
                } else if state.principal(who).is("superuser") {
                    self.add("`revoke` takes nothing from a superuser", who, id);
                }
            }
        }
        for entry in state.entries(id) {
            if !entry.is_system_granted {
                continue;
            }
            let revoked = wanted.reached(id, entry.grantee, Effect::revokes_wholly);
            if revoked.overlaps(entry.privileges) || wanted.is_offboarded(entry.grantee) {
                self.add(
                    "no statement revokes what the system itself gives",
                    entry.grantee,
                    id,
                );
            }
        }
    }

    fn add(&mut self, reason: &'static str, who: PrincipalId, id: ObjectId) {
        let access = format!(
            "{} on {}",
            self.state.name(who),
            self.state.describe_fully(id)
        );
        self.by_reason.entry(reason).or_default().insert(access);
    }
}
