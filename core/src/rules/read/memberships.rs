//! Reading a role's `member_of`, `members` and `users`.

use jiff::Timestamp;

use super::Reader;
use crate::model::{Logins, Memberships};
use crate::rules::{MembershipEntry, Role};
use crate::source::{Span, Spanned};
use crate::yaml::{Fields, Key, Node, ValueType};

const MEMBERSHIPS: ValueType = ValueType::MapsOrTexts("membership");
const MEMBER_OF: Key = Key::new("member_of", MEMBERSHIPS, "The roles that it is in.");
const MEMBERS: Key = Key::new(
    "members",
    MEMBERSHIPS,
    "Everyone who is in it, as names or `group:NAME`.",
);
const USERS: Key = Key::new("users", MEMBERSHIPS, "The users who are in it.");

// The keys of a membership in its long form.
const ROLE: Key = Key::text("role", "The other end of the membership.");
const INHERIT: Key = Key::flag(
    "inherit",
    "Whether the member has the role's privileges at once.",
);
const SET: Key = Key::flag("set", "Whether the member may switch to the role.");
const EXPIRES: Key = Key::text(
    "expires",
    "A date or time. The first apply after it ends the membership.",
);

/// Each system has its own name for this key.
fn admin_key(name: &'static str) -> Key {
    Key::flag(name, "Whether the member may pass the membership on.")
}

/// The two keys that list who is in a role.
#[derive(Clone, Copy)]
enum MemberList {
    Members,
    Users,
}

/// What the long form of a membership says beside the name.
#[derive(Default)]
struct MembershipOptions {
    admin: bool,
    inherit: Option<bool>,
    set: Option<bool>,
    expires: Option<Timestamp>,
}

/// One item of `member_of`, `members` or `users`. Its name may be a group's.
struct WrittenMembership<'a> {
    name: Spanned<&'a str>,
    entry: Span,
    options: MembershipOptions,
}

impl WrittenMembership<'_> {
    fn link_to(&self, other: Spanned<String>) -> MembershipEntry {
        let MembershipOptions {
            admin,
            inherit,
            set,
            expires,
        } = self.options;
        MembershipEntry {
            admin,
            inherit,
            set,
            expires,
            ..MembershipEntry::plain(other, self.entry)
        }
    }
}

impl Reader<'_> {
    pub(super) fn member_of(&self, fields: &mut Fields<'_>) -> Vec<MembershipEntry> {
        let mut links = Vec::new();
        for node in fields.items(MEMBER_OF) {
            if let Some(membership) = self.membership(node)
                && let Some(parent) = self.principal(&membership.name)
            {
                links.push(membership.link_to(parent));
            }
        }
        links
    }

    pub(super) fn read_memberships(&self, role: &mut Role, fields: &mut Fields<'_>) {
        role.member_of = self.member_of(fields);
        if let Some(list) = fields.get(MEMBERS) {
            role.lists_roles = true;
            self.add_members(role, list, MemberList::Members);
        }
        if self.vocabulary.logins == Logins::Users
            && let Some(list) = fields.get(USERS)
        {
            role.lists_users = true;
            self.add_members(role, list, MemberList::Users);
        }
    }

    fn add_members(&self, role: &mut Role, list: &Node, key: MemberList) {
        for node in list.list(self.problems) {
            let Some(membership) = self.membership(node) else {
                continue;
            };
            if let Some(accounts) = self.group(&membership.name, membership.entry) {
                // Whoever leaves the group must leave the role, so its users are a whole list too.
                role.lists_users = true;
                for account in accounts.iter() {
                    role.members.push(MembershipEntry {
                        is_from_directory: account.is_from_directory,
                        ..membership.link_to(account.principal.clone())
                    });
                }
                continue;
            }
            let member = match key {
                MemberList::Members => self.principal(&membership.name),
                MemberList::Users => self.account(&membership.name),
            };
            if let Some(member) = member {
                role.members.push(membership.link_to(member));
            }
        }
    }

    /// A name, or the long form with options.
    fn membership<'a>(&'a self, node: &'a Node) -> Option<WrittenMembership<'a>> {
        let mut options = MembershipOptions::default();
        if !is_long_form(node) {
            return Some(WrittenMembership {
                name: node.spanned_text(self.problems)?,
                entry: node.span(),
                options,
            });
        }
        let mut fields = node.fields("a membership", self.problems);
        fields.describe("A membership with options.");
        let name = fields.require(ROLE);
        if self.vocabulary.memberships == Memberships::InheritAndSet {
            options.inherit = fields.boolean(INHERIT);
            options.set = fields.boolean(SET);
        }
        options.expires = self.notes.read_and_note_expiry(&mut fields, EXPIRES);
        options.admin = fields.is_on(admin_key(self.vocabulary.admin_key));
        self.notes.read_and_note_reason(node.span(), &mut fields);
        Some(WrittenMembership {
            name: name?.spanned_text(self.problems)?,
            entry: node.span(),
            options,
        })
    }
}

/// YAML also makes a map of names such as `group: eng`, `user: ann` and `{schema}`. Those are read
/// as names, so that the message says how to write them.
fn is_long_form(node: &Node) -> bool {
    match node.as_entries() {
        [only] => !matches!(
            only.key.as_str(),
            "group" | "user" | "share" | "app" | "schema" | "database"
        ),
        _ => node.is_map(),
    }
}
