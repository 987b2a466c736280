//! Which column holds which field.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use csv::ByteRecord;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    UserId,
    Email,
    Verified,
    VerifiedAt,
    /// A list, in which the user's address may be.
    VerifiedAddresses,
    Suspended,
    SuspendedAt,
    SuspendedUntil,
    /// Set by too many wrong passwords as well as by an administrator.
    LockedUntil,
    /// Whether a lock would count, which is true of nearly everyone.
    Lockable,
    Active,
}

impl Field {
    const ALL: [Self; 11] = [
        Self::UserId,
        Self::Email,
        Self::Verified,
        Self::VerifiedAt,
        Self::VerifiedAddresses,
        Self::Suspended,
        Self::SuspendedAt,
        Self::SuspendedUntil,
        Self::LockedUntil,
        Self::Lockable,
        Self::Active,
    ];

    /// Its own name first. A title in an earlier group wins, and two in one group are a conflict.
    fn titles(self) -> &'static [&'static [&'static str]] {
        match self {
            Self::UserId => {
                &[&["user_id"], &["uid", "local_id", "sub"], &["id", "pk"], &["cognito:username"]]
            }
            Self::Email => {
                &[&["email"], &["primary_email_address", "primary_email"], &["email_address"]]
            }
            Self::Verified => &[
                &["verified", "email_verified", "is_verified", "is_email_verified"],
                &["email_confirmed", "is_email_confirmed"],
            ],
            Self::VerifiedAt => {
                &[&["verified_at", "email_verified_at"], &["email_confirmed_at"], &["confirmed_at"]]
            }
            Self::VerifiedAddresses => &[&["verified_addresses", "verified_email_addresses"]],
            Self::Suspended => &[
                &["suspended", "is_suspended"],
                &["banned", "is_banned"],
                &["blocked", "is_blocked"],
                &["disabled", "is_disabled"],
            ],
            Self::SuspendedAt => {
                &[&["suspended_at"], &["banned_at"], &["blocked_at"], &["disabled_at"]]
            }
            Self::SuspendedUntil => &[
                &["suspended_until"],
                &["banned_until", "ban_expires"],
                &["blocked_until"],
                &["disabled_until"],
            ],
            Self::LockedUntil => &[
                &["locked_until", "lock_until", "account_locked_until"],
                &["lockout_end", "lockout_until", "locked_out_until"],
                &["lockout_end_date_utc", "lockout_end_date"],
                &["lock_expires", "lock_expires_at", "lockout_expires_at"],
            ],
            Self::Lockable => {
                &[&["lockable", "is_lockable"], &["lockout_enabled", "is_lockout_enabled"]]
            }
            Self::Active => &[&["active", "is_active"], &["enabled", "is_enabled"]],
        }
    }

    /// Of a title that is `plain`.
    fn rank_of(self, title: &str) -> Option<usize> {
        let is_it =
            |known: &&str| title.chars().eq(known.chars().filter(char::is_ascii_alphanumeric));
        self.titles().iter().position(|group| group.iter().any(is_it))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.titles()[0][0])
    }
}

/// One `--column`.
#[derive(Clone)]
pub struct ColumnChoice {
    field: Field,
    /// A title or a number. Empty if the field is not to be read.
    column: String,
}

impl FromStr for ColumnChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let choice = text.split_once('=').and_then(|(name, column)| {
            let field = Field::ALL.into_iter().find(|field| field.to_string() == name.trim())?;
            Some(Self { field, column: column.trim().to_owned() })
        });
        choice.ok_or_else(|| {
            let fields = Field::ALL.map(|field| field.to_string()).join(", ");
            format!("write FIELD=TITLE, where FIELD is one of {fields}")
        })
    }
}

impl ColumnChoice {
    fn place_in(&self, titles: &[String]) -> Result<usize> {
        let Self { field, column } = self;
        let exact = titles.iter().position(|title| title == column);
        let alike = || titles.iter().position(|title| plain(title) == plain(column));
        let numbered =
            || column.parse::<usize>().ok()?.checked_sub(1).filter(|&it| it < titles.len());
        exact.or_else(alike).or_else(numbered).with_context(|| {
            format!("--column {field}={column}: there is no such column among {titles:?}")
        })
    }
}

