//! Times as databases, spreadsheets and people write them.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::Offset;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Debug, PartialEq)]
pub enum Unclear {
    /// It is a date both with the day first and with the month first.
    Ambiguous,
    NotATime,
}

/// A time without a zone is taken as UTC.
pub fn parse(text: &str, order: Option<DateOrder>) -> Result<Timestamp, Unclear> {
    if let Some(time) = text.parse().ok().or_else(|| since_1970(text)) {
        return Ok(time);
    }
    if let Ok(civil) = text.parse::<DateTime>() {
        return at(civil, Offset::UTC);
    }
    // JavaScript ends with the name of the zone in brackets, after its offset.
    let text = text.split(" (").next().unwrap_or_default().to_lowercase();
    let text = text.replace("a.m.", "am").replace("p.m.", "pm");
    let (date, time, offset) = split_at_clock(&text).ok_or(Unclear::NotATime)?;
    at(read_date(&date, order)?.to_datetime(time), offset)
}

/// Many systems write the year 9999 for a time that never comes. Its last day is past what a
/// timestamp holds, so all of it is the latest one.
fn at(civil: DateTime, offset: Offset) -> Result<Timestamp, Unclear> {
    if civil.year() == 9999 {
        return Ok(Timestamp::MAX);
    }
    offset.to_timestamp(civil).map_err(|_| Unclear::NotATime)
}

pub fn never_comes(time: Timestamp) -> bool {
    Offset::UTC.to_datetime(time).year() == 9999
}

/// Seconds or milliseconds. Shorter numbers are dates without separators, or a spreadsheet's days.
fn since_1970(text: &str) -> Option<Timestamp> {
    match (text.len(), text.parse::<i64>().ok().filter(|number| *number > 0)?) {
        (10, seconds) => Timestamp::from_second(seconds).ok(),
        (13, milliseconds) => Timestamp::from_millisecond(milliseconds).ok(),
        // The end of the year 9999.
        (12 | 15, _) if text.starts_with("253402") => Some(Timestamp::MAX),
        _ => None,
    }
}

/// The text of the date, the time of day, and the zone.
fn split_at_clock(text: &str) -> Option<(String, Time, Offset)> {
    let Some(colon) = text.find(':') else {
        return Some((text.to_owned(), Time::midnight(), Offset::UTC));
    };
    let date = text[..colon].trim_end_matches(|it: char| it.is_ascii_digit());
    let rest = &text[date.len()..];
    let (clock, rest) = rest.split_at(
        rest.find(|it: char| !it.is_ascii_digit() && !":.".contains(it)).unwrap_or(rest.len()),
    );
    let rest = rest.trim_start();
    let (time, rest) = match rest.split_at_checked(2) {
        Some((half @ ("am" | "pm"), rest)) => {
            let read = |format| Time::strptime(format, format!("{clock} {half}"));
            (read("%I:%M:%S%.f %p").or_else(|_| read("%I:%M %p")), rest)
        }
        _ => {
            (Time::strptime("%H:%M:%S%.f", clock).or_else(|_| Time::strptime("%H:%M", clock)), rest)
        }
    };
    let (mut date, mut offset) = (date.to_owned(), Offset::UTC);
    for word in rest.split_whitespace() {
        match word.trim_start_matches("utc").trim_start_matches("gmt") {
            "" | "z" => {}
            // The `date` command puts the year last.
            year if year.bytes().all(|byte| byte.is_ascii_digit()) => {
                date = format!("{date} {year}")
            }
            zone => offset = read_offset(zone)?,
        }
    }
    Some((date, time.ok()?, offset))
}

fn read_offset(text: &str) -> Option<Offset> {
    let (sign, digits) = text.split_at_checked(1)?;
    let sign = [("+", 1), ("-", -1)].into_iter().find(|(mark, _)| *mark == sign)?.1;
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        None => (digits, "0"),
    };
    let minutes =
        i32::from(hours.parse::<u8>().ok()?) * 60 + i32::from(minutes.parse::<u8>().ok()?);
    Offset::from_seconds(sign * minutes * 60).ok()
}

fn read_date(text: &str, order: Option<DateOrder>) -> Result<Date, Unclear> {
    let (mut numbers, mut named_month) = (Vec::new(), None);
    for word in text.split(|it: char| it.is_whitespace() || ",-./".contains(it)) {
        let (digits, ending) =
            word.split_at(word.find(|it: char| !it.is_ascii_digit()).unwrap_or(word.len()));
        if !digits.is_empty() && matches!(ending, "" | "st" | "nd" | "rd" | "th" | "t") {
            numbers.push(digits);
        } else if let (None, Some(month)) = (named_month, month_named(word)) {
            named_month = Some(month);
        } else if !matches!(word, "" | "at" | "of") && !is_a_weekday(word) {
            return Err(Unclear::NotATime);
        }
    }
    let found = match (named_month.map(|month| month.to_string()), numbers.as_slice()) {
        (Some(month), [year, day]) if year.len() == 4 => date(year, &month, day),
        (Some(month), [day, year]) => date(year, &month, day),
        (None, [year, month, day]) if year.len() == 4 => date(year, month, day),
        (None, [first, second, year]) => {
            match (order, date(year, second, first), date(year, first, second)) {
                (Some(DateOrder::DayFirst), date, _) | (Some(DateOrder::MonthFirst), _, date) => {
                    date
                }
                (None, None, None) => None,
                // With a short year, that may be what comes first.
                (None, ..) if year.len() < 4 => return Err(Unclear::Ambiguous),
                (None, Some(one), Some(other)) if one != other => return Err(Unclear::Ambiguous),
                (None, one, other) => one.or(other),
            }
        }
        _ => None,
    };
    found.ok_or(Unclear::NotATime)
}

