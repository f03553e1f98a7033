//! The diff of one list of entries whose privileges are a set.

use std::collections::BTreeMap;

use super::chain::{Goal, Link, settle};
use super::objects::{Case, Verdict};
use crate::model::Ownership;
use crate::model::{Action, Cause, Entry, PrincipalId, Privileges, State, hand_over};
use crate::problems::{Problem, Problems};
use crate::wanted::{Clause, Effect, Management, Wanted};

pub(super) fn diff(state: &State, wanted: &Wanted, case: &Case, problems: &Problems) -> Verdict {
    let kind = state.vocabulary.kind(case.kind);
    let (old_owner, owner) = (case.owner, case.new_owner.or(case.owner));
    let entries = match case
        .new_owner
        .filter(|_| state.vocabulary.ownership == Ownership::Listed)
    {
        Some(new) => hand_over(state.acl(case.acl), old_owner, new),
        None => state.acl(case.acl).to_vec(),
    };
    // Each principal that holds or is named, with its clauses in the order of the policy.
    let mut named: BTreeMap<PrincipalId, Vec<&Clause>> = entries
        .iter()
        .map(|entry| (entry.grantee, Vec::new()))
        .collect();
    let mut touched: Privileges = entries.iter().map(|entry| entry.privileges).collect();
    for clause in wanted.clauses(case.clauses) {
        touched |= clause.privileges;
        clause
            .principals
            .iter()
            .for_each(|&id| named.entry(id).or_default().insert(0, clause));
    }
    let mut verdict = Verdict::default();
    for &id in named
        .keys()
        .filter(|&&id| Some(id) == owner || entries.iter().any(|entry| entry.grantee == id))
    {
        match wanted.management(id) {
            Management::Unmanaged | Management::OtherTeams if case.is_in_scope => {
                verdict.unjudged.push(id)
            }
            Management::Managed(_)
                if !case.is_in_scope && Some(id) != owner && named[&id].is_empty() =>
            {
                verdict.strays.push(id)
            }
            _ => {}
        }
    }

    let mut grants: BTreeMap<(PrincipalId, bool, Cause), Privileges> = BTreeMap::new();
    let mut revokes: BTreeMap<(PrincipalId, bool, Option<PrincipalId>, u32, Cause), Privileges> =
        BTreeMap::new();
    for privilege in touched.indexes().map(Privileges::one) {
        let link = |entry: &Entry| Link {
            holder: entry.grantee,
            grantor: entry.grantor,
            has_option: entry.grantable.contains(privilege),
            is_system_granted: entry.is_system_granted,
        };
        let links: Vec<Link> = entries
            .iter()
            .filter(|entry| entry.privileges.contains(privilege))
            .map(link)
            .collect();
        let goal = |(&id, clauses): (&PrincipalId, &Vec<&Clause>)| {
            let clauses: Vec<&Clause> = clauses
                .iter()
                .copied()
                .filter(|clause| clause.privileges.contains(privilege))
                .collect();
            let held = links
                .iter()
                .filter(|link| link.holder == id)
                .map(|link| link.has_option)
                .max();
            let words = || {
                format!(
                    "{} on {}",
                    kind.names(privilege).collect::<String>(),
                    state.describe_fully(case.sample)
                )
            };
            if let Some((grant, revoke)) = contradiction(&clauses) {
                let problem = Problem::new(
                    revoke.span,
                    format!(
                        "{} is both granted to {} and revoked",
                        words(),
                        state.name(id)
                    ),
                );
                problems.error(
                    problem
                        .related(grant.span, "granted here")
                        .help("leave it out of one rule with `except`"),
                );
            }
            if Some(id) != owner {
                return (
                    id,
                    goal(&clauses, held, wanted.management(id), case.is_in_scope),
                );
            }
            // An owner can always grant, and is never drift. It may have revoked its own entries, though.
            let needs = goal(&clauses, held, Management::External, false)
                .needs
                .or(held.map(|_| Cause::Repair));
            (
                id,
                Goal {
                    needs: needs.filter(|_| state.vocabulary.ownership == Ownership::Listed),
                    ..Goal::default()
                },
            )
        };
        let goals: Vec<_> = named.iter().map(goal).collect();
        let steps = settle(&links, &goals, |grantor| {
            matches!(wanted.management(grantor), Management::Absent { .. })
        });
        for (holder, with_option, cause) in steps.give {
            *grants.entry((holder, with_option, cause)).or_default() |= privilege;
        }
        for take in steps.take {
            let link = links[take.link];
            let cause = if Some(link.holder) == owner {
                Cause::Repair
            } else {
                take.cause
            };
            *revokes
                .entry((
                    link.holder,
                    take.option_only,
                    link.grantor,
                    take.depth,
                    cause,
                ))
                .or_default() |= privilege;
        }
    }

    verdict.steps.extend(
        grants
            .into_iter()
            .map(|((id, with_option, cause), privileges)| {
                let after_owner = case.new_owner.is_some() && Some(id) == old_owner;
                (
                    id,
                    Action::Grant {
                        privileges,
                        with_option,
                        after_owner,
                    },
                    cause,
                )
            }),
    );
    verdict.steps.extend(revokes.into_iter().map(
        |((id, option_only, grantor, depth, cause), privileges)| {
            (
                id,
                Action::Revoke {
                    privileges,
                    option_only,
                    grantor,
                    depth,
                },
                cause,
            )
        },
    ));
    verdict
}