pub struct Columns {
    titles: Vec<String>,
    places: BTreeMap<Field, usize>,
    /// How many cells a row may have.
    pub width: usize,
    has_header: bool,
}

impl Columns {
    /// How much a record looks like the header.
    pub fn count_known(record: &ByteRecord, choices: &[ColumnChoice]) -> usize {
        let is_known = |title: &&String| {
            let letters = plain(title);
            Field::ALL.iter().any(|field| field.rank_of(&letters).is_some())
                || choices.iter().any(|it| !title.is_empty() && plain(&it.column) == letters)
        };
        titles_in(record).iter().filter(is_known).count()
    }

    pub fn named_by(header: &ByteRecord, choices: &[ColumnChoice]) -> Result<Self> {
        let titles = titles_in(header);
        let mut places = chosen(&titles, choices)?;
        // Where phones are confirmed too, as in Supabase, `confirmed_at` may speak of either.
        let has_phones = titles.iter().any(|title| plain(title) == "phoneconfirmedat");
        for field in
            Field::ALL.into_iter().filter(|&field| choices.iter().all(|it| it.field != field))
        {
            let free = titles.iter().enumerate().filter(|(place, title)| {
                let is_unclear = has_phones && plain(title) == "confirmedat";
                !is_unclear && places.values().all(|taken| taken != place)
            });
            let mut ranked: Vec<_> = free
                .filter_map(|(place, title)| Some((field.rank_of(&plain(title))?, place)))
                .collect();
            ranked.sort_unstable();
            match ranked[..] {
                [(rank, one), (next_rank, other), ..] if rank == next_rank => bail!(
                    "two columns stand for {field}: {:?} and {:?}. Choose with --column {field}=TITLE",
                    titles[one],
                    titles[other]
                ),
                [(_, place), ..] => drop(places.insert(field, place)),
                [] => {}
            }
        }
        Self { width: titles.len(), titles, places, has_header: true }.complete()
    }

    pub fn numbered(width: usize, choices: &[ColumnChoice]) -> Result<Self> {
        let titles: Vec<_> = (1..=width).map(|number| number.to_string()).collect();
        Self { places: chosen(&titles, choices)?, titles, width, has_header: false }.complete()
    }

    pub fn is_from_firebase(first: &ByteRecord) -> bool {
        let is_hash_or_empty = |cell: &[u8]| cell.is_empty() || cell.len() > 20;
        first.len() >= 26
            && (first[1].is_empty() || first[1].contains(&b'@'))
            && matches!(&first[2], b"true" | b"false")
            && is_hash_or_empty(&first[3])
    }

    pub fn of_firebase(choices: &[ColumnChoice]) -> Result<Self> {
        let usual =
            [(Field::UserId, 1), (Field::Email, 2), (Field::Verified, 3), (Field::Suspended, 27)];
        let usual =
            usual.into_iter().filter(|(field, _)| choices.iter().all(|it| it.field != *field));
        let usual = usual.map(|(field, number)| ColumnChoice { field, column: number.to_string() });
        let columns =
            Self::numbered(28, &usual.chain(choices.iter().cloned()).collect::<Vec<_>>())?;
        // The last cell is JSON, whose commas some versions leave without quotes.
        Ok(Self { width: usize::MAX, ..columns })
    }

    fn complete(self) -> Result<Self> {
        for field in [Field::UserId, Field::Email] {
            ensure!(
                self.has(field),
                "none of the columns {:?} is known as {field}. Say which it is with --column {field}=TITLE",
                self.titles
            );
        }
        Ok(self)
    }

    pub fn has(&self, field: Field) -> bool {
        self.places.contains_key(&field)
    }

