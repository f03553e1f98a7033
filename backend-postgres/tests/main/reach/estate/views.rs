//! Views, materialized views, and the rules and triggers on relations.

use super::names::COLUMNS;
use super::queries::{Naming, Need, Writer};
use super::{Estate, Focus, Relation, WRITES, quote_all};

impl Estate {
    pub(super) fn add_view(&mut self) {
        let name = self.new_name("view");
        let columns = self.view_columns();
        let mut writer = Writer::new(self, Naming::Qualified);
        let query = writer.query(columns.len());
        let is_invoker = self.major >= 15 && self.chance(30);
        let options = if is_invoker {
            self.pick(&[" WITH (security_invoker)", " WITH (security_invoker = on)"])
        } else if self.major >= 15 && self.chance(5) {
            " WITH (security_invoker = off)"
        } else if self.chance(10) {
            " WITH (security_barrier)"
        } else {
            ""
        };
        self.definitions.push(format!(
            "CREATE VIEW {name} ({}){options} AS {query}",
            quote_all(&columns)
        ));
        let owner = self.hand_over(&format!("TABLE {name}"));
        let mut view = Relation {
            name,
            columns,
            fires_on: Vec::new(),
            calls_function: writer.calls_function,
            needs_search_path: writer.needs_search_path,
        };

        if let Some(base) = writer.base {
            view.fires_on = base.fires_on.clone();
            let passed_on = match self.focus {
                Focus::Reads => base.fires_on,
                Focus::Writes => WRITES.to_vec(),
            };
            for privilege in passed_on {
                writer.needs.push(Need {
                    name: base.name.clone(),
                    privilege,
                    columns: Vec::new(),
                });
            }
        }
        match self.rng.u8(..12) {
            0 => self.add_rule(&mut view, owner, "INSTEAD"),
            1 => self.add_trigger(&mut view, "INSTEAD OF"),
            _ => {}
        }
        let user = self.share_relation(&view);
        self.provide(if is_invoker { user } else { owner }, &writer.needs);
        self.relations.push(view);
    }

    pub(super) fn add_materialized_view(&mut self) {
        let name = self.new_name("stored");
        let columns = self.view_columns();
        let mut writer = Writer::new(self, Naming::Qualified).without_search_path();
        let query = writer.query(columns.len());
        self.definitions.push(format!(
            "CREATE MATERIALIZED VIEW {name} ({}) AS {query}",
            quote_all(&columns)
        ));
        let owner = self.hand_over(&format!("TABLE {name}"));
        if self.chance(50) {
            self.provide(owner, &writer.needs);
        }
        let view = Relation {
            name,
            columns,
            fires_on: Vec::new(),
            calls_function: false,
            needs_search_path: false,
        };
        self.share_relation(&view);
        self.relations.push(view);
    }

    /// A table with no planted value, which has a rule or a trigger.
    pub(super) fn add_inbox(&mut self) {
        let name = self.new_name("inbox");
        self.definitions.push(format!(
            "CREATE TABLE {name} AS SELECT 'x'::varchar(20) AS id"
        ));
        let owner = self.hand_over(&format!("TABLE {name}"));
        let mut inbox = Relation {
            name,
            columns: vec!["id"],
            fires_on: Vec::new(),
            calls_function: false,
            needs_search_path: false,
        };
        match self.rng.u8(..4) {
            0 => self.add_trigger(&mut inbox, "BEFORE"),
            1 => self.add_rule(&mut inbox, owner, "INSTEAD"),
            _ => self.add_rule(&mut inbox, owner, "ALSO"),
        }
        self.share_relation(&inbox);
        self.relations.push(inbox);
    }

    fn add_rule(&mut self, relation: &mut Relation, owner: &str, mode: &str) {
        let event = self.add_event(relation);
        let mut writer = Writer::new(self, Naming::Qualified);
        let action = match self.focus {
            Focus::Reads => writer.query(2),
            Focus::Writes => writer.write(),
        };
        self.definitions.push(format!(
            "CREATE RULE r AS ON {event} TO {} DO {mode} {action}",
            relation.name
        ));
        self.provide(owner, &writer.needs);
    }

    fn add_trigger(&mut self, relation: &mut Relation, timing: &str) {
        let event = self.add_event(relation);
        let function = self.add_trigger_function();
        self.definitions.push(format!(
            "CREATE TRIGGER t {timing} {event} ON {} FOR EACH ROW EXECUTE FUNCTION {function}()",
            relation.name
        ));
    }

    fn add_event(&mut self, relation: &mut Relation) -> &'static str {
        let event = self.pick(&WRITES);
        if !relation.fires_on.contains(&event) {
            relation.fires_on.push(event);
        }
        event
    }

    fn view_columns(&mut self) -> Vec<&'static str> {
        let mut columns = COLUMNS.to_vec();
        self.rng.shuffle(&mut columns);
        columns.truncate(self.rng.usize(1..=COLUMNS.len()));
        columns
    }
}
