//! Suggests a correction only when one slip of the finger explains the domain. A wrong suggestion
//! is worse than none, since the application will show it.

/// Long enough that a name one edit away is unlikely to be somebody's real domain.
const PROVIDERS: &[&str] = &[
    "gmail.com",
    "googlemail.com",
    "hotmail.com",
    "hotmail.co.uk",
    "hotmail.fr",
    "outlook.com",
    "yahoo.com",
    "yahoo.co.uk",
    "yahoo.co.jp",
    "icloud.com",
    "protonmail.com",
    "comcast.net",
];

/// Real providers that are one edit from one of the above.
const LOOK_ALIKES: &[&str] =
    &["mail.com", "email.com", "ymail.com", "cloud.com", "hotmail.fi", "hotmail.gr", "yahoo.co.kr"];

const MISTYPED_COM: &[&str] = &["con", "cmo", "ocm", "vom", "xom", "comm", "coom", "cpm"];

pub fn correct(domain: &str) -> Option<String> {
    if PROVIDERS.contains(&domain) || LOOK_ALIKES.contains(&domain) {
        return None;
    }
    let (name, top) = domain.rsplit_once('.')?;
    let with_com = MISTYPED_COM.contains(&top).then(|| format!("{name}.com"));
    let candidate = with_com.as_deref().unwrap_or(domain);
    let mut of_like_length = PROVIDERS.iter().filter(|it| it.len().abs_diff(candidate.len()) <= 1);
    let provider = of_like_length.find(|provider| strsim::osa_distance(provider, candidate) <= 1);
    provider
        .filter(|_| !LOOK_ALIKES.contains(&candidate))
        .map(|&provider| provider.to_owned())
        .or(with_com)
}

#[cfg(test)]
mod tests {
    use super::correct;

    #[test]
    fn slips_are_corrected_and_real_domains_are_not() {
        for typo in ["gamil.com", "gmial.com", "gmai.com", "gmail.co", "gmail.con", "gamil.con"] {
            assert_eq!(correct(typo).as_deref(), Some("gmail.com"), "{typo}");
        }
        assert_eq!(correct("mail.con").as_deref(), Some("mail.com"));
        for real in [
            "gmail.com",
            "mail.com",
            "ymail.com",
            "gmx.com",
            "example.com",
            "hotmail.de",
            "yahoo.ca",
        ] {
            assert_eq!(correct(real), None, "{real}");
        }
    }
}
