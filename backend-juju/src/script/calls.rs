//! Each change as one item of a bulk call, and as the command that does the same.

use std::collections::BTreeSet;

use regrant_core::backend::{Action, Cause, Change, ObjectId, PrincipalId, Privileges, State};
use serde_json::{Value, json};

use crate::connect::{Facade, Flavour};
use crate::kinds::{self, CLOUD, CONTROLLER, MODEL, OFFER};
use crate::names::{self, Name};
use crate::read::{Estate, name_of};

/// The most that JAAS writes at once. It also bounds how stale the read before a demotion can be.
const MOST_ITEMS: usize = 100;

#[derive(Clone, Debug)]
pub(crate) enum Edit {
    /// Juju's one grant or revoke.
    Move {
        object: Name,
        from: Option<usize>,
        to: Option<usize>,
    },
    AddTuple {
        object: Name,
        level: usize,
    },
    /// `kept` is the level that must be there first.
    RemoveTuple {
        object: Name,
        level: usize,
        kept: Option<usize>,
    },
    Leave {
        set: String,
    },
    Disable,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    /// The place in the plan of the change that it serves.
    pub change: usize,
    pub principal: String,
    pub edit: Edit,
    stage: Stage,
}

/// Each has calls of its own, which are proved before the next begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// It waits for no grant that it does not need.
    Offboarding,
    Giving,
    Taking,
}

pub(crate) struct Call {
    pub facade: Facade,
    pub method: &'static str,
    pub steps: Vec<Step>,
}

/// The calls in the order in which they run.
pub(crate) fn calls(
    flavour: Flavour,
    state: &State,
    changes: &[Change],
) -> Result<Vec<Call>, String> {
    let offboarding = changes
        .iter()
        .filter(|change| matches!(change.cause, Cause::Offboarded(_)));
    let leavers: BTreeSet<PrincipalId> = offboarding.map(|change| change.principal).collect();
    // A disabled user's access cannot be changed, so whoever waits for a grant is also disabled after it.
    let mut waiting = BTreeSet::new();
    let mut steps = Vec::new();
    for (place, change) in changes.iter().enumerate() {
        let (principal, is_leaver) = (
            state.name(change.principal),
            leavers.contains(&change.principal),
        );
        let mut add = |edit: Edit, waits: bool| {
            let mut step = Step {
                change: place,
                principal: principal.to_owned(),
                edit,
                stage: Stage::Offboarding,
            };
            if !is_leaver || waits {
                step.stage = if step.takes() {
                    Stage::Taking
                } else {
                    Stage::Giving
                };
            }
            steps.push(step);
        };
        match change.action {
            Action::SetLevel { from, to, .. } if flavour == Flavour::Jaas => {
                for edit in change
                    .objects
                    .iter()
                    .flat_map(|&id| tuple_edits(name_of(state, id), from, to))
                {
                    add(edit, false);
                }
            }
            Action::SetLevel { from, to, .. } => {
                for &id in &change.objects {
                    let waits = is_leaver
                        && flavour == Flavour::Juju4
                        && needs_new_admin(state, id, &leavers);
                    if waits {
                        waiting.insert(change.principal);
                    }
                    add(
                        Edit::Move {
                            object: name_of(state, id),
                            from: from.highest(),
                            to,
                        },
                        waits,
                    );
                }
            }
            Action::Leave {
                role, only: None, ..
            } => add(
                Edit::Leave {
                    set: state.name(role).to_owned(),
                },
                false,
            ),
            Action::Alter { ref key, .. } if &**key == "login" && change.narrows() => {
                add(Edit::Disable, waiting.contains(&change.principal));
            }
            _ => return Err(format!("Juju has no call for a change to {principal}")),
        }
    }
    steps.sort_by_key(|step| step.stage);
    let alike =
        steps.chunk_by(|one, next| (one.stage, one.method()) == (next.stage, next.method()));
    let call = |steps: &[Step]| {
        let (facade, method) = steps[0].method();
        Call {
            facade,
            method,
            steps: steps.to_vec(),
        }
    };
    Ok(alike
        .flat_map(|steps| steps.chunks(MOST_ITEMS))
        .map(call)
        .collect())
}

/// Whether the object is a model that only leavers administer. Juju 4 takes nothing from it until it has another admin.
fn needs_new_admin(state: &State, object: ObjectId, leavers: &BTreeSet<PrincipalId>) -> bool {
    let mut admins = state
        .entries(object)
        .iter()
        .filter(|entry| entry.privileges.highest() == Some(kinds::top(MODEL)));
    state.object(object).kind == MODEL && admins.all(|entry| leavers.contains(&entry.grantee))
}

/// Tuples are a set, so the new level goes in before the old ones go out.
fn tuple_edits(object: Name, from: Privileges, to: Option<usize>) -> Vec<Edit> {
    let added = (kinds::stored(to) - from)
        .places()
        .map(|level| Edit::AddTuple {
            object: object.clone(),
            level,
        });
    let removed = (from - kinds::stored(to))
        .places()
        .map(|level| Edit::RemoveTuple {
            object: object.clone(),
            level,
            kept: to,
        });
    added.chain(removed).collect()
}

