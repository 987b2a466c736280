//! The world around the product: PostgreSQL, a mail server, a webhook receiver and a client.

pub mod answer;
pub mod app;
pub mod call;
pub mod certificates;
pub mod cluster;
pub mod command;
pub mod database;
pub mod email;
pub mod pgbouncer;
pub mod proxy;
pub mod receiver;
pub mod server;
pub mod smtp;
pub mod steps;
pub mod wait;

pub use answer::{Answer, column, count_status, text, time};
pub use app::{App, NO_COOLDOWN, Stage};
pub use call::race;
pub use command::{ADMIN_KEY, API_KEY, PUBLIC_URL, SUPPORT_KEY, TOKEN_KEY};
pub use email::Email;
pub use serde_json::{Value, json};
pub use server::Server;
pub use smtp::{Behaviour, Smtp};
pub use steps::*;
pub use wait::{eventually, until};
