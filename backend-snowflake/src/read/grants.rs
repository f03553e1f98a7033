//! SHOW GRANTS, turned into entries, owners and memberships.

use regrant_core::Result;
use regrant_core::backend::{KindId, ObjectId, Place, Presence, PrincipalId, Privileges};

use super::Reader;
use super::grantors::{Grantor, Held, Joined};
use super::listing::ROW_CAP;
use super::objects::{is_imported, is_phantom};
use crate::connect::{Column, Row, Rows};
use crate::kinds::{
    self, ACCOUNT, DATABASE, DATABASE_ROLE, IMPORTED_PRIVILEGES, ROLE, SCHEMA, TABLE, VIEW,
};
use crate::names::{self, Grantee, Shown};

#[rustfmt::skip]
const FAMILIAR_COLUMNS: &[&str] = &[
    "created_on", "privilege", "granted_on", "grant_on", "name", "role", "granted_to", "grant_to", "grantee_name",
    "grant_option", "granted_by", "granted_by_role_type", "expires_on", "is_inherited", "inherited_from",
    "inherited_from_database", "inherited_from_schema",
];

/// One SHOW GRANTS.
pub(super) enum Question {
    To(PrincipalId, Grantee),
    /// The same for a database role that someone holds, and that no listing gave.
    ToUnlisted {
        id: PrincipalId,
        role: Grantee,
        database: ObjectId,
    },
    FutureTo(PrincipalId, Grantee),
    Of(PrincipalId, Grantee),
    /// The only way to learn of shares and applications, which cannot do without USAGE on a database.
    OnDatabase(String),
    /// The only way to learn which of two namesakes each of the `ambiguous` grantors is.
    OnObject {
        id: ObjectId,
        target: String,
        ambiguous: Vec<Grantor>,
    },
}

impl Question {
    pub fn sql(&self) -> String {
        match self {
            Self::To(_, grantee) | Self::ToUnlisted { role: grantee, .. } => {
                format!("SHOW GRANTS TO {}", grantee.sql())
            }
            Self::FutureTo(_, role) => format!("SHOW FUTURE GRANTS TO {}", role.sql()),
            Self::Of(_, role) => format!("SHOW GRANTS OF {}", role.sql()),
            Self::OnDatabase(name) => {
                format!("SHOW GRANTS ON DATABASE {}", names::identifier(name))
            }
            Self::OnObject { target, .. } => format!("SHOW GRANTS ON {target}"),
        }
    }
}

/// One row of what a grantee holds.
struct Grant<'a> {
    privilege: &'a str,
    on: &'a str,
    name: &'a str,
    with_option: bool,
    /// Empty for what Snowflake itself granted.
    grantor: &'a str,
}

struct Columns([Column; 5]);

impl Columns {
    fn of(rows: &Rows, is_future: bool) -> Result<Self> {
        let (on, grantor) = if is_future {
            ("grant_on", rows.optional(&[]))
        } else {
            ("granted_on", rows.column("granted_by")?)
        };
        Ok(Self([
            rows.column("privilege")?,
            rows.column(on)?,
            rows.column("name")?,
            rows.column("grant_option")?,
            grantor,
        ]))
    }

    fn grant<'a>(&self, row: Row<'a>) -> Grant<'a> {
        let [privilege, on, name, _, grantor] = self.0.map(|column| row.get(column));
        Grant {
            privilege,
            on,
            name,
            with_option: row.is(self.0[3]),
            grantor,
        }
    }
}

/// Why a row is left alone, in words that follow "grants".
type Reason = String;
const INTERNAL: &str = "on Snowflake's internal objects";

