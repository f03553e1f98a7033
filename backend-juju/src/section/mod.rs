//! A target's section of a policy, as plain data.
//!
//! ```yaml
//! controller: prod                # how to connect
//! ignore: [ci]                    # users to leave alone
//! users: { ci: }                  # a `DeclaredUser`
//! jaas_groups: { oncall: [bob] }  # a `MemberList`
//! offers:
//!   admin/db.pg:                  # an `ObjectRule`
//!     consume: [bob, group:devs]  # an `Assignment` for Bob, and one for each developer
//!     none: [eve]
//! forbid:                         # a `ForbidRule`
//!   - { who: eve, level: write, models: ["admin/*"] }
//! ```

mod connection;
mod draft;
mod forbid;
mod holders;
pub(crate) mod keys;
mod parse;
mod rule;

use regrant_core::backend::{KindId, SecretSource, SecretSources, Span, Spanned};

pub(crate) use self::draft::{draft_members, draft_rule, draft_user};
pub(crate) use self::forbid::ForbidRule;
pub(crate) use self::holders::{Holder, Mention};
pub(crate) use self::rule::{Assignment, ObjectRule, RepeatCheck};
use crate::connect::ConnectionKeys;
use crate::kinds::{BACKING_CONTROLLER, CLOUD, MODEL, OFFER};

/// The kinds whose rules stand in a map by name.
const NAMED_KINDS: [KindId; 4] = [BACKING_CONTROLLER, CLOUD, MODEL, OFFER];

/// What a policy says about one controller.
#[derive(Debug, Default)]
pub(crate) struct TargetPolicy {
    pub connection: ConnectionKeys,
    pub users: Vec<DeclaredUser>,
    pub member_lists: Vec<MemberList>,
    pub rules: Vec<ObjectRule>,
    pub forbid: Vec<ForbidRule>,
    /// The principals who are left alone unless a rule names them.
    pub ignored: Vec<Holder>,
    /// The accounts of the people who have left. They need not be valid Juju names.
    pub offboarded: Vec<Spanned<String>>,
}

impl TargetPolicy {
    /// Where the passwords of its users are.
    pub fn passwords(&self) -> SecretSources {
        let mut passwords = SecretSources::default();
        for source in self.users.iter().filter_map(|user| user.password.clone()) {
            passwords.insert(source);
        }
        passwords
    }

    /// Everyone who is named under a level, in a list of members or in a `forbid` rule.
    pub fn holders(&self) -> Vec<&Holder> {
        let mut holders = Vec::new();
        for rule in &self.rules {
            holders.extend(rule.assignments.iter().map(|each| &each.holder));
        }
        for list in &self.member_lists {
            holders.extend(&list.members);
        }
        for rule in &self.forbid {
            holders.extend(rule.who.iter().chain(&rule.unless_via));
        }
        holders
    }
}

/// A local user who is to exist, and be enabled.
#[derive(Debug)]
pub(crate) struct DeclaredUser {
    pub name: String,
    pub span: Span,
    pub password: Option<SecretSource>,
}

/// Everyone who is to be in one JAAS group or role.
#[derive(Debug)]
pub(crate) struct MemberList {
    /// With its prefix: `jaas-group:oncall`.
    pub group: String,
    pub span: Span,
    pub members: Vec<Holder>,
}
