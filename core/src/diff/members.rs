//! The diff of memberships.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::chain::{Goal, Link, Take, settle};
use crate::model::{Action, Cause, Change, MemberOptions, Membership, Origin, PrincipalId, State};
use crate::problems::{Problem, Problems};
use crate::wanted::{Management, Wanted, WantedMembership};

pub(super) fn diff(state: &State, wanted: &Wanted, problems: &Problems) -> Vec<Change> {
    let mut roles: BTreeMap<PrincipalId, Vec<Membership>> = wanted
        .memberships
        .keys()
        .map(|&(role, _)| (role, Vec::new()))
        .collect();
    state
        .memberships
        .iter()
        .for_each(|row| roles.entry(row.role).or_default().push(*row));
    let mut changes = Vec::new();
    for (role, rows) in roles {
        match wanted.management(role) {
            // Dropping a role ends its memberships, among them the one that allows the drop.
            Management::Absent { span, .. } => {
                for row in rows.iter().filter(|row| {
                    wanted.management(row.member) == Management::OtherTeams
                        && !row.is_system_granted
                }) {
                    let message = format!(
                        "{}, which is another team's role, is a member of {}",
                        state.name(row.member),
                        state.name(role)
                    );
                    problems.error(
                        Problem::new(span, message)
                            .help("have that team leave it before it is dropped"),
                    );
                }
                changes.extend(passed_on_by_dropped(
                    wanted,
                    role,
                    &rows,
                    Cause::Absent(span),
                ));
            }
            _ => changes.extend(of_role(state, wanted, role, &rows)),
        }
    }
    break_cycles(state, wanted, &mut changes, problems);
    changes
}

fn link(row: &Membership) -> Link {
    Link {
        holder: row.member,
        grantor: row.grantor,
        has_option: row.options.admin,
        is_system_granted: row.is_system_granted,
    }
}

/// The rows of a dropped role that another dropped role granted, and that would stand in the way of that drop.
fn passed_on_by_dropped(
    wanted: &Wanted,
    role: PrincipalId,
    rows: &[Membership],
    cause: Cause,
) -> Vec<Change> {
    let is_dropped = |id| matches!(wanted.management(id), Management::Absent { .. });
    let grantors = rows
        .iter()
        .filter_map(|row| row.grantor)
        .filter(|&grantor| is_dropped(grantor));
    let goals: BTreeMap<_, _> = grantors
        .map(|id| {
            (
                id,
                Goal {
                    loses: Some(cause),
                    ..Goal::default()
                },
            )
        })
        .collect();
    let steps = settle(
        &rows.iter().map(link).collect::<Vec<_>>(),
        &Vec::from_iter(goals),
        is_dropped,
    );
    let leave = |take: &Take| {
        let Membership {
            member, grantor, ..
        } = rows[take.link];
        let action = Action::Leave {
            role,
            grantor: Some(grantor?),
            only: None,
            depth: take.depth,
        };
        Some(Change {
            principal: member,
            action,
            objects: Vec::new(),
            cause,
        })
    };
    steps.take.iter().filter_map(leave).collect()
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
    let principal = state.principal(member);
    let is_listed = wanted
        .exclusive_members
        .get(&role)
        .is_some_and(|roster| roster.lists(principal));
    match (
        wanted.management(member),
        wanted.memberships.get(&(role, member)),
    ) {
        (Management::Absent { span, .. }, _) => Some(Cause::Absent(span)),
        (Management::Offboarded(span), _) => Some(Cause::Offboarded(span)),
        (Management::OtherTeams, _) => None,
        _ if wanted.management(role) == Management::OtherTeams => None,
        (_, Some(&(WantedMembership::Revoked, span))) => Some(Cause::Rule(span)),
        (_, Some(&(WantedMembership::Expired, span))) => Some(Cause::Expired(span)),
        (Management::Unmanaged, _) if principal.origin == Origin::Reserved => None,
        (Management::Managed(_), _) => Some(Cause::NotInPolicy),
        _ => is_listed.then_some(Cause::NotInPolicy),
    }
}

