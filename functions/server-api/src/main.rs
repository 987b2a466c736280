//! Every route that takes a key, and the console.

use std::process::ExitCode;

use counterfoil_lambda::{run, serve_http, start_app, with_queue};
use counterfoil_shared::http::server_routes;
use counterfoil_shared::settings::needs;

fn main() -> ExitCode {
    run(async {
        serve_http(with_queue(start_app::<needs::ApiKeys>()?.0).await, server_routes()).await
    })
}
