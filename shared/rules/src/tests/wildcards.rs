use crate::redirects::AllowedRedirects;

fn allowing(entry: &str) -> Result<AllowedRedirects, String> {
    AllowedRedirects::entry(entry).map(|entry| AllowedRedirects(vec![entry]))
}

#[test]
fn a_wildcard_that_strangers_could_match_is_refused() {
    for parent in
        ["com", "co.uk", "vercel.app", "github.io", "compute.amazonaws.com", "CO.UK.", "test"]
    {
        let refusal = allowing(&format!("https://*.{parent}")).unwrap_err();
        assert!(refusal.contains("Public Suffix List"), "{parent}: {refusal}");
    }
    for entry in [
        "https://*",
        "https://a*.example.com",
        "https://*.*.example.com",
        "https://a.%2A.example.com",
        "https://example.com/*",
        "acme://*.example.com",
    ] {
        assert!(allowing(entry).unwrap_err().contains("only at the start"), "{entry}");
    }
    for parent in ["example.co.uk", "acme.vercel.app", "bücher.example", "localhost:3000"] {
        let allowed = allowing(&format!("http://*.{parent}/app")).unwrap();
        assert_eq!(allowed.check_redirect(&format!("http://A.{parent}/app/x")), Ok(()));
    }
}

#[test]
fn it_stands_for_one_label_and_never_for_the_token() {
    let allowed = allowing("https://*.example.com").unwrap();
    assert_eq!(allowed.check_link("https://a-1.example.com/{token}"), Ok(()));
    for label in ["", ".", "a.b.", "*.", "evil", "{token}.", "a{token}."] {
        assert!(allowed.check_link(&format!("https://{label}example.com/")).is_err(), "{label}");
    }
}
