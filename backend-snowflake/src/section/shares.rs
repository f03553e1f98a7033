//! A target's `shares`.

use regrant_core::backend::{Attributes, Declared, Draft, Fields, Key, Problem, Spanned};
use serde_json::{Map, Value, json};

use super::read_comment;
use crate::names::{Grantee, SHARE_PREFIX};

const SHARES: Key = Key::map_or_nothing("shares", "A share.")
    .by_name("Shares by name. Each is created if it is missing, and loses what no rule gives it.");
const EXTERNAL: Key = Key::flag(
    "external",
    "Someone else's share: it must exist, and loses only what `revoke` names.",
);

pub(super) fn read(target: &mut Fields<'_>) -> Vec<Declared> {
    let problems = target.problems();
    let mut shares = Vec::new();
    for (name, body) in target.entries(SHARES) {
        let mut attributes = Attributes::new();
        let mut is_external = false;
        if !body.is_empty() {
            let mut fields = body.fields("a share", problems);
            is_external = fields.boolean(EXTERNAL) == Some(true);
            attributes = read_comment(&mut fields);
        }
        if is_external && !attributes.is_empty() {
            let message = "an external share is someone else's, so it takes no `comment`";
            problems.error(Problem::new(name.span, message));
        }
        if let Some(share) = problems.accept(name.span, Grantee::parse_share(name.value)) {
            shares.push(Declared {
                name: Spanned {
                    value: share.principal(),
                    span: name.span,
                },
                attributes,
                is_external,
            });
        }
    }
    shares
}

/// A draft has its shares among its roles. This gives them their own key, but for one with
/// `member_of`, which only a role's entry takes.
pub(crate) fn move_shares_out_of_roles(draft: &mut Draft) {
    let mut shares = Map::new();
    draft.roles.retain(|principal, entry| {
        let Some(name) = principal.strip_prefix(SHARE_PREFIX) else {
            return true;
        };
        if !entry.member_of.is_empty() {
            return true;
        }
        let body = if entry.is_managed {
            Value::Null
        } else {
            json!({ EXTERNAL.name(): true })
        };
        shares.insert(name.to_owned(), body);
        false
    });
    if !shares.is_empty() {
        draft.keys.insert(SHARES.name().to_owned(), shares.into());
    }
}
