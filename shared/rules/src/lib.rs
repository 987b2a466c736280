//! Counterfoil's rules. Nothing here does I/O or reads a clock: the time, the policy and anything
//! random come in as arguments, and what has to be written goes out as a value.
//!
//! This crate is internal to Counterfoil, and may change in any release.

#[macro_use]
pub mod named;

pub mod accounts;
pub mod addresses;
pub mod api_keys;
pub mod audit;
pub mod backoff;
pub mod brands;
pub mod checks;
pub mod content;
pub mod context;
pub mod delivery;
pub mod events;
pub mod fault;
pub mod flows;
pub mod keys;
pub mod limits;
pub mod masking;
pub mod policy;
pub mod receipts;
pub mod redirects;
pub mod requests;
pub mod scalar;
pub mod suppressions;
#[cfg(test)]
mod tests;
pub mod text;
pub mod tokens;
pub mod traces;
pub mod users;
pub mod wildcards;
