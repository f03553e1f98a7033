//! The wording for a rule that does not fit the controller.

use regrant_core::backend::{Problem, Span, did_you_mean};

use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::kinds::{self, BACKING_CONTROLLER};
use crate::names::{self, ObjectName};
use crate::section::{Holder, Mention};

/// The object at `span` was not found.
pub(super) fn missing_object(facts: &Facts, name: &ObjectName, span: Span) -> Problem {
    if name.kind == BACKING_CONTROLLER && facts.flavour != Flavour::Jaas {
        return needs_jaas("`backing_controllers`", span);
    }
    let message = if !facts.login.is_superuser {
        format!("there is no {name} that {} can see", facts.limiting_login())
    } else if let Some(model) = missing_model(facts, name) {
        format!("there is no {model}, and so no {name}")
    } else {
        format!("there is no {name}")
    };
    Problem::new(span, message).maybe_help(suggest_for(facts, name))
}

/// A superuser sees every model, and so can tell which part of an offer's name is wrong.
fn missing_model(facts: &Facts, offer: &ObjectName) -> Option<ObjectName> {
    let model = offer.offering_model()?;
    (facts.login.is_superuser && facts.find_object(&model).is_none()).then_some(model)
}

/// What a missing object's name may be a slip for.
pub(super) fn suggest_for(facts: &Facts, name: &ObjectName) -> Option<String> {
    let wrong = missing_model(facts, name).unwrap_or(name.clone());
    let mut candidates = Vec::new();
    for known in facts.objects.keys().chain(&facts.listed_names) {
        if known.kind == wrong.kind {
            candidates.push(&known.text);
        }
    }
    did_you_mean(&wrong.text, candidates)
}

/// The users of the object at `span` cannot be read, for the reason `why`.
pub(super) fn unreadable(facts: &Facts, name: &ObjectName, span: Span, why: String) -> Problem {
    let help = if facts.login.is_superuser {
        "mend that on the controller, or take the object out of the policy for now".to_owned()
    } else {
        let level = kinds::admin_level_name(name.kind);
        format!("check the name; grant the login `{level}` there, or log in as a superuser")
    };
    Problem::new(span, why).help(help)
}

pub(super) fn needs_jaas(what: &str, span: Span) -> Problem {
    Problem::new(
        span,
        format!("{what} needs JAAS, and this is a Juju controller"),
    )
}

/// A principal who is to have a level, or be a member, does not exist.
pub(super) fn missing_principal(facts: &Facts, principal: &str, holder: &Holder) -> Problem {
    let is_jaas = facts.flavour == Flavour::Jaas;
    let message;
    let mut help;
    if names::is_group(principal) && !is_jaas {
        return needs_jaas(principal, holder.span).help("list its users instead");
    } else if names::is_group_like_uuid(principal) {
        return uuid_for_name(principal, holder.span);
    } else if names::is_group(principal) {
        message = format!("there is no {principal}");
        help = suggest_principal(facts, principal)
            .unwrap_or("list it under `jaas_groups` or `jaas_roles` to have it created".to_owned());
    } else if let Err(reason) = names::check_user(principal, facts.flavour) {
        message = reason;
        help = "only JAAS takes such an address".to_owned();
    } else if is_jaas {
        message = format!("JAAS has no local users such as {principal}");
        help = "write NAME@DOMAIN, or ID@serviceaccount".to_owned();
    } else {
        message = format!("there is no user {principal}");
        help = suggest_principal(facts, principal).unwrap_or(format!(
            "list it under `users`, or create it with `juju add-user {principal}`"
        ));
    }
    if holder.mention == Mention::ByGroup {
        help += "\nfor a member of a group, `people` takes `accounts` and `not_on`";
    }
    Problem::new(holder.span, message).help(help)
}

/// No group or role has the name at `span`, which is a UUID.
pub(super) fn uuid_for_name(group: &str, span: Span) -> Problem {
    Problem::new(span, format!("there is no {group}")).help(
        "write a group or role by its name, and not by its UUID; `juju jaas list-groups` and \
         `juju jaas list-roles` show both",
    )
}

pub(super) fn suggest_principal(facts: &Facts, written: &str) -> Option<String> {
    let groups = facts.groups.keys().chain(&facts.listed_groups);
    did_you_mean(
        written,
        facts.account_names().chain(groups.map(String::as_str)),
    )
}

/// A principal is under `none` on JAAS's controller, which keeps nobody from logging in.
pub(super) fn none_on_jaas(principal: &str, holder: &Holder) -> Problem {
    let message = format!("JAAS lets {principal} log in whatever the policy says");
    Problem::new(holder.span, message).help("close the account at the identity provider")
}
