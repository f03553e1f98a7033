//! Who may make, change and end a request.

use serde_json::json;

use super::{Caller, FINALIZER, as_admin, assert_refused};
use crate::in_cluster::release::{Release, request};

const NOT_THE_CALLER: &str = "spec.person must be the caller";
const NOT_THE_OPERATOR: &str = "only the operator may change a request";
const NOT_THEIRS: &str = "only its person, or an approver of its policy, may end a request";

#[test]
fn a_person_asks_only_for_themselves() {
    let values = [
        "admission.requests.userPrefix=oidc:",
        "admission.requests.userSuffix=@example.com",
    ];
    let release = Release::install("asking", &values);
    let bob = Caller::with_role(&release, "oidc:bob@example.com", "requester");
    bob.create(&request("own", "bob")).unwrap();
    assert_refused(
        bob.create(&request("other", "ann")),
        "is for the user oidc:ann@example.com, and you are oidc:bob@example.com",
    );

    for namesake in ["bob", "oidc:bob@example.org"] {
        let caller = Caller::with_role(&release, namesake, "requester");
        assert_refused(caller.create(&request("other", "bob")), NOT_THE_CALLER);
        assert_refused(caller.delete("accessrequest/own"), NOT_THEIRS);
    }

    let text = request("other", "bob").to_string();
    let arguments = ["create", "--namespace=asking", "--filename=-"];
    let by_admin = release.cluster.kubectl_with_input(&arguments, &text);
    assert_refused(by_admin, NOT_THE_CALLER);
}

#[test]
fn a_request_is_ended_by_its_person_an_approver_or_kubernetes() {
    let release = Release::install("ending", &[]);
    let bob = Caller::with_role(&release, "bob", "requester");
    for name in ["a", "b", "c", "d", "e"] {
        bob.create(&request(name, "bob")).unwrap();
    }
    let ann = Caller::with_role(&release, "ann", "requester");
    assert_refused(ann.delete("accessrequest/a"), NOT_THEIRS);

    bob.delete("accessrequest/a").unwrap();
    let approver = Caller::with_role(&release, "carol", "approver");
    approver.delete("accessrequest/b").unwrap();
    let controllers = "system:serviceaccount:kube-system";
    let collector = format!("{controllers}:generic-garbage-collector");
    Caller::new(&release, &collector)
        .delete("accessrequest/c")
        .unwrap();
    // This is the call that empties a deleted namespace.
    Caller::new(&release, &format!("{controllers}:namespace-controller"))
        .kubectl("delete --raw /apis/regrant.dev/v1alpha1/namespaces/ending/accessrequests")
        .unwrap();
    assert_eq!(as_admin(&release, "get accessrequests --output name"), "");
}

#[test]
fn only_the_operator_changes_a_request_even_where_rbac_lets_others() {
    let release = Release::install("changing", &[]);
    let bob = Caller::with_role(&release, "bob", "requester");
    as_admin(
        &release,
        "create role wide --verb patch --resource accessrequests",
    );
    as_admin(&release, "create rolebinding wide --role wide --user bob");
    bob.create(&request("own", "bob")).unwrap();
    let own = "accessrequest/own";
    let operator = Caller::operator(&release);
    operator.set_finalizers(own, &[FINALIZER]).unwrap();

    let relabel = json!({ "metadata": { "labels": { "share": "none" } } });
    assert_refused(bob.patch(own, relabel), NOT_THE_OPERATOR);
    assert_refused(bob.set_finalizers(own, &[]), NOT_THE_OPERATOR);
    bob.delete(own).unwrap();
    assert_refused(bob.set_finalizers(own, &[]), NOT_THE_OPERATOR);

    operator.set_finalizers(own, &[]).unwrap();
    assert_refused(bob.kubectl("get accessrequest/own"), "not found");
}
