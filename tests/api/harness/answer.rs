//! A response. Reading one checks what the contract promises of every response.

use reqwest::Response;
use reqwest::header::HeaderMap;
use serde_json::Value;

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Answer {
    pub async fn read(response: Response) -> Self {
        let answer = Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.text().await.unwrap(),
        };
        assert!(answer.status < 500 || answer.status == 503, "{answer:#?}");
        assert!(!answer.request_id().is_empty(), "{answer:#?}");
        assert_eq!(answer.header("cache-control"), "no-store", "{answer:#?}");
        if matches!(answer.status, 429 | 503) {
            assert!(answer.header("retry-after").parse::<u32>().is_ok(), "{answer:#?}");
        }
        answer
    }

    /// Empty when absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn request_id(&self) -> &str {
        self.header("x-request-id")
    }

    pub fn replayed(&self) -> bool {
        self.header("idempotent-replayed") == "true"
    }

    #[track_caller]
    pub fn is(&self, status: u16) -> &Self {
        assert_eq!(self.status, status, "{}", self.body);
        self
    }

    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert!(
            self.is(status).header("content-type").starts_with("application/json"),
            "{self:#?}"
        );
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn page(&self, status: u16) -> &str {
        assert!(self.is(status).header("content-type").starts_with("text/html"), "{self:#?}");
        &self.body
    }

    #[track_caller]
    pub fn problem(&self, status: u16, code: &str) -> Value {
        assert_eq!(self.is(status).header("content-type"), "application/problem+json");
        let problem: Value = serde_json::from_str(&self.body).unwrap();
        assert_eq!(problem["code"], code, "{problem}");
        assert_eq!(problem["status"], status);
        assert!(!text(&problem["title"]).is_empty() && !text(&problem["detail"]).is_empty());
        if !self.replayed() {
            assert_eq!(problem["correlation_id"], self.request_id());
        }
        problem
    }

    /// An `invalid_request` whose detail names the field.
    #[track_caller]
    pub fn blames(&self, field: &str) {
        let problem = self.problem(400, "invalid_request");
        assert!(text(&problem["detail"]).contains(field), "{field} is not named: {problem}");
    }

    /// The reason of an `invalid_token` from redeem or inspect.
    #[track_caller]
    pub fn reason(&self) -> String {
        text(&self.problem(400, "invalid_token")["reason"]).to_owned()
    }

    /// All that a caller can see, with the request id blanked and without the date.
    pub fn appearance(&self) -> String {
        let mut headers = self.headers.clone();
        headers.remove("date");
        format!("{} {headers:?} {}", self.status, self.body).replace(self.request_id(), "")
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

/// One field of each object in a list.
#[track_caller]
pub fn column(list: &Value, field: &str) -> Vec<Value> {
    let items = list.as_array().unwrap_or_else(|| panic!("{list} is not a list"));
    items.iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
pub fn time(value: &Value) -> jiff::Timestamp {
    assert!(text(value).ends_with('Z'), "{value} is not in UTC");
    text(value).parse().unwrap()
}

pub fn count_status(answers: &[Answer], status: u16) -> usize {
    answers.iter().filter(|answer| answer.status == status).count()
}
