//! The account's name at login, and the address of its server.
//!
//! Both come from `account`. For `xy12345.us-east-2.aws`, the name is `xy12345` and the host is
//! `xy12345.us-east-2.aws.snowflakecomputing.com`.

use regrant_core::{Error, Result};
use url::{Host, Url};

use super::settings::{Settings, invalid};

/// Snowflake's first region, which is left out of a host's name.
const DEFAULT_REGION: &str = "us-west-2";

/// Where to log in.
pub(super) struct Address {
    /// The account as the user knows it, with its region if it has one.
    pub account: String,
    pub url: Url,
}

impl Address {
    pub fn of(settings: &Settings<'_>) -> Result<Self> {
        let mut account = stated_account(settings)?;
        if let Some(region) = settings.get("region")
            && !settings.has("url")
            && !settings.has("host")
        {
            account = in_region(&account, region.trim())?;
        }
        let url = Url::parse(&url_text(settings, &account)).map_err(not_a_url)?;
        if url.scheme() == "http" && !is_loopback(&url) {
            return Err(in_the_clear());
        }
        Ok(Self { account, url })
    }

    /// What a login sends as `ACCOUNT_NAME`.
    pub fn account_name(&self) -> &str {
        let Some((name, place)) = self.account.split_once('.') else {
            return &self.account;
        };
        // In a global address, the name is followed by the ID of a replication group.
        if place.split('.').next() == Some("global")
            && let Some((bare, _)) = name.rsplit_once('-')
        {
            return bare;
        }
        name
    }
}

fn stated_account(settings: &Settings<'_>) -> Result<String> {
    let stated = if let Some(account) = settings.get("account") {
        account.to_owned()
    } else if let Some(name) = settings.get("account_name") {
        match settings.get("organization_name") {
            Some(organization) => format!("{organization}-{name}"),
            None => name.to_owned(),
        }
    } else {
        return Err(invalid("the Snowflake connection has no `account`")
            .help("give it as `myorg-myaccount`"));
    };
    // People paste the address from their browser.
    let account = stated
        .trim()
        .trim_start_matches("https://")
        .trim_end_matches('/')
        .trim_end_matches(".snowflakecomputing.com")
        .trim_end_matches(".snowflakecomputing.cn");
    if !can_be_in_a_host(account) {
        return Err(invalid("`account` is not a Snowflake account identifier")
            .help("write it as `myorg-myaccount`"));
    }
    Ok(account.to_owned())
}

fn in_region(account: &str, region: &str) -> Result<String> {
    // `AWS_US_EAST_2` is what CURRENT_REGION() says, and no host is called that.
    if !can_be_in_a_host(region) || region.contains('_') {
        return Err(invalid("`region` is not a region as a host's name has it")
            .help("write it as `eu-west-1` or `us-east-2.aws`"));
    }
    let region = region.to_ascii_lowercase();
    let Some((_, place)) = account.split_once('.') else {
        if region == DEFAULT_REGION {
            return Ok(account.to_owned());
        }
        return Ok(format!("{account}.{region}"));
    };
    let place = place.to_ascii_lowercase();
    if let Some(rest) = region.strip_prefix(&format!("{place}.")) {
        return Ok(format!("{account}.{rest}"));
    }
    if place == region || place.starts_with(&format!("{region}.")) {
        return Ok(account.to_owned());
    }
    // One locator can belong to different accounts in different regions, so neither may win.
    let message = format!("the account `{account}` is not in the `region` {region}");
    Err(invalid(message).help("give the region in one of them only"))
}

fn url_text(settings: &Settings<'_>, account: &str) -> String {
    if let Some(url) = settings.get("url") {
        return url.to_owned();
    }
    let host = match settings.get("host") {
        Some(host) => host.to_owned(),
        None => host_of(account),
    };
    let protocol = settings.get("protocol").unwrap_or("https");
    match settings.get("port") {
        Some(port) => format!("{protocol}://{host}:{port}"),
        None => format!("{protocol}://{host}"),
    }
}

