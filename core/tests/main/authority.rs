//! What each kind of rule gives, and what a policy may take away.

use crate::memory::{World, policy, statements};

/// Applies the target's lines to the shop after `setup`, and compares the statements, in which
/// `shop/` is left out.
#[track_caller]
fn check(setup: &str, target: &str, expected: &[&str]) {
    check_with("", setup, target, expected);
}

#[track_caller]
fn check_with(top: &str, setup: &str, target: &str, expected: &[&str]) {
    let sent = World::shop(&setup.replace(':', ":shop/")).converge(&(policy(target) + top));
    assert_eq!(
        sent.iter()
            .map(|statement| statement.replace("shop/", ""))
            .collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn deleting_a_rule_revokes_only_from_managed_roles() {
    check(
        "grant select table:sales/t1 alice; grant select table:sales/t1 bob; grant select table:sales/t1 carol
         grant select table:sales/t1 public",
        "roles: { alice: , bob: { external: true } }",
        &["revoke select table:sales/t1 alice"],
    );
}

#[test]
fn in_sync_says_whom_it_did_not_judge() {
    let world = World::shop(
        "role team; join team bob inherit; grant select table:shop/sales/t1 team; grant select table:shop/hr/staff alice",
    );
    let plan = world
        .plan(&policy("scope: { schemas: sales }\nroles: { alice: }"))
        .unwrap();
    let target = &plan.targets()[0];
    let unmanaged: Vec<_> = target
        .unmanaged()
        .iter()
        .map(|one| format!("{}: {}", one.principal, one.reason))
        .collect();
    assert!(plan.is_empty());
    assert_eq!(
        unmanaged,
        [
            "bob: member of team",
            "owner: holds access in scope",
            "root: superuser",
            "team: holds access in scope"
        ]
    );
    assert_eq!(
        target.blind_spots(),
        ["managed roles hold access out of scope, such as alice on table hr.staff"]
    );
}

#[test]
fn scope_roles_strips_the_undeclared_but_not_the_login_or_another_team() {
    check(
        "grant select table:sales/t1 alice; grant select table:sales/t1 bob; grant select table:sales/t1 root
         grant select table:sales/t2 alice; join bob alice inherit",
        "scope: { roles: '*', except_roles: 'b*', except: sales.t2 }",
        &["revoke select table:sales/t1 alice"],
    );
}

#[test]
fn columns_take_their_own_privileges() {
    check(
        "grant select column:hr/staff/pay alice",
        "roles: { alice: }\ngrants: { to: alice, privileges: all, tables: hr.staff, columns: ID }",
        &[
            "grant select column:hr/staff/id alice",
            "grant update column:hr/staff/id alice",
            "revoke select column:hr/staff/pay alice",
        ],
    );
}

#[test]
fn a_schema_role_gets_a_profile_now_and_in_future() {
    check(
        "",
        "
        created_by: owner
        roles: { '{schema}_reader': { for_schemas: 'h*', members: alice } }
        grants: { to: '{schema}_reader', profile: read, schemas: 'h*', future: true }",
        &[
            "role hr_reader",
            "join hr_reader alice inherit set",
            "grant usage schema:hr hr_reader",
            "grant select table:hr/staff hr_reader",
            "grant select future:hr/@owner hr_reader",
        ],
    );
}

#[test]
fn a_table_that_is_created_under_a_future_rule_is_no_drift() {
    for future in ["true", "only"] {
        let rule =
            format!("grants: {{ to: alice, privileges: select, tables: '*.*', future: {future} }}");
        let (world, text) = (
            World::shop(""),
            policy(&format!("created_by: owner\nroles: {{ alice: }}\n{rule}")),
        );
        world.converge(&text);
        world.lock().server.script("create table:shop/hr/new owner");
        assert!(world.server().holds("alice", "select", "table:shop/hr/new"));
        assert_eq!(
            world
                .server()
                .holds("alice", "select", "table:shop/hr/staff"),
            future == "true"
        );
        assert!(world.plan(&text).unwrap().is_empty());
    }
}

#[test]
fn a_wanted_grant_is_moved_to_the_owner_before_its_grantor_loses_the_option() {
    check(
        "grant select table:sales/t1 alice option; grant select table:sales/t1 bob by=alice",
        "roles: { alice: , bob: }\ngrants: { to: bob, privileges: select, tables: sales.t1 }",
        &[
            "grant select table:sales/t1 bob",
            "revoke select table:sales/t1 bob by=alice",
            "revoke select table:sales/t1 alice",
        ],
    );
}

#[test]
fn a_membership_that_is_turned_round_waits_for_the_old_one() {
    check(
        "join alice bob inherit set",
        "roles: { alice: { member_of: bob }, bob: }",
        &["leave alice bob", "join bob alice inherit set"],
    );
}

#[test]
fn a_cycle_through_a_membership_that_changes_grantor_is_refused() {
    let world = World::shop("join bob carol admin; join bob alice inherit set by=carol");
    let error = world
        .plan(&policy(
            "roles: { alice: { member_of: bob }, bob: { member_of: alice }, carol: }",
        ))
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("memberships cannot form a cycle"),
        "{error}"
    );
}

#[test]
fn an_external_role_keeps_an_admin_option_that_nothing_revokes() {
    let setup = "role team; join team alice admin inherit set";
    check(
        setup,
        "roles: { alice: { external: true, member_of: team } }",
        &[],
    );
    check(
        setup,
        "roles: { alice: { member_of: team } }",
        &["leave team alice admin"],
    );
    check(
        setup,
        "roles: { team: { members: alice } }",
        &["leave team alice admin"],
    );
}

#[test]
fn an_admin_option_expires_although_its_membership_stays() {
    let links = "[team, { role: team, admin: true, expires: 2030-01-01 }]";
    let target = format!("roles: {{ alice: {{ external: true, member_of: {links} }} }}");
    check(
        "role team; join team alice admin inherit set",
        &target,
        &["leave team alice admin"],
    );
}

#[test]
fn an_expired_rule_takes_only_what_it_gave() {
    check(
        "grant select table:sales/t1 alice option; grant select table:sales/t2 alice",
        "
        roles: { alice: { external: true } }
        grants:
          - { to: alice, privileges: select, tables: [sales.t1, sales.t2, sales.gone], expires: 2030-01-01 }
          - { to: alice, privileges: select, tables: sales.t1, expires: '2030-01-01T00:00:01Z' }",
        &["revoke select table:sales/t2 alice"],
    );
}

#[test]
fn two_roles_are_dropped_though_one_granted_the_other() {
    check(
        "role team; join team alice admin; join team bob by=alice",
        "roles: { alice: { absent: true }, team: { absent: true } }",
        &["leave team bob by=alice", "drop alice", "drop team"],
    );
}

#[test]
fn many_warnings_do_not_let_an_owner_be_dropped() {
    let missing: Vec<_> = (0..300).map(|at| format!("sales.gone{at}")).collect();
    let rule = format!(
        "grants: {{ to: alice, privileges: select, tables: [{}], optional: true }}",
        missing.join(", ")
    );
    let error = World::shop("")
        .plan(&policy(&format!(
            "roles: {{ alice: , owner: {{ absent: true }} }}\n{rule}"
        )))
        .unwrap_err();
    assert!(
        error.to_string().contains("`owner` owns objects"),
        "{error}"
    );
}

#[test]
fn offboarding_overrides_scope_and_rules() {
    let (top, setup) = (
        "people: { bob: { offboarded: true } }",
        "role team; join team bob; grant select table:hr/staff bob; level wiki bob read",
    );
    let expected = [
        "leave team bob",
        "level wiki bob none",
        "alter bob login=false",
        "revoke select table:hr/staff bob",
    ];
    for target in [
        "scope: { schemas: sales }",
        "scope: { except_roles: [bob, team] }",
        "roles: { bob: { login: true, member_of: team } }\ngrants: { to: bob, privileges: select, tables: hr.staff }",
    ] {
        check_with(top, setup, target, &expected);
    }
}

#[test]
fn a_group_is_spelled_out_for_each_target() {
    check_with(
        "groups: { staff: [al, bob, carol] }\npeople: { al: { accounts: { app: alice } }, bob: { not_on: app } }",
        "role team; join team bob inherit set; join team carol inherit set",
        "roles: { team: { members: group:staff } }",
        &["join team alice inherit set", "leave team bob"],
    );
}

#[test]
fn a_ladder_moves_in_one_step_and_raises_first() {
    let setup = "level wiki alice admin; level wiki bob read; level wiki carol read";
    let named = ["level wiki bob admin", "level wiki alice read"];
    check(
        setup,
        "boards: { wiki: { read: alice, admin: bob, exclusive: false } }",
        &named,
    );
    check(
        setup,
        "boards: { wiki: { read: alice, admin: bob } }",
        &[named[0], named[1], "level wiki carol none"],
    );
}

#[test]
fn a_plan_warns_of_what_will_not_work_as_meant() {
    let text = policy(
        "
        created_by: carol
        roles: { alice: , owner: { external: true } }
        grants:
          - { to: alice, privileges: select, tables: sales.*, except: [sales.t2, sales.v1], future: true }
          - { to: alice, privileges: select, tables: [sales.t3, gone.t1], optional: true, expires: 2030-01-05 }
        revoke: { from: owner, privileges: delete, tables: sales.t1 }",
    );
    let plan = World::shop("").plan(&text).unwrap();
    assert_eq!(
        statements(&plan),
        [
            "grant select table:shop/sales/t1 alice",
            "grant select future:shop/sales/@carol alice"
        ]
    );
    let target = &plan.targets()[0];
    insta::assert_snapshot!(target.warnings().join("\n"));
    assert_eq!(
        Vec::from_iter(target.hazards().iter().map(|hazard| hazard.name)),
        ["future-except"]
    );
    assert!(
        plan.is_incomplete()
            && target
                .incomplete()
                .any(|why| why.contains("takes nothing from an owner"))
    );
}
