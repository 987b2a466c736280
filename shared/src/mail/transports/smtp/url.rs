//! An SMTP URL and its options. No complaint quotes any part of it, which could be a password.

use std::net::{IpAddr, Ipv4Addr};

use lettre::transport::smtp::extension::ClientId;
use url::Url;

use super::oauth::OAuthClient;
use super::server::{SmtpServer, Tls};
use crate::mail::reports::Provider;
use crate::mail::transports::http::Account;
use crate::mail::transports::options::{UrlOptions, decoded, header, is_loopback, private_url};
use crate::mail::transports::tls::authorities;
use crate::mail::transports::{FORMS, ParsedEntry, SharedOptions};

const OPTIONS: [&str; 12] = [
    "name",
    "tls",
    "ca",
    "helo",
    "rate",
    "connections",
    "provider",
    "header",
    "api",
    "oauth_token_url",
    "oauth_client_id",
    "oauth_scope",
];
pub(crate) fn read(text: &str, shared: &SharedOptions) -> Option<Result<ParsedEntry, String>> {
    let url = Url::parse(text).ok().filter(|url| {
        matches!(url.scheme(), "smtp" | "smtps")
            && matches!(url.path(), "" | "/")
            && url.fragment().is_none()
    })?;
    Some(parse(&url, shared).map(|(server, options)| ParsedEntry {
        usual_name: server.host.clone(),
        config: Box::new(server),
        options,
    }))
}

fn parse(url: &Url, shared: &SharedOptions) -> Result<(SmtpServer, UrlOptions), String> {
    let host = url.host_str().filter(|host| !host.is_empty()).ok_or(FORMS)?;
    let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
    let options = UrlOptions::of(url, &OPTIONS)?;

    let is_required = options.one("tls", |value| match value {
        "required" | "off" => Ok(value == "required"),
        _ => Err("must be required or off".into()),
    })?;
    let (tls, usual_port) = match (url.scheme(), is_required) {
        ("smtps", Some(false)) => return Err("cannot be smtps:// with tls=off".into()),
        ("smtps", _) => (Tls::FromTheStart, 465),
        _ if is_required.unwrap_or(!is_loopback(&host)) => (Tls::Upgraded, 587),
        _ => (Tls::Off, 25),
    };
    let authorities = options.one("ca", authorities)?.unwrap_or_default();
    if tls == Tls::Off && !authorities.is_empty() {
        return Err("has `ca` but no TLS: add tls=required".into());
    }
    let (user, password) = (decoded(url.username()), decoded(url.password().unwrap_or_default()));
    let greeting = |value: &str| {
        helo(value).ok_or_else(|| "must be a full domain name or an IP address".to_owned())
    };
    let mut server = SmtpServer {
        port: url.port().unwrap_or(usual_port),
        tls,
        authorities,
        oauth: oauth(&options, !user.is_empty() && !password.is_empty())?,
        api: None,
        user,
        password: password.into(),
        helo: options.one("helo", greeting)?.unwrap_or_else(|| shared.helo.clone()),
        provider: options.one("provider", str::parse)?.or_else(|| Provider::of_host(&host)),
        headers: options.all("header", header)?,
        return_path: shared.return_path.clone(),
        host,
    };
    server.api = api(&server, options.one("api", private_url)?)?;
    Ok((server, options))
}

fn oauth(options: &UrlOptions, has_a_login: bool) -> Result<Option<OAuthClient>, String> {
    let text = |name| options.one(name, |value| Ok(value.to_owned()));
    match (options.one("oauth_token_url", private_url)?, text("oauth_client_id")?, text("oauth_scope")?) {
        (None, None, None) => Ok(None),
        (Some(token_url), Some(client_id), Some(scope)) if has_a_login => {
            Ok(Some(OAuthClient { token_url, client_id, scope }))
        }
        _ => Err("needs all of oauth_token_url, oauth_client_id and oauth_scope, with the mailbox as its user and the client secret as its password".into()),
    }
}

/// Three providers take the SMTP password as an API key. A relay's password is never sent to them.
fn api(server: &SmtpServer, given: Option<Url>) -> Result<Option<Account>, String> {
    let usual = match Provider::of_host(&server.host) {
        Some(Provider::Postmark) => Some("https://api.postmarkapp.com"),
        Some(Provider::Resend) => Some("https://api.resend.com"),
        Some(Provider::Sendgrid) if server.host.contains(".eu.") => {
            Some("https://api.eu.sendgrid.com")
        }
        Some(Provider::Sendgrid) => Some("https://api.sendgrid.com"),
        Some(Provider::Mailgun) | None => None,
    };
    let Some(url) = given.or_else(|| usual?.parse().ok()) else { return Ok(None) };
    let provider = server.provider.ok_or("has `api` but no `provider`")?;
    let (authorities, headers) = (server.authorities.clone(), server.headers.clone());
    Ok(Some(Account::at(&url, provider, Some(&server.password), authorities, headers)?))
}

/// The first of `hosts` that a server would accept in a greeting.
pub(crate) fn default_helo<'a>(hosts: impl IntoIterator<Item = &'a str>) -> ClientId {
    hosts.into_iter().find_map(helo).unwrap_or(ClientId::Ipv4(Ipv4Addr::LOCALHOST))
}

