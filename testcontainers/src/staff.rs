//! The people and groups that an [LDAP](crate::ldap) or [SCIM](crate::scim) server starts with.

use std::collections::{BTreeMap, BTreeSet};

/// People and groups. A member is a person's name, or `group:` and a group's name.
///
/// ```
/// use regrant_testcontainers::staff::Staff;
///
/// let staff = Staff::default()
///     .group("sre", ["bob"])
///     .group("eng", ["ann", "cy", "group:sre"])
///     .disabled(["cy"])
///     .people(["dee"]);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Staff {
    pub(crate) people: BTreeSet<String>,
    pub(crate) disabled: BTreeSet<String>,
    pub(crate) groups: BTreeMap<String, Vec<String>>,
}

impl Staff {
    /// Adds a group, and the people in it.
    pub fn group(mut self, name: &str, members: impl IntoIterator<Item: Into<String>>) -> Self {
        let members: Vec<String> = members.into_iter().map(Into::into).collect();
        for member in &members {
            if nested_group(member).is_none() {
                self.people.insert(member.clone());
            }
        }
        self.groups.insert(name.to_owned(), members);
        self
    }

    /// Adds people who need not be in any group.
    pub fn people(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.people.extend(names.into_iter().map(Into::into));
        self
    }

    /// Disables these people's accounts. They stay in their groups.
    pub fn disabled(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.disabled.extend(names.into_iter().map(Into::into));
        self.people.extend(self.disabled.iter().cloned());
        self
    }
}

/// The group that `member` names, if it names one.
pub(crate) fn nested_group(member: &str) -> Option<&str> {
    member.strip_prefix("group:")
}
