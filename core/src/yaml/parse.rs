//! From text to the tree: anchors, merge keys, limits, and advice on YAML's own traps.

use compact_str::CompactString;
use granit_parser::{Event, Marker, Parser, ScalarStyle};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Entry, Node, Value};
use crate::problems::{Problem, Problems, mask_secrets};
use crate::source::Span;

const DEEPEST_NESTING: usize = 64;
/// How many values aliases may add to a file.
const MOST_ALIASED_VALUES: u64 = 10_000_000;

struct Open {
    span: Span,
    anchor: usize,
    is_map: bool,
    items: Vec<Node>,
    size: Size,
}

/// The extent of a value once its aliases are written out.
#[derive(Clone, Copy)]
struct Size {
    /// How many values it holds.
    weight: u64,
    depth: usize,
}

struct Builder<'a> {
    problems: &'a Problems,
    open: Vec<Open>,
    anchors: FxHashMap<usize, (Node, Size)>,
    aliased: u64,
    root: Option<Node>,
}

/// Parses one file, or reports why it cannot be.
pub(crate) fn parse(file: u32, text: &str, problems: &Problems) -> Option<Node> {
    let offset = |marker: &Marker| marker.byte_offset().unwrap_or(0).min(text.len()) as u32;
    let mut builder = Builder { problems, open: Vec::new(), anchors: FxHashMap::default(), aliased: 0, root: None };
    for event in Parser::new_from_str(text) {
        let taken = match event {
            Ok((event, at)) => builder.take(event, Span { file, start: offset(&at.start), end: offset(&at.end) }),
            Err(error) => {
                let start = offset(error.marker());
                let problem =
                    Problem::new(Span { file, start, end: start + 1 }, format!("invalid YAML: {}", error.info()));
                Err(problem.maybe_help(syntax_advice(text, start as usize)))
            }
        };
        if let Err(problem) = taken {
            problems.error(problem);
            return None;
        }
    }
    Some(builder.root.unwrap_or(Node { span: Span { file, start: 0, end: 0 }, value: Value::Empty }))
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>, span: Span) -> Result<(), Problem> {
        match event {
            Event::Scalar { tag: Some(tag), .. }
            | Event::SequenceStart { tag: Some(tag), .. }
            | Event::MappingStart { tag: Some(tag), .. }
                if !tag.is_yaml_core_schema() =>
            {
                Err(Problem::new(span, "YAML reads a leading `!` as a tag, and a policy has none")
                    .help("put a name that starts with `!` in quotes; to leave objects out, use `except`"))
            }
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if has_false_space(&value) => {
                Err(Problem::new(span, "this holds a no-break or invisible space, which YAML takes for part of a name")
                    .help("type it again with ordinary spaces; if the name really has one, put it in quotes"))
            }
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if value.starts_with("//") => {
                Err(Problem::new(span, "`//` does not start a comment").help("write `#`, in JSON too"))
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let is_key = self.open.last().is_some_and(|open| open.is_map && open.items.len() % 2 == 0);
                let is_null = matches!(&*value, "" | "~") || (!is_key && matches!(&*value, "null" | "Null" | "NULL"));
                // Text is copied for each alias, so a long one counts as the values that would take as much room.
                let weight = 1 + (value.len() / size_of::<Node>()) as u64;
                let value = if matches!(style, ScalarStyle::Plain { .. }) && is_null {
                    Value::Empty
                } else {
                    Value::Text(value.into())
                };
                self.add(Node { span, value }, Size { weight, depth: 0 }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => self.begin(span, anchor_id, false),
            Event::MappingStart { anchor_id, .. } => self.begin(span, anchor_id, true),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(open) = self.open.pop() else { return Ok(()) };
                let value = if open.is_map { self.map(open.items) } else { Value::List(open.items.into()) };
                let span = Span { end: span.end.max(open.span.end), ..open.span };
                self.add(Node { span, value }, open.size, open.anchor)
            }
            Event::Alias { anchor_id, .. } => {
                let (node, size) = self
                    .anchors
                    .get(&anchor_id)
                    .cloned()
                    .ok_or_else(|| Problem::new(span, "this alias is inside its own anchor"))?;
                self.check_depth(span, size.depth)?;
                self.aliased += size.weight;
                if self.aliased > MOST_ALIASED_VALUES {
                    return Err(Problem::new(
                        span,
                        format!("aliases add more than {MOST_ALIASED_VALUES} values to this file"),
                    )
                    .help("use patterns or profiles instead of aliases of aliases"));
                }
                self.add(node, size, 0)
            }
            _ => Ok(()),
        }
    }

    fn check_depth(&self, span: Span, added: usize) -> Result<(), Problem> {
        if self.open.len() + added > DEEPEST_NESTING {
            return Err(Problem::new(span, format!("values nest more than {DEEPEST_NESTING} deep")));
        }
        Ok(())
    }

    fn begin(&mut self, span: Span, anchor: usize, is_map: bool) -> Result<(), Problem> {
        self.check_depth(span, 1)?;
        self.open.push(Open { span, anchor, is_map, items: Vec::new(), size: Size { weight: 1, depth: 1 } });
        Ok(())
    }

    fn add(&mut self, node: Node, size: Size, anchor: usize) -> Result<(), Problem> {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), size));
        }
        match self.open.last_mut() {
            Some(open) => {
                open.size = Size { weight: open.size.weight + size.weight, depth: open.size.depth.max(size.depth + 1) };
                open.items.push(node);
            }
            // A stray `---` at either end of the file makes an empty document, which is harmless.
            None if node.is_empty() => {}
            None if self.root.is_some() => {
                return Err(Problem::new(node.span, "a second YAML document starts here")
                    .help("remove the `---` above it, or move it to a file of its own and `include` that"));
            }
            None => self.root = Some(node),
        }
        Ok(())
    }

    fn map(&self, items: Vec<Node>) -> Value {
        let mut entries: Vec<Entry> = Vec::with_capacity(items.len() / 2);
        let mut places: FxHashMap<CompactString, Span> = FxHashMap::default();
        let mut merged = Vec::new();
        let mut items = items.into_iter();
        while let (Some(key), Some(node)) = (items.next(), items.next()) {
            let span = key.span;
            match key.value {
                Value::Text(key) if key == "<<" => merged.push(node),
                Value::Text(key) => match places.insert(key.clone(), span) {
                    Some(first) => self.problems.error(
                        Problem::new(span, format!("the key `{key}` is repeated"))
                            .related(first, "first given here")
                            .help("join the two: YAML would keep only one"),
                    ),
                    None => entries.push(Entry { key, span, node }),
                },
                _ => self.problems.error(Problem::new(span, "a key must be a name").help("put it in quotes")),
            }
        }
        if !merged.is_empty() {
            let mut keys: FxHashSet<CompactString> = places.into_keys().collect();
            for source in merged.iter().flat_map(|node| node.list(self.problems)) {
                let inherited = source.map(self.problems).iter().filter(|entry| keys.insert(entry.key.clone()));
                entries.extend(inherited.cloned());
            }
        }
        Value::Map(entries.into())
    }
}

