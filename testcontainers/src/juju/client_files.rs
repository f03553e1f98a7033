//! The files that `juju login` leaves in the client's directory.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};

use super::api::Endpoint;
use super::level::name_or_empty;
use super::logins::Cookie;
use super::store::Store;
use super::{Object, Version, names};

const LOCAL_LIFETIME: SignedDuration = SignedDuration::from_hours(24);
const EXTERNAL_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// Issues a credential for a user, saves it under a controller's name, and makes that controller
/// the current one. The entries of other controllers are kept.
pub(super) fn save_login(
    store: &mut Store,
    endpoint: &Endpoint,
    juju_data: &Path,
    name: &str,
    user: &str,
) -> Result<(), String> {
    if !names::is_label(name) {
        return Err(format!("{name:?} is not a valid controller name"));
    }
    let is_jaas = store.version == Version::Jaas;
    let key = if is_jaas {
        store.holder_key(&names::rewritten(user))?
    } else {
        store.holder_key(user)?
    };
    let now = Timestamp::now();
    let expiry = if names::is_external(&key) {
        now + EXTERNAL_LIFETIME
    } else {
        now + LOCAL_LIFETIME
    };

    let uuid = store.uuid(&Object::Controller).to_owned();
    let mut controller = json!({
        "uuid": uuid,
        "api-endpoints": [endpoint.address.to_string()],
        "ca-cert": endpoint.ca_pem,
        "cloud": "",
        "agent-version": store.version.release(),
    });
    let mut account = json!({"user": key});
    if is_jaas {
        controller["oidc-login"] = true.into();
        account["access-token"] = store.logins.issue_token(endpoint, user, expiry).into();
    } else {
        let level = store.effective_level(&key, &Object::Controller);
        account["last-known-access"] = name_or_empty(level).into();
        let cookie = store.logins.issue_cookie(endpoint, &key, expiry);
        let jar = json!([jar_entry(&cookie, &uuid, now, expiry)]);
        let path = juju_data.join("cookies").join(format!("{name}.json"));
        write(&path, &jar.to_string())?;
    }

    let path = juju_data.join("controllers.yaml");
    let mut controllers = with_entry(&path, name, controller)?;
    controllers.insert("current-controller".into(), name.into());
    write(&path, &to_yaml(&controllers, ""))?;
    let path = juju_data.join("accounts.yaml");
    write(&path, &to_yaml(&with_entry(&path, name, account)?, ""))
}

/// A cookie as Go's persistent jar stores it. With no public host name, Juju files it under the
/// controller's UUID.
fn jar_entry(cookie: &Cookie, domain: &str, now: Timestamp, expiry: Timestamp) -> Value {
    json!({
        "Name": cookie.name,
        "Value": cookie.value,
        "Domain": domain,
        "Path": "/",
        "Secure": false,
        "HttpOnly": false,
        "Persistent": true,
        "HostOnly": true,
        "Expires": expiry.to_string(),
        "Creation": now.to_string(),
        "LastAccess": now.to_string(),
        "Updated": now.to_string(),
        "CanonicalHost": domain,
    })
}

/// What a file holds, if it exists, with one entry under `controllers` added or replaced.
fn with_entry(path: &Path, name: &str, entry: Value) -> Result<Map<String, Value>, String> {
    let mut file: Map<String, Value> = match fs::read_to_string(path) {
        Ok(text) => serde_saphyr::from_str(&text).map_err(|error| file_error(path, error))?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Map::new(),
        Err(error) => return Err(file_error(path, error)),
    };
    let Value::Object(controllers) = file.entry("controllers").or_insert(json!({})) else {
        return Err(file_error(path, "controllers is not a mapping"));
    };
    controllers.insert(name.into(), entry);
    Ok(file)
}

/// Block-style YAML, with certificates as literal blocks. Other values are written as JSON, which
/// YAML reads too.
fn to_yaml(mapping: &Map<String, Value>, indent: &str) -> String {
    let deeper = format!("{indent}  ");
    let mut yaml = String::new();
    for (key, value) in mapping {
        yaml.push_str(&format!("{indent}{key}:"));
        match value {
            Value::Object(inner) if !inner.is_empty() => {
                yaml.push('\n');
                yaml.push_str(&to_yaml(inner, &deeper));
            }
            Value::String(text) if text.ends_with('\n') => {
                yaml.push_str(" |\n");
                for line in text.lines() {
                    yaml.push_str(&format!("{deeper}{line}\n"));
                }
            }
            _ => yaml.push_str(&format!(" {value}\n")),
        }
    }
    yaml
}

/// Writes a file that only its owner can read, and the folders above it.
fn write(path: &Path, text: &str) -> Result<(), String> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(|error| file_error(folder, error))?;
    }
    OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| file_error(path, error))
}

fn file_error(path: &Path, error: impl std::fmt::Display) -> String {
    format!("{}: {error}", path.display())
}
