//! From the rows of `sql/objects/grouped.sql` to objects with their owners and ACLs.

use regrant_core::backend::{
    AclId, Entry, KindId, Object, ObjectId, Place, Presence, PrincipalId, Privileges,
};
use tokio_postgres::Row;

use super::QueryResult;
use super::builder::{
    BOOTSTRAP_SUPERUSER, Builder, ObjectAddress, PG_CLASS, PG_DATABASE, PG_FOREIGN_DATA_WRAPPER,
    PG_FOREIGN_SERVER, PG_LANGUAGE, PG_NAMESPACE, PG_PROC, PG_TYPE,
};
use super::object_query::flag;
use super::text::Text;
use crate::facts::{ClosedTo, SYSTEM_SCHEMAS};
use crate::kinds::{
    COLUMN, DATABASE, DOMAIN, FUNCTION, LANGUAGE, LARGE_OBJECT, MATERIALIZED_VIEW, PROCEDURE,
    SCHEMA, SEQUENCE, SERVER, TABLE, TYPE, VIEW, WRAPPER,
};

/// What initdb made has a lower oid.
const FIRST_ORDINARY_OID: u32 = 16384;

/// Objects that differ only in their oids, names and signatures.
struct Group<'a> {
    /// The id of their kind, or -1 for a kind that this release does not know.
    kind: i32,
    flag: i32,
    oids: Vec<u32>,
    names: Vec<Text<'a>>,
    row: &'a Row,
}

/// The order in which groups are added.
///
/// Containers have the lowest kinds, so each is there before its contents. The rest only makes ids
/// the same in every run, and their order the same however much was read.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GroupOrder {
    is_future: bool,
    kind: i32,
    lowest_oid: Option<u32>,
    first_column: Option<String>,
}

impl<'a> Group<'a> {
    fn from_row(row: &'a Row) -> QueryResult<Self> {
        let kind = row.try_get("kind")?;
        let mut names: Vec<Text> = row.try_get("names")?;
        // The columns of a table all have its oid, so only their names can put them in order.
        if kind == i32::from(COLUMN.0) {
            names.sort_unstable_by(|a, b| str::cmp(a, b));
        }
        Ok(Self {
            kind,
            names,
            flag: row.try_get("flag")?,
            oids: row.try_get("oids")?,
            row,
        })
    }

    fn order(&self) -> GroupOrder {
        GroupOrder {
            is_future: self.flag == flag::FUTURE,
            kind: self.kind,
            lowest_oid: self.oids.iter().min().copied(),
            first_column: match self.names.first() {
                Some(name) if self.kind == i32::from(COLUMN.0) => Some(name.to_string()),
                _ => None,
            },
        }
    }

    fn presence(&self) -> Presence {
        match self.flag & !(flag::CLOSED_TO_LOGIN | flag::CLOSED_TO_ALL) {
            flag::FUTURE => Presence::Future,
            flag::SYSTEM => Presence::System,
            flag::ROW_TYPE | flag::MULTIRANGE => Presence::ExactOnly,
            _ => Presence::Ordinary,
        }
    }
}

/// The oid of the catalog that has the objects of `kind`. It is 0 for the kinds that no other row
/// refers to.
fn catalog_of(kind: KindId) -> u32 {
    match kind {
        DATABASE => PG_DATABASE,
        SCHEMA => PG_NAMESPACE,
        TABLE | VIEW | MATERIALIZED_VIEW | SEQUENCE => PG_CLASS,
        FUNCTION | PROCEDURE => PG_PROC,
        TYPE | DOMAIN => PG_TYPE,
        LANGUAGE => PG_LANGUAGE,
        WRAPPER => PG_FOREIGN_DATA_WRAPPER,
        SERVER => PG_FOREIGN_SERVER,
        _ => 0,
    }
}

impl Builder {
    /// Adds the objects of one database, or else those that all databases share.
    pub fn add_objects(&mut self, database: Option<ObjectId>, rows: &[Row]) -> QueryResult<()> {
        let mut groups = Vec::with_capacity(rows.len());
        let mut object_count = 0;
        for row in rows {
            let group = Group::from_row(row)?;
            object_count += group.oids.len();
            groups.push(group);
        }
        groups.sort_by_cached_key(Group::order);
        self.state.reserve(object_count);

        for group in groups {
            if let Ok(kind) = u16::try_from(group.kind) {
                self.add_group(database, KindId(kind), &group)?;
            } else {
                self.unknown_features
                    .insert("defaults for a kind of object".to_owned());
            }
        }
        for feature in std::mem::take(&mut self.unknown_features) {
            let blind_spot = format!("the server has {feature} that this release does not know");
            // Another database may have had it too.
            self.state.blind_spots.retain(|other| *other != blind_spot);
            self.state.blind_spots.push(blind_spot);
        }
        Ok(())
    }

