//! People and groups as LDIF.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{BASE, PASSWORD, READER};
use crate::staff::{Staff, nested_group};

/// The time that stands for a lock that only an administrator can lift.
pub(super) const LOCKED: &str = "pwdAccountLockedTime: 000001010000Z\n";

/// The DN of the person of this name.
pub fn person_dn(name: &str) -> String {
    format!("uid={},ou=people,{BASE}", escaped(name))
}

/// The DN of the group of this name.
pub fn group_dn(name: &str) -> String {
    format!("cn={},ou=groups,{BASE}", escaped(name))
}

fn escaped(name: &str) -> String {
    let mut escaped = String::new();
    for character in name.chars() {
        if "\"#+,;<=>\\".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// In Base64, a value may hold anything.
pub(super) fn line(attribute: &str, value: &str) -> String {
    format!("{attribute}:: {}\n", STANDARD.encode(value))
}

pub(super) fn of(staff: &Staff) -> String {
    let mut ldif = format!(
        "dn: {BASE}\nobjectClass: domain\ndc: example\n\n\
         dn: ou=people,{BASE}\nobjectClass: organizationalUnit\nou: people\n\n\
         dn: ou=groups,{BASE}\nobjectClass: organizationalUnit\nou: groups\n\n\
         dn: {READER}\nobjectClass: organizationalRole\nobjectClass: simpleSecurityObject\n\
         cn: reader\nuserPassword: {PASSWORD}\n\n"
    );
    for name in &staff.people {
        ldif += &person(name);
        if staff.disabled.contains(name) {
            ldif += LOCKED;
        }
        ldif += "\n";
    }
    for (name, listed) in &staff.groups {
        ldif += &line("dn", &group_dn(name));
        ldif += "objectClass: groupOfNames\n";
        ldif += &line("cn", name);
        ldif += &members(listed);
        ldif += "\n";
    }
    ldif
}

pub(super) fn person(name: &str) -> String {
    let mut ldif = line("dn", &person_dn(name)) + "objectClass: inetOrgPerson\n";
    for attribute in ["uid", "cn", "sn"] {
        ldif += &line(attribute, name);
    }
    ldif
}

pub(super) fn members(members: &[impl AsRef<str>]) -> String {
    // A groupOfNames must have a member, so an empty one is given the empty DN.
    if members.is_empty() {
        return "member:\n".to_owned();
    }
    let mut ldif = String::new();
    for member in members {
        let dn = match nested_group(member.as_ref()) {
            Some(group) => group_dn(group),
            None => person_dn(member.as_ref()),
        };
        ldif += &line("member", &dn);
    }
    ldif
}
