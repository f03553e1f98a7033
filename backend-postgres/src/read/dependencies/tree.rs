//! What a stored query uses, read from the server's own parse tree.
//!
//! The server keeps a view's query, a rule's actions and an SQL-standard body as text like this:
//!
//! ```text
//! ({QUERY :commandType 1 :rtable ({RANGETBLENTRY :relid 16390 :perminfoindex 1})
//!  :rteperminfos ({RTEPERMISSIONINFO :relid 16390 :requiredPerms 2 :selectedCols (b 8 10)}) ...})
//! ```
//!
//! That says exactly what will be checked: SELECT on the first and third columns of the relation
//! 16390. Before version 16, the privileges and columns stand in the entry itself, which before
//! 15 is called `RTE`.
//!
//! A brace or a space within a name has a backslash before it, so the nesting can be trusted.

use std::ops::RangeInclusive;

use memchr::memchr3_iter;

use super::fields::Fields;

/// The first oid of what did not come with the server.
const FIRST_USER_OID: u32 = 16384;
/// The oids of `query_to_xml` and its kin, of `ts_rewrite`, and of `ts_stat`. They never change.
const RUNNING_TEXT: [RangeInclusive<u32>; 4] = [2923..=2930, 2933..=2938, 3685..=3685, 3689..=3690];
/// The `commandType` of a SELECT.
const SELECT_COMMAND: u32 = 1;

/// The bits of `requiredPerms`, each with its privilege and the field that has its columns.
const CHECKS: [Check; 4] = [
    Check::new(1, "insert", Some("insertedCols")),
    Check::new(2, "select", Some("selectedCols")),
    Check::new(4, "update", Some("updatedCols")),
    Check::new(8, "delete", None),
];

/// What these fields say in a view that is automatically updatable.
const PLAIN_QUERY: [&str; 11] = [
    ":hasAggs false",
    ":hasWindowFuncs false",
    ":hasTargetSRFs false",
    ":cteList <>",
    ":groupClause <>",
    ":groupingSets <>",
    ":havingQual <>",
    ":distinctClause <>",
    ":limitOffset <>",
    ":limitCount <>",
    ":setOperations <>",
];

struct Check {
    bit: u32,
    privilege: &'static str,
    columns_field: Option<&'static str>,
}

impl Check {
    const fn new(bit: u32, privilege: &'static str, columns_field: Option<&'static str>) -> Self {
        Self {
            bit,
            privilege,
            columns_field,
        }
    }
}

/// One privilege that a query needs on one relation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct RelationUse {
    pub oid: u32,
    pub privilege: &'static str,
    /// By `attnum`. `None` stands for the whole row.
    pub columns: Option<Vec<i32>>,
    /// Whether it is only a rule's OLD or NEW.
    pub is_old_or_new: bool,
    /// Whether the statement that has it gives rows back.
    pub is_in_select: bool,
    /// Whether it is in a subquery or a WITH that the planner may drop, and its check with it.
    pub may_be_dropped: bool,
}

impl RelationUse {
    pub fn new(oid: u32, privilege: &'static str, columns: Option<Vec<i32>>) -> Self {
        Self {
            oid,
            privilege,
            columns,
            is_old_or_new: false,
            is_in_select: false,
            may_be_dropped: false,
        }
    }
}

/// A column of a query's result that is a plain copy of a relation's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Copied {
    pub number: i32,
    pub source_oid: u32,
    pub source_number: i32,
}

/// All that a tree says.
#[derive(Debug, Default)]
pub(super) struct Tree {
    pub relations: Vec<RelationUse>,
    /// The routines that it calls, but for the built-in ones.
    pub routines: Vec<u32>,
    /// Those of them that stand in FROM, where they run before any row comes.
    pub called_in_from: Vec<u32>,
    /// Those that make a column. The planner drops one whose column is not used, unless it is
    /// volatile.
    pub called_for_columns: Vec<u32>,
    /// Those of them that make a column of the outermost query.
    pub called_for_result: Vec<u32>,
    /// Whether it calls a built-in function that runs a query which it is given as a string.
    pub runs_text: bool,
    /// Of the outermost query.
    pub copied: Vec<Copied>,
    /// The relation that a write goes to, were the tree a view's.
    pub updatable_base: Option<u32>,
}

/// A node whose closing brace is still to come.
struct OpenNode<'a> {
    name: &'a str,
    /// Where its own text starts in [`Parser::own_text`].
    start: usize,
}

/// A query whose closing brace is still to come.
#[derive(Default)]
struct OpenQuery {
    entries: Vec<RangeEntry>,
    /// What each `RTEPERMISSIONINFO` says.
    permissions: Vec<Vec<RelationUse>>,
    /// The place in `entries`, from 1, of each item of FROM that is no join.
    from_entries: Vec<usize>,
    has_one_from_item: bool,
}

struct RangeEntry {
    relation: Option<u32>,
    is_in_from: bool,
    /// The place in [`OpenQuery::permissions`], from 1. Before version 16 there is none.
    permission: Option<usize>,
    uses: Vec<RelationUse>,
}

