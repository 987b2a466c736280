use std::time::Duration;

use counterfoil_rules::addresses::Address;
use counterfoil_rules::checks::Check;
use counterfoil_rules::delivery::KnownReason::{self, *};
use counterfoil_rules::keys::Digest;
use counterfoil_rules::limits::Limit;
use reqwest::{Method, RequestBuilder};
use serde_json::{Map, Value, json};

use super::answer::{HttpAnswer, Reading};
use super::api::{Api, Dialect, Examination, segment, without_blanks};
use crate::mail::email::Email;
use crate::mail::reports::as_message_id;
use crate::mail::transports::{Asked, Clearing};

/// For a list that leaves tracking out, so that each domain has to be asked for.
const MOST_DOMAINS_READ: usize = 5;
const TURN_TRACKING_OFF: &str =
    "Turn click tracking off for the domain in Resend's dashboard, since no email can.";

pub(super) struct Resend;

impl Dialect for Resend {
    fn sending(&self, api: &Api, email: &Email) -> Result<RequestBuilder, KnownReason> {
        let headers: Map<_, _> =
            api.headers(email).into_iter().map(|(name, value)| (name, value.into())).collect();
        let attachments = email.attachments.iter().map(|it| {
            json!({
                "filename": it.filename, "content": it.base64, "content_type": it.content_type,
                "content_id": email.inline_id(it),
            })
        });
        let body = without_blanks(json!({
            "from": email.from.to_string(),
            "to": [email.to],
            "reply_to": email.reply_to.iter().map(ToString::to_string).collect::<Vec<_>>(),
            "subject": email.subject, "text": email.text, "html": email.html,
            "headers": headers,
            "attachments": attachments.collect::<Vec<_>>(),
            "tags": [{"name": "receipt_id", "value": email.receipt_id}],
        }))
        .to_string();
        // With the id alone, an email whose template or sender has been mended would be refused for a day.
        let key = format!("{}/{}", email.receipt_id, Digest::of(&body).abbreviated());
        let request = api.request(Method::POST, "emails")?.header("idempotency-key", key);
        Ok(request.header("content-type", "application/json").body(body))
    }

    fn reading(&self, answer: &HttpAnswer) -> Reading {
        if let Some(id) = answer.json["id"].as_str().filter(|_| answer.is_success()) {
            return Reading::Accepted(as_message_id(id));
        }
        Reading::Refused(match answer.json["name"].as_str().unwrap_or_default() {
            _ if answer.is_success() => return Reading::Unclear,
            "daily_quota_exceeded" | "monthly_quota_exceeded" => ProviderQuota,
            "concurrent_idempotent_requests" | "invalid_idempotent_request" => ProviderBusy,
            "invalid_attachment" => ProviderContentRefused,
            "invalid_from_address" => ProviderSenderRefused,
            _ if answer.says(&["`from`", "domain is not verified", "not authorized to send"]) => {
                ProviderSenderRefused
            }
            "invalid_api_key" | "missing_api_key" => ProviderKeyRefused,
            _ if answer.says(&["api key"]) => ProviderKeyRefused,
            "validation_error" if answer.says(&["`to`"]) => ProviderInvalidAddress,
            _ => return Reading::Unclear,
        })
    }

    fn faults<'a>(&self, api: &'a Api, asked: Examination<'a>) -> Asked<'a, Vec<Check>> {
        let Examination { name, sender_domains, .. } = asked;
        Box::pin(async move {
            let answer = api.get("domains?limit=100").await?;
            if answer.json["name"] == "restricted_api_key" {
                let detail = "The key may only send, so Resend's settings cannot be read, nor its suppression list cleared.";
                return Ok(vec![Check::warning(name, detail, TURN_TRACKING_OFF)]);
            } else if let Reading::Refused(reason) = Self.reading(&answer) {
                return Err(reason.into());
            }
            let (list, mut faults, mut read) = (answer.successful()?.json, Vec::new(), 0);
            for (place, domain) in sender_domains.iter().enumerate() {
                let listed = list["data"]
                    .as_array()
                    .and_then(|all| all.iter().find(|it| it["name"] == **domain));
                let is_unusable = listed.map_or(list["has_more"] != true, |it| {
                    !it["status"].as_str().is_some_and(|status| status.ends_with("verified"))
                });
                if is_unusable {
                    let gravity = if place == 0 { Check::failed } else { Check::warning };
                    faults.push(gravity(name, format!("Resend has not verified {domain}."), "Add the domain in Resend's dashboard, and publish the records that it shows."));
                }
                let Some(listed) = listed else { continue };
                let mut is_tracked = listed["click_tracking"].clone();
                if is_tracked.is_null() && read < MOST_DOMAINS_READ {
                    read += 1;
                    let path =
                        format!("domains/{}", segment(listed["id"].as_str().unwrap_or_default()));
                    is_tracked = api.get(&path).await?.successful()?.json["click_tracking"].take();
                }
                if is_tracked == Value::Bool(true) {
                    let detail = format!(
                        "Resend tracks clicks for {domain}, so every link's token passes through its redirector."
                    );
                    faults.push(Check::failed(name, detail, TURN_TRACKING_OFF));
                }
            }
            Ok(faults)
        })
    }

    fn unsuppress<'a>(
        &self,
        api: &'a Api,
        address: &'a Address,
        _: &'a [String],
    ) -> Asked<'a, Clearing> {
        Box::pin(api.delete_from(["suppressions".into()].into_iter(), address))
    }

    fn usual_rate(&self) -> Option<Limit> {
        Some(Limit { count: 10, window: Duration::from_secs(1) })
    }
}
