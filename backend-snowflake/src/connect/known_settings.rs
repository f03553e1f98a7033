//! Every key that Snowflake's clients take in a connection, and what regrant does with it.
//!
//! The names are those of the Python connector, the Go driver, the CLI, SnowSQL and the Terraform
//! provider. A key is read, or it is one that cannot matter, or it is an error.

use wildmatch::WildMatch;

/// Each setting that is used, followed by its other names.
const USED: &[&[&str]] = &[
    &["account", "accountname"],
    &["organization_name"],
    &["account_name"],
    &["region"],
    &["url", "server_url"],
    &["host"],
    &["port"],
    &["protocol"],
    &["user", "username"],
    &["role", "rolename"],
    &["secondary_roles"],
    &["authenticator"],
    &["password"],
    &["passcode", "mfa_passcode"],
    &["passcode_in_password"],
    &["token"],
    &["token_file_path"],
    &["private_key", "private_key_raw"],
    &["private_key_file", "private_key_path"],
    &[
        "private_key_passphrase",
        "private_key_file_pwd",
        "private_key_password",
    ],
    &["proxy_host"],
    &["proxy_port"],
    &["proxy_user"],
    &["proxy_password"],
    &["proxy_protocol", "proxy_scheme"],
    &["no_proxy"],
];

/// The one key whose value is a table.
pub(super) const SESSION_PARAMETERS: &str = "session_parameters";

/// A setting that asks for something that regrant cannot do.
pub(super) struct Unsupported {
    pub name: &'static str,
    /// The values, in lower case, with which it asks for nothing after all.
    pub harmless_values: &'static [&'static str],
    pub help: &'static str,
}

pub(super) const INSTEAD_OF_WORKLOAD_IDENTITY: &str = "regrant's driver cannot send a workload \
    identity; use a key pair, or have an External OAuth integration accept the workload's token \
    and set `authenticator` to `oauth`";
const NO_REVOCATION_CHECKS: &str = "regrant verifies certificates, but does not check whether \
    they are revoked; if that will do, give it a connection without this setting";
const NO_BORROWED_SESSIONS: &str =
    "regrant cannot join another client's session; give it a key pair or a token";

pub(super) const UNSUPPORTED: &[Unsupported] = &[
    Unsupported {
        name: "workload_identity_provider",
        harmless_values: &[],
        help: INSTEAD_OF_WORKLOAD_IDENTITY,
    },
    Unsupported {
        name: "session_token",
        harmless_values: &[],
        help: NO_BORROWED_SESSIONS,
    },
    Unsupported {
        name: "master_token",
        harmless_values: &[],
        help: NO_BORROWED_SESSIONS,
    },
    Unsupported {
        name: "ocsp_fail_open",
        harmless_values: &["true", "1"],
        help: NO_REVOCATION_CHECKS,
    },
    Unsupported {
        name: "cert_revocation_check_mode",
        harmless_values: &["disabled", "advisory"],
        help: NO_REVOCATION_CHECKS,
    },
    Unsupported {
        name: "crl_check_mode",
        harmless_values: &["disabled", "advisory"],
        help: NO_REVOCATION_CHECKS,
    },
    Unsupported {
        name: "custom_root_store_path",
        harmless_values: &[],
        help: "regrant trusts the system's authorities; add yours there, and remove this setting",
    },
    Unsupported {
        name: "min_tls_version",
        harmless_values: &["tls12"],
        help: "regrant prefers TLS 1.3, but accepts 1.2; if that will do, remove this setting",
    },
    Unsupported {
        name: "enable_dpop_bound_session",
        harmless_values: &["false", "0"],
        help: "regrant cannot bind its session to a key; if that will do, remove this setting",
    },
    Unsupported {
        name: "ssl",
        harmless_values: &["true", "1"],
        help: "set `protocol` instead",
    },
    Unsupported {
        name: "proxy",
        harmless_values: &[],
        help: "set `proxy_host` and `proxy_port` instead",
    },
];

