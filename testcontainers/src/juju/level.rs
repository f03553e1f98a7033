//! Access levels, under their Juju and JAAS names.

/// Declared from low to high, so that any two levels of one kind of object compare as they do on its ladder.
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
    pub fn name(self) -> &'static str {
        match self {
            Self::Login => "login",
            Self::AuditLogViewer => "audit_log_viewer",
            Self::Member => "member",
            Self::Assignee => "assignee",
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
            Self::Login | Self::AuditLogViewer | Self::Member | Self::Assignee => self.name(),
        }
    }
}
