//! From a record to a row for the batch route.

use csv::ByteRecord;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::columns::{Columns, Field};
use super::times::{self, DateOrder, Unclear};
use super::values;

/// A shorter lock comes from wrong passwords. That user needs a reset email, which a suspension stops.
const BRIEF_LOCK: SignedDuration = SignedDuration::from_hours(24);

pub struct ReadUser {
    pub row: Value,
    /// Suspended by a ban that has an end, which a suspension does not.
    pub is_banned_for_a_time: bool,
    pub is_locked_briefly: bool,
    /// The address starts with an apostrophe, which may or may not belong to it.
    pub keeps_apostrophe: bool,
}

#[derive(Debug)]
pub enum RowFault {
    AmbiguousDate { field: Field, text: String },
    Other(String),
}

impl RowFault {
    fn of(field: Field, cause: &str) -> Self {
        Self::Other(format!("`{field}` {cause}"))
    }
}

impl ReadUser {
    pub fn read(
        columns: &Columns,
        record: &ByteRecord,
        date_order: Option<DateOrder>,
    ) -> Result<Self, RowFault> {
        if record.iter().skip(columns.width).any(|extra| !extra.trim_ascii().is_empty()) {
            let cause = "has more fields than the header, so a separator is probably not in quotes";
            return Err(RowFault::Other(cause.into()));
        }
        let cells = Cells { columns, record, date_order, now: Timestamp::now() };
        let (user_id, email) = (cells.required(Field::UserId)?, cells.required(Field::Email)?);
        // Auth0 puts an apostrophe before every text. Without one before the id, an apostrophe
        // can be the address's own first character.
        let keeps_apostrophe = !user_id.starts_with('\'')
            && email
                .strip_prefix('\'')
                .is_some_and(|rest| !rest.starts_with(['=', '+', '-']) && !rest.ends_with('\''));
        let email = if keeps_apostrophe { email } else { values::unguarded(email) };
        let user_id = values::id(values::unguarded(user_id))
            .map_err(|cause| RowFault::of(Field::UserId, cause))?;
        let lock = cells.lock()?;
        let long_lock = lock.filter(|&end| end > cells.now + BRIEF_LOCK);
        let banned_until = cells.ban()?.max(long_lock);
        let row = json!({
            "user_id": user_id,
            "email": email,
            "verified_at": cells.verified_at(email)?,
            "suspended": banned_until.is_some() || cells.time(Field::SuspendedAt)?.is_some() || cells.switch(Field::Active)? == Some(false),
        });
        counterfoil_shared::http::check_batch_row(&row).map_err(RowFault::Other)?;
        Ok(Self {
            row,
            is_banned_for_a_time: banned_until.is_some_and(|end| !times::never_comes(end)),
            is_locked_briefly: lock.is_some() && banned_until.is_none(),
            keeps_apostrophe,
        })
    }
}

struct Cells<'a> {
    columns: &'a Columns,
    record: &'a ByteRecord,
    date_order: Option<DateOrder>,
    now: Timestamp,
}

impl<'a> Cells<'a> {
    fn verified_at(&self, email: &str) -> Result<Option<Timestamp>, RowFault> {
        let time = self.time(Field::VerifiedAt)?;
        let (switch, time) = match self.switch(Field::Verified) {
            Ok(switch) => (switch, time),
            // Auth.js keeps a time in `emailVerified`.
            Err(refusal) => match self.time(Field::Verified) {
                Err(RowFault::Other(_)) => return Err(refusal),
                own_time => (None, time.or(own_time?)),
            },
        };
        if switch == Some(false) && time.is_some() {
            return Err(RowFault::of(Field::Verified, "is false, but `verified_at` has a time"));
        }
        let mut listed = self
            .optional(Field::VerifiedAddresses)?
            .unwrap_or_default()
            .split(['|', ',', ';', ' ', '[', ']', '"']);
        let is_listed = listed.any(|address| address.eq_ignore_ascii_case(email));
        Ok(time.or(switch.unwrap_or(is_listed).then_some(self.now)))
    }

    /// The end of a ban that is in force. Better Auth has both columns, and clears them only when
    /// the user next signs in. Supabase has only the end.
    fn ban(&self) -> Result<Option<Timestamp>, RowFault> {
        let until = self.end(Field::SuspendedUntil)?;
        let is_banned = self.switch(Field::Suspended)?.unwrap_or(until.is_some());
        Ok(Some(until.unwrap_or(Timestamp::MAX)).filter(|&end| is_banned && end > self.now))
    }

    /// The end of a lock that is in force, as ASP.NET Identity judges it.
    fn lock(&self) -> Result<Option<Timestamp>, RowFault> {
        let is_lockable = self.switch(Field::Lockable)? != Some(false);
        Ok(self.end(Field::LockedUntil)?.filter(|&end| is_lockable && end > self.now))
    }

    fn end(&self, field: Field) -> Result<Option<Timestamp>, RowFault> {
        match self.optional(field)? {
            Some("infinity") => Ok(Some(Timestamp::MAX)),
            Some("-infinity" | "0") => Ok(None),
            _ => self.time(field),
        }
    }

    /// `None` for the ways in which databases write a null.
    fn text(&self, field: Field) -> Result<Option<&'a str>, RowFault> {
        let text = str::from_utf8(self.columns.cell(self.record, field))
            .map_err(|_| RowFault::of(field, "is not UTF-8; save the file as CSV UTF-8"))?;
        let text = counterfoil_rules::text::pasted(text);
        // A list of objects may name an address only to say that it is not verified.
        let is_plain_list = field == Field::VerifiedAddresses && !text.contains(':');
        if values::is_structured(values::unguarded(text)) && !is_plain_list {
            return Err(RowFault::of(field, "is an object or a list; export the plain value"));
        }
        Ok(Some(text).filter(|text| !matches!(*text, "" | "NULL" | "null" | "\\N")))
    }

    fn required(&self, field: Field) -> Result<&'a str, RowFault> {
        self.text(field)?.ok_or_else(|| RowFault::of(field, "is empty"))
    }

    /// More words mean nothing here than in an id, where they could be the id.
    fn optional(&self, field: Field) -> Result<Option<&'a str>, RowFault> {
        Ok(self.text(field)?.map(values::unguarded).filter(|text| {
            !matches!(*text, "" | "None" | "nil" | "NaN" | "NaT" | "NA" | "N/A" | "n/a")
                && !text.starts_with("0000-00-00")
        }))
    }

    fn switch(&self, field: Field) -> Result<Option<bool>, RowFault> {
        self.optional(field)?
            .map(values::switch)
            .transpose()
            .map_err(|cause| RowFault::of(field, cause))
    }

    fn time(&self, field: Field) -> Result<Option<Timestamp>, RowFault> {
        let Some(text) = self.optional(field)? else { return Ok(None) };
        times::parse(text, self.date_order).map(Some).map_err(|unclear| match unclear {
            Unclear::Ambiguous => RowFault::AmbiguousDate { field, text: text.to_owned() },
            Unclear::NotATime if text.replace(',', ".").parse::<f64>().is_ok() => RowFault::of(field, "is a bare number, as a spreadsheet counts days; format the column as a date and export again"),
            Unclear::NotATime => RowFault::of(
                field,
                "must be a time such as 2024-01-31 09:30:00+01 or 31 Jan 2024, with any zone as UTC or an offset",
            ),
        })
    }
}