    fn add_group(
        &mut self,
        database: Option<ObjectId>,
        kind: KindId,
        group: &Group<'_>,
    ) -> QueryResult<()> {
        let row = group.row;
        let parent_oid: u32 = row.try_get("parent")?;
        let parent = if parent_oid == 0 {
            database
        } else if let Some(parent) = self.find_parent(kind, parent_oid) {
            Some(parent)
        } else {
            // The group lies in something that is not read, such as a temporary schema.
            return Ok(());
        };
        let owner = match parent {
            Some(table) if kind == COLUMN => self.state.object(table).owner,
            _ => Some(self.role(row.try_get("owner")?)),
        };
        let acl = self.add_acl(kind, owner, row)?;
        let presence = group.presence();

        // These mirror the conditions by which the queries leave objects out.
        let has_no_acl: bool = row.try_get("has_no_acl")?;
        let is_on_demand = matches!(kind, COLUMN | LARGE_OBJECT) || group.flag == flag::ROW_TYPE;
        let may_be_built_in = row.try_get::<_, u32>("owner")? == BOOTSTRAP_SUPERUSER
            && parent.is_some_and(|id| self.is_system_schema(id));

        let signatures: Option<Vec<Text>> = row.try_get("signatures")?;
        let mut signatures = signatures.unwrap_or_default().into_iter();
        for (&oid, name) in group.oids.iter().zip(&group.names) {
            let mut object = Object::new(kind, parent, name);
            object.owner = owner;
            object.acl = acl;
            object.presence = presence;
            object.is_on_demand =
                has_no_acl && (is_on_demand || (may_be_built_in && oid < FIRST_ORDINARY_OID));
            if let Some(signature) = signatures.next() {
                object = object.with_signature(&signature);
            }
            let id = self.state.add_object(object);

            let address = ObjectAddress::new(catalog_of(kind), oid);
            let is_container = matches!(kind, DATABASE | SCHEMA);
            if presence != Presence::Future && (is_container || self.referenced.contains(&address))
            {
                self.object_ids.insert(address, id);
            }
            self.note_flag(id, group.flag);
            if !name.is_valid() {
                self.note_invalid_name(id);
            }
        }
        Ok(())
    }

    fn is_system_schema(&self, id: ObjectId) -> bool {
        let object = self.state.object(id);
        object.kind == SCHEMA && SYSTEM_SCHEMAS.contains(&object.name())
    }

    /// The table or schema with this oid, in which objects of `kind` lie.
    fn find_parent(&self, kind: KindId, oid: u32) -> Option<ObjectId> {
        if self.state.vocabulary.kind(kind).place == Place::In(TABLE) {
            self.relation(oid)
        } else {
            self.object(ObjectAddress::new(PG_NAMESPACE, oid))
        }
    }

    fn note_flag(&mut self, id: ObjectId, flag: i32) {
        if flag == flag::ROW_SECURED {
            self.facts.row_secured.insert(id);
        } else if flag == flag::ROW_SECURED_PARENT {
            self.facts.row_secured.insert(id);
            // It may have no partition yet.
            self.state.partitions.add_secured(id);
        } else if flag == flag::ROW_TYPE {
            if let Some(table) = self.table_of_row_type(id) {
                self.state.owner_follows.insert(id, table);
            }
        } else if flag & flag::CLOSED_TO_ALL != 0 {
            self.closed_databases.insert(id, ClosedTo::Everyone);
        } else if flag & flag::CLOSED_TO_LOGIN != 0 {
            self.closed_databases.insert(id, ClosedTo::ThisLogin);
        }
    }

    /// A row type has the name and the schema of its table.
    fn table_of_row_type(&self, id: ObjectId) -> Option<ObjectId> {
        let row_type = self.state.object(id);
        let mut namesakes = self.state.named(row_type.parent, row_type.name());
        namesakes.find(|&other| catalog_of(self.state.object(other).kind) == PG_CLASS)
    }

    fn note_invalid_name(&mut self, id: ObjectId) {
        let object = self.state.object(id);
        self.facts.invalid_names.insert(object.name().to_owned());
        if object.kind == DATABASE {
            // A connection cannot name it either.
            self.closed_databases
                .entry(id)
                .or_insert(ClosedTo::ThisLogin);
        }
    }

    /// Adds the ACL of a group, which the row has as four arrays of the same length.
    fn add_acl(
        &mut self,
        kind: KindId,
        owner: Option<PrincipalId>,
        row: &Row,
    ) -> QueryResult<AclId> {
        let grantees: Option<Vec<u32>> = row.try_get("grantees")?;
        let Some(grantees) = grantees else {
            return Ok(AclId::default());
        };
        let grantors: Vec<u32> = row.try_get("grantors")?;
        let privileges: Vec<&str> = row.try_get("privileges")?;
        let grant_options: Vec<bool> = row.try_get("grant_options")?;

        let mut entries = Vec::with_capacity(grantees.len());
        for (index, name) in privileges.into_iter().enumerate() {
            let kind = self.state.vocabulary.kind(kind);
            let Some(privilege) = kind.find(name) else {
                self.unknown_features
                    .insert(format!("a privilege {name} on {}", kind.plural));
                continue;
            };
            let mut entry = Entry::new(self.role(grantees[index]), privilege);
            // What the owner granted has no grantor in the state, since it follows the owner.
            let grantor = Some(self.role(grantors[index]));
            entry.grantor = if grantor == owner { None } else { grantor };
            entry.grantable = if grant_options[index] {
                privilege
            } else {
                Privileges::NONE
            };
            entries.push(entry);
        }
        Ok(self.state.add_acl(entries))
    }
}
