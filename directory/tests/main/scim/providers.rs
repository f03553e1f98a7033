//! How providers page, and how they show members. These never ran on a real provider.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use regrant_core::ErrorKind::{Connection, Input};
use serde_json::{Value, json};

use super::stand_in::{MembersShown, Paging, Provider, ok, response, serve};
use crate::support::{assert_fails, many, members, people};

/// Its groups' members can only be found through lists, so a fault in paging would lose some.
fn hiding_members(count: usize) -> Provider {
    let mut provider = Provider::with_sales(&many(count));
    provider.members_shown = MembersShown::Never;
    provider.filters.push("groups.value");
    provider
}

#[test]
fn every_way_of_paging_gives_the_whole_list() {
    for paging in [Paging::Index, Paging::IndexWithoutTotal, Paging::Cursor] {
        for count in [1, 2, 9, 10, 11, 19, 20, 35] {
            let mut provider = hiding_members(count);
            provider.paging = paging;
            provider.page_size = 10;
            let found = members(&provider.serve(), &["Sales", "Empty"]).unwrap();
            assert_eq!(found, [many(count), vec![]], "{paging:?}");
        }
    }
}

#[test]
fn members_are_found_wherever_a_provider_shows_them() {
    for (members_shown, filter) in [
        (MembersShown::Always, "displayName"),
        (MembersShown::ById, "displayName"),
        (MembersShown::OnRequest, "displayName"),
        (MembersShown::Never, "groups.value"),
        (MembersShown::Never, "members.value"),
    ] {
        for ignores_other_filters in [false, true] {
            let mut provider = Provider::with_sales(&many(120));
            provider.paging = Paging::Cursor;
            provider.members_shown = members_shown;
            provider.filters = vec![filter];
            provider.ignores_other_filters = ignores_other_filters;
            let found = members(&provider.serve(), &["Empty", "Sales"]).unwrap();
            assert_eq!(found, [vec![], many(120)], "{members_shown:?}, {filter}");
        }
    }
}

#[test]
fn a_provider_that_shows_members_nowhere_is_an_error() {
    let mut provider = Provider::with_sales(&many(3));
    provider.members_shown = MembersShown::Never;
    for ignores_other_filters in [false, true] {
        provider.ignores_other_filters = ignores_other_filters;
        assert_fails(
            people(&provider.serve(), "Sales"),
            Input,
            "may not be empty",
        );
    }
}

#[test]
fn members_that_all_look_deleted_to_a_token_that_sees_no_user_are_an_error() {
    let mut provider = Provider::with_sales(&many(3));
    provider.users.clear();
    assert_fails(
        people(&provider.serve(), "Sales"),
        Input,
        "shows no user at all",
    );
}

#[test]
fn members_are_not_taken_as_deleted_if_nobody_is_found_by_id() {
    let provider = Provider::with_sales(&many(3));
    let keys = serve(move |request| {
        if request.path.starts_with("Users/") {
            return response(404, "", json!({ "status": "404" }));
        }
        provider.answer(request)
    });
    assert_fails(
        people(&keys, "Sales"),
        Connection,
        "does not find by their ids",
    );
}

#[test]
fn a_filter_that_is_refused_for_one_group_does_not_make_it_empty() {
    let provider = hiding_members(3);
    let keys = serve(move |request| {
        if request
            .query
            .get("filter")
            .is_some_and(|filter| filter.ends_with("\"empty\""))
        {
            return response(400, "", "{}");
        }
        provider.answer(request)
    });
    assert_fails(
        members(&keys, &["Sales", "Empty"]),
        Input,
        "`Empty`: the provider does not show",
    );
}

#[test]
fn a_provider_that_refuses_large_pages_is_asked_for_small_ones() {
    let provider = hiding_members(250);
    let keys = serve(move |request| {
        if request
            .query
            .get("count")
            .is_some_and(|count| count.len() > 3)
        {
            return response(400, "", "{}");
        }
        provider.answer(request)
    });
    assert_eq!(people(&keys, "Sales").unwrap(), many(250));
}

#[test]
fn a_list_that_shifts_is_read_again() {
    let mut provider = hiding_members(250);
    let mut has_shifted = false;
    let keys = serve(move |request| {
        // One leaves and one joins, so the total stays the same.
        if request.query.contains_key("startIndex") && !has_shifted {
            has_shifted = true;
            provider.users.remove(0);
            provider
                .users
                .push(json!({ "id": "id-p0000", "userName": "p0250" }));
        }
        provider.answer(request)
    });
    assert_eq!(people(&keys, "Sales").unwrap(), many(251)[1..]);
}