/// What looks like a space or like nothing, and comes along with text from a web page or a chat.
fn is_false_space(character: char) -> bool {
    (character.is_whitespace() && !character.is_ascii()) || matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// Whether one stands where its writer meant indentation or a separator.
fn has_false_space(text: &str) -> bool {
    text.ends_with(is_false_space)
        || text.match_indices(is_false_space).any(|(at, _)| at == 0 || text[..at].ends_with([':', '-']))
}

/// Names in a policy use characters that mean something else to YAML. Says what to type instead.
fn syntax_advice(text: &str, at: usize) -> Option<String> {
    let line_start = text.get(..at)?.rfind('\n').map_or(0, |end| end + 1);
    let line = mask_secrets(text[line_start..].lines().next()?);
    let word_with = |wanted: &dyn Fn(&str) -> bool| {
        line.split([' ', ',', '[', ']']).map(|word| word.trim_end_matches(':')).find(|word| wanted(word))
    };
    let is_unquoted = |word: &str| !word.starts_with(['"', '\'']);
    // The parser often trips only on the line after the cause.
    let nearby = || text[..line_start].lines().rev().filter(|line| !line.is_empty()).take(1).chain([&*line]);
    if nearby().any(has_false_space) {
        Some("this line or the one above has a no-break or invisible space; type it again".to_owned())
    } else if line.starts_with("```") {
        Some("remove the Markdown fence around the policy".to_owned())
    } else if let Some(word) = word_with(&|word| word.starts_with('*') && !word.starts_with("**")) {
        Some(format!("YAML reads a leading `*` as an alias of an anchor above; for a pattern, write \"{word}\""))
    } else if let Some(word) = word_with(&|word| is_unquoted(word) && word.contains("{schema}")) {
        Some(format!("YAML reads braces as a map; write \"{word}\""))
    } else if let Some(word) = word_with(&|word| word.starts_with('"') && word[1..].contains("\".")) {
        Some(format!("YAML takes the first double quotes for its own; write '{word}'"))
    } else if line.trim_start_matches(' ').starts_with('\t') {
        Some("indent with spaces: YAML does not allow tabs there".to_owned())
    } else if line.contains("[]") && line.contains('(') {
        Some("put a signature in quotes, as in \"api.f(int[])\"".to_owned())
    } else {
        None
    }
}