fn of_role(state: &State, wanted: &Wanted, role: PrincipalId, rows: &[Membership]) -> Vec<Change> {
    let settable = state.vocabulary.settable_options();
    let ties = wanted
        .memberships
        .range((role, PrincipalId(0))..=(role, PrincipalId(u32::MAX)));
    let wishes: BTreeMap<PrincipalId, (MemberOptions, Cause)> = ties
        .filter_map(|(&(_, member), &(tie, span))| match tie {
            WantedMembership::Wanted(options) => Some((member, (options, Cause::Rule(span)))),
            _ => None,
        })
        .collect();
    let mut goals: BTreeMap<PrincipalId, Goal> = BTreeMap::new();
    for row in rows {
        let cause = why_leave(state, wanted, role, row.member);
        goals.insert(
            row.member,
            Goal {
                loses: cause,
                loses_option: cause,
                ..Goal::default()
            },
        );
    }
    // Only whoever could end a membership, or once gave the option, may take an admin option that it does not state.
    let keeps_admin = |member| {
        why_leave(state, wanted, role, member).is_none()
            && !wanted.expired_admins.contains(&(role, member))
    };
    for (&member, &(options, cause)) in &wishes {
        let needs_option = options.admin.then_some(cause);
        let loses_option = (!options.admin && !keeps_admin(member)).then_some(cause);
        goals.insert(
            member,
            Goal {
                needs: Some(cause),
                needs_option,
                loses: None,
                loses_option,
            },
        );
    }
    let links: Vec<Link> = rows.iter().map(link).collect();
    let is_dropped = |grantor| matches!(wanted.management(grantor), Management::Absent { .. });
    let steps = settle(&links, &goals.into_iter().collect::<Vec<_>>(), is_dropped);
    let takes: FxHashMap<usize, _> = steps.take.iter().map(|take| (take.link, take)).collect();

    // What each member has before, and what it has from the rows that stay.
    let mut held: FxHashMap<PrincipalId, (MemberOptions, Option<MemberOptions>)> =
        FxHashMap::default();
    for (at, row) in rows.iter().enumerate() {
        let (before, staying) = held.entry(row.member).or_default();
        *before = before.union(row.options);
        if takes.get(&at).is_none_or(|take| take.option_only) {
            *staying = Some(staying.unwrap_or_default().union(row.options));
        }
    }
    let mut changes = Vec::new();
    let mut add = |principal, action, cause| {
        changes.push(Change {
            principal,
            action,
            objects: Vec::new(),
            cause,
        })
    };
    for (&member, &(options, cause)) in &wishes {
        let (before, staying) = held
            .get(&member)
            .map_or((None, None), |&(before, staying)| (Some(before), staying));
        let lacked = staying.map_or(options, |staying| options.without(staying).within(settable));
        if staying.is_none() || lacked != MemberOptions::NONE {
            let is_repair = before.is_some_and(|before| {
                lacked.without(before).within(settable) == MemberOptions::NONE
            });
            let action = Action::Join {
                role,
                options: lacked,
                is_new: staying.is_none(),
                after_leave: false,
            };
            add(
                member,
                action,
                if is_repair { Cause::Repair } else { cause },
            );
        }
    }
    for (at, row) in rows
        .iter()
        .enumerate()
        .filter(|(_, row)| !row.is_system_granted)
    {
        let (take, wish) = (takes.get(&at), wishes.get(&row.member));
        let leave = |only| Action::Leave {
            role,
            grantor: row.grantor,
            only,
            depth: take.map_or(0, |take| take.depth),
        };
        let spare = wish.map(|&(options, cause)| {
            let allowed = MemberOptions {
                admin: options.admin || keeps_admin(row.member),
                ..options
            };
            (row.options.without(allowed).within(settable), cause)
        });
        match (
            take.filter(|take| !take.option_only),
            spare.filter(|(spare, _)| *spare != MemberOptions::NONE),
        ) {
            (Some(take), _) if take.cause == Cause::Repair && wish.is_none() => {
                let staying = held
                    .get(&row.member)
                    .and_then(|(_, staying)| *staying)
                    .unwrap_or_default();
                let is_loss = row.options.without(staying) != MemberOptions::NONE;
                add(
                    row.member,
                    leave(None),
                    if is_loss {
                        Cause::Cascade
                    } else {
                        Cause::Repair
                    },
                );
            }
            (Some(take), _) if take.cause == Cause::Cascade => {
                add(row.member, leave(None), Cause::Cascade)
            }
            (Some(take), spare) => add(
                row.member,
                leave(None),
                spare.map_or(take.cause, |(_, cause)| cause),
            ),
            (None, Some((spare, cause))) => add(row.member, leave(Some(spare)), cause),
            (None, None) => {}
        }
    }
    changes
}

/// A server refuses a cycle even for a moment, so a membership that is turned round has to wait for the old one to go.
fn break_cycles(state: &State, wanted: &Wanted, changes: &mut [Change], problems: &Problems) {
    let mut leaving = FxHashSet::default();
    for change in changes.iter() {
        if let Action::Leave {
            role,
            grantor,
            only: None,
            ..
        } = change.action
        {
            leaving.insert((role, change.principal, grantor));
        }
    }
    // Each member's roles, and whether that membership stays.
    let mut roles_of: FxHashMap<PrincipalId, Vec<(PrincipalId, bool)>> = FxHashMap::default();
    for row in &state.memberships {
        roles_of.entry(row.member).or_default().push((
            row.role,
            !leaving.contains(&(row.role, row.member, row.grantor)),
        ));
    }
    for change in changes {
        let Action::Join {
            role,
            ref mut after_leave,
            ..
        } = change.action
        else {
            continue;
        };
        let reaches = |only_staying: bool| {
            let (mut seen, mut waiting) = (FxHashSet::default(), vec![role]);
            while let Some(next) = waiting.pop() {
                let edges = roles_of
                    .get(&next)
                    .into_iter()
                    .flatten()
                    .filter(|(_, stays)| *stays || !only_staying);
                waiting.extend(
                    edges
                        .map(|&(outer, _)| outer)
                        .filter(|&outer| seen.insert(outer)),
                );
            }
            seen.contains(&change.principal)
        };
        *after_leave = reaches(false);
        if let Some(&(_, span)) = wanted
            .memberships
            .get(&(role, change.principal))
            .filter(|_| *after_leave && reaches(true))
        {
            let (role, member) = (state.name(role), state.name(change.principal));
            let problem = Problem::new(
                span,
                format!(
                    "{member} cannot be a member of {role}, since {role} is a member of {member}"
                ),
            );
            problems.error(problem.help("memberships cannot form a cycle; remove one of them"));
        }
        roles_of
            .entry(change.principal)
            .or_default()
            .push((role, true));
    }
}
