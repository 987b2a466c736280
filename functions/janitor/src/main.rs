//! On a schedule, archives and deletes what has run out or passed `RETENTION`.

use std::process::ExitCode;

use counterfoil_lambda::{run, serve_events, start};
use counterfoil_shared::settings::DatabaseSettings;
use counterfoil_shared::use_cases::sweep::sweep;
use serde_json::Value;

fn main() -> ExitCode {
    run(async {
        let (settings, database) = start::<DatabaseSettings>()?;
        let db = database.pool()?;
        serve_events(&settings, async |_: Value, deadline| {
            Ok(sweep(&db, &settings, deadline).await?)
        })
        .await
    })
}
