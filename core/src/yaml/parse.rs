//! From text to the tree: anchors, merge keys, limits, and advice on YAML's own traps.

use compact_str::CompactString;
use granit_parser::{Event, Marker, Parser, ScalarStyle};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Budget, Entry, Node, Value, weight_of_scalar};
use crate::problems::{MASKED_BYTES, Problem, Problems, mask_secrets};
use crate::source::Span;

const DEEPEST_NESTING: usize = 64;
/// Indented JSON comes closest: a map takes a comma and two line ends.
const MOST_SEPARATORS_FOR_A_VALUE: usize = 3;
const SMALLER: &str =
    "use patterns instead of long lists of names, or split it into parts that are run apart";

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
    weight: usize,
    depth: usize,
}

struct Builder<'a> {
    problems: &'a Problems,
    open: Vec<Open>,
    anchors: FxHashMap<usize, (Node, Size)>,
    budget: &'a mut Budget,
    documents: Vec<Node>,
}

/// Parses a text on its own, whatever its size.
#[cfg(test)]
pub(crate) fn parse(file: u32, text: &str, problems: &Problems) -> Option<Node> {
    parse_one(file, text, &mut Budget::new(usize::MAX), problems)
}

/// Parses a file of one document, or reports why it cannot be.
pub(crate) fn parse_one(
    file: u32,
    text: &str,
    budget: &mut Budget,
    problems: &Problems,
) -> Option<Node> {
    let mut documents = parse_documents(file, text, budget, problems)?;
    if let Some(second) = documents.get(1) {
        problems.error(
            Problem::new(second.span, "a second YAML document starts here").help(
                "remove the `---` above it, or move it to a file of its own and `include` that",
            ),
        );
        return None;
    }
    Some(documents.pop().unwrap_or(Node {
        span: Span {
            file,
            start: 0,
            end: 0,
        },
        value: Value::Empty,
    }))
}

/// Parses each document of a file that is not empty, or reports why that cannot be done.
pub(crate) fn parse_documents(
    file: u32,
    text: &str,
    budget: &mut Budget,
    problems: &Problems,
) -> Option<Vec<Node>> {
    // Counting these is far quicker than parsing up to the limit, so the largest inputs are refused at once.
    let most_separators = budget.limit().saturating_mul(MOST_SEPARATORS_FOR_A_VALUE);
    if text.len() > most_separators
        && text
            .bytes()
            .filter(|&byte| byte == b',' || byte == b'\n')
            .count()
            > most_separators
    {
        let message = format!("the input has more than {most_separators} lines and commas");
        problems.error(
            Problem::new(
                Span {
                    file,
                    start: 0,
                    end: 0,
                },
                message,
            )
            .help(SMALLER),
        );
        return None;
    }
    let offset = |marker: &Marker| marker.byte_offset().unwrap_or(0).min(text.len()) as u32;
    let mut builder = Builder {
        problems,
        open: Vec::new(),
        anchors: FxHashMap::default(),
        budget,
        documents: Vec::new(),
    };
    for event in Parser::new_from_str(text) {
        let taken = match event {
            Ok((event, at)) => builder.take(
                event,
                Span {
                    file,
                    start: offset(&at.start),
                    end: offset(&at.end),
                },
            ),
            Err(error) => {
                let start = offset(error.marker());
                let problem = Problem::new(
                    Span {
                        file,
                        start,
                        end: start + 1,
                    },
                    format!("invalid YAML: {}", error.info()),
                );
                Err(problem.maybe_help(syntax_advice(text, start as usize)))
            }
        };
        if let Err(problem) = taken {
            problems.error(problem);
            return None;
        }
    }
    Some(builder.documents)
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>, span: Span) -> Result<(), Problem> {
        match event {
            Event::Scalar { tag: Some(tag), .. }
            | Event::SequenceStart { tag: Some(tag), .. }
            | Event::MappingStart { tag: Some(tag), .. }
                if !tag.is_yaml_core_schema() =>
            {
                Err(Problem::new(
                    span,
                    "YAML reads a leading `!` as a tag, and a policy has none",
                )
                .help(
                    "put a name that starts with `!` in quotes; to leave objects out, use `except`",
                ))
            }
            Event::Scalar {
                value,
                style: ScalarStyle::Plain { .. },
                ..
            } if has_false_space(&value) => Err(Problem::new(
                span,
                "this holds a no-break or invisible space, which YAML takes for part of a name",
            )
            .help(
                "type it again with ordinary spaces; if the name really has one, put it in quotes",
            )),
            Event::Scalar {
                value,
                style: ScalarStyle::Plain { .. },
                ..
            } if value.starts_with("//") => {
                Err(Problem::new(span, "`//` does not start a comment")
                    .help("write `#`, in JSON too"))
            }
            Event::Scalar {
                value,
                style,
                anchor_id,
                ..
            } => {
                let is_key = self
                    .open
                    .last()
                    .is_some_and(|open| open.is_map && open.items.len() % 2 == 0);
                let is_null = matches!(&*value, "" | "~")
                    || (!is_key && matches!(&*value, "null" | "Null" | "NULL"));
                let weight = weight_of_scalar(&value);
                self.spend(span, weight)?;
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
                let Some(open) = self.open.pop() else {
                    return Ok(());
                };
                let value = if open.is_map {
                    self.map(open.items)?
                } else {
                    Value::List(open.items.into())
                };
                let span = Span {
                    end: span.end.max(open.span.end),
                    ..open.span
                };
                self.add(Node { span, value }, open.size, open.anchor)
            }
            Event::Alias { anchor_id, .. } => {
                let (node, size) = self
                    .anchors
                    .get(&anchor_id)
                    .cloned()
                    .ok_or_else(|| Problem::new(span, "this alias is inside its own anchor"))?;
                self.check_depth(span, size.depth)?;
                if !self.budget.spend(size.weight) {
                    let message = format!(
                        "aliases make the input larger than {} values",
                        self.budget.limit()
                    );
                    return Err(Problem::new(span, message)
                        .help("use patterns or profiles instead of so many aliases"));
                }
                self.add(node, size, 0)
            }
            _ => Ok(()),
        }
    }

    fn spend(&mut self, span: Span, values: usize) -> Result<(), Problem> {
        if self.budget.spend(values) {
            return Ok(());
        }
        Err(Problem::new(
            span,
            format!("the input has more than {} values", self.budget.limit()),
        )
        .help(SMALLER))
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

    fn begin(&mut self, span: Span, anchor: usize, is_map: bool) -> Result<(), Problem> {
        self.check_depth(span, 1)?;
        self.spend(span, 1)?;
        self.open.push(Open {
            span,
            anchor,
            is_map,
            items: Vec::new(),
            size: Size {
                weight: 1,
                depth: 1,
            },
        });
        Ok(())
    }

    fn add(&mut self, node: Node, size: Size, anchor: usize) -> Result<(), Problem> {
        if anchor != 0 {
            // Both the parser and this builder keep a record of it.
            self.spend(node.span, 2)?;
            self.anchors.insert(anchor, (node.clone(), size));
        }
        match self.open.last_mut() {
            Some(open) => {
                open.size = Size {
                    weight: open.size.weight + size.weight,
                    depth: open.size.depth.max(size.depth + 1),
                };
                open.items.push(node);
            }
            // A stray `---` at either end of the file makes an empty document, which is harmless.
            None if node.is_empty() => {}
            None => self.documents.push(node),
        }
        Ok(())
    }

    fn map(&mut self, items: Vec<Node>) -> Result<Value, Problem> {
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
                _ => self
                    .problems
                    .error(Problem::new(span, "a key must be a name").help("put it in quotes")),
            }
        }
        if !merged.is_empty() {
            let mut keys: FxHashSet<CompactString> = places.into_keys().collect();
            for source in merged.iter().flat_map(|node| node.list(self.problems)) {
                let inherited = source.map(self.problems);
                // Entries are copied, and again by each map that merges this one in its turn.
                self.spend(source.span, inherited.len())?;
                entries.extend(
                    inherited
                        .iter()
                        .filter(|entry| keys.insert(entry.key.clone()))
                        .cloned(),
                );
            }
        }
        Ok(Value::Map(entries.into()))
    }
}

