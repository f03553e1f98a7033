//! `SHOW GRANTS` and `SHOW FUTURE GRANTS`.

use super::access::Actor;
use super::{Account, FutureGrant, Grant, Id, OWNERSHIP, Session, USAGE};
use crate::snowflake::RawGrant;
use crate::snowflake::error::Result;
use crate::snowflake::kinds::{
    DATABASE, DATABASE_ROLE, ICEBERG_TABLE, Level, ROLE, SCHEMA, TABLE, USER,
};
use crate::snowflake::rows::{Cell, Rows, created_on, text, true_false};
use crate::snowflake::sql::GrantsOf;

const TO_ROLE: &str =
    "created_on privilege granted_on name granted_to grantee_name grant_option granted_by";
const TO_USER: &str = "created_on privilege granted_on name role granted_to grantee_name grant_option granted_by expires_on";
const ON: &str = "created_on privilege granted_on name granted_to grantee_name grant_option granted_by granted_by_role_type";
const OF_ROLE: &str = "created_on role granted_to grantee_name granted_by expires_on";
const OF_DATABASE_ROLE: &str = "created_on role granted_to grantee_name granted_by";
const FUTURE: &str = "created_on privilege grant_on name grant_to grantee_name grant_option";

#[derive(Clone, Copy)]
struct Row<'a> {
    object: Id,
    privilege: &'a str,
    grantee: Id,
    grantor: Option<Id>,
    option: bool,
}

impl<'a> Row<'a> {
    fn new(object: Id, grant: &'a Grant) -> Self {
        let Grant {
            ref privilege,
            grantee,
            grantor,
            option,
        } = *grant;
        Self {
            object,
            privilege,
            grantee,
            grantor,
            option,
        }
    }
}

