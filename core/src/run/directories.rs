//! Filling a policy's groups from its directories, or from what a snapshot holds of them.
//!
//! A backend writes out each group as it reads its section. So once the directories have answered,
//! the targets are read again from the policy's tree.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;
use tracing::{Instrument, debug, info_span, instrument};

use super::Snapshots;
use super::read::in_order;
use crate::control::Control;
use crate::directory::{Directory, Roster};
use crate::error::{Error, ErrorKind, Result};
use crate::options::{Context, Event, Options, Removal};
use crate::policy::{Loader, NamedTarget, Policy};
use crate::problems::Problems;

/// What a run asks of one directory.
struct Request {
    name: Arc<str>,
    source: Arc<dyn Directory>,
    /// All the groups that the policy takes from it, as it calls them.
    groups: BTreeSet<String>,
    /// Those of them that the run's targets depend on.
    needed: BTreeSet<String>,
    /// Those that must have somebody in them, each with its file and line.
    never_empty: BTreeMap<String, String>,
}

impl Loader<'_> {
    /// Reads each directory that the policy's targets depend on, once, and puts its people in their
    /// groups. A policy that has none comes back as it is.
    ///
    /// A directory that fails is an error. With [`Options::keep_going`], it is one only for the
    /// targets that depend on it. A run that does nothing but [`Removal::Offboarded`] goes on with
    /// those whom `people` offboards, and is incomplete.
    #[instrument(name = "directories", skip_all)]
    pub async fn read_directories(&self, policy: Policy, options: &Options) -> Result<Policy> {
        policy.check_seal(options)?;
        let requests = requests(&policy);
        let tasks = requests.iter().map(|request| {
            let span = info_span!("directory", name = &*request.name);
            request.send(options).instrument(span)
        });
        let answers = in_order(tasks.collect(), options.jobs).await;
        options.stop.check()?;

        let mut rosters = Vec::new();
        let mut failures = IndexMap::new();
        for (request, answer) in requests.iter().zip(answers) {
            match answer {
                Ok(roster) => rosters.push(roster),
                Err(error) => {
                    failures.insert(request.name.clone(), error.in_directory(&request.name));
                }
            }
        }
        if !options.keep_going && !can_do_without_directories(options) {
            let help = format!(
                "an apply with {} still takes access from those whom `people` offboards",
                options.name_of(Control::OnlyOffboarded)
            );
            let has_leavers = policy.people.leavers().next().is_some();
            return match Error::all(failures.into_values()) {
                Ok(()) => self.fill(policy, rosters),
                Err(error) if has_leavers => Err(error.help(help)),
                Err(error) => Err(error),
            };
        }

        let mut policy = self.fill(policy, rosters)?;
        for target in &mut policy.targets {
            if let Some(unread) = &mut target.unread {
                unread.cause = failures.get(&unread.directory).cloned();
            }
        }
        Ok(policy)
    }

    /// Like [`Loader::read_directories`], with what they said when the snapshots were taken. It
    /// needs no connection and no variable. A group that the snapshots lack is an error.
    pub fn recall_directories(&self, policy: Policy, snapshots: &Snapshots) -> Result<Policy> {
        let mut rosters = Vec::new();
        let mut errors = Vec::new();
        for request in requests(&policy) {
            match request.recall(&snapshots.directories) {
                Ok(roster) => rosters.push(roster),
                Err(error) => errors.push(error.in_directory(&request.name)),
            }
        }
        Error::all(errors)?;
        self.fill(policy, rosters)
    }

    pub(crate) fn fill(&self, policy: Policy, rosters: Vec<Roster>) -> Result<Policy> {
        let Some(tree) = policy.tree.clone() else {
            return Ok(policy);
        };
        let selected = Vec::from_iter(policy.targets().map(str::to_owned));
        // Two copies of a large policy's rules need not fit in memory.
        drop(policy);
        self.read(&tree, Some(&selected), rosters, &Problems::default())
    }
}

/// Whether the run only takes access from leavers, some of whom `people` names, or from requests.
fn can_do_without_directories(options: &Options) -> bool {
    !options.only.is_empty() && !options.only.contains(&Removal::Expired)
}

