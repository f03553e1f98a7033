//! How long after its time an expiry takes effect, in a watch whose next regular run is a day away.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use regrant_testcontainers::postgres::{Options, Server};
use tokio::time::sleep;
use tokio_postgres::{Client, NoTls};

use super::process::Watch;
use super::{connect, create_tables, policy};
use crate::measure::{Bench, heading};

const EXPIRIES_IN_A_ROUND: usize = 10;
/// How long the watch has to start, and to make its first run.
const HEAD_START: SignedDuration = SignedDuration::from_secs(5);
/// A whole run follows each expiry. With gaps up to this, some of the next ones fall within it.
const LONGEST_GAP_MS: i64 = 1500;
const PATIENCE: SignedDuration = SignedDuration::from_secs(60);
const TARGET_SECONDS: f64 = 2.0;

/// Someone who is on call until `expiry`, and has a connection open.
struct Member {
    name: String,
    expiry: Timestamp,
    /// When the server was first seen without the membership.
    left: Option<Timestamp>,
    /// When it was first seen without the connection.
    disconnected: Option<Timestamp>,
    _connection: Client,
}

pub async fn run(bench: &Bench) -> Result<()> {
    for schemas in [1, 100] {
        let count = EXPIRIES_IN_A_ROUND * usize::from(bench.rounds);
        heading(&format!(
            "watch: {count} expiries beside {} tables, in seconds after their time",
            schemas * 100
        ));
        let server = Server::start_with(
            Options::default().setting("max_connections", (count + 20).to_string()),
        )?;
        create_tables(&server, schemas)?;
        let mut members = put_on_call(&server, count).await?;
        let mut entries = Vec::new();
        for Member { name, expiry, .. } in &members {
            entries.push(format!("{{ role: {name}, expires: {expiry} }}"));
        }
        bench.write("regrant.yaml", &policy(&entries))?;

        let mut watch = Watch::start(bench, &server.admin_url("postgres"), "24h")?;
        follow(&server, &mut watch, &mut members).await?;
        print_delays("the membership is gone", &members, |member| member.left)?;
        print_delays("the connection has ended", &members, |member| {
            member.disconnected
        })?;
    }
    Ok(())
}

async fn put_on_call(server: &Server, count: usize) -> Result<Vec<Member>> {
    let admin = connect(server).await?;
    admin.batch_execute("CREATE ROLE oncall").await?;
    let mut members = Vec::new();
    for number in 0..count {
        let name = format!("person{number}");
        let create = format!("CREATE ROLE {name} LOGIN PASSWORD 'bench' IN ROLE oncall");
        admin.batch_execute(&create).await?;
        let url = server.url(&name, "bench", "postgres");
        let (client, connection) = tokio_postgres::connect(&url, NoTls).await?;
        tokio::spawn(connection);
        client.batch_execute("SET ROLE oncall").await?;
        members.push(Member {
            name,
            expiry: Timestamp::MAX,
            left: None,
            disconnected: None,
            _connection: client,
        });
    }

    // The times are set last, since logging everyone in takes a while.
    let mut random = fastrand::Rng::with_seed(1);
    let mut expiry = Timestamp::now() + HEAD_START;
    for member in &mut members {
        expiry += SignedDuration::from_millis(random.i64(1..=LONGEST_GAP_MS));
        member.expiry = expiry;
    }
    Ok(members)
}

/// Asks the server again and again, until every membership and connection has ended.
async fn follow(server: &Server, watch: &mut Watch, members: &mut [Member]) -> Result<()> {
    const WHO_IS_LEFT: &str = "
        SELECT ARRAY(SELECT member::regrole::text FROM pg_auth_members
                     WHERE roleid = 'oncall'::regrole) AS on_call,
               ARRAY(SELECT usename::text FROM pg_stat_activity
                     WHERE usename IS NOT NULL) AS connected";
    let admin = connect(server).await?;
    let query = admin.prepare(WHO_IS_LEFT).await?;
    let is_open = |member: &Member| member.left.is_none() || member.disconnected.is_none();
    while members.iter().any(is_open) {
        sleep(Duration::from_millis(5)).await;
        watch.catch_up()?;
        let row = admin.query_one(&query, &[]).await?;
        let now = Timestamp::now();
        let on_call: Vec<String> = row.try_get("on_call")?;
        let connected: Vec<String> = row.try_get("connected")?;
        for member in members.iter_mut().filter(|member| is_open(member)) {
            let name = &member.name;
            ensure!(now < member.expiry + PATIENCE, "{name} never lost access");
            if !on_call.contains(name) {
                member.left.get_or_insert(now);
            }
            if !connected.contains(name) {
                member.disconnected.get_or_insert(now);
            }
        }
    }
    Ok(())
}

fn print_delays(
    label: &str,
    members: &[Member],
    moment: fn(&Member) -> Option<Timestamp>,
) -> Result<()> {
    let mut delays = Vec::new();
    for member in members {
        let moment = moment(member).context("an expiry was not followed to its end")?;
        ensure!(moment >= member.expiry, "{} lost access early", member.name);
        delays.push(moment.duration_since(member.expiry).as_secs_f64());
    }
    delays.sort_by(f64::total_cmp);
    let longest = delays.last().context("nothing was measured")?;
    let median = delays[delays.len() / 2];
    let late = delays.iter().filter(|&&delay| delay >= TARGET_SECONDS);
    println!(
        "  {label:<26} median {median:.3}, longest {longest:.3}; {} took {TARGET_SECONDS} s or more",
        late.count()
    );
    Ok(())
}
