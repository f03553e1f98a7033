//! The diff of one list of entries whose privileges are a set.
//!
//! Say a table has these entries, `api` and `etl` are managed, and the policy gives `api` SELECT
//! and INSERT, and `etl` nothing:
//!
//! ```text
//! api:   select, delete
//! etl:   select
//! guest: select
//! ```
//!
//! Each privilege is judged on its own. First every principal gets a [`Goal`] from the clauses that
//! name it, and then [`settle`] finds the grants and revokes:
//!
//! | Privilege | api | etl | guest, who is not managed | Steps |
//! |---|---|---|---|---|
//! | select | needs | loses | left alone | revoke from etl |
//! | insert | needs | loses | left alone | grant to api |
//! | delete | loses | loses | left alone | revoke from api |
//!
//! Last, steps that differ only in their privilege are joined. What is right already, such as api's
//! SELECT, is never touched.

use std::collections::BTreeMap;

use super::chain::{Give, Goal, Goals, Link, settle};
use super::objects::{Case, Step, Verdict};
use crate::model::{
    Action, Cause, Entry, ObjectId, Ownership, PrincipalId, Privileges, State, hand_over,
};
use crate::problems::{Problem, Problems};
use crate::source::Span;
use crate::wanted::{Clause, Effect, Management, Wanted};

/// What revokes share if they can be one change. The fields are in the order of the result.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RevokeKey {
    holder: PrincipalId,
    option_only: bool,
    grantor: Option<PrincipalId>,
    depth: u32,
    cause: Cause,
}

/// The diff of one [`Case`], as it goes through the privileges.
struct ListDiff<'a> {
    state: &'a State,
    wanted: &'a Wanted,
    case: &'a Case,
    problems: &'a Problems,
    /// The owner and the entries once any change of owner has been made, ordered by grantee.
    owner: Option<PrincipalId>,
    entries: Vec<Entry>,
    /// Each principal that holds something or is named, with its clauses in the order of the
    /// policy.
    clauses: BTreeMap<PrincipalId, Vec<&'a Clause>>,
    grants: BTreeMap<Give, Privileges>,
    revokes: BTreeMap<RevokeKey, Privileges>,
}

pub(super) fn diff(state: &State, wanted: &Wanted, case: &Case, problems: &Problems) -> Verdict {
    let key = &case.key;
    let mut entries = match key.new_owner {
        Some(new) if state.vocabulary.ownership == Ownership::Listed => {
            hand_over(state.acl(key.acl), key.owner, new)
        }
        _ => state.acl(key.acl).to_vec(),
    };
    entries.sort_by_key(|entry| entry.grantee);

    let mut clauses: BTreeMap<PrincipalId, Vec<&Clause>> = BTreeMap::new();
    let mut held_or_named = Privileges::NONE;
    for entry in &entries {
        held_or_named |= entry.privileges;
        clauses.entry(entry.grantee).or_default();
    }
    // These come with the last rule's first.
    for clause in wanted.clauses(key.clauses) {
        held_or_named |= clause.privileges;
        for &id in &clause.principals {
            clauses.entry(id).or_default().insert(0, clause);
        }
    }

    let mut diff = ListDiff {
        state,
        wanted,
        case,
        problems,
        owner: key.new_owner.or(key.owner),
        entries,
        clauses,
        grants: BTreeMap::new(),
        revokes: BTreeMap::new(),
    };
    for index in held_or_named.indexes() {
        diff.judge(Privileges::one(index));
    }
    diff.into_verdict()
}

