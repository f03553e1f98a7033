//! What Snowflake would refuse half-way, or what would lock the login out, found before anything runs. An offboarding
//! or an expiry is not refused for want of authority: it does what it can.

use indexmap::IndexMap;
use regrant_core::backend::{
    Action, Cause, Change, Difference, ObjectId, PrincipalId, Privileges, Script, State,
};
use rustc_hash::FxHashMap;

use super::{grantee, holding, object_of};
use crate::authority::{Authority, Hierarchy};
use crate::kinds::{self, DATABASE, IMPORTED_PRIVILEGES, STAGE};
use crate::names::Grantee;
use crate::read::{Survey, is_imported};
use crate::section::SYSTEM_ROLES;

const STRONGER_ROLE: &str = "log in with a role that has MANAGE GRANTS, such as SECURITYADMIN";

/// The cause, and the way out.
type Refusal = (String, &'static str);

struct Check<'a> {
    before: &'a State,
    after: &'a State,
    survey: &'a Survey,
    now: &'a Authority<'a>,
    then: Authority<'a>,
    creator: Authority<'a>,
    hierarchy: Hierarchy,
    manages_grants: bool,
}

pub(super) fn find(
    &Difference {
        before,
        after,
        changes,
        ..
    }: &Difference<'_>,
    survey: &Survey,
    now: &Authority<'_>,
    script: &mut Script,
) {
    let (then, hierarchy) = (Authority::new(after, survey), Hierarchy::new(after));
    let creator = Authority::to_create(before, survey);
    let check = Check {
        before,
        after,
        survey,
        now,
        then,
        creator,
        hierarchy,
        manages_grants: now.manages_grants(),
    };
    let (mut refused, mut given_up) = (Findings::default(), Findings::default());
    if let Some(lockout) = check.lockout() {
        refused.add(lockout, Vec::new());
    }
    let mut overdue_on: FxHashMap<Subject, Vec<usize>> = FxHashMap::default();
    for (place, change) in changes
        .iter()
        .enumerate()
        .filter(|(_, change)| change.cause.is_overdue())
    {
        for subject in Subject::all_of(change) {
            overdue_on.entry(subject).or_default().push(place);
        }
    }
    for (place, change) in changes.iter().enumerate() {
        let mut is_refused = false;
        for subject in Subject::all_of(change) {
            let Some(refusal) = check.change(change, subject) else {
                continue;
            };
            // Without its repair or its cascade, the removal that needs it has to stay undone too.
            let places = match change.cause {
                cause if cause.is_overdue() => vec![place],
                Cause::Repair | Cause::Cascade => {
                    overdue_on.get(&subject).cloned().unwrap_or_default()
                }
                _ => Vec::new(),
            };
            if !places.is_empty() {
                given_up.add(
                    refusal,
                    places
                        .into_iter()
                        .map(|place| Part { place, subject })
                        .collect(),
                );
            } else if !is_refused {
                refused.add(refusal, Vec::new());
                is_refused = true;
            }
        }
    }
    for (help, finding) in refused.0 {
        script.refuse(finding.sentence(), help);
    }
    for (help, finding) in given_up.0 {
        let cause = format!(
            "an offboarding or an expiry is left unfinished: {}; {help}",
            finding.sentence()
        );
        for Part { place, subject } in finding.parts {
            let object = if let Subject::Object(id) = subject {
                Some(id)
            } else {
                None
            };
            script.give_up(place, object, cause.clone());
        }
    }
}

/// What a change needs authority over.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Object(ObjectId),
    Principal(PrincipalId),
}

impl Subject {
    fn all_of(change: &Change) -> Vec<Self> {
        match change.action {
            Action::Join { role, .. } | Action::Leave { role, .. } => vec![Self::Principal(role)],
            _ if change.objects.is_empty() => vec![Self::Principal(change.principal)],
            _ => change.objects.iter().copied().map(Self::Object).collect(),
        }
    }
}

/// The change at `place`, as far as it is about `subject`.
struct Part {
    place: usize,
    subject: Subject,
}

