//! A target's keys, for editors.

use regrant_core::backend::{Rules, Shape};

use crate::kinds;

pub(crate) fn target(system: &str) -> Shape {
    let connecting = Shape::map("One Snowflake account.")
        .key(
            "connection",
            Shape::text("A connection in Snowflake's connections.toml."),
        )
        .key(
            "account",
            Shape::text("The account identifier, such as `myorg-myaccount`."),
        )
        .key("user", Shape::text("The user that logs in."))
        .key("role", Shape::text("The role that reads and applies."))
        .key(
            "url",
            Shape::text("The address, where it does not follow from the account."),
        )
        .key(
            "authenticator",
            Shape::text("How to log in, where the credential leaves that open."),
        )
        .key(
            "password_env",
            Shape::text("The variable that holds the password."),
        )
        .key(
            "token_env",
            Shape::text("The variable that holds an OAuth or access token."),
        )
        .key(
            "private_key_file",
            Shape::text("The file that holds the private key, as PKCS#8 PEM."),
        )
        .key(
            "private_key_passphrase_env",
            Shape::text("The variable that holds the key's passphrase."),
        );
    let role = Shape::map("A role, or a database role as `database.role`.").key(
        "comment",
        Shape::text("Its comment, which is left alone unless stated."),
    );
    Rules::shape(system, &kinds::vocabulary(), connecting, role)
}