impl ListDiff<'_> {
    fn judge(&mut self, privilege: Privileges) {
        let mut links = Vec::new();
        for entry in &self.entries {
            if entry.privileges.contains(privilege) {
                links.push(Link {
                    holder: entry.grantee,
                    grantor: entry.grantor,
                    has_option: entry.grantable.contains(privilege),
                    is_system_granted: entry.is_system_granted,
                });
            }
        }

        let mut goals = Goals::new();
        for (&id, clauses) in &self.clauses {
            let mut clauses = clauses.clone();
            clauses.retain(|clause| clause.privileges.contains(privilege));
            self.check_contradiction(id, privilege, &clauses);
            goals.insert(id, self.goal(id, &clauses, Held::by(id, &links)));
        }

        let settlement = settle(&links, &goals, |grantor| self.wanted.is_dropped(grantor));
        for give in settlement.give {
            *self.grants.entry(give).or_default() |= privilege;
        }
        for take in settlement.take {
            let link = links[take.link];
            let is_owner = Some(link.holder) == self.owner;
            let key = RevokeKey {
                holder: link.holder,
                option_only: take.option_only,
                grantor: link.grantor,
                depth: take.depth,
                // An owner loses nothing with a grant that someone else made to it.
                cause: if is_owner { Cause::Repair } else { take.cause },
            };
            *self.revokes.entry(key).or_default() |= privilege;
        }
    }

    /// What the clauses on one privilege mean for one principal.
    fn goal(&self, id: PrincipalId, clauses: &[&Clause], held: Held) -> Goal {
        if Some(id) == self.owner {
            return self.goal_of_owner(clauses, held);
        }
        let management = self.wanted.management(id);
        let is_in_scope = self.case.key.is_in_scope;
        let privilege = Asked::of(clauses, Aspect::Privilege).wish(
            management,
            held != Held::Nothing,
            is_in_scope,
        );
        let option = Asked::of(clauses, Aspect::Option).wish(
            management,
            held == Held::WithOption,
            is_in_scope,
        );
        Goal {
            needs: privilege.needs(),
            needs_option: option.needs(),
            loses: privilege.loses(),
            loses_option: option.loses(),
        }
    }

    /// An owner can always grant, and is never drift. Where its privileges are entries, it may have
    /// revoked its own, though, and it must keep those that it has.
    fn goal_of_owner(&self, clauses: &[&Clause], held: Held) -> Goal {
        let mut goal = Goal::default();
        if self.state.vocabulary.ownership == Ownership::Listed {
            let is_held = held != Held::Nothing;
            goal.needs = Asked::of(clauses, Aspect::Privilege)
                .wish(Management::External, is_held, false)
                .needs();
            if is_held && goal.needs.is_none() {
                goal.needs = Some(Cause::Repair);
            }
        }
        goal
    }

    /// Reports a grant together with a `revoke` of what it gives.
    fn check_contradiction(&self, id: PrincipalId, privilege: Privileges, clauses: &[&Clause]) {
        for revoke in clauses {
            let Effect::Revoke { option_only } = revoke.effect else {
                continue;
            };
            let aspect = if option_only {
                Aspect::Option
            } else {
                Aspect::Privilege
            };
            let Some(granted) = Asked::of(clauses, aspect).granted else {
                continue;
            };
            let message = format!(
                "{} on {} is both granted to {} and revoked",
                String::from_iter(self.state.kind(self.case.sample).names(privilege)),
                self.state.describe_fully(self.case.sample),
                self.state.name(id),
            );
            let problem = Problem::new(revoke.span, message)
                .related(granted, "granted here")
                .help("leave it out of one rule with `except`");
            return self.problems.error(problem);
        }
    }

    fn into_verdict(self) -> Verdict {
        let key = &self.case.key;
        let mut verdict = Verdict::default();
        for (&id, clauses) in &self.clauses {
            let is_owner = Some(id) == self.owner;
            let entry = self
                .entries
                .binary_search_by_key(&id, |entry| entry.grantee);
            if !is_owner && entry.is_err() {
                continue;
            }
            match self.wanted.management(id) {
                Management::Unmanaged | Management::OtherTeams if key.is_in_scope => {
                    verdict.undeclared_holders.push(id)
                }
                Management::Managed(_) if !key.is_in_scope && !is_owner && clauses.is_empty() => {
                    verdict.holders_out_of_scope.push(id);
                }
                _ => {}
            }
        }

        for (give, privileges) in self.grants {
            let action = Action::Grant {
                privileges,
                with_option: give.with_option,
                after_owner: key.new_owner.is_some() && Some(give.holder) == key.owner,
            };
            verdict.steps.push(Step {
                principal: give.holder,
                action,
                cause: give.cause,
            });
        }
        for (revoke, privileges) in self.revokes {
            let action = Action::Revoke {
                privileges,
                option_only: revoke.option_only,
                grantor: revoke.grantor,
                depth: revoke.depth,
            };
            verdict.steps.push(Step {
                principal: revoke.holder,
                action,
                cause: revoke.cause,
            });
        }
        verdict
    }
}

