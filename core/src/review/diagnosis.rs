//! The answer to one question of whether a principal can use an object.

use serde::Serialize;

use super::rule_to_add::rule_for;
use crate::access::{Access, EffectiveAccess, MissingLink, TracedRoute, Tracer};
use crate::diff::TargetDiff;
use crate::model::{ObjectId, PrincipalId, Privileges, State};

/// How many roles or other ways the notes name.
pub(super) const MOST_NAMED: usize = 5;

/// Whether one principal can use one privilege on one object, by the object's own name and with no
/// change of role.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The target's name.
    pub target: String,
    /// Who was asked about.
    pub principal: String,
    /// The privilege or level, in lower case.
    pub privilege: &'static str,
    /// The object as a policy writes it.
    pub object: String,
    /// The object's kind.
    pub kind: &'static str,
    /// The object's database, where its name leaves that out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    /// Whether the server allows it.
    pub allowed: bool,
    /// The paths by which it is allowed.
    pub paths: Vec<Access>,
    /// What is lacking, if it is not.
    pub missing: Vec<Missing>,
    /// What else bears on it, such as row security, a sentence each.
    pub notes: Vec<String>,
    /// The object in words.
    #[serde(skip)]
    #[cfg_attr(not(feature = "views"), expect(dead_code))]
    pub(crate) object_words: String,
    /// A sentence for each path.
    #[serde(skip)]
    pub(crate) path_words: Vec<String>,
}

/// A privilege without which the server denies something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Missing {
    /// The privilege or level.
    pub privilege: &'static str,
    /// What it is lacking on, as a policy writes that.
    pub object: String,
    /// The object's kind.
    pub kind: &'static str,
    /// Who lacks it: the principal, or the owner of a view or routine.
    pub principal: String,
    /// The view or routine that needs it, if the statement itself does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needed_by: Option<String>,
    /// The policy's YAML that would give it. There is none if the policy does so already.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// All of that in a sentence.
    #[serde(skip)]
    pub(crate) words: String,
    /// Where in the policy `rule` goes.
    #[serde(skip)]
    pub(crate) rule_place: String,
}

#[derive(Clone, Copy)]
pub(super) struct Question {
    pub principal: PrincipalId,
    pub privilege: Privileges,
    pub object: ObjectId,
}

/// Answers questions about one target.
pub(super) struct Diagnoser<'a> {
    pub diff: &'a TargetDiff,
    pub tracer: Tracer<'a>,
    /// Access once the policy is applied. `None` if that changes nothing.
    after: Option<EffectiveAccess<'a>>,
}

impl<'a> Diagnoser<'a> {
    pub fn new(diff: &'a TargetDiff) -> Self {
        let has_changes = !diff.changes().is_empty();
        Self {
            diff,
            tracer: Tracer::new(&diff.before, &diff.wanted),
            after: has_changes.then(|| EffectiveAccess::new(diff.after())),
        }
    }

    pub fn diagnose(&mut self, question: Question) -> Diagnosis {
        let state = &self.diff.before;
        let Question {
            principal,
            privilege,
            object,
        } = question;
        let links = self
            .tracer
            .access
            .missing_links(principal, object, privilege);
        let mut diagnosis = Diagnosis {
            target: self.diff.name.clone(),
            principal: state.name(principal).to_owned(),
            privilege: privilege_name(state, object, privilege),
            object: state.path(object),
            kind: state.kind(object).name,
            database: state.omitted_database(object).map(str::to_owned),
            allowed: !links.iter().any(|link| link.is_certain),
            paths: Vec::new(),
            missing: Vec::new(),
            notes: Vec::new(),
            object_words: state.describe_fully(object),
            path_words: Vec::new(),
        };

        let links_after = match &self.after {
            Some(after) => after.missing_links(principal, object, privilege),
            None => links.clone(),
        };
        for link in &links {
            let missing = self.missing(link, links_after.contains(link));
            if link.is_certain {
                diagnosis.missing.push(missing);
            } else if let Some(rule) = &missing.rule {
                let Missing {
                    words, rule_place, ..
                } = &missing;
                diagnosis
                    .notes
                    .push(format!("{words}; to give it, add {rule_place}: {rule}"));
            } else {
                diagnosis.notes.push(missing.words);
            }
        }
        self.check_login(principal, &mut diagnosis);

        let is_allowed_after = !links_after.iter().any(|link| link.is_certain);
        if diagnosis.allowed {
            self.add_paths(question, &mut diagnosis);
            if !is_allowed_after {
                diagnosis
                    .notes
                    .push("the next apply takes this away".to_owned());
            }
        } else {
            self.add_other_ways(question, &mut diagnosis.notes);
            if links.iter().any(|link| link.is_certain) {
                self.add_advice(question, is_allowed_after, &mut diagnosis.notes);
                self.add_undeclared(&links_after, &mut diagnosis.notes);
                self.add_out_of_scope(&links_after, &mut diagnosis.notes);
                self.add_row_security_to_come(question, &mut diagnosis.notes);
            }
        }
        diagnosis
    }

