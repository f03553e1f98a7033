//! The columns of relations: their names, and which are generated.

use rustc_hash::FxHashMap;
use tokio_postgres::Row;

use super::fields::columns_of_expression;
use crate::read::QueryResult;
use crate::read::text::Text;

/// The columns of one relation, in order.
pub(super) struct Columns<'a> {
    numbers: Vec<i32>,
    pub names: Vec<Text<'a>>,
}

impl Columns<'_> {
    pub fn name(&self, number: i32) -> Option<&str> {
        let index = self.numbers.binary_search(&number).ok()?;
        Some(self.names.get(index)?)
    }

    /// The names of these columns, in the relation's order. `None` if they are all that there are,
    /// or one is not known.
    pub fn some_names(&self, mut numbers: Vec<i32>) -> Option<Vec<String>> {
        numbers.sort_unstable();
        numbers.dedup();
        if numbers == self.numbers {
            return None;
        }
        let mut names = Vec::new();
        for number in numbers {
            names.push(self.name(number)?.to_owned());
        }
        Some(names)
    }
}

/// The rows of `columns.sql`, by the relation's oid.
pub(super) fn by_relation(rows: &[Row]) -> QueryResult<FxHashMap<u32, Columns<'_>>> {
    let mut by_relation = FxHashMap::default();
    for row in rows {
        let numbers: Vec<i32> = row.try_get("numbers")?;
        let names: Vec<Text> = row.try_get("names")?;
        let mut numbered = Vec::from_iter(numbers.into_iter().zip(names));
        numbered.sort_by_key(|&(number, _)| number);
        let (numbers, names) = numbered.into_iter().unzip();
        let columns = Columns { numbers, names };
        by_relation.insert(row.try_get("oid")?, columns);
    }
    Ok(by_relation)
}

/// A row of `generated_columns.sql`: a table that has some.
pub(super) struct Generating {
    pub oid: u32,
    /// Their `attnum`s.
    pub generated: Vec<i32>,
    /// Those of the columns that they are made from.
    pub sources: Vec<i32>,
}

impl Generating {
    pub fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            oid: row.try_get("oid")?,
            generated: row.try_get("numbers")?,
            sources: columns_of_expression(&row.try_get::<_, Text>("expressions")?),
        })
    }
}
