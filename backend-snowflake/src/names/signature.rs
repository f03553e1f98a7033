//! Argument types, from any spelling to the one that GRANT takes.
//!
//! Take `name text default 'a, (b', size decimal(10, 2)`. The commas outside quotes and
//! parentheses split it into two arguments. Each loses its default value and its name, which
//! leaves `text` and `decimal(10, 2)`. Sizes are no part of a signature, and synonyms give way to
//! the type's own name, so the result is `VARCHAR, NUMBER`.
//!
//! A result holds only words, digits, commas and parentheses, so it is safe in SQL as it stands.

use std::str::CharIndices;

/// Bounds recursion on types within types.
const DEEPEST_NESTING: usize = 16;
/// The length of `TIMESTAMP WITH LOCAL TIME ZONE`.
const MOST_WORDS_IN_A_TYPE: usize = 5;

/// Each type, followed by its synonyms.
#[rustfmt::skip]
const TYPES: &[&[&str]] = &[
    &["NUMBER", "DECIMAL", "DEC", "NUMERIC", "INT", "INTEGER", "BIGINT", "SMALLINT", "TINYINT",
      "BYTEINT"],
    &["FLOAT", "FLOAT4", "FLOAT8", "DOUBLE", "DOUBLE PRECISION", "REAL"],
    &["VARCHAR", "STRING", "TEXT", "CHAR", "CHARACTER", "NCHAR", "NVARCHAR", "NVARCHAR2",
      "VARCHAR2", "CHAR VARYING", "CHARACTER VARYING", "NCHAR VARYING"],
    &["BINARY", "VARBINARY"],
    &["TIMESTAMP_NTZ", "DATETIME", "TIMESTAMPNTZ", "TIMESTAMP WITHOUT TIME ZONE"],
    &["TIMESTAMP_LTZ", "TIMESTAMPLTZ", "TIMESTAMP WITH LOCAL TIME ZONE"],
    &["TIMESTAMP_TZ", "TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"],
    &["BOOLEAN"], &["DATE"], &["TIME"], &["VARIANT"], &["OBJECT"], &["ARRAY"], &["GEOGRAPHY"],
    &["GEOMETRY"], &["DECFLOAT"],
];

/// Who wrote a signature. A person's slip is refused, while the same words from the server are
/// taken as they come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Policy,
    Server,
}

/// The canonical form of a list of arguments, given without its parentheses.
pub(crate) fn signature(text: &str, source: Source) -> Result<String, String> {
    // Older releases print optional arguments as `VARCHAR [, BOOLEAN]`.
    let text = text.replace(['[', ']'], " ");
    canonical_list(&text, List::Types, source, 0)
}

/// The signature that a text starts with.
pub(super) struct LeadingSignature<'a> {
    pub types: String,
    /// What follows its closing parenthesis.
    pub rest: &'a str,
}

/// Reads the parenthesised list of arguments that `text`, from the server, starts with.
pub(super) fn leading(text: &str) -> Option<LeadingSignature<'_>> {
    let group = parenthesised(text)?;
    let types = signature(group.inside, Source::Server).ok()?;
    Some(LeadingSignature {
        types,
        rest: group.rest,
    })
}

/// What the items of a list are.
#[derive(Clone, Copy)]
enum List {
    /// Types, whose names do not count.
    Types,
    /// The fields of a structured object, whose names are part of its type.
    Fields,
}

struct Argument {
    name: Option<String>,
    data_type: String,
}

fn canonical_list(text: &str, list: List, source: Source, depth: usize) -> Result<String, String> {
    if depth > DEEPEST_NESTING {
        return Err("these types are nested too deeply".to_owned());
    }
    if text.trim().is_empty() {
        return Ok(String::new());
    }
    let mut items = Vec::new();
    for item in split_at_commas(text) {
        let argument = parse_argument(item.trim(), source, depth)?;
        items.push(match list {
            List::Types => argument.data_type,
            List::Fields => object_field(argument)?,
        });
    }
    Ok(items.join(", "))
}

fn object_field(argument: Argument) -> Result<String, String> {
    match argument.name {
        Some(name) if is_word(&name) => Ok(format!("{name} {}", argument.data_type)),
        _ => Err("each field of an `object` needs a plain name and a type".to_owned()),
    }
}

fn parse_argument(text: &str, source: Source, depth: usize) -> Result<Argument, String> {
    let Some(Words {
        mut words,
        parameters,
    }) = split_into_words(text)
    else {
        return Err(not_a_type(text));
    };
    words.retain(|word| !matches!(word.as_str(), "IN" | "OUT" | "INPUT" | "OUTPUT"));
    let Some(TypeName { preceding, base }) = find_type_name(&words) else {
        return Err(not_a_type(text));
    };
    if source == Source::Policy {
        check_for_slips(text, preceding, base)?;
    }
    let data_type = match parameters {
        Some(parameters) => with_parameters(text, base, parameters, source, depth)?,
        None => base.to_owned(),
    };
    Ok(Argument {
        name: preceding.last().cloned(),
        data_type,
    })
}

fn not_a_type(text: &str) -> String {
    if text.is_empty() {
        return "an argument type is missing beside a comma".to_owned();
    }
    format!("`{text}` is not an argument type; write types alone, as in `(varchar, number)`")
}

/// The type that an argument's words end with.
struct TypeName<'a> {
    /// The words before the type.
    preceding: &'a [String],
    /// The type's canonical name.
    base: &'a str,
}

