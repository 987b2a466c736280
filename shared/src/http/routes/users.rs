use axum::http::{Method, StatusCode};
use counterfoil_rules::audit::AuditAction;
use counterfoil_rules::users::UserView;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::http::toolkit::{Access, Call, Problem, Reply, Route, address_in, json, ok};
use crate::store;
use crate::use_cases::app::App;
use crate::use_cases::users::{self, Update};

pub(crate) fn routes() -> Vec<Route> {
    const USER: &str = "/v1/users/{user_id}";
    vec![
        Route::new(Method::PUT, USER, Access::Application, put_user)
            .described("putUser", "Create or update a user")
            .takes::<UserUpdate>()
            .answers::<UserView>(&[200, 201]),
        Route::get(USER, Access::Support, get_user)
            .described("getUser", "Read a user")
            .audited_as(AuditAction::ReadUser)
            .answers::<UserView>(&[200]),
        Route::post("/v1/users/lookup", Access::Support, look_up_user)
            .described("lookUpUser", "Find the user whose present address this is")
            .audited_as(AuditAction::ReadUser)
            .takes::<UserLookup>()
            .answers::<UserView>(&[200]),
    ]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct UserUpdate {
    /// Required to create. A new address makes the user unverified and revokes their tokens.
    #[schema(example = "someone@example.com")]
    email: Option<String>,
    verified: Option<bool>,
    suspended: Option<bool>,
}

async fn put_user(app: &App, call: &mut Call) -> Reply {
    let user_id = call.path_user_id()?;
    let UserUpdate { email, verified, suspended } = call.json()?;
    let email = email.map(|email| address_in("email", &email)).transpose()?;
    let (user, created) =
        users::put(app, call.caller(None), &user_id, &Update { email, verified, suspended })
            .await?;
    Ok(json(if created { StatusCode::CREATED } else { StatusCode::OK }, &user))
}

async fn get_user(app: &App, call: &mut Call) -> Reply {
    ok(&store::users::by_id(&app.db, app.flows(), &call.path_user_id()?)
        .await?
        .ok_or_else(|| Problem::not_found("user"))?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct UserLookup {
    #[schema(example = "someone@example.com")]
    email: String,
}

async fn look_up_user(app: &App, call: &mut Call) -> Reply {
    let address = address_in("email", &call.json::<UserLookup>()?.email)?;
    call.hold_to_floor(app);
    let user = store::users::by_address(&app.db, app.flows(), &address)
        .await?
        .ok_or_else(|| Problem::not_found("user"))?;
    call.log.user_id = Some(user.user_id.clone());
    ok(&user)
}
