//! Effective access, worked out from the account's state rather than from `SHOW` output.

use super::account::Account;
use super::sql::parse_whole;

/// The account at one moment, as an observer sees it.
pub struct Judge<'a>(pub(super) &'a Account);

impl Judge<'_> {
    /// Whether `grantee` holds a privilege: directly, by an inherited grant, through the role
    /// hierarchy or PUBLIC, or as the owner.
    ///
    /// Everything is spelled as in SQL, with names fully qualified. `grantee` is `analyst`,
    /// `sales.reader` (a database role), `USER alice`, `APPLICATION ROLE app.viewer` or
    /// `SHARE partner`; `user:alice` and `share:partner` do too. `kind` is a keyword such as
    /// `FILE FORMAT`, or `ACCOUNT` with an empty `name`. `USAGE` on a role of any kind asks about
    /// membership. `USAGE` on the object's containers is a separate question. Whatever does not
    /// parse or does not exist gives `false`.
    pub fn has_privilege(&self, grantee: &str, privilege: &str, kind: &str, name: &str) -> bool {
        let grantee = match grantee.split_once(':') {
            Some((keyword @ ("share" | "user"), name)) => format!("{keyword} {name}"),
            _ => grantee.to_owned(),
        };
        let Ok(grantee) = parse_whole(&grantee, |cursor| cursor.grantee()) else {
            return false;
        };
        let Ok(object) = parse_whole(&format!("{kind} {name}"), |cursor| cursor.object()) else {
            return false;
        };
        self.0
            .judge(grantee, &privilege.to_uppercase(), &object)
            .unwrap_or(false)
    }
}
