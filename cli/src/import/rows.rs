//! Finding the table in a file, and reading its rows.

use std::io::{Cursor, Read};

use anyhow::{Result, bail, ensure};
use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::columns::{ColumnChoice, Columns};
use super::csv_records::Records;
use super::times::DateOrder;
use super::user::{ReadUser, RowFault};
use super::{json_records, mongodb};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// The header must be within this many bytes of the start.
const HEAD: u64 = 64 * 1024;

/// What the person has said about their file.
#[derive(clap::Args, Default)]
pub struct Layout {
    /// Say which column holds a field, by its title or its number, as in user_id=account
    ///
    /// The fields are user_id, email, verified, verified_at, verified_addresses, suspended,
    /// suspended_at, suspended_until, locked_until, lockable and active. With nothing after the =,
    /// a field is not read.
    #[arg(long = "column", value_name = "FIELD=TITLE")]
    pub columns: Vec<ColumnChoice>,
    /// The first row is a user, so --column must give numbers
    #[arg(long)]
    pub no_header: bool,
    /// How to read a date such as 01/02/2024
    #[arg(long, value_enum)]
    pub date_order: Option<DateOrder>,
}

pub struct FileRow {
    pub line: u64,
    pub user: Result<ReadUser, RowFault>,
}

type RecordStream = Box<dyn Iterator<Item = Result<(u64, ByteRecord)>>>;

pub struct Rows {
    table: RecordStream,
    date_order: Option<DateOrder>,
    pub columns: Columns,
    /// The line of the header, if anything but blank lines is above it.
    pub header_below_notes: Option<u64>,
}

impl Rows {
    pub fn open(file: impl Read + 'static, layout: &Layout) -> Result<Self> {
        // Bytes that are not UTF-8 pass, so that they matter only in a column that is used.
        let mut text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        let mut head = Vec::new();
        text.by_ref().take(HEAD).read_to_end(&mut head)?;
        ensure!(!head.starts_with(b"\x1f\x8b"), "the file is compressed; unpack it with gunzip");
        ensure!(
            !head.starts_with(b"PK\x03\x04") && !head.starts_with(b"\xd0\xcf\x11\xe0"),
            "the file is a workbook or a ZIP archive; save it as CSV"
        );
        ensure!(!head.is_empty(), "the file is empty; it needs the columns user_id and email");

        let start =
            if json_records::is_json(&head) { None } else { Some(Start::find(&head, layout)?) };
        let text = Cursor::new(head).chain(text);
        let mut header_below_notes = None;
        let (columns, table): (_, RecordStream) = match start {
            None => {
                let (keys, records) = json_records::read(text)?;
                (Columns::named_by(&keys, &layout.columns)?, Box::new(records))
            }
            Some(Start::Firebase) => (Columns::of_firebase(&layout.columns)?, records(text, b',')),
            Some(Start::FirstRow { separator, width }) => {
                (Columns::numbered(width, &layout.columns)?, records(text, separator))
            }
            Some(Start::Header { separator, line, skipped }) => {
                header_below_notes = (skipped > 0).then_some(line);
                let mut table = records(text, separator);
                let (_, header) = table.nth(skipped).transpose()?.unwrap_or_default();
                let columns = Columns::named_by(&header, &layout.columns)?;
                // Exports that were joined together repeat their header.
                (
                    columns,
                    Box::new(table.filter(move |row| !matches!(row, Ok((_, it)) if *it == header))),
                )
            }
        };
        Ok(Self { table, date_order: layout.date_order, columns, header_below_notes })
    }

    pub fn next(&mut self) -> Result<Option<FileRow>> {
        let read = |(line, record)| FileRow {
            line,
            user: ReadUser::read(&self.columns, &mongodb::unwrapped(record), self.date_order),
        };
        Ok(self.table.next().transpose()?.map(read))
    }
}

fn records(text: impl Read + 'static, separator: u8) -> RecordStream {
    let mut records = Records::new(text, separator);
    Box::new(std::iter::from_fn(move || records.next().transpose()))
}

/// How a CSV file begins.
enum Start {
    /// `skipped` records are above it: a title, notes, or Excel's `sep=;`.
    Header {
        separator: u8,
        line: u64,
        skipped: usize,
    },
    FirstRow {
        separator: u8,
        width: usize,
    },
    /// `firebase auth:export` writes no header.
    Firebase,
}

