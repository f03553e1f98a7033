//! The one parser and the one printer of Snowflake's names.
//!
//! A name has up to three spellings. A policy may write `sales."Reader"`, where an unquoted part
//! folds to upper case. Snowflake prints `SALES."Reader"`, or in some columns no quotes at all.
//! Statements always say `"SALES"."Reader"`.

mod grantee;
mod parts;
mod shown;
mod signature;
mod sql;
#[cfg(test)]
mod tests;

pub(crate) use self::grantee::{
    Grantee, SHARE_PREFIX, SYSTEM_ROLES, USER_PREFIX, principal_pattern, unquoted, user_pattern,
};
pub(crate) use self::parts::check_length;
pub(crate) use self::shown::{ShownName, first_of_several_parts, listed_signature, readings};
pub(crate) use self::signature::{Source, signature};
pub(crate) use self::sql::{identifier, literal, object, qualified};
