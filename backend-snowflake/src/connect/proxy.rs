//! The proxy that a connection names. Without one, the driver follows `HTTPS_PROXY` and the like.

use regrant_core::{Environment, Result};
use snowflake_connector_rs::ProxyConfig;
use url::Url;

use super::address::{in_the_clear, is_loopback};
use super::settings::{Settings, invalid};

/// The connection's proxy for requests to `server`, if it has one.
pub(super) fn proxy_for(server: &Url, settings: &Settings<'_>) -> Result<Option<ProxyConfig>> {
    let host = server.host_str().unwrap_or_default();
    if is_listed(host, settings.get("no_proxy").unwrap_or_default()) {
        // The driver has no way to turn off the proxy of the environment.
        if server.scheme() == "https" && has_proxy_for(host, settings.environment) {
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

fn has_proxy_for(host: &str, environment: &Environment) -> bool {
    let proxies = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];
    let exempt = environment.get("NO_PROXY").or(environment.get("no_proxy"));
    proxies.iter().any(|name| environment.get(name).is_some())
        && !is_listed(host, exempt.unwrap_or_default())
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
