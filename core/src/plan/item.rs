//! One change on one object, in words that mean the same in every run.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::diff::TargetDiff;
use crate::model::{
    Action, Cause, Change, MemberOptions, ObjectId, PrincipalId, Privileges, State,
};
use crate::provenance::Source;

/// What a change does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Operation {
    /// Creates a role, a user or a share.
    CreateRole,
    /// Changes one attribute of a role or user.
    AlterRole,
    /// Drops a role.
    DropRole,
    /// Adds the principal to a role.
    AddMember,
    /// Changes the options of a membership.
    AlterMember,
    /// Takes the principal out of a role.
    RemoveMember,
    /// Gives privileges.
    Grant,
    /// Takes privileges, or the right to pass them on.
    Revoke,
    /// Makes the principal the owner.
    SetOwner,
    /// Moves the principal on a ladder.
    SetLevel,
    /// Ends the principal's open connections.
    EndSessions,
}

impl Operation {
    pub(crate) fn of(change: &Change) -> Self {
        match change.action {
            Action::Create(_) => Self::CreateRole,
            Action::Alter { .. } => Self::AlterRole,
            Action::Drop { .. } => Self::DropRole,
            Action::Join { is_new: true, .. } => Self::AddMember,
            Action::Leave { only: None, .. } => Self::RemoveMember,
            Action::Join { .. } | Action::Leave { .. } => Self::AlterMember,
            Action::Grant { .. } => Self::Grant,
            Action::Revoke { .. } | Action::Disown => Self::Revoke,
            Action::Own { .. } => Self::SetOwner,
            Action::SetLevel { .. } => Self::SetLevel,
            Action::EndSessions => Self::EndSessions,
        }
    }
}

/// Whether a change gives, takes or alters, as totals count it and a plan marks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Gives,
    Alters,
    Takes,
}

impl Sign {
    pub fn of(change: &Change) -> Self {
        match change.action {
            Action::SetLevel { to: None, .. } => return Self::Takes,
            Action::SetLevel { from, .. } if from.is_empty() => return Self::Gives,
            _ => {}
        }
        match Operation::of(change) {
            Operation::CreateRole | Operation::AddMember | Operation::Grant => Self::Gives,
            Operation::DropRole | Operation::RemoveMember | Operation::Revoke => Self::Takes,
            _ => Self::Alters,
        }
    }

    #[cfg(feature = "views")]
    pub fn symbol(self) -> char {
        match self {
            Self::Gives => '+',
            Self::Alters => '~',
            Self::Takes => '-',
        }
    }
}

/// One change on one object, role or membership.
///
/// What does not apply to its action is empty, and left out of JSON.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Item {
    /// What it does.
    pub action: Operation,
    /// The role itself, the member, the grantee or the new owner.
    pub principal: String,
    /// The object as a policy writes it, or the role.
    pub object: String,
    /// The object's kind, or `role`.
    pub kind: &'static str,
    /// The object's database, where its name leaves that out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    /// Whether it is about the default privileges or the owner of objects that do not exist yet.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub future: bool,
    /// Whether it is about an inherited grant, which covers all such objects, now and later.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inherited: bool,
    /// Whose future objects it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_by: Option<String>,
    /// The privileges, in lower case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub privileges: Vec<&'static str>,
    /// Whether a grant gives the grant option too, or a revoke takes only that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub grant_option: bool,
    /// Who granted what is taken, if not the owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grantor: Option<String>,
    /// A new role's attributes, or the options that a membership gets or loses.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<String, String>,
    /// The attribute that changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attribute: Option<String>,
    /// The level, owner or value before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The level, owner or value after, or who gets what a dropped role owns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// Why: `rule`, `not_in_policy`, `expired`, `offboarded`, `absent`, `cascade`, `repair` or
    /// `follows`.
    pub reason: &'static str,
    /// The file and line that ask for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The `reason` that the policy gives there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_reason: Option<Arc<str>>,
    /// The group that has the principal, if that line names a group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Arc<Source>>,
}

/// The change once for each of its objects, or once if it is about a role or a membership.
pub(crate) fn items<'a>(
    diff: &'a TargetDiff,
    change: &'a Change,
) -> impl Iterator<Item = Item> + 'a {
    let shared = shared_item(diff, change);
    (0..change.objects.len().max(1)).map(move |index| {
        let mut item = shared.clone();
        if let Some(&object) = change.objects.get(index) {
            item.set_object(&diff.before, object);
        }
        item
    })
}