    pub fn cell<'a>(&self, record: &'a ByteRecord, field: Field) -> &'a [u8] {
        self.places.get(&field).and_then(|&place| record.get(place)).unwrap_or_default()
    }

    /// What a person should know before trusting the result, a line each.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        let renamed = self
            .places
            .iter()
            .filter(|(field, place)| plain(&field.to_string()) != plain(&self.titles[**place]));
        let renamed: Vec<_> = renamed
            .map(|(field, &place)| format!("{field} from column {:?}", self.titles[place]))
            .collect();
        if !renamed.is_empty() {
            remarks.push(format!("Reading {}.", renamed.join(", ")));
        }
        let unused =
            self.titles.iter().enumerate().filter(|(place, _)| {
                self.has_header && !self.places.values().any(|it| it == place)
            });
        let unused: Vec<_> = unused.map(|(_, title)| title).collect();
        if !unused.is_empty() {
            remarks.push(format!("Ignoring the columns {unused:?}."));
        }
        let says_verified = [Field::Verified, Field::VerifiedAt, Field::VerifiedAddresses]
            .into_iter()
            .any(|field| self.has(field));
        for title in unused {
            let is_covered = self.has(Field::VerifiedAt) && plain(title) == "confirmedat";
            if let Some(field) = resembled_field(title).filter(|_| !is_covered) {
                let state = if matches!(field, Field::Verified | Field::VerifiedAt) {
                    "verified"
                } else {
                    "blocked"
                };
                let advice = advice(field, title);
                remarks.push(format!(
                    "Warning: the column {title:?} is ignored, but may say who is {state}. {advice}"
                ));
            }
        }
        if !says_verified {
            remarks.push(
                "Warning: no column is read as verification, so every new user is unverified."
                    .into(),
            );
        }
        remarks
    }
}

fn chosen(titles: &[String], choices: &[ColumnChoice]) -> Result<BTreeMap<Field, usize>> {
    let mut places = BTreeMap::new();
    for choice in choices.iter().filter(|choice| !choice.column.is_empty()) {
        let earlier = places.insert(choice.field, choice.place_in(titles)?);
        ensure!(earlier.is_none(), "--column names {} twice", choice.field);
    }
    Ok(places)
}

fn titles_in(record: &ByteRecord) -> Vec<String> {
    record.iter().map(|title| String::from_utf8_lossy(title).trim().to_owned()).collect()
}

/// So that `ReadUser ID`, `userId` and `user_id` are one title.
fn plain(title: &str) -> String {
    title.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A flag that reads a column backwards does harm that a second import cannot undo.
fn advice(field: Field, title: &str) -> String {
    let letters = plain(title);
    let has = |parts: &[&str]| parts.iter().any(|part| letters.contains(part));
    let is_negated = has(&["unverif", "unconfirm", "unlock", "unblock", "unsuspend"])
        || has(&["not", "nonlock", "pending", "need", "require", "await"]);
    if is_negated {
        "Its title suggests that it says the opposite, so turn it round in the file first.".into()
    } else if has(&["status"]) && field == Field::Suspended {
        format!(
            "To use it, add --column active={title:?} if true means active, or --column suspended={title:?} if true means blocked."
        )
    } else {
        format!("To use it, add --column {field}={title:?}.")
    }
}

/// The field that a column which is not read seems to be about.
fn resembled_field(title: &str) -> Option<Field> {
    let letters = plain(title);
    let has = |parts: &[&str]| parts.iter().any(|part| letters.contains(part));
    let is_time = ["at", "on", "date", "time"].iter().any(|end| letters.ends_with(end));
    if has(&[
        "phone",
        "token",
        "sent",
        "reason",
        "change",
        "mfa",
        "factor",
        "unconfirmedemail",
        "unverifiedemail",
        "lastactive",
        "lastlock",
        "lockcount",
        "lockoutcount",
        "attempts",
    ]) {
        None
    } else if has(&["verif", "confirm", "validated"]) || has(&["activat"]) && !has(&["deactivat"]) {
        Some(if is_time { Field::VerifiedAt } else { Field::Verified })
    } else if has(&[
        "lock",
        "banned",
        "suspen",
        "disab",
        "deactivat",
        "inactive",
        "deleted",
        "status",
    ]) || letters == "ban"
    {
        let is_lock = has(&["lock"]) && !has(&["block"]);
        Some(match (has(&["until", "expir", "lockoutend", "lockend"]), is_time) {
            (true, _) if is_lock => Field::LockedUntil,
            (true, _) => Field::SuspendedUntil,
            _ if is_lock && has(&["enabled", "allowed"]) => Field::Lockable,
            (_, true) => Field::SuspendedAt,
            _ => Field::Suspended,
        })
    } else {
        has(&["active", "enabled"]).then_some(Field::Active)
    }
}
