//! Random statements over what an estate has so far, for its views, routines, rules and triggers.

use fastrand::Rng;

use super::{Estate, Focus, Function, Name, Relation, WRITES, quote};

/// A right that a statement needs.
pub struct Need {
    pub name: Name,
    pub privilege: &'static str,
    /// Empty where it needs the whole object.
    pub columns: Vec<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    Qualified,
    /// Some names have no schema.
    Mixed,
}

/// Writes one object's statements, and notes what they need.
pub struct Writer {
    rng: Rng,
    relations: Vec<Relation>,
    functions: Vec<Function>,
    focus: Focus,
    naming: Naming,
    pub needs: Vec<Need>,
    pub calls_function: bool,
    pub needs_search_path: bool,
    /// The relation that the latest plain SELECT is over. A view may pass writes on to it.
    pub base: Option<Relation>,
}

/// Something in a FROM list.
struct Source {
    sql: String,
    alias: &'static str,
    columns: Vec<&'static str>,
    /// Its index in [`Writer::needs`], if it is a relation.
    need: Option<usize>,
}

impl Writer {
    pub fn new(estate: &mut Estate, naming: Naming) -> Self {
        Self {
            rng: estate.rng.fork(),
            relations: estate.relations.clone(),
            functions: estate.functions.clone(),
            focus: estate.focus,
            naming,
            needs: Vec::new(),
            calls_function: false,
            needs_search_path: false,
            base: None,
        }
    }

    /// From 17 on, a materialized view is filled with a search path that finds nothing.
    pub fn without_search_path(mut self) -> Self {
        self.relations.retain(|it| !it.needs_search_path);
        self.functions.retain(|it| !it.needs_search_path);
        self
    }

    /// A query with `width` columns of text.
    pub fn query(&mut self, width: usize) -> String {
        let shapes = match self.focus {
            Focus::Reads => 18,
            Focus::Writes => 40,
        };
        let shape = self.rng.u8(..shapes);
        let select = self.select(width);
        let sql = match shape {
            0 => format!("{select} UNION ALL {}", self.select(width)),
            1 => format!("WITH w AS ({select}) SELECT * FROM w"),
            2 => format!("SELECT * FROM ({select}) q"),
            3 => select.replacen("SELECT", "SELECT DISTINCT", 1),
            _ => return select,
        };
        self.base = None;
        sql
    }

    /// A query with one column, in which all that it reads is joined up.
    pub fn rows(&mut self) -> String {
        if self.rng.bool() {
            format!("SELECT concat(a) AS a FROM ({}) q (a)", self.query(1))
        } else {
            format!("SELECT concat(a, b) AS a FROM ({}) q (a, b)", self.query(2))
        }
    }

    /// A query with one column and one row.
    pub fn scalar(&mut self) -> String {
        format!(
            "SELECT string_agg(DISTINCT a, ' ') FROM ({}) r",
            self.rows()
        )
    }

    /// An INSERT, UPDATE or DELETE.
    pub fn write(&mut self) -> String {
        let relation = self.pick_relation();
        let name = self.spell(&relation.name);
        let column = relation.columns[self.rng.usize(..relation.columns.len())];
        let privilege = WRITES[self.rng.usize(..WRITES.len())];
        self.needs.push(Need {
            name: relation.name,
            privilege,
            columns: if privilege == "delete" {
                Vec::new()
            } else {
                vec![column]
            },
        });
        match privilege {
            "insert" => format!("INSERT INTO {name} ({}) VALUES (NULL)", quote(column)),
            "update" => format!("UPDATE {name} SET {} = 'x'", quote(column)),
            _ => format!("DELETE FROM {name}"),
        }
    }

    fn select(&mut self, width: usize) -> String {
        let mut sources = vec![self.source("s")];
        let mut base = self.base.take();
        if width > 1 && self.rng.u8(..10) == 0 {
            sources.push(self.source("t"));
            base = None;
        }
        let mut outputs = Vec::new();
        for index in 0..width {
            let output = self.output(&sources[index % sources.len()], index < sources.len());
            outputs.push(format!("{output} AS c{index}"));
        }
        let from = Vec::from_iter(sources.iter().map(|source| source.sql.as_str()));
        let mut sql = format!("SELECT {} FROM {}", outputs.join(", "), from.join(", "));
        if self.rng.u8(..7) == 0 {
            sql += &format!(" WHERE {} <> ''", self.column(&sources[0]));
        }
        self.base = base;
        sql
    }

    fn source(&mut self, alias: &'static str) -> Source {
        self.base = None;
        if self.rng.u8(..3) == 0
            && let Some(call) = self.call(|function| function.returns_rows)
        {
            return Source {
                sql: format!("{call} {alias} (line)"),
                alias,
                columns: vec!["line"],
                need: None,
            };
        }
        let relation = self.pick_relation();
        self.base = Some(relation.clone());
        let sql = format!("{} {alias}", self.spell(&relation.name));
        self.needs.push(Need {
            name: relation.name,
            privilege: "select",
            columns: Vec::new(),
        });
        Source {
            sql,
            alias,
            columns: relation.columns,
            need: Some(self.needs.len() - 1),
        }
    }

    /// The first output of each source shows something of it, so that nothing is read in vain.
    fn output(&mut self, source: &Source, is_first: bool) -> String {
        match self.rng.u8(..20) {
            0 => format!("{} || {}", self.column(source), self.column(source)),
            1 | 2 => {
                for &column in &source.columns {
                    self.note_column(source, column);
                }
                if self.rng.bool() {
                    format!("to_jsonb({})::text", source.alias)
                } else {
                    format!("concat({}.*)", source.alias)
                }
            }
            3 if !is_first => {
                let inner = self.source("u");
                let column = self.column(&inner);
                format!("(SELECT string_agg({column}, ' ') FROM {})", inner.sql)
            }
            4..12 if !is_first => match self.call(|function| !function.returns_rows) {
                Some(call) => call,
                None => self.column(source),
            },
            _ => self.column(source),
        }
    }

    fn column(&mut self, source: &Source) -> String {
        let column = source.columns[self.rng.usize(..source.columns.len())];
        self.note_column(source, column);
        format!("{}.{}", source.alias, quote(column))
    }

    fn note_column(&mut self, source: &Source, column: &'static str) {
        if let Some(need) = source.need
            && !self.needs[need].columns.contains(&column)
        {
            self.needs[need].columns.push(column);
        }
    }

    fn call(&mut self, fits: fn(&Function) -> bool) -> Option<String> {
        let fitting = Vec::from_iter(self.functions.iter().filter(|it| fits(it)));
        let function = self.rng.choice(fitting)?.clone();
        self.calls_function = true;
        self.needs_search_path |= function.needs_search_path;
        let call = format!("{}()", self.spell(&function.name));
        self.needs.push(Need {
            name: function.name,
            privilege: "execute",
            columns: Vec::new(),
        });
        Some(call)
    }

    /// Leans to the newest, which makes for long chains.
    fn pick_relation(&mut self) -> Relation {
        let index = match self.rng.u8(..3) {
            0 => self.relations.len() - 1,
            _ => self.rng.usize(..self.relations.len()),
        };
        self.calls_function |= self.relations[index].calls_function;
        self.needs_search_path |= self.relations[index].needs_search_path;
        self.relations[index].clone()
    }

    fn spell(&mut self, name: &Name) -> String {
        if self.naming == Naming::Mixed && self.rng.bool() {
            self.needs_search_path = true;
            name.spell_unqualified(&mut self.rng)
        } else {
            name.spell_qualified(&mut self.rng)
        }
    }
}
