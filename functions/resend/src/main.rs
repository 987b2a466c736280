//! The two public resend routes.

use std::process::ExitCode;

use counterfoil_lambda::{run, serve_http, start_app, with_queue};
use counterfoil_shared::http::resend_routes;
use counterfoil_shared::settings::needs;

fn main() -> ExitCode {
    run(async {
        serve_http(with_queue(start_app::<needs::ProductName>()?.0).await, resend_routes()).await
    })
}
