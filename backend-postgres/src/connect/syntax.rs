//! The two forms of a connection string. No error quotes the string: when it is malformed, any part may be a password.

use percent_encoding::percent_decode_str;
use regrant_core::{Error, Result};

use super::invalid;

pub(super) type Pairs = Vec<(String, String)>;

const SECRETS: [&str; 5] = [
    "password",
    "sslpassword",
    "oauth_client_secret",
    "scram_client_key",
    "scram_server_key",
];

/// Whether a connection string has a password in it. A malformed one does if it looks as though it might.
pub(crate) fn holds_password(text: &str) -> bool {
    match parse(text) {
        Ok(pairs) => pairs
            .iter()
            .any(|(key, value)| is_secret(key) && !value.is_empty()),
        Err(_) => {
            let before_host = text.rsplit_once('@').map_or("", |(before, _)| before);
            let credentials = before_host
                .split_once("://")
                .map_or(before_host, |(_, credentials)| credentials);
            credentials.contains(':')
                || SECRETS
                    .iter()
                    .any(|key| text.to_ascii_lowercase().contains(key))
        }
    }
}

pub(super) fn is_secret(key: &str) -> bool {
    SECRETS
        .iter()
        .any(|secret| secret.eq_ignore_ascii_case(key))
}

/// The parameters in the order they are written.
pub(super) fn parse(text: &str) -> Result<Pairs> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let pairs = match text
        .strip_prefix("postgresql://")
        .or(text.strip_prefix("postgres://"))
    {
        Some(rest) => url(rest)?,
        None => keywords(text)?,
    };
    if pairs.iter().any(|(_, value)| value.contains('\0')) {
        return Err(invalid(
            "the connection string holds a zero byte; remove it",
        ));
    }
    Ok(pairs)
}

fn keywords(mut text: &str) -> Result<Pairs> {
    let malformed = || {
        invalid("the connection string is neither a postgres:// URL nor a list of key=value")
            .help("write postgres://USER@HOST:PORT/DATABASE, or host=HOST user=USER with '...' around a value that has spaces")
    };
    let mut pairs = Pairs::new();
    loop {
        let (key, rest) = text.split_once('=').ok_or_else(malformed)?;
        let key = key.trim_ascii();
        if key.is_empty()
            || !key
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        {
            return Err(malformed());
        }
        let (value, rest) = keyword_value(rest.trim_ascii_start())?;
        pairs.push((key.to_owned(), value));
        text = rest.trim_ascii_start();
        if text.is_empty() {
            return Ok(pairs);
        }
    }
}

/// The value that `text` starts with, and what follows it.
fn keyword_value(text: &str) -> Result<(String, &str)> {
    let quoted = text.strip_prefix('\'');
    let mut letters = quoted.unwrap_or(text).chars();
    let mut value = String::new();
    loop {
        match letters.next() {
            Some('\\') => value.extend(letters.next()),
            Some('\'') if quoted.is_some() => break,
            Some(letter) if quoted.is_none() && letter.is_ascii_whitespace() => break,
            Some(letter) => value.push(letter),
            None if quoted.is_some() => {
                return Err(invalid("a quote in the connection string is never closed")
                    .help(r"write a quote inside a value as \'"));
            }
            None => break,
        }
    }
    Ok((value, letters.as_str()))
}

/// General URL parsers reject a list of hosts, and give `#` and `+` meanings that libpq does not.
fn url(text: &str) -> Result<Pairs> {
    let (credentials, text) = match text.split_once('@') {
        Some((before, after)) if is_credentials(before) => (before, after),
        _ => ("", text),
    };
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (location, query) = text.split_once('?').unwrap_or((text, ""));
    // What precedes such an `@` is nearly always the tail of a password, which must not be shown as a host's name.
    if location.contains('@') {
        return Err(malformed_url("an `@` in its host or database"));
    }
    let (authority, database) = location.split_once('/').unwrap_or((location, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = authority
        .split(',')
        .map(host_and_port)
        .collect::<Result<_>>()?;

    let mut pairs = Pairs::new();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    for (key, value) in [
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", database),
    ] {
        if !value.is_empty() {
            pairs.push((key.to_owned(), decode(value)?));
        }
    }
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (key, value) = parameter
            .split_once('=')
            .ok_or_else(|| malformed_url("a parameter with no `=`"))?;
        if key.contains('@') {
            return Err(malformed_url("an `@` in a parameter's name"));
        }
        // libpq takes JDBC's spelling too.
        let (key, value) = if (key, value) == ("ssl", "true") {
            ("sslmode", "require")
        } else {
            (key, value)
        };
        pairs.push((decode(key)?, decode(value)?));
    }
    Ok(pairs)
}

fn is_credentials(text: &str) -> bool {
    !text.contains('/')
        && !text
            .split_once(':')
            .map_or(text, |(user, _)| user)
            .contains('?')
}

fn host_and_port(text: &str) -> Result<(&str, &str)> {
    let Some(bracketed) = text.strip_prefix('[') else {
        return Ok(text.split_once(':').unwrap_or((text, "")));
    };
    let parts = bracketed
        .split_once("]:")
        .or(bracketed.strip_suffix(']').map(|host| (host, "")));
    parts.ok_or_else(|| {
        invalid("the connection URL has a malformed IPv6 address")
            .help("write it as in postgres://[::1]:5432/shop")
    })
}

fn decode(text: &str) -> Result<String> {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    let decoded = percent_decode_str(text)
        .decode_utf8()
        .ok()
        .filter(|_| text.split('%').skip(1).all(is_escape));
    decoded
        .map(String::from)
        .ok_or_else(|| malformed_url("a `%` that does not encode a character"))
}

fn malformed_url(fault: &str) -> Error {
    invalid(format!("the connection URL has {fault}")).help(
        "inside a name or password, write @ as %40, / as %2F, ? as %3F, & as %26 and % as %25",
    )
}
