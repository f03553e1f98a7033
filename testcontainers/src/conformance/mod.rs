//! One suite that every backend must pass, whatever its system calls a privilege.
//!
//! A [`Fixture`] supplies two principals, three objects and one right, such as SELECT on a table or
//! `read` on a model. It grants and judges by its own means, and never through the backend. [`run`]
//! does the rest.

mod checks;
mod plans;
mod trial;

use std::fmt;

use regrant_core::Environment;
use regrant_core::backend::{Backend, async_trait};

pub use self::plans::compare_plans;

/// Whatever stops a fixture.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Someone who exists on the fixture's system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Principal {
    /// The policy decides what it holds.
    Managed,
    /// The policy has no authority over it.
    Outsider,
}

/// Something that exists on the fixture's system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Object {
    /// The policy has authority over it, whether or not it gives it.
    First,
    /// Another like it.
    Second,
    /// The policy has no authority over it.
    Outside,
}

/// A running system for the suite to work on.
#[async_trait]
pub trait Fixture: Sync {
    /// The backend under test.
    fn backend(&self) -> &dyn Backend;

    /// The variables that the policy needs in order to log in.
    fn environment(&self) -> Environment;

    /// A whole policy with one target, which gives [`Principal::Managed`] the right on exactly
    /// these objects. They may be none, and [`Object::Outside`] is never among them. Whatever else
    /// it asks for must be in place already.
    fn policy(&self, objects: &[Object]) -> String;

    /// Gives or takes the right, as an administrator would by hand. It is called only to make a
    /// change.
    async fn set(&self, principal: Principal, object: Object, is_held: bool) -> Result<()>;

    /// Whether the system itself says that the principal has the right.
    async fn holds(&self, principal: Principal, object: Object) -> Result<bool>;
}

/// The checks that a backend failed, each with its cause.
pub struct Failures(Vec<Failure>);

struct Failure {
    check: &'static str,
    cause: String,
}

impl Failures {
    /// The names of the checks.
    pub fn checks(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|failure| failure.check)
    }

    fn record(&mut self, check: &'static str, result: Result<()>) {
        if let Err(error) = result {
            let cause = error.to_string();
            self.0.push(Failure { check, cause });
        }
    }
}

impl fmt::Display for Failures {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        for failure in &self.0 {
            lines.push(format!("{}: {}", failure.check, failure.cause));
        }
        formatter.write_str(&lines.join("\n"))
    }
}

impl fmt::Debug for Failures {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Failures {}

/// Runs every check in turn. Each first sets the rights that it starts from, so one system serves
/// for all.
pub async fn run(fixture: &dyn Fixture) -> std::result::Result<(), Failures> {
    let trial = trial::Trial(fixture);
    let mut failures = Failures(Vec::new());
    failures.record("planning", checks::planning(&trial).await);
    failures.record("adding", checks::adding(&trial).await);
    failures.record("removal", checks::removal(&trial).await);
    failures.record("drift", checks::drift(&trial).await);
    failures.record("convergence", checks::convergence(&trial).await);
    failures.record("authority", checks::authority(&trial).await);
    failures.record("race", checks::race(&trial).await);
    failures.record("saved plan", checks::saved_plan(&trial).await);
    if failures.0.is_empty() {
        Ok(())
    } else {
        Err(failures)
    }
}
