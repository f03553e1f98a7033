//! One change on one object, in words that mean the same in every run.

use std::collections::BTreeMap;

use serde::Serialize;

use super::TargetPlan;
use crate::model::{Action, Cause, Change, ObjectId};

/// What a change does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Operation {
    /// Creates a role.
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
            Action::Revoke { .. } => Self::Revoke,
            Action::Own { .. } => Self::SetOwner,
            Action::SetLevel { .. } => Self::SetLevel,
            Action::EndSessions => Self::EndSessions,
        }
    }

    /// `+`, `-` or `~`.
    pub(crate) fn sign(self, change: &Change) -> char {
        match (self, &change.action) {
            (Self::CreateRole | Self::AddMember | Self::Grant, _) => '+',
            (Self::DropRole | Self::RemoveMember | Self::Revoke, _)
            | (_, Action::SetLevel { to: None, .. }) => '-',
            (_, Action::SetLevel { from, .. }) if from.is_empty() => '+',
            _ => '~',
        }
    }
}

/// One change on one object, role or membership. What does not apply to its action is empty, and left out of JSON.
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
    /// Whether it is about the default for objects that do not exist yet.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub future: bool,
    /// Whose future objects those are.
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
    /// Why: `rule`, `not_in_policy`, `expired`, `offboarded`, `absent`, `cascade`, `repair` or `follows`.
    pub reason: &'static str,
    /// The file and line that ask for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
}

impl TargetPlan {
    pub(crate) fn items<'a>(&'a self, change: &'a Change) -> impl Iterator<Item = Item> + 'a {
        let shared = self.item(change);
        let objects = change
            .objects
            .iter()
            .copied()
            .map(Some)
            .chain(change.objects.is_empty().then_some(None));
        objects.map(move |object| {
            object.map_or_else(|| shared.clone(), |id| self.on_object(shared.clone(), id))
        })
    }

    fn on_object(&self, item: Item, id: ObjectId) -> Item {
        let (state, object) = (&self.before, self.before.object(id));
        Item {
            object: state.path(id),
            kind: state.kind(id).name,
            database: state.omitted_database(id).map(str::to_owned),
            future: object.is_future(),
            created_by: object
                .owner
                .filter(|_| object.is_future())
                .map(|creator| state.name(creator).to_owned()),
            ..item
        }
    }

    /// What all the items of a change share.
    pub(crate) fn item(&self, change: &Change) -> Item {
        let state = &self.before;
        let name = |id| state.name(id).to_owned();
        let names = |privileges| {
            change
                .objects
                .first()
                .into_iter()
                .flat_map(move |&id| state.kind(id).names(privileges))
        };
        let (reason, span) = match change.cause {
            Cause::Rule(span) => ("rule", Some(span)),
            Cause::NotInPolicy => ("not_in_policy", None),
            Cause::Expired(span) => ("expired", Some(span)),
            Cause::Offboarded(span) => ("offboarded", Some(span)),
            Cause::Absent(span) => ("absent", Some(span)),
            Cause::Cascade => ("cascade", None),
            Cause::Repair => ("repair", None),
            Cause::Follows => ("follows", None),
        };
        let mut item = Item {
            action: Operation::of(change),
            principal: name(change.principal),
            object: name(change.principal),
            kind: "role",
            database: None,
            future: false,
            created_by: None,
            privileges: Vec::new(),
            grant_option: false,
            grantor: None,
            attributes: BTreeMap::new(),
            attribute: None,
            from: None,
            to: None,
            reason,
            rule: span.map(|span| self.sources.locate(span)),
        };
        let flags = |options: crate::model::MemberOptions, value: bool| {
            let settable = options.within(state.vocabulary.settable_options());
            settable
                .names(state.vocabulary.admin_key)
                .map(move |name| (name.to_owned(), value.to_string()))
        };
        match change.action {
            Action::Create(ref attributes) => item.attributes.extend(
                attributes
                    .iter()
                    .map(|(key, value)| (key.to_string(), value.clone())),
            ),
            Action::Alter {
                ref key,
                ref from,
                ref to,
            } => {
                (item.attribute, item.from, item.to) =
                    (Some(key.to_string()), from.clone(), to.clone())
            }
            Action::Drop { reassign_to } => item.to = reassign_to.map(name),
            Action::Join {
                role,
                options,
                is_new,
                ..
            } => {
                item.object = name(role);
                let plain = if is_new {
                    crate::model::MemberOptions::PLAIN
                } else {
                    crate::model::MemberOptions::NONE
                };
                item.attributes.extend(
                    flags(options.without(plain), true).chain(flags(plain.without(options), false)),
                );
            }
            Action::Leave {
                role,
                grantor,
                only,
                ..
            } => {
                (item.object, item.grantor) = (name(role), grantor.map(name));
                item.attributes
                    .extend(flags(only.unwrap_or_default(), false));
            }
            Action::Grant {
                privileges,
                with_option,
                ..
            } => (item.privileges, item.grant_option) = (names(privileges).collect(), with_option),
            Action::Revoke {
                privileges,
                option_only,
                grantor,
                ..
            } => {
                (item.privileges, item.grant_option, item.grantor) =
                    (names(privileges).collect(), option_only, grantor.map(name));
            }
            Action::EndSessions => {}
            Action::Own { from } => {
                (item.from, item.to) = (from.map(name), Some(name(change.principal)))
            }
            Action::SetLevel { from, to } => {
                let level = |place: Option<usize>| {
                    names(crate::model::Privileges::one(place?))
                        .next()
                        .map(str::to_owned)
                };
                (item.from, item.to) = (level(from.highest()), level(to));
            }
        }
        item
    }
}
