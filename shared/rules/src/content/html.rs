//! Reading and rewriting an HTML body as a stream, so that no tree of it is ever built.

use std::borrow::Cow;
use std::mem::take;

use htmlize::{escape_attribute, escape_text, unescape, unescape_attribute};
use lol_html::html_content::{ContentType, Element};
use lol_html::{
    MemorySettings, Settings, doc_comments, doc_text, doctype, element, rewrite_str, text,
};

use super::links::Replacement;

/// For the stack of open elements, and for a tag that never ends.
const MOST_MEMORY: usize = 5 * 1024 * 1024;
const MOST_ATTRIBUTES: usize = 200;
/// No body holds a NUL, so it can mark what the markup means until the spaces have been collapsed.
const NEW_LINE: &str = "\0n";
const NEW_PARAGRAPH: &str = "\0p";
const TARGET: &str = "\0a";
const GO_ON: &str = "\0-";

pub(super) struct TooDeep;

fn rewrite(html: &str, settings: Settings) -> Result<String, TooDeep> {
    let memory = MemorySettings::new().with_max_allowed_memory_usage(MOST_MEMORY);
    rewrite_str(html, settings.with_memory_settings(memory).with_strict(false)).map_err(|_| TooDeep)
}

/// As a browser reads it.
fn target_of(element: &Element) -> Option<String> {
    let target = unescape_attribute(element.get_attribute("href")?).replace(['\t', '\n'], "");
    Some(target.trim().to_owned())
}

pub(super) fn targets(html: &str) -> Result<Vec<String>, TooDeep> {
    let mut targets = Vec::new();
    let note = element!("a[href], area[href]", |element| {
        targets.extend(target_of(element));
        Ok(())
    });
    rewrite(html, Settings::new().append_element_content_handler(note))?;
    Ok(targets)
}

/// In attributes, in text, and within the comments that only Outlook reads. What does not hold the
/// link stays byte for byte.
pub(super) fn replace(html: &str, link: &Replacement) -> Result<String, TooDeep> {
    let in_comments = doc_comments!(|comment| {
        let text = comment.text();
        let replaced = replace_with(&text, link, Settings::new()).map_err(|TooDeep| "too deep")?;
        if replaced != text {
            comment.set_text(&replaced)?;
        }
        Ok(())
    });
    replace_with(html, link, Settings::new().append_document_content_handler(in_comments))
}

fn replace_with<'h>(
    html: &str,
    link: &'h Replacement,
    settings: Settings<'h, '_>,
) -> Result<String, TooDeep> {
    if !link.could_be_in(html) {
        return Ok(html.to_owned());
    }
    let in_attributes = element!("*", |element| {
        let replaced = element.attributes().iter().take(MOST_ATTRIBUTES).filter_map(|attribute| {
            let value = unescape_attribute(attribute.value());
            let new = if link.is(&value) { link.by.into() } else { link.within(&value) };
            (new != value).then(|| (attribute.name(), escape_attribute(new).into_owned()))
        });
        for (name, value) in replaced.collect::<Vec<_>>() {
            element.set_attribute(&name, &value)?;
        }
        Ok(())
    });
    let mut gathered = String::new();
    let in_text = doc_text!(move |chunk| {
        gathered.push_str(chunk.as_str());
        chunk.remove();
        if chunk.last_in_text_node() {
            let source = take(&mut gathered);
            let written = match link.within(&unescape(&source)) {
                Cow::Owned(replaced) => escape_text(replaced).into_owned(),
                Cow::Borrowed(_) => source.clone(),
            };
            chunk.replace(&written, ContentType::Html);
        }
        Ok(())
    });
    rewrite(
        html,
        settings
            .append_element_content_handler(in_attributes)
            .append_document_content_handler(in_text),
    )
}

/// What a reader sees, with each link's target after its words. No line is wrapped.
pub(super) fn as_text(html: &str) -> Result<String, TooDeep> {
    let settings = Settings::new()
        .append_element_content_handler(element!("*", |element| {
            mark(element);
            Ok(())
        }))
        .append_element_content_handler(text!("pre", |chunk| {
            chunk.set_str(chunk.as_str().replace('\n', NEW_LINE));
            Ok(())
        }))
        .append_document_content_handler(doc_comments!(|comment| {
            comment.remove();
            Ok(())
        }))
        .append_document_content_handler(doctype!(|doctype| {
            doctype.remove();
            Ok(())
        }));
    let marked = rewrite(html, settings)?;

    let mut text = String::new();
    for piece in format!("{GO_ON}{marked}").split('\0').skip(1) {
        let (mark, words) = piece.split_at_checked(1).unwrap_or_default();
        let words = unescape(words);
        match mark {
            "a" if text.trim_end_matches(' ').ends_with(&*words) => {}
            "a" => push_words(&mut text, &format!(" ( {words} )")),
            _ => {
                let wanted = ["-", "n", "p"].iter().position(|it| *it == mark).unwrap_or(0);
                end_with_line_breaks(&mut text, wanted);
                push_words(&mut text, &words);
            }
        }
    }
    Ok(text.trim().to_owned() + "\n")
}

