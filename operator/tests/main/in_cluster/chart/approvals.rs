//! Who may approve a plan, and the ways round an approval that are closed.

use serde_json::{Value, json};

use super::{Caller, FINALIZER, as_admin, assert_refused};
use crate::in_cluster::release::{Release, policy};

const SHOP: &str = "accesspolicy/shop";
const MAY_NOT_APPROVE: &str = "setting spec.approvedPlan needs the verb approve";
const MAY_NOT_APPLY: &str = "setting spec.mode to apply needs the verb approve";
const MAY_NOT_EDIT: &str = "needs the verb update";

fn set(field: &str, value: impl Into<Value>) -> Value {
    json!({ "spec": { field: value.into() } })
}

/// An approval of the plan whose digest repeats `digit`.
fn approval(digit: &str) -> Value {
    set("approvedPlan", digit.repeat(64))
}

#[test]
fn an_editor_writes_and_an_approver_approves() {
    let release = Release::install("approving", &[]);
    let editor = Caller::with_role(&release, "ed", "editor");
    let approver = Caller::with_role(&release, "carol", "approver");
    let operator = Caller::operator(&release);
    editor.create(&policy("shop", "approve")).unwrap();

    assert_refused(editor.patch(SHOP, approval("a")), MAY_NOT_APPROVE);
    assert_refused(operator.patch(SHOP, approval("a")), MAY_NOT_APPROVE);
    approver.patch(SHOP, approval("a")).unwrap();
    assert_refused(editor.patch(SHOP, approval("b")), MAY_NOT_APPROVE);

    let edit = set("policy", "version: 1\ngroups: {}");
    assert_refused(approver.patch(SHOP, edit.clone()), MAY_NOT_EDIT);
    assert_refused(operator.patch(SHOP, edit.clone()), MAY_NOT_EDIT);
    editor.patch(SHOP, edit).unwrap();
    editor.patch(SHOP, set("maxRevokes", 5)).unwrap();
    let no_limit = set("maxRevokes", Value::Null);
    assert_refused(approver.patch(SHOP, no_limit), MAY_NOT_EDIT);

    editor
        .patch(SHOP, set("approvedPlan", Value::Null))
        .unwrap();
    let mut approved = policy("new", "approve");
    approved["spec"]["approvedPlan"] = "a".repeat(64).into();
    assert_refused(editor.create(&approved), MAY_NOT_APPROVE);
}

#[test]
fn every_way_to_the_mode_apply_needs_an_approver() {
    let release = Release::install("applying", &[]);
    let editor = Caller::with_role(&release, "ed", "editor");
    let approver = Caller::with_role(&release, "carol", "approver");
    assert_refused(editor.create(&policy("shop", "apply")), MAY_NOT_APPLY);
    editor.create(&policy("shop", "approve")).unwrap();
    assert_refused(editor.patch(SHOP, set("mode", "apply")), MAY_NOT_APPLY);
    editor.patch(SHOP, set("mode", "observe")).unwrap();
    assert_refused(editor.patch(SHOP, set("mode", "apply")), MAY_NOT_APPLY);

    approver.patch(SHOP, set("mode", "apply")).unwrap();
    let edit = set("policy", "version: 1\ngroups: {}");
    editor.patch(SHOP, edit).unwrap();
    let borrow = set("envFrom", json!([{ "secretRef": { "name": "hr-admin" } }]));
    assert_refused(editor.patch(SHOP, borrow.clone()), "changing spec.envFrom");
    editor.patch(SHOP, set("mode", "approve")).unwrap();
    editor.patch(SHOP, borrow).unwrap();
}

#[test]
fn the_right_to_approve_can_be_for_one_policy() {
    let release = Release::install("one-policy", &[]);
    let editor = Caller::with_role(&release, "ed", "editor");
    editor.create(&policy("shop", "approve")).unwrap();
    editor.create(&policy("hr", "approve")).unwrap();
    let rule = "--verb approve --resource accesspolicies --resource-name shop";
    as_admin(&release, &format!("create role shop {rule}"));
    as_admin(&release, "create rolebinding shop --role shop --user ed");

    editor.patch(SHOP, approval("a")).unwrap();
    let other = editor.patch("accesspolicy/hr", approval("a"));
    assert_refused(other, MAY_NOT_APPROVE);
}

#[test]
fn only_the_operator_removes_its_finalizer_from_a_policy() {
    let release = Release::install("finalizing", &[]);
    let editor = Caller::with_role(&release, "ed", "editor");
    let operator = Caller::operator(&release);
    editor.create(&policy("shop", "approve")).unwrap();
    let approver = Caller::with_role(&release, "carol", "approver");
    approver.patch(SHOP, approval("a")).unwrap();
    approver.patch(SHOP, set("mode", "apply")).unwrap();

    operator.set_finalizers(SHOP, &[FINALIZER]).unwrap();
    editor.delete(SHOP).unwrap();
    assert_refused(editor.set_finalizers(SHOP, &[]), "only the operator");
    operator.set_finalizers(SHOP, &[]).unwrap();
    assert_refused(editor.kubectl("get accesspolicy/shop"), "not found");
}
