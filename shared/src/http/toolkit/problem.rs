//! Why a request was not carried out.

use std::time::Duration;

use counterfoil_rules::addresses::Address;
use counterfoil_rules::fault::{FaultKind, FieldFault};
use counterfoil_rules::requests::Unmet;
use counterfoil_rules::tokens::Reason;
use counterfoil_rules::users::{UserId, UserState};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::store::db::DbError;
use crate::use_cases::error::{Error, ErrorCode};

impl ErrorCode {
    pub(super) fn status_and_title(self) -> (u16, &'static str) {
        match self {
            Self::InvalidRequest => (400, "Invalid request"),
            Self::InvalidEmail => (400, "Invalid email address"),
            Self::RedirectNotAllowed => (400, "Redirect not allowed"),
            Self::InvalidToken => (400, "Invalid token"),
            Self::Unauthorized => (401, "Unauthorized"),
            Self::Forbidden => (403, "Forbidden"),
            Self::NotFound => (404, "Not found"),
            Self::MethodNotAllowed => (405, "Method not allowed"),
            Self::RequestTimeout => (408, "Request timeout"),
            Self::IdempotencyConflict => (409, "Idempotency key reused"),
            Self::EmailTaken => (409, "Email address taken"),
            Self::EmailMismatch => (409, "Email address differs"),
            Self::BrandDeclared => (409, "Brand declared"),
            Self::PayloadTooLarge => (413, "Payload too large"),
            Self::UnsupportedMediaType => (415, "Unsupported media type"),
            Self::RateLimited => (429, "Too many requests"),
            Self::Internal => (500, "Internal error"),
            Self::Unavailable => (503, "Service unavailable"),
        }
    }
}

/// `detail` names the field and the cause. It never quotes a value, which might be a credential.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub code: ErrorCode,
    pub detail: String,
    pub retry_after: Option<Duration>,
    /// For the log only.
    pub cause: Option<DbError>,
    pub particulars: Box<Particulars>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub(crate) struct Particulars {
    /// The `X-Request-Id` of the request that was first given this answer.
    #[schema(required = true, nullable = false)]
    pub correlation_id: Option<Uuid>,
    pub reason: Option<Reason>,
    pub user_id: Option<UserId>,
    pub receipt_id: Option<Uuid>,
    pub holder_user_id: Option<UserId>,
    pub holder_state: Option<UserState>,
}

impl Problem {
    pub fn new(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self {
            code,
            detail: detail.into(),
            retry_after: None,
            cause: None,
            particulars: Box::default(),
        }
    }

    pub fn status(&self) -> u16 {
        self.code.status_and_title().0
    }

    pub fn in_field(code: ErrorCode, field: &str, cause: impl std::fmt::Display) -> Self {
        Self::new(code, format!("`{field}` {cause}"))
    }

    pub fn invalid(field: &str, cause: impl std::fmt::Display) -> Self {
        Self::in_field(ErrorCode::InvalidRequest, field, cause)
    }

    pub fn too_large(limit: usize) -> Self {
        Self::new(ErrorCode::PayloadTooLarge, format!("The body must be at most {limit} bytes"))
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(ErrorCode::NotFound, format!("There is no such {what}"))
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(ErrorCode::Forbidden, detail)
    }

    pub fn rate_limited(wait: Duration) -> Self {
        Self {
            retry_after: Some(wait),
            ..Self::new(ErrorCode::RateLimited, "Too many requests; try again later")
        }
    }

    pub fn unavailable(detail: &str) -> Self {
        Self {
            retry_after: Some(Duration::from_secs(1)),
            ..Self::new(ErrorCode::Unavailable, detail)
        }
    }

    pub fn internal() -> Self {
        Self::new(ErrorCode::Internal, "Something went wrong; the log has this correlation id")
    }
}

impl From<DbError> for Problem {
    fn from(error: DbError) -> Self {
        let problem = match error {
            DbError::Unexpected(_) => Self::internal(),
            DbError::SchemaBehind => {
                Self::unavailable("The database schema is behind; run `counterfoil migrate`")
            }
            DbError::ReadOnly => Self::unavailable("The database is read-only; try again"),
            DbError::Untranslatable => Self::new(
                ErrorCode::InvalidRequest,
                "The request holds a character that the database's encoding cannot store",
            ),
            _ => Self::unavailable("The database is not available; try again"),
        };
        Self { cause: Some(error), ..problem }
    }
}

impl From<FieldFault> for Problem {
    fn from(FieldFault { kind, field, cause }: FieldFault) -> Self {
        let code = match kind {
            FaultKind::Invalid => ErrorCode::InvalidRequest,
            FaultKind::NotAnAddress => ErrorCode::InvalidEmail,
            FaultKind::UrlNotAllowed => ErrorCode::RedirectNotAllowed,
        };
        Self::in_field(code, field, cause)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(field, cause) => Self::invalid(field, cause),
            Error::Faulty(fault) => fault.into(),
            Error::BrandDeclared => Self::new(
                ErrorCode::BrandDeclared,
                "That brand comes from the settings or from counterfoil.toml, and is changed there",
            ),
            Error::NotFound(what) => Self::not_found(what),
            Error::Unmet(Unmet::NoSuchUser) => Self::not_found("user"),
            Error::Unmet(Unmet::SameAddress) => {
                Self::invalid("new_email", "is already this user's address")
            }
            Error::Unmet(Unmet::EmailTaken(holder)) => {
                let mut problem =
                    Self::in_field(ErrorCode::EmailTaken, "email", "belongs to another user");
                problem.particulars.holder_user_id = Some(holder.user_id);
                problem.particulars.holder_state = Some(holder.standing.state());
                problem
            }
            Error::Unmet(Unmet::EmailMismatch) => Self::in_field(
                ErrorCode::EmailMismatch,
                "email",
                "is not this user's address; change it with PUT first",
            ),
            Error::IdempotencyConflict => Self::in_field(
                ErrorCode::IdempotencyConflict,
                "Idempotency-Key",
                "was already used for a different request",
            ),
            Error::RateLimited(wait) => Self::rate_limited(wait),
            Error::Database(error) => error.into(),
            Error::NotLifted(reason) => {
                Self::unavailable(&format!("SES did not lift its own entry ({reason}); try again"))
            }
            Error::Internal => Self::internal(),
        }
    }
}

pub(crate) fn address_in(field: &str, text: &str) -> Result<Address, Problem> {
    text.parse().map_err(|cause| Problem::in_field(ErrorCode::InvalidEmail, field, cause))
}