/// The type is the longest known phrase at the end. Failing that it is the last word, since
/// Snowflake keeps adding types.
fn find_type_name(words: &[String]) -> Option<TypeName<'_>> {
    for start in words.len().saturating_sub(MOST_WORDS_IN_A_TYPE)..words.len() {
        if let Some(base) = canonical_type(&words[start..].join(" ")) {
            return Some(TypeName {
                preceding: &words[..start],
                base,
            });
        }
    }
    let (base, preceding) = words.split_last()?;
    if is_word(base) {
        Some(TypeName { preceding, base })
    } else {
        None
    }
}

/// Refuses a type that is ambiguous, and two types with no comma between them.
fn check_for_slips(text: &str, preceding: &[String], base: &str) -> Result<(), String> {
    if base == "TIMESTAMP" {
        return Err(
            "what `timestamp` means depends on a setting; write `timestamp_ntz`, \
                    `timestamp_ltz` or `timestamp_tz`"
                .to_owned(),
        );
    }
    match preceding {
        [] => Ok(()),
        [name] if canonical_type(name).is_none() && (is_word(name) || name.starts_with('"')) => {
            Ok(())
        }
        _ => Err(format!(
            "`{text}` is not one type; put commas between types, and leave the arguments' names out"
        )),
    }
}

/// The canonical form of `base(parameters)`. `text` is the argument as it was written.
fn with_parameters(
    text: &str,
    base: &str,
    parameters: &str,
    source: Source,
    depth: usize,
) -> Result<String, String> {
    let inside = match base {
        "TABLE" | "ARRAY" | "MAP" => canonical_list(parameters, List::Types, source, depth + 1)?,
        "OBJECT" => canonical_list(parameters, List::Fields, Source::Server, depth + 1)?,
        "VECTOR" => vector_parameters(parameters)
            .ok_or_else(|| format!("`{text}` is not a vector type, such as `vector(float, 8)`"))?,
        _ if parameters.chars().all(can_be_in_a_size) => return Ok(base.to_owned()),
        _ => return Err(not_a_type(text)),
    };
    Ok(format!("{base}({inside})"))
}

fn can_be_in_a_size(character: char) -> bool {
    character.is_ascii_digit() || character.is_whitespace() || character == ','
}

fn vector_parameters(parameters: &str) -> Option<String> {
    let (element, size) = parameters.split_once(',')?;
    let element = match canonical_type(&element.trim().to_ascii_uppercase())? {
        "NUMBER" => "INT",
        "FLOAT" => "FLOAT",
        _ => return None,
    };
    let size: u32 = size.trim().parse().ok()?;
    Some(format!("{element}, {size}"))
}

fn canonical_type(spelling: &str) -> Option<&'static str> {
    let spellings = TYPES
        .iter()
        .find(|spellings| spellings.contains(&spelling))?;
    Some(spellings[0])
}

fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || character == '_')
}

/// One argument, taken apart.
struct Words<'a> {
    /// In upper case, without DEFAULT and its value.
    words: Vec<String>,
    /// What its one pair of parentheses holds.
    parameters: Option<&'a str>,
}

fn split_into_words(argument: &str) -> Option<Words<'_>> {
    let mut words = Vec::new();
    let mut parameters = None;
    let mut rest = argument;
    while !rest.is_empty() {
        if rest.starts_with('(') {
            if parameters.is_some() {
                return None;
            }
            let group = parenthesised(rest)?;
            parameters = Some(group.inside);
            rest = group.rest.trim_start();
            continue;
        }
        let end = end_of_word(rest);
        let word = rest[..end].to_ascii_uppercase();
        // Before the type, DEFAULT only marks an optional argument. After it, a value follows.
        if word != "DEFAULT" {
            words.push(word);
        } else if !words.is_empty() {
            break;
        }
        rest = rest[end..].trim_start();
    }
    Some(Words { words, parameters })
}

fn end_of_word(text: &str) -> usize {
    for found in OutsideQuotes::new(text) {
        if found.character.is_whitespace() || found.character == '(' {
            return found.index;
        }
    }
    text.len()
}

/// Splits `text` at the commas that are in neither quotes nor parentheses.
fn split_at_commas(text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    for found in OutsideQuotes::new(text) {
        if found.character == ',' && found.depth == 0 {
            items.push(&text[start..found.index]);
            start = found.index + 1;
        }
    }
    items.push(&text[start..]);
    items
}

struct Parenthesised<'a> {
    inside: &'a str,
    /// What follows the closing parenthesis.
    rest: &'a str,
}

/// The pair of parentheses that `text` starts with.
fn parenthesised(text: &str) -> Option<Parenthesised<'_>> {
    let text = text.strip_prefix('(')?;
    let closing =
        OutsideQuotes::new(text).find(|found| found.character == ')' && found.depth == 0)?;
    Some(Parenthesised {
        inside: &text[..closing.index],
        rest: &text[closing.index + 1..],
    })
}

/// Goes through the characters of a text that are in neither single nor double quotes.
struct OutsideQuotes<'a> {
    characters: CharIndices<'a>,
    depth: isize,
}

struct UnquotedCharacter {
    index: usize,
    character: char,
    /// How many parentheses are open before it.
    depth: isize,
}

impl<'a> OutsideQuotes<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            characters: text.char_indices(),
            depth: 0,
        }
    }
}

impl Iterator for OutsideQuotes<'_> {
    type Item = UnquotedCharacter;

    fn next(&mut self) -> Option<UnquotedCharacter> {
        let mut open_quote = None;
        for (index, character) in self.characters.by_ref() {
            if open_quote == Some(character) {
                open_quote = None;
            } else if open_quote.is_some() {
                continue;
            } else if matches!(character, '"' | '\'') {
                open_quote = Some(character);
            } else {
                let depth = self.depth;
                match character {
                    '(' => self.depth += 1,
                    ')' => self.depth -= 1,
                    _ => {}
                }
                return Some(UnquotedCharacter {
                    index,
                    character,
                    depth,
                });
            }
        }
        None
    }
}
