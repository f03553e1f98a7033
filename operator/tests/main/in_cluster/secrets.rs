//! A policy sees the Secrets that it names, and nothing else.

use std::fs;

use regrant_testcontainers::postgres::Server;
use serde_json::json;

use super::operator::Operator;
use super::site::{POLICY, SHOP, Site, secret};

const NO_FILES: &str = "may read no files";

fn env_from(names: &[&str]) -> serde_json::Value {
    let sources = names
        .iter()
        .map(|name| json!({ "secretRef": { "name": name } }));
    sources.collect()
}

#[test]
fn a_changed_secret_leads_to_a_new_run() {
    let site = Site::new("secret-change");
    let wrong = site.server.url("postgres", "wrong-password", "postgres");
    site.set_secret("shop-admin", json!({ "DATABASE_URL": wrong }));
    let _operator = site.start_operator();
    site.set_policy("shop", json!({ "mode": "apply" }));
    let status = site.wait_for(SHOP, "Unreachable");
    assert_eq!(status.true_conditions(), ["Reconciling"]);
    assert!(status.0["pendingChanges"].is_null());
    assert!(!status.0.to_string().contains("wrong-password"));

    // `echo | base64` and `--from-file` both leave a line break.
    site.set_secret("shop-admin", json!({ "DATABASE_URL": site.url() + "\n" }));
    site.wait_for(SHOP, "InSync");

    // Nothing but the Secret can start this run, since the last one went well.
    let other = Server::start().unwrap();
    let url = other.admin_url("postgres");
    site.set_secret("shop-admin", json!({ "DATABASE_URL": url }));
    site.wait_for(SHOP, "Misfit").assert_says("orders");
}

#[test]
fn a_roles_new_password_is_set_by_a_login_that_cannot_read_the_old_one() {
    let site = Site::new("secret-rotation");
    site.sql("CREATE ROLE admin LOGIN CREATEROLE PASSWORD 'admin'");
    let url = site.server.url("admin", "admin", "postgres");
    site.set_secret("shop-admin", json!({ "DATABASE_URL": url, "ETL": "old" }));
    let _operator = site.start_operator();
    let policy = "version: 1
postgres:
  app:
    url_env: DATABASE_URL
    scope: { unlisted: ignore }
    roles: { etl: { login: true, password_env: ETL } }";
    site.set_policy("shop", json!({ "mode": "approve", "policy": policy }));
    let approve = || {
        let digest = &site.wait_for(SHOP, "AwaitingApproval").0["planDigest"];
        let spec = json!({ "mode": "approve", "policy": policy, "approvedPlan": digest });
        site.set_policy("shop", spec);
        site.wait_for(SHOP, "InSync");
        site.sql("SELECT rolpassword FROM pg_authid WHERE rolname = 'etl'")
    };
    let old = approve();

    site.set_secret("shop-admin", json!({ "DATABASE_URL": url, "ETL": "new" }));
    assert_ne!(approve(), old);
    assert_eq!(site.run_now(SHOP).reason(), "InSync");
}

#[test]
fn nothing_is_applied_with_only_some_of_the_secrets() {
    let site = Site::with_values("secret-missing", &["rbac.secretNames={shop-admin,late}"]);
    let operator = site.start_operator();
    let both = env_from(&["shop-admin", "late"]);
    site.set_policy("shop", json!({ "mode": "apply", "envFrom": both }));
    let status = site.wait_for(SHOP, "SecretUnavailable");
    status.assert_says("no Secret `late`");
    assert_eq!(status.true_conditions(), ["Stalled"]);
    assert!(!site.can_read_orders("oncall"));
    let not_loaded = "regrant_policy_loaded{policy=\"secret-missing/shop\"} 0";
    assert!(operator.get("/metrics").contains(not_loaded));

    site.set_secret("late", json!({}));
    site.wait_for(SHOP, "InSync");
    site.kubectl("delete secret late");
    site.wait_for(SHOP, "SecretUnavailable");

    site.set_secret("unlisted", json!({ "DATABASE_URL": site.url() }));
    site.set_policy("shop", json!({ "envFrom": env_from(&["unlisted"]) }));
    site.wait_for(SHOP, "SecretUnavailable")
        .assert_says("forbidden");
    site.kubectl("create role more --verb=list,watch --resource=secrets");
    let operator = site.release.operator();
    site.kubectl(&format!(
        "create rolebinding more --role=more --user={operator}"
    ));
    site.wait_for(SHOP, "InSync");
}

