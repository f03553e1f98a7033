//! Argument types, from any spelling to the one that GRANT takes.
//!
//! The result holds only words, digits, commas and parentheses, so it is safe in SQL as it stands.

/// Bounds recursion on types within types.
const DEEPEST_NESTING: usize = 16;

/// Each type, followed by its synonyms.
#[rustfmt::skip]
const TYPES: &[&[&str]] = &[
    &["NUMBER", "DECIMAL", "DEC", "NUMERIC", "INT", "INTEGER", "BIGINT", "SMALLINT", "TINYINT", "BYTEINT"],
    &["FLOAT", "FLOAT4", "FLOAT8", "DOUBLE", "DOUBLE PRECISION", "REAL"],
    &["VARCHAR", "STRING", "TEXT", "CHAR", "CHARACTER", "NCHAR", "NVARCHAR", "NVARCHAR2", "VARCHAR2", "CHAR VARYING",
      "CHARACTER VARYING", "NCHAR VARYING"],
    &["BINARY", "VARBINARY"],
    &["TIMESTAMP_NTZ", "DATETIME", "TIMESTAMPNTZ", "TIMESTAMP WITHOUT TIME ZONE"],
    &["TIMESTAMP_LTZ", "TIMESTAMPLTZ", "TIMESTAMP WITH LOCAL TIME ZONE"],
    &["TIMESTAMP_TZ", "TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"],
    &["BOOLEAN"], &["DATE"], &["TIME"], &["VARIANT"], &["OBJECT"], &["ARRAY"], &["GEOGRAPHY"], &["GEOMETRY"], &["DECFLOAT"],
];

/// Who wrote a signature. A person's slip is refused where the same words from the server are taken as they come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Policy,
    Server,
}

/// The canonical form of a list of arguments, given without its parentheses.
pub(crate) fn signature(text: &str, source: Source) -> Result<String, String> {
    // Optional arguments were once printed as `VARCHAR [, BOOLEAN]`.
    let text = text.replace(['[', ']'], " ");
    list(&text, source, 0, |argument| Ok(argument.kind))
}

/// The canonical form of the parenthesised list that `text` starts with, and what follows it.
pub(super) fn leading(text: &str) -> Option<(String, &str)> {
    let (inside, after) = group(text)?;
    Some((signature(inside, Source::Server).ok()?, after))
}

/// Each character outside quotes, with its place and the number of parentheses open before it.
fn outside_quotes(text: &str) -> impl Iterator<Item = (usize, char, isize)> + '_ {
    let (mut quote, mut depth) = (None, 0);
    text.char_indices().filter_map(move |(at, character)| {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (Some(_), _) => {}
            (None, _) => {
                let before = depth;
                depth += isize::from(character == '(') - isize::from(character == ')');
                return Some((at, character, before));
            }
        }
        None
    })
}

/// What is inside the parentheses that `text` starts with, and what follows them.
fn group(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('(')?;
    let (end, ..) =
        outside_quotes(inside).find(|&(_, character, depth)| character == ')' && depth == 0)?;
    Some((&inside[..end], &inside[end + 1..]))
}

struct Argument {
    name: Option<String>,
    kind: String,
}

fn list(
    text: &str,
    source: Source,
    depth: usize,
    print: fn(Argument) -> Result<String, String>,
) -> Result<String, String> {
    if depth > DEEPEST_NESTING {
        return Err("these types are nested too deeply".to_owned());
    }
    if text.trim().is_empty() {
        return Ok(String::new());
    }
    let commas = outside_quotes(text)
        .filter(|&(_, character, open)| character == ',' && open == 0)
        .map(|(at, ..)| at);
    let (mut start, mut printed) = (0, Vec::new());
    for end in commas.chain([text.len()]) {
        printed.push(print(argument(text[start..end].trim(), source, depth)?)?);
        start = end + 1;
    }
    Ok(printed.join(", "))
}

