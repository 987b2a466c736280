//! Mending what email builders do to a template when they export it as HTML.

use minijinja::Environment;

/// Neither step changes a template that was written for this engine.
pub(super) fn mended(html: &str) -> String {
    let html = without_comments_in_css(html);
    let compiles = Environment::new().template_from_str(&html).is_ok();
    if compiles { html } else { with_tags_unescaped(&html) }
}

/// Minified CSS has `{#` before an id selector, which would begin a comment.
fn without_comments_in_css(html: &str) -> String {
    let (lower, mut mended, mut done) = (html.to_ascii_lowercase(), String::new(), 0);
    while let Some(start) = lower[done..].find("<style").map(|at| done + at) {
        let end = lower[start..].find("</style").map_or(html.len(), |at| start + at);
        let css = &html[start..end];
        let (comments, rest) = css.split_at(css.rfind("#}").unwrap_or(0));
        mended.extend([&html[done..start], comments, &rest.replace("{#", "{ #")]);
        done = end;
    }
    mended + &html[done..]
}

/// React escapes the quotes and the comparisons inside a tag, as in any other text.
fn with_tags_unescaped(mut html: &str) -> String {
    let mut mended = String::new();
    while let Some(start) = html.find('{') {
        let length = [("{{", "}}"), ("{%", "%}")]
            .into_iter()
            .find(|(opening, _)| html[start..].starts_with(opening))
            .map_or(1, |(_, closing)| html[start..].find(closing).unwrap_or(html.len() - start));
        let (tag, rest) = html[start..].split_at(length);
        mended.extend([&html[..start], &*htmlize::unescape_attribute(tag)]);
        html = rest;
    }
    mended + html
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLES: [(&str, &str); 6] = [
        ("{{ name or &quot;you&quot; }} &amp; co", "{{ name or \"you\" }} &amp; co"),
        (
            "{% if n &gt; 1 and a == &#x27;b&#x27; %}&lt;{% endif %}",
            "{% if n > 1 and a == 'b' %}&lt;{% endif %}",
        ),
        ("{{ \"&nbsp;\" | safe }}", "{{ \"&nbsp;\" | safe }}"),
        (
            "<STYLE>@media print{#a{top:0}}</STYLE>{# b #}",
            "<STYLE>@media print{ #a{top:0}}</STYLE>{# b #}",
        ),
        ("<style>{# why #}a{#b{}}</style>", "<style>{# why #}a{ #b{}}</style>"),
        ("{# <style> #}{{ link }}", "{# <style> #}{{ link }}"),
    ];

    #[test]
    fn what_a_builder_has_spoilt_is_mended_and_nothing_else() {
        for (exported, template) in SAMPLES {
            assert_eq!(mended(exported), template);
        }
    }

    #[test]
    fn fuzz_exported_templates() {
        counterfoil_fuzz::text(&SAMPLES.map(|(exported, _)| exported), |html| {
            let mended = mended(html);
            assert!(mended == html || html.contains('&') || html.contains("{#"));
        });
    }
}
