//! Reading the keys that say how to connect.

use std::path::Path;

use regrant_core::backend::{Fields, Key, Problem};

use super::keys::{ADDRESSES, CA_CERT_FILE, CLIENT_ID, CLIENT_SECRET, CONTROLLER, PASSWORD, USER};
use crate::connect::{Address, ConnectionKeys};
use crate::names;

/// The keys of two ways to log in, which cannot be mixed.
const OF_USER: [Key; 3] = [USER, PASSWORD.variable, PASSWORD.file];
const OF_CLIENT: [Key; 3] = [CLIENT_ID, CLIENT_SECRET.variable, CLIENT_SECRET.file];

/// `folder` is what the policy's file names are relative to.
pub(super) fn parse(fields: &mut Fields<'_>, folder: &Path) -> ConnectionKeys {
    report_first_conflict(fields);
    let mut keys = ConnectionKeys {
        addresses: addresses(fields),
        ..ConnectionKeys::default()
    };
    if let Some(name) = fields.text(CONTROLLER) {
        keys.controller = Some(name.value.to_owned());
    }
    if let Some(path) = fields.text(CA_CERT_FILE) {
        keys.ca_cert_file = Some(folder.join(path.value));
    }
    if let Some(user) = fields.text(USER) {
        keys.user = fields
            .problems()
            .accept(user.span, names::parse_user(user.value));
    }
    if let Some(source) = fields.secret(PASSWORD, folder) {
        keys.password = Some(source.value);
    }
    if let Some(id) = fields.text(CLIENT_ID) {
        keys.client_id = Some(id.value.to_owned());
    }
    if let Some(source) = fields.secret(CLIENT_SECRET, folder) {
        keys.client_secret = Some(source.value);
    }
    keys
}

fn report_first_conflict(fields: &mut Fields<'_>) {
    let of_user = OF_USER.into_iter().find(|&key| fields.has(key));
    let of_client = OF_CLIENT.into_iter().find(|&key| fields.has(key));
    let (Some(one), Some(other)) = (of_user, of_client) else {
        return;
    };
    let span = match fields.get(other) {
        Some(node) => node.span(),
        None => fields.span(),
    };
    let problem = Problem::new(span, format!("`{other}` cannot stand beside `{one}`"));
    fields
        .problems()
        .error(problem.help("keep one way of connecting"));
}

fn addresses(fields: &mut Fields<'_>) -> Vec<Address> {
    let problems = fields.problems();
    let Some(node) = fields.get(ADDRESSES) else {
        return Vec::new();
    };
    // A target with `addresses` gets no login from the usual variables.
    let has_user = fields.has(USER) && fields.has_secret(PASSWORD);
    let has_client = fields.has(CLIENT_ID) && fields.has_secret(CLIENT_SECRET);
    if !has_user && !has_client && !fields.has(CONTROLLER) {
        let help = "add `user` and `password_env` or `password_file`; for JAAS, `client_id` and \
                    `client_secret_env` or `client_secret_file`; or `controller`, for the login \
                    that the Juju client has saved";
        problems.error(Problem::new(node.span(), "`addresses` needs a login").help(help));
    }

    let texts = node.texts(problems);
    if texts.is_empty() {
        problems.error(Problem::new(
            node.span(),
            "`addresses` needs at least one `host:port`",
        ));
    }
    let mut addresses = Vec::new();
    for text in texts {
        if let Some(address) = problems.accept(text.span, Address::parse(text.value)) {
            addresses.push(address);
        }
    }
    addresses
}
