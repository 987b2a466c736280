//! Making emails, sending them, and reading what providers report.

pub(crate) mod email;
pub(crate) mod encryption;
mod mime;
mod provider_codes;
pub(crate) mod reports;
pub mod templates;
pub(crate) mod transports;

pub use email::Origin;
