//! A role's `settings` and `settings_in`, which `ALTER ROLE ... SET` stores.
//!
//! Each setting is an attribute of its role. One that ends in a dot says that the policy states all
//! the settings that start with it:
//!
//! | The policy | Attributes |
//! |---|---|
//! | `settings: { work_mem: 8MB }` | `settings.`, `settings.work_mem` |
//! | `settings_in: { shop: { work_mem: 8MB } }` | `settings_in.shop.`, `settings_in.shop.work_mem` |
//! | `settings_in: { '"v1.0"': {} }` | `settings_in."v1.0".` |

mod custom;
mod parameters;
mod policy;

pub(crate) use self::custom::{
    digest_custom_settings, hide_custom_settings, recognize_custom_settings,
};
pub(crate) use self::parameters::{
    is_on, is_secret_setting, loads_libraries, loads_nameless_library, parameter, setting_items,
    setting_value,
};
pub(crate) use self::policy::read;
use crate::names::{quoted_if_needed, split_first_part};

/// The policy's key for the settings that hold in every database.
pub(crate) const SETTINGS: &str = "settings";
/// The policy's key for those that hold in one.
pub(crate) const SETTINGS_IN: &str = "settings_in";

/// Which setting an attribute is.
pub(crate) struct SettingKey<'a> {
    /// `None` if it holds in every database.
    pub database: Option<String>,
    /// Empty for the attribute that stands for the whole list.
    pub parameter: &'a str,
}

impl<'a> SettingKey<'a> {
    pub fn new(database: Option<&str>, parameter: &'a str) -> Self {
        Self {
            database: database.map(str::to_owned),
            parameter,
        }
    }

    /// `None` if the attribute is no setting.
    pub fn parse(attribute: &'a str) -> Option<Self> {
        match attribute.split_once('.')? {
            (SETTINGS, parameter) => Some(Self::new(None, parameter)),
            (SETTINGS_IN, rest) => {
                let (database, parameter) = split_first_part(rest)?;
                Some(Self::new(Some(&database), parameter))
            }
            _ => None,
        }
    }

    /// The attribute's key.
    pub fn attribute(&self) -> String {
        self.list() + self.parameter
    }

    /// The key of the attribute that stands for the list that it is in.
    pub fn list(&self) -> String {
        match &self.database {
            Some(database) => format!("{SETTINGS_IN}.{}.", quoted_if_needed(database)),
            None => format!("{SETTINGS}."),
        }
    }

    /// The policy's key that it stands under.
    pub fn policy_key(&self) -> &'static str {
        match self.database {
            Some(_) => SETTINGS_IN,
            None => SETTINGS,
        }
    }
}

/// Whether the attribute is a setting, for one database or for all.
pub(crate) fn is_setting(attribute: &str) -> bool {
    SettingKey::parse(attribute).is_some()
}
