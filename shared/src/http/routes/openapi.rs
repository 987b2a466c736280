//! The API document, made from the same route table as the routers.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use counterfoil_rules::events::EventType;
use serde_json::{Map, Value, json};

use crate::http::toolkit::{Access, Call, Reply, Route};
use crate::http::toolkit::{ProblemBody, Schemas, register};
use crate::use_cases::app::App;

pub(super) fn routes() -> Vec<Route> {
    vec![Route::get("/openapi.json", Access::Open, serve_document)]
}

async fn serve_document(_: &App, _: &mut Call) -> Reply {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| document().to_string());
    Ok(([(CONTENT_TYPE, "application/json")], DOCUMENT.as_str()).into_response())
}

fn document() -> Value {
    let mut schemas = Schemas::new();
    register::<ProblemBody>(&mut schemas);
    register::<EventType>(&mut schemas);
    let mut paths: BTreeMap<_, Map<_, _>> = BTreeMap::new();
    for route in super::all_routes() {
        if let Some(operation) = operation(&route, &mut schemas) {
            paths
                .entry(route.path)
                .or_default()
                .insert(route.method.as_str().to_ascii_lowercase(), operation);
        }
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Counterfoil", "version": env!("CARGO_PKG_VERSION"), "license": { "name": "MIT", "identifier": "MIT" } },
        "paths": paths,
        "components": {
            "schemas": schemas.into_iter().collect::<BTreeMap<_, _>>(),
            "responses": { "Problem": { "description": "Not carried out; `code` says why", "content": content("application/problem+json", "Problem") } },
            "securitySchemes": { "key": { "type": "http", "scheme": "bearer" } },
        },
    })
}

fn operation(route: &Route, schemas: &mut Schemas) -> Option<Value> {
    let (operation_id, summary) = route.description?;
    let mut responses = Map::new();
    match route.response {
        Some((register, statuses)) => {
            let success = json!({ "description": "Success", "content": content("application/json", &register(schemas)) });
            responses.extend(statuses.iter().map(|status| (status.to_string(), success.clone())));
        }
        None => drop(responses.insert("204".into(), json!({ "description": "Done" }))),
    }
    responses
        .extend(["4XX", "503"].map(|status| {
            (status.to_owned(), json!({ "$ref": "#/components/responses/Problem" }))
        }));

    let in_path =
        route.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let parameters: Vec<_> = (in_path.map(|name| parameter(name, "path")))
        .chain(route.query.iter().map(|name| parameter(name, "query")))
        .chain(route.names_a_user().then(|| parameter("X-User-Id", "header")))
        .chain(route.idempotent.then(|| parameter("Idempotency-Key", "header")))
        .collect();
    let mut operation = json!({
        "operationId": operation_id,
        "summary": summary,
        "security": if route.access.needs_key() { json!([{ "key": [] }]) } else { json!([]) },
        "parameters": parameters,
        "responses": responses,
    });
    if let Some(register) = route.request {
        operation["requestBody"] = json!({ "required": !route.is_body_optional, "content": content("application/json", &register(schemas)) });
    }
    if route.access == Access::Support {
        operation["description"] = "A support key may call this too.".into();
    } else if route.access == Access::Admin {
        operation["description"] = "Only an admin key may call this.".into();
    }
    Some(operation)
}

fn parameter(name: &str, place: &str) -> Value {
    let schema = match name {
        "limit" => json!({ "type": "integer", "minimum": 1, "maximum": 1000, "default": 100 }),
        "hours" => json!({ "type": "integer", "minimum": 1, "maximum": 2160, "default": 24 }),
        "after" => {
            json!({ "type": "string", "description": "The `next_cursor` of the page before." })
        }
        "type" => reference("EventType"),
        "action" => reference("AuditAction"),
        "key" => json!({ "type": "string", "description": "The name of a key." }),
        "name" => json!({ "type": "string", "pattern": "^[a-z0-9][a-z0-9_-]{0,62}$" }),
        "user_id" => json!({ "type": "string", "minLength": 1, "maxLength": 255 }),
        "Idempotency-Key" => json!({ "type": "string", "pattern": "^[!-~]{1,255}$" }),
        "X-User-Id" => json!({
            "type": "string",
            "description": "The path's `user_id` again, percent-encoded as UTF-8. The request is \
                refused if the two differ. On the AWS stack, a call that changes a user needs it.",
        }),
        "id" | "receipt_id" | "correlation_id" => json!({ "type": "string", "format": "uuid" }),
        "reference" => json!({
            "type": "string",
            "format": "uuid",
            "description": "A receipt id or a correlation id to point out.",
        }),
        _ => unreachable!("the parameter {name} has no schema"),
    };
    json!({ "name": name, "in": place, "required": place == "path", "schema": schema })
}

fn content(media_type: &str, schema: &str) -> Value {
    json!({ media_type: { "schema": reference(schema) } })
}

fn reference(schema: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{schema}") })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_document_is_the_served_one() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/openapi.json");
        let served = format!("{:#}\n", super::document());
        if std::env::var_os("UPDATE_OPENAPI").is_some() {
            std::fs::write(path, &served).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == served,
            "docs/openapi.json has drifted; run the tests with UPDATE_OPENAPI=1"
        );
    }
}
