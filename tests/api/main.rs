//! The product against its contract: the real binary, over HTTP, on real PostgreSQL.
//!
//! `PG_BIN` picks another PostgreSQL, and `TEST_PGBOUNCER=1` puts PgBouncer in front of it.

mod support;

mod address_policy;
mod addresses;
mod batches;
mod brands;
mod budget;
mod caps;
mod codes;
mod commands;
mod conventions;
mod cors;
mod database_tls;
mod decisions;
mod declared_flows;
mod delivery;
mod doctor;
mod email_change;
mod email_change_undo;
mod email_verification;
mod erasure;
mod events;
mod explain;
mod external;
mod idempotency;
mod import;
mod input;
mod key_rotation;
mod languages;
mod later_releases;
mod magic_link;
mod migrations;
mod notices;
mod operations;
mod outages;
mod pages;
mod password_reset;
mod privacy;
mod proofs;
mod rate_limits;
mod redirects;
mod reports;
mod retention;
mod revocation;
mod round_trips;
mod secrecy;
mod sending;
mod sign_up;
mod support_desk;
mod support_tools;
mod suppressions;
mod templates;
mod users;
mod webhooks;
