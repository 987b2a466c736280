use counterfoil_rules::addresses::Address;
use counterfoil_rules::checks::Check;
use counterfoil_rules::delivery::KnownReason::{self, *};
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use super::answer::{HttpAnswer, Reading};
use super::api::{Api, Dialect, Examination, segment, without_blanks};
use crate::mail::email::Email;
use crate::mail::reports::as_message_id;
use crate::mail::transports::{Asked, Clearing};

/// How SMTP chooses a stream. The API has a field for it.
const STREAM: &str = "X-PM-Message-Stream";

pub(super) struct Postmark;

fn stream(api: &Api) -> Option<&str> {
    let chosen = api.account.headers.iter().rfind(|(name, _)| name.eq_ignore_ascii_case(STREAM));
    chosen.map(|(_, stream)| stream.as_str())
}

impl Dialect for Postmark {
    fn authorize(&self, request: RequestBuilder, key: &str) -> RequestBuilder {
        request.header("x-postmark-server-token", key)
    }

    fn sending(&self, api: &Api, email: &Email) -> Result<RequestBuilder, KnownReason> {
        let headers =
            api.headers(email).into_iter().filter(|(name, _)| !name.eq_ignore_ascii_case(STREAM));
        let attachments = email.attachments.iter().map(|it| {
            json!({
                "Name": it.filename, "Content": it.base64, "ContentType": it.content_type,
                "ContentID": email.inline_id(it).map(|id| format!("cid:{id}")),
            })
        });
        let reply_to: Vec<_> = email.reply_to.iter().map(ToString::to_string).collect();
        let body = json!({
            "From": email.from.to_string(),
            "To": email.to,
            "ReplyTo": (!reply_to.is_empty()).then(|| reply_to.join(", ")),
            "Subject": email.subject, "TextBody": email.text, "HtmlBody": email.html,
            "Headers": headers.map(|(name, value)| json!({"Name": name, "Value": value})).collect::<Vec<_>>(),
            "Attachments": attachments.collect::<Vec<_>>(),
            "Metadata": {"receipt_id": email.receipt_id},
            "MessageStream": stream(api),
            "TrackLinks": "None", "TrackOpens": false,
        });
        Ok(api.request(Method::POST, "email")?.json(&without_blanks(body)))
    }

    fn reading(&self, answer: &HttpAnswer) -> Reading {
        // While Postmark is delayed, a success has no code.
        let code = answer.json["ErrorCode"].as_u64().unwrap_or_default();
        Reading::Refused(match (code, answer.json["MessageID"].as_str()) {
            (0, Some(id)) if answer.is_success() => return Reading::Accepted(as_message_id(id)),
            (10, _) => ProviderKeyRefused,
            (300, _) if answer.says(&["'to'"]) => ProviderInvalidAddress,
            (300, _) if answer.says(&["'from'"]) => ProviderSenderRefused,
            (400 | 401, _) => ProviderSenderRefused,
            (405, _) => ProviderQuota,
            (406, _) => ProviderSuppressed,
            (411, _) => ProviderContentRefused,
            (412 | 413, _) => ProviderAccountRefused,
            _ => return Reading::Unclear,
        })
    }

    fn faults<'a>(&self, api: &'a Api, asked: Examination<'a>) -> Asked<'a, Vec<Check>> {
        let Examination { name, over_smtp, .. } = asked;
        Box::pin(async move {
            // The answer holds the server's tokens, so none of it is repeated.
            let server = api.get("server").await?.successful()?.json;
            let sandbox = (server["DeliveryType"] == "Sandbox").then(|| {
                Check::failed(
                    name,
                    "The Postmark server is a sandbox, which delivers nothing.",
                    "Use the token of a live server.",
                )
            });
            let silent = (over_smtp && server["EnableSmtpApiErrorHooks"] == false).then(|| {
                Check::failed(name, "Postmark would drop an email that it refuses over SMTP, and report nothing.", r#"Send over HTTP, or PUT {"EnableSmtpApiErrorHooks": true} to https://api.postmarkapp.com/server."#)
            });
            let tracked = (server["TrackOpens"] == true).then(|| {
                Check::failed(
                    name,
                    "The Postmark server tracks who opens each email, which no email can turn off.",
                    "Turn open tracking off in the server's settings.",
                )
            });
            Ok([sandbox, silent, tracked].into_iter().flatten().collect())
        })
    }

    fn unsuppress<'a>(
        &self,
        api: &'a Api,
        address: &'a Address,
        _: &'a [String],
    ) -> Asked<'a, Clearing> {
        Box::pin(async move {
            let path = format!(
                "message-streams/{}/suppressions/delete",
                segment(stream(api).unwrap_or("outbound"))
            );
            let body = json!({"Suppressions": [{"EmailAddress": address}]});
            let answer =
                api.call(api.request(Method::POST, &path)?.json(&body)).await?.successful()?;
            Ok(match answer.json["Suppressions"][0]["Status"].as_str() {
                Some("Deleted") => Clearing::Cleared,
                Some(_) => Clearing::Kept,
                None => Clearing::Failed,
            })
        })
    }
}
