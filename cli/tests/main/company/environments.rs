//! The manual's policy for three environments, on three servers and with 150 people.

use regrant_testcontainers::postgres::Server;

use crate::manual::{blocks, read};
use crate::project::Project;

const TEAMS: [&str; 3] = ["Engineering", "Analytics", "Support"];

/// Ann Lee and 49 others in Engineering, and 50 in each other team.
fn staff_list() -> String {
    let mut list = "email,team\nAnn.Lee@example.com,Engineering\n".to_owned();
    for number in 1..150 {
        list += &format!("Person.{number}@example.com,{}\n", TEAMS[number % 3]);
    }
    list
}

/// How many people can log in, read and write, and how often `api` can.
fn summary(server: &Server) -> String {
    let query = "SELECT count(*), count(*) FILTER (WHERE has_table_privilege(oid, 'sales.orders', 'select')),
            count(*) FILTER (WHERE has_table_privilege(oid, 'sales.orders', 'update')),
            (SELECT rolconnlimit FROM pg_roles WHERE rolname = 'api')
        FROM pg_roles WHERE rolcanlogin AND rolconnlimit = 5";
    server.psql("postgres", query).unwrap()
}

#[test]
fn the_manuals_policy_serves_three_servers_and_follows_the_staff_list() {
    let policy = blocks(&read("docs/environments.md"), "yaml").remove(0);
    assert!(policy.lines().count() < 60);
    let mut project = Project::new(&policy);
    let servers = ["dev", "staging", "prod"].map(|name| (name, Server::start().unwrap()));
    for (name, server) in &servers {
        server
            .psql(
                "postgres",
                "CREATE SCHEMA sales; CREATE TABLE sales.orders ()",
            )
            .unwrap();
        project.write(
            &format!("secrets/{name}/api"),
            &format!("secret-of-{name}\n"),
        );
        project = project.with(
            &format!("{}_URL", name.to_uppercase()),
            &server.admin_url("postgres"),
        );
    }
    let summaries = || servers.each_ref().map(|(_, server)| summary(server));

    // Neither of these reads the list, which is not there yet.
    project.run(0, "validate");
    project.write("rendered.yaml", &project.run(0, "render").stdout);
    project.write("staff.csv", &staff_list());
    project.run(0, "apply --yes");
    assert_eq!(
        summaries(),
        ["150|150|50|20", "150|150|50|20", "100|100|1|200"]
    );
    project.run(0, "plan --exit-code");
    project.run(0, "plan --exit-code -f rendered.yaml");

    // One engineer leaves, and another moves to Support.
    let changed = staff_list()
        .replace("Person.3@example.com,Engineering\n", "")
        .replace(
            "Person.6@example.com,Engineering",
            "Person.6@example.com,Support",
        );
    project.write("staff.csv", &changed);
    project
        .run(0, "apply --yes")
        .prints("no longer in `logins`");
    assert_eq!(
        summaries(),
        ["149|149|48|20", "149|149|48|20", "98|98|1|200"]
    );
    project.run(0, "plan --exit-code");

    let (_, prod) = &servers[2];
    prod.psql(
        "postgres",
        "CREATE ROLE person_2 LOGIN;
         GRANT USAGE ON SCHEMA sales TO person_2; GRANT SELECT ON sales.orders TO person_2",
    )
    .unwrap();
    project
        .run(3, "plan --target prod")
        .prints("Support uses the app");
}

#[test]
fn var_overrides_the_policy_and_render_shows_one_target() {
    let project = Project::new(&blocks(&read("docs/environments.md"), "yaml").remove(1));
    let rendered = project
        .run(0, "render --target prod --var region=asia")
        .stdout;
    assert!(rendered.contains("svc_prod_asia: { login: true, password_env: PASSWORD_prod }"));
    assert!(!rendered.contains("dev"), "{rendered}");
    project
        .run(1, "render --var regoin=asia")
        .says("neither defines nor uses the variable `regoin`");
    project.run(1, "render --var region").says("NAME=VALUE");
}

#[test]
fn render_shows_no_password_that_stands_in_place_of_its_path() {
    let project = Project::new(
        "version: 1
postgres:
  app:
    roles:
      api: { login: true, password_file: hunter2 }
      etl: { login: true, password_file: etl.txt }",
    );
    project.write("etl.txt", "swordfish");
    let rendered = project.run(0, "render").stdout;
    assert!(rendered.contains("password_file: etl.txt"), "{rendered}");
    assert!(!rendered.contains("hunter2"), "{rendered}");
}