impl Start {
    fn find(head: &[u8], layout: &Layout) -> Result<Self> {
        let first_record = |separator| {
            let first = Records::new(head, separator).next();
            first.ok().flatten().map(|(_, record)| record).unwrap_or_default()
        };
        // A title has no NUL, unless it is UTF-16 without a byte order mark.
        ensure!(
            !first_record(b',').as_slice().contains(&0),
            "the file is not UTF-8 text; save it as CSV UTF-8"
        );
        if layout.no_header {
            let widths = SEPARATORS.map(|separator| (separator, first_record(separator).len()));
            let widest = widths.into_iter().rev().max_by_key(|&(_, width)| width);
            let (separator, width) = widest.unwrap_or_default();
            return Ok(Self::FirstRow { separator, width });
        }
        if Columns::is_from_firebase(&first_record(b',')) {
            return Ok(Self::Firebase);
        }
        let (mut best, mut best_fit) = (None, (0, 0));
        for separator in SEPARATORS {
            let mut records = Records::new(head, separator);
            // The head may end inside a quote, which is no fault of the file.
            let records = std::iter::from_fn(|| records.next().ok().flatten());
            let mut is_below_header = false;
            for (skipped, (line, record)) in records.enumerate() {
                let known = Columns::count_known(&record, &layout.columns);
                if known < 2 && record.as_slice().contains(&b'@') {
                    if is_below_header {
                        break;
                    }
                    continue;
                }
                is_below_header |= known >= 2;
                let is_numbered = !layout.columns.is_empty() && record.len() > 1;
                if (known > 0 || is_numbered) && (known, record.len()) > best_fit {
                    (best, best_fit) =
                        (Some(Self::Header { separator, line, skipped }), (known, record.len()));
                }
            }
        }
        let Some(start) = best else {
            bail!(
                "no row in the first 64 KiB names the columns user_id and email. Say which they are \
                 with --column user_id=TITLE --column email=TITLE, or by number with --no-header"
            );
        };
        Ok(start)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn lines(text: &str) -> Result<Vec<u64>> {
        let mut rows = Rows::open(Cursor::new(text.to_owned()), &Layout::default())?;
        let found = std::iter::from_fn(|| rows.next().transpose());
        found.map(|row| row.inspect(|row| assert!(row.user.is_ok())).map(|row| row.line)).collect()
    }

    #[test]
    fn lines_are_those_of_an_editor_whatever_ends_them() {
        let text = "sep=;\n\nUser ID;E-mail;note\n1;a@x.org;\"two\nlines\"\n\n;;\n2;b@x.org";
        for ending in ["\n", "\r\n", "\r"] {
            assert_eq!(lines(&text.replace('\n', ending)).unwrap(), [4, 8], "{ending:?}");
        }
    }

    #[test]
    fn an_open_quote_does_not_swallow_later_rows_silently() {
        let error = lines("user_id,email,note\n1,a@x.org,\"oops\n2,b@x.org,\n").unwrap_err();
        assert_eq!(error.to_string(), "a quote that opens on line 2 is never closed");
    }

    #[test]
    fn a_title_may_look_like_an_address() {
        assert_eq!(lines("user_id,email,@handle\n1,a@x.org,a\n").unwrap(), [2]);
    }

    #[test]
    fn a_user_in_json_is_on_the_line_of_its_opening_brace() {
        let user = |id| format!("{{\"id\": {id},\n\"email\": \"u{id}@x.org\"}}");
        let (one, two) = (user(1), user(2));
        assert_eq!(lines(&format!("{one}\n\n{two}")).unwrap(), [1, 4]);
        assert_eq!(
            lines(&format!("{{\"users\": [\n{one},\n{two}]}}\n[{one}]")).unwrap(),
            [2, 4, 6]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn notes_above_the_header_change_only_the_line(notes in prop::collection::vec("[k-z ,;:@=]{0,30}", 0..5)) {
            let text = format!("{}\nid,email\n1,a@x.org\n", notes.join("\n"));
            prop_assert_eq!(lines(&text).unwrap(), [notes.len().max(1) as u64 + 2]);
        }
    }

    #[test]
    fn fuzz_import_files() {
        let samples = [
            "user_id,email,email_verified,blocked\r\n\"'auth0|1\",\"'a@x.org\",true,true\r\n",
            "sep=;\nOur users\nid;email;email_confirmed_at;banned_until\n1;a@x.org;3 March 2024 10:00;2099-01-01T00:00:00Z\n",
            "id\temail\tverified_at\n1\ta@x.org\t1700000000\n2\tb@x.org\t13/02/2024 1:05 PM\n",
            r#"{"users": [{"localId": "1", "email": "a@x.org", "emailVerified": true, "disabled": false}]}"#,
        ];
        counterfoil_fuzz::bytes(&samples, |bytes| {
            let Ok(mut rows) = Rows::open(Cursor::new(bytes.to_vec()), &Layout::default()) else {
                return;
            };
            let mut last_line = 0;
            while let Ok(Some(row)) = rows.next() {
                assert!(row.line >= last_line && row.line <= bytes.len() as u64);
                last_line = row.line;
            }
        });
    }
}