impl Reader<'_> {
    pub(super) fn absorb_grants(&mut self, question: &Question, rows: &Rows) -> Result<()> {
        if rows.len() == ROW_CAP {
            self.blind.note(format!(
                "{} gives exactly {ROW_CAP} rows, so there may be more",
                question.sql()
            ));
        }
        for (name, column) in rows
            .columns()
            .filter(|(name, _)| !FAMILIAR_COLUMNS.contains(name))
        {
            if rows.iter().any(|row| !row.get(column).is_empty()) {
                self.blind
                    .note(format!("SHOW GRANTS has the unfamiliar column `{name}`, which is not taken into account"));
            }
        }
        match question {
            Question::To(id, _) | Question::ToUnlisted { id, .. } => {
                self.add_holdings(*id, rows, false)
            }
            Question::FutureTo(id, _) => self.add_holdings(*id, rows, true),
            Question::Of(id, _) => {
                self.add_grantees(Some(*id), &format!("role {}", self.state.name(*id)), rows)
            }
            Question::OnDatabase(name) => {
                self.add_grantees(None, &format!("database {name}"), rows)
            }
            Question::OnObject { id, ambiguous, .. } => {
                self.tell_namesakes_apart(*id, ambiguous, rows)
            }
        }
    }

    fn add_holdings(&mut self, grantee: PrincipalId, rows: &Rows, is_future: bool) -> Result<()> {
        let columns = Columns::of(rows, is_future)?;
        let [is_inherited, database, schema] = [
            "is_inherited",
            "inherited_from_database",
            "inherited_from_schema",
        ]
        .map(|name| rows.optional(&[name]));
        let mut last_kind = ("", None);
        for row in rows.iter() {
            let grant = columns.grant(row);
            if last_kind.0 != grant.on {
                last_kind = (grant.on, kinds::from_shown(grant.on));
            }
            let added = match last_kind.1 {
                _ if row.is(is_inherited) => Err("made with GRANT INHERITED".to_owned()),
                None => {
                    self.set_aside(&grant);
                    Err(format!("on objects of the unfamiliar kind {}", grant.on))
                }
                Some(kind) if is_future => self.add_future(grantee, kind, &grant),
                Some(kind) => self.add_grant(grantee, kind, &grant),
            };
            // What Snowflake itself granted is never drift, so not knowing it hides nothing.
            if let Some(reason) = added
                .err()
                .filter(|_| is_future || !grant.grantor.is_empty() || row.is(is_inherited))
            {
                let what = || {
                    let container = [row.get(database), row.get(schema)]
                        .into_iter()
                        .filter(|part| !part.is_empty());
                    let name = container
                        .chain([if grant.name.is_empty() {
                            "*"
                        } else {
                            grant.name
                        }])
                        .collect::<Vec<_>>()
                        .join(".");
                    format!("{} on {} {name}", grant.privilege, grant.on)
                };
                let who = self.state.name(grantee);
                // No statement takes ownership from a user, or names an internal object.
                if self.state.principal(grantee).is_user
                    && grant.privilege != "OWNERSHIP"
                    && reason != INTERNAL
                {
                    self.survey
                        .opaque_grants
                        .entry(who.to_owned())
                        .or_default()
                        .push(what());
                }
                self.blind.grant(reason, || format!("{} to {who}", what()));
            }
        }
        Ok(())
    }

    /// SHOW OBJECTS calls any relation a table or a view, but a pattern must not reach one of a kind that is new.
    fn set_aside(&mut self, grant: &Grant<'_>) {
        let is_relation = grant.on.ends_with("TABLE") || grant.on.ends_with("VIEW");
        if let Some(id) = Shown::plain(grant.name)
            .filter(|_| is_relation)
            .and_then(|name| self.find_shown(TABLE, &name))
        {
            self.state.object_mut(id).presence = Presence::ExactOnly;
        }
    }

    fn find_shown(&self, kind: KindId, name: &Shown<'_>) -> Option<ObjectId> {
        let [database, schema, own] = name.parts.as_slice() else {
            return None;
        };
        let database = self.state.find(None, DATABASE, &database.text)?;
        let schema = self.state.find(Some(database), SCHEMA, &schema.text)?;
        self.find_child(Some(schema), kind, &own.text, name.signature.as_deref())
    }

    fn parse<'a>(&self, kind: KindId, text: &'a str) -> Result<Shown<'a>, Reason> {
        let mut readings = if self.state.vocabulary.kind(kind).has_signature {
            Shown::routine(text)
        } else {
            Vec::from_iter(Shown::plain(text))
        };
        if readings.len() > 1 {
            readings.retain(|name| self.find_shown(kind, name).is_some());
        }
        match (readings.pop(), readings.is_empty()) {
            (Some(name), _) if name.is_of_instance() => Err("on class instances".to_owned()),
            (Some(name), true) => Ok(name),
            _ => Err(unreadable()),
        }
    }

    fn locate(&mut self, kind: KindId, name: &Shown<'_>) -> Result<ObjectId, Reason> {
        let containers: &[KindId] = match self.state.vocabulary.kind(kind).place {
            Place::Schema => &[DATABASE, SCHEMA],
            Place::Database => &[DATABASE],
            _ => &[],
        };
        let (own, outer) = name
            .parts
            .split_last()
            .filter(|(_, outer)| outer.len() == containers.len())
            .ok_or_else(unreadable)?;
        if is_phantom(kind, &own.text) {
            return Err(INTERNAL.to_owned());
        }
        let parent = containers
            .iter()
            .zip(outer)
            .fold(None, |parent, (&kind, part)| {
                Some(self.child(parent, kind, &part.text, None))
            });
        let id = self.child(parent, kind, &own.text, name.signature.as_deref());
        let is_vague =
            matches!(self.state.object(id).kind, TABLE | VIEW) && !self.held.contains_key(&id);
        if is_vague && kind != TABLE {
            self.state.object_mut(id).kind = kind;
        }
        Ok(id)
    }

    pub(super) fn privilege(&self, object: ObjectId, name: &str) -> Result<Privileges, Reason> {
        let kind = self.state.kind(object);
        let synonym = || {
            self.state
                .vocabulary
                .synonyms
                .iter()
                .find(|(old, _)| old.eq_ignore_ascii_case(name))
        };
        let found = kind.find(name).or_else(|| kind.find(synonym()?.1));
        found.ok_or_else(|| format!("of the unfamiliar privilege {name} on {}", kind.plural))
    }

    fn add_grant(
        &mut self,
        grantee: PrincipalId,
        kind: KindId,
        grant: &Grant<'_>,
    ) -> Result<(), Reason> {
        let object = match kind {
            // Its name is the account's, in one of several forms.
            ACCOUNT => self.account,
            ROLE | DATABASE_ROLE if grant.privilege == "USAGE" => {
                return self.add_role(grantee, kind, grant);
            }
            _ => self
                .parse(kind, grant.name)
                .and_then(|name| self.locate(kind, &name))?,
        };
        if grant.privilege == "OWNERSHIP" {
            self.state.object_mut(object).owner = Some(grantee);
            return Ok(());
        }
        let privileges = match (is_imported(&self.state, object), kind, grant.privilege) {
            (true, DATABASE, "USAGE") => self.privilege(object, IMPORTED_PRIVILEGES)?,
            // IMPORTED PRIVILEGES shows as a row for each shared object too, and those cannot be revoked singly.
            (true, ..) => return Ok(()),
            (false, ..) => self.privilege(object, grant.privilege)?,
        };
        let held = Held::new(
            grantee,
            self.grantors.intern(grant.grantor),
            privileges,
            grant.with_option,
        );
        held.add_to(self.held.entry(object).or_default());
        Ok(())
    }

    fn add_role(
        &mut self,
        member: PrincipalId,
        kind: KindId,
        grant: &Grant<'_>,
    ) -> Result<(), Reason> {
        let role = match (kind, self.parse(kind, grant.name)?.parts.as_slice()) {
            (ROLE, [name]) => Grantee::Role(name.text.to_string()),
            // Snowflake prints its own database roles without their database.
            (_, [name]) if grant.grantor.is_empty() => Grantee::DatabaseRole {
                database: "SNOWFLAKE".to_owned(),
                name: name.text.to_string(),
            },
            (_, [database, name]) => Grantee::DatabaseRole {
                database: database.text.to_string(),
                name: name.text.to_string(),
            },
            _ => return Err(unreadable()),
        };
        let role = self.add_principal(&role);
        self.joined.push(Joined {
            role,
            member,
            grantor: self.grantors.intern(grant.grantor),
            with_option: grant.with_option,
        });
        Ok(())
    }

    fn add_future(
        &mut self,
        grantee: PrincipalId,
        kind: KindId,
        grant: &Grant<'_>,
    ) -> Result<(), Reason> {
        let name = Shown::future(grant.name).ok_or_else(unreadable)?;
        let container = self.locate(
            if name.parts.len() == 1 {
                DATABASE
            } else {
                SCHEMA
            },
            &name,
        )?;
        let object = self.state.future(container, kind, None);
        let privileges = match grant.privilege {
            "OWNERSHIP" => Err("of OWNERSHIP on future objects".to_owned()),
            name => self.privilege(object, name),
        };
        self.state
            .presets_owner
            .extend((grant.privilege == "OWNERSHIP").then_some(object));
        if privileges.is_err() {
            let grantees = self
                .survey
                .opaque_futures
                .entry((self.state.path(container), kind))
                .or_default();
            grantees.push(self.state.name(grantee).to_owned());
        }
        let held = Held::new(grantee, Grantor::Nobody, privileges?, grant.with_option);
        held.add_to(self.held.entry(object).or_default());
        Ok(())
    }

    /// Takes in who holds `role`, or without one, who holds something on a database.
    fn add_grantees(
        &mut self,
        role: Option<PrincipalId>,
        subject: &str,
        rows: &Rows,
    ) -> Result<()> {
        let (sort, name, grantor) = (
            rows.column("granted_to")?,
            rows.column("grantee_name")?,
            rows.column("granted_by")?,
        );
        let expires = rows.optional(&["expires_on"]);
        for row in rows.iter() {
            let member = match (row.get(sort), row.get(name)) {
                ("USER", name) => {
                    let stated = self.known(name, Grantee::User);
                    let is_known = self.state.find_principal(&stated.principal()).is_some();
                    name.strip_prefix("USER$")
                        .filter(|_| !is_known)
                        .map_or(stated, |name| self.known(name, Grantee::User))
                }
                ("ROLE", name) if role.is_some() => self.known(name, Grantee::Role),
                // Each role's own grants give these rows too, and with its database.
                ("ROLE" | "DATABASE_ROLE" | "DATABASE ROLE" | "", _) => continue,
                (sort, name) => {
                    self.blind
                        .grant(format!("to grantees of the kind {sort}"), || {
                            format!("on {subject} to {name}")
                        });
                    continue;
                }
            };
            let id = self.add_principal(&member);
            if !row.get(expires).is_empty() {
                self.blind
                    .timed(format!("{} in {subject}", self.state.name(id)));
            }
            match role {
                Some(role) => self.joined.push(Joined {
                    role,
                    member: id,
                    grantor: self.grantors.intern(row.get(grantor)),
                    with_option: false,
                }),
                None => drop(self.users_with_grants.insert(id, member)),
            }
        }
        Ok(())
    }
}

fn unreadable() -> Reason {
    "on objects whose names cannot be read with certainty".to_owned()
}
