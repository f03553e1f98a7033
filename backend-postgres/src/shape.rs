//! A target's keys, for editors.

use regrant_core::backend::{Rules, Shape};

use crate::kinds::vocabulary;

pub(crate) fn target(system: &str) -> Shape {
    let target = Shape::map("One PostgreSQL server.")
        .key(
            "url",
            Shape::text("A URL or key=value string, without a password."),
        )
        .key("url_env", Shape::text("The variable that holds the URL."))
        .key(
            "hash_passwords",
            Shape::flag("False for a service that refuses hashed passwords."),
        );
    let role = Shape::map("A role. It is created if it is missing.")
        .key(
            "login",
            Shape::flag("Whether it can log in. Left alone unless stated."),
        )
        .key(
            "inherit",
            Shape::flag("Whether it uses its roles' privileges at once. Left alone unless stated."),
        )
        .key(
            "connection_limit",
            Shape::text("How many connections it may have, or -1 for any number."),
        )
        .key(
            "valid_until",
            Shape::text("When its password expires, or `infinity`."),
        )
        .key(
            "password_env",
            Shape::text("The variable that holds its password."),
        )
        .key("comment", Shape::text("Its comment."))
        .key(
            "settings",
            Shape::texts("A parameter's value.").by_name("All of its settings."),
        );
    let powers = [
        "superuser",
        "createdb",
        "createrole",
        "replication",
        "bypassrls",
    ];
    let role = powers.into_iter().fold(role, |role, power| {
        role.key(power, Shape::flag("Off unless stated."))
    });
    Rules::shape(system, &vocabulary(u32::MAX), target, role)
}
