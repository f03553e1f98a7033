//! The keys of an LDAP directory.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use regrant_core::backend::{Fields, Key, Problem, SecretKeys, SecretSource};
use url::Url;

use super::dn::{Dn, Reference};
use crate::address;
use crate::keys::{self, CA_CERT_FILE, NAME_ATTRIBUTE};

const LDAP: Key = Key::text(
    "ldap",
    "The URL of an LDAP or Active Directory server. ldap:// uses StartTLS, except to loopback.",
);
const BIND_DN: Key = Key::text(
    "bind_dn",
    "The LDAP login. Without it, the directory is read anonymously.",
);
const PASSWORD: SecretKeys = SecretKeys {
    variable: Key::text("password_env", "The variable that holds the LDAP password."),
    file: Key::text("password_file", "The file that holds the LDAP password."),
};
const BASE: Key = Key::text("base", "The DN under which people are searched for.");
const IGNORE_MEMBERS: Key = Key::texts(
    "ignore_members",
    "Members of LDAP groups that are left out unread, each as a DN or a memberUid.",
);
const SKIP_MISSING_MEMBERS: Key = Key::flag(
    "skip_missing_members",
    "Takes a member whose LDAP entry is not found to be deleted, although it may only be hidden.",
);

pub(crate) const KEYS: &[Key] = &[
    LDAP,
    BIND_DN,
    PASSWORD.variable,
    PASSWORD.file,
    BASE,
    NAME_ATTRIBUTE,
    CA_CERT_FILE,
    IGNORE_MEMBERS,
    SKIP_MISSING_MEMBERS,
];

const EXAMPLE: &str = "ldaps://ldap.example.com";

pub(super) struct Settings {
    pub url: Url,
    pub login: Option<Login>,
    pub base: Dn,
    pub name_attribute: String,
    pub ca_cert_file: Option<PathBuf>,
    pub ignored_members: HashSet<Reference>,
    pub skips_missing_members: bool,
}

pub(super) struct Login {
    /// Active Directory also takes a name such as `reader@example.com` here.
    pub dn: String,
    pub password: SecretSource,
}

/// How a connection is protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Security {
    Ldaps,
    StartTls,
    Plain,
}

impl Security {
    /// Whoever names an authority expects TLS, even to loopback.
    pub fn of(url: &Url, ca_cert_file: Option<&Path>) -> Self {
        if url.scheme() == "ldaps" {
            Self::Ldaps
        } else if address::is_loopback(url) && ca_cert_file.is_none() {
            Self::Plain
        } else {
            Self::StartTls
        }
    }
}

impl Settings {
    pub fn read(fields: &mut Fields<'_>, folder: &Path) -> Option<Self> {
        let url = read_url(fields);
        let login = read_login(fields, folder);
        let base = read_base(fields);
        let name_attribute = read_name_attribute(fields);
        let ca_cert_file = keys::ca_cert_file(fields, folder);
        let mut ignored_members = HashSet::new();
        for member in fields.texts(IGNORE_MEMBERS).unwrap_or_default() {
            ignored_members.insert(match Dn::parse(member.value) {
                Some(dn) => Reference::Dn(dn),
                None => Reference::uid(member.value),
            });
        }
        let skips_missing_members = fields.is_on(SKIP_MISSING_MEMBERS);
        Some(Self {
            url: url?,
            login,
            base: base?,
            name_attribute,
            ca_cert_file,
            ignored_members,
            skips_missing_members,
        })
    }
}

fn read_url(fields: &mut Fields<'_>) -> Option<Url> {
    let url = address::read(fields, LDAP, ["ldaps", "ldap"], EXAMPLE)?;
    if !matches!(url.path(), "" | "/") {
        let span = fields.get(LDAP)?.span().start_only();
        let problem = Problem::new(span, "`ldap` takes only a host and a port");
        let help = format!("write it like {EXAMPLE}, and put the DN in `base`");
        fields.problems().error(problem.help(help));
        return None;
    }
    Some(url)
}

/// A login with no password is anonymous to many servers, which then hide people without a word.
fn read_login(fields: &mut Fields<'_>, folder: &Path) -> Option<Login> {
    keys::check_goes_with(fields, BIND_DN, &[PASSWORD.variable, PASSWORD.file]);
    keys::check_goes_with(fields, PASSWORD.variable, &[BIND_DN]);
    keys::check_goes_with(fields, PASSWORD.file, &[BIND_DN]);
    let password = fields.secret(PASSWORD, folder);
    Some(Login {
        dn: fields.text(BIND_DN)?.value.to_owned(),
        password: password?.value,
    })
}

fn read_base(fields: &mut Fields<'_>) -> Option<Dn> {
    let text = keys::required_text(fields, BASE)?;
    let dn = Dn::parse(text.value);
    if dn.is_none() {
        let problem = Problem::new(text.span, "`base` is not a DN");
        let help = "write it like \"dc=example,dc=com\", in quotes";
        fields.problems().error(problem.help(help));
    }
    dn
}

fn read_name_attribute(fields: &mut Fields<'_>) -> String {
    let Some(name) = fields.text(NAME_ATTRIBUTE) else {
        return "uid".to_owned();
    };
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if !name.value.chars().all(is_allowed) {
        let problem = Problem::new(name.span, "`name_attribute` is not an attribute's name");
        let help = "write one such as uid, mail or sAMAccountName";
        fields.problems().error(problem.help(help));
    }
    name.value.to_owned()
}

#[cfg(test)]
mod tests {
    use super::{Security, Url};

    #[test]
    fn only_loopback_is_spoken_to_in_plain_text() {
        for (url, expected) in [
            ("ldap://127.0.0.1:389", Security::Plain),
            ("ldap://[::1]", Security::Plain),
            ("ldap://LocalHost", Security::Plain),
            ("ldap://ldap.example.com", Security::StartTls),
            ("ldap://localhost.example.com", Security::StartTls),
            ("ldap://127.0.0.1.example.com", Security::StartTls),
            ("ldap://192.0.2.1", Security::StartTls),
            ("ldaps://127.0.0.1", Security::Ldaps),
        ] {
            let security = Security::of(&Url::parse(url).unwrap(), None);
            assert_eq!(security, expected, "{url}");
        }
    }
}