#[derive(Default)]
struct Parser<'a> {
    nodes: Vec<OpenNode<'a>>,
    queries: Vec<OpenQuery>,
    /// The text of each open node, with `{}` in place of each node within it.
    own_text: String,
    /// Whether a WITH may be unused, or be used only by a subquery that is dropped.
    may_drop_with: bool,
    /// Whether rows may come from one branch of a UNION or a join, with the other never run.
    may_skip_branches: bool,
    tree: Tree,
}

impl Tree {
    /// Reads a `pg_node_tree` in one pass, however deep it is.
    pub fn parse(text: &str) -> Self {
        let mut parser = Parser {
            may_drop_with: text.contains("{SUBLINK") || text.contains(":cterefcount 0"),
            may_skip_branches: text.contains("{SETOPERATIONSTMT") || text.contains("{JOINEXPR"),
            ..Parser::default()
        };
        let mut copied_up_to = 0;
        let mut escaped = None;
        for position in memchr3_iter(b'{', b'}', b'\\', text.as_bytes()) {
            let byte = text.as_bytes()[position];
            if escaped == Some(position) {
                continue;
            }
            if byte == b'\\' {
                escaped = Some(position + 1);
                continue;
            }
            parser.own_text.push_str(&text[copied_up_to..position]);
            copied_up_to = position + 1;
            if byte == b'{' {
                let name = text[copied_up_to..].split([' ', '}']).next();
                parser.open(name.unwrap_or_default());
            } else {
                parser.close();
            }
        }
        parser.tree
    }
}

impl<'a> Parser<'a> {
    fn open(&mut self, name: &'a str) {
        self.own_text.push_str("{}");
        let start = self.own_text.len();
        self.nodes.push(OpenNode { name, start });
        if name == "QUERY" {
            self.queries.push(OpenQuery::default());
        }
    }

    fn close(&mut self) {
        let Some(node) = self.nodes.pop() else {
            return;
        };
        let mut own_text = std::mem::take(&mut self.own_text);
        let fields = Fields(&own_text[node.start..]);
        match node.name {
            "QUERY" => self.close_query(fields),
            "FUNCEXPR" => self.add_call(fields.number("funcid")),
            "AGGREF" => self.add_routine(fields.number("aggfnoid")),
            "WINDOWFUNC" => self.add_routine(fields.number("winfnoid")),
            "OPEXPR" | "DISTINCTEXPR" | "NULLIFEXPR" | "SCALARARRAYOPEXPR" => {
                self.add_routine(fields.number("opfuncid"));
            }
            "TARGETENTRY" if self.nodes.len() == 1 => self.tree.copied.extend(copied(fields)),
            _ => self.add_to_query(node.name, fields),
        }
        own_text.truncate(node.start);
        self.own_text = own_text;
    }

    /// Whether the planner may drop what is being read, and its checks with it.
    fn may_be_dropped(&self) -> bool {
        let mut names = self.nodes.iter().map(|node| node.name);
        names.any(|name| name == "SUBLINK" || (name == "COMMONTABLEEXPR" && self.may_drop_with))
    }

    fn add_call(&mut self, oid: Option<u32>) {
        self.add_routine(oid);
        if self.may_skip_branches || self.may_be_dropped() {
            return;
        }
        match self.nodes.last().map(|parent| parent.name) {
            Some("RANGETBLFUNCTION") => self.tree.called_in_from.extend(oid),
            Some("TARGETENTRY") => {
                self.tree.called_for_columns.extend(oid);
                if self.queries.len() == 1 {
                    self.tree.called_for_result.extend(oid);
                }
            }
            _ => {}
        }
    }

    fn add_routine(&mut self, oid: Option<u32>) {
        let Some(oid) = oid else {
            return;
        };
        if oid < FIRST_USER_OID {
            self.tree.runs_text |= RUNNING_TEXT.iter().any(|oids| oids.contains(&oid));
        } else if !self.tree.routines.contains(&oid) {
            self.tree.routines.push(oid);
        }
    }

    fn add_to_query(&mut self, name: &str, fields: Fields<'_>) {
        let Some(query) = self.queries.last_mut() else {
            return;
        };
        let parent = self.nodes.last().map(|node| node.name);
        match name {
            // Its name depends on the version.
            _ if parent == Some("QUERY") && fields.rest("rtekind").is_some() => {
                query.entries.push(RangeEntry {
                    relation: fields.number("relid"),
                    is_in_from: fields.word("inFromCl") == Some("true"),
                    permission: fields.number("perminfoindex"),
                    uses: uses(fields),
                })
            }
            "RTEPERMISSIONINFO" => query.permissions.push(uses(fields)),
            "RANGETBLREF" if parent == Some("FROMEXPR") => {
                query.from_entries.extend(fields.number::<usize>("rtindex"));
            }
            "FROMEXPR" => query.has_one_from_item = fields.word("fromlist") == Some("({})"),
            _ => {}
        }
    }

