use std::time::Duration;

use axum::http::{Method, StatusCode};
use axum::response::Response;
use counterfoil_rules::audit::AuditAction;
use futures_util::future::BoxFuture;
use utoipa::ToSchema;
use utoipa::openapi::{RefOr, Schema};

use super::{Call, Reply};
use crate::use_cases::app::App;

pub(super) const USUAL_DEADLINE: Duration = Duration::from_millis(4500);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    /// No key, and no CORS.
    Open,
    /// No key; callable from the pages of `CORS_ORIGINS`.
    Browser,
    /// No key; errors are pages too.
    Page,
    /// A support key or an API key.
    Support,
    /// An API key.
    Application,
    /// A feedback key or an API key, also as the password of HTTP Basic.
    Feedback,
    /// A metrics key, a support key or an API key.
    Metrics,
    /// An admin key, which opens all the others too.
    Admin,
}

impl Access {
    pub(in crate::http) fn needs_key(self) -> bool {
        !matches!(self, Self::Open | Self::Browser | Self::Page)
    }
}

/// An `async fn(&App, &mut Call) -> Reply`. A plain `Fn` bound cannot say that its future borrows both.
pub(crate) trait Handler<'a>:
    Fn(&'a App, &'a mut Call) -> Self::Handling + Send + Sync + 'static
{
    type Handling: Future<Output = Reply> + Send + 'a;
}

impl<'a, F, Handling> Handler<'a> for F
where
    F: Fn(&'a App, &'a mut Call) -> Handling + Send + Sync + 'static,
    Handling: Future<Output = Reply> + Send + 'a,
{
    type Handling = Handling;
}

type BoxedHandler =
    Box<dyn for<'a> Fn(&'a App, &'a mut Call) -> BoxFuture<'a, Reply> + Send + Sync>;

/// Shows a person what a program would be told as JSON.
type ProblemPage = fn(&App, &Call, StatusCode) -> Response;

pub(crate) type Schemas = Vec<(String, RefOr<Schema>)>;

/// Adds a type's schema, and those that it refers to, and returns its name.
pub(in crate::http) type Register = fn(&mut Schemas) -> String;

pub(crate) fn register<T: ToSchema>(schemas: &mut Schemas) -> String {
    T::schemas(schemas);
    schemas.push((T::name().into_owned(), T::schema()));
    T::name().into_owned()
}

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub(in crate::http) access: Access,
    /// Whether its handler confines a key that has a brand. Such a key opens no other route.
    pub(super) keeps_to_a_brand: bool,
    /// What it reads about a person, for the audit trail. A change writes its own entry.
    pub(super) reading: Option<AuditAction>,
    pub(super) handler: BoxedHandler,
    pub(super) problem_page: Option<ProblemPage>,
    pub(in crate::http) body_limit: usize,
    /// If there are any, no other query parameter is accepted.
    pub(in crate::http) query: &'static [&'static str],
    pub(in crate::http) idempotent: bool,
    pub(super) is_shed_under_load: bool,
    pub(super) is_behind_gateway: bool,
    pub(super) deadline: fn(&App) -> Duration,
    /// The operation id and summary. A route without them is not in the API document.
    pub(in crate::http) description: Option<(&'static str, &'static str)>,
    pub(in crate::http) request: Option<Register>,
    pub(in crate::http) is_body_optional: bool,
    /// Without one, the route answers 204.
    pub(in crate::http) response: Option<(Register, &'static [u16])>,
}

impl Route {
    pub(crate) fn new(
        method: Method,
        path: &'static str,
        access: Access,
        handler: impl for<'a> Handler<'a>,
    ) -> Self {
        let body_limit = if access.needs_key() { 16 * 1024 } else { 2 * 1024 };
        Self {
            method,
            path,
            access,
            keeps_to_a_brand: false,
            reading: None,
            is_body_optional: false,
            handler: Box::new(move |app, call| Box::pin(handler(app, call))),
            problem_page: None,
            body_limit,
            query: &[],
            idempotent: false,
            is_shed_under_load: true,
            is_behind_gateway: false,
            deadline: |_| USUAL_DEADLINE,
            description: None,
            request: None,
            response: None,
        }
    }

    pub(crate) fn get(path: &'static str, access: Access, run: impl for<'a> Handler<'a>) -> Self {
        Self::new(Method::GET, path, access, run)
    }

    pub(crate) fn post(path: &'static str, access: Access, run: impl for<'a> Handler<'a>) -> Self {
        Self::new(Method::POST, path, access, run)
    }

    pub(crate) fn described(self, operation_id: &'static str, summary: &'static str) -> Self {
        Self { description: Some((operation_id, summary)), ..self }
    }

    pub(crate) fn takes<T: ToSchema>(self) -> Self {
        Self { request: Some(register::<T>), ..self }
    }

    pub(crate) fn may_take<T: ToSchema>(self) -> Self {
        Self { is_body_optional: true, ..self.takes::<T>() }
    }

    pub(crate) fn keeps_to_a_brand(self) -> Self {
        Self { keeps_to_a_brand: true, ..self }
    }

    pub(crate) fn audited_as(self, reading: AuditAction) -> Self {
        Self { reading: Some(reading), ..self }
    }

    pub(crate) fn answers<T: ToSchema>(self, statuses: &'static [u16]) -> Self {
        Self { response: Some((register::<T>, statuses)), ..self }
    }

    pub(crate) fn on_problem(self, page: ProblemPage) -> Self {
        Self { problem_page: Some(page), ..self }
    }

    pub(crate) fn up_to(self, body_limit: usize) -> Self {
        Self { body_limit, ..self }
    }

    /// For a handler whose time the settings decide.
    pub fn within(self, deadline: fn(&App) -> Duration) -> Self {
        Self { deadline, ..self }
    }

    /// For a route whose path comes from API Gateway, and so may not be the one that was called.
    pub fn behind_gateway(self) -> Self {
        Self { is_behind_gateway: true, ..self }
    }

    pub(in crate::http) fn names_a_user(&self) -> bool {
        self.access.needs_key() && self.path.contains("{user_id}")
    }

    pub(crate) fn with_query(self, query: &'static [&'static str]) -> Self {
        Self { query, ..self }
    }

    pub(crate) fn idempotent(self) -> Self {
        Self { idempotent: true, ..self }
    }

    /// For what watches the process, which would otherwise take an overload for its death.
    pub(crate) fn never_shed(self) -> Self {
        Self { is_shed_under_load: false, ..self }
    }
}
