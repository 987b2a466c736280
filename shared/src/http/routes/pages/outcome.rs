//! What became of a posted form, as it is written into a URL. A browser is sent on to that URL, so
//! that Back, Forward and a reload show the outcome again and do not post again. Opening one
//! changes nothing and proves nothing.

use axum::http::StatusCode;
use counterfoil_rules::named_enum;

named_enum! {
    pub enum Outcome {
        Done = "done",
        Failed = "failed",
        Resent = "resent",
        InvalidAddress = "invalid_address",
        Limited = "limited",
        Unavailable = "unavailable",
    }
}

impl Outcome {
    /// Of a request that its handler gave up on.
    pub fn of_problem(status: StatusCode) -> Self {
        match status {
            StatusCode::TOO_MANY_REQUESTS => Self::Limited,
            _ if status.is_server_error() => Self::Unavailable,
            _ => Self::Failed,
        }
    }
}
