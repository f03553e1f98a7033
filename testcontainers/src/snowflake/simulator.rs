//! The handle that a test holds.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::thread::JoinHandle;

use axum::Router;
use axum::serve::ListenerExt;
use tokio::net::TcpSocket;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

use super::engine::lock;
use super::kinds::{ACCOUNT, ROLE, USER};
use super::wire::{self, Server};
use super::{Fault, Judge, Login, Options, RawGrant, Rows, SqlError, Trigger, sql};

/// Some clients open a connection per request, hundreds at once.
const BACKLOG: u32 = 4096;

/// A running account. Dropping it closes its port and every connection.
pub struct Simulator {
    server: Arc<Server>,
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Simulator {
    /// Starts an account that holds only what Snowflake itself provides.
    ///
    /// It serves from threads of its own, so the caller may block, for instance on a child process.
    pub async fn start(options: Options) -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, options.port).into())?;
        let server = Arc::new(Server::new(options.port(socket.local_addr()?.port())));
        if server.options.trial_account {
            server
                .engine
                .account_mut()
                .add_trial_defaults()
                .map_err(io::Error::other)?;
        }
        let router = wire::router(Arc::clone(&server));
        let (stop, stopped) = oneshot::channel();
        let (report, started) = oneshot::channel();
        let thread = std::thread::Builder::new()
            .name("snowflake-simulator".to_owned())
            .spawn(move || serve(socket, router, report, stopped))?;
        started.await.map_err(io::Error::other)??;
        Ok(Self {
            server,
            stop: Some(stop),
            thread: Some(thread),
        })
    }

    /// The base URL, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// The port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.server.options.port
    }

    /// Runs `;`-separated statements as ACCOUNTADMIN, stops at the first error, and returns the
    /// last one's rows.
    ///
    /// `USE ROLE` lasts until the call ends. These statements are not logged, and meet no latency
    /// or fault.
    pub fn execute(&self, sql: &str) -> Result<Rows, SqlError> {
        let engine = &self.server.engine;
        let mut session = engine.account().administrator();
        let mut rows = Rows::done();
        for statement in sql::split(sql)? {
            rows = engine.run(&mut session, &statement)?;
        }
        Ok(rows)
    }

    /// See [`Judge::has_privilege`].
    pub fn has_privilege(&self, grantee: &str, privilege: &str, kind: &str, name: &str) -> bool {
        Judge(&self.server.engine.account()).has_privilege(grantee, privilege, kind, name)
    }

    /// Calls `observer` after every statement that can change the account, failed ones too, before
    /// the next runs.
    ///
    /// It replaces any earlier observer. It runs under the account's lock, often on another thread,
    /// so it should use the [`Judge`] that it is given, not this simulator, and record what it
    /// finds rather than assert.
    pub fn observe(&self, observer: impl FnMut(&str, &Judge<'_>) + Send + 'static) {
        *lock(&self.server.engine.observer) = Some(Box::new(observer));
    }

    /// Adds a row to `SHOW GRANTS`.
    pub fn add_raw_grant(&self, row: RawGrant) {
        self.server.engine.account_mut().raw_grants.push(row);
    }

    /// Gives a user a role with an empty `granted_by`, as an account's first user has ACCOUNTADMIN.
    /// It replaces any grant of that role to that user. Names are spelled as in SQL.
    pub fn grant_role_without_grantor(&self, role: &str, user: &str) -> Result<(), SqlError> {
        let role = sql::parse_whole(role, |cursor| cursor.name_of(ROLE))?;
        let user = sql::parse_whole(user, |cursor| cursor.name_of(USER))?;
        self.server
            .engine
            .account_mut()
            .grant_role_without_grantor(&role, &user)
    }

    /// Adds a privilege to a kind such as `TABLE` or `ACCOUNT`, as a new release of Snowflake
    /// might. It can then be granted, revoked and shown, and `ALL` includes it.
    pub fn add_privilege(&self, kind: &str, privilege: &str) -> Result<(), SqlError> {
        let kind = if kind.eq_ignore_ascii_case(ACCOUNT.keyword) {
            ACCOUNT
        } else {
            sql::parse_whole(kind, |cursor| cursor.kind())?
        };
        self.server
            .engine
            .account_mut()
            .add_privilege(kind, privilege.to_uppercase());
        Ok(())
    }

    /// Schedules a fault.
    pub fn inject(&self, trigger: Trigger, fault: Fault) {
        lock(&self.server.faults).add(trigger, fault);
    }

    /// Cancels the faults that are still scheduled, and says how many there were.
    pub fn clear_faults(&self) -> usize {
        lock(&self.server.faults).clear()
    }

    /// The SQL received over the wire, in order of arrival, including retries and what failed.
    pub fn statements(&self) -> Vec<String> {
        lock(&self.server.log).statements.clone()
    }

    /// The logins that succeeded. Renewing a token is not a login.
    pub fn logins(&self) -> Vec<Login> {
        lock(&self.server.log).logins.clone()
    }

    /// How many logins succeeded.
    pub fn login_count(&self) -> usize {
        lock(&self.server.log).logins.len()
    }

    /// Forgets the statements and logins so far.
    pub fn reset_log(&self) {
        *lock(&self.server.log) = wire::Log::default();
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.stop.take();
        if let Some(thread) = self.thread.take() {
            // A panic there has already been printed, and panicking in a destructor could abort.
            let _ = thread.join();
        }
    }
}

/// The simulator's thread: reports whether serving began, and serves until it is told to stop.
fn serve(
    socket: TcpSocket,
    router: Router,
    report: oneshot::Sender<io::Result<()>>,
    stopped: oneshot::Receiver<()>,
) {
    match start_runtime(socket, router) {
        Ok(runtime) => {
            if report.send(Ok(())).is_ok() {
                // The sender is dropped rather than used, so either result means stop.
                let _ = stopped.blocking_recv();
            }
            drop(runtime);
        }
        Err(error) => {
            let _ = report.send(Err(error));
        }
    }
}

/// A runtime that serves until it is dropped.
fn start_runtime(socket: TcpSocket, router: Router) -> io::Result<Runtime> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build()?;
    let _context = runtime.enter();
    // Without TCP_NODELAY, replies can wait on the client's delayed acknowledgement.
    let listener = socket
        .listen(BACKLOG)?
        .tap_io(|stream| drop(stream.set_nodelay(true)));
    runtime.spawn(axum::serve(listener, router).into_future());
    Ok(runtime)
}
