//! A controller's network address.

use std::net::IpAddr;

use tokio_tungstenite::tungstenite::http::Uri;

/// `host[:port][/prefix]`
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    /// The host as a URL has it, so that an IPv6 address is in brackets.
    pub(super) host: String,
    pub(super) port: Option<u16>,
    /// The path in front of `/api`, for a server behind a reverse proxy.
    pub(super) prefix: String,
}

impl Address {
    /// The error does not repeat the text, which may wrongly hold a password.
    pub fn parse(text: &str) -> Result<Self, String> {
        const RULE: &str = "an address is `host:port`, such as 10.0.0.5:17070 or [fd00::5]:17070";
        Self::try_parse(text.trim()).ok_or(RULE.to_owned())
    }

    fn try_parse(text: &str) -> Option<Self> {
        let bare = text
            .strip_prefix("wss://")
            .or(text.strip_prefix("https://"))
            .unwrap_or(text);
        let uri: Uri = format!("wss://{bare}").parse().ok()?;
        if bare.contains("://") || uri.query().is_some() {
            return None;
        }
        let authority = uri.authority()?;
        let host = uri.host()?;
        // The parser lets a login, a list of addresses and a port that is no number through.
        let has_bad_port = authority.port().is_none() && authority != host;
        if host.is_empty() || has_bad_port || authority.as_str().contains(['@', ',']) {
            return None;
        }
        let prefix = uri.path().trim_end_matches('/').trim_end_matches("/api");
        Some(Self {
            host: host.to_owned(),
            port: authority.port_u16(),
            prefix: prefix.to_owned(),
        })
    }

    /// The host as a socket and a certificate have it.
    pub(super) fn unbracketed_host(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }

    /// Whether it is on this machine.
    pub(super) fn is_loopback(&self) -> bool {
        let host = self.unbracketed_host();
        host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_take_their_usual_forms() {
        let parts = |text| {
            Address::parse(text).map(|address| {
                (
                    address.unbracketed_host().to_owned(),
                    address.port,
                    address.prefix,
                )
            })
        };
        assert_eq!(
            parts(" 10.0.0.5:17070 "),
            Ok(("10.0.0.5".into(), Some(17070), String::new()))
        );
        assert_eq!(
            parts("[fd00::5]:443/jimm/"),
            Ok(("fd00::5".into(), Some(443), "/jimm".into()))
        );
        assert_eq!(
            parts("wss://jaas.example.com/api"),
            Ok(("jaas.example.com".into(), None, String::new()))
        );
        for bad in [
            "",
            ":1",
            "host:port",
            "host:99999",
            "ws://host:1",
            "admin:s3cret@host:1",
            "a:1,b:2",
            "a b",
            "fd00::5",
        ] {
            assert!(parts(bad).is_err(), "{bad}");
        }
    }
}
