//! The part of Snowflake's SQL that concerns access.
//!
//! [`split`] turns text into tokens, and [`parse`] turns one statement's tokens into a
//! [`Statement`]. The parser is recursive descent: each submodule adds its rules to [`Cursor`].

mod ast;
mod cursor;
mod ddl;
mod grant;
mod lexer;
mod show;
mod signature;
mod user;

pub use ast::*;
pub use cursor::{Cursor, quote};
pub use lexer::{LexedStatement, split};
pub use signature::Signature;
pub use user::{ALL_SECONDARY_ROLES, NULL, fold};

use super::error::{Result, SqlError};
use super::kinds::{DATABASE, ROLE, SCHEMA, TABLE, USER, WAREHOUSE};

/// Parses one statement. `fold_quoted` is the session's `QUOTED_IDENTIFIERS_IGNORE_CASE`.
pub fn parse(source: &LexedStatement<'_>, fold_quoted: bool) -> Result<Statement> {
    let mut cursor = Cursor::new(&source.tokens, fold_quoted);
    let statement = cursor.statement(source.text)?;
    cursor.finish()?;
    Ok(statement)
}

/// Reads a name or a keyword that takes up the whole of `text`.
pub fn parse_whole<T>(text: &str, read: fn(&mut Cursor<'_>) -> Result<T>) -> Result<T> {
    let source = split(text)?
        .pop()
        .ok_or_else(|| SqlError::syntax("<EOF>"))?;
    let mut cursor = Cursor::new(&source.tokens, false);
    let value = read(&mut cursor)?;
    cursor.finish()?;
    Ok(value)
}

/// The first part of each name in `text` that has three, such as a view's query holds.
pub fn databases_named_in(text: &str) -> Vec<String> {
    let mut databases = Vec::new();
    for source in split(text).unwrap_or_default() {
        let mut cursor = Cursor::new(&source.tokens, false);
        while !cursor.rest.is_empty() {
            match cursor.name_of(TABLE) {
                Ok(mut name) if name.parts.len() == 3 => databases.push(name.parts.swap_remove(0)),
                Ok(_) => {}
                Err(_) => {
                    cursor.advance();
                }
            }
        }
    }
    databases
}

impl Cursor<'_> {
    fn statement(&mut self, text: &str) -> Result<Statement> {
        if self.eat("SHOW") {
            self.show().map(Statement::Read)
        } else if self.eat("SELECT") {
            self.select().map(Statement::Read)
        } else if self.eat("GRANT") {
            self.grant().map(Statement::Write)
        } else if self.eat("REVOKE") {
            self.revoke().map(Statement::Write)
        } else if self.eat_any(&["DESCRIBE USER", "DESC USER"]).is_some() {
            Ok(Statement::Read(Read::DescribeUser(self.name_of(USER)?)))
        } else if self.eat("USE") {
            self.use_target().map(Statement::Read)
        } else if self.eat("ALTER SESSION SET") {
            Ok(Statement::Read(Read::SetParameters(self.properties())))
        } else if self.eat("ALTER SESSION UNSET") {
            let keys = self.separated(Self::word)?;
            Ok(Statement::Read(Read::UnsetParameters(keys)))
        } else if self
            .eat_any(&["BEGIN TRANSACTION", "BEGIN", "COMMIT", "ROLLBACK"])
            .is_some()
        {
            Ok(Statement::Read(Read::TransactionControl))
        } else {
            self.ddl(text).map(Statement::Write)
        }
    }

    fn use_target(&mut self) -> Result<Read> {
        if self.eat("SECONDARY ROLES") {
            let choice = self.expect_any(&["ALL", "NONE"])?;
            return Ok(Read::UseSecondaryRoles(choice == "ALL"));
        }
        let kind = self.eat_kind(&[ROLE, SCHEMA, WAREHOUSE, DATABASE]);
        self.name_of(kind.unwrap_or(DATABASE)).map(Read::Use)
    }

    fn select(&mut self) -> Result<Read> {
        self.separated(Self::select_item).map(Read::Select)
    }

    fn select_item(&mut self) -> Result<SelectItem> {
        let expression = self.expression()?;
        let label = if self.eat("AS") {
            self.identifier()?
        } else {
            default_label(&expression)
        };
        Ok(SelectItem { expression, label })
    }

    fn expression(&mut self) -> Result<Expression> {
        if let Some(literal) = self.literal() {
            return Ok(Expression::Literal(literal));
        }
        let function = self.word()?;
        self.expect_symbol('(')?;
        let argument = self.literal();
        self.expect_symbol(')')?;
        Ok(Expression::Call { function, argument })
    }
}

/// The name of a column that has no `AS`.
fn default_label(expression: &Expression) -> String {
    match expression {
        Expression::Literal(literal) => literal.clone(),
        Expression::Call { function, argument } => match argument {
            Some(argument) => format!("{function}('{argument}')"),
            None => format!("{function}()"),
        },
    }
}