/// The words of one argument in upper case, without DEFAULT and its value, and what its parentheses hold.
fn words(mut rest: &str) -> Option<(Vec<String>, Option<&str>)> {
    let (mut words, mut parameters) = (Vec::new(), None);
    while !rest.is_empty() {
        if rest.starts_with('(') {
            let (inside, after) = group(rest).filter(|_| parameters.is_none())?;
            (parameters, rest) = (Some(inside), after.trim_start());
            continue;
        }
        let ends_word = |&(_, character, _): &(usize, char, isize)| {
            character.is_whitespace() || character == '('
        };
        let (word, after) = rest.split_at(
            outside_quotes(rest)
                .find(ends_word)
                .map_or(rest.len(), |(at, ..)| at),
        );
        match word.to_ascii_uppercase() {
            word if word == "DEFAULT" && words.is_empty() => {}
            word if word == "DEFAULT" => break,
            word => words.push(word),
        }
        rest = after.trim_start();
    }
    Some((words, parameters))
}

fn canonical(spelling: &str) -> Option<&'static str> {
    TYPES
        .iter()
        .find(|spellings| spellings.contains(&spelling))
        .map(|spellings| spellings[0])
}

fn is_word(text: &str) -> bool {
    let is_plain = text
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || character == '_');
    is_plain && text.starts_with(|first: char| first.is_ascii_alphabetic())
}

fn argument(text: &str, source: Source, depth: usize) -> Result<Argument, String> {
    let unreadable = || match text {
        "" => "an argument type is missing beside a comma".to_owned(),
        _ => format!(
            "`{text}` is not an argument type; write types alone, as in `(varchar, number)`"
        ),
    };
    let (mut words, parameters) = words(text).ok_or_else(unreadable)?;
    words.retain(|word| !matches!(word.as_str(), "IN" | "OUT" | "INPUT" | "OUTPUT" | "DEFAULT"));
    // The type is the longest known phrase at the end, or else one word: Snowflake keeps adding types.
    let known = (words.len().saturating_sub(5)..words.len())
        .find_map(|at| Some((at, canonical(&words[at..].join(" "))?)));
    let (start, base) = known
        .or_else(|| Some((words.len().checked_sub(1)?, words.last()?.as_str())))
        .ok_or_else(unreadable)?;
    if !is_word(base) {
        return Err(unreadable());
    }
    if source == Source::Policy {
        match &words[..start] {
            _ if base == "TIMESTAMP" => {
                return Err("what `timestamp` means depends on a setting; write `timestamp_ntz`, `timestamp_ltz` or `timestamp_tz`".to_owned());
            }
            [] => {}
            [name] if canonical(name).is_none() && (is_word(name) || name.starts_with('"')) => {}
            _ => {
                return Err(format!(
                    "`{text}` is not one type; put commas between types, and leave the arguments' names out"
                ));
            }
        }
    }
    let kind = match (base, parameters) {
        ("TABLE" | "ARRAY" | "MAP", Some(inside)) => {
            format!(
                "{base}({})",
                list(inside, source, depth + 1, |inner| Ok(inner.kind))?
            )
        }
        ("OBJECT", Some(inside)) => format!(
            "{base}({})",
            list(inside, Source::Server, depth + 1, field)?
        ),
        ("VECTOR", Some(inside)) => vector(inside)
            .ok_or_else(|| format!("`{text}` is not a vector type, such as `vector(float, 8)`"))?,
        (_, Some(size))
            if !size
                .chars()
                .all(|c| c.is_ascii_digit() || c.is_whitespace() || c == ',') =>
        {
            return Err(unreadable());
        }
        _ => base.to_owned(),
    };
    Ok(Argument {
        name: words[..start].last().cloned(),
        kind,
    })
}

/// The names of a structured object's fields are part of its type.
fn field(argument: Argument) -> Result<String, String> {
    let name = argument
        .name
        .filter(|name| is_word(name))
        .ok_or("each field of an `object` needs a plain name and a type")?;
    Ok(format!("{name} {}", argument.kind))
}

fn vector(parameters: &str) -> Option<String> {
    let (element, size) = parameters.split_once(',')?;
    let element = match canonical(&element.trim().to_ascii_uppercase())? {
        "NUMBER" => "INT",
        "FLOAT" => "FLOAT",
        _ => return None,
    };
    Some(format!(
        "VECTOR({element}, {})",
        size.trim().parse::<u32>().ok()?
    ))
}
