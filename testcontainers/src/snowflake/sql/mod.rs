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

pub use ast::*;
pub use cursor::{Cursor, quote};
pub use lexer::{LexedStatement, split};
pub use signature::Signature;

use super::error::Result;
use super::kinds::{DATABASE, ROLE, SCHEMA, WAREHOUSE};

/// Parses one statement. `fold_quoted` is the session's `QUOTED_IDENTIFIERS_IGNORE_CASE`.
pub fn parse(source: &LexedStatement<'_>, fold_quoted: bool) -> Result<Statement> {
    let mut cursor = Cursor::new(&source.tokens, fold_quoted);
    let statement = cursor.statement(source.text)?;
    cursor.finish()?;
    Ok(statement)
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
