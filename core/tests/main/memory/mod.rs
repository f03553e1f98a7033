//! An in-memory system, and the short ways in which tests use it.

mod backend;
mod network;
mod server;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use regrant_core::{Consent, Environment, Options, Plan, Policy, Record, Result};

pub use self::backend::Memory;
pub use self::network::{Network, Step};
pub use self::server::{LEVELS, Server, privileges_of};

pub const SHOP: &str = "
    role root login=true superuser=true; role owner; role alice login=true; role bob login=true; role carol login=true
    create database:shop owner; create schema:shop/sales owner; create schema:shop/hr owner
    create table:shop/sales/t1 owner; create table:shop/sales/t2 owner; create view:shop/sales/v1 owner
    create table:shop/hr/staff owner; create column:shop/hr/staff/id owner; create column:shop/hr/staff/pay owner";

#[derive(Debug, PartialEq)]
pub enum Reply {
    Done,
    Conflict,
    Refused(String),
}

/// Sees each statement before the server does, and may answer in its place.
type Meddler = Box<dyn FnMut(&mut Server, &str) -> Option<Reply> + Send>;

#[derive(Default)]
pub struct Inner {
    pub server: Server,
    /// Each statement that was sent, with the server after it.
    pub history: Vec<(String, Server)>,
    pub skips_proof: bool,
    pub network: Network,
    meddler: Option<Meddler>,
}

impl Inner {
    fn receive(&mut self, statement: &str) -> Reply {
        let answered = self
            .meddler
            .as_mut()
            .and_then(|meddler| meddler(&mut self.server, statement));
        let reply = answered.unwrap_or_else(|| {
            self.server
                .run(statement)
                .map_or_else(Reply::Refused, |()| Reply::Done)
        });
        self.history
            .push((statement.to_owned(), self.server.clone()));
        reply
    }
}

/// One server, as the target `app`.
#[derive(Clone, Default)]
pub struct World(Arc<Mutex<Inner>>);

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap()
        .block_on(work)
}

/// No variables, at 2030-01-01 00:00 UTC.
pub fn options() -> Options {
    let mut options = Options::new(Environment::default());
    options.now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_893_456_000);
    options
}

/// A whole policy whose target `app` has these lines. They may be indented as the test is.
pub fn policy(target: &str) -> String {
    let lines = || target.lines().filter(|line| !line.trim().is_empty());
    let margin = lines()
        .map(|line| line.len() - line.trim_start().len())
        .min()
        .unwrap_or(0);
    lines().fold("version: 1\nmemory:\n  app:\n".to_owned(), |text, line| {
        format!("{text}    {}\n", &line[margin..])
    })
}

impl World {
    /// [`SHOP`], and then these commands.
    pub fn shop(commands: &str) -> Self {
        let mut server = Server {
            identity: "first".to_owned(),
            lists_owners: true,
            ..Server::default()
        };
        server.script(SHOP);
        server.script(commands);
        Self::of(server)
    }

    pub fn of(server: Server) -> Self {
        Self(Arc::new(Mutex::new(Inner {
            server,
            ..Inner::default()
        })))
    }

    pub fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap()
    }

    pub fn server(&self) -> Server {
        self.lock().server.clone()
    }

    pub fn sent(&self) -> Vec<String> {
        self.lock()
            .history
            .iter()
            .map(|(statement, _)| statement.clone())
            .collect()
    }

    pub fn meddle(&self, meddler: impl FnMut(&mut Server, &str) -> Option<Reply> + Send + 'static) {
        self.lock().meddler = Some(Box::new(meddler));
    }

    pub fn backend(&self) -> Memory {
        Memory([("app", self.clone())].into())
    }

    pub fn plan_with(&self, text: &str, options: &Options) -> Result<Plan> {
        block_on(Policy::parse("regrant.yaml", text, &[&self.backend()])?.plan(options))
    }

    pub fn plan(&self, text: &str) -> Result<Plan> {
        self.plan_with(text, &options())
    }

    pub fn apply(&self, text: &str, consent: &Consent) -> Result<Record> {
        block_on(self.plan(text)?.apply(consent))
    }

    /// Applies with every hazard allowed, demands an empty second plan, and gives the statements.
    pub fn converge(&self, text: &str) -> Vec<String> {
        self.lock().history.clear();
        self.apply(text, &Consent::default().allow("all")).unwrap();
        assert_eq!(
            statements(&self.plan(text).unwrap()),
            [""; 0],
            "the second plan"
        );
        self.sent()
    }
}

pub fn statements(plan: &Plan) -> Vec<&str> {
    plan.targets()
        .iter()
        .flat_map(|target| target.statements())
        .collect()
}
