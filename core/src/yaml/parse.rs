//! From text to the tree, with anchors, merge keys and limits.

use compact_str::CompactString;
use granit_parser::{Event, Marker, Parser, ScalarStyle};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Budget, Entry, Node, Value, advice, weight_of_scalar};
use crate::problems::{Problem, Problems};
use crate::source::Span;

const DEEPEST_NESTING: usize = 64;
/// No input needs more commas and line breaks than this for each of its values. Indented JSON
/// comes closest: a map takes a comma and two line breaks.
const MOST_SEPARATORS_FOR_A_VALUE: usize = 3;
/// The parser's anchor ID for a value without an anchor.
const NO_ANCHOR: usize = 0;
const TOO_LARGE_HELP: &str =
    "use patterns instead of long lists of names, or split it into parts that are run apart";

/// Parses a file of one document, or reports why that cannot be done.
pub(crate) fn parse_one(
    file: u32,
    text: &str,
    budget: &mut Budget,
    problems: &Problems,
) -> Option<Node> {
    let mut documents = parse_documents(file, text, budget, problems)?;
    if let Some(second) = documents.get(1) {
        let help = "remove the `---` above it, or move it to a file of its own and `include` that";
        problems.error(Problem::new(second.span, "a second YAML document starts here").help(help));
        return None;
    }
    let nothing = Node {
        span: Span::start_of_file(file),
        value: Value::Empty,
    };
    Some(documents.pop().unwrap_or(nothing))
}

/// Parses each document of a file that is not empty, or reports why that cannot be done.
pub(crate) fn parse_documents(
    file: u32,
    text: &str,
    budget: &mut Budget,
    problems: &Problems,
) -> Option<Vec<Node>> {
    let builder = TreeBuilder {
        problems,
        budget,
        open: Vec::new(),
        anchors: FxHashMap::default(),
        documents: Vec::new(),
    };
    match builder.build(file, text) {
        Ok(documents) => Some(documents),
        Err(problem) => {
            problems.error(problem);
            None
        }
    }
}

/// Refuses the largest inputs at once, since counting separators is far quicker than parsing up
/// to the limit.
fn check_separators(file: u32, text: &str, budget: &Budget) -> Result<(), Problem> {
    let most_separators = budget.limit().saturating_mul(MOST_SEPARATORS_FOR_A_VALUE);
    if text.len() <= most_separators {
        return Ok(());
    }
    let separators = text.bytes().filter(|&byte| byte == b',' || byte == b'\n');
    if separators.count() <= most_separators {
        return Ok(());
    }
    let message = format!("the input has more than {most_separators} lines and commas");
    Err(Problem::new(Span::start_of_file(file), message).help(TOO_LARGE_HELP))
}

fn byte_offset(marker: &Marker, text: &str) -> u32 {
    marker.byte_offset().unwrap_or(0).min(text.len()) as u32
}

/// Refuses what is valid YAML, but almost surely not what its writer meant.
fn check_event(event: &Event<'_>, span: Span) -> Result<(), Problem> {
    match event {
        Event::Scalar { tag: Some(tag), .. }
        | Event::SequenceStart { tag: Some(tag), .. }
        | Event::MappingStart { tag: Some(tag), .. }
            if !tag.is_yaml_core_schema() =>
        {
            let message = "YAML reads a leading `!` as a tag, and a policy has none";
            let help =
                "put a name that starts with `!` in quotes; to leave objects out, use `except`";
            Err(Problem::new(span, message).help(help))
        }
        Event::Scalar {
            value,
            style: ScalarStyle::Plain { .. },
            ..
        } => check_unquoted(value, span),
        _ => Ok(()),
    }
}

