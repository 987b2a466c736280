//! A message's tree of parts, as two bodies and some attachments.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use counterfoil_rules::content::{Attachment, GivenContent};
use encoding_rs::{Encoding, UTF_8};
use mailparse::{DispositionType, MailHeaderMap, ParsedMail};

const DEEPEST: usize = 10;
const MOST_HEADERS: usize = 300;
const LONGEST_HEADER: usize = 20 * 1024;
const SEALED: &str = "is signed or encrypted, which would not survive being sent anew";

#[derive(Default)]
struct Bodies {
    text: Option<String>,
    html: Option<String>,
}

pub fn gather(mail: &ParsedMail) -> Result<GivenContent, &'static str> {
    let mut attachments = Vec::new();
    let Bodies { mut text, html } = read(mail, "", 0, &mut attachments)?;
    if text.as_ref().is_some_and(|text| {
        ["SIGNED MESSAGE", "MESSAGE"]
            .iter()
            .any(|kind| text.trim_start().starts_with(&format!("-----BEGIN PGP {kind}")))
    }) {
        return Err(SEALED);
    }
    if html.is_none() {
        text.get_or_insert_default();
    }
    Ok(GivenContent { text, html, attachments: Some(attachments), ..GivenContent::default() })
}

/// `within` is the media type of the part's parent.
fn read(
    part: &ParsedMail,
    within: &str,
    depth: usize,
    attachments: &mut Vec<Attachment>,
) -> Result<Bodies, &'static str> {
    check_headers(part)?;
    let (kind, disposition) = (part.ctype.mimetype.as_str(), part.get_content_disposition());
    let filename = disposition.params.get("filename").or(part.ctype.params.get("name"));
    let is_a_body = disposition.disposition != DispositionType::Attachment
        && (filename.is_none() || within != "multipart/mixed");
    match kind {
        "multipart/signed" | "multipart/encrypted" => Err(SEALED),
        "application/pkcs7-mime" | "application/x-pkcs7-mime" => Err(SEALED),
        _ if kind.starts_with("multipart/") => read_multipart(part, depth, attachments),
        "text/plain" if is_a_body => Ok(Bodies { text: Some(plain_text(part)?), html: None }),
        "text/html" if is_a_body => Ok(Bodies { text: None, html: Some(text(part)?) }),
        // Calendars read an invitation from an attachment too.
        _ if within == "multipart/alternative" && kind != "text/calendar" => {
            Err("has an alternative that is neither text/plain nor text/html")
        }
        _ => {
            attachments.push(attachment(part, filename, within)?);
            Ok(Bodies::default())
        }
    }
}

fn read_multipart(
    parent: &ParsedMail,
    depth: usize,
    attachments: &mut Vec<Attachment>,
) -> Result<Bodies, &'static str> {
    if depth == DEEPEST {
        return Err("is nested too deeply");
    } else if parent.subparts.is_empty() {
        return Err("has a multipart in which its boundary never appears");
    }
    let (kind, mut all) = (parent.ctype.mimetype.as_str(), Bodies::default());
    for part in &parent.subparts {
        let Bodies { mut text, mut html } = read(part, kind, depth + 1, attachments)?;
        text.take_if(|it| it.trim().is_empty());
        html.take_if(|it| it.trim().is_empty());
        let (has, had) =
            ([text.is_some(), html.is_some()], [all.text.is_some(), all.html.is_some()]);
        let clashes = match kind {
            "multipart/alternative" => (has[0] && had[0]) || (has[1] && had[1]),
            _ => has.contains(&true) && had.contains(&true),
        };
        if clashes {
            return Err("has more than one body, and they are not alternatives");
        }
        all = Bodies { text: all.text.or(text), html: all.html.or(html) };
    }
    Ok(all)
}

