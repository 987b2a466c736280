//! The brands that are made at run time.

use std::collections::BTreeMap;

use axum::http::{Method, StatusCode};
use axum::response::IntoResponse;
use counterfoil_rules::brands::{BrandValues, is_name};
use counterfoil_rules::text::quotable;
use serde::Serialize;
use serde::de::IgnoredAny;
use utoipa::ToSchema;

use crate::http::toolkit::{Access, Call, Problem, Reply, Route, end_page, json, ok};
use crate::store::brands::{self, BrandKey, StoredBrand};
use crate::use_cases;
use crate::use_cases::app::App;

const PATH: &str = "/v1/brands/{name}";

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new(Method::PUT, PATH, Access::Application, put_brand)
            .described("putBrand", "Create a brand, or replace all of its values")
            .takes::<BrandValues>()
            .answers::<StoredBrand>(&[200, 201]),
        Route::get(PATH, Access::Application, get_brand)
            .described("getBrand", "Read a stored brand")
            .answers::<StoredBrand>(&[200]),
        Route::new(Method::DELETE, PATH, Access::Application, delete_brand)
            .described("deleteBrand", "Delete a brand and its keys, and skip its unsent emails"),
        Route::get("/v1/brands", Access::Application, list_brands)
            .described("listBrands", "List the stored brands by name")
            .with_query(&["limit", "after"])
            .answers::<BrandPage>(&[200]),
    ]
}

async fn put_brand(app: &App, call: &mut Call) -> Reply {
    // Serde cannot refuse them, since these fields are also a part of the answer.
    let known = serde_json::json!(BrandValues::default());
    let given: BTreeMap<String, IgnoredAny> = call.json()?;
    if let Some(unknown) = given.keys().find(|key| known.get(key).is_none()) {
        return Err(Problem::invalid(quotable(unknown), "is not a field of a brand"));
    }
    let values = call.json()?;
    let brand = use_cases::brands::put(app, call.caller(None), &call.parameter, &values).await?;
    let is_new = brand.created_at == brand.updated_at;
    Ok(json(if is_new { StatusCode::CREATED } else { StatusCode::OK }, &brand))
}

async fn get_brand(app: &App, call: &mut Call) -> Reply {
    use_cases::brands::check_is_storable(app, &call.parameter)?;
    let mut found = brands::find(&app.db, &[BrandKey::Name(call.parameter.clone())]).await?;
    ok(&found.pop().flatten().ok_or_else(|| Problem::not_found("brand"))?)
}

async fn delete_brand(app: &App, call: &mut Call) -> Reply {
    use_cases::brands::delete(app, call.caller(None), &call.parameter).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

#[derive(Serialize, ToSchema)]
struct BrandPage {
    brands: Vec<StoredBrand>,
    next_cursor: Option<String>,
}

async fn list_brands(app: &App, call: &mut Call) -> Reply {
    let query = call.query();
    let (after, limit) = (query.get("after"), query.limit()?);
    if !after.is_none_or(is_name) {
        return Err(Problem::invalid("after", "must be a `next_cursor` of this list"));
    }
    let mut brands = brands::by_name(&app.db, after, limit + 1).await?;
    let next_cursor = end_page(&mut brands, limit, |last| last.name.clone());
    ok(&BrandPage { brands, next_cursor })
}
