//! The keys of an entry of `directories`.

use std::path::Path;

use crate::loading::{load, loader};

const LDAP: &str = "ldap: 'ldaps://ldap.example.com', base: 'dc=example'";
const CSV: &str = "csv: staff.csv, name_column: login, group_column: team";

#[test]
fn each_mistake_is_reported_once_and_shows_no_secret() {
    let ldap = |more: &str| format!("{LDAP}, {more}");
    let csv = |more: &str| format!("{CSV}, {more}");
    let ldap_at = |url: &str| format!("ldap: '{url}', base: 'dc=example'");
    let scim_at = |url: &str| format!("scim: '{url}', token_env: T");
    for (keys, expected) in [
        (
            "base: 'dc=example'".to_owned(),
            "needs one of `ldap`, `scim` and `csv`",
        ),
        (ldap(CSV), "takes only one of"),
        (ldap("token_env: T"), "`token_env` does not go with `ldap`"),
        (
            csv("ca_cert_file: ca.pem"),
            "`ca_cert_file` does not go with `csv`",
        ),
        (
            ldap("bind_dn: cn=r"),
            "`bind_dn` needs `password_env` or `password_file`",
        ),
        (ldap("password_env: P"), "`password_env` needs `bind_dn`"),
        (ldap("bind_dn: ' ', password_env: P"), "found nothing"),
        (
            ldap("bind_dn: cn=r, password_env: P, password_file: p"),
            "not both",
        ),
        (ldap("password: s3cret"), "unknown key `password`"),
        (ldap("name_attribute: 'uid)(x'"), "not an attribute's name"),
        (
            "ldap: 'ldaps://ldap.example.com'".to_owned(),
            "needs `base`",
        ),
        (
            "ldap: 'ldaps://ldap.example.com', base: people".to_owned(),
            "`base` is not a DN",
        ),
        (ldap_at("ldap.example.com"), "is not a URL"),
        (
            ldap_at("ldapi://socket"),
            "must start with ldaps:// or ldap://",
        ),
        (ldap_at("ldap:///"), "names no host"),
        (
            ldap_at("ldap://ldap.example.com/dc=example"),
            "only a host and a port",
        ),
        (
            ldap_at("ldaps://me:s3cret@ldap.example.com"),
            "must not hold a login",
        ),
        (
            scim_at("https://me:s3cret@idp.example.com"),
            "must not hold a login",
        ),
        (
            scim_at("https://idp.example.com/v2?token=s3cret"),
            "must not have a `?`",
        ),
        (scim_at("http://idp.example.com/v2"), "in plain text"),
        (scim_at("http://localhost.example.com/v2"), "in plain text"),
        (
            "scim: 'https://idp.example.com'".to_owned(),
            "needs `token_env` or `token_file`",
        ),
        (
            "csv: staff.csv, name_column: login".to_owned(),
            "needs `group_column`",
        ),
        (
            "csv: a.csv, name_column: Team, group_column: team".to_owned(),
            "the same column",
        ),
        (
            csv("active_column: status"),
            "`active_column` needs `active_values`",
        ),
        (
            csv("active_values: [yes]"),
            "`active_values` needs `active_column`",
        ),
        (
            csv("active_column: s, active_values: a, inactive_values: A"),
            "in `active_values` too",
        ),
        (csv("blank_group: below"), "`none` or `above`"),
    ] {
        let Err(error) = load(&keys, Path::new("")) else {
            panic!("{keys} loads");
        };
        let mistakes = error.mistakes();
        assert_eq!(mistakes.len(), 1, "{error}");
        assert!(mistakes[0].message.contains(expected), "{error}");
        assert!(!error.to_string().contains("s3cret"), "{error}");
    }
}

#[test]
fn loading_opens_nothing_and_an_identity_does_not_depend_on_the_folder() {
    let folder = Path::new("no/such/folder");
    let ldap = format!("{LDAP}, bind_dn: cn=r, password_file: p, ca_cert_file: ca.pem");
    let scim = "scim: 'https://idp.example.com/scim/v2/', token_file: t";
    for (keys, identity) in [
        (ldap.as_str(), "ldaps://ldap.example.com, dc=example, uid"),
        (scim, "https://idp.example.com/scim/v2, userName"),
        (CSV, "staff.csv, login, team"),
    ] {
        assert_eq!(load(keys, folder).unwrap().identity(), identity);
    }
    assert_eq!(
        load(CSV, folder).unwrap().files(),
        [folder.join("staff.csv")]
    );
}

#[test]
fn the_schema_has_every_key_that_the_manual_does() {
    let schema = loader().schema().to_string();
    let manual = include_str!("../../../docs/directory-sources.md");
    let mut keys = 0;
    for line in manual.lines().filter(|line| line.starts_with("| `")) {
        let first_cell = line.split('|').nth(1).unwrap();
        for key in first_cell.split('`').skip(1).step_by(2) {
            assert!(schema.contains(&format!("\"{key}\":{{")), "{key}");
            keys += 1;
        }
    }
    // Two keys are in the tables of both LDAP and SCIM.
    assert_eq!(keys, 22);
}