/// `mailparse` takes any line for a header, and would so lose a text that no empty line precedes.
fn check_headers(part: &ParsedMail) -> Result<(), &'static str> {
    let headers = part.get_headers();
    let is_sound = |line: &[u8]| {
        let name = line.iter().position(|&byte| byte == b':').map(|colon| &line[..colon]);
        matches!(line, [] | [b'\r'] | [b' ' | b'\t', ..])
            || name.is_some_and(|name| name.iter().all(u8::is_ascii_graphic))
    };
    if !headers.get_raw_bytes().split(|&byte| byte == b'\n').all(is_sound) {
        Err("has a line that is not a header before its first empty line")
    } else if part.headers.len() > MOST_HEADERS
        || part.headers.iter().any(|it| it.get_value_raw().len() > LONGEST_HEADER)
    {
        Err("has over 300 headers, or one of over 20 KiB")
    } else {
        Ok(())
    }
}

fn bytes(part: &ParsedMail) -> Result<Vec<u8>, &'static str> {
    const KNOWN: [&str; 5] = ["7bit", "8bit", "binary", "quoted-printable", "base64"];
    let encoding = part.headers.get_first_value("Content-Transfer-Encoding");
    let is_known = encoding.is_none_or(|it| KNOWN.contains(&&*it.to_ascii_lowercase()));
    let bytes = part.get_body_raw().ok().filter(|_| is_known);
    bytes.ok_or("has a part whose transfer encoding is unknown, or broken")
}

fn text(part: &ParsedMail) -> Result<String, &'static str> {
    // Many programs write UTF-8 and name no charset, which means ASCII.
    let encoding = match part.ctype.charset.as_str() {
        label if label.eq_ignore_ascii_case("us-ascii") => Some(UTF_8),
        label => Encoding::for_label_no_replacement(label.as_bytes()),
    };
    let (encoding, bytes) = (encoding.ok_or("has a body in an unknown charset")?, bytes(part)?);
    match encoding.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err("has a body that is not in the charset that it names"),
    }
}

fn plain_text(part: &ParsedMail) -> Result<String, &'static str> {
    let says = |name, value: &str| {
        part.ctype.params.get(name).is_some_and(|it| it.eq_ignore_ascii_case(value))
    };
    let text = text(part)?;
    Ok(if says("format", "flowed") { unflowed(&text, says("delsp", "yes")) } else { text })
}

/// RFC 3676: a line that ends with a space goes on in the next, if that is quoted as deeply.
fn unflowed(text: &str, deletes_space: bool) -> String {
    let (mut joined, mut open_at_depth) = (String::new(), None);
    for line in text.lines() {
        let (quotes, words) = line.split_at(line.len() - line.trim_start_matches('>').len());
        let words = words.strip_prefix(' ').unwrap_or(words);
        if open_at_depth != Some(quotes.len()) || words == "-- " {
            joined.extend(open_at_depth.map(|_| "\n"));
            joined.extend([quotes, if quotes.is_empty() { "" } else { " " }]);
        }
        let flows = words.ends_with(' ') && words != "-- ";
        joined.push_str(&words[..words.len() - usize::from(flows && deletes_space)]);
        joined.extend((!flows).then_some('\n'));
        open_at_depth = flows.then_some(quotes.len());
    }
    joined
}

fn attachment(
    part: &ParsedMail,
    filename: Option<&String>,
    within: &str,
) -> Result<Attachment, &'static str> {
    let content_id = part.headers.get_first_value("Content-ID");
    let is_related = within == "multipart/related";
    if is_related
        && content_id.is_none()
        && part.headers.get_first_header("Content-Location").is_some()
    {
        return Err("has an inline part with a Content-Location and no Content-ID");
    }
    // Some programs give every attachment an id, and some put inline images beside the body.
    let is_inline =
        is_related || part.get_content_disposition().disposition != DispositionType::Attachment;
    let parameters = part.ctype.params.iter().filter(|(name, _)| !name.starts_with("name"));
    let parameters = parameters.map(|(name, value)| format!("; {name}=\"{value}\""));
    Ok(Attachment {
        filename: filename.filter(|it| !it.trim().is_empty()).map_or("attachment", |it| it).into(),
        content_type: part.ctype.mimetype.clone() + &parameters.collect::<String>(),
        base64: BASE64_STANDARD.encode(bytes(part)?),
        content_id: content_id
            .filter(|_| is_inline)
            .map(|id| id.trim().trim_matches(['<', '>']).into()),
    })
}
