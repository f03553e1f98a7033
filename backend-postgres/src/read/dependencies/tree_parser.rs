//! Reading the server's own parse tree of a query.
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
use super::tree::{Copied, RelationUse, Tree};

/// The first oid of what did not come with the server.
const FIRST_USER_OID: u32 = 16384;
/// The oids of the functions that are told in a string what to read. They never change.
const REACHING_BY_TEXT: [RangeInclusive<u32>; 11] = [
    // `query_to_xml` and its kin
    2923..=2930,
    2933..=2938,
    // `ts_rewrite` and `ts_stat`
    3685..=3685,
    3689..=3690,
    // `lo_import`
    764..=764,
    767..=767,
    // `pg_read_file` and `pg_read_binary_file`
    2624..=2624,
    3293..=3293,
    3295..=3295,
    3826..=3828,
    6208..=6209,
];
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
    filters: Vec<EntryColumn>,
}

/// A column, by the place of its relation in [`OpenQuery::entries`], from 1.
struct EntryColumn {
    place: usize,
    number: i32,
}

struct RangeEntry {
    relation: Option<u32>,
    is_in_from: bool,
    /// The place in [`OpenQuery::permissions`], from 1. Before version 16 there is none.
    permission: Option<usize>,
    uses: Vec<RelationUse>,
    filters: Vec<i32>,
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
    /// The columns by which any of the queries sorts or groups.
    sorted_by: Vec<Copied>,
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
        let mut tree = parser.tree;
        for sorted in &parser.sorted_by {
            for used in &mut tree.relations {
                if used.oid == sorted.source_oid && used.privilege == "select" {
                    used.filters.push(sorted.source_number);
                }
            }
        }
        tree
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
            "TARGETENTRY" => self.add_target(fields),
            "VAR" => self.add_column(fields),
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

    fn add_target(&mut self, fields: Fields<'_>) {
        let copied = copied(fields);
        if self.nodes.len() == 1 && fields.word("resjunk") == Some("false") {
            self.tree.copied.extend(copied);
        }
        if fields.word("ressortgroupref") != Some("0") {
            self.sorted_by.extend(copied);
            self.tree.has_other_filters |= copied.is_none();
        }
    }

    /// Notes a column that stands anywhere but in the result, as in WHERE or in a join's condition.
    fn add_column(&mut self, fields: Fields<'_>) {
        let mut names = self.nodes.iter().map(|node| node.name);
        let outermost = names.find(|&name| matches!(name, "TARGETENTRY" | "SUBLINK"));
        // The entry of a join lists all of its columns.
        let parent = self.nodes.last().map(|node| node.name);
        if outermost == Some("TARGETENTRY") || matches!(parent, Some("RANGETBLENTRY" | "RTE")) {
            return;
        }
        let levels_up = fields.number("varlevelsup").unwrap_or_default();
        if let Some(query) = self.queries.iter_mut().rev().nth(levels_up)
            && let Some(place) = fields.number("varno")
            && let Some(number) = fields.number("varattno")
        {
            query.filters.push(EntryColumn { place, number });
        }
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
            self.tree.runs_text |= REACHING_BY_TEXT.iter().any(|oids| oids.contains(&oid));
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
                    filters: Vec::new(),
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
        let Some(mut query) = self.queries.pop() else {
            return;
        };
        let is_select = fields.number("commandType") == Some(SELECT_COMMAND);
        let is_outermost = self.queries.is_empty();
        if is_outermost {
            self.tree.updatable_base = query.updatable_base(fields);
        }
        for EntryColumn { place, number } in query.filters {
            match query.entries.get_mut(place.wrapping_sub(1)) {
                Some(entry) if entry.relation.is_some() && number > 0 => entry.filters.push(number),
                _ => self.tree.has_other_filters = true,
            }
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
                if used.privilege == "select" {
                    used.filters.clone_from(&entry.filters);
                }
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
    (copied.source_number > 0).then_some(copied)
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