type Reader = fn(&Account, &Row<'_>) -> Cell;

fn reader(column: &str) -> Reader {
    match column {
        "created_on" => |_, _| created_on(),
        "privilege" => |_, row| text(row.privilege.to_owned()),
        "granted_on" => |account, row| text(account[row.object].kind.shown()),
        "name" => |account, row| {
            let object = &account[row.object];
            let is_builtin_role = object.kind == DATABASE_ROLE && row.grantor.is_none();
            text(
                if is_builtin_role {
                    &object.name
                } else {
                    &object.full_name
                }
                .clone(),
            )
        },
        "role" => |account, row| text(account[row.object].full_name.clone()),
        "granted_to" => |account, row| text(account[row.grantee].kind.shown()),
        "grantee_name" => |account, row| text(account.grantee_name(row.grantee)),
        "grant_option" => |_, row| true_false(row.option),
        "granted_by" => |account, row| {
            text(
                row.grantor
                    .map(|id| account[id].name.clone())
                    .unwrap_or_default(),
            )
        },
        "granted_by_role_type" => |account, row| {
            text(
                row.grantor
                    .map(|id| account[id].kind.shown())
                    .unwrap_or_default(),
            )
        },
        _ => |_, _| None,
    }
}

impl Account {
    pub(super) fn show_grants(
        &self,
        session: &Session,
        subject: &GrantsOf,
        limit: Option<usize>,
    ) -> Result<Rows> {
        let actor = &self.actor(session)?;
        let mut rows = match subject {
            GrantsOf::CurrentUser => self.grants_to_login(actor, session),
            GrantsOf::To(name)
                if name.kind == USER && name.parts == [session.user_name.as_str()] =>
            {
                self.grants_to_login(actor, session)
            }
            GrantsOf::To(name) => {
                let grantee = self.resolve(actor, name)?;
                self.grants_to(grantee, |id| self.is_visible_with_containers(actor, id))
            }
            GrantsOf::Of(name) => self.grants_of(self.resolve(actor, name)?),
            GrantsOf::On(name) => self.grants_on(self.resolve(actor, name)?),
            GrantsOf::FutureIn(name) => self.future_grants([self.resolve(actor, name)?], None),
            GrantsOf::FutureTo(name) => {
                let grantee = self.resolve(actor, name)?;
                let containers = self[grantee].future_containers.iter().copied();
                self.future_grants(
                    containers.filter(|&id| self.is_visible_with_containers(actor, id)),
                    Some(grantee),
                )
            }
        };
        rows.cells.truncate(limit.unwrap_or(usize::MAX));
        Ok(rows)
    }

    fn render(&self, columns: &str, rows: &[Row<'_>]) -> Rows {
        let readers: Vec<_> = columns.split(' ').map(reader).collect();
        Rows::new(
            columns,
            rows.iter()
                .map(|row| readers.iter().map(|read| read(self, row)).collect())
                .collect(),
        )
    }

    fn ownership_row(&self, object: Id) -> Option<Row<'_>> {
        let owner = self[object].owner?;
        Some(Row {
            object,
            privilege: OWNERSHIP,
            grantee: owner,
            grantor: Some(owner),
            option: true,
        })
    }

    /// A login that was never created as a user is shown to hold the role that it uses.
    fn grants_to_login(&self, actor: &Actor, session: &Session) -> Rows {
        if let Some(user) = session.user {
            return self.grants_to(user, |_| true);
        }
        let row = Row {
            object: actor.role,
            privilege: USAGE,
            grantee: actor.role,
            grantor: None,
            option: false,
        };
        let mut rows = self.render(TO_USER, &[row]);
        overwrite(&mut rows, 0, "granted_to", text("USER"));
        overwrite(
            &mut rows,
            0,
            "grantee_name",
            text(session.user_name.clone()),
        );
        rows
    }

    fn grants_to(&self, grantee: Id, is_visible: impl Fn(Id) -> bool) -> Rows {
        let mut found = Vec::new();
        for &id in self[grantee].holdings.iter().filter(|&&id| is_visible(id)) {
            found.extend(self.ownership_row(id).filter(|row| row.grantee == grantee));
            for grant in self[id]
                .grants
                .iter()
                .filter(|grant| grant.grantee == grantee)
            {
                found.push(Row::new(id, grant));
                if self[id].kind == DATABASE && self[id].has("FROM SHARE") {
                    found.extend(self.shared_objects(Row::new(id, grant)));
                }
            }
        }
        let is_user = self[grantee].kind == USER;
        let mut rows = self.render(if is_user { TO_USER } else { TO_ROLE }, &found);
        for (index, _) in found
            .iter()
            .enumerate()
            .filter(|(_, row)| is_user && self[row.object].kind != ROLE)
        {
            overwrite(&mut rows, index, "role", None);
        }
        let (kind, object) = (self[grantee].kind.shown(), &self[grantee]);
        for raw in self
            .raw_grants
            .iter()
            .filter(|raw| raw.get("granted_to") == Some(&kind))
        {
            if raw
                .get("grantee_name")
                .is_some_and(|name| name == object.name || name == object.full_name)
            {
                append(&mut rows, raw);
            }
        }
        rows
    }

    /// IMPORTED PRIVILEGES fans out into a row for each object of the share.
    fn shared_objects<'a>(&self, on_database: Row<'a>) -> impl Iterator<Item = Row<'a>> {
        [(SCHEMA, USAGE), (TABLE, "SELECT")]
            .into_iter()
            .flat_map(move |(kind, privilege)| {
                let objects = self
                    .descendants(on_database.object, kind.level, kind.namespace)
                    .into_iter();
                objects
                    .filter(|&id| !self.is_information_schema(id))
                    .map(move |object| Row {
                        object,
                        privilege,
                        ..on_database
                    })
            })
    }

    fn grants_of(&self, role: Id) -> Rows {
        let found: Vec<_> = self[role]
            .grants
            .iter()
            .map(|grant| Row::new(role, grant))
            .collect();
        let mut rows = self.render(
            if self[role].kind == ROLE {
                OF_ROLE
            } else {
                OF_DATABASE_ROLE
            },
            &found,
        );
        for raw in self
            .raw_grants
            .iter()
            .filter(|raw| self.is_raw_on(raw, role))
        {
            let raw = raw.clone().column("role", &self[role].full_name);
            rows.cells.push(raw_cells(&rows.columns, &raw));
        }
        rows
    }

    fn grants_on(&self, id: Id) -> Rows {
        let object = &self[id];
        let mut found: Vec<_> = self.ownership_row(id).into_iter().collect();
        if object.has("MANAGED ACCESS") {
            found.extend(self.ownership_row(id).map(|row| Row {
                privilege: "MANAGE GRANTS",
                grantor: None,
                ..row
            }));
        }
        found.extend(object.grants.iter().map(|grant| Row::new(id, grant)));
        if self.is_in_managed_schema(id) {
            found.iter_mut().for_each(|row| row.option = false);
        }
        let mut rows = self.render(ON, &found);
        let vaguer = [(ICEBERG_TABLE, TABLE), (DATABASE_ROLE, ROLE)]
            .into_iter()
            .find(|(kind, _)| *kind == object.kind);
        if let Some((_, shown)) = vaguer.filter(|_| self.legacy_names) {
            (0..rows.len())
                .for_each(|index| overwrite(&mut rows, index, "granted_on", text(shown.keyword)));
        }
        for raw in self.raw_grants.iter().filter(|raw| self.is_raw_on(raw, id)) {
            append(&mut rows, &raw.clone().column("name", &object.full_name));
        }
        rows
    }

    fn is_raw_on(&self, raw: &RawGrant, id: Id) -> bool {
        let object = &self[id];
        let inherits = || {
            let schema = raw.get("inherited_from_schema").unwrap_or_default();
            object.kind.level == Level::Schema
                && raw.get("inherited_from_database")
                    == Some(&self[self[object.parent].parent].name)
                && (schema.is_empty() || schema == self[object.parent].name)
        };
        raw.get("granted_on") == Some(&object.kind.shown())
            && (raw.get("name") == Some(&object.full_name) || inherits())
    }

    fn future_grants(&self, containers: impl IntoIterator<Item = Id>, grantee: Option<Id>) -> Rows {
        let cells = |container: Id, future: &FutureGrant| {
            vec![
                created_on(),
                text(future.privilege.clone()),
                text(future.kind.shown()),
                text(format!(
                    "{}.<{}>",
                    self[container].full_name,
                    future.kind.shown()
                )),
                text(self[future.grantee].kind.shown()),
                text(self.grantee_name(future.grantee)),
                true_false(future.option),
            ]
        };
        let rows = containers.into_iter().flat_map(|container| {
            let futures = self[container].future_grants.iter();
            futures
                .filter(|future| grantee.is_none_or(|id| id == future.grantee))
                .map(move |f| cells(container, f))
        });
        Rows::new(FUTURE, rows.collect())
    }
}

fn overwrite(rows: &mut Rows, row: usize, column: &str, value: Cell) {
    if let Some(index) = rows.columns.iter().position(|name| name == column) {
        rows.cells[row][index] = value;
    }
}

fn raw_cells(columns: &[String], raw: &RawGrant) -> Vec<Cell> {
    let cell = |column: &String| match raw.get(column) {
        Some(value) => text(value.to_owned()),
        None => blank(column),
    };
    columns.iter().map(cell).collect()
}

fn blank(column: &str) -> Cell {
    match column {
        "created_on" => created_on(),
        "is_inherited" => true_false(false),
        _ => None,
    }
}

fn append(rows: &mut Rows, raw: &RawGrant) {
    for column in raw.columns() {
        if !rows.columns.iter().any(|known| known == column) {
            rows.columns.push(column.to_owned());
            rows.cells
                .iter_mut()
                .for_each(|row| row.push(blank(column)));
        }
    }
    rows.cells.push(raw_cells(&rows.columns, raw));
}
