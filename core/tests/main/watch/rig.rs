//! A host that writes down what it hears, and the short ways in which tests use it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use regrant_core::backend::{Directory, Fields, Key, async_trait};
use regrant_core::watch::{
    Assignment, Fleet, Grant, Host, Mode, PolicySource, Report, Request, RequestState, Waker, Watch,
};
use regrant_core::{Error, ErrorKind, Loader, Options, Result, Stop};

use crate::memory::{Memory, World, block_on, options, policy};

pub const HOUR: Duration = Duration::from_secs(60 * 60);

/// A target in which bob and carol may ask for `oncall`.
pub const ONCALL: &str =
    "roles:\n  oncall: { members: [], requestable: { by: [bob, carol], max: 4h } }\n";

/// A watch that has not been started.
pub struct Setup {
    pub assignment: Assignment,
    pub forgets_ended_requests: bool,
    watch: Watch<'static>,
}

impl Setup {
    /// For the target `app`, which has these lines.
    pub fn new(world: &World, mode: Mode, target: &str) -> Self {
        Self::of_policy(world.backend(), mode, &policy(target))
    }

    pub fn of_policy(backend: Memory, mode: Mode, whole: &str) -> Self {
        let backend: &'static Memory = Box::leak(Box::new(backend));
        let mut assignment = Assignment::new(source(whole), options());
        assignment.mode = mode;
        assignment.interval = HOUR;
        let watch = Watch::new(Loader::new(&[backend]).directories(read_directory));
        Self {
            assignment,
            forgets_ended_requests: true,
            watch,
        }
    }

    pub fn with(mut self, request: Request) -> Self {
        self.assignment.requests.push(request);
        self
    }

    pub fn in_fleet(mut self, fleet: &Fleet, name: &str) -> Self {
        self.watch = self.watch.in_fleet(fleet, name);
        self
    }

    pub fn start(self) -> Watcher {
        let watch = self.watch;
        let host = Arc::new(Recorder(Mutex::new(Notes {
            assignment: self.assignment,
            forgets_ended_requests: self.forgets_ended_requests,
            lines: Vec::new(),
            digest: None,
        })));
        let (stop, waker) = (Stop::default(), watch.waker());
        let (their_host, their_stop) = (host.clone(), stop.clone());
        let thread = thread::spawn(move || block_on(watch.run(&*their_host, &their_stop)));
        Watcher {
            host,
            waker,
            stop,
            thread: Some(thread),
            lines_read: 0,
        }
    }
}

struct Notes {
    assignment: Assignment,
    forgets_ended_requests: bool,
    /// One for each report.
    lines: Vec<String>,
    /// That of the latest run.
    digest: Option<String>,
}

/// It keeps each grant, and forgets each request that has ended, as a host must.
struct Recorder(Mutex<Notes>);

impl Host for Recorder {
    fn assignment(&self) -> Assignment {
        self.0.lock().unwrap().assignment.clone()
    }

    fn report(&self, _: &Assignment, report: Report<'_>) {
        let mut notes = self.0.lock().unwrap();
        notes.lines.push(in_words(report));
        if let Report::Ran(run) = report {
            notes.digest.clone_from(&run.digest);
        }
        if let Report::Request(status) = report {
            let is_forgotten = notes.forgets_ended_requests && status.state == RequestState::Ended;
            let requests = &mut notes.assignment.requests;
            for request in requests.iter_mut().filter(|it| it.name == status.name) {
                request.grant.clone_from(&status.grant);
            }
            requests.retain(|it| it.name != status.name || !is_forgotten);
        }
    }
}

fn in_words(report: Report<'_>) -> String {
    let cause = |error: Option<&Error>| {
        error.map_or_else(String::new, |it| format!(": {}", it.lines().join("; ")))
    };
    match report {
        Report::Loaded(_) => "loaded".to_owned(),
        Report::NotLoaded { error, last_good } => {
            let fallback = if last_good.is_some() { "a" } else { "no" };
            format!("not loaded, with {fallback} fallback{}", cause(Some(error)))
        }
        Report::Applied(_) => "applied".to_owned(),
        Report::Ran(run) => {
            let (verdict, cause) = (run.verdict.name(), cause(run.error.as_ref()));
            format!("{} {verdict} after {}{cause}", run.target, run.applied)
        }
        Report::Removed(run) => {
            let cause = cause(run.error.as_ref());
            format!("{} {:?} {}{cause}", run.target, run.removal, run.applied)
        }
        Report::Overdue { target, count } => format!("{target} overdue {count}"),
        Report::Request(status) => {
            format!("{} {:?}: {}", status.name, status.state, status.message)
        }
        other => panic!("no words for {other:?}"),
    }
}

/// A watch that is running.
pub struct Watcher {
    host: Arc<Recorder>,
    pub waker: Waker,
    pub stop: Stop,
    thread: Option<JoinHandle<()>>,
    lines_read: usize,
}

