//! The headers that bring an email's receipt id back in a report.

use counterfoil_rules::keys::{Digest, Key, KeyRing};
use counterfoil_rules::named_enum;
use serde_json::json;
use uuid::Uuid;

/// Receipt ids are no secret, so a report that comes by mail is believed only with this header.
pub(super) const REPORT_ID: &str = "X-Report-Id";
/// With the receipt id, these fill a line of 78 characters, which no server needs to fold.
const SIGNATURE_BYTES: usize = 16;

named_enum! {
    pub enum Provider {
        Postmark = "postmark",
        Sendgrid = "sendgrid",
        Mailgun = "mailgun",
        Resend = "resend",
    }
}

impl Provider {
    /// Postmark's and Mailgun's differ from account to account.
    pub fn dkim_selectors(self) -> &'static [&'static str] {
        match self {
            Self::Resend => &["resend"],
            Self::Sendgrid => &["s1", "s2"],
            Self::Postmark | Self::Mailgun => &[],
        }
    }

    pub fn of_host(host: &str) -> Option<Self> {
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        let mut labels = host.rsplit('.');
        match (labels.next()?, labels.next()?) {
            ("com", "postmarkapp") => Some(Self::Postmark),
            ("net" | "com", "sendgrid") => Some(Self::Sendgrid),
            ("org" | "net", "mailgun") => Some(Self::Mailgun),
            ("com", "resend") => Some(Self::Resend),
            _ => None,
        }
    }
}

/// The same for every try, since Resend refuses a key that it knows on an email that differs.
/// Link tracking would hand the token to the provider's redirector, and whoever pressed an added
/// link to unsubscribe would get no more resets.
pub(crate) fn headers(
    receipt_id: Uuid,
    key: &Key,
    provider: Option<Provider>,
    passes_blocks: bool,
) -> Vec<(&'static str, String)> {
    let mut headers = match provider {
        None => Vec::new(),
        Some(Provider::Postmark) => vec![
            ("X-PM-Metadata-receipt_id", receipt_id.to_string()),
            ("X-PM-KeepID", "true".into()),
            // Both spellings are in use.
            ("X-PM-TrackLinks", "None".into()),
            ("X-PM-Track-Links", "None".into()),
        ],
        Some(Provider::Sendgrid) => {
            let mut filters = json!({
                "clicktrack": {"settings": {"enable": 0, "enable_text": false}},
                "opentrack": {"settings": {"enable": 0}},
                "subscriptiontrack": {"settings": {"enable": 0}},
                "ganalytics": {"settings": {"enable": 0}},
                "footer": {"settings": {"enable": 0}},
            });
            if passes_blocks {
                filters["bypass_list_management"] = json!({"settings": {"enable": 1}});
            }
            let value = json!({"unique_args": {"receipt_id": receipt_id}, "filters": filters});
            // The spaces let the line be folded between tokens.
            vec![("X-SMTPAPI", value.to_string().replace(':', ": "))]
        }
        Some(Provider::Mailgun) => vec![
            ("X-Mailgun-Variables", format!(r#"{{"receipt_id": "{receipt_id}"}}"#)),
            ("X-Mailgun-Track-Clicks", "no".into()),
            ("X-Mailgun-Track-Opens", "no".into()),
        ],
        // It returns `X-Receipt-Id`, which every email has, and has no header for tracking.
        Some(Provider::Resend) => vec![("Resend-Idempotency-Key", receipt_id.to_string())],
    };
    headers.push((REPORT_ID, report_id(receipt_id, key)));
    headers
}

fn report_id(receipt_id: Uuid, key: &Key) -> String {
    let signature = key.hash("report id", receipt_id.as_bytes());
    format!("{}.{}", receipt_id.simple(), hex::encode(&signature.0[..SIGNATURE_BYTES]))
}

/// The receipt that a returned `X-Report-Id` names, if one of our keys signed it.
pub(super) fn signed_receipt(value: &str, keys: &KeyRing) -> Option<Uuid> {
    let receipt_id = value.split_once('.')?.0.parse().ok()?;
    // Digests compare in constant time.
    let given = Digest::of(value);
    keys.iter().any(|key| Digest::of(&report_id(receipt_id, key)) == given).then_some(receipt_id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_provider_is_known_by_its_own_domain_alone() {
        for (host, provider) in [
            ("smtp.postmarkapp.com", Some(Provider::Postmark)),
            ("SMTP.SendGrid.net.", Some(Provider::Sendgrid)),
            ("smtp.eu.mailgun.org", Some(Provider::Mailgun)),
            ("smtp.resend.com", Some(Provider::Resend)),
            ("smtp.notresend.com", None),
            ("resend.com.example.org", None),
            ("localhost", None),
        ] {
            assert_eq!(Provider::of_host(host), provider, "{host}");
        }
    }

    #[test]
    fn a_report_id_holds_for_its_own_receipt_while_its_key_is_listed() {
        let ring = |secrets: &[&str]| {
            KeyRing::new(secrets.iter().map(|&secret| secret.into()).collect()).unwrap()
        };
        let (ours, other) = (Uuid::from_u128(1), Uuid::from_u128(2));
        let value = report_id(ours, ring(&["old"]).current());
        assert_eq!(signed_receipt(&value, &ring(&["new", "old"])), Some(ours));
        assert_eq!(signed_receipt(&value, &ring(&["new"])), None);
        let moved = value.replace(&ours.simple().to_string(), &other.simple().to_string());
        assert_eq!(signed_receipt(&moved, &ring(&["old"])), None);
        assert_eq!(signed_receipt(&value[..value.len() - 1], &ring(&["old"])), None);
    }
}
