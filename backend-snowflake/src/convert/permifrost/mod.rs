//! A Permifrost spec, with the privileges that version 0.15 gives for `read` and `write`.
//!
//! Each of the spec's lists holds maps of one key, which is the entry's name:
//!
//! ```yaml
//! roles:
//!   - analyst:
//!       member_of: [reporter]
//!       privileges: { tables: { read: [sales.public.*] } }
//! ```

mod identifiers;
mod owners;

use std::collections::BTreeSet;
use std::mem::take;

use regrant_core::backend::{Dialect, Draft, DraftFuture, ForeignValue, KindId, some_of};
use regrant_core::{Error, ErrorKind, Result};
use serde_json::json;

use self::identifiers::{name_part, role_name, user_name};
use self::owners::{Claim, Owners};
use super::Converted;
use super::roles::{add_membership, declare_managed};
use super::selection::{GrantOption, Selection, kind_named, part_count};
use crate::kinds::{self, DATABASE, IMPORTED_PRIVILEGES, SCHEMA, TABLE, VIEW};
use crate::section::Spelling;

/// A key under a role's `privileges` and `owns`.
struct Level {
    key: &'static str,
    kind: KindId,
    /// The privileges that `read` gives.
    read: &'static [&'static str],
    /// The privileges that `write` gives.
    write: &'static [&'static str],
}

const LEVELS: [Level; 3] = [
    Level {
        key: "databases",
        kind: DATABASE,
        read: &["usage"],
        write: &["usage", "monitor", "create schema"],
    },
    Level {
        key: "schemas",
        kind: SCHEMA,
        read: &["usage"],
        write: &[
            "usage",
            "monitor",
            "create table",
            "create view",
            "create stage",
            "create file format",
            "create sequence",
            "create function",
            "create pipe",
        ],
    },
    Level {
        key: "tables",
        kind: TABLE,
        read: &["select"],
        write: &[
            "select",
            "insert",
            "update",
            "delete",
            "truncate",
            "references",
        ],
    },
];

/// `member_of: ["*"]` multiplies the roles, long before the core checks the draft's size.
const MOST_MEMBERSHIPS: usize = 250_000;

pub(super) fn write(spec: ForeignValue<'_>, draft: &mut Draft) -> Result<()> {
    let mut converter = Converter {
        spec,
        draft,
        databases: BTreeSet::new(),
        shared_databases: BTreeSet::new(),
        membership_count: 0,
        owners: Owners::default(),
    };
    // The databases come first, since a grant depends on whether its database is shared.
    converter.convert_list("databases", Converter::database)?;
    converter.convert_list("roles", Converter::role)?;
    converter.convert_list("users", Converter::user)?;
    take(&mut converter.owners).write(converter.draft)?;
    converter.finish();
    Ok(())
}

/// One conversion in progress.
struct Converter<'a> {
    spec: ForeignValue<'a>,
    draft: &'a mut Draft,
    /// The databases that the spec names. Permifrost revokes nothing in others.
    databases: BTreeSet<String>,
    /// The databases that come from another account's share.
    shared_databases: BTreeSet<String>,
    membership_count: usize,
    owners: Owners,
}

