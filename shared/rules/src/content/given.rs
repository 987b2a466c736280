//! `content` as a request gives it, and the checks that make it fit to send.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::body::Piece;
use super::html::{self, TooDeep};
use super::links::{self, Replacement};
use super::{Body, Content, Recognition, headers};
use crate::addresses::Byline;
use crate::fault::FaultKind::Invalid;
use crate::fault::FieldFault;
use crate::keys::Digest;
use crate::text::{cut, one_line};

const LONGEST_SUBJECT: usize = 900;
const MOST_ATTACHMENTS: usize = 100;
/// In one body. Each becomes a whole link, so without a limit a small request could make a huge email.
const MOST_GAPS: usize = 1000;
const MOST_LINKS_EXAMINED: usize = 1000;

/// An email that is sent as it is, in place of the templates.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Content)]
pub struct GivenContent {
    pub subject: String,
    /// If it is left out, it is made from `html`.
    pub text: Option<String>,
    pub html: Option<String>,
    /// A random stand-in of 24 to 128 letters and digits, written wherever the link goes.
    pub link: Option<String>,
    /// The same, for the code.
    pub code: Option<String>,
    /// `Message-ID`, `In-Reply-To`, `References`, `List-*` and `X-*`.
    pub headers: Option<BTreeMap<String, String>>,
    pub attachments: Option<Vec<Attachment>>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    pub filename: String,
    pub content_type: String,
    pub base64: String,
    /// For an inline image, to which the HTML refers as `cid:` and this.
    pub content_id: Option<String>,
}

/// Whether the email has a link, or a code, to put into its bodies.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    Always,
    Perhaps,
    Never,
}

pub(crate) struct Needs<'a> {
    pub link: Need,
    pub code: Need,
    /// Becomes our link wherever it appears.
    pub external_link: Option<&'a str>,
}

impl From<TooDeep> for FieldFault {
    fn from(_: TooDeep) -> Self {
        Invalid.of("content.html", "is nested too deeply")
    }
}

impl GivenContent {
    /// With plain line feeds, as the other steps expect.
    pub(crate) fn tidied(mut self) -> Result<Self, FieldFault> {
        if self.text.is_none() && self.html.is_none() {
            return Err(Invalid.of("content", "needs `text` or `html`"));
        }
        for (field, body) in [("content.text", &mut self.text), ("content.html", &mut self.html)] {
            let Some(body) = body else { continue };
            if body.contains('\0') {
                return Err(Invalid.of(field, "must hold no NUL character"));
            } else if body.contains('\r') {
                *body = body.replace("\r\n", "\n").replace('\r', "\n");
            }
        }
        self.subject = one_line(&self.subject).trim().to_owned();
        if self.subject.chars().count() > LONGEST_SUBJECT {
            return Err(Invalid.of("content.subject", "must have at most 900 characters"));
        }
        Ok(self)
    }

    /// Whatever the stand-ins are, as long as no body has one.
    pub(crate) fn digest(&self) -> Digest {
        let Self { subject, text, html, headers, attachments, .. } = self;
        let json = serde_json::to_string(&(subject, text, html, headers, attachments));
        Digest::of(&json.expect("it holds only strings"))
    }

