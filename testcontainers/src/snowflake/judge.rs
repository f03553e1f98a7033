//! Effective access, worked out from the account's state rather than from `SHOW` output.

use super::account::Account;
use super::error::Result;
use super::sql::{self, Cursor, Name};

/// The account at one moment, as an observer sees it.
pub struct Judge<'a>(pub(super) &'a Account);

impl Judge<'_> {
    /// Whether `grantee` holds a privilege: directly, through the role hierarchy or PUBLIC, or as
    /// the owner.
    ///
    /// Everything is spelled as in SQL, with names fully qualified. `grantee` is `analyst`,
    /// `sales.reader` (a database role) or `USER alice`. `kind` is a keyword such as `FILE FORMAT`,
    /// or `ACCOUNT` with an empty `name`. `USAGE` on a `ROLE` asks about membership. `USAGE` on the
    /// object's containers is a separate question. Whatever does not parse or does not exist gives
    /// `false`.
    pub fn has_privilege(&self, grantee: &str, privilege: &str, kind: &str, name: &str) -> bool {
        let Some(grantee) = parse(grantee, |cursor| cursor.grantee()) else {
            return false;
        };
        let Some(object) = parse(&format!("{kind} {name}"), |cursor| cursor.object()) else {
            return false;
        };
        self.0
            .judge(grantee, &privilege.to_uppercase(), &object)
            .unwrap_or(false)
    }
}

/// Reads a name that takes up the whole of `text`.
fn parse(text: &str, read: fn(&mut Cursor<'_>) -> Result<Name>) -> Option<Name> {
    let source = sql::split(text).ok()?.pop()?;
    let mut cursor = Cursor::new(&source.tokens, false);
    let name = read(&mut cursor).ok()?;
    cursor.finish().ok()?;
    Some(name)
}
