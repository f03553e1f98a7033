//! The things that access is held on.

use std::fmt;

use super::Version;
use super::level::Level;

/// Something that a user can hold a level on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Object {
    /// The controller: `login` or `superuser`. In JAAS, `audit_log_viewer` or `superuser`.
    Controller,
    /// A cloud by name: `add-model` or `admin`.
    Cloud(String),
    /// A model as `owner/name`: `read`, `write` or `admin`.
    Model(String),
    /// An offer as `owner/model.name`: `read`, `consume` or `admin`.
    Offer(String),
    /// A JAAS group by name: `member`.
    Group(String),
    /// A JAAS role by name: `member`, which a tuple calls `assignee`.
    Role(String),
    /// A Juju controller behind JAAS, by name: `audit_log_viewer`, `add-model` or `admin`.
    BackingController(String),
}

impl Object {
    /// The cloud of this name.
    pub fn cloud(name: impl Into<String>) -> Self {
        Self::Cloud(name.into())
    }

    /// The model `owner/name`.
    pub fn model(path: impl Into<String>) -> Self {
        Self::Model(path.into())
    }

    /// The offer `owner/model.name`.
    pub fn offer(url: impl Into<String>) -> Self {
        Self::Offer(url.into())
    }

    /// The JAAS group of this name.
    pub fn group(name: impl Into<String>) -> Self {
        Self::Group(name.into())
    }

    /// The JAAS role of this name.
    pub fn role(name: impl Into<String>) -> Self {
        Self::Role(name.into())
    }

    /// The controller of this name behind JAAS.
    pub fn backing_controller(name: impl Into<String>) -> Self {
        Self::BackingController(name.into())
    }

    /// The word for its kind in Juju's messages.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Controller => "controller",
            Self::Cloud(_) => "cloud",
            Self::Model(_) => "model",
            Self::Offer(_) => "offer",
            Self::Group(_) => "group",
            Self::Role(_) => "role",
            Self::BackingController(_) => "backing controller",
        }
    }

    pub(super) fn name(&self) -> &str {
        match self {
            Self::Controller => "controller",
            Self::Cloud(name)
            | Self::Model(name)
            | Self::Offer(name)
            | Self::Group(name)
            | Self::Role(name)
            | Self::BackingController(name) => name,
        }
    }

    /// The owner in a model's `owner/name`, which is empty if there is no slash.
    pub(super) fn model_owner(&self) -> &str {
        self.name().split_once('/').unwrap_or_default().0
    }

    /// The name in a model's `owner/name`, which is empty if there is no slash.
    pub(super) fn model_name(&self) -> &str {
        self.name().split_once('/').unwrap_or_default().1
    }

    /// The model that hosts an offer.
    pub(super) fn hosting_model(&self) -> Option<Self> {
        let Self::Offer(url) = self else { return None };
        let dot = url.rfind('.')?;
        Some(Self::model(&url[..dot]))
    }

    /// The key under which a group or role holds grants. No user name has a colon, so the two
    /// cannot clash.
    pub(super) fn as_holder(&self) -> String {
        format!("{}:{}", self.kind(), self.name())
    }

    /// The group or role that a holder's key stands for, or `None` if it is a user's.
    pub(super) fn from_holder(holder: &str) -> Option<Self> {
        match holder.split_once(':')? {
            ("group", name) => Some(Self::group(name)),
            ("role", name) => Some(Self::role(name)),
            _ => None,
        }
    }

    /// Whether this holder may have a level on it. A role cannot be put in a group or a role.
    pub(super) fn admits(&self, holder: &str) -> bool {
        let has_members = matches!(self, Self::Group(_) | Self::Role(_));
        !(has_members && matches!(Self::from_holder(holder), Some(Self::Role(_))))
    }

    /// The levels that can be held on it, lowest first.
    pub(super) fn levels_ascending(&self, version: Version) -> &'static [Level] {
        match self {
            Self::Controller if version == Version::Jaas => {
                &[Level::AuditLogViewer, Level::Superuser]
            }
            Self::Controller => &[Level::Login, Level::Superuser],
            Self::Cloud(_) => &[Level::AddModel, Level::Admin],
            Self::Model(_) => &[Level::Read, Level::Write, Level::Admin],
            Self::Offer(_) => &[Level::Read, Level::Consume, Level::Admin],
            Self::Group(_) => &[Level::Member],
            Self::Role(_) => &[Level::Assignee],
            Self::BackingController(_) => &[Level::AuditLogViewer, Level::AddModel, Level::Admin],
        }
    }

    pub(super) fn level_named(&self, version: Version, name: &str) -> Option<Level> {
        self.levels_ascending(version)
            .iter()
            .copied()
            .find(|level| level.name() == name)
    }
}

impl fmt::Display for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Controller => formatter.write_str("the controller"),
            _ => write!(formatter, "{} {:?}", self.kind(), self.name()),
        }
    }
}