/// What all the items of a change have in common.
pub(crate) fn shared_item(diff: &TargetDiff, change: &Change) -> Item {
    let principal = diff.before.name(change.principal);
    let entry = change.cause.span();
    let mut item = Item {
        action: Operation::of(change),
        principal: principal.to_owned(),
        object: principal.to_owned(),
        kind: "role",
        database: None,
        future: false,
        inherited: false,
        created_by: None,
        privileges: Vec::new(),
        grant_option: false,
        grantor: None,
        attributes: BTreeMap::new(),
        attribute: None,
        from: None,
        to: None,
        reason: reason(change.cause),
        rule: entry.map(|span| diff.sources.locate(span)),
        rule_reason: diff.reason_of(change).cloned(),
        source: diff.source_of(change).cloned(),
    };
    item.set_details(&diff.before, change);
    item
}

fn reason(cause: Cause) -> &'static str {
    match cause {
        Cause::Rule(_) => "rule",
        Cause::NotInPolicy => "not_in_policy",
        Cause::Expired(_) => "expired",
        Cause::Offboarded(_) => "offboarded",
        Cause::Absent(_) => "absent",
        Cause::Cascade => "cascade",
        Cause::Repair => "repair",
        Cause::Follows => "follows",
    }
}

impl Item {
    fn set_object(&mut self, state: &State, id: ObjectId) {
        self.object = state.path(id);
        self.kind = state.kind(id).name;
        self.database = state.omitted_database(id).map(str::to_owned);
        let object = state.object(id);
        self.future = object.is_for_later();
        self.inherited = object.is_inherited();
        self.created_by = name_of(state, object.creator());
    }

    fn set_details(&mut self, state: &State, change: &Change) {
        match change.action {
            Action::Create(ref attributes) => {
                for (key, value) in attributes {
                    self.attributes.insert(key.to_string(), value.clone());
                }
            }
            Action::Alter {
                ref key,
                ref from,
                ref to,
            } => {
                self.attribute = Some(key.to_string());
                self.from = from.clone();
                self.to = to.clone();
            }
            Action::Drop { reassign_to } => self.to = name_of(state, reassign_to),
            Action::Join {
                role,
                options,
                is_new,
                ..
            } => {
                // Of a new membership, only what differs from a plain one is worth saying.
                let usual = if is_new {
                    MemberOptions::PLAIN
                } else {
                    MemberOptions::NONE
                };
                self.object = state.name(role).to_owned();
                self.set_options(state, options.without(usual), "true");
                self.set_options(state, usual.without(options), "false");
            }
            Action::Leave {
                role,
                grantor,
                only,
                ..
            } => {
                self.object = state.name(role).to_owned();
                self.grantor = name_of(state, grantor);
                self.set_options(state, only.unwrap_or_default(), "false");
            }
            Action::Grant {
                privileges,
                with_option,
                ..
            } => {
                self.privileges = privilege_names(state, change, privileges);
                self.grant_option = with_option;
            }
            Action::Revoke {
                privileges,
                option_only,
                grantor,
                ..
            } => {
                self.privileges = privilege_names(state, change, privileges);
                self.grant_option = option_only;
                self.grantor = name_of(state, grantor);
            }
            Action::Own { from } => {
                self.from = name_of(state, from);
                self.to = name_of(state, Some(change.principal));
            }
            Action::Disown => self.privileges = vec!["ownership"],
            Action::SetLevel { from, to } => {
                self.from = level_name(state, change, from.highest());
                self.to = level_name(state, change, to);
            }
            Action::EndSessions => {}
        }
    }

    fn set_options(&mut self, state: &State, options: MemberOptions, value: &str) {
        let settable = options.within(state.vocabulary.settable_options());
        for name in settable.names(state.vocabulary.admin_key) {
            self.attributes.insert(name.to_owned(), value.to_owned());
        }
    }
}

fn name_of(state: &State, id: Option<PrincipalId>) -> Option<String> {
    Some(state.name(id?).to_owned())
}

fn privilege_names(state: &State, change: &Change, privileges: Privileges) -> Vec<&'static str> {
    match change.objects.first() {
        Some(&object) => state.kind(object).names(privileges).collect(),
        None => Vec::new(),
    }
}

fn level_name(state: &State, change: &Change, level: Option<usize>) -> Option<String> {
    let name = privilege_names(state, change, Privileges::one(level?)).pop()?;
    Some(name.to_owned())
}
