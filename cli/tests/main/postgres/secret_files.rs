//! `url_file` and a role's `password_file`.

use regrant_testcontainers::postgres::PASSWORD;

use super::Shop;
use crate::project::{Printed, Project};

fn policy(target: &str) -> String {
    format!("version: 1\npostgres:\n  app:\n    {target}\n")
}

fn api(password_file: &str) -> String {
    policy(&format!(
        "roles: {{ api: {{ login: true, password_file: '{password_file}' }} }}"
    ))
}

impl Shop {
    /// Whether a client gets in with this password.
    fn lets_in(&self, login: &str, password: &str) -> bool {
        let url = self.server.url(login, password, "postgres");
        let script = format!("\\connect '{url}'\nSELECT session_user");
        self.server.psql("postgres", &script).is_ok()
    }
}

#[test]
fn files_are_found_from_any_folder_and_a_saved_plan_holds() {
    let shop = Shop::start();
    shop.sql("DROP OWNED BY reporting");
    let project = Project::new("");
    let text = policy(
        "url_file: url\n    roles:\n      api: { login: true, password_file: secrets/api }\n      \
         web: { login: true, password_file: web.txt }",
    );
    project.write("access/regrant.yaml", &text);
    project.run(0, "validate -f access/regrant.yaml");
    let url = shop.server.admin_url("postgres");
    project.write("access/url", &format!("{url}\n"));
    project.write("access/secrets/api", "first-s3cret\r\n");
    project.write("access/web.txt", "other-s3cret");

    let planned = project.run(0, "plan -f access/regrant.yaml --out plan.json");
    let planned = planned.prints("password_file: secrets/api").stdout;
    let script = project.run(0, "plan -f access/regrant.yaml --format script");
    let script = script
        .prints("to the secret in the file secrets/api")
        .stdout;
    assert_eq!(script.matches("PASSWORD :'secret_").count(), 2, "{script}");
    let mut command = project.command("apply ../../plan.json --yes -f ../regrant.yaml");
    let output = command.current_dir(project.path("access/secrets")).output();
    let applied = Printed::of(output.unwrap(), 0).stdout;
    for shown in [planned, script, applied, project.read("plan.json")] {
        assert!(!shown.contains("s3cret") && !shown.contains(PASSWORD));
    }
    assert!(shop.lets_in("api", "first-s3cret") && shop.lets_in("web", "other-s3cret"));

    // The file's contents are compared, and it makes no difference where a password is kept.
    project.write("access/secrets/api", "second-s3cret\n");
    project.run(2, "plan -f access/regrant.yaml --exit-code");
    project.run(0, "apply --yes -f access/regrant.yaml");
    assert!(shop.lets_in("api", "second-s3cret") && !shop.lets_in("api", "first-s3cret"));
    let by_variable = text.replace("password_file: web.txt", "password_env: WEB");
    project.write("access/regrant.yaml", &by_variable);
    let project = project.with("WEB", "other-s3cret");
    project.run(0, "plan -f access/regrant.yaml --exit-code");
}

#[test]
fn a_file_is_read_only_to_compare_or_set_its_password() {
    let shop = Shop::start();
    shop.sql(&format!(
        "CREATE ROLE admin LOGIN CREATEROLE PASSWORD '{PASSWORD}';
         SET ROLE admin; CREATE ROLE api LOGIN PASSWORD 'old'"
    ));
    shop.write("regrant.yaml", &api("secrets/api"));
    shop.run(1, "plan")
        .says("cannot read secrets/api")
        .says("the password of api");
    shop.run(0, "plan --for-login admin")
        .prints("their variables or files are missing");

    // Any run that reads this file fails.
    shop.write("secrets/api", "new\n\n");
    shop.run(1, "plan")
        .says("the file secrets/api ends in a line break");
    shop.run(0, "snapshot --out now.json");
    shop.run(0, "plan --from now.json --rotate-password api")
        .prints("the apply needs the file secrets/api");
    let url = shop.server.url("admin", PASSWORD, "postgres");
    let admin = Project::new(&api("secrets/api")).with("DATABASE_URL", &url);
    admin
        .run(1, "apply --yes --rotate-password api")
        .says("cannot read secrets/api");
    admin.write("secrets/api", "new\n\n");
    admin.run(0, "plan").prints("cannot read passwords");
    admin
        .run(1, "apply --yes --rotate-password api")
        .says("ends in a line break");
    assert!(shop.lets_in("api", "old"));

    admin.write("secrets/api", "new\n");
    admin.run(0, "apply --yes --rotate-password api");
    assert!(shop.lets_in("api", "new"));
}

#[test]
fn a_secret_that_is_pasted_in_place_of_a_path_is_never_printed() {
    let shop = Shop::start();
    let silent = |code: i32, arguments: &str| {
        let printed = shop.run(code, arguments);
        let shown = format!("{}{}", printed.stdout, printed.stderr);
        assert!(!shown.contains("hunter2"), "{arguments}: {shown}");
        printed
    };
    shop.write("regrant.yaml", &api("hunter2"));
    for format in ["text", "json", "markdown", "script"] {
        silent(0, &format!("plan --format {format}")).prints("the file that `password_file` names");
    }
    silent(1, "apply --yes").says("cannot read the file that `password_file` names");
    shop.sql("CREATE ROLE api");
    silent(1, "plan").says("the password of api");

    for (target, message) in [
        ("url_file: hunter2", "cannot read the file that `url_file`"),
        ("url_file: postgres://a:hunter2@db", "takes the path of a"),
        ("url_file: host=db password=hunter2", "takes the path of a"),
        ("url_file: u\n    url: host=db", "`url` or `url_file`, not"),
        (
            "roles: { api: { password_env: A, password_file: hunter2 } }",
            "write `password_env` or `password_file`, not both",
        ),
        (
            "roles:\n      api:\n        password_file: |\n          hunter2",
            "takes the path of a file",
        ),
        (
            "roles: { api: { password_file: hunter2, logn: true } }",
            "unknown key `logn`",
        ),
    ] {
        shop.write("regrant.yaml", &policy(target));
        silent(1, "plan").says(message);
    }
}
