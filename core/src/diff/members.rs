//! The diff of memberships, one role at a time.
//!
//! A membership is one row for each grantor, and a row that was granted under an admin option
//! stands only while its grantor has that option. Say `oncall` has these rows, and the policy lists
//! just bob, with no admin option:
//!
//! ```text
//! ann  granted by the superuser  admin
//! bob  granted by ann
//! ```
//!
//! [`settle`] finds that both rows must go: ann's since she is not listed, and bob's since it rests
//! on hers. No row of bob's stays, so he joins again. That join is a repair, as it gives him
//! nothing new, and it runs first, so that he is never out of the role.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::chain::{Goal, Goals, Link, Take, settle};
use super::cycles::break_cycles;
use crate::model::{
    Action, Cause, Change, MemberOptions, Membership, Origin, PrincipalId, RoleAndMember, State,
};
use crate::problems::{Problem, Problems};
use crate::source::Span;
use crate::wanted::{Management, Wanted, WantedMembership};

pub(super) fn diff(state: &State, wanted: &Wanted, problems: &Problems) -> Vec<Change> {
    let mut roles: BTreeMap<PrincipalId, RoleDiff<'_>> = BTreeMap::new();
    for &row in &state.memberships {
        let role = roles
            .entry(row.role)
            .or_insert(RoleDiff::new(state, wanted, row.role));
        role.rows.push(row);
    }
    for (&RoleAndMember { role, member }, stated) in &wanted.memberships {
        let role = roles
            .entry(role)
            .or_insert(RoleDiff::new(state, wanted, role));
        if let WantedMembership::Wanted(options) = stated.value {
            role.wishes.insert(
                member,
                Wish {
                    options,
                    cause: Cause::Rule(stated.span),
                },
            );
        }
    }

    let mut changes = Vec::new();
    for role in roles.values() {
        if let Management::Absent { span, .. } = wanted.management(role.role) {
            role.check_other_teams(span, problems);
            changes.extend(role.clear_the_way_for_drops(Cause::Absent(span)));
        } else {
            changes.extend(role.changes());
        }
    }
    break_cycles(state, wanted, &mut changes, problems);
    changes
}

impl Wanted {
    /// Whether a plan would take `member` out of `role`, for any reason.
    pub fn removes_member(&self, state: &State, role: PrincipalId, member: PrincipalId) -> bool {
        !self.wants_membership(role, member) && why_leave(state, self, role, member).is_some()
    }
}

/// Why `member` must leave `role`, given that the policy does not want it there.
pub(crate) fn why_leave(
    state: &State,
    wanted: &Wanted,
    role: PrincipalId,
    member: PrincipalId,
) -> Option<Cause> {
    let management = wanted.management(member);
    match management {
        Management::Absent { span, .. } => return Some(Cause::Absent(span)),
        Management::Offboarded(span) => return Some(Cause::Offboarded(span)),
        Management::OtherTeams => return None,
        _ if wanted.management(role) == Management::OtherTeams => return None,
        _ => {}
    }
    if let Some(stated) = wanted.membership(role, member) {
        match stated.value {
            WantedMembership::Revoked => return Some(Cause::Rule(stated.span)),
            WantedMembership::Expired => return Some(Cause::Expired(stated.span)),
            WantedMembership::Wanted(_) => {}
        }
    }

    let principal = state.principal(member);
    match management {
        Management::Managed(_) => Some(Cause::NotInPolicy),
        // The system or its provider put it there, and may depend on it.
        Management::Unmanaged if principal.origin == Origin::Reserved => None,
        _ if wanted.exclusive_members.get(&role)?.lists(principal) => Some(Cause::NotInPolicy),
        _ => None,
    }
}

/// A membership that the policy states.
#[derive(Clone, Copy)]
struct Wish {
    options: MemberOptions,
    cause: Cause,
}

/// What one member has in a role, from all of its rows together.
#[derive(Clone, Copy, Default)]
struct Held {
    before: MemberOptions,
    /// From the rows that stay. `None` if none does.
    staying: Option<MemberOptions>,
}

/// One role's members, as they are and as the policy states them.
struct RoleDiff<'a> {
    state: &'a State,
    wanted: &'a Wanted,
    role: PrincipalId,
    rows: Vec<Membership>,
    wishes: BTreeMap<PrincipalId, Wish>,
}

impl<'a> RoleDiff<'a> {
    fn new(state: &'a State, wanted: &'a Wanted, role: PrincipalId) -> Self {
        Self {
            state,
            wanted,
            role,
            rows: Vec::new(),
            wishes: BTreeMap::new(),
        }
    }

    fn changes(&self) -> Vec<Change> {
        let mut takes: FxHashMap<usize, Take> = FxHashMap::default();
        for take in self.rows_that_cannot_stay(&self.goals()) {
            takes.insert(take.link, take);
        }

        let mut held: FxHashMap<PrincipalId, Held> = FxHashMap::default();
        for (index, row) in self.rows.iter().enumerate() {
            let held = held.entry(row.member).or_default();
            held.before = held.before.union(row.options);
            if takes.get(&index).is_none_or(|take| take.option_only) {
                held.staying = Some(held.staying.unwrap_or_default().union(row.options));
            }
        }

        let mut changes = Vec::new();
        for (&member, &wish) in &self.wishes {
            changes.extend(self.join(member, wish, held.get(&member).copied()));
        }
        for (index, row) in self.rows.iter().enumerate() {
            if !row.is_system_granted {
                changes.extend(self.leave(row, takes.get(&index), held[&row.member]));
            }
        }
        changes
    }

