//! Data types, and the ways in which a routine's signature is printed.

use super::{Cursor, Properties};
use crate::snowflake::error::Result;

/// A data type as Snowflake prints it, and the other ways to write it.
struct DataType {
    name: &'static str,
    synonyms: &'static [&'static str],
}

const fn data_type(name: &'static str, synonyms: &'static [&'static str]) -> DataType {
    DataType { name, synonyms }
}

/// A spelling comes before any that it starts with, as `DOUBLE PRECISION` does before `DOUBLE`.
const TYPES: &[DataType] = &[
    data_type(
        "NUMBER",
        &[
            "DECIMAL", "DEC", "NUMERIC", "INT", "INTEGER", "BIGINT", "SMALLINT", "TINYINT",
            "BYTEINT",
        ],
    ),
    data_type(
        "FLOAT",
        &["FLOAT4", "FLOAT8", "DOUBLE PRECISION", "DOUBLE", "REAL"],
    ),
    data_type(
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
    data_type("BINARY", &["VARBINARY"]),
    data_type(
        "TIMESTAMP_LTZ",
        &["TIMESTAMPLTZ", "TIMESTAMP WITH LOCAL TIME ZONE"],
    ),
    data_type("TIMESTAMP_TZ", &["TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"]),
    data_type(
        "TIMESTAMP_NTZ",
        &[
            "DATETIME",
            "TIMESTAMPNTZ",
            "TIMESTAMP WITHOUT TIME ZONE",
            "TIMESTAMP",
        ],
    ),
    data_type("BOOLEAN", &[]),
    data_type("DATE", &[]),
    data_type("TIME", &[]),
    data_type("VARIANT", &[]),
    data_type("OBJECT", &[]),
    data_type("ARRAY", &[]),
    data_type("GEOGRAPHY", &[]),
    data_type("GEOMETRY", &[]),
    data_type("DECFLOAT", &[]),
];

/// One argument of a routine. It is optional if it has a default.
#[derive(Clone)]
struct Argument {
    name: String,
    data_type: String,
    optional: bool,
}

/// A routine's result: a type, or a table's columns as they are printed.
#[derive(Clone)]
enum Returns {
    Scalar(String),
    Table(String),
}

/// The arguments and result of a function or procedure.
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

    /// The argument types, which tell overloads apart: `NUMBER, VARCHAR`.
    pub fn types(&self) -> String {
        self.join(|argument| argument.data_type.clone())
    }

    /// The argument types with the optional ones marked: `NUMBER, DEFAULT VARCHAR`.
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
    pub fn listed_suffix(&self) -> String {
        self.with_result(&self.types_with_defaults())
    }

    /// The same as [`listed_suffix`](Self::listed_suffix), in the legacy form.
    pub fn legacy_listed_suffix(&self) -> String {
        self.with_result(&self.types_with_brackets())
    }

    fn with_result(&self, types: &str) -> String {
        match &self.returns {
            Returns::Table(columns) => format!("({types}) RETURN TABLE ({columns})"),
            Returns::Scalar(scalar) => format!("({types}) RETURN {scalar}"),
        }
    }

    /// The argument types with the optional ones in brackets: `NUMBER [, VARCHAR]`.
    fn types_with_brackets(&self) -> String {
        let mut types = String::new();
        for (index, argument) in self.arguments.iter().enumerate() {
            let data_type = &argument.data_type;
            types += &match index {
                0 if argument.optional => format!("[{data_type}]"),
                0 => data_type.clone(),
                _ if argument.optional => format!(" [, {data_type}]"),
                _ => format!(", {data_type}"),
            };
        }
        types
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

    /// Any type but a table, as its canonical name.
    fn column_type(&mut self) -> Result<String> {
        if self.eat("VECTOR") {
            self.expect_symbol('(')?;
            let element = self.expect_any(&["INT", "FLOAT"])?;
            self.expect_symbol(',')?;
            let dimension = self.number()?;
            self.expect_symbol(')')?;
            return Ok(format!("VECTOR({element}, {dimension})"));
        }
        for data_type in TYPES {
            if self.eat(data_type.name) || self.eat_any(data_type.synonyms).is_some() {
                // A length or a precision is no part of a signature.
                if self.at_symbol('(') {
                    self.bracketed(Self::number)?;
                }
                return Ok(data_type.name.to_owned());
            }
        }
        Err(self.unexpected())
    }

    /// A column of a returned table, as `NAME TYPE`.
    fn column(&mut self) -> Result<String> {
        let name = self.identifier()?;
        Ok(format!("{name} {}", self.column_type()?))
    }

    /// A column of a table argument, of which only the type is kept.
    fn type_of_named_column(&mut self) -> Result<String> {
        self.identifier()?;
        self.column_type()
    }

    fn argument(&mut self) -> Result<Argument> {
        let name = self.identifier()?;
        let data_type = if self.eat("TABLE") {
            let types = self.bracketed(Self::type_of_named_column)?;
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

    /// The arguments and result in `CREATE FUNCTION` or `CREATE PROCEDURE`. A `COPY GRANTS` between
    /// the two is recorded in `properties`.
    pub(super) fn signature(&mut self, properties: &mut Properties) -> Result<Signature> {
        let arguments = self.bracketed(Self::argument)?;
        if self.eat("COPY GRANTS") {
            properties.insert("COPY GRANTS".to_owned(), String::new());
        }
        self.expect("RETURNS")?;
        let returns = if self.eat("TABLE") {
            Returns::Table(self.bracketed(Self::column)?.join(", "))
        } else {
            Returns::Scalar(self.column_type()?)
        };
        Ok(Signature { arguments, returns })
    }
}