/// What looks like a space or like nothing, and comes along with text from a web page or a chat.
fn is_false_space(character: char) -> bool {
    (character.is_whitespace() && !character.is_ascii())
        || matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// Whether one stands where its writer meant indentation or a separator.
fn has_false_space(text: &str) -> bool {
    text.ends_with(is_false_space)
        || text
            .match_indices(is_false_space)
            .any(|(at, _)| at == 0 || text[..at].ends_with([':', '-']))
}

/// Names in a policy use characters that mean something else to YAML. Says what to type instead.
fn syntax_advice(text: &str, at: usize) -> Option<String> {
    let line_start = text.get(..at)?.rfind('\n').map_or(0, |end| end + 1);
    // In a whole file on one line, the word that is found would hardly be the cause.
    let line = mask_secrets(
        text[line_start..]
            .lines()
            .next()
            .filter(|line| line.len() <= MASKED_BYTES)?,
    );
    let word_with = |wanted: &dyn Fn(&str) -> bool| {
        line.split([' ', ',', '[', ']'])
            .map(|word| word.trim_end_matches(':'))
            .find(|word| wanted(word))
    };
    let is_unquoted = |word: &str| !word.starts_with(['"', '\'']);
    // The parser often trips only on the line after the cause.
    let nearby = || {
        text[..line_start]
            .lines()
            .rev()
            .filter(|line| !line.is_empty())
            .take(1)
            .chain([&*line])
    };
    if nearby().any(has_false_space) {
        Some(
            "this line or the one above has a no-break or invisible space; type it again"
                .to_owned(),
        )
    } else if line.starts_with("```") {
        Some("remove the Markdown fence around the policy".to_owned())
    } else if let Some(word) = word_with(&|word| word.starts_with('*') && !word.starts_with("**")) {
        Some(format!(
            "YAML reads a leading `*` as an alias of an anchor above; for a pattern, write \"{word}\""
        ))
    } else if let Some(word) = word_with(&|word| is_unquoted(word) && word.contains("{schema}")) {
        Some(format!("YAML reads braces as a map; write \"{word}\""))
    } else if let Some(word) = word_with(&|word| word.starts_with('"') && word[1..].contains("\"."))
    {
        Some(format!(
            "YAML takes the first double quotes for its own; write '{word}'"
        ))
    } else if line.trim_start_matches(' ').starts_with('\t') {
        Some("indent with spaces: YAML does not allow tabs there".to_owned())
    } else if line.contains("[]") && line.contains('(') {
        Some("put a signature in quotes, as in \"api.f(int[])\"".to_owned())
    } else {
        None
    }
}