    fn close_query(&mut self, fields: Fields<'_>) {
        let Some(query) = self.queries.pop() else {
            return;
        };
        let is_select = fields.number("commandType") == Some(SELECT_COMMAND);
        let is_outermost = self.queries.is_empty();
        if is_outermost {
            self.tree.updatable_base = query.updatable_base(fields);
        }
        let may_be_dropped = self.may_be_dropped();
        for (index, mut entry) in query.entries.into_iter().enumerate() {
            if let Some(place) = entry.permission.and_then(|place| place.checked_sub(1))
                && let Some(uses) = query.permissions.get(place)
            {
                entry.uses.clone_from(uses);
            }
            // Should a later version keep the privileges elsewhere, this names too much.
            if let Some(oid) = entry.relation
                && entry.is_in_from
                && entry.uses.is_empty()
            {
                entry.uses.push(RelationUse::new(oid, "select", None));
            }
            // The table that a statement writes to is not in FROM either.
            let is_only_read = entry.uses.iter().all(|used| used.privilege == "select");
            for mut used in entry.uses {
                used.is_old_or_new = index < 2 && !entry.is_in_from && is_only_read;
                used.is_in_select = is_select && is_outermost;
                used.may_be_dropped = may_be_dropped;
                self.tree.relations.push(used);
            }
        }
    }
}

impl OpenQuery {
    fn updatable_base(&self, fields: Fields<'_>) -> Option<u32> {
        for plain in PLAIN_QUERY {
            // A field that a later version lacks must not hide a write.
            if !fields.0.contains(plain) && fields.0.contains(plain.split(' ').next()?) {
                return None;
            }
        }
        match self.from_entries[..] {
            [place] if self.has_one_from_item => self.entries.get(place.checked_sub(1)?)?.relation,
            _ => None,
        }
    }
}

fn uses(fields: Fields<'_>) -> Vec<RelationUse> {
    let mut uses = Vec::new();
    let (Some(required), Some(oid)) = (
        fields.number::<u32>("requiredPerms"),
        fields.number("relid"),
    ) else {
        return uses;
    };
    for check in CHECKS {
        if required & check.bit == 0 {
            continue;
        }
        let columns = check.columns_field.and_then(|field| fields.columns(field));
        // SELECT FOR UPDATE takes the privilege, and changes nothing.
        if check.privilege == "update" && columns.as_ref().is_some_and(Vec::is_empty) {
            continue;
        }
        uses.push(RelationUse::new(oid, check.privilege, columns));
    }
    uses
}

fn copied(fields: Fields<'_>) -> Option<Copied> {
    let copied = Copied {
        number: fields.number("resno")?,
        source_oid: fields.number("resorigtbl")?,
        source_number: fields.number("resorigcol")?,
    };
    let is_shown = fields.word("resjunk") == Some("false");
    (is_shown && copied.source_number > 0).then_some(copied)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(text: &str) -> Vec<Option<Vec<i32>>> {
        let relations = Tree::parse(text).relations.into_iter();
        relations.map(|used| used.columns).collect()
    }

    #[test]
    fn privileges_are_found_where_each_version_has_them() {
        let before_16 = "({QUERY :commandType 1 :rtable ({RTE :rtekind 0 :relid 20000 :inFromCl true \
                         :requiredPerms 2 :selectedCols (b 8 10) :updatedCols (b)})})";
        let since_16 = "({QUERY :commandType 1 :rtable ({RANGETBLENTRY :rtekind 0 :relid 20000 :perminfoindex 1 \
                        :inFromCl true}) :rteperminfos ({RTEPERMISSIONINFO :relid 20000 \
                        :requiredPerms 2 :selectedCols (b 8 10) :updatedCols (b)})})";
        assert_eq!(selected(before_16), [Some(vec![1, 3])]);
        assert_eq!(selected(since_16), [Some(vec![1, 3])]);
    }

    #[test]
    fn a_whole_row_and_an_unknown_form_stand_for_every_column() {
        for set in ["(b 7 8)", "[8]"] {
            let text = format!(
                "{{QUERY :rtable ({{RANGETBLENTRY :rtekind 0 :relid 20000 :requiredPerms 2 :selectedCols {set}}})}}"
            );
            assert_eq!(selected(&text), [None], "{set}");
        }
    }

    #[test]
    fn a_name_cannot_pass_for_a_field_or_a_node() {
        let text = r"({QUERY :targetList ({TARGETENTRY :resno 1
            :resname \}\ \{FUNCEXPR\ :funcid\ 20001\}\ :resorigtbl\ 5\ :resorigcol\ 1 :resorigtbl 0 :resorigcol 0 :resjunk false})})";
        let tree = Tree::parse(text);
        assert!(tree.routines.is_empty());
        assert!(tree.copied.is_empty());
    }

    #[test]
    fn text_that_is_no_tree_gives_nothing() {
        for text in ["", "<>", "}}{", "{QUERY", "\\", "{é}\\é}"] {
            assert!(selected(text).is_empty(), "{text}");
        }
    }
}
