//! A target's keys, described for the JSON Schema that editors use.

use regrant_core::backend::{KindId, Shape};

use crate::kinds::{self, CONTROLLER};
use crate::section::NAMED_KINDS;

pub(crate) fn target() -> Shape {
    let connection = Shape::map("One Juju controller, or JAAS.")
        .key(
            "controller",
            Shape::text("Its name in the Juju client's files."),
        )
        .key(
            "addresses",
            Shape::texts("Its API addresses, as host:port."),
        )
        .key(
            "ca_cert_file",
            Shape::text("The file with its CA certificate, relative to the policy."),
        )
        .key("user", Shape::text("The local user to log in as."))
        .key(
            "password_env",
            Shape::text("The variable that holds the password."),
        )
        .key(
            "client_id",
            Shape::text("JAAS: the service account to log in as."),
        )
        .key(
            "client_secret_env",
            Shape::text("JAAS: the variable that holds its secret."),
        );
    let mut target = connection
        .key(
            "ignore",
            Shape::texts("Users who are left alone unless an object names them."),
        )
        .key(
            "exclusive",
            Shape::flag("The default of `exclusive` for every object."),
        )
        .key("controller_access", rule(CONTROLLER));
    for kind in NAMED_KINDS {
        let key = kinds::kind(kind).plural;
        let description = format!("The {key} whose access the policy sets, by name.");
        target = target.key(key, rule(kind).by_name(&description));
    }
    target
}

/// The keys of one object's rule.
fn rule(kind: KindId) -> Shape {
    let mut rule = Shape::map(&format!(
        "Who has access to the {}.",
        kinds::kind(kind).name
    ));
    for level in kinds::levels(kind).iter().rev() {
        let description = format!("Users and `group:NAME`s with `{level}`.");
        rule = rule.key(level, Shape::texts(&description));
    }
    rule.key(
        "none",
        Shape::texts("Users and `group:NAME`s who lose their level."),
    )
    .key(
        "exclusive",
        Shape::flag("Whether users who are not named lose their level. On by default."),
    )
}
