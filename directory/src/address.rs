//! The URL of a server.

use std::net::IpAddr;

use regrant_core::backend::{Fields, Key, Problem};
use url::Url;

/// The URL under `key`, which has one of `schemes`, a host, and nothing that could be a secret.
///
/// No message quotes the URL, since a wrong one may hold a password.
pub(crate) fn read(
    fields: &mut Fields<'_>,
    key: Key,
    schemes: [&str; 2],
    example: &str,
) -> Option<Url> {
    let text = fields.text(key)?;
    let fault = match Url::parse(text.value) {
        Err(error) => format!("is not a URL: {error}"),
        Ok(url) if !schemes.contains(&url.scheme()) => {
            format!("must start with {}:// or {}://", schemes[0], schemes[1])
        }
        Ok(url) if host(&url).is_empty() => "names no host".to_owned(),
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            "must not hold a login or a password".to_owned()
        }
        Ok(url) if url.query().is_some() || url.fragment().is_some() => {
            "must not have a `?` or a `#`".to_owned()
        }
        Ok(url) => return Some(url),
    };
    let problem = Problem::new(text.span.start_only(), format!("`{key}` {fault}"));
    let help = format!("write it like {example}");
    fields.problems().error(problem.help(help));
    None
}

/// The host, without the brackets of an IPv6 address.
pub(crate) fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

/// Whether what is sent to `url` stays on this machine.
pub(crate) fn is_loopback(url: &Url) -> bool {
    match host(url).parse::<IpAddr>() {
        Ok(address) => address.is_loopback(),
        Err(_) => host(url).eq_ignore_ascii_case("localhost"),
    }
}

/// The URL as messages and identities show it.
pub(crate) fn shown(url: &Url) -> &str {
    url.as_str().trim_end_matches('/')
}
