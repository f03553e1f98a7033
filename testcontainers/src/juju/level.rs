//! Access levels, under their Juju and JAAS names.

/// A level of access. They are declared from low to high, so that any two levels of one kind of
/// object compare as they do in Juju.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Login,
    AuditLogViewer,
    Member,
    Assignee,
    Read,
    AddModel,
    Consume,
    Write,
    Admin,
    Superuser,
}

impl Level {
    /// The name in Juju's API. Those who are in a role are called its members, as for a group.
    pub fn name(self) -> &'static str {
        match self {
            Self::Login => "login",
            Self::AuditLogViewer => "audit_log_viewer",
            Self::Member | Self::Assignee => "member",
            Self::Read => "read",
            Self::AddModel => "add-model",
            Self::Consume => "consume",
            Self::Write => "write",
            Self::Admin => "admin",
            Self::Superuser => "superuser",
        }
    }

    /// The name in a JAAS tuple.
    pub fn relation(self) -> &'static str {
        match self {
            Self::Read => "reader",
            Self::AddModel => "can_addmodel",
            Self::Consume => "consumer",
            Self::Write => "writer",
            Self::Admin | Self::Superuser => "administrator",
            Self::Assignee => "assignee",
            Self::Login | Self::AuditLogViewer | Self::Member => self.name(),
        }
    }
}

/// A level's name, or the empty string with which Juju reports no access.
pub(super) fn name_or_empty(level: Option<Level>) -> &'static str {
    match level {
        Some(level) => level.name(),
        None => "",
    }
}
