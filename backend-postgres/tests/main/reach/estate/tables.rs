//! The tables that hold the planted values: alone, partitioned, or inheriting.

use super::names::COLUMNS;
use super::{Estate, Name, Relation, SCHEMAS, Table, quote, quote_all};

/// Each value is this, a digit for its table, and a digit for its column.
pub const PLANTED: &str = "planted";

/// A column that an inheritance child has, and its parent lacks.
const EXTRA_COLUMN: &str = "extra";

impl Estate {
    pub(super) fn add_tables(&mut self) {
        match self.rng.u8(..10) {
            0..5 => {
                let table = self.add_table(COLUMNS.to_vec(), "");
                self.plant(table);
            }
            5..8 => self.add_partitions(),
            _ => self.add_inheritance(),
        }
        if self.chance(60) {
            self.add_bystander();
        }
    }

    /// A parent with two partitions, of which the second may have a partition of its own.
    fn add_partitions(&mut self) {
        let by_id = " PARTITION BY LIST (id)";
        let parent = self.add_table(COLUMNS.to_vec(), by_id);
        let first = self.add_shuffled_table("");
        // An attempt to insert gives no key.
        self.attach(parent, first, &format!("NULL, {}", value(first, "id")));
        self.plant(first);

        let middle = if self.chance(30) {
            Some(self.add_shuffled_table(by_id))
        } else {
            None
        };
        let second = self.add_shuffled_table("");
        let key = value(second, "id");
        self.attach(middle.unwrap_or(parent), second, &key);
        if let Some(middle) = middle {
            self.attach(parent, middle, &key);
        }
        self.plant(second);
    }

    /// A parent with a child, and perhaps a second child or a grandchild.
    fn add_inheritance(&mut self) {
        let root = self.add_table(COLUMNS.to_vec(), "");
        self.plant(root);
        for _ in 0..self.rng.usize(1..3) {
            let parent = self.rng.usize(..self.tables.len());
            let mut columns = self.tables[parent].columns.clone();
            if !columns.contains(&EXTRA_COLUMN) && self.chance(60) {
                columns.push(EXTRA_COLUMN);
            }
            self.rng.shuffle(&mut columns);
            let child = self.add_table(columns, "");
            self.foundation.push(format!(
                "ALTER TABLE {} INHERIT {}",
                self.tables[child].name, self.tables[parent].name
            ));
            self.plant(child);
        }
    }

    /// A table that is no kin of the others, though it may have the first one's name.
    fn add_bystander(&mut self) {
        let mut name = self.new_name("table");
        let first = self.tables[0].name.clone();
        if self.chance(25) {
            let others = Vec::from_iter(SCHEMAS.into_iter().filter(|&it| it != first.schema));
            name = Name {
                schema: self.pick(&others),
                name: first.name,
            };
            self.has_namesakes = true;
        }
        let table = self.add_named_table(name, COLUMNS.to_vec(), "");
        self.plant(table);
    }

    fn add_shuffled_table(&mut self, clause: &str) -> usize {
        let mut columns = COLUMNS.to_vec();
        self.rng.shuffle(&mut columns);
        self.add_table(columns, clause)
    }

    fn add_table(&mut self, columns: Vec<&'static str>, clause: &str) -> usize {
        let name = self.new_name("table");
        self.add_named_table(name, columns, clause)
    }

    /// Gives the table's index.
    fn add_named_table(&mut self, name: Name, columns: Vec<&'static str>, clause: &str) -> usize {
        // With no TOAST table to make, `varchar(20)` is much quicker than `text`.
        let typed = columns
            .iter()
            .map(|it| format!("{} varchar(20)", quote(it)));
        let typed = Vec::from_iter(typed).join(", ");
        self.foundation.push(if self.rng.u8(..5) == 0 {
            // A dropped column keeps its number, and so shifts those of the others.
            format!("CREATE TABLE {name} (gone int, {typed}){clause}; ALTER TABLE {name} DROP gone")
        } else {
            format!("CREATE TABLE {name} ({typed}){clause}")
        });
        let relation = Relation {
            name: name.clone(),
            columns: columns.clone(),
            fires_on: Vec::new(),
            calls_function: false,
            needs_search_path: false,
        };
        self.hand_over(&format!("TABLE {name}"));
        if self.chance(40) {
            self.share_relation(&relation);
        }
        self.relations.push(relation);
        self.tables.push(Table { name, columns });
        self.tables.len() - 1
    }

    fn attach(&mut self, parent: usize, partition: usize, keys: &str) {
        self.foundation.push(format!(
            "ALTER TABLE {} ATTACH PARTITION {} FOR VALUES IN ({keys})",
            self.tables[parent].name, self.tables[partition].name
        ));
    }

    fn plant(&mut self, index: usize) {
        let table = &self.tables[index];
        let values = Vec::from_iter(table.columns.iter().map(|column| value(index, column)));
        self.foundation.push(format!(
            "INSERT INTO {} ({}) VALUES ({})",
            table.name,
            quote_all(&table.columns),
            values.join(", ")
        ));
    }
}

/// The literal that is planted in one column of the table at `index`.
fn value(index: usize, column: &str) -> String {
    let position = COLUMNS.iter().position(|&it| it == column);
    format!("'{PLANTED}{index}{}'", position.unwrap_or(COLUMNS.len()))
}
