//! Refusing a plan after which its own login could not run the next one.

use std::collections::BTreeSet;

use regrant_core::backend::{Action, Difference, PrincipalId, Script};

use super::Setup;
use super::reach::{Reach, Through};
use crate::attributes::{PASSWORD, is_on, loads_libraries, shuts_out};
use crate::kinds::DATABASE;
use crate::providers::{ADMIN_ROLES, RDS_IAM};

pub(super) fn check(setup: &Setup<'_>, difference: &Difference<'_>, script: &mut Script) {
    let Some((login, acting)) = difference.before.login.zip(setup.facts.current_role) else {
        return;
    };
    let mut losses = attributes(setup, difference, login, acting);
    if losses.is_empty() {
        losses = memberships(setup, difference, login, acting);
    }
    for (loss, help) in losses {
        script.refuse(
            format!(
                "the plan would lock out {}, the login in use: it would {loss}",
                difference.before.name(login)
            ),
            help,
        );
    }
}

fn attributes(
    setup: &Setup<'_>,
    difference: &Difference<'_>,
    login: PrincipalId,
    acting: PrincipalId,
) -> Vec<(String, String)> {
    let as_another = "apply this as another login".to_owned();
    let is_rotated = setup
        .options
        .rotate_passwords
        .iter()
        .any(|role| role == difference.before.name(login));
    let mut losses = Vec::new();
    for change in difference
        .changes
        .iter()
        .filter(|change| [login, acting].contains(&change.principal))
    {
        let (key, to) = match &change.action {
            Action::Alter { key, .. } if &**key == "settings.role" && change.principal == login => {
                let help =
                    format!("state `role` under its `settings` as it is now, or {as_another}");
                losses.push(("act as another role than now".to_owned(), help));
                continue;
            }
            Action::Alter {
                key, to: Some(to), ..
            } => (&**key, to.as_str()),
            Action::Drop { .. } => return vec![("be dropped".to_owned(), as_another)],
            _ => continue,
        };
        let role = difference.after.principal(change.principal);
        let (is_login, is_superuser) = (change.principal == login, role.is("superuser"));
        let keep = format!(
            "state `{key}: true` for {}, or {as_another}",
            difference.before.name(change.principal)
        );
        losses.extend(match (key, to) {
            ("login", "false") if is_login => Some(("lose LOGIN".to_owned(), keep)),
            ("superuser", "false") => Some(("lose SUPERUSER".to_owned(), keep)),
            ("createrole", "false") if !is_superuser => Some(("lose CREATEROLE".to_owned(), keep)),
            ("settings.default_transaction_read_only", value) if is_login && is_on(value) => {
                Some(("be unable to write".to_owned(), as_another.clone()))
            }
            (PASSWORD, _) if is_login && setup.logs_in_by_password && !is_rotated => Some((
                "get another password than it logs in with".to_owned(),
                "if that is meant, add --rotate-password with its name".to_owned(),
            )),
            _ if is_login && loads_libraries(key) => Some((
                "load libraries at login, and be refused if one is missing".to_owned(),
                as_another.clone(),
            )),
            _ if is_login => shuts_out(role, key, to, setup.options.now)
                .map(|loss| (loss.to_owned(), as_another.clone())),
            _ => None,
        });
    }
    losses
}

fn memberships(
    setup: &Setup<'_>,
    difference: &Difference<'_>,
    login: PrincipalId,
    acting: PrincipalId,
) -> Vec<(String, String)> {
    let Difference {
        before,
        after,
        wanted,
        ..
    } = *difference;
    let (mut old, mut new) = (Reach::default(), Reach::default());
    let keep = |role| {
        let example = format!("`member_of: [{}]`", before.name(role));
        format!(
            "state the membership, such as {example}, and leave `inherit` as it is; or apply this as another login"
        )
    };
    let mut losses = Vec::new();
    if let Some(iam) = before.find_principal(RDS_IAM) {
        let (had, has) = (
            old.roles(before, login, Through::Any, None).contains(&iam),
            new.roles(after, login, Through::Any, None).contains(&iam),
        );
        if has && !had {
            let loss = format!(
                "become a member of {RDS_IAM}, perhaps through another role, which turns its password off"
            );
            losses.push((
                loss,
                format!("keep it out of every role that is in {RDS_IAM}"),
            ));
        } else if had && !has {
            losses.push((format!("leave {RDS_IAM}, by which it logs in"), keep(iam)));
        }
    }
    let databases = before
        .children(None)
        .iter()
        .copied()
        .filter(|&id| before.object(id).kind == DATABASE);
    for id in databases
        .filter(|&id| Some(id) == before.default_database || !before.children(Some(id)).is_empty())
    {
        if old.has(before, login, id, "connect") && !new.has(after, login, id, "connect") {
            losses.push((
                format!("lose CONNECT on {}", before.describe(id)),
                "grant it `connect` there in the policy".to_owned(),
            ));
        }
    }
    if setup.facts.is_superuser && login == acting {
        return losses;
    }
    let owners: BTreeSet<_> = after
        .objects()
        .filter(|(id, _)| wanted.is_in_scope(*id))
        .filter_map(|(_, object)| object.owner)
        .collect();
    let mut lost = BTreeSet::new();
    for through in [Through::Inherit, Through::Set] {
        let kept = new.roles(after, login, through, None);
        lost.extend(
            old.roles(before, login, through, None)
                .iter()
                .filter(|role| !kept.contains(role) && after.principal(**role).exists),
        );
    }
    let is_needed = |&role: &PrincipalId| {
        role == acting || owners.contains(&role) || ADMIN_ROLES.contains(&before.name(role))
    };
    losses.extend(lost.into_iter().filter(is_needed).map(|role| {
        (
            format!(
                "lose {}, from which it has its authority",
                before.name(role)
            ),
            keep(role),
        )
    }));
    for (role, _) in wanted.attributes().filter(|_| setup.facts.major >= 16) {
        if old.admin(before, acting, role, Through::Any).is_some()
            && new.admin(after, acting, role, Through::Any).is_none()
        {
            let help = format!(
                "state the membership as `{{ role: {}, admin: true }}`, or apply this as another login",
                before.name(role)
            );
            losses.push((
                format!(
                    "lose the ADMIN option on {}, which it manages",
                    before.name(role)
                ),
                help,
            ));
        }
    }
    losses
}