/// A grant, and a `revoke` of what it gives.
fn contradiction<'a>(clauses: &[&'a Clause]) -> Option<(&'a Clause, &'a Clause)> {
    clauses.iter().find_map(|&revoke| {
        let Effect::Revoke { option_only } = revoke.effect else { return None };
        let is_undone =
            |grant: &&&Clause| matches!(grant.effect, Effect::Grant { with_option } if with_option || !option_only);
        Some((*clauses.iter().find(is_undone)?, revoke))
    })
}

/// What the clauses on one privilege mean for one principal. `held` is whether it has the option, if it has the privilege.
fn goal(clauses: &[&Clause], held: Option<bool>, standing: Management, is_in_scope: bool) -> Goal {
    let judge = |of_option: bool| {
        let is_held = held.is_some_and(|has_option| has_option || !of_option);
        let first = |is_it: &dyn Fn(Effect) -> bool| {
            clauses
                .iter()
                .find(|clause| is_it(clause.effect))
                .map(|clause| clause.span)
        };
        let gives = |with_option: bool| with_option || !of_option;
        let takes = |option_only: bool| of_option || !option_only;
        let granted =
            first(&|effect| matches!(effect, Effect::Grant { with_option } if gives(with_option)));
        let revoked =
            first(&|effect| matches!(effect, Effect::Revoke { option_only } if takes(option_only)));
        let kept =
            first(&|effect| matches!(effect, Effect::Keep { with_option } if gives(with_option)));
        let withdrawn = first(
            &|effect| matches!(effect, Effect::Withdraw { option_only } if takes(option_only)),
        );
        let expired = first(
            &|effect| matches!(effect, Effect::Expired { with_option } if gives(with_option)),
        );
        match (standing, granted, revoked, kept) {
            (Management::Absent { span, .. }, ..) => (None, Some(Cause::Absent(span))),
            (Management::Offboarded(span), ..) => (None, Some(Cause::Offboarded(span))),
            (_, Some(span), ..) => (Some(Cause::Rule(span)), None),
            (_, _, Some(span), _) => (None, Some(Cause::Rule(span))),
            (_, _, _, Some(span)) => (is_held.then_some(Cause::Rule(span)), None),
            _ => {
                let unasked = (is_in_scope && matches!(standing, Management::Managed(_)))
                    .then_some(Cause::NotInPolicy);
                (
                    None,
                    withdrawn
                        .map(Cause::Rule)
                        .or(expired.map(Cause::Expired))
                        .or(unasked),
                )
            }
        }
    };
    let ((needs, loses), (needs_option, loses_option)) = (judge(false), judge(true));
    Goal {
        needs,
        needs_option,
        loses,
        loses_option,
    }
}
