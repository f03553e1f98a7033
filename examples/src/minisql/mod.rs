//! A backend for MiniSQL, a made-up database whose access works as MySQL's does.
//!
//! It has roles and grants, names that keep their case, no schemas and no owners. A privilege on a
//! database holds for all of its tables. So that the example needs no driver, the whole server is
//! one JSON file, which [`server`] describes.
//!
//! ```
//! let text = "
//! version: 1
//! minisql:
//!   main:
//!     file: server.json
//!     roles:
//!       Reporting: { members: [alice] }
//!       alice: { login: true }
//!     grants:
//!       - { to: Reporting, privileges: [select], tables: [Shop.Orders] }
//! ";
//! regrant_core::Policy::parse("regrant.yaml", text, &[&regrant_examples::minisql::MiniSql])?;
//! # Ok::<(), regrant_core::Error>(())
//! ```
//!
//! | File | Holds |
//! |---|---|
//! | `kinds.rs` | the vocabulary, and how a policy spells names |
//! | `read.rs` | from the server to a state |
//! | `script.rs` | from changes to steps, and their text |
//! | this one | the three traits |

mod kinds;
mod read;
mod script;
pub mod server;

use std::path::PathBuf;
use std::sync::Arc;

use regrant_core::backend::{
    AnyTarget, Backend, Context, Difference, Draft, Job, Key, Outcome, Principal, Problems,
    ReadRequest, Reading, Rendered, Resolution, Rules, Section, Session, Snapshot, Target,
    Vocabulary, async_trait,
};
use regrant_core::{Error, ErrorKind, Options, Result, Status};
use serde_json::{Map, Value};

use self::kinds::Spelling;
use self::server::{Server, Step};

/// The variable that names the server where a target does not.
pub const FILE_VARIABLE: &str = "MINISQL_FILE";

const FILE: Key = Key::text("file", "The file that holds the server.");

/// The backend for the targets under a policy's `minisql` key.
#[derive(Clone, Copy, Debug)]
pub struct MiniSql;

impl Backend for MiniSql {
    fn key(&self) -> &'static str {
        "minisql"
    }

    fn target(&self, mut section: Section<'_>) -> AnyTarget {
        section.fields.describe("One MiniSQL server.");
        let file = section.fields.text(FILE);
        AnyTarget::new(MiniSqlTarget {
            file: file.map(|file| section.folder.join(file.value)),
            // `roles`, `grants`, `revoke`, `forbid` and `scope` are the core's.
            rules: Rules::read(&mut section, Arc::new(Spelling)),
        })
    }

    fn default_target(&self) -> Option<AnyTarget> {
        Some(AnyTarget::new(MiniSqlTarget {
            file: None,
            rules: Rules::empty(Arc::new(Spelling)),
        }))
    }
}

struct MiniSqlTarget {
    file: Option<PathBuf>,
    rules: Rules,
}

#[async_trait]
impl Target for MiniSqlTarget {
    // The state says all that there is to say.
    type Facts = ();
    type Steps = Vec<Step>;
    type Session = MiniSqlSession;

    async fn connect(&self, context: Context) -> Result<MiniSqlSession> {
        let usual = context
            .options
            .environment
            .get(FILE_VARIABLE)
            .map(PathBuf::from);
        let Some(file) = self.file.clone().or(usual) else {
            let error = Error::new(ErrorKind::Input, "no server is named");
            return Err(error.help(format!("give the target a `file`, or set {FILE_VARIABLE}")));
        };
        Ok(MiniSqlSession { file, context })
    }

    fn vocabulary(&self, _: &()) -> Arc<Vocabulary> {
        kinds::vocabulary()
    }

    fn resolve(
        &self,
        snapshot: &Snapshot<()>,
        options: &Options,
        problems: &Problems,
    ) -> Resolution {
        let mut baseline = snapshot.state().clone();
        let wanted = self.rules.resolve(&mut baseline, options, problems);
        Resolution { baseline, wanted }
    }

    fn render(&self, _: &(), difference: &Difference<'_>, _: &Options) -> Rendered<Vec<Step>> {
        script::render(difference)
    }

    fn import(&self, _: &(), reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
        reading.write_rules(&Spelling, keys_of_role, draft)
    }
}

fn keys_of_role(role: &Principal, _: &mut Draft) -> Map<String, Value> {
    let mut keys = Map::new();
    keys.insert(kinds::LOGIN.name().to_owned(), role.is("login").into());
    keys
}

struct MiniSqlSession {
    file: PathBuf,
    context: Context,
}

impl MiniSqlSession {
    fn load(&self) -> Result<Server> {
        Server::load(&self.file).map_err(|cause| {
            let message = format!("cannot read {}: {cause}", self.file.display());
            Error::new(ErrorKind::Connection, message).caused_by(cause)
        })
    }

    fn run(&self, step: &Step) -> Result<()> {
        let mut server = self.load()?;
        // After a conflict the core reads again, and goes on with what is still needed.
        server
            .run(step)
            .map_err(|cause| Error::new(ErrorKind::Conflict, cause))?;
        server.save(&self.file).map_err(|cause| {
            let message = format!("cannot write {}: {cause}", self.file.display());
            Error::new(ErrorKind::Failed, message).caused_by(cause)
        })
    }
}

#[async_trait]
impl Session for MiniSqlSession {
    type Facts = ();
    type Steps = Vec<Step>;

    async fn read(&mut self, _: &ReadRequest) -> Result<Snapshot<()>> {
        Ok(Snapshot::new(read::state_of(&self.load()?)?, ()))
    }

    async fn apply(
        &mut self,
        job: &Job<'_>,
        _: &(),
        steps: &Vec<Step>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        // The script has one batch, with a statement for each step.
        for (index, step) in steps.iter().enumerate() {
            self.context.options.stop.check()?;
            if let Err(error) = self.run(step) {
                outcome.mark(0, index, Status::Failed);
                return Err(error);
            }
            outcome.mark(0, index, Status::Done);
        }
        let read_back = read::state_of(&self.load()?)?;
        outcome.prove(job, 0..job.changes.len(), &read_back)
    }
}
