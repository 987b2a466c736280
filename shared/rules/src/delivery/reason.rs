//! Why a try or a delivery went as it did. Never a provider's own text, which quotes addresses.

use crate::named::Open;
use crate::tokens::Ending;

named_enum! {
    pub enum KnownReason {
        Timeout = "timeout",
        LeaseLapsed = "lease_lapsed",
        ConnectionFailed = "connection_failed",
        ConnectionLost = "connection_lost",
        TlsFailed = "tls_failed",
        TlsCertificateUntrusted = "tls_certificate_untrusted",
        TlsCertificateExpired = "tls_certificate_expired",
        TlsCertificateWrongHost = "tls_certificate_wrong_host",
        SmtpLoginFailed = "smtp_login_failed",
        /// Not SMTP, out of turn, or without an end.
        SmtpReplyUnreadable = "smtp_reply_unreadable",
        MessageNotBuilt = "message_not_built",
        /// The database did not give a finished email's content, or a stored brand, in time.
        ContentUnavailable = "content_unavailable",
        /// No token for XOAUTH2 could be had.
        OauthFailed = "oauth_failed",
        ProviderThrottled = "provider_throttled",
        ProviderQuota = "provider_quota",
        ProviderKeyRefused = "provider_key_refused",
        ProviderAccountRefused = "provider_account_refused",
        ProviderSenderRefused = "provider_sender_refused",
        /// The recipient is on the provider's own list.
        ProviderSuppressed = "provider_suppressed",
        ProviderInvalidAddress = "provider_invalid_address",
        ProviderContentRefused = "provider_content_refused",
        /// It is still at work on an earlier try of the same email.
        ProviderBusy = "provider_busy",
        /// Malformed, huge, or not what the provider documents.
        ProviderAnswerUnreadable = "provider_answer_unreadable",
        SesThrottled = "ses_throttled",
        SesDailyQuota = "ses_daily_quota",
        SesIdentityNotVerified = "ses_identity_not_verified",
        SesNotConfigured = "ses_not_configured",
        SesInvalidAddress = "ses_invalid_address",
        SesContentRefused = "ses_content_refused",
        OutcomeUnknown = "outcome_unknown",
        /// No transport that could take the email works.
        TransportPaused = "transport_paused",
        /// The recipient's domain is slow, so its mail gets only a share of the connections.
        DomainSlow = "domain_slow",
        /// Every transport in the settings has blocked the email.
        NoTransportLeft = "no_transport_left",
        /// The key that makes the email's link, or opens its content, has been removed.
        KeyMissing = "key_missing",
        /// The flow is from a later release, or is no longer declared.
        FlowUnknown = "flow_unknown",
        /// The brand has been deleted, or is no longer declared.
        BrandUnknown = "brand_unknown",
        /// The address was put on the suppression list by hand while the email waited.
        Suppressed = "suppressed",
        /// `ONLY_SEND_TO` leaves the address out.
        AddressPolicy = "address_policy",
        TokenExpired = "token_expired",
        TokenSuperseded = "token_superseded",
        TokenRevoked = "token_revoked",
        TokenUsed = "token_used",
    }
}

/// The others are made of a provider's codes, such as `smtp_550_5.1.1`.
pub type DeliveryReason = Open<KnownReason>;

impl From<Ending> for KnownReason {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Used => Self::TokenUsed,
            Ending::Superseded => Self::TokenSuperseded,
            Ending::Revoked => Self::TokenRevoked,
        }
    }
}
