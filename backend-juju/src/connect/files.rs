//! The Juju client's own files, `controllers.yaml`, `accounts.yaml` and a jar of cookies.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use regrant_core::backend::did_you_mean;
use regrant_core::{Environment, Error, ErrorKind, Result};
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::cookies::Macaroons;

/// The layout that both files share: an entry for each controller, by its name.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct ClientFile<T> {
    controllers: Option<BTreeMap<String, T>>,
    current_controller: Option<String>,
}

/// An entry of `controllers.yaml`.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct StoredController {
    /// The entry's key.
    #[serde(skip)]
    pub name: String,
    pub uuid: Option<String>,
    pub api_endpoints: Option<Vec<String>>,
    pub ca_cert: Option<String>,
    pub public_hostname: Option<String>,
    /// Whether it is JAAS, where people log in through an identity provider.
    #[serde(default)]
    pub oidc_login: bool,
    /// Present if the client reaches the controller through a Kubernetes tunnel.
    pub proxy_config: Option<IgnoredAny>,
}

impl StoredController {
    /// The host name in its public certificate, if it has one.
    pub fn public_name(&self) -> Option<&str> {
        let host = self.public_hostname.as_deref()?.split(':').next()?;
        (!host.is_empty()).then_some(host)
    }
}

/// An entry of `accounts.yaml`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct StoredAccount {
    pub user: Option<String>,
    /// Only `juju bootstrap` leaves one.
    pub password: Option<SecretString>,
    /// What `juju login` leaves for JAAS.
    pub access_token: Option<SecretString>,
}

/// The folder with the client's files.
pub(super) struct ClientFiles {
    folder: PathBuf,
    environment: Environment,
}

impl ClientFiles {
    /// Looks where the client would, and gives `None` if there is no `controllers.yaml`.
    pub fn locate(environment: &Environment) -> Option<Self> {
        let folder = if let Some(juju_data) = environment.get("JUJU_DATA") {
            PathBuf::from(juju_data)
        } else if let Some(data_home) = environment.get("XDG_DATA_HOME") {
            Path::new(data_home).join("juju")
        } else {
            environment.home()?.join(".local/share").join("juju")
        };
        let files = Self {
            folder,
            environment: environment.clone(),
        };
        if files.is_missing(&files.controllers_path()) {
            None
        } else {
            Some(files)
        }
    }

    pub fn controllers_path(&self) -> PathBuf {
        self.folder.join("controllers.yaml")
    }

    /// The controller called `name`, or without a name the current one.
    pub fn controller(&self, name: Option<&str>) -> Result<StoredController> {
        let path = self.controllers_path();
        let file: ClientFile<StoredController> = read_file(&path, &self.environment)?;
        let name = name.or(file.current_controller.as_deref()).unwrap_or("");
        if name.is_empty() {
            let message = format!("{} has no current controller", path.display());
            return Err(Error::new(ErrorKind::Input, message)
                .help("name one with `controller`, or run `juju switch`"));
        }

        let mut controllers = file.controllers.unwrap_or_default();
        let Some(mut controller) = controllers.remove(name) else {
            let message = format!("there is no controller `{name}` in {}", path.display());
            let help = did_you_mean(name, controllers.keys())
                .unwrap_or("`juju controllers` lists them".to_owned());
            return Err(Error::new(ErrorKind::Input, message).help(help));
        };
        controller.name = name.to_owned();
        Ok(controller)
    }

    /// The account that the client uses on a controller. It is empty if there is none.
    pub fn account(&self, controller: &str) -> Result<StoredAccount> {
        let path = self.folder.join("accounts.yaml");
        if self.is_missing(&path) {
            return Ok(StoredAccount::default());
        }
        let file: ClientFile<StoredAccount> = read_file(&path, &self.environment)?;
        let mut accounts = file.controllers.unwrap_or_default();
        Ok(accounts.remove(controller).unwrap_or_default())
    }

    /// The macaroons with which the client would log in to a controller.
    pub fn macaroons(&self, controller: &StoredController) -> Result<Macaroons> {
        let path = self
            .folder
            .join(format!("cookies/{}.json", controller.name));
        match controller.public_name().or(controller.uuid.as_deref()) {
            Some(domain) if !self.is_missing(&path) => {
                Macaroons::read(&path, domain, &self.environment)
            }
            _ => Ok(Macaroons::default()),
        }
    }

    /// A file in a folder that may not be entered is not missing, and reading it says what is
    /// wrong.
    fn is_missing(&self, path: &Path) -> bool {
        let info = self.environment.file_info(path);
        info.is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound)
    }
}

fn read_file<T: DeserializeOwned>(path: &Path, environment: &Environment) -> Result<ClientFile<T>> {
    let error = match serde_saphyr::from_str(&environment.read_file(path)?) {
        Ok(file) => return Ok(file),
        Err(error) => error,
    };
    // The parser's error quotes the file, which may hold passwords. Only its line number is kept.
    let mut message = format!("{} is not as the Juju client writes it", path.display());
    if let Some(location) = error.location() {
        message += &format!(" at line {}", location.line());
    }
    Err(Error::new(ErrorKind::Input, message)
        .help("mend the file, or connect with `addresses`, `user` and `password_env`"))
}
