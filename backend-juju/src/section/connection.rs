//! Reading the keys that say how to connect.

use std::path::Path;

use regrant_core::backend::{Fields, Key, Problem};

use super::keys::{
    ADDRESSES, CA_CERT_FILE, CLIENT_ID, CLIENT_SECRET_ENV, CONTROLLER, PASSWORD_ENV, USER,
};
use crate::connect::{Address, ConnectionKeys};
use crate::names;

/// Pairs of keys that belong to different ways of connecting.
const CONFLICTS: [[Key; 2]; 4] = [
    [USER, CLIENT_ID],
    [USER, CLIENT_SECRET_ENV],
    [PASSWORD_ENV, CLIENT_ID],
    [PASSWORD_ENV, CLIENT_SECRET_ENV],
];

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
    if let Some(variable) = fields.variable(PASSWORD_ENV) {
        keys.password_env = Some(variable.value);
    }
    if let Some(id) = fields.text(CLIENT_ID) {
        keys.client_id = Some(id.value.to_owned());
    }
    if let Some(variable) = fields.variable(CLIENT_SECRET_ENV) {
        keys.client_secret_env = Some(variable.value);
    }
    keys
}

fn report_first_conflict(fields: &mut Fields<'_>) {
    for [one, other] in CONFLICTS {
        if fields.has(one) && fields.has(other) {
            let span = match fields.get(other) {
                Some(node) => node.span(),
                None => fields.span(),
            };
            let problem = Problem::new(span, format!("`{other}` cannot stand beside `{one}`"));
            fields
                .problems()
                .error(problem.help("keep one way of connecting"));
            return;
        }
    }
}

fn addresses(fields: &mut Fields<'_>) -> Vec<Address> {
    let problems = fields.problems();
    let Some(node) = fields.get(ADDRESSES) else {
        return Vec::new();
    };
    // A target with `addresses` gets no login from the usual variables.
    let has_user = fields.has(USER) && fields.has(PASSWORD_ENV);
    let has_client = fields.has(CLIENT_ID) && fields.has(CLIENT_SECRET_ENV);
    if !has_user && !has_client && !fields.has(CONTROLLER) {
        let help = "add `user` and `password_env`; for JAAS, `client_id` and `client_secret_env`; \
                    or `controller`, for the login that the Juju client has saved";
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
