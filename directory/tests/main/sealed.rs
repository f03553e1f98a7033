//! A sealed environment, in which a policy has its own variables and nothing else.

use std::fs;
use std::path::Path;

use regrant_core::ErrorKind::Input;
use regrant_core::{Environment, Options};
use regrant_testcontainers::ldap::{self, Server, group_dn};
use regrant_testcontainers::staff::Staff;

use crate::loading::load;
use crate::support::{assert_fails, members_with};

/// Checks that `keys` find `people` in `group` when the files that they name are variables, and
/// that none of those is read from the disk instead.
pub fn assert_reads_only_variables(
    keys: &str,
    files: &[(&str, &str)],
    group: &str,
    people: &[String],
) {
    let mut environment = Environment::default().sealed();
    for (name, text) in files {
        environment = environment.with(*name, *text);
    }
    let options = Options::new(environment);
    assert_eq!(members_with(keys, &[group], &options).unwrap(), [people]);

    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        let keys = keys.replace(name, path.to_str().unwrap());
        let read = || members_with(&keys, &[group], &options);
        let without = read().unwrap_err().to_string();
        fs::write(&path, text).unwrap();
        assert_eq!(read().unwrap_err().to_string(), without);
        assert_fails(read(), Input, "may read no files");
    }
}

#[test]
fn a_staff_list_is_a_variable() {
    assert_reads_only_variables(
        "csv: staff.csv, name_column: login, group_column: team",
        &[("staff.csv", "login,team\nann,Finance\n")],
        "Finance",
        &["ann".to_owned()],
    );
}

#[test]
fn ldap_takes_its_password_and_authority_from_variables() {
    let server = Server::start(&Staff::default().group("eng", ["ann"])).unwrap();
    let keys = format!(
        "ldap: {:?}, bind_dn: {:?}, base: {:?}, password_file: ldap.password, ca_cert_file: ca.crt",
        server.tls_url(),
        ldap::READER,
        ldap::BASE
    );
    let authority = fs::read_to_string(server.ca_cert_file()).unwrap();
    let files = [("ldap.password", ldap::PASSWORD), ("ca.crt", &authority)];
    assert_reads_only_variables(&keys, &files, &group_dn("eng"), &["ann".to_owned()]);
}

#[test]
fn no_policy_reaches_ldap_over_a_unix_socket() {
    let keys = "ldap: 'ldapi://socket', base: 'dc=example'";
    let error = load(keys, Path::new("")).err().unwrap().to_string();
    assert!(
        error.contains("must start with ldaps:// or ldap://"),
        "{error}"
    );
}