fn host_of(account: &str) -> String {
    let region = account.split('.').nth(1).unwrap_or_default();
    if region.to_ascii_lowercase().starts_with("cn-") {
        format!("{account}.snowflakecomputing.cn")
    } else {
        format!("{account}.snowflakecomputing.com")
    }
}

fn can_be_in_a_host(text: &str) -> bool {
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || "-_".contains(character);
    text.split('.')
        .all(|label| !label.is_empty() && label.chars().all(is_allowed))
}

fn not_a_url(error: url::ParseError) -> Error {
    invalid(format!("Snowflake's address is not a URL: {error}"))
        .help("write it as `https://HOST`")
        .caused_by(error)
}

pub(super) fn in_the_clear() -> Error {
    invalid("plain HTTP would send the credential in the clear")
        .help("use `https://`; HTTP is for this machine only")
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use regrant_core::Environment;

    use super::*;

    /// The name and the URL, or the error. Nothing here connects.
    fn found(values: &[(&'static str, &str)]) -> String {
        match Address::of(&Settings::of(values, &Environment::default())) {
            Ok(address) => format!("{} {}", address.account_name(), address.url),
            Err(error) => error.headline().to_owned(),
        }
    }

    #[test]
    fn the_region_goes_in_the_host_and_not_in_the_name() {
        // An account and a region, and then the name and the host with `~` for Snowflake's domain.
        let cases = "
            myorg-prod                  -                myorg-prod  myorg-prod~com
            myorg-prod.privatelink      -                myorg-prod  myorg-prod.privatelink~com
            xy1.us-east-2.aws           -                xy1         xy1.us-east-2.aws~com
            xy1                         us-east-2.aws    xy1         xy1.us-east-2.aws~com
            xy1.us-east-2.aws           US-EAST-2        xy1         xy1.us-east-2.aws~com
            xy1.us-east-2               us-east-2.aws    xy1         xy1.us-east-2.aws~com
            xy1                         us-west-2        xy1         xy1~com
            xy1.us-west-2.privatelink   us-west-2        xy1         xy1.us-west-2.privatelink~com
            xy1                         cn-north-1.aws   xy1         xy1.cn-north-1.aws~cn
            XY1.CN-NORTH-1.aws          -                XY1         xy1.cn-north-1.aws~cn
            https://xy1.cn-north-1~cn/  -                xy1         xy1.cn-north-1~cn
            cn-org-prod                 -                cn-org-prod cn-org-prod~com
            my-name-a1b2.global         -                my-name     my-name-a1b2.global~com";
        for line in cases.trim().replace('~', ".snowflakecomputing.").lines() {
            let words: Vec<&str> = line.split_whitespace().collect();
            let mut values = vec![("account", words[0])];
            if words[1] != "-" {
                values.push(("region", words[1]));
            }
            let expected = format!("{} https://{}/", words[2], words[3]);
            assert_eq!(found(&values), expected);
        }
    }

    #[test]
    fn a_stated_host_or_port_is_used() {
        let account = ("account", "xy1");
        assert_eq!(
            found(&[account, ("region", "eu-west-1"), ("host", "db.example")]),
            "xy1 https://db.example/"
        );
        assert_eq!(
            found(&[account, ("port", "8443")]),
            "xy1 https://xy1.snowflakecomputing.com:8443/"
        );
        assert!(found(&[account, ("protocol", "http")]).contains("in the clear"));
    }

    #[test]
    fn what_could_lead_to_another_host_is_refused() {
        for (account, region, says) in [
            ("xy1.eu-west-1", "us-east-1", "is not in the `region`"),
            ("xy1.eu-west-1", "eu-west", "is not in the `region`"),
            ("xy1", "example.com/", "is not a region"),
            ("xy1", "AWS_US_EAST_1", "is not a region"),
            ("example.com#", "eu-west-1", "not a Snowflake account"),
            (".eu-west-1", "eu-west-1", "not a Snowflake account"),
        ] {
            let error = found(&[("account", account), ("region", region)]);
            assert!(error.contains(says), "{error}");
        }
    }
}