#[test]
fn keys_can_have_a_prefix_and_stand_for_files() {
    let site = Site::new("secret-keys");
    let mut mixed = secret("cluster", json!({ "uri": site.url() }));
    mixed["data"] = json!({ "keystore": "//79" });
    site.try_apply(mixed).unwrap();
    let _operator = site.start_operator();

    let sources = json!([{ "secretRef": { "name": "cluster" }, "prefix": "app_" }]);
    let set_source = |source: &str| {
        let policy = POLICY.replace("url_env: DATABASE_URL", source);
        site.set_policy("shop", json!({ "policy": policy, "envFrom": sources }));
    };
    set_source("url_env: app_uri");
    site.wait_for(SHOP, "Drifted");
    set_source("url_file: app_uri");
    site.wait_for(SHOP, "Drifted");
    set_source("url_file: app_keystore");
    site.wait_for(SHOP, "Misfit").assert_says("not UTF-8");
}

#[test]
fn a_policy_cannot_reach_the_operators_variables_files_or_token() {
    let site = Site::new("sealed");
    let home = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = home.path().join(name);
        fs::write(&path, text).unwrap();
        path.display().to_string()
    };
    let url = site.url();
    let url_file = write("url", &url);
    let included = write("other.yaml", POLICY);
    let staff = write("staff.csv", "login,team\nbob,sre\n");
    let password = regrant_testcontainers::postgres::PASSWORD;
    let passfile = write(".pgpass", &format!("*:*:*:*:{password}\n"));
    let variables = [
        ("OWN_URL", &*url),
        ("PGPASSWORD", password),
        ("PGPASSFILE", &passfile),
        ("HOME", home.path().to_str().unwrap()),
    ];
    let kubeconfig = site.release.kubeconfig();
    let mut operator = Operator::start(&kubeconfig, &site.arguments(), &variables);

    let port = site.server.port();
    let bare = format!("postgres://postgres@127.0.0.1:{port}/postgres");
    let keys = json!({
        "DATABASE_URL": url,
        "BARE_URL": bare,
        "PASSFILE_URL": format!("{bare}?passfile={passfile}"),
    });
    site.set_secret("shop-admin", keys);

    let source = |source: &str| POLICY.replace("url_env: DATABASE_URL", source);
    let role = |keys: &str| {
        POLICY.replace(
            "roles:",
            &format!("roles:\n      thief: {{ login: true, {keys} }}"),
        )
    };
    let kubeconfig = kubeconfig.display().to_string();
    let listed = POLICY.replace("members: []", "members: [group:sre]");
    let cases = [
        (source("url_env: OWN_URL"), "OWN_URL"),
        (source(&format!("url_file: {url_file}")), NO_FILES),
        (source("url_env: BARE_URL"), "password"),
        (source("url_env: PASSFILE_URL"), NO_FILES),
        (role("password_env: KUBECONFIG"), "KUBECONFIG"),
        (role(&format!("password_file: {kubeconfig}")), NO_FILES),
        (format!("version: 1\ninclude: [{included}]"), "include"),
        (
            format!(
                "{listed}directories: {{ hr: {{ csv: {staff}, name_column: login, group_column: team }} }}\ngroups: {{ sre: {{ from: hr, group: sre }} }}"
            ),
            NO_FILES,
        ),
    ];
    for (policy, cause) in cases {
        site.set_policy("shop", json!({ "mode": "apply", "policy": policy }));
        let status = site.wait_for_status(SHOP, |it| it.reason() != "Progressing");
        status.assert_says(cause);
        assert_eq!(status.text("/conditions/0/status"), "False");
    }

    let mut token = secret("token", json!({ "DATABASE_URL": url }));
    token["type"] = json!("kubernetes.io/service-account-token");
    token["metadata"]["annotations"] =
        json!({ "kubernetes.io/service-account.name": "sealed-operator" });
    site.try_apply(token).unwrap();
    site.set_policy(
        "shop",
        json!({ "mode": "apply", "envFrom": env_from(&["token"]) }),
    );
    site.wait_for(SHOP, "SecretUnavailable")
        .assert_says("service account's token");

    operator.stop();
    assert_eq!(
        site.sql("SELECT to_regrole('oncall'), to_regrole('thief')"),
        "|"
    );
}
