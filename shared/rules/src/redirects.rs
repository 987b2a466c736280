//! The application's own URLs: which are allowed, and how a parameter is added to one.

use percent_encoding::{CONTROLS, percent_decode_str, utf8_percent_encode};
use url::Url;

use crate::wildcards;

const LONGEST: usize = 2048;
/// Some libraries put a signed token and a return address in their links.
const LONGEST_EXTERNAL: usize = 8192;
pub const PLACEHOLDER: &str = "{token}";
const STAND_IN: &str = "cfxx0stand0in0token";

#[derive(Clone, Debug, Default)]
pub struct AllowedRedirects(pub Vec<Url>);

impl AllowedRedirects {
    pub fn entry(text: &str) -> Result<Url, String> {
        let url = parse(text)?;
        if url.query().is_some() || url.fragment().is_some() {
            return Err(
                "must have no query or fragment; an entry covers every path below its own".into()
            );
        } else if matches!(url.scheme(), "javascript" | "vbscript" | "data" | "blob" | "file") {
            return Err("must lead to a site or an app".into());
        }
        wildcards::check(&url)?;
        Ok(url)
    }

    /// A URL to send the browser to afterwards, which may have an app's own scheme.
    pub fn check_redirect(&self, text: &str) -> Result<(), &'static str> {
        self.check(text, None).map(drop)
    }

    /// A URL to put in an email. It is checked as it will be mailed, with the placeholder filled.
    pub fn check_link(&self, text: &str) -> Result<(), &'static str> {
        let checked = self.check(
            &text.replace(PLACEHOLDER, STAND_IN),
            text.contains(PLACEHOLDER).then_some(STAND_IN),
        );
        let cause = match checked {
            Ok(url) if text.contains(PLACEHOLDER) && !url.as_str().contains(STAND_IN) => {
                "must not lose its {token} to a dot segment"
            }
            Ok(url) if url.authority().contains(STAND_IN) => {
                "must not have its {token} in the host, where DNS would show it"
            }
            Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(()),
            Ok(_) => "must be an http or https URL",
            Err(cause) => cause,
        };
        Err(cause)
    }

    /// Another system's link, with a token of its own or not.
    pub fn check_external(&self, text: &str) -> Result<(), &'static str> {
        if text.len() > LONGEST_EXTERNAL {
            return Err("is longer than 8,192 bytes");
        }
        self.cover(parse(text)?).map(drop)
    }

    fn check(&self, text: &str, our_token: Option<&str>) -> Result<Url, &'static str> {
        if text.len() > LONGEST {
            return Err("is longer than 2,048 characters");
        }
        let url = parse(text)?;
        if url.query_pairs().any(|(name, value)| name == "token" && Some(&*value) != our_token) {
            return Err("must not have a `token` parameter of its own");
        }
        self.cover(url)
    }

    fn cover(&self, url: Url) -> Result<Url, &'static str> {
        let covers = |entry: &Url| {
            let below = url.path().strip_prefix(entry.path().trim_end_matches('/'));
            let [pattern, host] = [entry, &url].map(|it| it.host_str().unwrap_or_default());
            wildcards::matches(pattern, host)
                && entry.port() == url.port()
                && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        if self.0.iter().any(|entry| covers(entry) && entry.scheme() == url.scheme()) {
            Ok(url)
        } else if self.0.iter().any(covers) {
            Err(
                "differs from an entry of ALLOWED_REDIRECTS only in its scheme, as when an application does not know that it is behind a TLS proxy",
            )
        } else {
            Err("matches no entry of ALLOWED_REDIRECTS")
        }
    }
}

/// Refuses whatever two URL parsers might read differently.
fn parse(text: &str) -> Result<Url, &'static str> {
    if text.contains(|character: char| {
        character == '\\' || character.is_control() || character.is_whitespace()
    }) {
        return Err("must hold no backslash, space or control character");
    }
    // As written, since parsing drops the segment before a `..`, and adds missing slashes.
    let after_scheme = text.split_once(':').map_or("", |(_, rest)| rest);
    let before_query = after_scheme.split(['?', '#']).next().unwrap_or_default();
    let mut segments = before_query.trim_start_matches('/').split('/').peekable();
    let url = Url::parse(text)
        .ok()
        .filter(|url| {
            !url.cannot_be_a_base() && (after_scheme.starts_with("//") || !url.has_host())
        })
        .ok_or("is not an absolute URL")?;
    if url.has_host() && segments.peek().is_some_and(|authority| authority.contains('@')) {
        return Err("must hold no user name or password");
    }
    // Some servers decode a path before they split it, or drop what follows a semicolon.
    let hides_a_step = |segment| {
        let decoded = percent_decode_str(segment).decode_utf8_lossy();
        decoded.contains(['/', '\\']) || decoded.starts_with("..;")
    };
    if segments.any(hides_a_step) {
        return Err("must hold no encoded slash or disguised dot segment in its path");
    }
    Ok(url)
}

/// Adds a parameter to a checked URL. Its own query and fragment stay as they were written,
/// apart from non-ASCII characters, which a header cannot carry.
pub fn with_parameter(checked: &str, name: &str, value: &str) -> String {
    let (base, query, fragment) = split(checked);
    let separator = match query.as_str() {
        "" => "?",
        _ if query.ends_with(['?', '&']) => "",
        _ => "&",
    };
    format!("{base}{query}{separator}{name}={value}{fragment}")
}

/// The link to mail: the token takes the placeholder's place, or else joins the query.
pub fn with_token(checked: &str, token: &str) -> String {
    if !checked.contains(PLACEHOLDER) {
        return with_parameter(checked, "token", token);
    }
    in_ascii(&checked.replace(PLACEHOLDER, token))
}

