//! The keys that more than one source takes, and ways of reading keys.

use std::path::{Path, PathBuf};

use regrant_core::backend::{Fields, Key, Problem, Spanned};

pub(crate) const CA_CERT_FILE: Key = Key::text(
    "ca_cert_file",
    "A PEM file of the authorities that may vouch for the server, in place of the system's.",
);
pub(crate) const NAME_ATTRIBUTE: Key = Key::text(
    "name_attribute",
    "The attribute that holds a person's name. The default is uid in LDAP, and userName in SCIM.",
);

pub(crate) fn ca_cert_file(fields: &mut Fields<'_>, folder: &Path) -> Option<PathBuf> {
    Some(folder.join(fields.text(CA_CERT_FILE)?.value))
}

/// The text under `key`, which must be there.
pub(crate) fn required_text<'a>(fields: &mut Fields<'a>, key: Key) -> Option<Spanned<&'a str>> {
    fields.require(key)?.spanned_text(fields.problems())
}

/// Reports `key` if it is written without any of `companions`.
pub(crate) fn check_goes_with(fields: &Fields<'_>, key: Key, companions: &[Key]) {
    if !fields.has(key) || companions.iter().any(|other| fields.has(*other)) {
        return;
    }
    let mut names = Vec::new();
    for companion in companions {
        names.push(format!("`{companion}`"));
    }
    let message = format!("`{key}` needs {}", names.join(" or "));
    let problem = Problem::new(fields.span().start_only(), message);
    fields.problems().error(problem);
}
