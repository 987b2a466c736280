//! The records of a CSV file, each with the line on which an editor shows it.

use std::io::{self, BufRead, BufReader, Chain, Read};

use anyhow::{Context, Result, bail};
use csv::{ByteRecord, Reader, ReaderBuilder};

/// Without a limit, one open quote would pull the rest of the file into memory.
const LONGEST_ROW: usize = 16 * 1024 * 1024;

pub struct Records<R>(Reader<Lines<R>>);

impl<R: Read> Records<R> {
    pub fn new(text: R, separator: u8) -> Self {
        let lines = Lines {
            text: BufReader::new(text.chain(b"\n".as_slice())),
            after_return: false,
            taken: 0,
            ended: false,
        };
        Self(
            ReaderBuilder::new()
                .delimiter(separator)
                .has_headers(false)
                .flexible(true)
                .from_reader(lines),
        )
    }

    /// The next record that is not blank, and the line on which it starts.
    pub fn next(&mut self) -> Result<Option<(u64, ByteRecord)>> {
        let mut record = ByteRecord::new();
        loop {
            self.0.get_mut().taken = 0;
            let from = self.0.position().line();
            if !self
                .0
                .read_byte_record(&mut record)
                .with_context(|| format!("cannot read on from line {from}"))?
            {
                return Ok(None);
            }
            // Counted back from its end, since the reader's own start includes blank lines.
            let breaks = record.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
            let start = self.0.position().line() - breaks;
            if self.0.get_ref().ended {
                bail!("a quote that opens on line {start} is never closed");
            }
            if !record.as_slice().trim_ascii().is_empty() {
                return Ok(Some((start - 1, record)));
            }
        }
    }
}

/// The text with every line, the last included, ending in `\n`, which is all that the reader counts.
struct Lines<R> {
    text: BufReader<Chain<R, &'static [u8]>>,
    after_return: bool,
    /// Bytes given out for the present record.
    taken: usize,
    /// Whether the reader has asked for more than there is.
    ended: bool,
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.taken > LONGEST_ROW {
            return Err(io::Error::other(
                "a row is longer than 16 MiB, so a quote is probably not closed",
            ));
        }
        let mut written = 0;
        while written == 0 && !self.ended {
            let available = self.text.fill_buf()?;
            let chunk = &available[..available.len().min(out.len())];
            for &byte in chunk {
                if !(self.after_return && byte == b'\n') {
                    out[written] = if byte == b'\r' { b'\n' } else { byte };
                    written += 1;
                }
                self.after_return = byte == b'\r';
            }
            let used = chunk.len();
            self.text.consume(used);
            self.ended = used == 0;
        }
        self.taken += written;
        Ok(written)
    }
}
