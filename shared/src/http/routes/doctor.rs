//! The checks of the installation. The two routes for `doctor --send-to` are the command's own.

use crate::http::toolkit::{Access, AddressRequest, Call, Reply, Route, ok};
use crate::use_cases::app::App;
use crate::use_cases::doctor::{self, DoctorReport, trial};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/doctor", Access::Support, examine)
            .described("doctor", "Check the installation, and learn how to mend it")
            .within(doctor::deadline)
            .answers::<DoctorReport>(&[200]),
        Route::post("/v1/doctor/emails", Access::Application, begin_trials),
        Route::get("/v1/doctor/emails/{receipt_id}", Access::Application, look_at_trial),
    ]
}

async fn examine(app: &App, _: &mut Call) -> Reply {
    ok(&doctor::examine(app).await)
}

async fn begin_trials(app: &App, call: &mut Call) -> Reply {
    let address = AddressRequest::read(call)?;
    ok(&trial::begin(app, call.caller(None), &address).await?)
}

async fn look_at_trial(app: &App, call: &mut Call) -> Reply {
    ok(&trial::look(app, call.path_receipt_id()?).await?)
}
