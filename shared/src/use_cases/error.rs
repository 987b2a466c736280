//! Why a use case was not carried out.

use std::time::Duration;

use counterfoil_rules::delivery::DeliveryReason;
use counterfoil_rules::fault::FieldFault;
use counterfoil_rules::named_enum;
use counterfoil_rules::requests::Unmet;

use crate::store::db::DbError;

named_enum! {
    #[schema(as = Code)]
pub enum ErrorCode {
        InvalidRequest = "invalid_request",
        InvalidEmail = "invalid_email",
        RedirectNotAllowed = "redirect_not_allowed",
        InvalidToken = "invalid_token",
        Unauthorized = "unauthorized",
        Forbidden = "forbidden",
        NotFound = "not_found",
        MethodNotAllowed = "method_not_allowed",
        RequestTimeout = "request_timeout",
        IdempotencyConflict = "idempotency_conflict",
        EmailTaken = "email_taken",
        EmailMismatch = "email_mismatch",
        BrandDeclared = "brand_declared",
        PayloadTooLarge = "payload_too_large",
        UnsupportedMediaType = "unsupported_media_type",
        RateLimited = "rate_limited",
        Internal = "internal",
        Unavailable = "unavailable",
    }
}

/// No variant holds a caller's value, which might be a credential.
#[derive(Debug)]
pub(crate) enum Error {
    /// The field, and what is wrong with it.
    Invalid(&'static str, &'static str),
    Faulty(FieldFault),
    BrandDeclared,
    NotFound(&'static str),
    Unmet(Unmet),
    IdempotencyConflict,
    /// For this long.
    RateLimited(Duration),
    Database(DbError),
    /// The provider kept its own suppression entry.
    NotLifted(DeliveryReason),
    Internal,
}

impl From<DbError> for Error {
    fn from(error: DbError) -> Self {
        Self::Database(error)
    }
}
