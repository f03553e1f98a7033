//! A target's keys, for editors.

use regrant_core::backend::{KindId, Shape};

use crate::kinds::{self, CONTROLLER};
use crate::section::{CONTROLLER_KEY, OBJECT_KEYS};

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
    let target = connection
        .key(
            "ignore",
            Shape::texts("Users who are left alone unless an object names them."),
        )
        .key(
            "exclusive",
            Shape::flag("The default of `exclusive` for every object."),
        )
        .key(CONTROLLER_KEY, listing(CONTROLLER));
    OBJECT_KEYS.into_iter().fold(target, |target, (key, kind)| {
        target.key(
            key,
            listing(kind).by_name(&format!("The {key} whose access the policy sets, by name.")),
        )
    })
}

fn listing(kind: KindId) -> Shape {
    let level = |shape: Shape, level: &&str| {
        shape.key(
            level,
            Shape::texts(&format!("Users and `group:NAME`s with `{level}`.")),
        )
    };
    let levels = kinds::levels(kind).iter().rev().fold(
        Shape::map(&format!(
            "Who has access to the {}.",
            kinds::kind(kind).name
        )),
        level,
    );
    levels
        .key(
            "none",
            Shape::texts("Users and `group:NAME`s who lose their level."),
        )
        .key(
            "exclusive",
            Shape::flag("Whether users who are not named lose their level. On by default."),
        )
}
