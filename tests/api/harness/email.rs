//! An email as its recipient's mail program would read it.

use url::Url;

#[derive(Clone, Debug)]
pub struct Email {
    /// From the envelope, not the headers.
    pub recipients: Vec<String>,
    pub headers: Vec<(String, String)>,
    pub text: String,
    pub html: String,
    pub raw: String,
}

impl Email {
    pub fn parse(recipients: &[String], message: &str) -> Self {
        let mail = mailparse::parse_mail(message.as_bytes()).unwrap();
        let part = |kind: &str| {
            let found = mail.parts().find(|part| part.ctype.mimetype == kind);
            found.map(|part| part.get_body().unwrap()).unwrap_or_default()
        };
        Self {
            recipients: recipients.to_vec(),
            headers: mail
                .headers
                .iter()
                .map(|it| (it.get_key().to_lowercase(), it.get_value()))
                .collect(),
            text: part("text/plain"),
            html: part("text/html"),
            raw: message.to_owned(),
        }
    }

    /// Empty when absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn subject(&self) -> &str {
        self.header("subject")
    }

    pub fn receipt_id(&self) -> &str {
        self.header("x-receipt-id")
    }

    /// The link, which has a line of its own in the text part.
    pub fn find_link(&self) -> Option<&str> {
        self.text.lines().find(|line| line.starts_with("http") && !line.contains(' '))
    }

    #[track_caller]
    pub fn link(&self) -> &str {
        self.find_link().expect("the email has no link")
    }

    #[track_caller]
    pub fn token(&self) -> String {
        parameter(self.link(), "token")
    }

    pub fn find_code(&self) -> Option<&str> {
        let mut words = self.text.split(|letter: char| !letter.is_ascii_alphanumeric());
        words.find(|word| word.len() == 6 && word.bytes().all(|byte| byte.is_ascii_digit()))
    }

    #[track_caller]
    pub fn code(&self) -> &str {
        self.find_code().expect("the email has no code")
    }

    /// A different code for each `index`, and never the right one.
    pub fn wrong_code(&self, index: usize) -> String {
        format!("{:06}", (self.code().parse::<usize>().unwrap() + 1 + index) % 1_000_000)
    }
}

#[track_caller]
pub fn parameter(url: &str, name: &str) -> String {
    let parsed = Url::parse(url).unwrap();
    let found = parsed.query_pairs().find(|(key, _)| key == name);
    found.unwrap_or_else(|| panic!("{url} has no {name}")).1.into_owned()
}

/// Decodes the character references that an HTML escaper writes.
pub fn unescape(html: &str) -> String {
    let references = [
        ("&#x2f;", "/"),
        ("&#x27;", "'"),
        ("&#39;", "'"),
        ("&quot;", "\""),
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&amp;", "&"),
    ];
    references.iter().fold(html.to_owned(), |html, (from, to)| html.replace(from, to))
}