    fn goals(&self) -> Goals {
        let mut goals = Goals::new();
        for row in &self.rows {
            let cause = why_leave(self.state, self.wanted, self.role, row.member);
            goals.insert(
                row.member,
                Goal {
                    loses: cause,
                    loses_option: cause,
                    ..Goal::default()
                },
            );
        }
        for (&member, wish) in &self.wishes {
            let mut goal = Goal {
                needs: Some(wish.cause),
                ..Goal::default()
            };
            if wish.options.admin {
                goal.needs_option = Some(wish.cause);
            } else if !self.keeps_unstated_admin(member) {
                goal.loses_option = Some(wish.cause);
            }
            goals.insert(member, goal);
        }
        goals
    }

    /// Only a policy that could end the membership, or that once gave the admin option, may take an
    /// option that it does not state.
    fn keeps_unstated_admin(&self, member: PrincipalId) -> bool {
        why_leave(self.state, self.wanted, self.role, member).is_none()
            && !self.wanted.expired_admins.contains(&RoleAndMember {
                role: self.role,
                member,
            })
    }

    fn rows_that_cannot_stay(&self, goals: &Goals) -> Vec<Take> {
        let mut links = Vec::new();
        for row in &self.rows {
            links.push(Link {
                holder: row.member,
                grantor: row.grantor,
                has_option: row.options.admin,
                is_system_granted: row.is_system_granted,
            });
        }
        settle(&links, goals, |grantor| self.wanted.is_dropped(grantor)).take
    }

    /// The change that gives a stated member what the rows that stay do not.
    fn join(&self, member: PrincipalId, wish: Wish, held: Option<Held>) -> Option<Change> {
        let staying = held.unwrap_or_default().staying;
        let mut lacked = wish.options;
        if let Some(staying) = staying {
            lacked = self.settable(wish.options.without(staying));
            if lacked == MemberOptions::NONE {
                return None;
            }
        }
        let cause = match held {
            Some(held) if self.settable(lacked.without(held.before)) == MemberOptions::NONE => {
                Cause::Repair
            }
            _ => wish.cause,
        };
        let action = Action::Join {
            role: self.role,
            options: lacked,
            is_new: staying.is_none(),
            after_leave: false,
        };
        Some(Change::of_principal(member, action, cause))
    }

    /// The change that removes a row that cannot stay, or takes the options that it should not
    /// have.
    fn leave(&self, row: &Membership, take: Option<&Take>, held: Held) -> Option<Change> {
        let excess = self.excess(row);
        let mut only = None;
        let cause = match take {
            Some(take) if !take.option_only => self.why_row_goes(row, take, held, excess),
            _ => {
                only = Some(excess?.options);
                excess?.cause
            }
        };
        let depth = take.map_or(0, |take| take.depth);
        let action = Action::Leave {
            role: self.role,
            grantor: row.grantor,
            only,
            depth,
        };
        Some(Change::of_principal(row.member, action, cause))
    }

    fn why_row_goes(
        &self,
        row: &Membership,
        take: &Take,
        held: Held,
        excess: Option<Wish>,
    ) -> Cause {
        // The chain knows only of the admin option. A member that the policy does not state gets no
        // new row, so it loses any other option that only this one has.
        if take.cause == Cause::Repair && !self.wishes.contains_key(&row.member) {
            let lost = row.options.without(held.staying.unwrap_or_default());
            return if lost == MemberOptions::NONE {
                Cause::Repair
            } else {
                Cause::Cascade
            };
        }
        match excess {
            Some(excess) if take.cause != Cause::Cascade => excess.cause,
            _ => take.cause,
        }
    }

    /// The options that a stated member's row has beyond those that it may have.
    fn excess(&self, row: &Membership) -> Option<Wish> {
        let wish = self.wishes.get(&row.member)?;
        let mut allowed = wish.options;
        allowed.admin = allowed.admin || self.keeps_unstated_admin(row.member);
        let options = self.settable(row.options.without(allowed));
        if options == MemberOptions::NONE {
            return None;
        }
        Some(Wish {
            options,
            cause: wish.cause,
        })
    }

    fn settable(&self, options: MemberOptions) -> MemberOptions {
        options.within(self.state.vocabulary.settable_options())
    }

    /// A role that is to be dropped must not have another team's role as a member.
    fn check_other_teams(&self, span: Span, problems: &Problems) {
        for row in &self.rows {
            if self.wanted.management(row.member) == Management::OtherTeams
                && !row.is_system_granted
            {
                let message = format!(
                    "{}, which is another team's role, is a member of {}",
                    self.state.name(row.member),
                    self.state.name(self.role),
                );
                problems.error(
                    Problem::new(span, message)
                        .help("have that team leave it before it is dropped"),
                );
            }
        }
    }

    /// Dropping a role ends its memberships, among them the one that allows the drop, so they need
    /// no changes. But a row that another dropped role granted would stand in the way of that drop.
    fn clear_the_way_for_drops(&self, cause: Cause) -> Vec<Change> {
        let mut goals = Goals::new();
        for row in &self.rows {
            if let Some(grantor) = row.grantor
                && self.wanted.is_dropped(grantor)
            {
                goals.insert(
                    grantor,
                    Goal {
                        loses: Some(cause),
                        ..Goal::default()
                    },
                );
            }
        }
        let mut changes = Vec::new();
        for take in self.rows_that_cannot_stay(&goals) {
            let row = self.rows[take.link];
            if row.grantor.is_some() {
                let action = Action::Leave {
                    role: self.role,
                    grantor: row.grantor,
                    only: None,
                    depth: take.depth,
                };
                changes.push(Change::of_principal(row.member, action, cause));
            }
        }
        changes
    }
}
