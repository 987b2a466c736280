use counterfoil_rules::addresses::Address;
use counterfoil_rules::checks::Check;
use counterfoil_rules::delivery::KnownReason::{self, *};
use lettre::message::Mailbox;
use reqwest::{Method, RequestBuilder};
use serde_json::{Map, json};

use super::answer::{HttpAnswer, Reading};
use super::api::{Api, Dialect, Examination, without_blanks};
use crate::mail::email::Email;
use crate::mail::reports::as_message_id;
use crate::mail::transports::{Asked, Clearing};

/// Not those who unsubscribed, which was their own choice about other mail.
const LISTS: [&str; 2] = ["bounces", "spam_reports"];

pub(super) struct Sendgrid;

impl Dialect for Sendgrid {
    fn sending(&self, api: &Api, email: &Email) -> Result<RequestBuilder, KnownReason> {
        let person = |it: &Mailbox| json!({"email": it.email.to_string(), "name": it.name});
        let headers: Map<_, _> =
            api.headers(email).into_iter().map(|(name, value)| (name, value.into())).collect();
        // It refuses an empty part.
        let parts = [("text/plain", Some(&email.text)), ("text/html", email.html.as_ref())];
        let content = parts.into_iter().filter_map(|(kind, value)| {
            value.map(
                |value| json!({"type": kind, "value": if value.is_empty() { " " } else { value }}),
            )
        });
        let attachments = email.attachments.iter().map(|it| {
            let content_id = email.inline_id(it);
            json!({
                "filename": it.filename, "content": it.base64,
                // It refuses a type that has parameters.
                "type": it.content_type.split(';').next(),
                "disposition": if content_id.is_some() { "inline" } else { "attachment" },
                "content_id": content_id,
            })
        });
        let off = json!({"enable": false});
        let body = json!({
            "personalizations": [{"to": [{"email": email.to}], "custom_args": {"receipt_id": email.receipt_id}}],
            "from": person(&email.from),
            "reply_to_list": email.reply_to.iter().map(person).collect::<Vec<_>>(),
            "subject": email.subject,
            "content": content.collect::<Vec<_>>(),
            "headers": headers,
            "attachments": attachments.collect::<Vec<_>>(),
            "tracking_settings": {
                "click_tracking": {"enable": false, "enable_text": false},
                "open_tracking": off, "subscription_tracking": off, "ganalytics": off,
            },
            "mail_settings": {
                "footer": off,
                "bypass_list_management": email.passes_blocks.then(|| json!({"enable": true})),
            },
        });
        Ok(api.request(Method::POST, "v3/mail/send")?.json(&without_blanks(body)))
    }

    fn reading(&self, answer: &HttpAnswer) -> Reading {
        let field = answer.json["errors"][0]["field"].as_str().unwrap_or_default();
        Reading::Refused(match answer.status {
            202 => return Reading::Accepted(answer.header("x-message-id").and_then(as_message_id)),
            400 if field.starts_with("personalizations.0.to") => ProviderInvalidAddress,
            400 if field.starts_with("attachments") => ProviderContentRefused,
            400 | 403 if field.starts_with("from") || answer.says(&["sender identity"]) => {
                ProviderSenderRefused
            }
            401 | 403 if answer.says(&["credits", "messaging limits"]) => ProviderQuota,
            _ => return Reading::Unclear,
        })
    }

    fn faults<'a>(&self, api: &'a Api, asked: Examination<'a>) -> Asked<'a, Vec<Check>> {
        Box::pin(async move {
            let answer = api.get("v3/scopes").await?.successful()?;
            let may_send = answer.json["scopes"]
                .as_array()
                .is_some_and(|all| all.contains(&"mail.send".into()));
            let fault = Check::failed(
                asked.name,
                "The SendGrid key may not send.",
                "Give it the permission Mail Send.",
            );
            Ok(Vec::from_iter((!may_send).then_some(fault)))
        })
    }

    fn unsuppress<'a>(
        &self,
        api: &'a Api,
        address: &'a Address,
        _: &'a [String],
    ) -> Asked<'a, Clearing> {
        Box::pin(
            api.delete_from(
                LISTS.into_iter().map(|list| format!("v3/suppression/{list}")),
                address,
            ),
        )
    }
}
