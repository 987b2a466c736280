use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use counterfoil_rules::addresses::Address;
use counterfoil_rules::checks::Check;
use counterfoil_rules::delivery::KnownReason::{self, *};
use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder};

use super::answer::{HttpAnswer, Reading};
use super::api::{Api, Dialect, Examination, segment};
use crate::mail::email::Email;
use crate::mail::reports::as_message_id;
use crate::mail::transports::{Asked, Clearing};

const MOST_DOMAINS_READ: usize = 10;
/// Mailgun fills these in wherever they stand, and so in a name that a stranger chose.
const VARIABLES: [&str; 4] =
    ["recipient", "unsubscribe_url%", "tag_unsubscribe_url%", "mailing_list_unsubscribe_url%"];

pub(super) struct Mailgun;

fn as_text(text: &str) -> String {
    VARIABLES.iter().fold(text.to_owned(), |text, it| {
        text.replace(&format!("%{it}"), &format!("%\u{200c}{it}"))
    })
}

fn domains<'a>(api: &'a Api, of_senders: &'a [String]) -> impl Iterator<Item = &'a String> {
    api.account
        .domain
        .as_ref()
        .map_or(of_senders, std::slice::from_ref)
        .iter()
        .take(MOST_DOMAINS_READ)
}

impl Dialect for Mailgun {
    fn authorize(&self, request: RequestBuilder, key: &str) -> RequestBuilder {
        request.basic_auth("api", Some(key))
    }

    fn sending(&self, api: &Api, email: &Email) -> Result<RequestBuilder, KnownReason> {
        let mut form = Form::new()
            .percent_encode_noop()
            .text("from", email.from.to_string())
            .text("to", email.to.as_str().to_owned())
            .text("subject", as_text(&email.subject))
            .text("text", as_text(&email.text))
            .text("v:receipt_id", email.receipt_id.to_string());
        let reply_to: Vec<_> = email.reply_to.iter().map(ToString::to_string).collect();
        let reply_to = (!reply_to.is_empty()).then(|| ("Reply-To".to_owned(), reply_to.join(", ")));
        let headers = api
            .headers(email)
            .into_iter()
            .chain(reply_to)
            .map(|(name, value)| (format!("h:{name}"), value));
        let html = email.html.as_deref().map(|html| ("html".into(), as_text(html)));
        let tracking = ["o:tracking", "o:tracking-clicks", "o:tracking-opens"]
            .map(|it| (it.into(), "no".into()));
        for (name, value) in headers.chain(html).chain(tracking) {
            form = form.text(name, value);
        }
        for attachment in &email.attachments {
            // It takes an inline image's id from the name of the file.
            let (field, name) = email
                .inline_id(attachment)
                .map_or(("attachment", &*attachment.filename), |id| ("inline", id));
            let bytes = BASE64_STANDARD.decode(&attachment.base64).map_err(|_| MessageNotBuilt)?;
            let part =
                Part::bytes(bytes).file_name(name.to_owned()).mime_str(&attachment.content_type);
            form = form.part(field, part.map_err(|_| MessageNotBuilt)?);
        }
        let domain = api
            .account
            .domain
            .clone()
            .unwrap_or_else(|| email.from.email.domain().to_ascii_lowercase());
        Ok(api.request(Method::POST, &format!("v3/{}/messages", segment(&domain)))?.multipart(form))
    }

    fn reading(&self, answer: &HttpAnswer) -> Reading {
        if let Some(id) = answer.json["id"].as_str().filter(|_| answer.is_success()) {
            // As its webhooks are read.
            return Reading::Accepted(
                id.trim_start_matches('<').split('@').next().and_then(as_message_id),
            );
        }
        let names = |field: &str| {
            let said = answer.said().replace(['\'', '"'], "").to_ascii_lowercase();
            said.starts_with(&format!("{field} parameter"))
        };
        Reading::Refused(match answer.status {
            400 if names("to") => ProviderInvalidAddress,
            400 if names("from") => ProviderSenderRefused,
            400..500 if answer.says(&["daily", "monthly"]) => ProviderQuota,
            // The path names the sender's domain.
            403 | 404 => ProviderSenderRefused,
            _ => return Reading::Unclear,
        })
    }

    fn faults<'a>(&self, api: &'a Api, asked: Examination<'a>) -> Asked<'a, Vec<Check>> {
        let Examination { name, sender_domains, .. } = asked;
        Box::pin(async move {
            let mut faults = Vec::new();
            for (place, domain) in domains(api, sender_domains).enumerate() {
                let answer = api.get(&format!("v3/domains/{}/tracking", segment(domain))).await?;
                let gravity = if place == 0 { Check::failed } else { Check::warning };
                faults.extend(match answer.status {
                    401 | 403 => Some(Check::warning(name, format!("The key may not read the settings of {domain}. It is wrong, or may only send."), "Try it with `counterfoil doctor --send-to`, and see that unsubscribe tracking is off for the domain.")),
                    404 => Some(gravity(name, format!("Mailgun has no domain {domain} in this region."), "Name the sending domain in the option `domain`. One in the EU is at api.eu.mailgun.net.")),
                    _ => (answer.successful()?.json["tracking"]["unsubscribe"]["active"] == true).then(|| {
                        Check::failed(name, format!("Mailgun adds a link to unsubscribe for {domain}, and whoever presses it gets no more resets."), "Turn unsubscribe tracking off in the domain's settings.")
                    }),
                });
            }
            Ok(faults)
        })
    }

    fn unsuppress<'a>(
        &self,
        api: &'a Api,
        address: &'a Address,
        sender_domains: &'a [String],
    ) -> Asked<'a, Clearing> {
        let of_domain = |domain: &String| {
            ["bounces", "complaints"].map(|list| format!("v3/{}/{list}", segment(domain)))
        };
        let lists: Vec<_> = domains(api, sender_domains).flat_map(of_domain).collect();
        Box::pin(api.delete_from(lists.into_iter(), address))
    }
}
