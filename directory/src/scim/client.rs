//! One request to a provider, and waiting when the provider asks for that.

use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regrant_core::{Error, Options, Result};
use reqwest::StatusCode;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::http;
use super::resource::{Endpoint, Resource, attribute};
use super::settings::Settings;
use crate::address;
use crate::errors::{connection_error, in_time, input_error, quoted, wait_longer, without_secret};

/// Providers throttle a client that sends many more.
pub(super) const REQUESTS_IN_FLIGHT: usize = 8;

const LARGEST_ANSWER_MIB: usize = 64;
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A 503 that does not say when to come back is mostly an outage, which is not waited out.
const RETRIES_OF_AN_OUTAGE: u32 = 3;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub(super) struct Client<'a> {
    pub settings: &'a Settings,
    /// Set once the provider has refused a cursor, so that no other list asks for one.
    pub refuses_cursors: AtomicBool,
    options: &'a Options,
    http: reqwest::Client,
    token: SecretString,
}

pub(super) enum Answer {
    Json(Value),
    /// The provider has no such resource.
    NotFound(Error),
    /// It does not take this request, but may take one that is put another way.
    Unsupported(Error),
}

struct Response {
    status: StatusCode,
    retry_after: Option<Duration>,
    body: Vec<u8>,
}

/// A text as a part of a URL.
pub(super) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

impl<'a> Client<'a> {
    pub fn new(settings: &'a Settings, options: &'a Options) -> Result<Self> {
        let token = settings.token.read(&options.environment)?;
        let token = SecretString::from(token.expose_secret().trim());
        let http = http::client(settings, options, &token)?;
        Ok(Self {
            settings,
            refuses_cursors: AtomicBool::new(false),
            options,
            http,
            token,
        })
    }

    pub fn server(&self) -> &str {
        address::shown(&self.settings.url)
    }

    /// The user or group that has this id, unless there is none.
    pub async fn resource(&self, endpoint: Endpoint, id: &str) -> Result<Option<Resource>> {
        match self
            .get(&format!("{}/{}", endpoint.path(), encoded(id)))
            .await?
        {
            Answer::Json(json) => Ok(Some(self.resource_in(json, id)?)),
            Answer::NotFound(_) => Ok(None),
            Answer::Unsupported(error) => Err(error),
        }
    }

    /// Reads the answer to a request for `id`.
    pub fn resource_in(&self, json: Value, id: &str) -> Result<Resource> {
        let resource = Resource::new(json)?;
        if !resource.id.eq_ignore_ascii_case(id) {
            let (sent, asked) = (quoted(&resource.id), quoted(id));
            return Err(self.faulty(&format!("sent {sent} when asked for {asked}")));
        }
        Ok(resource)
    }

    /// The provider's answers make no sense.
    pub fn faulty(&self, what_it_did: &str) -> Error {
        connection_error(format!("{} {what_it_did}", self.server()))
            .help("try again, and check that `scim` is the URL of a SCIM 2.0 service")
    }

    /// `path` follows the service's URL. The timeout covers all the tries together.
    pub async fn get(&self, path: &str) -> Result<Answer> {
        let response = in_time(self.server(), self.options, self.get_patiently(path)).await?;
        let json = serde_json::from_slice::<Value>(&response.body);
        if response.status == StatusCode::OK {
            return match json {
                Ok(json) => Ok(Answer::Json(json)),
                Err(error) if error.is_eof() => Err(self.faulty("sent an answer that is cut off")),
                Err(_) => Err(self.faulty("sent something other than JSON, such as a web page")),
            };
        }
        let error = self.refusal(path, response.status, json.as_ref().ok());
        // A gateway that has lost its route answers 404 too, which says nothing about the resource.
        let is_from_provider = json.as_ref().is_ok_and(is_scim_error);
        match response.status.as_u16() {
            404 | 410 if is_from_provider => Ok(Answer::NotFound(error)),
            400 | 422 | 501 => Ok(Answer::Unsupported(error)),
            _ => Err(error),
        }
    }

    async fn get_patiently(&self, path: &str) -> Result<Response> {
        let started = Instant::now();
        let mut backoff = SHORTEST_WAIT;
        let mut retries = 0;
        loop {
            let response = self.get_once(path).await?;
            let should_retry = match response.status {
                StatusCode::TOO_MANY_REQUESTS => true,
                StatusCode::SERVICE_UNAVAILABLE => {
                    response.retry_after.is_some() || retries < RETRIES_OF_AN_OUTAGE
                }
                _ => false,
            };
            if !should_retry {
                return Ok(response);
            }
            let wait = response.retry_after.unwrap_or(backoff).max(SHORTEST_WAIT);
            if wait >= self.options.timeout.saturating_sub(started.elapsed()) {
                let message = format!(
                    "{} answered {}, and another {wait:?} of waiting would pass the timeout",
                    self.server(),
                    response.status
                );
                return Err(connection_error(message).help(wait_longer(self.options)));
            }
            tokio::time::sleep(wait).await;
            backoff = LONGEST_BACKOFF.min(backoff * 2);
            retries += 1;
        }
    }

    async fn get_once(&self, path: &str) -> Result<Response> {
        let request = self.http.get(format!("{}/{path}", self.server()));
        let mut response = request.send().await.map_err(|error| {
            connection_error(format!(
                "cannot reach {}: {}",
                self.server(),
                cause_of(&error)
            ))
            .help("check that the service is up, and the URL in `scim`")
            .help("if a private authority signed its certificate, set `ca_cert_file`")
        })?;
        let cut_off = |_| self.faulty("sent an answer that is cut off");
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(cut_off)? {
            body.extend_from_slice(&chunk);
            if body.len() > LARGEST_ANSWER_MIB << 20 {
                let fault = format!("sent more than the limit of {LARGEST_ANSWER_MIB} MiB");
                return Err(self.faulty(&fault));
            }
        }
        Ok(Response {
            status: response.status(),
            retry_after: retry_after(response.headers()),
            body,
        })
    }

    fn refusal(&self, path: &str, status: StatusCode, body: Option<&Value>) -> Error {
        let resource = path.split('?').next().unwrap_or_default();
        let mut message = format!("{}/{resource} answered {status}", self.server());
        if let Some(Value::String(detail)) = body.and_then(|body| attribute(body, "detail")) {
            message += &format!(": {}", without_secret(detail, Some(&self.token)));
        }
        match status.as_u16() {
            300..=399 => input_error(message)
                .help("a redirect could leak the token, so none is followed: correct `scim`"),
            401 | 403 => connection_error(message).help(format!(
                "check the token in {}, and that it may read users and groups",
                self.settings.token
            )),
            404 => input_error(message).help("`scim` is the part of the URL before /Users"),
            _ => connection_error(message).help("try again, or look in the provider's logs"),
        }
    }
}

fn is_scim_error(body: &Value) -> bool {
    ["schemas", "status", "detail"]
        .iter()
        .any(|name| attribute(body, name).is_some())
}

/// The header holds a number of seconds, or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = DateTimeParser::new().parse_timestamp(text).ok()?;
    Some(Duration::try_from(date.duration_since(Timestamp::now())).unwrap_or_default())
}

/// reqwest's own words are only "error sending request".
fn cause_of(error: &reqwest::Error) -> String {
    let mut cause: &dyn std::error::Error = error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    cause.to_string()
}
