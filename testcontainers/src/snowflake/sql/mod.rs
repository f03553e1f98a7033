//! The part of Snowflake's SQL that concerns access.

mod ast;
mod cursor;
mod ddl;
mod grant;
mod lexer;
mod show;
mod signature;

pub use ast::*;
pub use cursor::{Cursor, quote};
pub use lexer::{Source, split};
pub use signature::Signature;

use super::error::Result;
use super::kinds::{DATABASE, ROLE, SCHEMA, WAREHOUSE};

pub fn parse(source: &Source<'_>, fold_quoted: bool) -> Result<Statement> {
    let mut cursor = Cursor::new(&source.tokens, fold_quoted);
    let statement = cursor.statement()?;
    cursor.finish()?;
    Ok(statement)
}

impl Cursor<'_> {
    fn statement(&mut self) -> Result<Statement> {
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
        } else if self
            .eat_any(&["BEGIN TRANSACTION", "BEGIN", "COMMIT", "ROLLBACK"])
            .is_some()
        {
            Ok(Statement::Read(Read::TransactionControl))
        } else {
            self.ddl().map(Statement::Write)
        }
    }

    fn use_target(&mut self) -> Result<Read> {
        if self.eat("SECONDARY ROLES") {
            let choice = self
                .eat_any(&["ALL", "NONE"])
                .ok_or_else(|| self.unexpected())?;
            return Ok(Read::UseSecondaryRoles(choice == "ALL"));
        }
        let kind = [ROLE, SCHEMA, WAREHOUSE, DATABASE]
            .into_iter()
            .find(|kind| self.eat(kind.keyword));
        self.name_of(kind.unwrap_or(DATABASE)).map(Read::Use)
    }

    fn select(&mut self) -> Result<Read> {
        let items = self.separated(|cursor| {
            let (expression, label) = if let Some(literal) = cursor.literal() {
                (Expression::Literal(literal.clone()), literal)
            } else {
                let name = cursor.word()?;
                cursor.expect_symbol('(')?;
                let argument = cursor.literal();
                cursor.expect_symbol(')')?;
                let label = format!(
                    "{name}({})",
                    argument
                        .as_ref()
                        .map(|text| format!("'{text}'"))
                        .unwrap_or_default()
                );
                (Expression::Call(name, argument), label)
            };
            Ok((
                expression,
                if cursor.eat("AS") {
                    cursor.identifier()?
                } else {
                    label
                },
            ))
        })?;
        Ok(Read::Select(items))
    }
}