/// RFC 5321 allows a full domain name or an address literal, and Postfix can insist on it.
fn helo(text: &str) -> Option<ClientId> {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    match text.trim_matches(['[', ']']).trim_start_matches("IPv6:").parse() {
        Ok(IpAddr::V4(address)) => Some(ClientId::Ipv4(address)),
        Ok(IpAddr::V6(address)) => Some(ClientId::Ipv6(address)),
        Err(_) => (text.len() <= 253 && text.contains('.') && text.split('.').all(is_label))
            .then(|| ClientId::Domain(text.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use secrecy::ExposeSecret;

    use super::*;
    use crate::mail::transports::ses::{SesOptions, SesSuppression};

    fn server(text: &str) -> Result<SmtpServer, String> {
        let ses = SesOptions { configuration_set: None, suppression_list: SesSuppression::Off };
        let shared = SharedOptions { helo: default_helo([]), return_path: None, ses };
        read(text, &shared).ok_or(FORMS)??;
        parse(&text.parse().unwrap(), &shared).map(|(server, _)| server)
    }

    #[test]
    fn tls_is_required_by_default_unless_the_host_is_loopback() {
        for (text, expected) in [
            ("smtp://mail.test", (Tls::Upgraded, 587)),
            ("smtp://mail.test?tls=off", (Tls::Off, 25)),
            ("smtp://LOCALHOST:2525", (Tls::Off, 2525)),
            ("smtp://[::1]", (Tls::Off, 25)),
            ("smtp://127.0.0.1?tls=required", (Tls::Upgraded, 587)),
            ("smtps://mail.test", (Tls::FromTheStart, 465)),
        ] {
            assert_eq!(server(text).map(|it| (it.tls, it.port)).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn each_bad_option_is_named() {
        for (query, complaint) in [
            ("tls=maybe", "`tls` must be"),
            ("tls=off&tls=off", "twice"),
            ("ca=/no/such/file", "`ca` cannot be read"),
            ("ca=/dev/null", "PEM"),
            ("helo=bare", "full domain name"),
            ("helo=a.test%0D%0AQUIT", "full domain name"),
            ("provider=pigeon", "postmark"),
            ("header=Bcc:x@y.test", "recipient"),
            ("header=X-A:b%0D%0ABcc:x@y.test", "one line"),
            ("header=X-A", "Name:value"),
            ("oauth_scope=mail", "all of oauth_token_url"),
            ("oauth_token_url=http://login.test", "only for loopback"),
            ("api=https://api.test", "no `provider`"),
            ("timeout=5", "unknown option"),
        ] {
            let said = server(&format!("smtp://mail.test?{query}")).err().unwrap();
            assert!(said.contains(complaint), "{query}: {said}");
        }
    }

    #[test]
    fn the_password_goes_to_a_providers_api_only_if_it_is_that_providers() {
        let has_api = |rest| server(&format!("smtp://user:key@{rest}")).unwrap().api.is_some();
        assert!(has_api("smtp.postmarkapp.com") && has_api("smtp.sendgrid.net"));
        assert!(!has_api("relay.test?provider=postmark") && !has_api("smtp.mailgun.org"));
    }

    #[test]
    fn the_greeting_is_a_full_name_or_an_address_literal() {
        for (hosts, greeting) in [
            (["auth.acme.test", "acme.test"], "auth.acme.test"),
            (["localhost", "acme.test"], "acme.test"),
            (["192.0.2.1", "acme.test"], "[192.0.2.1]"),
            (["[2001:db8::1]", "acme.test"], "[IPv6:2001:db8::1]"),
            (["localhost", "intranet"], "[127.0.0.1]"),
        ] {
            assert_eq!(default_helo(hosts).to_string(), greeting);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn no_complaint_shows_a_password_that_was_not_encoded(
            before in "[?#/@:&=%a-z]{0,6}",
            after in "[?#/@:&=%a-z]{0,6}",
        ) {
            let text = format!("smtp://user:{before}SECRET{after}@mail.test");
            let said = server(&text).err().unwrap_or_default();
            prop_assert!(!said.to_uppercase().contains("SECRET"));
        }

        #[test]
        fn any_encoded_password_arrives_whole(password in "\\PC{0,20}") {
            let text = format!("smtp://user:{}@mail.test", utf8_percent_encode(&password, NON_ALPHANUMERIC));
            let login = server(&text).unwrap();
            prop_assert!((&*login.user, login.password.expose_secret()) == ("user", &*password));
        }
    }

    #[test]
    fn fuzz_transport_urls() {
        let samples = [
            "@mail.test:587?name=main&tls=required&rate=14/1s&connections=4",
            "@[::1]?helo=[192.0.2.1]&provider=postmark&header=X-Stream:a%20b",
        ];
        counterfoil_fuzz::text(&samples, |rest| {
            match server(&format!("smtp://user:HUNTER2{rest}")) {
                Ok(server) => assert!(!server.host.is_empty()),
                Err(cause) => assert!(!cause.to_uppercase().contains("HUNTER2"), "{cause}"),
            }
        });
    }
}
