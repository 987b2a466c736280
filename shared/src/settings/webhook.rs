//! Where events are pushed, and which.

use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use counterfoil_rules::events::EventType;
use secrecy::SecretSlice;
use url::Url;

use super::reader::Reader;
use super::values;

/// The shortest that the Standard Webhooks specification allows.
const LEAST_BYTES: usize = 24;

pub(crate) struct WebhookSecret(pub SecretSlice<u8>);

impl FromStr for WebhookSecret {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let key =
            text.strip_prefix("whsec_").and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
        let key = key.filter(|key| key.len() >= LEAST_BYTES).ok_or(
            "must be whsec_ and at least 24 bytes in base64, such as whsec_$(counterfoil keygen)",
        )?;
        Ok(Self(key.into()))
    }
}

const DEFAULT_EVENTS: &[EventType] = &[
    EventType::UserVerified,
    EventType::UserSuspended,
    EventType::UserUnsuspended,
    EventType::UserDeleted,
    EventType::EmailChanged,
    EventType::EmailChangeUndone,
    EventType::DeliveryBounced,
    EventType::DeliveryComplained,
    EventType::DeliveryFailed,
];

pub struct Webhook {
    pub(crate) url: Url,
    pub(crate) secrets: Vec<WebhookSecret>,
    pub(crate) events: Vec<EventType>,
}

pub(super) fn read(reader: &mut Reader) -> Option<Webhook> {
    let secrets = reader.list("WEBHOOK_SECRETS", str::parse).unwrap_or_default();
    let events =
        reader.list("WEBHOOK_EVENTS", str::parse).unwrap_or_else(|| DEFAULT_EVENTS.to_vec());
    let url = reader.get("WEBHOOK_URL", values::web_url)?;
    reader.require("WEBHOOK_SECRETS");
    Some(Webhook { url, secrets, events })
}
