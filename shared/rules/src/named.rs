//! Enums that are stored and shown by name.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Declares an enum whose variants have one name each, in JSON, SQL, logs and the API document.
#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* $visibility:vis enum $enum:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $name:tt,)+
    }) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize,
            serde::Deserialize, utoipa::ToSchema, strum::Display, strum::EnumString,
            strum::IntoStaticStr, strum::VariantNames,
        )]
        $(#[$meta])*
        // From a string alone: serde would also take `{"name": null}`.
        #[serde(try_from = "String")]
        #[strum(parse_err_ty = String, parse_err_fn = $crate::named::unnamed::<Self>)]
        $visibility enum $enum {
            $($(#[$variant_meta])* #[serde(rename = $name)] #[strum(serialize = $name)] $variant,)+
        }

        #[allow(dead_code, reason = "not every enum is listed or named")]
        impl $enum {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                self.into()
            }
        }

        impl TryFrom<String> for $enum {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }
    };
}

pub fn unnamed<T: strum::VariantNames>(_: &str) -> String {
    format!("must be one of {}", T::VARIANTS.join(", "))
}

/// A named enum as it is read from the database, where a later release may have written a name
/// that this one lacks. Such a name is passed on as it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Open<T> {
    Known(T),
    Other(String),
}

impl<T: Copy> Open<T> {
    pub fn known(&self) -> Option<T> {
        match self {
            Self::Known(known) => Some(*known),
            Self::Other(_) => None,
        }
    }
}

impl<T: FromStr> Open<T> {
    pub fn named(name: String) -> Self {
        name.parse().map_or(Self::Other(name), Self::Known)
    }
}

impl<T> From<T> for Open<T> {
    fn from(known: T) -> Self {
        Self::Known(known)
    }
}

impl<T: PartialEq> PartialEq<T> for Open<T> {
    fn eq(&self, other: &T) -> bool {
        matches!(self, Self::Known(known) if known == other)
    }
}

impl<T: fmt::Display> fmt::Display for Open<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(known) => known.fmt(formatter),
            Self::Other(name) => formatter.write_str(name),
        }
    }
}
