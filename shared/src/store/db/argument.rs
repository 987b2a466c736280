//! An unnamed statement is sent together with the types of its parameters.

use jiff::Timestamp;
use serde::Serialize;
use tokio_postgres::types::{ToSql, Type};
use uuid::Uuid;

pub(crate) trait Argument: ToSql + Sync {
    fn sql_type(&self) -> Type;
}

macro_rules! arguments {
    ($($rust:ty => $sql:ident,)+) => {$(
        impl Argument for $rust {
            fn sql_type(&self) -> Type {
                Type::$sql
            }
        }

        impl Argument for Option<$rust> {
            fn sql_type(&self) -> Type {
                Type::$sql
            }
        }
    )+};
}

arguments! {
    &str => TEXT,
    String => TEXT,
    bool => BOOL,
    i64 => INT8,
    f64 => FLOAT8,
    Uuid => UUID,
    Timestamp => TIMESTAMPTZ,
    Vec<&str> => TEXT_ARRAY,
    Vec<&[u8]> => BYTEA_ARRAY,
    Vec<i64> => INT8_ARRAY,
    Vec<Uuid> => UUID_ARRAY,
}

/// For a parameter that the statement casts with `::jsonb`.
pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values have string keys")
}

pub(super) fn typed<'a>(arguments: &[&'a dyn Argument]) -> Vec<(&'a (dyn ToSql + Sync), Type)> {
    arguments
        .iter()
        .map(|&argument| (argument as &(dyn ToSql + Sync), argument.sql_type()))
        .collect()
}
