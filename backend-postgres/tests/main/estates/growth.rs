//! An estate that goes on living after its import: tables and partitions come, and old partitions
//! go.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::Estate;
use super::history::{pick, some};
use super::world::*;
use crate::rig::{options_for, try_apply};

impl Estate<'_> {
    /// Demands that an apply gives nothing on a new table that no default shows to be meant, and
    /// nothing on a new partition that its table does not show already.
    pub async fn try_growth(&mut self, rng: &mut Rng) -> Result<bool, String> {
        let (mut secured, mut later) = (BTreeSet::new(), Vec::new());
        for schema in SCHEMAS {
            let within = quote(schema);
            // Such a grant is what tempts an import to write a pattern.
            for _ in 0..rng.usize(..3) {
                let (privileges, to) = (
                    some(rng, TABLE.privileges).join(", "),
                    pick(rng, &[MANAGED[0], EXTERNAL[0], PUBLIC]),
                );
                self.run(format!(
                    "GRANT {privileges} ON ALL TABLES IN SCHEMA {within} TO {}",
                    quote(to)
                ))
                .await;
            }
            if rng.u8(..3) == 0 {
                self.run(format!(
                    "ALTER TABLE {within}.\"T\" ENABLE ROW LEVEL SECURITY"
                ))
                .await;
                secured.insert(schema);
            }
            self.run(format!(
                "GRANT ALL ON SCHEMA {within} TO {}",
                OWNERS.map(quote).join(", ")
            ))
            .await;
        }
        let policy = self.import().await?;
        for schema in SCHEMAS {
            let (within, creator) = (
                quote(schema),
                quote(pick(rng, &[OWNERS[0], OWNERS[1], "postgres"])),
            );
            self.run(format!(
                "SET LOCAL ROLE {creator}; CREATE TABLE {within}.later (a int)"
            ))
            .await;
            self.run(format!(
                "CREATE TABLE {within}.next PARTITION OF {within}.\"T\" FOR VALUES IN (2)"
            ))
            .await;
            self.run(format!("DROP TABLE {within}.{}", quote(PARTITION)))
                .await;
            later.extend(["later", "next"].map(|name| plain_table(schema, name)));
            later.push(plain_table(schema, "T"));
        }
        self.objects = later;
        let given = self.snapshot().await;
        try_apply(&policy, &options_for(&self.server.admin_url(DATABASE)))
            .await
            .map_err(|error| error.to_string())?;
        let (now, given_rights) = (self.snapshot().await, given.rights());

        let mut faults = Vec::new();
        for (at, object) in self
            .objects
            .iter()
            .enumerate()
            .filter(|&(at, _)| given.owner(at) != now.owner(at))
        {
            faults.push(format!("{} went to {}", object.name, now.owner(at)));
        }
        for (role, at, privilege, option) in now.rights().difference(&given_rights) {
            let (schema, parent) = (SCHEMAS[at / 3], at / 3 * 3 + 2);
            let is_partition = at % 3 == 1;
            let reaches_parent =
                given_rights.contains(&(role.clone(), parent, privilege.clone(), *option));
            let is_due = if is_partition {
                reaches_parent && !secured.contains(schema)
            } else {
                self.has_default(role, schema, privilege).await
            };
            if !is_due {
                faults.push(format!(
                    "{role} gained {privilege} on {} (option {option})",
                    self.objects[*at].name
                ));
            }
        }
        if faults.is_empty() {
            Ok(true)
        } else {
            Err(faults.join("\n"))
        }
    }

    async fn run(&mut self, statements: String) {
        self.client.batch_execute(&statements).await.unwrap();
        self.story.push(format!("BEGIN; {statements}; COMMIT"));
    }

    async fn has_default(&self, role: &str, schema: &str, privilege: &str) -> bool {
        let query = "
            SELECT EXISTS (SELECT FROM pg_default_acl LEFT JOIN pg_namespace n ON n.oid = defaclnamespace, aclexplode(defaclacl)
                           WHERE defaclobjtype = 'r' AND coalesce(nspname = $2, true) AND lower(privilege_type) = $3
                             AND CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END = $1)";
        self.client
            .query_one(query, &[&role, &schema, &privilege])
            .await
            .unwrap()
            .get(0)
    }
}

fn plain_table(schema: &'static str, name: &str) -> Object {
    let name = format!("{}.{}", quote(schema), quote(name));
    Object {
        kind: &TABLE,
        schema: Some(schema),
        lookup: name.clone(),
        name,
        column: None,
        parent: None,
        create: String::new(),
    }
}
