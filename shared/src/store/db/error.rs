use tokio_postgres::error::SqlState;

/// A database failure, by kind. PostgreSQL's own texts quote addresses, so none is kept.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DbError {
    #[error("a concurrent change got in the way")]
    Conflict,
    #[error("the request needs a transaction of its own")]
    Crowded,
    /// Nothing was committed, so the work can be repeated.
    #[error("the connection was lost")]
    ConnectionLost,
    #[error("the connection was lost during a commit, which may have succeeded")]
    CommitUnknown,
    #[error("cannot connect: {0}")]
    Unreachable(String),
    /// The statement failed, so nothing was committed.
    #[error("another transaction held a lock for too long")]
    Locked,
    #[error("the database did not answer in time")]
    TimedOut,
    #[error("the database is read-only")]
    ReadOnly,
    #[error("the database's disk is full")]
    DiskFull,
    #[error("the database's encoding lacks a character")]
    Untranslatable,
    #[error("the database refused the work (SQLSTATE {0})")]
    Refused(String),
    #[error("the schema is missing or behind")]
    SchemaBehind,
    #[error("unexpected database error ({0})")]
    Unexpected(String),
}

impl DbError {
    pub(in crate::store) fn while_connecting(error: &tokio_postgres::Error) -> Self {
        // No user's data has been sent yet, so this text is safe, and it tells an operator most.
        let source = std::error::Error::source(error);
        Self::Unreachable(
            source.map_or_else(|| error.to_string(), |source| format!("{error}: {source}")),
        )
    }

    pub(super) fn while_committing(self) -> Self {
        if self == Self::ConnectionLost { Self::CommitUnknown } else { self }
    }
}

impl From<tokio_postgres::Error> for DbError {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(state) = error.code() else { return Self::ConnectionLost };
        match *state {
            SqlState::T_R_SERIALIZATION_FAILURE
            | SqlState::T_R_DEADLOCK_DETECTED
            | SqlState::UNIQUE_VIOLATION
            // Two requests in one batch have claimed the same row.
            | SqlState::CARDINALITY_VIOLATION => Self::Conflict,
            SqlState::LOCK_NOT_AVAILABLE => Self::Locked,
            SqlState::QUERY_CANCELED => Self::TimedOut,
            SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT => Self::ConnectionLost,
            SqlState::INVALID_SCHEMA_NAME
            | SqlState::UNDEFINED_TABLE
            | SqlState::UNDEFINED_COLUMN
            | SqlState::UNDEFINED_FUNCTION
            | SqlState::UNDEFINED_OBJECT => Self::SchemaBehind,
            SqlState::READ_ONLY_SQL_TRANSACTION => Self::ReadOnly,
            SqlState::DISK_FULL => Self::DiskFull,
            SqlState::UNTRANSLATABLE_CHARACTER => Self::Untranslatable,
            SqlState::INSUFFICIENT_PRIVILEGE => Self::Refused(state.code().to_owned()),
            _ => match state.code().get(..2) {
                Some("08" | "57") => Self::ConnectionLost,
                Some("53" | "58") => Self::Refused(state.code().to_owned()),
                _ => Self::Unexpected(format!("SQLSTATE {}", state.code())),
            },
        }
    }
}
