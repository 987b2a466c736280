//! From a submitted message to the fields of a request. An error continues "The message ...".

use counterfoil_rules::content::{GivenContent, headers};
use mailparse::{MailAddr, MailHeader, MailHeaderMap, SingleInfo};
use serde::Serialize;

use super::parts;

const MOST_CONTENT_TYPES: usize = 300;
const MOST_BOUNDARY_LINES: usize = 20_000;
const LONGEST_CONTENT_TYPE: usize = 2048;

#[derive(Serialize)]
pub struct Submission {
    content: GivenContent,
    from_name: Option<String>,
    reply_to: Option<String>,
    /// Tells a message that is sent twice on purpose from one that is submitted again.
    #[serde(skip)]
    pub date: String,
}

impl Submission {
    pub fn read(message: &[u8]) -> Result<Self, String> {
        check_cost(message)?;
        let mail =
            mailparse::parse_mail(message).map_err(|_| "is malformed, or nested too deeply")?;
        let mut content = parts::gather(&mail)?;
        let header = |name| mail.headers.get_first_header(name);
        content.subject = header("Subject").map(decoded).transpose()?.unwrap_or_default();

        let passed_on = content.headers.get_or_insert_default();
        for header in mail.headers.iter().filter(|it| headers::is_passed_on(&it.get_key_ref())) {
            let (name, value) = (header.get_key(), decoded(header)?);
            match passed_on.iter_mut().find(|(it, _)| it.eq_ignore_ascii_case(&name)) {
                None => drop(passed_on.insert(name, value)),
                Some(_) if name.eq_ignore_ascii_case("Message-ID") => {}
                Some((_, earlier)) if name.eq_ignore_ascii_case("References") => {
                    earlier.extend([" ", &value]);
                }
                Some((_, earlier)) => earlier.extend([", ", &value]),
            }
        }

        let from = header("From").and_then(mailboxes).into_iter().flatten().next();
        let reply_to = header("Reply-To").map(|header| {
            let all = mailboxes(header).ok_or("has a Reply-To that is not a list of addresses")?;
            Ok::<_, &str>(all.iter().map(quoted).collect::<Vec<_>>().join(", "))
        });
        Ok(Self {
            content,
            from_name: from.and_then(|from| from.display_name),
            reply_to: reply_to.transpose()?,
            date: header("Date").map(MailHeader::get_value).unwrap_or_default(),
        })
    }
}

/// `mailparse` builds every part before any can be counted, and is quadratic in a content type.
fn check_cost(message: &[u8]) -> Result<(), &'static str> {
    let (mut boundaries, mut content_types, mut length) = (0, 0, None);
    for line in message.split(|&byte| byte == b'\n') {
        let is_content_type =
            line.get(..12).is_some_and(|it| it.eq_ignore_ascii_case(b"content-type"));
        length = match line.first() {
            Some(b' ' | b'\t') => length.map(|length| length + line.len()),
            _ => is_content_type.then_some(line.len()),
        };
        boundaries += usize::from(line.starts_with(b"--"));
        content_types += usize::from(is_content_type);
        if boundaries > MOST_BOUNDARY_LINES || content_types > MOST_CONTENT_TYPES {
            return Err("has too many parts");
        } else if length > Some(LONGEST_CONTENT_TYPE) {
            return Err("has a Content-Type of over 2 KiB");
        }
    }
    Ok(())
}

fn decoded(header: &MailHeader) -> Result<String, &'static str> {
    let value = header.get_value();
    let was_so = String::from_utf8_lossy(header.get_value_raw()).contains('\u{fffd}');
    if value.contains('\u{fffd}') && !was_so {
        return Err("has a header whose encoded words are not in the charset that they name");
    }
    Ok(value)
}

fn mailboxes(header: &MailHeader) -> Option<Vec<SingleInfo>> {
    let entries = mailparse::addrparse_header(header).ok()?.into_inner().into_iter();
    let singles = entries.flat_map(|entry| match entry {
        MailAddr::Single(single) => vec![single],
        MailAddr::Group(group) => group.addrs,
    });
    Some(singles.collect())
}