/// By its name, or by three letters of that or more.
fn month_named(word: &str) -> Option<i8> {
    let month = strtime::parse("%b", word.get(..3)?).ok()?.month()?;
    let name = jiff::civil::date(2000, month, 1).strftime("%B").to_string();
    name.to_lowercase().starts_with(word).then_some(month)
}

fn is_a_weekday(word: &str) -> bool {
    let day = word.get(..3).and_then(|short| strtime::parse("%a", short).ok()?.weekday());
    day.is_some_and(|day| format!("{day:?}").to_lowercase().starts_with(word))
}

fn date(year: &str, month: &str, day: &str) -> Option<Date> {
    let format = match year.len() {
        2 => "%y-%m-%d",
        4 => "%Y-%m-%d",
        _ => return None,
    };
    Date::strptime(format, format!("{year}-{month}-{day}")).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(text: &str, order: Option<DateOrder>) -> Result<String, Unclear> {
        parse(text, order).map(|time| time.to_string())
    }

    #[test]
    fn times_mean_what_their_writers_meant() {
        for written in [
            "2020-01-02 03:04:00+00",
            "2020-01-02 08:34:00+05:30",
            "2020-01-01 22:04:00 -0500",
            "2020-01-02 03:04:00 UTC",
            "2020-01-02T03:04:00.000Z",
            "2020-01-02 03:04",
            "2020/1/2 3:04",
            "2020.01.02 3:04:00",
            "2 January 2020 03:04",
            "02-Jan-20 3:04",
            "Jan. 2, 2020, 3:04 a.m.",
            "January 1st, 2020 at 10:04:00\u{202f}PM UTC-5",
            "Thu, 02 Jan 2020 03:04:00 GMT",
            "Thu Jan 02 2020 04:04:00 GMT+0100 (Central European Standard Time)",
            "Thu Jan  2 03:04:00 UTC 2020",
            "1577934240",
            "1577934240000",
        ] {
            assert_eq!(read(written, None).as_deref(), Ok("2020-01-02T03:04:00Z"), "{written}");
        }
        assert_eq!(read("2020-01-02", None).unwrap(), "2020-01-02T00:00:00Z");
        assert_eq!(read("2020/01/02", None), read("2020-01-02", None));
    }

    #[test]
    fn the_year_9999_never_comes() {
        for written in [
            "9999-12-31 23:59:59.9999999 +00:00",
            "9999-12-31T23:59:59.9999999+00:00",
            "9999-12-31T23:59:59Z",
            "9999-12-31 23:59:59.999999+00",
            "12/31/9999 11:59:59 PM -05:00",
            "31.12.9999",
            "9999-01-01T00:00:00Z",
            "253402300799",
        ] {
            assert_eq!(parse(written, None).map(never_comes), Ok(true), "{written}");
        }
        assert_eq!(parse("2024-01-02 03:04:05.9999", None).map(never_comes), Ok(false));
    }

    #[test]
    fn a_date_with_two_meanings_needs_an_order() {
        for written in ["1/2/2020 3:04", "1/2/20", "20-01-31", "01.02.2020"] {
            assert_eq!(read(written, None), Err(Unclear::Ambiguous), "{written}");
        }
        assert_eq!(read("1/2/20", Some(DateOrder::DayFirst)), read("2020-02-01", None));
        assert_eq!(read("1/2/20", Some(DateOrder::MonthFirst)), read("2020-01-02", None));
        assert_eq!(read("31/1/2020", None), read("1/31/2020", None));
        assert_eq!(read("31/1/2020", Some(DateOrder::MonthFirst)), Err(Unclear::NotATime));
    }

    #[test]
    fn nothing_is_guessed() {
        for written in
            ["2 Jan 2020 03:04 CST", "Jan 2020", "30 Feb 2020", "43832.13", "3:04", "soon"]
        {
            assert_eq!(read(written, None), Err(Unclear::NotATime), "{written}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_written_time_is_read_back(second in 0..4_000_000_000_i64, quarters in -48..56) {
            let time = Timestamp::from_second(second).unwrap();
            let zoned = time.to_zoned_datetime(Offset::from_seconds(quarters * 900).unwrap().to_time_zone());
            for format in ["%F %T %z", "%a, %d %b %Y %T %z", "%B %-d, %Y %-I:%M:%S %p %:z", "%d/%m/%Y %T%z"] {
                let written = zoned.strftime(format).to_string();
                prop_assert_eq!(parse(&written, Some(DateOrder::DayFirst)), Ok(time), "{}", written);
            }
        }

        #[test]
        fn no_text_causes_a_panic(text in "([0-9]{1,5}|[-+:./ é]|jan|pm|utc){0,12}") {
            parse(&text, None).ok();
        }
    }
}
