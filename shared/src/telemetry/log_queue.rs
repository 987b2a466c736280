//! A log that never makes its writer wait: lines go through a queue to a thread of their own.
//!
//! `tracing-appender` does nearly this, but with a full queue its guard prints to standard output
//! at exit, and so hangs on the very stream that is stuck. Nor does it count failed writes.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::time::Duration;

use super::metrics::{Counter, count};

/// About a megabyte of request lines.
const LINES: usize = 4096;
/// Under load, waking the thread for every line would cost a request more than writing it.
const GATHER_FOR: Duration = Duration::from_millis(1);
const LAST_LINES_WITHIN: Duration = Duration::from_secs(1);

enum LogEntry {
    Line(Vec<u8>),
    End,
}

#[derive(Clone)]
pub(super) struct LogQueue(SyncSender<LogEntry>);

/// Keep it until the process ends. Dropping it gives the queued lines a moment to be written.
#[must_use]
pub struct LogGuard {
    queue: SyncSender<LogEntry>,
    ended: Receiver<()>,
}

pub(super) fn start(mut output: impl Write + Send + 'static) -> (LogQueue, LogGuard) {
    let ((queue, entries), (alive, ended)) = (sync_channel(LINES), channel::<()>());
    std::thread::spawn(move || {
        let next = || {
            entries.try_recv().or_else(|_| {
                std::thread::sleep(GATHER_FOR);
                entries.recv()
            })
        };
        while let Ok(LogEntry::Line(line)) = next() {
            if output.write_all(&line).is_err() {
                count(Counter::LogLinesDropped);
            }
        }
        drop(alive);
    });
    (LogQueue(queue.clone()), LogGuard { queue, ended })
}

impl Write for LogQueue {
    /// The subscriber writes each line in one call.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.0.try_send(LogEntry::Line(line.to_vec())).is_err() {
            count(Counter::LogLinesDropped);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for LogGuard {
    fn drop(&mut self) {
        // With a full queue there is no end mark, and the wait simply runs out.
        self.queue.try_send(LogEntry::End).ok();
        self.ended.recv_timeout(LAST_LINES_WITHIN).ok();
    }
}
