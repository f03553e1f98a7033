//! The settings that a message can tell its reader to change.

/// Something that whoever runs regrant can set, and that advice refers to.
///
/// The libraries call each by its Rust name. A program whose users know it as a flag or a form
/// field gives its own words to [`Options::name_controls`](crate::Options::name_controls).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Control<'a> {
    /// Consent to the hazard of this name.
    Allow(&'a str),
    /// The limit on what a plan may take away.
    MaxRevokes,
    /// The choice of some of a policy's targets.
    Targets,
    /// Going on without the targets that fail.
    KeepGoing,
    /// Doing nothing but offboarding.
    OnlyOffboarded,
    /// How long a statement may wait for a lock.
    LockTimeout,
    /// How long a system may take over one answer.
    Timeout,
    /// The login whose authority a plan is judged for.
    ForLogin,
    /// Setting a password that cannot be compared.
    RotatePassword,
    /// The roles that an import adopts.
    ImportedRoles,
}

impl Control<'_> {
    /// What a Rust program calls it.
    pub fn rust_name(self) -> String {
        let name = match self {
            Self::Allow(hazard) => &format!("Consent::allow({hazard:?})"),
            Self::MaxRevokes => "Consent::max_revokes",
            Self::Targets => "Policy::only",
            Self::KeepGoing => "Options::keep_going",
            Self::OnlyOffboarded => "Options::only",
            Self::LockTimeout => "Options::lock_timeout",
            Self::Timeout => "Options::timeout",
            Self::ForLogin => "Options::for_logins",
            Self::RotatePassword => "Options::rotate_passwords",
            Self::ImportedRoles => "roles",
        };
        format!("`{name}`")
    }
}