/// Takes the tags away, and leaves marks for what they meant.
fn mark(element: &mut Element) {
    let (name, style) = (element.tag_name(), element.get_attribute("style").unwrap_or_default());
    if matches!(&*name, "title" | "style" | "script" | "template")
        || style.replace(' ', "").to_ascii_lowercase().contains("display:none")
    {
        return element.remove();
    }
    let (before, after) = match &*name {
        "p" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "table" | "ul" | "ol" | "blockquote"
        | "pre" | "hr" => (NEW_PARAGRAPH.into(), NEW_PARAGRAPH.into()),
        "div" | "tr" | "br" | "dt" | "dd" => (NEW_LINE.into(), NEW_LINE.into()),
        "li" => (format!("{NEW_LINE}- "), NEW_LINE.into()),
        "td" | "th" => (" ".into(), " ".into()),
        "img" => (element.get_attribute("alt").unwrap_or_default(), String::new()),
        "a" => {
            let target = target_of(element).filter(|it| !it.is_empty() && !it.starts_with('#'));
            let target = target.map(|it| format!("{TARGET}{}{GO_ON}", escape_text(it)));
            (String::new(), target.unwrap_or_default())
        }
        _ => Default::default(),
    };
    element.before(&before, ContentType::Html);
    element.after(&after, ContentType::Html);
    element.remove_and_keep_content();
}

fn push_words(text: &mut String, words: &str) {
    for character in words.chars() {
        if !character.is_ascii_whitespace() {
            text.push(character);
        } else if !text.ends_with([' ', '\n']) {
            text.push(' ');
        }
    }
}

fn end_with_line_breaks(text: &mut String, wanted: usize) {
    if wanted > 0 {
        text.truncate(text.trim_end_matches(' ').len());
        let present = text.len() - text.trim_end_matches('\n').len();
        text.push_str(&"\n".repeat(wanted.saturating_sub(present)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINK: &str = "https://app.test/reset?a=1&b=x+(y)";
    const SPELT: [(&str, &str); 7] = [
        (r#"<a href="https://app.test/reset?a=1&amp;b=x+(y)">Go</a>"#, r#"<a href="*">Go</a>"#),
        ("<A HREF='https://APP.test/reset?a&#x3D;1&b=x&#43;%28y%29'>", r#"<A HREF="*">"#),
        ("<a href=\" https://app.test/re\nset?a=1&b=x+(y) \">", r#"<a href="*">"#),
        ("<p>1 &lt; https:&#x2F;&#x2F;app.test/reset?a=1&amp;b=x+(y).</p>", "<p>1 &lt; *.</p>"),
        (
            r#"<!--[if mso]><v:rect href="https://app.test/reset?a=1&amp;b=x+(y)"><![endif]-->"#,
            r#"<!--[if mso]><v:rect href="*"><![endif]-->"#,
        ),
        (
            "<style>a>b{}</style><P title='&eacute;'>&nbsp;https://app.test/reset?a=1&b=x+(y)z",
            "<style>a>b{}</style><P title='&eacute;'>&nbsp;https://app.test/reset?a=1&b=x+(y)z",
        ),
        ("<b>No link at all</b>", "<b>No link at all</b>"),
    ];

    #[test]
    fn a_link_is_replaced_however_html_spells_it() {
        for (html, replaced) in SPELT {
            assert_eq!(replace(html, &Replacement::new(LINK, "*")).ok().unwrap(), replaced);
        }
        assert_eq!(targets(SPELT[2].0).ok().unwrap(), [LINK]);
    }

    #[test]
    fn the_text_has_what_a_reader_sees_and_where_each_link_leads() {
        let html = r#"<!DOCTYPE html><html><head><title>T</title><style>p{}</style></head><body>
            <div style="display: none">Preview <b>text</b></div><!-- note -->
            <h1>Hello,   Zo&euml;</h1><p>Press <a href="https://a.test/?a=1&amp;b=2">this</a>,
            or copy<br><a href="https://a.test/">https://a.test/</a></p>
            <ul><li>One<li><img alt="Two"></ul><table><tr><td>a<td>b<tr><td>c</table><pre>x
            y</pre>"#;
        let text = "Hello, Zoë\n\nPress this ( https://a.test/?a=1&b=2 ), or copy\nhttps://a.test/\n\n\
            - One\n- Two\n\na b\nc\n\nx\ny\n";
        assert_eq!(as_text(html).ok().unwrap(), text);
    }

    #[test]
    fn endless_nesting_is_refused() {
        assert!(as_text(&"<b>".repeat(200_000)).is_err());
    }

    #[test]
    fn fuzz_html_bodies() {
        counterfoil_fuzz::text(&SPELT.map(|(html, _)| html), |html| {
            let html = html.replace(['\0', '\u{feff}'], "");
            assert!(!as_text(&html).ok().unwrap().contains('\0'));
            let absent = Replacement::new("https://b.test/", "*");
            assert_eq!(replace(&html, &absent).ok().unwrap(), html);
            replace(&html, &Replacement::new(LINK, "*")).ok();
        });
    }
}
