//! Asking the server who can do what, and holding that against the wishes.

use std::collections::BTreeSet;

use postgres_protocol::escape::escape_literal as literal;
use tokio_postgres::Client;

use super::wishes::{FutureRight, Right, Wishes};
use super::world::*;

const GRANTEE: &str = "CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee)::text END";

#[derive(Debug, PartialEq)]
pub struct Snapshot {
    owners: Vec<String>,
    /// Each right that an ACL gives, with its grantor.
    entries: BTreeSet<(Right, String)>,
    memberships: BTreeSet<(String, String, [bool; 3])>,
}

fn owner_and_acl(object: &Object) -> String {
    match object.column {
        None => format!("{} {}", object.kind.catalog, literal(&object.lookup)),
        Some((_, column)) => format!(
            "SELECT relowner, attacl FROM pg_attribute JOIN pg_class ON oid = attrelid WHERE oid = regclass {} AND attname = {}",
            literal(&object.lookup),
            literal(column)
        ),
    }
}

impl Snapshot {
    pub async fn take(client: &Client, objects: &[Object], major: u32) -> Self {
        let each = objects
            .iter()
            .enumerate()
            .map(|(at, object)| format!("SELECT {at}, * FROM ({}) one", owner_and_acl(object)));
        let acls = format!(
            "SELECT at, pg_get_userbyid(owner)::text, {GRANTEE}, lower(privilege_type), is_grantable, pg_get_userbyid(grantor)::text
             FROM ({}) objects (at, owner, acl) LEFT JOIN aclexplode(acl) ON true",
            each.collect::<Vec<_>>().join(" UNION ALL ")
        );
        let (mut owners, mut entries) = (vec![String::new(); objects.len()], BTreeSet::new());
        for row in client.query(&acls, &[]).await.unwrap() {
            let at = row.get::<_, i32>(0) as usize;
            owners[at] = row.get(1);
            let Some(privilege) = row.get::<_, Option<String>>(3) else {
                continue;
            };
            entries.extend(
                [false, row.get(4)]
                    .map(|option| ((row.get(2), at, privilege.clone(), option), row.get(5))),
            );
        }
        let options = if major >= 16 {
            "bool_or(inherit_option), bool_or(set_option)"
        } else {
            "true, true"
        };
        let members = format!(
            "SELECT pg_get_userbyid(member)::text, pg_get_userbyid(roleid)::text, bool_or(admin_option), {options}
             FROM pg_auth_members GROUP BY member, roleid"
        );
        let rows = client.query(&members, &[]).await.unwrap();
        let memberships = rows
            .iter()
            .map(|row| (row.get(0), row.get(1), [2, 3, 4].map(|at| row.get(at))))
            .collect();
        Self {
            owners,
            entries,
            memberships,
        }
    }

    /// How the roles that `original` had differ from it now, grantors and changes of owner aside.
    /// PUBLIC is nobody's to manage, and an import leaves out its built-in rights, so only its
    /// losses on tables count.
    pub fn differences(&self, original: &Self, objects: &[Object]) -> Vec<String> {
        let (now, then) = (self.rights(), original.rights());
        let counts = |right @ (role, at, ..): &&Right| {
            ![NEW, &original.owners[*at], &self.owners[*at]].contains(&&**role)
                && (role != PUBLIC || (then.contains(right) && objects[*at].kind.key == TABLE.key))
        };
        let rights = now.symmetric_difference(&then).filter(counts);
        let rights = rights.map(|right| {
            format!(
                "{right:?} on {}: was {}",
                objects[right.1].name,
                then.contains(right)
            )
        });
        let memberships = self
            .memberships
            .symmetric_difference(&original.memberships)
            .filter(|row| row.0 != NEW);
        rights
            .chain(memberships.map(|row| format!("{row:?}")))
            .collect()
    }

    /// What is wrong now that `dropped` have gone. The heir has their objects, with the rights of
    /// an owner.
    pub fn after_dropping(
        &self,
        before: &Self,
        dropped: &[&str],
        heir: &str,
        cascades: bool,
    ) -> Vec<String> {
        let (now, then) = (self.rights(), before.rights());
        let owners = before.owners.iter().map(|owner| {
            if dropped.contains(&&**owner) {
                heir
            } else {
                owner
            }
        });
        let owners = owners
            .zip(&self.owners)
            .filter(|(due, actual)| due != actual)
            .map(|pair| format!("owner {pair:?}"));
        let gained = now
            .difference(&then)
            .filter(|(role, at, ..)| *role != self.owners[*at]);
        let may_go = |(right, grantor): &&(Right, String)| {
            dropped.contains(&&*right.0)
                || right.0 == self.owners[right.1]
                || (cascades && *grantor != before.owners[right.1])
        };
        let lost = before
            .entries
            .iter()
            .filter(|entry| !now.contains(&entry.0) && !may_go(entry));
        let rights = gained
            .map(|right| format!("gained {right:?}"))
            .chain(lost.map(|entry| format!("lost {entry:?}")));
        owners.chain(rights).collect()
    }

