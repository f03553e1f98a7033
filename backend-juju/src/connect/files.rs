//! The Juju client's own files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regrant_core::backend::{did_you_mean, read_text};
use regrant_core::{Environment, Error, ErrorKind, Result};
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct File<T> {
    controllers: Option<BTreeMap<String, T>>,
    current_controller: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Controller {
    pub uuid: Option<String>,
    pub api_endpoints: Option<Vec<String>>,
    pub ca_cert: Option<String>,
    pub public_hostname: Option<String>,
    pub proxy_config: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
pub(super) struct Account {
    pub user: Option<String>,
    pub password: Option<SecretString>,
}

pub(super) struct ClientFiles {
    folder: PathBuf,
}

impl ClientFiles {
    pub fn locate(environment: &Environment) -> Option<Self> {
        let under_data_home = || {
            let data_home = environment.get("XDG_DATA_HOME").map(PathBuf::from);
            Some(
                data_home
                    .or_else(|| Some(environment.home()?.join(".local/share")))?
                    .join("juju"),
            )
        };
        let folder = environment
            .get("JUJU_DATA")
            .map(PathBuf::from)
            .or_else(under_data_home)?;
        Some(Self { folder }).filter(|files| files.controllers_path().exists())
    }

    pub fn controllers_path(&self) -> PathBuf {
        self.folder.join("controllers.yaml")
    }

    /// The controller called `name`, or else the current one, with its name.
    pub fn controller(&self, name: Option<&str>) -> Result<(String, Controller)> {
        let path = self.controllers_path();
        let file: File<Controller> = read(&path)?;
        let mut controllers = file.controllers.unwrap_or_default();
        let Some(name) = name
            .or(file.current_controller.as_deref())
            .filter(|name| !name.is_empty())
        else {
            return Err(Error::new(
                ErrorKind::Input,
                format!("{} has no current controller", path.display()),
            )
            .help("name one with `controller`, or run `juju switch`"));
        };
        controllers.remove_entry(name).ok_or_else(|| {
            Error::new(
                ErrorKind::Input,
                format!("there is no controller `{name}` in {}", path.display()),
            )
            .help(
                did_you_mean(name, controllers.keys())
                    .unwrap_or("`juju controllers` lists them".to_owned()),
            )
        })
    }

    pub fn account(&self, controller: &str) -> Result<Account> {
        let path = self.folder.join("accounts.yaml");
        if !path.exists() {
            return Ok(Account::default());
        }
        Ok(read::<Account>(&path)?
            .controllers
            .unwrap_or_default()
            .remove(controller)
            .unwrap_or_default())
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<File<T>> {
    // The parser's own message quotes the file, which may hold passwords.
    serde_saphyr::from_str(&read_text(path)?).map_err(|error| {
        let line = error
            .location()
            .map(|location| format!(" at line {}", location.line()))
            .unwrap_or_default();
        Error::new(
            ErrorKind::Input,
            format!(
                "{} is not as the Juju client writes it{line}",
                path.display()
            ),
        )
        .help("mend the file, or connect with `addresses`, `user` and `password_env`")
    })
}
