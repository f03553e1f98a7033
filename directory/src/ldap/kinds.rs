//! Telling people from groups and from other entries, and who is disabled.

use std::time::SystemTime;

use jiff::Timestamp;
use regrant_core::Result;

use super::entry::Entry;
use crate::errors::input_error;
use crate::nesting::Person;

/// An attribute in which groups list their members.
pub(super) struct MemberAttribute {
    pub name: &'static str,
    /// The classes of group that use it.
    pub classes: &'static [&'static str],
}

pub(super) const MEMBER: MemberAttribute = MemberAttribute {
    name: "member",
    classes: &["groupOfNames", "group", "groupOfMembers", "groupOfEntries"],
};
pub(super) const UNIQUE_MEMBER: MemberAttribute = MemberAttribute {
    name: "uniqueMember",
    classes: &["groupOfUniqueNames"],
};
pub(super) const MEMBER_UID: MemberAttribute = MemberAttribute {
    name: "memberUid",
    classes: &["posixGroup"],
};
pub(super) const MEMBER_ATTRIBUTES: [MemberAttribute; 3] = [MEMBER, UNIQUE_MEMBER, MEMBER_UID];
pub(super) const DYNAMIC_GROUP: &str = "groupOfURLs";

const PERSON_CLASSES: &[&str] = &[
    "person",
    "organizationalPerson",
    "inetOrgPerson",
    "user",
    "account",
    "posixAccount",
];
/// Active Directory gives these the class `person` too.
const LOOKALIKE_CLASSES: &[&str] = &["computer", "contact"];
const THING_CLASSES: &[&str] = &[
    "applicationProcess",
    "device",
    "ipHost",
    "organization",
    "organizationalRole",
    "organizationalUnit",
];

/// The bit of `userAccountControl` that marks a disabled account.
const ACCOUNT_DISABLE: i64 = 2;
/// Active Directory counts time in steps of 100 nanoseconds from 1601.
const STEPS_PER_SECOND: i64 = 10_000_000;
const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;
const SECONDS_PER_DAY: i64 = 86_400;
/// How `pwdAccountLockedTime` starts when an administrator has locked the account for good.
const YEAR_ZERO: &[u8] = b"00000101";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Also an entry of an unknown class, so that it needs a name and is never dropped unnoticed.
    Person,
    Group,
    /// Clearly no person.
    Thing,
}

/// The attributes that are asked of every entry.
pub(super) fn attributes(name_attribute: &str) -> Vec<&str> {
    let mut attributes = vec![
        "objectClass",
        "objectSid",
        "primaryGroupID",
        "uid",
        "userAccountControl",
        "accountExpires",
        "pwdAccountLockedTime",
        "pwdFailureTime",
        "pwdEndTime",
        "shadowExpire",
        "nsAccountLock",
    ];
    attributes.extend(MEMBER_ATTRIBUTES.map(|attribute| attribute.name));
    if !attributes
        .iter()
        .any(|known| known.eq_ignore_ascii_case(name_attribute))
    {
        attributes.push(name_attribute);
    }
    attributes
}

pub(super) fn kind_of(entry: &Entry) -> Result<Kind> {
    if !entry.has("objectClass") {
        let message = format!("the `objectClass` of {} is hidden", entry.quoted());
        return Err(input_error(message).help("let the login read it"));
    }
    if entry.has_class("foreignSecurityPrincipal") {
        let message = format!(
            "{} stands for accounts that this directory does not hold",
            entry.quoted()
        );
        return Err(input_error(message)
            .help("list it in `ignore_members`, and read its people from their own domain"));
    }
    if entry.has_any_class(LOOKALIKE_CLASSES) {
        return Ok(Kind::Thing);
    }
    if entry.has_any_class(PERSON_CLASSES) {
        return Ok(Kind::Person);
    }
    let is_used = |attribute: &MemberAttribute| {
        entry.has(attribute.name) || entry.has_any_class(attribute.classes)
    };
    if entry.has_class(DYNAMIC_GROUP) || MEMBER_ATTRIBUTES.iter().any(is_used) {
        return Ok(Kind::Group);
    }
    if entry.has_any_class(THING_CLASSES) {
        return Ok(Kind::Thing);
    }
    Ok(Kind::Person)
}

/// Whether an administrator has turned the account off.
///
/// A lock-out after wrong passwords does not count. Anyone can cause one, and it would drop the
/// victim's logins and end their sessions.
pub(super) fn is_disabled(entry: &Entry, now: SystemTime) -> Result<bool> {
    let flags = entry.number("userAccountControl")?.unwrap_or(0);
    let mut locks = entry.values("nsAccountLock");
    Ok(flags & ACCOUNT_DISABLE != 0
        || has_expired(entry, now)?
        || is_locked_on_purpose(entry)
        || locks.any(|lock| lock.eq_ignore_ascii_case(b"true")))
}

/// A lock-out is stamped with the time of the last wrong password. Any other lock is an
/// administrator's.
fn is_locked_on_purpose(entry: &Entry) -> bool {
    entry.values("pwdAccountLockedTime").any(|lock| {
        let mut failures = entry.values("pwdFailureTime");
        lock.starts_with(YEAR_ZERO) || !failures.any(|failure| second(failure) >= second(lock))
    })
}

/// A time without its fraction and its zone, which sorts as text.
fn second(time: &[u8]) -> &[u8] {
    time.get(.."YYYYMMDDhhmmss".len()).unwrap_or(time)
}

/// Active Directory, the password policy and the shadow file each have their own attribute for it.
/// In the two that are numbers, 0 means never.
fn has_expired(entry: &Entry, now: SystemTime) -> Result<bool> {
    let now = Timestamp::try_from(now).unwrap_or_default();
    let mut ends = Vec::new();
    if let Some(steps @ 1..) = entry.number("accountExpires")? {
        ends.push(steps / STEPS_PER_SECOND - SECONDS_FROM_1601_TO_1970);
    }
    if let Some(days @ 1..) = entry.number("shadowExpire")? {
        ends.push(days.saturating_mul(SECONDS_PER_DAY));
    }
    let now_as_text = || now.strftime("%Y%m%d%H%M%S").to_string();
    let mut end_times = entry.values("pwdEndTime");
    Ok(ends.iter().any(|&end| end <= now.as_second())
        || end_times.any(|end| second(end) <= now_as_text().as_bytes()))
}

pub(super) fn person(entry: &Entry, name_attribute: &str) -> Result<Person> {
    let fault = match entry.texts(name_attribute)?[..] {
        [name] => return Person::new(name, entry.dn.text()),
        [] => format!("no `{name_attribute}` that the login may read"),
        ref names => format!("{} values of `{name_attribute}`", names.len()),
    };
    Err(input_error(format!("{} has {fault}", entry.quoted()))
        .help("give it one, or list it in `ignore_members`")
        .help("`name_attribute` chooses the attribute; Active Directory's is sAMAccountName"))
}