/// A revoke lands just below the level that it names, so one verb reaches any level without passing through another.
fn verb(object: &Name, from: Option<usize>, to: Option<usize>) -> (&'static str, &'static str) {
    let (action, named) = if to > from {
        ("grant", to)
    } else {
        ("revoke", Some(to.map_or(0, |to| to + 1)))
    };
    (action, kinds::level_name(object.kind, named))
}

impl Call {
    /// `estate` has the models' UUIDs.
    pub fn params(&self, estate: &Estate) -> Value {
        let key = match self.facade {
            Facade::JIMM => "tuples",
            Facade::USERS => "entities",
            _ => "changes",
        };
        json!({key: self.steps.iter().map(|step| step.item(estate)).collect::<Vec<_>>()})
    }
}

impl Step {
    /// Whether it takes access away.
    pub fn takes(&self) -> bool {
        match self.edit {
            Edit::Move { from, to, .. } => to < from,
            Edit::AddTuple { .. } => false,
            Edit::RemoveTuple { .. } | Edit::Leave { .. } | Edit::Disable => true,
        }
    }

    pub fn object(&self) -> Option<&Name> {
        match &self.edit {
            Edit::Move { object, .. }
            | Edit::AddTuple { object, .. }
            | Edit::RemoveTuple { object, .. } => Some(object),
            Edit::Leave { .. } | Edit::Disable => None,
        }
    }

    fn method(&self) -> (Facade, &'static str) {
        match &self.edit {
            Edit::Move { object, .. } => match object.kind {
                OFFER => (Facade::OFFERS, "ModifyOfferAccess"),
                MODEL => (Facade::MODELS, "ModifyModelAccess"),
                CLOUD => (Facade::CLOUDS, "ModifyCloudAccess"),
                _ => (Facade::CONTROLLER, "ModifyControllerAccess"),
            },
            Edit::AddTuple { .. } => (Facade::JIMM, "AddRelation"),
            Edit::RemoveTuple { .. } | Edit::Leave { .. } => (Facade::JIMM, "RemoveRelation"),
            Edit::Disable => (Facade::USERS, "DisableUser"),
        }
    }

    /// The subject, relation and target of a JAAS step.
    fn tuple(&self) -> Option<[String; 3]> {
        let (target, relation) = match &self.edit {
            Edit::AddTuple { object, level } | Edit::RemoveTuple { object, level, .. } => {
                (object.jaas_tag(), kinds::relations(object.kind)[*level])
            }
            Edit::Leave { set } => names::set_tag(set)?,
            Edit::Move { .. } | Edit::Disable => return None,
        };
        Some([names::subject(&self.principal), relation.to_owned(), target])
    }

    fn item(&self, estate: &Estate) -> Value {
        if let Some([subject, relation, target]) = self.tuple() {
            return json!({"object": subject, "relation": relation, "target_object": target});
        }
        let tag = names::user_tag(&self.principal);
        let Edit::Move { object, from, to } = &self.edit else {
            return json!({"tag": tag});
        };
        let (action, access) = verb(object, *from, *to);
        let mut item = json!({"user-tag": tag, "action": action, "access": access});
        match object.kind {
            OFFER => item["offer-url"] = object.text.as_str().into(),
            MODEL => {
                item["model-tag"] = estate
                    .objects
                    .get(object)
                    .and_then(|found| found.uuid.as_deref())
                    .map(names::model_tag)
                    .into()
            }
            CLOUD => item["cloud-tag"] = names::cloud_tag(&object.text).into(),
            _ => {}
        }
        item
    }

    /// `alias` is the controller's name in the Juju client, without which the command goes to the current one.
    pub fn command(&self, alias: Option<&str>) -> String {
        let user = self.principal.clone();
        let (command, arguments) = match (&self.edit, self.tuple()) {
            (_, Some(tuple)) => (
                format!(
                    "jaas {}-permission",
                    if self.takes() { "remove" } else { "add" }
                ),
                tuple.to_vec(),
            ),
            (Edit::Move { object, from, to }, _) => {
                let (action, access) = verb(object, *from, *to);
                let object_name = (object.kind != CONTROLLER).then(|| object.text.clone());
                let suffix = if object.kind == CLOUD { "-cloud" } else { "" };
                (
                    format!("{action}{suffix}"),
                    [user, access.to_owned()]
                        .into_iter()
                        .chain(object_name)
                        .collect(),
                )
            }
            _ => ("disable-user".to_owned(), vec![user]),
        };
        let words = alias
            .map(|alias| format!("-c {}", names::shell_word(alias)))
            .into_iter();
        let words: Vec<String> = words
            .chain(arguments.iter().map(|argument| names::shell_word(argument)))
            .collect();
        format!("juju {command} {}", words.join(" "))
    }
}