impl Wanted {
    /// Whether a plan would take `privilege` on `object` from `who`, who holds it and is not the
    /// owner.
    pub fn takes(&self, object: ObjectId, who: PrincipalId, privilege: Privileges) -> bool {
        let mut clauses = Vec::from_iter(self.clauses_on(object));
        clauses.retain(|each| each.privileges.contains(privilege) && each.is_about(who));
        let asked = Asked::of(&clauses, Aspect::Privilege);
        let wish = asked.wish(self.management(who), true, self.is_in_scope(object));
        wish.loses().is_some()
    }
}

/// How a principal holds one privilege, from all grantors together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    Nothing,
    Plainly,
    WithOption,
}

impl Held {
    /// `links` are ordered by holder.
    fn by(holder: PrincipalId, links: &[Link]) -> Self {
        let start = links.partition_point(|link| link.holder < holder);
        let mut held = Self::Nothing;
        for link in links[start..]
            .iter()
            .take_while(|link| link.holder == holder)
        {
            if link.has_option {
                return Self::WithOption;
            }
            held = Self::Plainly;
        }
        held
    }
}

/// A privilege and its grant option are judged apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Aspect {
    Privilege,
    Option,
}

/// The first clause that asks each thing of one aspect.
#[derive(Default)]
struct Asked {
    granted: Option<Span>,
    revoked: Option<Span>,
    kept: Option<Span>,
    withdrawn: Option<Span>,
    expired: Option<Span>,
}

impl Asked {
    fn of(clauses: &[&Clause], aspect: Aspect) -> Self {
        // Giving the option gives the privilege too, and taking the privilege takes the option too.
        let is_privilege = aspect == Aspect::Privilege;
        let mut asked = Self::default();
        for clause in clauses {
            let first = match clause.effect {
                Effect::Grant { with_option } if with_option || is_privilege => &mut asked.granted,
                Effect::Keep { with_option } if with_option || is_privilege => &mut asked.kept,
                Effect::Expired { with_option } if with_option || is_privilege => {
                    &mut asked.expired
                }
                Effect::Revoke { option_only } if !option_only || !is_privilege => {
                    &mut asked.revoked
                }
                Effect::Withdraw { option_only } if !option_only || !is_privilege => {
                    &mut asked.withdrawn
                }
                _ => continue,
            };
            first.get_or_insert(clause.span);
        }
        asked
    }

    /// Settles what is asked, from the strongest reason to the weakest.
    fn wish(&self, management: Management, is_held: bool, is_in_scope: bool) -> Wish {
        match management {
            Management::Absent { span, .. } => return Wish::Loses(Cause::Absent(span)),
            Management::Offboarded(span) => return Wish::Loses(Cause::Offboarded(span)),
            _ => {}
        }
        if let Some(span) = self.granted {
            Wish::Needs(Cause::Rule(span))
        } else if let Some(span) = self.revoked {
            Wish::Loses(Cause::Rule(span))
        } else if let Some(span) = self.kept {
            if is_held {
                Wish::Needs(Cause::Rule(span))
            } else {
                Wish::LeftAlone
            }
        } else if let Some(span) = self.withdrawn {
            Wish::Loses(Cause::Rule(span))
        } else if let Some(span) = self.expired {
            Wish::Loses(Cause::Expired(span))
        } else if is_in_scope && matches!(management, Management::Managed(_)) {
            Wish::Loses(Cause::NotInPolicy)
        } else {
            Wish::LeftAlone
        }
    }
}

/// What is to become of one aspect for one principal.
#[derive(Clone, Copy)]
enum Wish {
    Needs(Cause),
    Loses(Cause),
    LeftAlone,
}

impl Wish {
    fn needs(self) -> Option<Cause> {
        match self {
            Self::Needs(cause) => Some(cause),
            _ => None,
        }
    }

    fn loses(self) -> Option<Cause> {
        match self {
            Self::Loses(cause) => Some(cause),
            _ => None,
        }
    }
}