    fn missing(&self, link: &MissingLink, stays_missing: bool) -> Missing {
        let state = &self.diff.before;
        let role = state.name(link.role);
        let privilege = privilege_name(state, link.object, link.privilege);
        let mut words = format!(
            "{role} lacks {privilege} on {}",
            state.describe_fully(link.object)
        );
        if let Some(dependent) = link.needed_by {
            let verb = if link.is_certain { "needs" } else { "may need" };
            words += &format!(", which {} {verb}", state.describe(dependent));
        }
        let refusal = self.refusal_of(link);
        if let Some(way_out) = refusal {
            words += &format!(", and cannot be given it: {way_out}");
        }
        let mut rule_place = "under `grants`".to_owned();
        if state.kind(link.object).is_ladder() {
            rule_place = format!("to the rule for {}", state.describe(link.object));
        }
        Missing {
            privilege,
            object: state.path(link.object),
            kind: state.kind(link.object).name,
            principal: role.to_owned(),
            needed_by: link.needed_by.map(|id| state.path(id)),
            rule: (stays_missing && refusal.is_none()).then(|| rule_for(state, link, privilege)),
            words,
            rule_place,
        }
    }

    /// What to do instead, if no rule could close the link.
    pub(super) fn refusal_of(&self, link: &MissingLink) -> Option<&'static str> {
        let dialect = self.diff.wanted.dialect.as_ref()?;
        let verdict =
            dialect.check_grant(&self.diff.before, link.role, link.object, link.privilege);
        verdict.err()
    }

    /// A role is there to be used by its members, but a user that is locked out can do nothing.
    fn check_login(&self, id: PrincipalId, diagnosis: &mut Diagnosis) {
        let principal = self.diff.before.principal(id);
        if principal.can_log_in() || !principal.attributes.contains_key("login") {
            return;
        }
        let words = format!("{} cannot log in", principal.name);
        if !principal.is_user() {
            diagnosis.notes.push(words);
            return;
        }
        diagnosis.allowed = false;
        diagnosis.missing.push(Missing {
            privilege: "login",
            object: principal.name.to_string(),
            kind: "user",
            principal: principal.name.to_string(),
            needed_by: None,
            rule: None,
            words,
            rule_place: String::new(),
        });
    }

    fn add_paths(&mut self, question: Question, diagnosis: &mut Diagnosis) {
        let state = &self.diff.before;
        let object = question.object;
        let access = &self.tracer.access;
        for mut route in access.plain_routes(question.principal, object, question.privilege) {
            route.holding.privileges = question.privilege;
            for mut traced in self.tracer.trace(route, &[object].into()) {
                diagnosis.paths.extend(traced.accesses(self.diff, state));
                let rows = traced.row_security(state, object, question.privilege);
                if let Some(note) = rows.filter(|note| !diagnosis.notes.contains(note)) {
                    diagnosis.notes.push(note);
                }
                traced.rows = None;
                diagnosis.path_words.push(self.sentence(&traced));
            }
        }
        self.add_row_security_below(question, &mut diagnosis.notes);
    }

    /// A view can come back empty because of the row security of a table below it.
    fn add_row_security_below(&mut self, question: Question, notes: &mut Vec<String>) {
        let state = &self.diff.before;
        let access = &self.tracer.access;
        for (table, rows) in access.rows_below(question.principal, question.object) {
            if let Some(words) = rows.words(state, table, state.kind(table).set(&["select"])) {
                let note = format!("on {}: {words}", state.describe(table));
                if !notes.contains(&note) {
                    notes.push(note);
                }
            }
        }
    }

    /// Names the ways in which the principal gets at the object all the same.
    fn add_other_ways(&mut self, question: Question, notes: &mut Vec<String>) {
        let state = &self.diff.before;
        let is_asked = |principal| principal == question.principal;
        let mut traced = Vec::new();
        for id in [question.object]
            .into_iter()
            .chain(state.columns(question.object))
        {
            for route in self.tracer.access.routes(id, is_asked) {
                let is_other = if id == question.object {
                    route.actor.has_switched() || route.is_self_granted()
                } else {
                    route.holding.outer.is_none()
                };
                if is_other && !route.is_blocked() {
                    traced.extend(self.tracer.trace(route, &[id].into()));
                }
            }
        }
        traced.extend(self.tracer.trace_indirect(question.object, is_asked));

        let name = privilege_name(state, question.object, question.privilege);
        let mut sentences = Vec::new();
        for mut traced in traced {
            let privilege = state.kind(traced.objects[0]).set(&[name]);
            if traced.route.holding.privileges.overlaps(privilege) {
                traced.route.holding.privileges = privilege;
                sentences.push(format!("there is another way: {}", self.sentence(&traced)));
            }
        }
        if sentences.len() > MOST_NAMED {
            let more = sentences.split_off(MOST_NAMED).len();
            sentences.push(format!("there are {more} more ways"));
        }
        notes.append(&mut sentences);
    }

    fn sentence(&self, traced: &TracedRoute) -> String {
        let state = &self.diff.before;
        traced.sentence(self.diff, state, &state.describe_fully(traced.objects[0]))
    }
}

fn privilege_name(state: &State, id: ObjectId, privilege: Privileges) -> &'static str {
    state.kind(id).names(privilege).next().unwrap_or_default()
}