/// Patterns for the keys that change neither whom regrant logs in as, nor where, nor what it sees.
#[rustfmt::skip]
const IRRELEVANT: &[&str] = &[
    // Every name that regrant sends is complete, and none of its statements needs a warehouse.
    "warehouse", "warehousename", "database", "dbname", "schema", "schemaname",
    "use_current_catalog", "validate_default_parameters",
    // It has its own limits and retries, and logs in again when a session ends.
    "*timeout*", "*retry*", "backoff_policy", "*keep_alive*", "keep_session_alive", "logout_*",
    // These only loosen checks, or tune those that it does not make.
    "insecure_mode", "disable_ocsp_checks", "ocsp_response_cache_filename", "crl_*",
    "enable_crl_*", "allow_certificates_without_crl_url", "tls_*", "max_tls_version",
    "verify_certificates", "verify_hostname", "use_openssl_only", "unsafe_*",
    // These serve authenticators that are refused.
    "oauth_*", "okta_*", "workload_identity_*", "wif_host", "disable_saml_url_check",
    "external_session_id", "master_validity_in_seconds", "session_id",
    // These are about another client's own prompts, caches, logs and connections.
    "application", "internal_application_*", "client_*", "consent_cache_id_token",
    "disable_console_login", "disable_parallel_user_prompt", "disable_query_context_cache",
    "disable_request_pooling", "serialize_session_operations", "tracing", "log_query_*",
    "log_max_query_length", "log_imported_packages_in_telemetry",
    "*connection_diag*", "probe_connection", "connection_name", "dsn", "service_name", "query_tag",
    "allow_empty_proxy", "use_proxy_env", "preserve_underscores_in_hostname",
    // It reads only text, and moves no files.
    "autocommit", "timezone", "paramstyle", "numpy", "*arrow*", "reuse_results",
    "json_result_force_utf8_decoding", "interpolate_empty_sequences", "support_negative_year",
    "*s3*", "gcs_*", "put_get_max_attempts", "iobound_tpe_limit", "tmp_dir_path",
    "reraise_error_in_file_transfer_work_function",
];

/// One of a setting's names.
#[derive(Clone, Copy)]
pub(super) struct SettingName {
    /// The name that regrant's own code has for the setting.
    pub setting: &'static str,
    pub name: &'static str,
}

/// Every name of every setting that is used or refused.
pub(super) fn names() -> Vec<SettingName> {
    let mut all = Vec::new();
    for names in USED {
        let setting = names[0];
        for &name in *names {
            all.push(SettingName { setting, name });
        }
    }
    for &Unsupported { name, .. } in UNSUPPORTED {
        all.push(SettingName {
            setting: name,
            name,
        });
    }
    all
}

/// The setting that a connection's key stands for.
pub(super) fn find(key: &str) -> Option<SettingName> {
    let all = names();
    // `accountname` and `account_name` are two settings, so the very name comes first.
    if let Some(&found) = all.iter().find(|known| known.name == key) {
        return Some(found);
    }
    all.into_iter()
        .find(|known| squeezed(known.name) == squeezed(key))
}

pub(super) fn is_irrelevant(key: &str) -> bool {
    IRRELEVANT
        .iter()
        .any(|pattern| WildMatch::new(&squeezed(pattern)).matches(&squeezed(key)))
}

/// The Go driver takes `tokenFilePath` for `token_file_path`, so case and `_` do not count.
fn squeezed(key: &str) -> String {
    key.to_ascii_lowercase().replace('_', "")
}

/// The keys that a misspelt one may have been meant as.
pub(super) fn suggestions() -> Vec<&'static str> {
    let mut keys = vec![SESSION_PARAMETERS];
    for known in names() {
        keys.push(known.name);
    }
    for key in IRRELEVANT {
        if !key.contains('*') {
            keys.push(key);
        }
    }
    keys
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_names_every_key() {
        let manual = std::fs::read_to_string("../docs/snowflake-connecting.md").unwrap();
        let mut keys = suggestions();
        keys.extend(IRRELEVANT);
        keys.retain(|key| !manual.contains(&format!("`{key}`")));
        assert_eq!(keys, [""; 0]);
    }
}
