//! The keys of a SCIM directory.

use std::path::{Path, PathBuf};

use regrant_core::backend::{Fields, Key, Problem, SecretKeys, SecretSource};
use url::Url;

use crate::address;
use crate::keys::{self, CA_CERT_FILE, NAME_ATTRIBUTE};

const SCIM: Key = Key::text(
    "scim",
    "The URL of a SCIM 2.0 service, under which it has /Users and /Groups.",
);
const TOKEN: SecretKeys = SecretKeys {
    variable: Key::text(
        "token_env",
        "The variable that holds the SCIM bearer token.",
    ),
    file: Key::text("token_file", "The file that holds the SCIM bearer token."),
};

pub(crate) const KEYS: &[Key] = &[
    SCIM,
    TOKEN.variable,
    TOKEN.file,
    NAME_ATTRIBUTE,
    CA_CERT_FILE,
];

const EXAMPLE: &str = "https://idp.example.com/scim/v2";

pub(super) struct Settings {
    pub url: Url,
    pub token: SecretSource,
    pub name_attribute: String,
    pub ca_cert_file: Option<PathBuf>,
}

impl Settings {
    pub fn read(fields: &mut Fields<'_>, folder: &Path) -> Option<Self> {
        let url = read_url(fields);
        keys::check_goes_with(fields, SCIM, &[TOKEN.variable, TOKEN.file]);
        let token = fields.secret(TOKEN, folder);
        let name_attribute = fields
            .text(NAME_ATTRIBUTE)
            .map_or("userName", |name| name.value);
        let ca_cert_file = keys::ca_cert_file(fields, folder);
        Some(Self {
            url: url?,
            token: token?.value,
            name_attribute: name_attribute.to_owned(),
            ca_cert_file,
        })
    }
}

fn read_url(fields: &mut Fields<'_>) -> Option<Url> {
    let url = address::read(fields, SCIM, ["https", "http"], EXAMPLE)?;
    if url.scheme() == "http" && !address::is_loopback(&url) {
        let span = fields.get(SCIM)?.span().start_only();
        let problem = Problem::new(span, "http:// would send the token in plain text");
        let help = "use https://; only loopback may do without";
        fields.problems().error(problem.help(help));
        return None;
    }
    Some(url)
}
