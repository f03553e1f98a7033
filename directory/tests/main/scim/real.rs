//! PyPI's scim2-server. It takes seconds to start, so each test checks several things.

use regrant_core::ErrorKind::{Connection, Input};
use regrant_testcontainers::proxy::{Fault, Proxy};
use regrant_testcontainers::scim::Server;
use regrant_testcontainers::staff::Staff;
use serde_json::json;

use crate::support::{assert_fails, impatient, many, members, members_with, people};

#[test]
fn a_group_of_1200_is_whole_and_takes_few_requests() {
    let mut listed = many(1200);
    listed.extend(["off", "gone", "group:inner"].map(str::to_owned));
    let mut staff = Staff::default()
        .group("All", listed)
        .group("inner", ["zed"])
        .disabled(["off"]);
    let teams = many(30);
    for team in &teams {
        staff = staff.group(team, [team]);
    }
    let server = Server::start(&staff).unwrap();
    server.delete("gone").unwrap();
    let proxy = Proxy::start(server.port()).unwrap();
    let url = format!("http://127.0.0.1:{}/v2", proxy.port());
    let keys = server.keys().replace(&server.url(), &url);

    let mut expected = many(1200);
    expected.push("zed".to_owned());
    assert_eq!(people(&keys, "All").unwrap(), expected);
    assert!(proxy.requests() < 20, "{} requests", proxy.requests());

    let expected: Vec<_> = teams.iter().map(|team| vec![team.clone()]).collect();
    assert_eq!(members(&keys, &teams).unwrap(), expected);
}

#[test]
fn groups_nest_change_and_are_found_by_exactly_one_name() {
    let odd_name = "R&D \"x\" or id pr \\ 100%+é";
    let staff = Staff::default()
        .group("Sales", ["ann", "cy", "group:Inside"])
        .group("Inside", ["bob", "group:Sales"])
        .group(odd_name, ["dee"])
        .group("Empty", [""; 0])
        .disabled(["cy"]);
    let mut server = Server::start(&staff).unwrap();
    let keys = server.keys();
    let found = members(&keys, &["inside", "Empty", odd_name, "Sales"]).unwrap();
    assert_eq!(
        found,
        [vec!["ann", "bob"], vec![], vec!["dee"], vec!["ann", "bob"]]
    );
    assert_eq!(people(&keys, "Empty").unwrap(), [""; 0]);
    assert_fails(
        people(&keys, "Sale"),
        Input,
        "`Sale`: no group has that `displayName`",
    );

    server.add_person("eve").unwrap();
    server.set_members("Inside", &["eve"]).unwrap();
    server.delete("ann").unwrap();
    server.delete("dee").unwrap();
    assert_eq!(people(&keys, "Sales").unwrap(), ["eve"]);
    assert_eq!(people(&keys, odd_name).unwrap(), [""; 0]);

    let twin = json!({ "schemas": ["urn:ietf:params:scim:schemas:core:2.0:Group"], "displayName": "SALES" });
    server.request("POST", "Groups", &twin).unwrap();
    assert_fails(people(&keys, "Sales"), Input, "2 groups have that name");
}

#[test]
fn a_wrong_token_or_url_a_cut_silence_and_a_stopped_server_are_errors() {
    let server = Server::start(&Staff::default().group("Sales", ["ann"])).unwrap();
    let at = |url: &str| server.keys().replace(&server.url(), url);
    let wrong_token = format!("scim: '{}', token_env: SECRET", server.url());
    assert_fails(
        people(&wrong_token, "Sales"),
        Connection,
        "check the token in the variable SECRET",
    );
    assert_fails(
        people(&at(&format!("{}/x/y", server.url())), "Sales"),
        Input,
        "answered 404",
    );

    let proxy = Proxy::start(server.port()).unwrap();
    let keys = at(&format!("http://127.0.0.1:{}/v2", proxy.port()));
    // The refused cursor, the group, and the user.
    for request in 1..=3 {
        proxy.inject(request, Fault::CutAfter);
        assert_fails(people(&keys, "Sales"), Connection, "cannot reach");
    }
    proxy.inject(1, Fault::Swallow);
    assert_fails(
        members_with(&keys, &["Sales"], &impatient()),
        Connection,
        "gave no answer within",
    );

    drop(server);
    assert_fails(people(&wrong_token, "Sales"), Connection, "cannot reach");
}
