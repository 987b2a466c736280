//! Where mail goes, and how fast.

use std::time::Duration;

use counterfoil_rules::limits::Limit;

use super::reader::Reader;
use super::values;
use crate::mail::transports::TransportChoice;
use crate::mail::transports::ses::SesOptions;
use crate::mail::transports::ses::SuppressionList;

pub(crate) struct TransportSettings {
    pub choice: TransportChoice,
    /// The outer `None` leaves it to the transport; the inner one is `off`.
    pub send_rate: Option<Option<Limit>>,
    pub send_timeout: Duration,
    pub send_concurrency: usize,
}

pub(super) fn read(reader: &mut Reader) -> TransportSettings {
    let ses = SesOptions {
        configuration_set: reader.get("SES_CONFIGURATION_SET", values::line),
        suppression_list: reader
            .get("SES_SUPPRESSION_LIST", str::parse)
            .unwrap_or(SuppressionList::Account),
    };
    TransportSettings {
        choice: reader
            .get("SMTP_URL", str::parse)
            .map_or(TransportChoice::Ses(ses), TransportChoice::Smtp),
        send_rate: reader.get("SEND_RATE", values::limit),
        send_timeout: reader
            .get("SEND_TIMEOUT", values::positive_duration)
            .unwrap_or(Duration::from_secs(10)),
        send_concurrency: reader.get("SEND_CONCURRENCY", values::number(1..=256)).unwrap_or(16),
    }
}
