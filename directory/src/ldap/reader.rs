//! Working out what one entry is: a person, a group, or neither.

use std::time::SystemTime;

use regrant_core::Result;

use super::connection::Connection;
use super::dn::{Dn, Reference};
use super::entry::Entry;
use super::groups;
use super::kinds::{self, Kind, MEMBER};
use super::primary_groups::{self, GROUP_CLASS, GroupId};
use super::search::ANY_ENTRY;
use crate::errors::{input_error, quoted};
use crate::nesting::Member;

/// Why an entry is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    WantedGroup,
    Member,
}

/// What reading one entry gave.
pub(super) enum Read {
    Done(Member<Reference>),
    Group(Group),
}

/// A group, before the accounts whose primary group it is are known.
pub(super) struct Group {
    pub dn: Dn,
    pub members: Vec<Reference>,
    pub id: Option<GroupId>,
    /// Whether it lists nobody, on a server where that may be because the list is hidden.
    is_suspect: bool,
}

pub(super) struct Reader<'a> {
    pub connection: &'a Connection<'a>,
    /// What is asked of every entry.
    pub attributes: Vec<&'a str>,
    pub now: SystemTime,
}

impl Reader<'_> {
    pub async fn read(&self, dn: &Dn, role: Role) -> Result<Read> {
        let Some(entry) = self
            .connection
            .entry(dn, ANY_ENTRY, &self.attributes)
            .await?
        else {
            if role == Role::WantedGroup {
                return Err(
                    input_error("it does not exist, or is hidden from the login")
                        .help("check its spelling, and that the login may read it"),
                );
            }
            return Ok(Read::Done(self.missing(&Reference::Dn(dn.clone()))?));
        };
        if kinds::kind_of(&entry)? == Kind::Group {
            let members = groups::listed_members(self.connection, &entry).await?;
            return Ok(Read::Group(Group {
                dn: dn.clone(),
                id: GroupId::of(&entry)?,
                is_suspect: members.is_empty() && entry.has_class(GROUP_CLASS),
                members,
            }));
        }
        if role == Role::WantedGroup {
            let classes = quoted(&entry.texts("objectClass")?.join(", "));
            return Err(
                input_error(format!("it is not a group, but of the class {classes}"))
                    .help("name an entry that lists a `member`, a `uniqueMember` or a `memberUid`"),
            );
        }
        Ok(Read::Done(self.account(&entry)?))
    }

    /// `entries` are all that `member` could stand for.
    pub fn one_account(&self, member: &Reference, entries: &[&Entry]) -> Result<Member<Reference>> {
        match entries {
            [] => self.missing(member),
            [entry] => self.account(entry),
            [one, other, ..] => {
                let message = format!(
                    "{} and {} both have the uid {}",
                    one.quoted(),
                    other.quoted(),
                    member.quoted()
                );
                Err(input_error(message).help("rename one, or choose a `base` that has only one"))
            }
        }
    }

    fn account(&self, entry: &Entry) -> Result<Member<Reference>> {
        match kinds::kind_of(entry)? {
            Kind::Thing => Ok(Member::LeftOut),
            Kind::Person if kinds::is_disabled(entry, self.now)? => Ok(Member::LeftOut),
            Kind::Person => {
                let name_attribute = &self.connection.settings.name_attribute;
                Ok(Member::Person(kinds::person(entry, name_attribute)?))
            }
            Kind::Group => {
                let message = format!("{} is listed as an account, but is a group", entry.quoted());
                Err(input_error(message).help("correct it in the directory"))
            }
        }
    }

    /// A server gives the same answer for a deleted entry and for a hidden one, on purpose.
    pub fn missing(&self, member: &Reference) -> Result<Member<Reference>> {
        if self.connection.settings.skips_missing_members {
            return Ok(Member::Missing);
        }
        let causes = match member {
            Reference::Dn(_) => "deleted, or hidden from the login",
            Reference::Uid(_) => "deleted, outside `base`, or hidden from the login",
        };
        Err(input_error(format!("the member {} is {causes}", member.quoted()))
            .help("let the login read it, take it out of the group, or list it in `ignore_members`")
            .help("if the login can read everybody, set `skip_missing_members: true`"))
    }

    pub async fn check_is_not_hidden(&self, group: &Group) -> Result<()> {
        if group.is_suspect && primary_groups::has_back_links(self.connection, &group.dn).await? {
            return Err(groups::hidden(&group.dn, MEMBER.name));
        }
        Ok(())
    }
}