impl Converter<'_> {
    fn convert_list(
        &mut self,
        key: &str,
        convert: fn(&mut Self, &str, ForeignValue<'_>) -> Converted,
    ) -> Result<()> {
        if !self.spec.list(key).all(is_named_entry) {
            let message =
                format!("this is not a Permifrost spec, whose `{key}` lists maps of one key");
            return Err(Error::new(ErrorKind::Input, message)
                .help("each entry looks like `- NAME: { ... }`"));
        }
        for (name, body) in entries(self.spec, key) {
            if let Err(reason) = convert(self, name, body) {
                let message = format!("`{name}` under `{key}` cannot be converted: {reason}");
                return Err(Error::new(ErrorKind::Input, message)
                    .help("correct or remove it; `permifrost spec-test` checks a spec"));
            }
        }
        Ok(())
    }

    fn database(&mut self, name: &str, body: ForeignValue<'_>) -> Converted {
        let name = name_part(name)?;
        if body.is("shared") {
            self.shared_databases.insert(name.clone());
        }
        self.databases.insert(name);
        Ok(())
    }

    fn user(&mut self, name: &str, body: ForeignValue<'_>) -> Converted {
        self.memberships(&user_name(name)?, body)
    }

    fn role(&mut self, name: &str, body: ForeignValue<'_>) -> Converted {
        let role = role_name(name)?;
        declare_managed(&role, self.draft);
        self.memberships(&role, body)?;
        self.grant_on_account_objects(&role, body, "warehouses", &["usage", "operate", "monitor"])?;
        self.grant_on_account_objects(&role, body, "integrations", &["usage"])?;
        for level in &LEVELS {
            let listed = body.get("privileges").get(level.key);
            for name in listed.texts("read") {
                self.grant(&role, level.kind, name, level.read)?;
            }
            for name in listed.texts("write") {
                self.grant(&role, level.kind, name, level.write)?;
            }
            for object in body.get("owns").texts(level.key) {
                let claim = Claim {
                    kind: level.kind,
                    key: level.key,
                    parts: self.full_name(level.kind, object)?,
                    role: &role,
                    written_role: name,
                    written_object: object,
                };
                self.owners.add(claim, &self.shared_databases, self.draft);
            }
        }
        Ok(())
    }

    /// Converts `member_of`, which is a list, or a map with the lists `include` and `exclude`.
    fn memberships(&mut self, member: &str, body: ForeignValue<'_>) -> Converted {
        let member_of = body.get("member_of");
        let mut included = if member_of.0.is_object() {
            member_of.texts("include")
        } else {
            body.texts("member_of")
        };
        if included == ["*"] {
            included.clear();
            for (name, _) in entries(self.spec, "roles") {
                included.push(name);
            }
        }
        self.membership_count += included.len();
        if self.membership_count > MOST_MEMBERSHIPS {
            return Err(format!(
                "with it, the spec has more than {MOST_MEMBERSHIPS} memberships"
            ));
        }

        let mut excluded = Vec::new();
        for name in member_of.texts("exclude") {
            excluded.push(role_name(name)?);
        }
        for name in included {
            let role = role_name(name)?;
            // Snowflake decides how its own roles nest.
            let is_between_system_roles = is_system_role(member) && is_system_role(&role);
            if role != member && !excluded.contains(&role) && !is_between_system_roles {
                add_membership(member, &role, self.draft);
            }
        }
        Ok(())
    }

    /// Gives `privileges` on each object that the role's `body` lists under `key`.
    fn grant_on_account_objects(
        &mut self,
        role: &str,
        body: ForeignValue<'_>,
        key: &str,
        privileges: &[&str],
    ) -> Converted {
        for name in body.texts(key) {
            let selection = Selection::spelled(kind_named(key)?, name_part(name)?, DraftFuture::No);
            selection.grant(role, privileges, GrantOption::Without, self.draft)?;
        }
        Ok(())
    }

    /// Gives `privileges` on a database, or on schemas or tables. A name that ends in `.*` takes in
    /// future objects too.
    fn grant(&mut self, role: &str, kind: KindId, name: &str, privileges: &[&str]) -> Converted {
        let parts = self.full_name(kind, name)?;
        let database = &parts[0];
        if self.shared_databases.contains(database) {
            // A shared database is granted whole or not at all.
            if kind != DATABASE {
                return Ok(());
            }
            let selection = Selection::spelled(kind, database.clone(), DraftFuture::No);
            return selection.grant(
                role,
                &[IMPORTED_PRIVILEGES],
                GrantOption::Without,
                self.draft,
            );
        }

        let name = parts.join(".");
        let is_wildcard = parts.last().is_some_and(|last| last == "*");
        if kind == TABLE && is_wildcard {
            self.grant_on_all_tables(role, name, privileges)?;
            // For `DB.*.*`, Permifrost sets the future grant in each schema too, where another
            // role's would hide the database's. The pattern `?*` does that in a policy.
            if parts[1] == "*" {
                self.grant_on_all_tables(role, format!("{database}.?*.*"), privileges)?;
            }
            return Ok(());
        }
        let future = if is_wildcard {
            DraftFuture::Too
        } else {
            DraftFuture::No
        };
        Selection::spelled(kind, name, future).grant(
            role,
            privileges,
            GrantOption::Without,
            self.draft,
        )
    }

    /// A wildcard for tables also gives SELECT on the views that it matches.
    fn grant_on_all_tables(
        &mut self,
        role: &str,
        pattern: String,
        privileges: &[&str],
    ) -> Converted {
        let tables = Selection::spelled(TABLE, pattern.clone(), DraftFuture::Too);
        tables.grant(role, privileges, GrantOption::Without, self.draft)?;
        let views = Selection::spelled(VIEW, pattern, DraftFuture::Too);
        views.grant(role, &["select"], GrantOption::Without, self.draft)
    }

    /// The parts of a full name, as a policy spells them. This brings its database into scope.
    fn full_name(&mut self, kind: KindId, name: &str) -> Converted<Vec<String>> {
        let mut parts = Vec::new();
        for part in name.split('.') {
            parts.push(name_part(part)?);
        }
        if parts.len() != part_count(kind) || parts[0].contains('*') {
            let kind_name = kinds::vocabulary().kind(kind).name;
            return Err(format!("`{name}` is not the full name of a {kind_name}"));
        }
        self.databases.insert(parts[0].clone());
        Ok(parts)
    }

    /// Writes the scope, and notes where the policy does more or less than Permifrost did.
    fn finish(self) {
        let draft = self.draft;
        if draft.roles.is_empty() && draft.rules.is_empty() {
            return;
        }
        if !self.databases.is_empty() {
            let scope = json!({ "databases": self.databases });
            draft.keys.insert("scope".to_owned(), scope);
        }
        draft.note(
            "Permifrost passes over unlisted users and over other kinds, such as stages, functions \
             and the account; the plan takes those from its roles until the policy gives them",
        );

        let mut disabled_users = Vec::new();
        for (name, body) in entries(self.spec, "users") {
            if body.flag("can_login") == Some(false) {
                disabled_users.push(name);
            }
        }
        let disabled = some_of(disabled_users, usize::MAX);
        if !disabled.is_empty() {
            draft.note(format!(
                "`can_login: false` is not kept up for {disabled}; `offboarded` under `people` \
                 would be"
            ));
        }
    }
}

/// The name and the body of each entry in one of the spec's lists.
fn entries<'a>(
    spec: ForeignValue<'a>,
    key: &str,
) -> impl Iterator<Item = (&'a str, ForeignValue<'a>)> + use<'a> {
    spec.list(key).flat_map(ForeignValue::entries)
}

/// Whether a list's item has the form `NAME: { ... }`, or is a `NAME:` with no body.
fn is_named_entry(item: ForeignValue<'_>) -> bool {
    item.0.is_object()
        && item
            .entries()
            .all(|(_, body)| body.0.is_object() || body.0.is_null())
}

/// Whether this is one of Snowflake's own roles, such as SYSADMIN. Users and the database roles
/// of SNOWFLAKE are external too, but they fail the second test.
fn is_system_role(name: &str) -> bool {
    Spelling::default().is_external(name) && Spelling::default().check_managed(name).is_ok()
}