fn quoted(SingleInfo { display_name, addr }: &SingleInfo) -> String {
    let name = display_name.as_deref().unwrap_or_default();
    format!("\"{}\" <{addr}>", name.replace('\\', "\\\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const NESTED: &str = "Content-Type: multipart/mixed; boundary=m\n\npreamble\n--m\n\
        Content-Type: multipart/alternative; boundary=a\n\n--a\n\nHi\n--a\n\
        Content-Type: multipart/related; boundary=r\n\n--r\nContent-Type: text/html\n\n<p>Hi\n--r\n\
        Content-Type: image/png; name=logo.png\nContent-ID: <logo>\nContent-Transfer-Encoding: base64\n\n\
        AAEC\n--r--\n--a--\n--m\nContent-Type: text/csv; charset=latin1\nContent-ID: <unused>\n\
        Content-Disposition: attachment; filename*=utf-8''%C3%A9.csv\n\na,b\n--m--\n";
    const HEADED: &str = "From: =?iso-8859-1?q?Zo=EB?= <zoe@a.test>\r\nTo: b@a.test\r\nBcc: c@a.test\r\n\
        Reply-To: \"A \\\"B\\\", C\" <r@a.test>, s@a.test\r\nSubject: =?utf-8?b?w6k=?=\r\n =?utf-8?q?t=C3=A9?=\r\n\
        Message-ID: <1@a.test>\r\nX-Tag: 1\r\nx-tag: 2\r\nX-SES-Configuration-Set: x\r\n\r\nHi";

    fn read(message: &[u8]) -> Result<Value, String> {
        Submission::read(message).map(|submission| json!(submission))
    }

    #[test]
    fn a_text_keeps_its_meaning_in_any_encoding() {
        let cases: [(&[u8], &str); 7] = [
            (b"Subject: x\n\nZo\xc3\xab\n.\n", "Zoë\n.\n"),
            (b"Content-Type: text/plain; charset=iso-8859-1\n\nZo\xeb", "Zoë"),
            (b"Content-Type: text/plain; charset=\"Shift_JIS\"\n\n\x93\xfa", "日"),
            (b"Content-Transfer-Encoding: Quoted-Printable\n\nZo=C3=\r\n=AB", "Zoë"),
            (b"Content-Transfer-Encoding: base64\n\nWm/\r\nDqw==", "Zoë"),
            (
                b"Content-Type: text/plain; format=flowed\n\na \n b\n> c \n> d \ne\n-- \nf",
                "a b\n> c d \ne\n-- \nf\n",
            ),
            (
                b"Content-Type: text/plain; format=flowed; delsp=yes\n\nhttp://a \n.test/",
                "http://a.test/\n",
            ),
        ];
        for (message, text) in cases {
            assert_eq!(read(message).unwrap()["content"]["text"], text);
        }
    }

    #[test]
    fn the_parts_become_bodies_and_attachments() {
        let content = json!({"subject": "", "text": "Hi", "html": "<p>Hi", "headers": {}, "attachments": [
            {"filename": "logo.png", "content_type": "image/png", "base64": "AAEC", "content_id": "logo"},
            {"filename": "é.csv", "content_type": "text/csv; charset=\"latin1\"", "base64": "YSxi"},
        ]});
        assert_eq!(read(NESTED.as_bytes()).unwrap()["content"], content);
    }

    #[test]
    fn only_the_headers_that_travel_are_kept() {
        let headers = json!({"Message-ID": "<1@a.test>", "X-Tag": "1, 2"});
        let fields = json!({
            "content": {"subject": "été", "text": "Hi", "headers": headers, "attachments": []},
            "from_name": "Zoë", "reply_to": r#""A \"B\", C" <r@a.test>, "" <s@a.test>"#,
        });
        assert_eq!(read(HEADED.as_bytes()), Ok(fields));
    }

    #[test]
    fn what_cannot_be_carried_is_refused_with_its_cause() {
        let parts =
            |kind, parts| format!("Content-Type: multipart/{kind}; boundary=b\n\n{parts}--b--");
        let nest = |depth| {
            let opening = |n| format!("Content-Type: multipart/mixed; boundary=b{n}.\n\n--b{n}.\n");
            (0..depth).map(opening).collect::<String>() + "\nHi"
        };
        for (message, cause) in [
            (parts("signed", "--b\n\nHi\n"), "signed or encrypted"),
            ("Content-Type: application/pkcs7-mime\n\nAA".into(), "signed or encrypted"),
            ("\n-----BEGIN PGP MESSAGE-----\n".into(), "signed or encrypted"),
            (parts("mixed", "--b\n\nOne\n--b\n\nTwo\n"), "more than one body"),
            (parts("alternative", "--b\nContent-Type: text/x-amp-html\n\nHi\n"), "alternative"),
            ("Content-Type: multipart/mixed; boundary=b\n\nHi".into(), "boundary"),
            ("Content-Type: text/plain; charset=utf-7\n\nHi".into(), "charset"),
            ("Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: base64\n\n/w==".into(), "charset"),
            ("Content-Transfer-Encoding: x-uuencode\n\nHi".into(), "transfer encoding"),
            ("Dear Ann,\nhello\n".into(), "not a header"),
            (format!("X-A: {}\n\nHi", "=?".repeat(20_000)), "header"),
            (nest(20), "nested too deeply"),
            (nest(100_000), "too many parts"),
            (format!("Content-Type: a/b{}\n\n", ";\n a*0=b".repeat(1000)), "over 2 KiB"),
        ] {
            let said = read(message.as_bytes()).unwrap_err();
            assert!(said.contains(cause), "{message:.80}: {said}");
        }
    }

    #[test]
    fn fuzz_submitted_messages() {
        let flowed = "Content-Type: text/plain; format=flowed; delsp=yes\n\n>> a \n> é \n  b";
        counterfoil_fuzz::bytes(&[NESTED, HEADED, flowed], |message| {
            if let Ok(Submission { content, .. }) = Submission::read(message) {
                assert!(content.text.is_some() || content.html.is_some());
            }
        });
    }
}
