//! The two forms of a connection string: a `postgres://` URL, and a list of `key=value`.
//!
//! No error quotes the string. When it is malformed, any part of it may be a password.

use percent_encoding::percent_decode_str;
use regrant_core::{Error, Result};

use super::invalid;

const SECRET_KEYS: [&str; 5] = [
    "password",
    "sslpassword",
    "oauth_client_secret",
    "scram_client_key",
    "scram_server_key",
];

/// One parameter as it was written. It has no `Debug`, since it may be a password.
pub(super) struct Parameter {
    pub key: String,
    pub value: String,
}

impl Parameter {
    pub(super) fn new(key: impl Into<String>, value: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            value: value.into(),
        }
    }

    pub(super) fn is_secret(&self) -> bool {
        SECRET_KEYS
            .iter()
            .any(|secret| secret.eq_ignore_ascii_case(&self.key))
    }
}

/// Whether a connection string has a password in it. A malformed one counts if it looks as though
/// it might.
pub(crate) fn holds_password(text: &str) -> bool {
    let Ok(parameters) = parse(text) else {
        return may_hold_password(text);
    };
    parameters
        .iter()
        .any(|parameter| parameter.is_secret() && !parameter.value.is_empty())
}

/// Looks for `user:password@`, and for the name of any secret parameter.
fn may_hold_password(malformed: &str) -> bool {
    if let Some((before_host, _)) = malformed.rsplit_once('@') {
        let credentials = match before_host.split_once("://") {
            Some((_scheme, credentials)) => credentials,
            None => before_host,
        };
        if credentials.contains(':') {
            return true;
        }
    }
    let lowercase = malformed.to_ascii_lowercase();
    SECRET_KEYS.iter().any(|key| lowercase.contains(key))
}

/// The parameters in the order in which they are written.
pub(super) fn parse(text: &str) -> Result<Vec<Parameter>> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let after_scheme = text
        .strip_prefix("postgresql://")
        .or(text.strip_prefix("postgres://"));
    let parameters = match after_scheme {
        Some(rest) => parse_url(rest)?,
        None => parse_keywords(text)?,
    };
    if parameters
        .iter()
        .any(|parameter| parameter.value.contains('\0'))
    {
        return Err(invalid(
            "the connection string holds a zero byte; remove it",
        ));
    }
    Ok(parameters)
}

/// Reads a list such as `host=db dbname='my shop'`.
fn parse_keywords(mut text: &str) -> Result<Vec<Parameter>> {
    let mut parameters = Vec::new();
    loop {
        let (key, rest) = text.split_once('=').ok_or_else(neither_form)?;
        let key = key.trim_ascii();
        if key.is_empty() || !key.chars().all(is_key_character) {
            return Err(neither_form());
        }
        text = rest.trim_ascii_start();
        parameters.push(Parameter::new(key, take_value(&mut text)?));
        text = text.trim_ascii_start();
        if text.is_empty() {
            return Ok(parameters);
        }
    }
}

fn is_key_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Removes the value that `text` starts with, and gives it without its quotes and escapes.
fn take_value(text: &mut &str) -> Result<String> {
    let is_quoted = text.starts_with('\'');
    let mut characters = text.strip_prefix('\'').unwrap_or(text).chars();
    let mut value = String::new();
    loop {
        match characters.next() {
            Some('\\') => {
                if let Some(escaped) = characters.next() {
                    value.push(escaped);
                }
            }
            Some('\'') if is_quoted => break,
            Some(character) if !is_quoted && character.is_ascii_whitespace() => break,
            Some(character) => value.push(character),
            None if is_quoted => {
                return Err(invalid("a quote in the connection string is never closed")
                    .help(r"write a quote inside a value as \'"));
            }
            None => break,
        }
    }
    *text = characters.as_str();
    Ok(value)
}

/// Reads `user:password@host:port,host:port/database?key=value&key=value`, in which every part is
/// optional.
///
/// General URL parsers reject a list of hosts, and give `#` and `+` meanings that libpq does not.
fn parse_url(text: &str) -> Result<Vec<Parameter>> {
    let url = Url::split(text)?;
    let mut parameters = Vec::new();
    push_url_part(&mut parameters, "user", url.user)?;
    push_url_part(&mut parameters, "password", url.password)?;
    push_url_part(&mut parameters, "host", &url.hosts.join(","))?;
    push_url_part(&mut parameters, "port", &url.ports.join(","))?;
    push_url_part(&mut parameters, "dbname", url.database)?;
    for item in url.query.split('&') {
        if !item.is_empty() {
            parameters.push(parse_query_item(item)?);
        }
    }
    Ok(parameters)
}

