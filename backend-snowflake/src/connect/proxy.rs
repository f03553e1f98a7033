//! The proxy that a connection names. Without one, the driver follows `HTTPS_PROXY` and the like.
//!
//! It takes those from the process. So in a sealed environment, it is always told which way to go.

use percent_encoding::percent_decode_str;
use regrant_core::{Environment, Result};
use snowflake_connector_rs::ProxyConfig;
use url::Url;

use super::address::{in_the_clear, is_loopback};
use super::settings::{Settings, invalid};

const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];

/// The driver has no switch for "no proxy", but any proxy that it is given turns the process's off.
/// This one is a URL, so the driver takes it. Braces make it no URI, so the HTTP client then drops
/// it and connects directly. If a later client kept it, logins would fail: no host has this name.
const DIRECT: &str = "http://{direct}.invalid";

/// The proxy to give the driver for requests to `server`, if any.
pub(super) fn proxy_for(server: &Url, settings: &Settings<'_>) -> Result<Option<ProxyConfig>> {
    let stated = stated_proxy(server, settings)?;
    if stated.is_some() || !settings.environment.is_sealed() {
        return Ok(stated);
    }
    let host = server.host_str().unwrap_or_default();
    let text = match environment_proxy(host, settings.environment) {
        Some(text) if server.scheme() == "https" => text,
        _ => DIRECT,
    };
    parse_proxy(text).map(Some)
}

/// Reads a proxy as a variable gives it. That may hold a password, so no error quotes it.
fn parse_proxy(text: &str) -> Result<ProxyConfig> {
    let malformed = || invalid("HTTPS_PROXY or ALL_PROXY is not the URL of an HTTP proxy");
    let scheme = if text.contains("://") { "" } else { "http://" };
    let mut url = Url::parse(&format!("{scheme}{}", text.trim())).map_err(|_| malformed())?;
    if url.username().is_empty() && url.password().is_none() {
        return Ok(ProxyConfig::new(url));
    }
    // The driver takes the login apart from the URL.
    let decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let user = decode(url.username());
    let password = decode(url.password().unwrap_or_default());
    url.set_username("").map_err(|()| malformed())?;
    url.set_password(None).map_err(|()| malformed())?;
    Ok(ProxyConfig::new(url).with_basic_auth(user, password))
}

/// The connection's own proxy for requests to `server`, if it has one.
fn stated_proxy(server: &Url, settings: &Settings<'_>) -> Result<Option<ProxyConfig>> {
    let host = server.host_str().unwrap_or_default();
    if is_listed(host, settings.get("no_proxy").unwrap_or_default()) {
        // The driver has no way to turn off the proxy of the environment.
        if server.scheme() == "https" && environment_proxy(host, settings.environment).is_some() {
            let message = "the connection's `no_proxy` cannot turn off the environment's proxy";
            return Err(invalid(message).help(format!("add {host} to NO_PROXY")));
        }
        return Ok(None);
    }
    let Some(url) = proxy_url(settings)? else {
        return Ok(None);
    };
    if server.scheme() == "http" && !is_loopback(&url) {
        return Err(in_the_clear());
    }
    let proxy = ProxyConfig::new(url);
    if !settings.has("proxy_user") && !settings.has("proxy_password") {
        return Ok(Some(proxy));
    }
    let user = settings.get("proxy_user").unwrap_or_default();
    let password = settings.get("proxy_password").unwrap_or_default();
    Ok(Some(proxy.with_basic_auth(user, password)))
}

fn proxy_url(settings: &Settings<'_>) -> Result<Option<Url>> {
    let parts = ["proxy_host", "proxy_port", "proxy_user", "proxy_password"];
    if !parts.iter().any(|part| settings.has(part)) {
        return Ok(None);
    }
    let (Some(host), Some(port)) = (settings.get("proxy_host"), settings.get("proxy_port")) else {
        return Err(invalid("a proxy needs both `proxy_host` and `proxy_port`"));
    };
    // The Python connector lets a scheme stand before the host, and passes over it.
    let host = host
        .trim_start_matches("http://")
        .trim_start_matches("https://")
        .trim_end_matches('/');
    let protocol = settings.get("proxy_protocol").unwrap_or("http");
    match Url::parse(&format!("{protocol}://{host}:{port}")) {
        Ok(url) => Ok(Some(url)),
        Err(error) => Err(invalid(format!(
            "`proxy_host` and `proxy_port` do not make an address: {error}"
        ))),
    }
}

/// The proxy that the variables give for HTTPS to `host`.
fn environment_proxy<'a>(host: &str, environment: &'a Environment) -> Option<&'a str> {
    let exempt = environment.get("NO_PROXY").or(environment.get("no_proxy"));
    if is_listed(host, exempt.unwrap_or_default()) {
        return None;
    }
    PROXY_VARIABLES
        .iter()
        .find_map(|name| environment.get(name))
}

/// Whether a list such as `localhost,.example.com` has the host, or a domain that it lies in.
fn is_listed(host: &str, list: &str) -> bool {
    for entry in list.to_ascii_lowercase().split(',').map(str::trim) {
        let domain = entry.trim_start_matches(['*', '.']);
        if entry == "*" {
            return true;
        }
        if !domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}"))) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the connection's proxy is used, or the error. Nothing here connects.
    fn route(server: &str, no_proxy: &str, environment: &Environment) -> String {
        let values = [
            ("proxy_host", "proxy.example"),
            ("proxy_port", "3128"),
            ("no_proxy", no_proxy),
        ];
        let settings = Settings::of(&values, environment);
        match proxy_for(&Url::parse(server).unwrap(), &settings) {
            Ok(Some(_)) => "proxy".to_owned(),
            Ok(None) => "direct".to_owned(),
            Err(error) => error.headline().to_owned(),
        }
    }

    #[test]
    fn no_proxy_takes_hosts_and_domains() {
        let plain = Environment::default();
        let server = "https://dw.corp.example";
        for list in ["*", "a, DW.corp.example", ".corp.example", "*.example"] {
            assert_eq!(route(server, list, &plain), "direct", "{list}");
        }
        for list in ["", "orp.example", "dw.corp"] {
            assert_eq!(route(server, list, &plain), "proxy", "{list}");
        }

        let proxied = plain.with("HTTPS_PROXY", "http://other.example");
        assert!(route(server, "*", &proxied).contains("cannot turn off"));
        let exempt = proxied.with("NO_PROXY", "corp.example");
        assert_eq!(route(server, "*", &exempt), "direct");
    }

    #[test]
    fn plain_http_does_not_leave_the_machine_by_way_of_a_proxy() {
        let error = route("http://localhost", "", &Environment::default());
        assert!(error.contains("in the clear"), "{error}");
    }
}
