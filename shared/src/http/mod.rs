//! HTTP. A route is data, so that the routers, the API document and the stack's test agree.

mod routes;
mod toolkit;

pub use routes::{
    all_routes, check_batch_row, consume_routes, resend_routes, server_routes, worker_routes,
};
pub use toolkit::{Peer, Route, router};
