//! The kinds of group and of member that OpenLDAP has.

use regrant_core::ErrorKind::{Connection, Input};
use regrant_testcontainers::ldap::{BASE, Options, PASSWORD, READER, Server, group_dn, person_dn};
use regrant_testcontainers::staff::Staff;

use super::{group, people_in, server_with};
use crate::support::{assert_fails, many, members, people};

/// As much of Active Directory's and 389 Directory Server's schemas as the tests need.
const FOREIGN_SCHEMA: &str = "
attributetype ( 1.1.1.1 NAME 'objectSid' SUP name )
attributetype ( 1.1.1.2 NAME 'primaryGroupID' SUP name )
attributetype ( 1.1.1.3 NAME 'nsAccountLock' SUP name )
objectclass ( 1.1.2.1 NAME 'group' STRUCTURAL MUST cn MAY ( member $ objectSid ) )
";

fn account(dn: &str, lines: &str) -> String {
    format!(
        "dn: {dn}\nobjectClass: inetOrgPerson\nobjectClass: extensibleObject\nsn: x\n{lines}\n\n"
    )
}

fn posix_group(name: &str, uids: &[impl AsRef<str>]) -> String {
    let mut lines = "objectClass: posixGroup\ngidNumber: 1".to_owned();
    for uid in uids {
        lines += &format!("\nmemberUid: {}", uid.as_ref());
    }
    group(name, &[&lines])
}

#[test]
fn nested_groups_and_cycles_are_followed_and_changes_show() {
    let staff = Staff::default()
        .group("eng", ["ann", "cy", "group:sre"])
        .group("sre", ["bob", "ann", "group:eng", "group:sre"])
        .group("odd, (name)*", ["Lee, Zoë (*)"])
        .group("empty", [""; 0])
        .disabled(["cy"])
        .people(["dee"]);
    let server = Server::start(&staff).unwrap();
    let groups = ["sre", "empty", "odd, (name)*", "eng", "sre"].map(group_dn);
    let both = vec!["ann", "bob"];
    let expected = [
        both.clone(),
        vec![],
        vec!["Lee, Zoë (*)"],
        both.clone(),
        both.clone(),
    ];
    assert_eq!(members(&server.keys(), &groups).unwrap(), expected);
    assert_eq!(
        people(&server.keys(), "CN=Eng , OU=Groups,DC=Example").unwrap(),
        both
    );

    server.add_person("eve").unwrap();
    server.set_members("sre", &["eve"]).unwrap();
    server.disable("ann").unwrap();
    assert_eq!(people_in(&server.keys(), "eng").unwrap(), ["eve"]);
}

#[test]
fn groups_of_1200_are_whole_with_or_without_the_size_limit() {
    let everybody = many(1200);
    let staff = Staff::default().group("all", &everybody);
    for pages_past_size_limit in [true, false] {
        let options = Options {
            ldif: posix_group("posix", &everybody),
            pages_past_size_limit,
            ..Options::default()
        };
        let server = Server::start_with(&staff, &options).unwrap();
        assert_eq!(people_in(&server.keys(), "all").unwrap(), everybody);
        assert_eq!(people_in(&server.keys(), "posix").unwrap(), everybody);
    }
}

#[test]
fn a_search_that_the_size_limit_cuts_short_is_an_error() {
    let mut ldif = group(
        "users",
        &["objectClass: group", "objectSid: S-1-5-21-1-513"],
    );
    for name in many(1200) {
        ldif += &account(
            &person_dn(&name),
            &format!("cn: x\nuid: {name}\nprimaryGroupID: 513"),
        );
    }
    let mut options = Options {
        ldif,
        schema: FOREIGN_SCHEMA.to_owned(),
        ..Options::default()
    };
    let server = Server::start_with(&Staff::default(), &options).unwrap();
    assert_eq!(people_in(&server.keys(), "users").unwrap(), many(1200));

    options.pages_past_size_limit = false;
    let server = Server::start_with(&Staff::default(), &options).unwrap();
    assert_fails(
        people_in(&server.keys(), "users"),
        Connection,
        "result 4 (size limit exceeded)",
    );
}

#[test]
fn unique_names_uids_and_aliases_lead_to_people() {
    let unique = [
        "objectClass: groupOfUniqueNames",
        "uniqueMember: UID=Ann, ou=people,dc=example#'0101'B",
        "uniqueMember: cn=posix,ou=groups,dc=example",
        "uniqueMember: uid=link,dc=example",
        "uniqueMember: cn=reader,dc=example",
    ];
    let ldif = group("unique", &unique)
        + &posix_group("posix", &["BOB", "ann", "cy"])
        + &posix_group("nobody", &[""; 0])
        + &posix_group("wildcard", &["*"])
        + "dn: uid=link,dc=example\nobjectClass: alias\nobjectClass: extensibleObject\nuid: link\n\
           aliasedObjectName: uid=dee,ou=people,dc=example\n";
    let staff = Staff::default()
        .people(["ann", "bob", "dee", "eve"])
        .disabled(["cy"]);
    let server = server_with(&staff, &ldif);
    let keys = server.keys();
    assert_eq!(people_in(&keys, "unique").unwrap(), ["ann", "bob", "dee"]);
    assert_eq!(people_in(&keys, "nobody").unwrap(), [""; 0]);
    assert_fails(
        people_in(&keys, "wildcard"),
        Input,
        "the member `*` is deleted",
    );
}

