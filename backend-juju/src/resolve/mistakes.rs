//! The wording for a rule that does not fit the controller.

use regrant_core::backend::{KindId, Problem, did_you_mean};

use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::kinds;
use crate::names;
use crate::section::{Assignment, Mention, ObjectRule};

/// The rule's object was not found.
pub(super) fn missing_object(facts: &Facts, rule: &ObjectRule) -> Problem {
    let name = &rule.name;
    if !facts.login.is_superuser {
        let message = format!("there is no {name} that {} can see", facts.limiting_login());
        return Problem::new(rule.span, message)
            .maybe_help(suggest_object(facts, name.kind, &name.text));
    }
    // A superuser sees every model, and so can tell which part of an offer's name is wrong.
    if let Some(model) = name.offering_model()
        && facts.find_object(&model).is_none()
    {
        return Problem::new(rule.span, format!("there is no {model}, and so no {name}"))
            .maybe_help(suggest_object(facts, model.kind, &model.text));
    }
    Problem::new(rule.span, format!("there is no {name}"))
        .maybe_help(suggest_object(facts, name.kind, &name.text))
}

fn suggest_object(facts: &Facts, kind: KindId, written: &str) -> Option<String> {
    let mut candidates = Vec::new();
    for known in facts.objects.keys().chain(&facts.listed_names) {
        if known.kind == kind {
            candidates.push(&known.text);
        }
    }
    did_you_mean(written, candidates)
}

/// The rule's object exists, but the login is not its admin.
pub(super) fn not_administered(facts: &Facts, rule: &ObjectRule) -> Problem {
    let name = facts.find_object(&rule.name).unwrap_or(&rule.name);
    let message = format!(
        "{} does not administer {name}, so it can neither see nor change who has access",
        facts.limiting_login()
    );
    let level = kinds::admin_level_name(name.kind);
    Problem::new(rule.span, message).help(format!(
        "grant it `{level}` there, or log in as a superuser"
    ))
}

/// A principal who is to have a level does not exist.
pub(super) fn missing_principal(
    facts: &Facts,
    principal: &str,
    assignment: &Assignment,
) -> Problem {
    let is_jaas = facts.flavour == Flavour::Jaas;
    let message;
    let mut help;
    if names::is_group(principal) && is_jaas {
        message = format!("there is no {principal}");
        help = suggest_principal(facts, principal).unwrap_or("create it in JAAS first".to_owned());
    } else if names::is_group(principal) {
        message = format!("{principal} needs JAAS, and this is a Juju controller");
        help = "list its users instead".to_owned();
    } else if is_jaas {
        message = format!("JAAS has no local users such as {principal}");
        help = "write NAME@DOMAIN, or ID@serviceaccount".to_owned();
    } else {
        message = format!("there is no user {principal}");
        help = suggest_principal(facts, principal)
            .unwrap_or(format!("create it with `juju add-user {principal}`"));
    }
    if assignment.mention == Mention::ByGroup {
        help += "\nfor a member of a group, `people` takes `accounts` and `not_on`";
    }
    Problem::new(assignment.span, message).help(help)
}

fn suggest_principal(facts: &Facts, written: &str) -> Option<String> {
    let groups = facts.groups.keys().map(String::as_str);
    did_you_mean(written, facts.account_names().chain(groups))
}

/// A principal is under `none` on JAAS's controller, which keeps nobody from logging in.
pub(super) fn none_on_jaas(principal: &str, assignment: &Assignment) -> Problem {
    let message = format!("JAAS lets {principal} log in whatever the policy says");
    Problem::new(assignment.span, message).help("close the account at the identity provider")
}
