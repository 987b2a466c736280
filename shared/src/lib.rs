//! Counterfoil itself: the storage, use cases, routes and workers that the `counterfoil` command and
//! the Lambda functions share. The modules are its layers, and `tests/layers.rs` holds their order.
//!
//! What is public here is public for those binaries. Applications integrate over HTTP, and this
//! Rust interface may change in any release.

pub mod aws;
pub mod entropy;
pub mod http;
pub mod mail;
pub mod queue;
pub mod settings;
pub mod store;
pub mod telemetry;
pub mod use_cases;
pub mod workers;