fn check_unquoted(text: &str, span: Span) -> Result<(), Problem> {
    if advice::has_false_space(text) {
        let message =
            "this holds a no-break or invisible space, which YAML takes for part of a name";
        let help =
            "type it again with ordinary spaces; if the name really has one, put it in quotes";
        return Err(Problem::new(span, message).help(help));
    }
    if text.starts_with("//") {
        return Err(
            Problem::new(span, "`//` does not start a comment").help("write `#`, in JSON too")
        );
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CollectionKind {
    List,
    Map,
}

/// A list or a map whose end has not been seen yet.
struct OpenCollection {
    kind: CollectionKind,
    span: Span,
    anchor: usize,
    /// In a map, keys and values alternate.
    items: Vec<Node>,
    size: Size,
}

/// The extent of a value once its aliases are written out.
#[derive(Clone, Copy)]
struct Size {
    /// How many values it counts as.
    weight: usize,
    depth: usize,
}

/// A value that aliases may repeat.
#[derive(Clone)]
struct Anchored {
    node: Node,
    size: Size,
}

/// Builds the tree from the parser's events. An `Err` ends the parse, while a mistake in a map's
/// keys is only reported.
struct TreeBuilder<'a> {
    problems: &'a Problems,
    budget: &'a mut Budget,
    /// From the outermost collection to the innermost.
    open: Vec<OpenCollection>,
    anchors: FxHashMap<usize, Anchored>,
    documents: Vec<Node>,
}

impl TreeBuilder<'_> {
    fn build(mut self, file: u32, text: &str) -> Result<Vec<Node>, Problem> {
        check_separators(file, text, self.budget)?;
        for parsed in Parser::new_from_str(text) {
            match parsed {
                Ok((event, markers)) => {
                    let span = Span {
                        file,
                        start: byte_offset(&markers.start, text),
                        end: byte_offset(&markers.end, text),
                    };
                    check_event(&event, span)?;
                    self.handle(event, span)?;
                }
                Err(error) => {
                    let start = byte_offset(error.marker(), text);
                    let span = Span {
                        file,
                        start,
                        end: start + 1,
                    };
                    let problem = Problem::new(span, format!("invalid YAML: {}", error.info()));
                    return Err(problem.maybe_help(advice::for_syntax_error(text, start as usize)));
                }
            }
        }
        Ok(self.documents)
    }

    fn handle(&mut self, event: Event<'_>, span: Span) -> Result<(), Problem> {
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                ..
            } => {
                let weight = weight_of_scalar(&value);
                self.spend(span, weight)?;
                let is_unquoted = matches!(style, ScalarStyle::Plain { .. });
                let value = if is_unquoted && self.is_null(&value) {
                    Value::Empty
                } else {
                    Value::Text(value.into())
                };
                self.add(Node { span, value }, Size { weight, depth: 0 }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => {
                self.begin(CollectionKind::List, span, anchor_id)
            }
            Event::MappingStart { anchor_id, .. } => {
                self.begin(CollectionKind::Map, span, anchor_id)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(span),
            Event::Alias { anchor_id, .. } => self.add_alias(anchor_id, span),
            _ => Ok(()),
        }
    }

    /// Whether an unquoted scalar means no value. As a key, `null` is a name like any other.
    fn is_null(&self, text: &str) -> bool {
        match text {
            "" | "~" => true,
            "null" | "Null" | "NULL" => !self.expects_key(),
            _ => false,
        }
    }

    fn expects_key(&self) -> bool {
        match self.open.last() {
            Some(open) => open.kind == CollectionKind::Map && open.items.len() % 2 == 0,
            None => false,
        }
    }

    fn spend(&mut self, span: Span, values: usize) -> Result<(), Problem> {
        if self.budget.spend(values) {
            return Ok(());
        }
        let message = format!("the input has more than {} values", self.budget.limit());
        Err(Problem::new(span, message).help(TOO_LARGE_HELP))
    }

    fn check_depth(&self, span: Span, added: usize) -> Result<(), Problem> {
        if self.open.len() + added > DEEPEST_NESTING {
            return Err(Problem::new(
                span,
                format!("values nest more than {DEEPEST_NESTING} deep"),
            ));
        }
        Ok(())
    }

    fn begin(&mut self, kind: CollectionKind, span: Span, anchor: usize) -> Result<(), Problem> {
        self.check_depth(span, 1)?;
        self.spend(span, 1)?;
        self.open.push(OpenCollection {
            kind,
            span,
            anchor,
            items: Vec::new(),
            size: Size {
                weight: 1,
                depth: 1,
            },
        });
        Ok(())
    }

    fn end(&mut self, end: Span) -> Result<(), Problem> {
        let Some(open) = self.open.pop() else {
            return Ok(());
        };
        let value = match open.kind {
            CollectionKind::List => Value::List(open.items.into()),
            CollectionKind::Map => self.build_map(open.items)?,
        };
        let span = Span {
            end: end.end.max(open.span.end),
            ..open.span
        };
        self.add(Node { span, value }, open.size, open.anchor)
    }

    /// An alias shares its anchor's value, but counts in full, since it will be read in full.
    fn add_alias(&mut self, anchor: usize, span: Span) -> Result<(), Problem> {
        let Some(Anchored { node, size }) = self.anchors.get(&anchor).cloned() else {
            return Err(Problem::new(span, "this alias is inside its own anchor"));
        };
        self.check_depth(span, size.depth)?;
        if !self.budget.spend(size.weight) {
            let message = format!(
                "aliases make the input larger than {} values",
                self.budget.limit()
            );
            return Err(Problem::new(span, message)
                .help("use patterns or profiles instead of so many aliases"));
        }
        self.add(node, size, NO_ANCHOR)
    }

    /// Adds a finished value to the collection around it, or as a document.
    fn add(&mut self, node: Node, size: Size, anchor: usize) -> Result<(), Problem> {
        if anchor != NO_ANCHOR {
            // Both the parser and this builder keep a record of the anchor.
            self.spend(node.span, 2)?;
            self.anchors.insert(
                anchor,
                Anchored {
                    node: node.clone(),
                    size,
                },
            );
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.size.weight += size.weight;
                parent.size.depth = parent.size.depth.max(size.depth + 1);
                parent.items.push(node);
            }
            // A stray `---` at either end of the file makes an empty document, which is harmless.
            None if node.is_empty() => {}
            None => self.documents.push(node),
        }
        Ok(())
    }

    fn build_map(&mut self, items: Vec<Node>) -> Result<Value, Problem> {
        let mut entries: Vec<Entry> = Vec::with_capacity(items.len() / 2);
        let mut key_spans: FxHashMap<CompactString, Span> = FxHashMap::default();
        let mut merges = Vec::new();
        let mut items = items.into_iter();
        while let Some(Node { span, value }) = items.next()
            && let Some(node) = items.next()
        {
            let Value::Text(key) = value else {
                self.problems
                    .error(Problem::new(span, "a key must be a name").help("put it in quotes"));
                continue;
            };
            if key == "<<" {
                merges.push(node);
            } else if let Some(first) = key_spans.insert(key.clone(), span) {
                let problem = Problem::new(span, format!("the key `{key}` is repeated"))
                    .related(first, "first given here")
                    .help("join the two: YAML would keep only one");
                self.problems.error(problem);
            } else {
                entries.push(Entry { key, span, node });
            }
        }
        if !merges.is_empty() {
            self.inherit(&mut entries, &merges)?;
        }
        Ok(Value::Map(entries.into()))
    }

    /// Adds the entries of the maps under `<<`. The map's own keys win, and then the earlier maps'.
    fn inherit(&mut self, entries: &mut Vec<Entry>, merges: &[Node]) -> Result<(), Problem> {
        let mut keys: FxHashSet<CompactString> =
            entries.iter().map(|entry| entry.key.clone()).collect();
        for merge in merges {
            for source in merge.list(self.problems) {
                let inherited = source.map(self.problems);
                // Entries are copied, and again by each map that merges this one in its turn.
                self.spend(source.span, inherited.len())?;
                for entry in inherited {
                    if keys.insert(entry.key.clone()) {
                        entries.push(entry.clone());
                    }
                }
            }
        }
        Ok(())
    }
}
