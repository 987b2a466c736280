//! One request for a page: whose brand it has, its language, and how its outcome is answered.

use std::sync::Arc;

use axum::http::header::{
    ACCEPT_LANGUAGE, HOST, LOCATION, REFRESH, SET_COOKIE, UPGRADE_INSECURE_REQUESTS,
};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use counterfoil_rules::flows::FlowName;
use url::form_urlencoded;
use uuid::Uuid;

use super::link::Link;
use super::outcome::Outcome;
use super::typed;
use crate::http::toolkit::{self, Call};
use crate::mail::templates::{Page, Theme};
use crate::store::brands::BrandKey;
use crate::use_cases::app::App;

const SEC_FETCH_MODE: HeaderName = HeaderName::from_static("sec-fetch-mode");

pub(super) struct Visit<'a> {
    pub link: Link<'a>,
    /// Set when an outcome is being revisited.
    pub revisited: Option<Outcome>,
    /// What was in the form's field for an address.
    pub typed: String,
    /// The email's language, for a browser that asks for none that there is.
    locale: Option<String>,
    theme: Arc<Theme>,
    accepted: String,
    /// The id of the request whose log line says what happened.
    reference: Uuid,
    is_posted_by_a_browser: bool,
}

impl<'a> Visit<'a> {
    /// Looks up the page's brand, if that may be a stored one.
    pub async fn begin(app: &'a App, call: &mut Call) -> Self {
        let given = call.form().unwrap_or_else(|_| call.query());
        let link = Link::read(app, given.get("token").unwrap_or_default());
        let named = given.get("brand").filter(|_| link.flow.is_none());
        let is_declared = match named {
            Some(name) => app.templates.theme(Some(name)).is_some(),
            None => link.flow.is_some() && link.stored_brand.is_none(),
        };
        if !is_declared {
            let by_name = named.map(|name| BrandKey::Name(name.into()));
            let claimed = link.stored_brand.map(BrandKey::Mark).or(by_name);
            call.page_brand = app.brand_of_page(claimed, &host(call)).await;
        }
        Self::new(app, call)
    }

    pub fn new(app: &'a App, call: &Call) -> Self {
        let form = call.form().ok();
        let is_posted = form.is_some();
        let given = form.unwrap_or_else(|| call.query());
        let is_astray = call.page_brand.as_ref().is_some_and(|it| it.is_astray);
        let link = Link::read(app, given.get("token").filter(|_| !is_astray).unwrap_or_default());
        let revisited = given.get("result").and_then(|it| it.parse().ok()).filter(|_| !is_posted);
        let reference = revisited.and(given.get("reference")).and_then(|it| it.parse().ok());
        let typed = match reference {
            Some(reference) => typed::recall(call, reference),
            None => given.get("email").filter(|_| is_posted).map(typed::cut),
        };
        let declared = || match (link.flow, given.get("brand")) {
            (Some(_), _) => app.templates.theme(link.brand),
            (None, Some(name)) => app.templates.theme(Some(name)),
            (None, None) => app.declared_at(&host(call)),
        };
        let theme = call.page_brand.clone().map(|it| it.theme).or_else(declared);
        // Browsers send the first only to https and loopback, and the second everywhere else.
        let is_navigation = call.header_text(SEC_FETCH_MODE) == "navigate"
            || call.header_text(UPGRADE_INSECURE_REQUESTS) == "1";
        Self {
            link,
            revisited,
            typed: typed.unwrap_or_default(),
            locale: revisited.and(given.get("locale")).map(str::to_owned),
            theme: theme.unwrap_or_else(|| app.templates.theme_or_default(None)),
            accepted: call.header_text(ACCEPT_LANGUAGE).to_owned(),
            reference: reference.unwrap_or(call.id),
            is_posted_by_a_browser: is_posted && is_navigation,
        }
    }

    pub fn follow_email(&mut self, flow: &FlowName, locale: Option<&str>) {
        self.locale = locale.map(|locale| self.theme.language_of(flow, Some(locale)));
    }

    pub fn show(&self, status: StatusCode, page: &Page) -> Response {
        let locales = [&self.accepted, self.locale.as_deref().unwrap_or_default()];
        toolkit::page(status, self.theme.page(page, &locales, self.reference))
    }

    /// A program gets the status and the page. A browser is sent on to the outcome's URL, under
    /// `path`, which is relative since a proxy may have put these routes under a path of its own.
    pub fn answer(
        &self,
        path: &str,
        outcome: Outcome,
        status: StatusCode,
        page: &Page,
    ) -> Response {
        if !self.is_posted_by_a_browser {
            return self.show(status, page);
        }
        let url = format!("{path}?{}", self.query_of(outcome));
        let header = |text| HeaderValue::try_from(text).expect("the query is percent-encoded");
        if matches!(outcome, Outcome::Limited | Outcome::Unavailable) {
            // Alarms count these statuses, so a header sends the browser on in place of a redirect.
            return ([(REFRESH, header(format!("0; url={url}")))], self.show(status, page))
                .into_response();
        }
        let is_refused = matches!(outcome, Outcome::Failed | Outcome::InvalidAddress);
        let cookie = (is_refused && !self.typed.is_empty()).then(|| {
            let is_https =
                self.theme.brand.public_url.as_ref().is_some_and(|it| it.starts_with("https:"));
            [(SET_COOKIE, typed::cookie(self.reference, &self.typed, is_https))]
        });
        (StatusCode::SEE_OTHER, cookie, [(LOCATION, header(url))]).into_response()
    }

    /// The query that leads back to the form.
    pub fn retry_query(&self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        match &self.link.token {
            Some(token) => query.append_pair("token", token.reveal()),
            None => query.extend_pairs(self.theme.brand.name().map(|name| ("brand", name))),
        };
        query.finish()
    }

    fn query_of(&self, outcome: Outcome) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.append_pair("result", &outcome.to_string());
        query.extend_pairs(self.locale.iter().map(|locale| ("locale", locale)));
        match (outcome, self.link.flow, &self.link.token) {
            (Outcome::Done, flow, _) => {
                query.extend_pairs(flow.map(|flow| ("flow", flow.name.as_str())));
                query.extend_pairs(self.theme.brand.name().map(|name| ("brand", name)))
            }
            // It was in the URL of the page before, and the form may need it again.
            (_, _, Some(token)) => query.append_pair("token", token.reveal()),
            _ => query.extend_pairs(self.theme.brand.name().map(|name| ("brand", name))),
        };
        if !matches!(outcome, Outcome::Done | Outcome::Resent) {
            query.append_pair("reference", &self.reference.to_string());
        }
        query.finish()
    }
}

fn host(call: &Call) -> String {
    call.header_text(HOST).to_ascii_lowercase()
}
