//! LDAP on a real OpenLDAP, and Active Directory on a stand-in.

mod active_directory;
mod ber;
mod connecting;
mod groups;
mod hidden;
mod stand_in;

use regrant_testcontainers::ldap::{Options, Server, group_dn};
use regrant_testcontainers::staff::Staff;

/// A server with `staff` and the entries in `ldif`.
fn server_with(staff: &Staff, ldif: &str) -> Server {
    let options = Options {
        ldif: ldif.to_owned(),
        ..Options::default()
    };
    Server::start_with(staff, &options).unwrap()
}

/// The LDIF of a group, whose `lines` give its class and its members.
fn group(name: &str, lines: &[&str]) -> String {
    format!(
        "dn: {}\ncn: {name}\n{}\n\n",
        group_dn(name),
        lines.join("\n")
    )
}

fn people_in(keys: &str, name: &str) -> regrant_core::Result<Vec<String>> {
    crate::support::people(keys, &group_dn(name))
}
