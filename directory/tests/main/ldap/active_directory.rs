//! What only Active Directory does. These run on a stand-in, and never ran on the real thing.

use std::time::{Duration, SystemTime};

use regrant_core::ErrorKind::{Connection, Input};

use super::stand_in::{Domain, Fault, Object};
use crate::support::{assert_fails, many, members_with, options, people};

const GROUP: &str = "CN=Eng,OU=Groups,DC=ad,DC=test";
const USER_CLASSES: &[&str] = &["top", "person", "organizationalPerson", "user"];

fn dn(name: &str) -> String {
    format!("CN={name},OU=Staff,DC=ad,DC=test")
}

fn user_at(dn: &str, name: &str) -> Object {
    Object::new(dn, USER_CLASSES)
        .with("sAMAccountName", &[name])
        .with("userAccountControl", &["512"])
        .with("accountExpires", &["9223372036854775807"])
        .with("primaryGroupID", &["513"])
}

fn user(name: &str) -> Object {
    user_at(&dn(name), name)
}

/// A domain of `objects`, and of a group with the SID S-1-5-21-`relative_id` that lists `members`.
fn domain(relative_id: u32, members: &[impl AsRef<str>], mut objects: Vec<Object>) -> Domain {
    let sid = [
        &[1, 2, 0, 0, 0, 0, 0, 5, 21, 0, 0, 0],
        &relative_id.to_le_bytes()[..],
    ]
    .concat();
    let members: Vec<String> = members.iter().map(|name| dn(name.as_ref())).collect();
    let group = Object::new(GROUP, &["top", "group"]).with("sAMAccountName", &["Eng"]);
    objects.push(group.with("objectSid", &[sid]).with("member", &members));
    objects.push(Object::new(
        "OU=Staff,DC=ad,DC=test",
        &["organizationalUnit"],
    ));
    Domain {
        objects,
        fault: None,
    }
}

fn users(count: usize) -> Vec<Object> {
    many(count).iter().map(|name| user(name)).collect()
}

#[test]
fn members_are_read_range_by_range() {
    for count in [1500, 1501, 2999, 3000] {
        let domain = domain(1100, &many(count), users(count));
        assert_eq!(people(&domain.serve(), GROUP).unwrap(), many(count));
    }
}

#[test]
fn ranges_that_shift_or_stop_are_an_error() {
    let mut domain = domain(1100, &many(1600), Vec::new());
    for fault in [Fault::MemberLeaves, Fault::RangesStop] {
        domain.fault = Some(fault);
        assert_fails(
            people(&domain.serve(), GROUP),
            Connection,
            "do not fit together",
        );
    }
}

#[test]
fn a_primary_group_has_the_accounts_of_its_own_domain() {
    let objects = vec![
        user("ann"),
        user("bob").with("primaryGroupID", &["1100"]),
        user("cy").with("primaryGroupID", &["1100"]),
        user_at("CN=dee,CN=Users,DC=ad,DC=test", "dee"),
        user_at("CN=eve,DC=child,DC=ad,DC=test", "eve"),
        user("off").with("userAccountControl", &["514"]),
    ];
    let domain = domain(513, &["bob"], objects);
    assert_eq!(
        people(&domain.serve(), GROUP).unwrap(),
        ["ann", "bob", "dee"]
    );
}

#[test]
fn disabled_and_expired_accounts_computers_and_contacts_are_left_out() {
    // The test's clock stands at 1,800,000,000 seconds since 1970.
    let objects = vec![
        user("never").with("accountExpires", &["0"]),
        user("later").with("accountExpires", &["134444736010000000"]),
        user("expired").with("accountExpires", &["134444735990000000"]),
        user("disabled").with("userAccountControl", &["66050"]),
        user("locked").with("lockoutTime", &["134444735990000000"]),
        user("pc$").with("objectClass", &["person", "user", "computer"]),
        Object::new(&dn("card"), &["person", "contact"]),
    ];
    let names = [
        "never", "later", "expired", "disabled", "locked", "pc$", "card",
    ];
    let mut options = options();
    options.now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000);
    let found = members_with(&domain(1100, &names, objects).serve(), &[GROUP], &options);
    assert_eq!(found.unwrap(), [["later", "locked", "never"]]);
}

#[test]
fn a_foreign_principal_is_an_error_unless_it_is_ignored() {
    let foreign = Object::new(&dn("S-1-5-11"), &["top", "foreignSecurityPrincipal"]);
    let domain = domain(1100, &["ann", "S-1-5-11"], vec![user("ann"), foreign]);
    assert_fails(
        people(&domain.serve(), GROUP),
        Input,
        "this directory does not hold",
    );
    let keys = format!("{}, ignore_members: '{}'", domain.serve(), dn("S-1-5-11"));
    assert_eq!(people(&keys, GROUP).unwrap(), ["ann"]);
}

#[test]
fn a_group_is_empty_only_if_nobody_says_that_they_are_in_it() {
    let empty = domain(1100, &[""; 0], vec![user("ann")]);
    assert_eq!(people(&empty.serve(), GROUP).unwrap(), [""; 0]);
    let hidden = domain(1100, &[""; 0], vec![user("ann").with("memberOf", &[GROUP])]);
    assert_fails(
        people(&hidden.serve(), GROUP),
        Input,
        "is hidden from the login",
    );
}

#[test]
fn faulty_paging_and_malformed_answers_are_errors() {
    let mut domain = domain(513, &[""; 0], users(500));
    for (fault, expected) in [
        (Fault::PagesForEver, "or 10000 pages"),
        (Fault::PagesRepeat, "twice"),
        (Fault::MalformedEntry, "sent a malformed answer"),
        (Fault::MalformedResult, "sent a malformed answer"),
    ] {
        domain.fault = Some(fault);
        assert_fails(people(&domain.serve(), GROUP), Connection, expected);
    }
}