    pub(crate) fn recognized<'r>(
        &self,
        rules: &'r [Recognition],
    ) -> Result<Option<(&'r Recognition, Option<String>)>, FieldFault> {
        let mut found = Vec::new();
        if rules.iter().any(|rule| rule.link.is_some()) {
            let html = self.html.as_deref().unwrap_or_default();
            let made = self.text.is_none().then(|| html::as_text(html)).transpose()?;
            let text = made.as_ref().or(self.text.as_ref()).map_or("", String::as_str);
            found = vec![
                html::targets(html)?.into_iter().take(MOST_LINKS_EXAMINED).collect(),
                links::found_in(text).take(MOST_LINKS_EXAMINED).collect(),
            ];
        }
        Ok(Recognition::first(rules, &self.subject, &found))
    }

    pub(crate) fn check(mut self, needs: &Needs, byline: Byline) -> Result<Content, FieldFault> {
        let mut gaps = self.stand_ins(needs)?;
        if let Some(link) = needs.external_link {
            // No text can hold its own hash.
            let mark = hex::encode(self.digest().0);
            let link = Replacement::new(link, &mark);
            self.text = self.text.map(|text| link.within(&text).into_owned());
            self.html = self.html.map(|html| html::replace(&html, &link)).transpose()?;
            gaps.push((mark, Piece::Link));
        }
        let text = match (self.text, &self.html) {
            (Some(text), _) => text,
            (None, html) => html::as_text(html.as_deref().unwrap_or_default())?,
        };
        let open = |body: String| {
            if gaps.iter().any(|(mark, _)| body.matches(mark).nth(MOST_GAPS).is_some()) {
                return Err(Invalid.of("content", "has its link or its code over 1,000 times"));
            }
            Ok(gaps.iter().fold(Body::new(body), |body, (mark, gap)| body.open(mark, gap)))
        };
        let (text, html) = (open(text)?, self.html.map(open).transpose()?);
        let has_a_link = [&text].into_iter().chain(&html).any(|it| it.count(&Piece::Link) > 0);
        if needs.external_link.is_some() && !has_a_link {
            return Err(Invalid.of("external_link", "appears in no body of `content`"));
        }
        let (headers, attachments) =
            (self.headers.unwrap_or_default(), self.attachments.unwrap_or_default());
        if attachments.len() > MOST_ATTACHMENTS {
            return Err(Invalid.of("content.attachments", "must have at most 100 entries"));
        }
        let attachments = attachments.into_iter().zip(1..).map(|(attachment, place)| {
            let fault = |cause| Invalid.of("content.attachments", format!("entry {place} {cause}"));
            attachment.checked().map_err(fault)
        });
        Ok(Content {
            subject: self.subject,
            text,
            html,
            headers: headers::checked(headers).map_err(|why| Invalid.of("content.headers", why))?,
            attachments: attachments.collect::<Result<_, _>>()?,
            byline,
        })
    }

    fn stand_ins(&self, needs: &Needs) -> Result<Vec<(String, Piece)>, FieldFault> {
        let wanted = [
            ("content.link", &self.link, needs.link, Piece::Link),
            ("content.code", &self.code, needs.code, Piece::Code),
        ];
        let mut gaps: Vec<(String, Piece)> = Vec::new();
        for (field, given, need, gap) in wanted {
            let Some(stand_in) = given else {
                if need == Need::Always {
                    return Err(Invalid.of(field, "is required by this email's `method`"));
                }
                continue;
            };
            let mut bodies = self.text.iter().chain(&self.html).map(|it| it.contains(stand_in));
            let mut in_headers = self.headers.iter().flat_map(BTreeMap::values);
            let cause = if !(24..=128).contains(&stand_in.len())
                || !stand_in.bytes().all(|byte| byte.is_ascii_alphanumeric())
            {
                "must be 24 to 128 letters and digits, made at random for this email"
            } else if gaps.iter().any(|(it, _)| it.contains(stand_in) || stand_in.contains(it)) {
                "must differ from `content.link`"
            } else if self.subject.contains(stand_in) || in_headers.any(|it| it.contains(stand_in))
            {
                "must not be in the subject or a header, which providers log"
            } else if need == Need::Always && !bodies.all(|has_it| has_it) {
                "must appear in every body"
            } else if need == Need::Never && bodies.any(|has_it| has_it) {
                "appears in a body, but this email has nothing to put there; see its `method`"
            } else {
                gaps.push((stand_in.clone(), gap));
                continue;
            };
            return Err(Invalid.of(field, cause));
        }
        Ok(gaps)
    }
}

impl Attachment {
    fn checked(mut self) -> Result<Self, &'static str> {
        let is_plain = |text: &str| {
            (1..=250).contains(&text.len()) && text.bytes().all(|it| matches!(it, b' '..=b'~'))
        };
        let kind = self.content_type.parse::<mime::Mime>().ok();
        let kind = kind.filter(|it| is_plain(it.as_ref()) && !it.subtype().as_str().is_empty());
        let kind = kind.ok_or("must have a `content_type` such as image/png")?;
        if [mime::MULTIPART, mime::MESSAGE].contains(&kind.type_()) {
            return Err("is a message or has parts, which MIME does not let an attachment encode");
        }
        self.filename = cut(one_line(&self.filename).trim(), 200).to_owned();
        if self.filename.is_empty() {
            return Err("must have a `filename`");
        }
        self.content_id = self.content_id.map(|id| id.trim_matches(['<', '>']).to_owned());
        if self.content_id.as_ref().is_some_and(|id| !is_plain(id) || id.contains(['<', '>'])) {
            return Err("must have a `content_id` of 1 to 250 visible ASCII characters");
        }
        if self.base64.contains(['\r', '\n']) {
            self.base64 = self.base64.replace(['\r', '\n'], "");
        }
        BASE64_STANDARD.decode(&self.base64).map_err(|_| "must have `base64` with its padding")?;
        Ok(self)
    }
}