/// Byte for byte wherever a header can carry that, since the link may be signed.
pub fn as_location(checked: String) -> String {
    if checked.is_ascii() { checked } else { in_ascii(&checked) }
}

pub fn in_ascii(checked: &str) -> String {
    let (base, query, fragment) = split(checked);
    format!("{base}{query}{fragment}")
}

/// The part before the query in the form that was checked, then the query and the fragment.
fn split(checked: &str) -> (String, String, String) {
    let (rest, fragment) = checked.split_at(checked.find('#').unwrap_or(checked.len()));
    let (base, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
    let ascii = |text| utf8_percent_encode(text, CONTROLS).to_string();
    (Url::parse(base).map_or_else(|_| ascii(base), String::from), ascii(query), ascii(fragment))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed() -> AllowedRedirects {
        AllowedRedirects(
            ["https://app.example.com/auth", "acme://open"]
                .map(|entry| AllowedRedirects::entry(entry).unwrap())
                .into(),
        )
    }

    #[test]
    fn only_urls_under_an_entry_pass() {
        for url in [
            "https://app.example.com/auth",
            "https://APP.example.com:443/auth/a/../b?x=@#y",
            "acme://open/done",
        ] {
            assert!(allowed().check_redirect(url).is_ok(), "{url}");
        }
        for url in [
            "https://app.example.com.evil.test/auth",
            "https://app.example.com@evil.test/auth",
            "https://@app.example.com/auth",
            "https://app.example.com:8443/auth",
            "http://app.example.com/auth",
            "https://app.example.com/authors",
            "https://app.example.com/auth/../admin",
            "https://app.example.com/auth/%2e%2E/admin",
            "https://app.example.com/auth/..%2fadmin",
            "https://app.example.com/auth/..;/admin",
            "https://app.example.com/auth/%2F/..",
            "https:app.example.com/auth",
            "https://app.example.com/auth\\..",
            "https://app.example.com/auth?%74oken=1",
            "https://app.example.com/auth/\n",
            "//app.example.com/auth",
            "javascript:alert(1)",
            "https://evilapp.example.com/auth",
            "https://sub.app.example.com/auth",
            "https://\u{430}pp.example.com/auth",
            "https://user:secret@app.example.com/auth",
            "https://app.example.com/",
            "/auth",
            "acme://elsewhere",
        ] {
            assert!(allowed().check_redirect(url).is_err(), "{url}");
        }
    }

    #[test]
    fn a_link_may_place_the_token_anywhere_below_the_entry() {
        for url in
            ["https://app.example.com/auth/{token}", "https://app.example.com/auth?token={token}"]
        {
            assert!(allowed().check_link(url).is_ok(), "{url}");
        }
        for url in [
            "https://{token}.example.com/auth",
            "https://app.example.com/auth/{token}/..",
            "https://app.example.com/auth?token=1#{token}",
            "acme://open",
        ] {
            assert!(allowed().check_link(url).is_err(), "{url}");
        }
    }

    #[test]
    fn an_external_link_may_be_long_or_hold_any_letter() {
        let link = |rest: &str| format!("https://app.example.com/auth/{rest}");
        let longest = link(&"a".repeat(8192 - link("").len()));
        assert_eq!(allowed().check_external(&longest), Ok(()));
        assert!(allowed().check_external(&format!("{longest}a")).is_err());
        assert_eq!(allowed().check_external(&link("réinitialiser")), Ok(()));
        assert_eq!(as_location(link("ré?k=é%20")), link("r%C3%A9?k=%C3%A9%20"));
        assert_eq!(as_location(link("a/./b")), link("a/./b"));
    }

    #[test]
    fn a_url_that_differs_only_in_its_scheme_is_told_so() {
        let names_the_scheme =
            |url| allowed().check_external(url).unwrap_err().contains("only in its scheme");
        assert!(names_the_scheme("http://app.example.com/auth/reset"));
        assert!(!names_the_scheme("http://app.example.com/other"));
    }

    #[test]
    fn the_query_and_fragment_survive() {
        assert_eq!(
            with_token("https://a.test/x?b=%20'+&c#/d?e", "T"),
            "https://a.test/x?b=%20'+&c&token=T#/d?e"
        );
        assert_eq!(with_token("https://A.test:443/x/../{token}/y", "T"), "https://a.test/T/y");
        assert_eq!(with_token("https://a.test/?t={token}&a", "T"), "https://a.test/?t=T&a");
        assert_eq!(with_token("https://a.test/#/reset/{token}", "T"), "https://a.test/#/reset/T");
        assert_eq!(with_parameter("acme://open#é", "id", "1"), "acme://open?id=1#%C3%A9");
    }

    #[test]
    fn fuzz_redirects() {
        let samples = [
            "https://app.example.com/auth/a/../b?x=%40#y",
            "https://app.example.com:443/auth/{token}?next=/",
            "acme://open/done#{token}",
        ];
        let allowed = allowed();
        let stays_inside = |followed: String| {
            assert!(followed.bytes().all(|byte| byte.is_ascii_graphic()));
            assert!(allowed.cover(Url::parse(&followed).unwrap()).is_ok(), "{followed}");
        };
        counterfoil_fuzz::text(&samples, |text| {
            if allowed.check_redirect(text).is_ok() {
                stays_inside(with_parameter(text, "receipt_id", "1"));
            }
            if allowed.check_link(text).is_ok() {
                assert!(with_token(text, "cfev0a").contains("cfev0a"));
                stays_inside(with_token(text, "cfev0a"));
            }
            if allowed.check_external(text).is_ok() {
                stays_inside(as_location(text.to_owned()));
            }
        });
    }
}