    pub fn owner(&self, at: usize) -> &str {
        &self.owners[at]
    }

    pub fn rights(&self) -> BTreeSet<Right> {
        self.entries
            .iter()
            .map(|(right, _)| right.clone())
            .collect()
    }
}

/// One apply: what was there, what was wished, and what came of it.
pub struct Trial<'a> {
    pub objects: &'a [Object],
    pub wishes: &'a Wishes,
    pub before: &'a Snapshot,
    pub after: &'a Snapshot,
    /// Whether the plan said that others would lose what was passed on to them.
    pub cascades: bool,
}

impl Trial<'_> {
    /// Everything that is not as it should be.
    pub async fn faults(&self, client: &Client) -> Vec<String> {
        [
            self.owners(),
            self.others(),
            self.memberships(),
            self.effective(client).await,
            self.future(client).await,
        ]
        .concat()
    }

    fn fault(&self, what: &str, (role, at, privilege, option): &Right) -> String {
        format!(
            "{what}: {role} {} (option {option})",
            self.objects[*at].clause(&[privilege])
        )
    }

    fn is_managed(&self, (role, at, ..): &Right) -> bool {
        MANAGED.contains(&&**role)
            && self.objects[*at].is_in_scope()
            && *role != self.after.owners[*at]
    }

    fn owners(&self) -> Vec<String> {
        let wanted = |at: usize| {
            let whole = self.objects[at].column.map_or(at, |(table, _)| table);
            self.wishes
                .owners
                .get(&whole)
                .copied()
                .unwrap_or(&self.before.owners[at])
        };
        let wrong = (0..self.objects.len()).filter(|&at| self.after.owners[at] != wanted(at));
        wrong
            .map(|at| {
                format!(
                    "{} belongs to {}",
                    self.objects[at].name, self.after.owners[at]
                )
            })
            .collect()
    }

    /// What the policy does not manage gains only what it grants, and loses only what it revokes.
    fn others(&self) -> Vec<String> {
        let (before, after, mut faults) = (self.before.rights(), self.after.rights(), Vec::new());
        let is_an_owners = |(role, at, ..): &Right| {
            [&self.before.owners[*at], &self.after.owners[*at]].contains(&role)
        };
        let changed_hands = |(_, at, ..): &Right| self.before.owners[*at] != self.after.owners[*at];
        for right in &after {
            let is_owners = right.0 == self.after.owners[right.1];
            if self.wishes.revoked.contains(right) {
                faults.push(self.fault("not revoked", right));
            } else if !self.wishes.granted.contains(right) && self.is_managed(right) {
                faults.push(self.fault("stray", right));
            } else if !(self.wishes.granted.contains(right) || before.contains(right) || is_owners)
            {
                faults.push(self.fault("gained", right));
            }
        }
        for (right, grantor) in self
            .before
            .entries
            .iter()
            .filter(|(right, _)| !after.contains(right))
        {
            let may_go = self.is_managed(right)
                || self.wishes.revoked.contains(right)
                || (is_an_owners(right) && changed_hands(right))
                || (*grantor != self.before.owners[right.1]
                    && (self.cascades || is_an_owners(right)));
            faults.extend((!may_go).then(|| self.fault("lost", right)));
        }
        let missing = self
            .wishes
            .granted
            .iter()
            .filter(|right| !after.contains(right) && right.0 != self.after.owners[right.1]);
        faults.extend(missing.map(|right| self.fault("not granted", right)));
        let touched = self
            .before
            .entries
            .symmetric_difference(&self.after.entries);
        faults.extend(
            touched
                .filter(|(right, _)| !self.objects[right.1].is_in_scope())
                .map(|(right, _)| self.fault("out of scope", right)),
        );
        faults
    }

    fn memberships(&self) -> Vec<String> {
        let is_managed = |(member, ..): &&(String, String, [bool; 3])| MANAGED.contains(&&**member);
        let held: BTreeSet<_> = self
            .after
            .memberships
            .iter()
            .filter(is_managed)
            .cloned()
            .collect();
        let wrong = held
            .symmetric_difference(&self.wishes.memberships)
            .map(|row| format!("managed membership {row:?}"));
        // The server gives a role's creator a row, and a change to what a grantor holds takes what
        // it granted.
        let changed = self
            .before
            .memberships
            .symmetric_difference(&self.after.memberships);
        let others = changed.filter(|row| {
            !(is_managed(row) || (&*row.0, &*row.1) == (ADMIN, NEW) || self.cascades)
        });
        wrong
            .chain(others.map(|row| format!("someone else's membership {row:?}")))
            .collect()
    }

    /// The server's own verdict for each role, against the wishes for managed roles and the ACLs
    /// for the rest.
    async fn effective(&self, client: &Client) -> Vec<String> {
        let unmanaged = self
            .after
            .rights()
            .into_iter()
            .filter(|right| !self.is_managed(right));
        let direct: BTreeSet<Right> = unmanaged
            .chain(
                self.wishes
                    .granted
                    .iter()
                    .filter(|right| self.is_managed(right))
                    .cloned(),
            )
            .collect();
        let ask = |(at, object): (usize, &Object)| {
            let column = object
                .column
                .map(|(_, column)| format!("{}, ", literal(column)))
                .unwrap_or_default();
            format!(
                "SELECT role, {at}, privilege, option, has_{}_privilege(role::name, {}, {column}privilege || suffix)
                 FROM askers, unnest(ARRAY['{}']) privilege",
                object.kind.judge,
                literal(&object.lookup),
                object.kind.privileges.join("', '")
            )
        };
        let questions = format!(
            "WITH askers AS (SELECT * FROM unnest($1::text[]) role, (VALUES (false, ''), (true, ' with grant option')) o (option, suffix)) {}",
            self.objects
                .iter()
                .enumerate()
                .map(ask)
                .collect::<Vec<_>>()
                .join(" UNION ALL ")
        );
        let inherited = "SELECT a, b FROM unnest($1::text[]) a, unnest($1::text[]) b WHERE pg_has_role(a::name, b::name, 'usage')";
        let inherited: Vec<(String, String)> = client
            .query(inherited, &[&every_role()])
            .await
            .unwrap()
            .iter()
            .map(|row| (row.get(0), row.get(1)))
            .collect();
        let mut faults = Vec::new();
        for row in client.query(&questions, &[&every_role()]).await.unwrap() {
            let right: Right = (
                row.get(0),
                row.get::<_, i32>(1) as usize,
                row.get(2),
                row.get(3),
            );
            let (role, at, privilege, option) = &right;
            let mut holders = inherited
                .iter()
                .filter(|(member, _)| member == role)
                .map(|(_, held)| &**held)
                .chain([PUBLIC]);
            let places = [
                *at,
                self.objects[*at].column.map_or(*at, |(table, _)| table),
            ];
            let is_due = holders.any(|holder| {
                (*option && holder == self.after.owners[*at])
                    || places.iter().any(|&at| {
                        direct.contains(&(holder.to_owned(), at, privilege.clone(), *option))
                    })
            });
            faults.extend(
                (is_due != row.get::<_, bool>(4))
                    .then(|| self.fault(if is_due { "denied" } else { "allowed" }, &right)),
            );
        }
        faults
    }

    /// Each creator makes one object of each kind in each schema, and sees who gets what.
    async fn future(&self, client: &Client) -> Vec<String> {
        let probes = [
            (&TABLE, "probe_table", "TABLE {} ()"),
            (&SEQUENCE, "probe_sequence", "SEQUENCE {}"),
            (
                &ROUTINE,
                "probe_routine()",
                "PROCEDURE {} LANGUAGE sql AS ''",
            ),
            (&TYPE, "probe_type", "TYPE {} AS ENUM ()"),
        ];
        let mut given = BTreeSet::<FutureRight>::new();
        for (creator, schema) in OWNERS
            .into_iter()
            .flat_map(|creator| SCHEMAS[..2].iter().map(move |&schema| (creator, schema)))
        {
            let (role, within) = (quote(creator), quote(schema));
            client
                .batch_execute(&format!(
                    "BEGIN; GRANT ALL ON SCHEMA {within} TO {role}; SET LOCAL ROLE {role}"
                ))
                .await
                .unwrap();
            for (kind, name, create) in probes {
                let name = format!("{within}.{name}");
                client
                    .batch_execute(&format!("CREATE {}", create.replace("{}", &name)))
                    .await
                    .unwrap();
                let acl = format!(
                    "SELECT {GRANTEE}, lower(privilege_type), is_grantable FROM ({} {}) one (owner, acl), aclexplode(acl)",
                    kind.catalog,
                    literal(&name)
                );
                for row in client.query(&acl, &[]).await.unwrap() {
                    let right = |option| {
                        (
                            creator.into(),
                            schema.into(),
                            kind.key.into(),
                            row.get(0),
                            row.get(1),
                            option,
                        )
                    };
                    given.extend([false, row.get(2)].map(right));
                }
            }
            client.batch_execute("ROLLBACK").await.unwrap();
        }
        let stray = given
            .difference(&self.wishes.future)
            .filter(|right| MANAGED.contains(&&*right.3));
        let stray = stray.map(|right| format!("stray default {right:?}"));
        stray
            .chain(
                self.wishes
                    .future
                    .difference(&given)
                    .map(|right| format!("missing default {right:?}")),
            )
            .collect()
    }
}