#[test]
fn an_administrators_lock_takes_someone_out_and_wrong_passwords_do_not() {
    let person = |uid: &str, lines: &[&str]| {
        let lines = format!("cn: x\nuid: {uid}\n{}", lines.join("\n"));
        account(&person_dn(uid), &lines)
    };
    let lock_out = format!(
        "dn: cn=lock,{BASE}\nobjectClass: device\nobjectClass: pwdPolicy\ncn: lock\n\
         pwdAttribute: userPassword\npwdLockout: TRUE\npwdMaxFailure: 1\n\n"
    );
    let locked = "pwdAccountLockedTime: 20260301120000Z";
    let options = Options {
        database: format!("ppolicy_default cn=lock,{BASE}"),
        ldif: lock_out
            + &person("ann", &[&format!("userPassword: {PASSWORD}")])
            + &person("bob", &["nsAccountLock: TRUE"])
            + &person("cy", &["nsAccountLock: false"])
            + &person("dee", &[locked])
            + &person("eve", &[locked, "pwdFailureTime: 20260228090000.000001Z"])
            + &posix_group("eng", &["ann", "bob", "cy", "dee", "eve"]),
        schema: FOREIGN_SCHEMA.to_owned(),
        ..Options::default()
    };
    let server = Server::start_with(&Staff::default(), &options).unwrap();
    let as_ann = server.keys().replace(READER, &person_dn("ann"));
    people_in(&as_ann, "eng").unwrap();
    let wrong = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&wrong, "wrong").unwrap();
    let guess = format!(
        "ldap: {:?}, base: {BASE:?}, bind_dn: {:?}, password_file: {:?}",
        server.url(),
        person_dn("ann"),
        wrong.path()
    );
    people_in(&guess, "eng").unwrap_err();
    // Her own password no longer works.
    people_in(&as_ann, "eng").unwrap_err();

    assert_eq!(people_in(&server.keys(), "eng").unwrap(), ["ann", "cy"]);
}

#[test]
fn an_account_that_has_expired_is_left_out() {
    let people = [
        ("ann", "pwdEndTime: 20200101000000Z"),
        ("bob", "pwdEndTime: 21300101000000Z"),
        ("cy", "shadowExpire: 1"),
        ("dee", "shadowExpire: 99999"),
        ("eve", "shadowExpire: -1"),
    ];
    let mut ldif = posix_group("eng", &people.map(|(uid, _)| uid));
    for (uid, line) in people {
        ldif += &account(&person_dn(uid), &format!("cn: x\nuid: {uid}\n{line}"));
    }
    let server = server_with(&Staff::default(), &ldif);
    let found = people_in(&server.keys(), "eng").unwrap();
    assert_eq!(found, ["bob", "dee", "eve"]);
}

#[test]
fn a_name_that_is_absent_doubled_or_shared_is_an_error() {
    let list = |name: &str, dn: &str| {
        let ann = format!("member: {}", person_dn("ann"));
        group(
            name,
            &["objectClass: groupOfNames", &ann, &format!("member: {dn}")],
        )
    };
    let ldif = account("cn=none,dc=example", "cn: none")
        + &account("cn=two,dc=example", "cn: two\nuid: a\nuid: b")
        + &account("cn=twin,dc=example", "cn: twin\nuid: Ann")
        + &list("none", "cn=none,dc=example")
        + &list("two", "cn=two,dc=example")
        + &list("twin", "cn=twin,dc=example")
        + &posix_group("posix", &["ann"]);
    let server = server_with(&Staff::default().people(["ann"]), &ldif);
    let keys = server.keys();
    assert_fails(
        people_in(&keys, "none"),
        Input,
        "`cn=none,dc=example` has no `uid`",
    );
    assert_fails(people_in(&keys, "two"), Input, "has 2 values of `uid`");
    assert_fails(people_in(&keys, "twin"), Input, "are both called");
    assert_fails(people_in(&keys, "posix"), Input, "both have the uid `ann`");
    let by_cn = format!("{keys}, name_attribute: CN");
    assert_eq!(people_in(&by_cn, "twin").unwrap(), ["ann", "twin"]);
}

#[test]
fn a_dynamic_group_counts_only_if_the_server_expands_it() {
    let url = "memberURL: ldap:///ou=people,dc=example??one?(uid=a*)";
    let mut options = Options {
        ldif: group("dynamic", &["objectClass: groupOfURLs", url]),
        ..Options::default()
    };
    let staff = Staff::default()
        .people(["al", "ann"])
        .group("eng", ["bob", "group:dynamic"]);
    let server = Server::start_with(&staff, &options).unwrap();
    assert_fails(
        people_in(&server.keys(), "eng"),
        Input,
        "may not have expanded it",
    );

    options.database = "overlay dynlist\ndynlist-attrset groupOfURLs memberURL member".to_owned();
    let server = Server::start_with(&staff, &options).unwrap();
    assert_eq!(
        people_in(&server.keys(), "eng").unwrap(),
        ["al", "ann", "bob"]
    );
}