/// By their way out. One mistake can spoil thousands of changes, so each sort is named once.
#[derive(Default)]
struct Findings(IndexMap<&'static str, Finding>);

struct Finding {
    first_cause: String,
    count: usize,
    parts: Vec<Part>,
}

impl Findings {
    fn add(&mut self, (cause, help): Refusal, parts: Vec<Part>) {
        let finding = self.0.entry(help).or_insert(Finding {
            first_cause: cause,
            count: 0,
            parts: Vec::new(),
        });
        finding.count += 1;
        finding.parts.extend(parts);
    }
}

impl Finding {
    fn sentence(&self) -> String {
        match self.count {
            1 => self.first_cause.clone(),
            count => format!("{}, and {} more like it", self.first_cause, count - 1),
        }
    }
}

impl Check<'_> {
    fn lockout(&self) -> Option<Refusal> {
        let (role, role_name) = (
            self.before.find_principal(&self.survey.role)?,
            &self.survey.role,
        );
        // A plan for another role knows no user.
        let login = self.before.login.unwrap_or(role);
        let user = self
            .before
            .login
            .map_or("its user", |login| self.before.name(login));
        let can_use = |state: &State| {
            Hierarchy::new(state)
                .beneath(state.everyone.into_iter().chain([login]))
                .contains(&role)
        };
        let loses = |has: &dyn Fn(&State) -> bool| has(self.before) && !has(self.after);
        let cause = if loses(&|state| state.principal(login).is("login")) {
            format!("it would disable {user}")
        } else if loses(&|state| state.principal(role).exists) || loses(&can_use) {
            format!("{user} would lose the role {role_name}")
        } else if self.manages_grants && !self.then.manages_grants() {
            let is_own = self.creator.manages_grants();
            format!(
                "{} would lose MANAGE GRANTS",
                if is_own { role_name } else { user }
            )
        } else {
            return None;
        };
        Some((
            format!("the plan would lock its own login out: {cause}"),
            "keep that access in the policy, or apply with another login",
        ))
    }

    fn change(&self, change: &Change, subject: Subject) -> Option<Refusal> {
        let (who, name) = (
            grantee(self.before, change.principal),
            self.before.name(change.principal),
        );
        if let Subject::Object(object) = subject {
            return self.on_object(change, &who, object);
        }
        match change.action {
            Action::Create(_) => self.create(&who, name),
            Action::Drop { .. } if SYSTEM_ROLES.contains(&name) => Some((
                format!("{name} is a system role, which cannot be dropped"),
                "remove `absent`",
            )),
            Action::Alter { .. } if matches!(who, Grantee::User(_)) => {
                self.disable(change.principal)
            }
            Action::Alter { .. } if self.owns_principal(self.now, change.principal) => None,
            Action::Drop { .. } if self.owns_principal(&self.then, change.principal) => None,
            Action::Alter { .. } | Action::Drop { .. } => Some((
                format!("{} does not own {name}", self.survey.role),
                "only a role's owner can alter or drop it; log in with that role, or one above it",
            )),
            Action::Join { role, .. } => self
                .join(role, &who, name)
                .or_else(|| self.administer(role)),
            Action::Leave { role, .. } => self.administer(role),
            _ => None,
        }
    }

    fn disable(&self, user: PrincipalId) -> Option<Refusal> {
        let owner =
            object_of(self.before, user).and_then(|object| self.before.object(object).owner);
        // Where even MANAGE GRANTS shows no owner, only trying can tell. The lockout has its own refusal.
        let may = owner.map_or(self.manages_grants, |owner| self.now.is_active(owner));
        if may || Some(user) == self.before.login {
            return None;
        }
        let cause = format!(
            "{} does not own {}, and so cannot disable it",
            self.survey.role,
            self.before.name(user)
        );
        Some((
            cause,
            "log in with the role that owns the user, or one above it",
        ))
    }

    fn owns_principal(&self, authority: &Authority<'_>, principal: PrincipalId) -> bool {
        object_of(self.before, principal).is_some_and(|object| authority.owns(object))
    }

    fn create(&self, who: &Grantee, name: &str) -> Option<Refusal> {
        let may = match who {
            Grantee::DatabaseRole { database, .. } => {
                match self.before.find(None, DATABASE, database) {
                    Some(database) => self.creator.holds("create database role", database),
                    None => {
                        return Some((
                            format!("there is no database for the role {name}"),
                            "a dotted name is a database role; create its database first",
                        ));
                    }
                }
            }
            _ => self.creator.holds_on_account("create role"),
        };
        let help = "grant it CREATE ROLE on the account, or for a database role, CREATE DATABASE ROLE on the database";
        (!may).then(|| (format!("{} may not create {name}", self.survey.role), help))
    }

    fn join(&self, role: PrincipalId, member: &Grantee, name: &str) -> Option<Refusal> {
        let help = match (grantee(self.before, role), member) {
            _ if Some(role) == self.before.everyone => {
                "every role and user has PUBLIC already; remove the membership"
            }
            (Grantee::User(_), _) => "a user has no members; list the user under a role's `users`",
            (
                Grantee::DatabaseRole { database: own, .. },
                Grantee::DatabaseRole { database, .. },
            ) if own == *database => {
                return None;
            }
            (_, Grantee::DatabaseRole { .. }) => {
                "a database role can be a member only of its own database's roles"
            }
            _ => return None,
        };
        Some((
            format!("{name} cannot be a member of {}", self.before.name(role)),
            help,
        ))
    }

    fn administer(&self, role: PrincipalId) -> Option<Refusal> {
        let has_option = || {
            self.before
                .memberships
                .iter()
                .any(|row| row.role == role && row.options.admin && self.now.is_active(row.member))
        };
        let may = self.manages_grants
            || !self.before.principal(role).exists
            || self.owns_principal(self.now, role)
            || has_option();
        (!may).then(|| {
            (
                format!(
                    "{} may not change the members of {}",
                    self.survey.role,
                    self.before.name(role)
                ),
                STRONGER_ROLE,
            )
        })
    }

    fn on_object(&self, change: &Change, who: &Grantee, object: ObjectId) -> Option<Refusal> {
        let (state, name) = (self.before, self.before.name(change.principal));
        let (verb, privileges, help) = match change.action {
            Action::Grant {
                privileges,
                with_option,
                ..
            } => (
                "get",
                privileges,
                self.grant(change, who, object, privileges, with_option),
            ),
            Action::Revoke { privileges, .. } => (
                "lose",
                privileges,
                self.revoke(change.principal, who, object),
            ),
            _ => (
                "get",
                Privileges::NONE,
                self.transfer(change.principal, who, object),
            ),
        };
        let help =
            help.or_else(|| (!self.may_change(object, privileges)).then_some(STRONGER_ROLE))?;
        let what = if privileges.is_empty() {
            "ownership".to_owned()
        } else {
            state
                .kind(object)
                .names(privileges)
                .collect::<Vec<_>>()
                .join(", ")
        };
        Some((
            format!("{name} cannot {verb} {what} on {}", state.describe(object)),
            help,
        ))
    }

    fn managed_schema(&self, object: ObjectId) -> Option<ObjectId> {
        let parent = self
            .before
            .object(object)
            .parent
            .filter(|_| !self.survey.managed_schemas.is_empty());
        parent.filter(|&parent| {
            self.survey
                .managed_schemas
                .contains(&self.before.path(parent))
        })
    }

    /// `privileges` is empty for a change of owner.
    fn may_change(&self, object: ObjectId, privileges: Privileges) -> bool {
        self.manages_grants
            || match self.managed_schema(object) {
                Some(schema) => self.now.owns(schema),
                None if self.before.object(object).is_future() => false,
                None => {
                    self.now.owns(object)
                        || (!privileges.is_empty()
                            && self.now.grantable(object).contains(privileges))
                }
            }
    }

    fn reach(&self, who: &Grantee, object: ObjectId) -> Option<&'static str> {
        let Grantee::DatabaseRole { database, .. } = who else {
            return None;
        };
        let top = self.before.object(self.before.lineage(object).last()?);
        (top.kind != DATABASE || top.name() != database).then_some(
            "a database role holds nothing outside its own database; use an account role",
        )
    }

    fn grant(
        &self,
        change: &Change,
        who: &Grantee,
        object: ObjectId,
        privileges: Privileges,
        with_option: bool,
    ) -> Option<&'static str> {
        let (state, imported) = (
            self.before,
            self.before.kind(object).set(&[IMPORTED_PRIVILEGES]),
        );
        let is_future = state.object(object).is_future();
        Some(match who {
            _ if is_imported(state, object) && (privileges != imported || with_option) => {
                "a database from a share or an application takes only `imported privileges`, with no grant option"
            }
            _ if !is_imported(state, object) && privileges.overlaps(imported) => {
                "`imported privileges` is for a database from a share; use `usage`"
            }
            Grantee::User(_) if is_future => "a user takes no future grants; give them to a role",
            Grantee::DatabaseRole { .. } if is_future && !self.may_use_database(object) => {
                "future grants to a database role need USAGE on its database; grant that to the role in use"
            }
            // Snowflake would record the same grantor again, and the new row would go with the old.
            _ if change.cause == Cause::Repair
                && !self.now.owns(object)
                && (self.now.grantable(object) - self.then.grantable(object))
                    .overlaps(privileges) =>
            {
                "it rests on a grant option that the role in use is losing; apply with the owner's role, or with one that lacks that option"
            }
            _ => {
                return self
                    .reach(who, object)
                    .or_else(|| self.stage_order(change.principal, object));
            }
        })
    }

    fn may_use_database(&self, object: ObjectId) -> bool {
        let database = self.before.lineage(object).last();
        database.is_some_and(|database| {
            self.now.holds("usage", database) || self.then.holds("usage", database)
        })
    }

    fn revoke(
        &self,
        principal: PrincipalId,
        who: &Grantee,
        object: ObjectId,
    ) -> Option<&'static str> {
        match who {
            Grantee::DatabaseRole { .. } if !self.may_use_database(object) => Some(
                "Snowflake ignores a revoke from a database role without USAGE on its database; grant that to the role in use",
            ),
            _ => self.stage_order(principal, object),
        }
    }

    fn stage_order(&self, principal: PrincipalId, object: ObjectId) -> Option<&'static str> {
        let has = |name| {
            holding(self.after, object, principal)
                .0
                .overlaps(self.after.kind(object).set(&[name]))
        };
        (kinds::family(self.after.object(object).kind) == STAGE && has("write") && !has("read"))
            .then_some("WRITE on a stage needs READ; give both or neither")
    }

    fn is_managed_with_future_owner(&self, object: ObjectId) -> bool {
        self.before
            .presets_owner
            .iter()
            .any(|&future| self.before.object(future).parent == Some(object))
            && self
                .survey
                .managed_schemas
                .contains(&self.before.path(object))
    }

    fn transfer(
        &self,
        owner: PrincipalId,
        who: &Grantee,
        object: ObjectId,
    ) -> Option<&'static str> {
        let schema_owner = self
            .managed_schema(object)
            .and_then(|schema| self.after.object(schema).owner);
        Some(match who {
            Grantee::User(_) => "only a role can own something",
            _ if !self.before.kind(object).has_owner => {
                "Snowflake cannot move an object of this kind; create it again with the new owner"
            }
            _ if self.is_managed_with_future_owner(object) => {
                "a managed access schema cannot change hands while it has a future grant of OWNERSHIP; revoke that by hand"
            }
            _ if schema_owner.is_some_and(|above| {
                !self
                    .hierarchy
                    .beneath(self.after.everyone.into_iter().chain([above]))
                    .contains(&owner)
            }) =>
            {
                "in a managed access schema, the new owner must be beneath the schema's owner; make that role a member of it"
            }
            _ if !self.manages_grants && !self.then.is_active(owner) => STRONGER_ROLE,
            _ => return self.reach(who, object),
        })
    }
}
