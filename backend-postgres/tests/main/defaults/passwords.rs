//! Passwords that cannot be read, and variables that are not needed or not fit.

use regrant_core::{Options, Status};

use crate::rig::{Rig, any_hazard, assert_says, policy, try_apply};

const WEB: &str = "roles: { web: { login: true, password_env: WEB } }";

fn with_value(rig: &Rig, value: &str) -> Options {
    let mut options = rig.options();
    options.environment = options.environment.with("WEB", value);
    options
}

#[tokio::test]
async fn one_that_cannot_be_read_back_is_done_and_its_variable_is_needed_only_to_set_it() {
    let rig = Rig::as_admin("");
    assert_says(
        rig.plan(WEB).await.apply(&any_hazard()).await.unwrap_err(),
        &["variable WEB"],
    );
    let record = try_apply(&policy(WEB), &with_value(&rig, "made-up"))
        .await
        .unwrap();
    assert_eq!(
        Vec::from_iter(record.targets()[0].changes().map(|(_, status)| status)),
        [Status::Done]
    );
    assert!(rig.plan(WEB).await.is_in_sync());
}

#[tokio::test]
async fn a_value_that_would_lock_the_role_out_is_refused_and_not_printed() {
    let rig = Rig::new("");
    for value in [
        "made-up\n",
        "made-up\r\n",
        "SCRAM-SHA-256$4096:made-up",
        "md5000102030405060708090a0b0c0d0e0f",
    ] {
        let error = policy(WEB)
            .plan(&with_value(&rig, value))
            .await
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("variable WEB") && !error.contains(value.trim()),
            "{error}"
        );
    }
}
