//! Narrowing what is wanted for a run that only ends expired access, requests, or the access of
//! leavers.

use rustc_hash::FxHashMap;

use super::{Effect, Management, Wanted, WantedMembership};
use crate::model::{MemberOptions, State};
use crate::options::Removal;

impl Wanted {
    /// Gives up every wish but `removals`. What the rules give is still kept where it is held, so
    /// that neither an expiry nor a leaver's grant option takes it along.
    pub(crate) fn keep_only(&mut self, removals: &[Removal], state: &State) {
        if !removals.contains(&Removal::Offboarded) {
            self.leavers.clear();
            self.logins = None;
        }
        if !removals.contains(&Removal::Expired) {
            self.expired_admins.clear();
            self.suspects.clear();
        }
        // Whether a request has ended must not hang on a rule about something else.
        if removals == [Removal::Requested] {
            self.forbidden.clear();
            self.unverified.clear();
        }
        self.manage_only_leavers();
        self.keep_held_privileges(removals);
        self.keep_held_memberships(removals, state);
        self.attributes.clear();
        self.exclusive_members.clear();
        self.owners.clear();
        self.future_exceptions.clear();
        self.skipped.clear();
        self.unlisted = None;
    }

    /// An external role is neither created nor dropped, and loses only what a clause names.
    fn manage_only_leavers(&mut self) {
        for management in self.managements.values_mut() {
            if *management != Management::OtherTeams {
                *management = Management::External;
            }
        }
        for leaver in &self.leavers {
            self.managements
                .insert(leaver.value, Management::Offboarded(leaver.span));
        }
    }

    fn keep_held_privileges(&mut self, removals: &[Removal]) {
        let ends_expired = removals.contains(&Removal::Expired);
        for clause in &mut self.lists.clauses {
            match clause.effect {
                Effect::Grant { with_option } => clause.effect = Effect::Keep { with_option },
                Effect::Keep { .. } => {}
                Effect::Expired { .. } | Effect::LevelExpired { .. } if ends_expired => {}
                // Lists refer to a clause by its index, so it is emptied and not removed.
                _ => {
                    clause.effect = Effect::Spare;
                    clause.principals.clear();
                }
            }
        }
    }

    /// A wanted membership is kept just as it is held, but for an admin option that has expired
    /// and the options that a request added.
    fn keep_held_memberships(&mut self, removals: &[Removal], state: &State) {
        let ends_expired = removals.contains(&Removal::Expired);
        let ends_requests = removals.contains(&Removal::Requested);
        let mut held: FxHashMap<_, MemberOptions> = FxHashMap::default();
        for row in &state.memberships {
            let options = held.entry(row.ends()).or_default();
            *options = options.union(row.options);
        }
        self.memberships
            .retain(|pair, membership| match &mut membership.value {
                WantedMembership::Wanted(wanted) => {
                    let Some(mut options) = held.get(pair).copied() else {
                        return false;
                    };
                    if !wanted.admin && self.expired_admins.contains(pair) {
                        options.admin = false;
                    }
                    if self.ended_requests.contains(pair) {
                        options.inherit &= wanted.inherit;
                        options.set &= wanted.set;
                    }
                    *wanted = options;
                    true
                }
                WantedMembership::Expired => {
                    ends_expired || (ends_requests && self.ended_requests.contains(pair))
                }
                WantedMembership::Revoked => false,
            });
    }
}
