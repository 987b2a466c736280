//! A query string or a form.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use counterfoil_rules::text::quotable;

use super::Problem;

pub(crate) struct Parameters(Vec<(String, String)>);

impl Parameters {
    pub(super) fn parse(encoded: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(encoded).into_owned().collect())
    }

    /// A misspelt filter must not quietly return everything.
    pub(super) fn allow_only(&self, names: &[&str]) -> Result<(), Problem> {
        match self.0.iter().find(|(name, _)| !names.contains(&name.as_str())) {
            Some((name, _)) => {
                Err(Problem::invalid(quotable(name), "is not a parameter of this route"))
            }
            None => Ok(()),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, Problem> {
        self.get(name)
            .map(|value| value.parse().map_err(|cause| Problem::invalid(name, cause)))
            .transpose()
    }

    pub fn number(
        &self,
        name: &str,
        range: RangeInclusive<i64>,
        default: i64,
    ) -> Result<i64, Problem> {
        let number = self
            .get(name)
            .map_or(Some(default), |value| value.parse().ok())
            .filter(|number| range.contains(number));
        number.ok_or_else(|| {
            Problem::invalid(
                name,
                format!("must be a whole number from {} to {}", range.start(), range.end()),
            )
        })
    }

    pub fn limit(&self) -> Result<i64, Problem> {
        self.number("limit", 1..=1000, 100)
    }

    pub fn cursor<T: FromStr>(&self) -> Result<Option<T>, Problem> {
        let parse = |value: &str| {
            value
                .parse()
                .map_err(|_| Problem::invalid("after", "must be a `next_cursor` of this list"))
        };
        self.get("after").map(parse).transpose()
    }
}

/// Cuts rows that were read with `limit + 1` down to a page, and gives the cursor if more follow.
pub(crate) fn end_page<T>(
    rows: &mut Vec<T>,
    limit: i64,
    cursor_of: impl Fn(&T) -> String,
) -> Option<String> {
    let more = rows.len() as i64 > limit;
    rows.truncate(limit as usize);
    rows.last().filter(|_| more).map(cursor_of)
}
