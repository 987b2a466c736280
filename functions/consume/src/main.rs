//! The public consume route and the confirm pages. It calls no AWS API, so that it starts fastest:
//! an undo email that it queues is left to the poller.

use std::process::ExitCode;

use counterfoil_lambda::{run, serve_http, start_app};
use counterfoil_shared::http::consume_routes;
use counterfoil_shared::settings::needs;

fn main() -> ExitCode {
    run(async { serve_http(start_app::<needs::ProductName>()?.0, consume_routes()).await })
}