/// Refuses a target whose groups are not all known, since it would lose all their members.
pub(crate) fn check_people_are_known(target: &NamedTarget, options: &Options) -> Result<()> {
    let Some(unread) = &target.unread else {
        return Ok(());
    };
    match &unread.cause {
        Some(_) if can_do_without_directories(options) => Ok(()),
        Some(cause) => Err(cause.clone()),
        None => {
            let message = format!("the directory {} has not been read", unread.directory);
            Err(Error::new(ErrorKind::Input, message).help(
                "first pass the policy through `Loader::read_directories`, or through \
                 `Loader::recall_directories` for a snapshot",
            ))
        }
    }
}

fn requests(policy: &Policy) -> Vec<Request> {
    let mut used = BTreeSet::new();
    for target in &policy.targets {
        used.extend(target.directory_groups.iter());
    }
    let mut requests: IndexMap<&str, Request> = IndexMap::new();
    for group in policy.people.groups.iter() {
        let Some(origin) = &group.origin else {
            continue;
        };
        let declared = policy.people.directories.get(&*origin.directory);
        let Some(source) = declared.and_then(|declared| declared.source.clone()) else {
            continue;
        };
        let request = requests
            .entry(&origin.directory)
            .or_insert_with(|| Request {
                name: origin.directory.clone(),
                source,
                groups: BTreeSet::new(),
                needed: BTreeSet::new(),
                never_empty: BTreeMap::new(),
            });
        request.groups.insert(origin.name.clone());
        if !origin.allows_empty {
            let place = policy.sources.locate(origin.span);
            request.never_empty.insert(origin.name.clone(), place);
        }
        if used.contains(&group.name) {
            request.needed.insert(origin.name.clone());
        }
    }
    requests.retain(|_, request| !request.needed.is_empty());
    requests.into_values().collect()
}

impl Request {
    async fn send(&self, options: &Options) -> Result<Roster> {
        let names = Vec::from_iter(self.groups.iter().map(String::as_str));
        let context = Context::new(options, &self.name);
        context.report(Event::Reading);
        let reading = self.source.members(&names, options);
        let answers = options.stop.cut_short(reading).await;
        context.report(Event::Finished);

        let answers = answers?;
        if answers.len() != names.len() {
            let message = "the answer is not for the groups that were asked about";
            return Err(Error::new(ErrorKind::Failed, message)
                .help("this is a fault in the directory's source; please report it"));
        }
        let mut groups = BTreeMap::new();
        for (name, members) in names.into_iter().zip(answers) {
            groups.insert(name.to_owned(), BTreeSet::from_iter(members));
        }
        debug!(groups = groups.len(), "read");
        self.accept(Roster {
            name: self.name.to_string(),
            identity: self.source.identity(),
            groups,
        })
    }

    fn recall(&self, stored: &[Roster]) -> Result<Roster> {
        let lacks = |message: String| {
            Error::new(ErrorKind::Input, message).help("take a new snapshot with this policy")
        };
        let Some(roster) = stored.iter().find(|roster| *roster.name == *self.name) else {
            return Err(lacks("the snapshot holds nothing of it".to_owned()));
        };
        let identity = self.source.identity();
        if roster.identity != identity {
            let stored = &roster.identity;
            return Err(lacks(format!(
                "the snapshot is of {stored}, and not of {identity}"
            )));
        }
        let mut needed = self.needed.iter();
        if let Some(group) = needed.find(|&group| !roster.groups.contains_key(group)) {
            return Err(lacks(format!("the snapshot lacks its group `{group}`")));
        }
        let mut roster = roster.clone();
        roster.groups.retain(|group, _| self.groups.contains(group));
        self.accept(roster)
    }

    /// An empty group is what many a mistake looks like, and would take everyone's access.
    fn accept(&self, roster: Roster) -> Result<Roster> {
        let mut errors = Vec::new();
        for (group, place) in &self.never_empty {
            if roster.groups.get(group).is_some_and(BTreeSet::is_empty) {
                let message = format!("nobody is in the group `{group}` ({place})");
                errors.push(Error::new(ErrorKind::Input, message).help(
                    "check its name, and that its people are not all disabled; if it may be \
                     empty, give it `allow_empty: true`",
                ));
            }
        }
        Error::all(errors)?;
        Ok(roster)
    }
}
