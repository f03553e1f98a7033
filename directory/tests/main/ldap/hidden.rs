//! The ways in which OpenLDAP answers with success and leaves people out.

use regrant_core::ErrorKind::Input;
use regrant_testcontainers::ldap::{BASE, Options, Server, group_dn, person_dn};
use regrant_testcontainers::staff::Staff;

use super::{group, people_in, server_with};
use crate::support::{assert_fails, many, people};

fn staff() -> Staff {
    Staff::default()
        .group("eng", ["ann", "group:sre"])
        .group("sre", ["bob"])
}

fn server_hiding(staff: &Staff, access: &str) -> Server {
    let options = Options {
        access: access.to_owned(),
        ldif: group(
            "posix",
            &["objectClass: posixGroup", "gidNumber: 1", "memberUid: bob"],
        ),
        ..Options::default()
    };
    Server::start_with(staff, &options).unwrap()
}

#[test]
fn a_misspelt_group_or_base_is_an_error() {
    let server = Server::start(&staff()).unwrap();
    let keys = server.keys();
    let expected = "`cn=egn,ou=groups,dc=example`: it does not exist";
    assert_fails(people_in(&keys, "egn"), Input, expected);
    assert_fails(people(&keys, "eng"), Input, "it is not a DN");
    assert_fails(
        people(&keys, "ou=groups,dc=example"),
        Input,
        "it is not a group",
    );
    assert_fails(people(&keys, &person_dn("ann")), Input, "it is not a group");
    let misspelt_base = format!("ldap: '{}', base: dc=exampel", server.url());
    assert_fails(
        people_in(&misspelt_base, "eng"),
        Input,
        "`dc=exampel` cannot be found",
    );
}

#[test]
fn members_that_an_acl_hides_are_an_error() {
    let sre = format!("dn.exact={:?}", group_dn("sre"));
    for (access, name, expected) in [
        (
            "attrs=member by * none".to_owned(),
            "eng",
            "the `member` of `cn=eng,",
        ),
        (
            "attrs=member by * search".to_owned(),
            "eng",
            "the `member` of `cn=eng,",
        ),
        (
            format!("{sre} attrs=member by * none"),
            "eng",
            "the `member` of `cn=sre,",
        ),
        (
            format!("{sre} attrs=objectClass by * search"),
            "eng",
            "the `objectClass` of",
        ),
        (format!("{sre} by * none"), "eng", "the member `cn=sre,"),
        (
            "attrs=memberUid by * none".to_owned(),
            "posix",
            "the `memberUid` of",
        ),
        ("attrs=uid by * search".to_owned(), "posix", "the `uid` of"),
        ("attrs=uid by * none".to_owned(), "eng", "has no `uid`"),
    ] {
        let server = server_hiding(&staff(), &format!("access to {access}"));
        assert_fails(people_in(&server.keys(), name), Input, expected);
    }
}

#[test]
fn one_hidden_person_among_many_is_an_error() {
    let staff = staff().group("all", many(300));
    let server = server_hiding(
        &staff,
        &format!("access to dn.exact={} by * none", person_dn("p0123")),
    );
    assert_fails(
        people_in(&server.keys(), "all"),
        Input,
        "`uid=p0123,ou=people,dc=example` is deleted, or hidden",
    );
}

/// OpenLDAP matches nobody by Active Directory's rule for chains, and sends no values for a range.
#[test]
fn nothing_depends_on_what_only_active_directory_understands() {
    let chain = format!("(memberOf:1.2.840.113556.1.4.1941:={})", group_dn("eng"));
    let options = Options {
        ldif: group(
            "chain",
            &[
                "objectClass: groupOfURLs",
                &format!("memberURL: ldap:///{BASE}??sub?{chain}"),
            ],
        ),
        database: "overlay dynlist\n\
                   dynlist-attrset groupOfURLs memberURL member+memberOf@groupOfNames*"
            .to_owned(),
        ..Options::default()
    };
    // This is more than Active Directory would send without a range.
    let staff = staff().group("large", many(1600));
    let server = Server::start_with(&staff, &options).unwrap();
    assert_eq!(people_in(&server.keys(), "eng").unwrap(), ["ann", "bob"]);
    assert_eq!(people_in(&server.keys(), "large").unwrap(), many(1600));
    assert_fails(
        people_in(&server.keys(), "chain"),
        Input,
        "is dynamic and lists nobody",
    );
}

#[test]
fn a_deleted_member_is_an_error_until_the_policy_says_otherwise() {
    let server = Server::start(&staff()).unwrap();
    server
        .modify(&format!("dn: {}\nchangetype: delete\n", person_dn("bob")))
        .unwrap();
    let keys = server.keys();
    assert_fails(
        people_in(&keys, "eng"),
        Input,
        "set `skip_missing_members: true`",
    );

    let skipping = format!("{keys}, skip_missing_members: true");
    assert_eq!(people_in(&skipping, "eng").unwrap(), ["ann"]);
    assert_fails(
        people_in(&skipping, "sre"),
        Input,
        "none of the members that it lists",
    );

    let ignoring = format!("{keys}, ignore_members: ['UID=Bob, ou=people, dc=example']");
    assert_eq!(people_in(&ignoring, "eng").unwrap(), ["ann"]);
    assert_eq!(people_in(&ignoring, "sre").unwrap(), [""; 0]);
}

#[test]
fn a_member_outside_the_base_is_read_by_dn_and_is_an_error_by_uid() {
    let server = server_hiding(&staff(), "");
    let keys = format!("ldap: '{}', base: 'ou=groups,{BASE}'", server.url());
    assert_eq!(people_in(&keys, "eng").unwrap(), ["ann", "bob"]);
    assert_fails(people_in(&keys, "posix"), Input, "outside `base`");
}

#[test]
fn a_member_on_another_server_is_an_error() {
    let ldif = "dn: ou=far,dc=example\nobjectClass: referral\nobjectClass: extensibleObject\n\
                ou: far\nref: ldap://far.invalid/ou=far,dc=example\n\n"
        .to_owned()
        + &group(
            "far",
            &[
                "objectClass: groupOfNames",
                "member: uid=fay,ou=far,dc=example",
            ],
        )
        + &group(
            "near",
            &["objectClass: posixGroup", "gidNumber: 1", "memberUid: ann"],
        )
        + &group(
            "both",
            &[
                "objectClass: posixGroup",
                "gidNumber: 2",
                "memberUid: ann",
                "memberUid: fay",
            ],
        );
    let server = server_with(&staff(), &ldif);
    let keys = format!("{}, skip_missing_members: true", server.keys());
    assert_fails(
        people_in(&keys, "far"),
        Input,
        "is on another server: result 10 (referral)",
    );
    assert_fails(
        people_in(&keys, "both"),
        Input,
        "the member `fay` is not on this server",
    );
    assert_eq!(people_in(&keys, "near").unwrap(), ["ann"]);
}
