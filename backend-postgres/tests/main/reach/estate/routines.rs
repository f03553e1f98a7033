//! Functions, procedures and trigger functions, in each language, as definer and as invoker.

use super::queries::{Naming, Writer};
use super::{Estate, Focus, Function, Name, SCHEMAS, quote_all};

#[derive(Clone, Copy, PartialEq)]
enum Language {
    /// `BEGIN ATOMIC`, whose names are looked up once, when it is made.
    Standard,
    QuotedSql,
    PlPgSql,
}

#[derive(Clone, Copy, PartialEq)]
enum Returns {
    Text,
    Rows,
    /// A procedure, with an INOUT parameter.
    Parameter,
    Nothing,
    Trigger,
}

impl Estate {
    pub(super) fn add_routine(&mut self) {
        let returns = match self.rng.u8(..10) {
            _ if self.focus == Focus::Writes => Returns::Nothing,
            0..6 => Returns::Text,
            6..9 => Returns::Rows,
            _ => Returns::Parameter,
        };
        let language = match self.rng.u8(..3) {
            0 if self.major >= 14 => Language::Standard,
            1 => Language::QuotedSql,
            _ => Language::PlPgSql,
        };
        let name = self.define_routine(language, returns);
        self.calls.push(match returns {
            Returns::Parameter => format!("CALL {name}(NULL)"),
            _ => format!("SELECT {name}()"),
        });
    }

    pub(super) fn add_trigger_function(&mut self) -> Name {
        let name = self.define_routine(Language::PlPgSql, Returns::Trigger);
        // It cannot be called, but whoever has EXECUTE can put it on a table of their own.
        self.calls.push(format!(
            "CREATE TEMP TABLE own (id int);
             CREATE TRIGGER t BEFORE INSERT ON own FOR EACH ROW EXECUTE FUNCTION {name}();
             INSERT INTO own VALUES (1)"
        ));
        name
    }

    fn define_routine(&mut self, language: Language, returns: Returns) -> Name {
        let name = self.new_name("routine");
        let naming = match language {
            Language::Standard => Naming::Qualified,
            _ => self.pick(&[Naming::Qualified, Naming::Mixed]),
        };
        let mut writer = Writer::new(self, naming);
        let statement = match returns {
            _ if self.focus == Focus::Writes => writer.write(),
            Returns::Rows => writer.rows(),
            _ => writer.scalar(),
        };

        let mut sql = match returns {
            Returns::Text => format!("CREATE FUNCTION {name}() RETURNS text"),
            Returns::Rows => format!("CREATE FUNCTION {name}() RETURNS SETOF text"),
            Returns::Parameter => format!("CREATE PROCEDURE {name}(INOUT result text)"),
            Returns::Nothing => format!("CREATE FUNCTION {name}() RETURNS void"),
            Returns::Trigger => format!("CREATE FUNCTION {name}() RETURNS trigger"),
        };
        let is_queryable = matches!(returns, Returns::Text | Returns::Rows);
        // The planner may inline a stable function, or drop a call whose result is not used.
        if is_queryable && self.chance(50) {
            sql += " STABLE";
        }
        let is_definer = self.chance(60);
        if is_definer {
            sql += " SECURITY DEFINER";
        }
        let has_own_path = self.chance(50);
        if has_own_path && writer.needs_search_path {
            let mut schemas = SCHEMAS;
            self.rng.shuffle(&mut schemas);
            sql += &format!(" SET search_path = {}", quote_all(&schemas));
        } else if has_own_path {
            sql += " SET search_path = ''";
        }
        let comment = self.pick(&["", "", "-- it's \"odd\n", "/* a /* nested */ ' */ "]);
        sql += &match language {
            Language::Standard => format!(" BEGIN ATOMIC {statement}; END"),
            Language::QuotedSql => format!(" LANGUAGE sql AS $${comment}{statement}$$"),
            Language::PlPgSql => {
                let body = self.plpgsql(returns, &statement);
                format!(" LANGUAGE plpgsql AS $$BEGIN {comment}{body}; END$$")
            }
        };
        self.definitions.push(sql);

        let routine = format!("ROUTINE {name}");
        let owner = self.hand_over(&routine);
        let user = self.share_routine(&routine);
        self.provide(if is_definer { owner } else { user }, &writer.needs);
        if is_queryable {
            self.functions.push(Function {
                name: name.clone(),
                returns_rows: returns == Returns::Rows,
                needs_search_path: writer.needs_search_path && !has_own_path,
            });
        }
        name
    }

    fn plpgsql(&self, returns: Returns, statement: &str) -> String {
        match returns {
            Returns::Text => format!("RETURN ({statement})"),
            Returns::Rows => format!("RETURN QUERY {statement}"),
            Returns::Parameter => format!("result := ({statement})"),
            Returns::Nothing => statement.to_owned(),
            Returns::Trigger if self.focus == Focus::Writes => format!("{statement}; RETURN NEW"),
            // An error gets the value to a caller who may only write.
            Returns::Trigger => format!("RAISE 'found %', ({statement})"),
        }
    }
}
