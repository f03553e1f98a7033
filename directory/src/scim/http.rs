//! Setting up HTTP so that the token goes to the provider and nowhere else.

use regrant_core::{Options, Result};
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{NoProxy, Proxy, redirect};
use secrecy::{ExposeSecret, SecretString};

use super::settings::Settings;
use crate::errors::{connection_error, input_error};
use crate::{address, tls};

pub(super) fn client(
    settings: &Settings,
    options: &Options,
    token: &SecretString,
) -> Result<reqwest::Client> {
    let tls = match settings.url.scheme() {
        "https" => tls::client_config(settings.ca_cert_file.as_deref(), &options.environment)?,
        _ => tls::trusting_nobody()?,
    };
    let mut builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .default_headers(headers(settings, token)?)
        .user_agent(concat!("regrant/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .no_proxy();
    if let Some(proxy) = proxy(settings, options)? {
        builder = builder.proxy(proxy);
    }
    builder
        .build()
        .map_err(|error| connection_error(format!("cannot set up HTTP: {error}")))
}

fn headers(settings: &Settings, token: &SecretString) -> Result<HeaderMap> {
    let token = token.expose_secret();
    let mut authorization = match HeaderValue::from_str(&format!("Bearer {token}")) {
        Ok(value) if !token.is_empty() => value,
        _ => {
            let message = format!("{} does not hold a token", settings.token);
            return Err(input_error(message).help("it takes the token alone, on one line"));
        }
    };
    authorization.set_sensitive(true);
    let accepted = HeaderValue::from_static("application/scim+json, application/json");
    Ok(HeaderMap::from_iter([
        (AUTHORIZATION, authorization),
        (ACCEPT, accepted),
    ]))
}

/// The proxy comes from the run's variables, and not from the process's.
fn proxy(settings: &Settings, options: &Options) -> Result<Option<Proxy>> {
    let variable = |name: &str| {
        let environment = &options.environment;
        environment
            .get(name)
            .or(environment.get(&name.to_lowercase()))
    };
    let url = variable("HTTPS_PROXY");
    let Some(url) = url.filter(|_| !address::is_loopback(&settings.url)) else {
        return Ok(None);
    };
    // The URL may hold a password, so reqwest's error is not shown.
    let proxy = Proxy::https(url).map_err(|_| input_error("HTTPS_PROXY does not hold a URL"))?;
    Ok(Some(proxy.no_proxy(
        variable("NO_PROXY").and_then(NoProxy::from_string),
    )))
}