/// The parts of a URL, still percent-encoded. A part that is left out is empty.
#[derive(Default)]
struct Url<'a> {
    user: &'a str,
    password: &'a str,
    hosts: Vec<&'a str>,
    /// There is one for each host.
    ports: Vec<&'a str>,
    database: &'a str,
    query: &'a str,
}

impl<'a> Url<'a> {
    fn split(mut text: &'a str) -> Result<Self> {
        let mut url = Self::default();
        if let Some((mut credentials, rest)) = text.split_once('@')
            && is_credentials(credentials)
        {
            url.password = split_off(&mut credentials, ':');
            url.user = credentials;
            text = rest;
        }
        url.query = split_off(&mut text, '?');
        // What precedes such an `@` is nearly always the tail of a password, which must not be
        // shown as a host's name.
        if text.contains('@') {
            return Err(malformed_url("an `@` in its host or database"));
        }
        url.database = split_off(&mut text, '/');
        for server in text.split(',') {
            url.add_server(server)?;
        }
        Ok(url)
    }

    /// Reads `host`, `host:port`, `[::1]` or `[::1]:port`.
    fn add_server(&mut self, mut text: &'a str) -> Result<()> {
        let Some(bracketed) = text.strip_prefix('[') else {
            self.ports.push(split_off(&mut text, ':'));
            self.hosts.push(text);
            return Ok(());
        };
        if let Some((host, port)) = bracketed.split_once("]:") {
            self.hosts.push(host);
            self.ports.push(port);
        } else if let Some(host) = bracketed.strip_suffix(']') {
            self.hosts.push(host);
            self.ports.push("");
        } else {
            return Err(invalid("the connection URL has a malformed IPv6 address")
                .help("write it as in postgres://[::1]:5432/shop"));
        }
        Ok(())
    }
}

/// Cuts `text` at the first `separator`, and gives what followed. Without one, that is empty.
fn split_off<'a>(text: &mut &'a str, separator: char) -> &'a str {
    let Some((before, after)) = text.split_once(separator) else {
        return "";
    };
    *text = before;
    after
}

/// Whether the text before a URL's first `@` is a user and a password. It is not in
/// `db?user=ann@example.com`, where the `@` belongs to the query.
fn is_credentials(text: &str) -> bool {
    let mut user = text;
    split_off(&mut user, ':');
    !text.contains('/') && !user.contains('?')
}

fn push_url_part(parameters: &mut Vec<Parameter>, key: &str, encoded: &str) -> Result<()> {
    if !encoded.is_empty() {
        parameters.push(Parameter::new(key, decode(encoded)?));
    }
    Ok(())
}

fn parse_query_item(item: &str) -> Result<Parameter> {
    // libpq takes JDBC's spelling too.
    if item == "ssl=true" {
        return Ok(Parameter::new("sslmode", "require"));
    }
    let Some((key, value)) = item.split_once('=') else {
        return Err(malformed_url("a parameter with no `=`"));
    };
    if key.contains('@') {
        return Err(malformed_url("an `@` in a parameter's name"));
    }
    Ok(Parameter::new(decode(key)?, decode(value)?))
}

fn decode(text: &str) -> Result<String> {
    // The decoder would let a stray `%` through, and libpq does not.
    let is_well_formed = text.split('%').skip(1).all(starts_with_two_hex_digits);
    match percent_decode_str(text).decode_utf8() {
        Ok(decoded) if is_well_formed => Ok(decoded.into_owned()),
        _ => Err(malformed_url("a `%` that does not encode a character")),
    }
}

fn starts_with_two_hex_digits(text: &str) -> bool {
    match text.as_bytes() {
        [first, second, ..] => first.is_ascii_hexdigit() && second.is_ascii_hexdigit(),
        _ => false,
    }
}

fn neither_form() -> Error {
    invalid("the connection string is neither a postgres:// URL nor a list of key=value").help(
        "write postgres://USER@HOST:PORT/DATABASE, or host=HOST user=USER with '...' around a \
         value that has spaces",
    )
}

fn malformed_url(fault: &str) -> Error {
    invalid(format!("the connection URL has {fault}")).help(
        "inside a name or password, write @ as %40, / as %2F, ? as %3F, & as %26 and % as %25",
    )
}