#[test]
fn pages_that_repeat_fall_short_or_never_end_are_errors() {
    let mut stuck = hiding_members(250);
    stuck.paging = Paging::Stuck;
    assert_fails(
        people(&stuck.serve(), "Sales"),
        Connection,
        "repeat, shift or fall short",
    );

    let group = json!({ "id": "1", "displayName": "Sales" });
    for page in [
        json!({ "totalResults": 5, "Resources": [] }),
        json!({ "totalResults": 2, "Resources": [group, group] }),
        json!({ "nextCursor": "same", "Resources": [] }),
    ] {
        let keys = serve(move |_| ok(&page));
        assert_fails(
            people(&keys, "Sales"),
            Connection,
            "repeat, shift or fall short",
        );
    }

    let mut pages = 0;
    let endless = serve(move |_| {
        pages += 1;
        ok(json!({ "nextCursor": pages.to_string(), "Resources": [] }))
    });
    assert_fails(people(&endless, "Sales"), Connection, "or 10000 pages");
}

#[test]
fn a_small_group_does_not_read_a_large_directory() {
    for (count, most_requests) in [(10, 12), (40, 45)] {
        let mut provider = Provider::with_sales(&many(count));
        let others = (0..10_000).map(|id| json!({ "id": id.to_string(), "userName": id }));
        provider.users.splice(0..0, others);
        let requests = Arc::new(AtomicUsize::new(0));
        let counter = requests.clone();
        let keys = serve(move |request| {
            counter.fetch_add(1, Ordering::Relaxed);
            provider.answer(request)
        });
        assert_eq!(people(&keys, "Sales").unwrap(), many(count));
        assert!(
            requests.load(Ordering::Relaxed) <= most_requests,
            "{requests:?}"
        );
    }
}

#[test]
fn a_user_and_a_group_may_share_an_id() {
    let mut provider = Provider::with_sales(&[]);
    provider.users = vec![
        json!({ "id": "1", "userName": "ann" }),
        json!({ "id": "2", "userName": "not-a-member" }),
        json!({ "id": "3", "userName": "bob" }),
    ];
    let nested = json!({ "value": 2, "$ref": "https://elsewhere.invalid/Groups/2" });
    provider.groups = vec![
        json!({ "id": "1", "displayName": "Sales", "members": [{ "value": "1" }, nested] }),
        json!({ "id": "2", "displayName": "Inside", "members": [{ "value": "3", "type": "USER" }] }),
    ];
    assert_eq!(people(&provider.serve(), "Sales").unwrap(), ["ann", "bob"]);
}

/// The people of a group that has these users.
fn read_users(users: &[Value], more_keys: &str) -> regrant_core::Result<Vec<String>> {
    let mut provider = Provider::with_sales(&many(users.len()));
    for (known, user) in provider.users.iter_mut().zip(users) {
        let id = known["id"].take();
        *known = user.clone();
        known["id"] = id;
    }
    people(&(provider.serve() + more_keys), "Sales")
}

#[test]
fn attributes_are_read_in_any_case_and_booleans_as_text_too() {
    let users = [
        json!({ "USERNAME": "ann", "Active": "True" }),
        json!({ "username": "bob", "active": null }),
        json!({ "userName": "cy", "active": "False" }),
        json!({ "ACTIVE": false }),
    ];
    assert_eq!(read_users(&users, "").unwrap(), ["ann", "bob"]);
}

#[test]
fn another_attribute_can_hold_the_name() {
    let user = [json!({
        "emails": [{ "value": "home@example.com" }, { "value": "ann@example.com", "primary": true }],
        "urn:example:2.0:User": { "employeeNumber": 1042 },
    })];
    assert_eq!(
        read_users(&user, ", name_attribute: emails").unwrap(),
        ["ann@example.com"]
    );
    let extension = ", name_attribute: 'urn:example:2.0:User:employeeNumber'";
    assert_eq!(read_users(&user, extension).unwrap(), ["1042"]);
}

#[test]
fn a_user_who_cannot_be_told_apart_is_an_error() {
    let named = |name: Value| json!({ "userName": name });
    for (users, expected) in [
        (vec![json!({})], "has no `userName`"),
        (vec![named(json!(["a", "b"]))], "or has several"),
        (vec![named(json!("a\nb"))], "blank or unprintable"),
        (
            vec![named(json!("ann")), named(json!("Ann"))],
            "are both called",
        ),
        (
            vec![json!({ "userName": "ann", "active": "no" })],
            "neither true nor false",
        ),
    ] {
        assert_fails(read_users(&users, ""), Input, expected);
    }
}
