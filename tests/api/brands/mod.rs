//! Several products, or many customers, on one installation.

mod declared;
mod stored;
