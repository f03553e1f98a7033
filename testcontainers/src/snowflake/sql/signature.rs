//! Data types, and the ways in which a routine's signature is printed.

use super::Cursor;
use crate::snowflake::error::Result;

/// Each canonical type and its synonyms. A spelling comes before any that it starts with.
const TYPES: &[(&str, &[&str])] = &[
    (
        "NUMBER",
        &[
            "DECIMAL", "DEC", "NUMERIC", "INT", "INTEGER", "BIGINT", "SMALLINT", "TINYINT",
            "BYTEINT",
        ],
    ),
    (
        "FLOAT",
        &["FLOAT4", "FLOAT8", "DOUBLE PRECISION", "DOUBLE", "REAL"],
    ),
    (
        "VARCHAR",
        &[
            "STRING",
            "TEXT",
            "CHAR VARYING",
            "NCHAR VARYING",
            "CHAR",
            "CHARACTER",
            "NCHAR",
            "NVARCHAR",
            "NVARCHAR2",
        ],
    ),
    ("BINARY", &["VARBINARY"]),
    (
        "TIMESTAMP_LTZ",
        &["TIMESTAMPLTZ", "TIMESTAMP WITH LOCAL TIME ZONE"],
    ),
    ("TIMESTAMP_TZ", &["TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"]),
    (
        "TIMESTAMP_NTZ",
        &[
            "DATETIME",
            "TIMESTAMPNTZ",
            "TIMESTAMP WITHOUT TIME ZONE",
            "TIMESTAMP",
        ],
    ),
    ("BOOLEAN", &[]),
    ("DATE", &[]),
    ("TIME", &[]),
    ("VARIANT", &[]),
    ("OBJECT", &[]),
    ("ARRAY", &[]),
    ("GEOGRAPHY", &[]),
    ("GEOMETRY", &[]),
    ("DECFLOAT", &[]),
];

#[derive(Clone)]
struct Argument {
    name: String,
    data_type: String,
    optional: bool,
}

#[derive(Clone)]
enum Returns {
    Scalar(String),
    Table(String),
}

#[derive(Clone)]
pub struct Signature {
    arguments: Vec<Argument>,
    returns: Returns,
}

impl Signature {
    /// A routine that takes nothing and returns text.
    pub fn nullary() -> Self {
        Self {
            arguments: Vec::new(),
            returns: Returns::Scalar("VARCHAR".to_owned()),
        }
    }

    fn join(&self, print: impl Fn(&Argument) -> String) -> String {
        self.arguments
            .iter()
            .map(print)
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// What tells overloads apart.
    pub fn types(&self) -> String {
        self.join(|argument| argument.data_type.clone())
    }

    pub fn types_with_defaults(&self) -> String {
        self.join(|argument| {
            format!(
                "{}{}",
                if argument.optional { "DEFAULT " } else { "" },
                argument.data_type
            )
        })
    }

    pub fn min_arguments(&self) -> usize {
        self.arguments
            .iter()
            .filter(|argument| !argument.optional)
            .count()
    }

    pub fn max_arguments(&self) -> usize {
        self.arguments.len()
    }

    pub fn returns_table(&self) -> bool {
        matches!(self.returns, Returns::Table(_))
    }

    /// What follows the name, inside the quotes, in the old form of `SHOW GRANTS`.
    pub fn legacy_suffix(&self) -> String {
        let returns = match &self.returns {
            Returns::Table(columns) => format!("TABLE: ({columns})"),
            Returns::Scalar(scalar) if scalar == "VARCHAR" => "VARCHAR(16777216)".to_owned(),
            Returns::Scalar(scalar) if scalar == "NUMBER" => "NUMBER(38,0)".to_owned(),
            Returns::Scalar(scalar) => scalar.clone(),
        };
        format!(
            "({}):{returns}",
            self.join(|argument| format!("{} {}", argument.name, argument.data_type))
        )
    }

    /// What follows the name in the `arguments` column of a listing.
    pub fn listed_suffix(&self, legacy: bool) -> String {
        let types = if legacy {
            self.types_with_brackets()
        } else {
            self.types_with_defaults()
        };
        match &self.returns {
            Returns::Table(columns) => format!("({types}) RETURN TABLE ({columns})"),
            Returns::Scalar(scalar) => format!("({types}) RETURN {scalar}"),
        }
    }

    fn types_with_brackets(&self) -> String {
        let print = |(
            index,
            Argument {
                data_type,
                optional,
                ..
            },
        ): (usize, &Argument)| match (index, optional) {
            (0, false) => data_type.clone(),
            (0, true) => format!("[{data_type}]"),
            (_, false) => format!(", {data_type}"),
            (_, true) => format!(" [, {data_type}]"),
        };
        self.arguments.iter().enumerate().map(print).collect()
    }
}

impl Cursor<'_> {
    /// A type in any spelling, as its canonical name.
    pub(super) fn data_type(&mut self) -> Result<String> {
        if self.eat("TABLE") {
            return Ok(format!(
                "TABLE({})",
                self.bracketed(Self::column_type)?.join(", ")
            ));
        }
        self.column_type()
    }

    fn column_type(&mut self) -> Result<String> {
        if self.eat("VECTOR") {
            self.expect_symbol('(')?;
            let element = self
                .eat_any(&["INT", "FLOAT"])
                .ok_or_else(|| self.unexpected())?;
            self.expect_symbol(',')?;
            let dimension = self.number()?;
            self.expect_symbol(')')?;
            return Ok(format!("VECTOR({element}, {dimension})"));
        }
        let found = TYPES
            .iter()
            .find(|(canonical, synonyms)| self.eat(canonical) || self.eat_any(synonyms).is_some());
        let (canonical, _) = found.ok_or_else(|| self.unexpected())?;
        if self.at_symbol('(') {
            self.bracketed(Self::number)?;
        }
        Ok((*canonical).to_owned())
    }

    fn column(&mut self) -> Result<(String, String)> {
        Ok((self.identifier()?, self.column_type()?))
    }

    fn argument(&mut self) -> Result<Argument> {
        let name = self.identifier()?;
        let data_type = if self.eat("TABLE") {
            let types: Vec<_> = self
                .bracketed(Self::column)?
                .into_iter()
                .map(|(_, data_type)| data_type)
                .collect();
            format!("TABLE({})", types.join(", "))
        } else {
            self.column_type()?
        };
        let optional = self.eat("DEFAULT");
        if optional {
            self.skip_item();
        }
        Ok(Argument {
            name,
            data_type,
            optional,
        })
    }

    /// The arguments and result in `CREATE FUNCTION` or `CREATE PROCEDURE`, and whether it says `COPY GRANTS`.
    pub(super) fn signature(&mut self) -> Result<(Signature, bool)> {
        let arguments = self.bracketed(Self::argument)?;
        let copy_grants = self.eat("COPY GRANTS");
        self.expect("RETURNS")?;
        let returns = if self.eat("TABLE") {
            let columns = self.bracketed(|cursor| {
                cursor
                    .column()
                    .map(|(name, data_type)| name + " " + &data_type)
            })?;
            Returns::Table(columns.join(", "))
        } else {
            Returns::Scalar(self.column_type()?)
        };
        Ok((Signature { arguments, returns }, copy_grants))
    }
}