impl Watcher {
    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.host.0.lock().unwrap()
    }

    /// Waits for a report that begins with `start`, after the one that was last waited for.
    #[track_caller]
    pub fn hear(&mut self, start: &str) -> String {
        let find = || {
            let notes = self.notes();
            let mut unread = notes.lines[self.lines_read..].iter();
            unread.position(|line| line.starts_with(start))
        };
        let is_heard = comes_true(|| find().is_some());
        assert!(is_heard, "no `{start}` in {:#?}", self.lines(""));
        self.lines_read += find().unwrap() + 1;
        self.notes().lines[self.lines_read - 1].clone()
    }

    /// All the reports so far that begin with `start`.
    pub fn lines(&self, start: &str) -> Vec<String> {
        let mut lines = self.notes().lines.clone();
        lines.retain(|line| line.starts_with(start));
        lines
    }

    pub fn digest(&self) -> String {
        self.notes().digest.clone().unwrap()
    }

    /// Changes the assignment, and wakes the watch.
    pub fn change(&self, change: impl FnOnce(&mut Assignment)) {
        change(&mut self.notes().assignment);
        self.waker.wake();
    }

    pub fn ask(&self, request: Request) {
        self.change(|it| it.requests.push(request));
    }

    pub fn withdraw(&self, name: &str) {
        self.change(|it| {
            let request = it.requests.iter_mut().find(|it| it.name == name);
            request.unwrap().withdrawn = Some(Timestamp::now());
        });
    }

    /// Stops the watch, and gives the assignment as the host has it by then.
    pub fn finish(&mut self) -> Assignment {
        self.stop.request();
        let thread = self.thread.take().unwrap();
        wait_until(|| thread.is_finished());
        thread.join().unwrap();
        self.host.assignment()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.stop.request();
    }
}

fn comes_true(mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(2));
    }
    true
}

#[track_caller]
pub fn wait_until(condition: impl FnMut() -> bool) {
    assert!(comes_true(condition), "it has not come true");
}

pub fn source(whole: &str) -> PolicySource {
    PolicySource::Text {
        name: "regrant.yaml".to_owned(),
        text: whole.into(),
    }
}

pub fn approving(digests: &[&str]) -> Mode {
    Mode::Approve(digests.iter().map(|&it| it.to_owned()).collect())
}

/// A time that a test can wait for.
pub fn soon() -> Timestamp {
    Timestamp::now() + Duration::from_secs(1)
}

/// A request for an hour in `oncall`. It has the name of its person.
pub fn request(person: &str) -> Request {
    Request {
        name: person.to_owned(),
        target: "app".to_owned(),
        person: person.to_owned(),
        role: "oncall".to_owned(),
        reason: "Incident 12".to_owned(),
        made: Timestamp::now(),
        duration: HOUR,
        ..Request::default()
    }
}

/// The same as an earlier watch granted it.
pub fn granted(person: &str, ends: Timestamp) -> Request {
    let grant = Grant {
        server: "first".to_owned(),
        role: "oncall".to_owned(),
        account: person.to_owned(),
    };
    Request {
        made: ends - HOUR,
        grant: Some(grant),
        ..request(person)
    }
}

/// Who is in `role`, with spaces between them.
pub fn members(world: &World, role: &str) -> String {
    let edges = world.server().members.remove(role).unwrap_or_default();
    Vec::from_iter(edges.into_keys().map(|edge| edge.0)).join(" ")
}

/// A directory whose one group is in a file. The file says `down`, or names people. While it is
/// empty, there is no answer.
struct GroupFile(PathBuf);

#[async_trait]
impl Directory for GroupFile {
    fn identity(&self) -> String {
        "a stand-in".to_owned()
    }

    async fn members(&self, _: &[&str], _: &Options) -> Result<Vec<Vec<String>>> {
        loop {
            match fs::read_to_string(&self.0).unwrap_or_default().as_str() {
                "" => tokio::time::sleep(Duration::from_millis(5)).await,
                "down" => return Err(Error::new(ErrorKind::Connection, "it is down")),
                people => return Ok(vec![people.split(' ').map(str::to_owned).collect()]),
            }
        }
    }
}

fn read_directory(fields: &mut Fields<'_>, _: &Path) -> Option<Arc<dyn Directory>> {
    let path = fields.text(Key::text("path", "Its file."))?;
    Some(Arc::new(GroupFile(path.value.into())))
}

/// The directory behind the group `team`.
pub struct Team(tempfile::NamedTempFile);

impl Team {
    pub fn new(answer: &str) -> Self {
        let team = Self(tempfile::NamedTempFile::new().unwrap());
        team.answer(answer);
        team
    }

    pub fn answer(&self, answer: &str) {
        fs::write(self.0.path(), answer).unwrap();
    }

    /// A whole policy with the group, whose target `app` has these lines.
    pub fn policy(&self, target: &str) -> String {
        format!(
            "{}directories: {{ corp: {{ path: '{}' }} }}\n\
             groups: {{ team: {{ from: corp, group: g }} }}\n",
            policy(target),
            self.0.path().display()
        )
    }
}
