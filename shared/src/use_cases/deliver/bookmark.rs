//! While a backlog drains, each claim starts where the last one did, and so does not read through
//! what has been sent.

use std::time::Duration;

use tokio::time::Instant;

use crate::store::deliveries::QueueHead;

/// An email can come to lie behind a head, as when another sender had locked it and let it go. This
/// is the longest that it is passed over.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Bookmark {
    heads: Vec<QueueHead>,
    read_from_the_start_at: Option<Instant>,
}

impl Bookmark {
    /// For the next claim. If that fails, the one after it reads from the start.
    pub fn take(&mut self) -> Vec<QueueHead> {
        let mut heads = std::mem::take(&mut self.heads);
        let is_stale = self.read_from_the_start_at.is_none_or(|at| at.elapsed() >= TRUSTED_FOR);
        if is_stale || heads.is_empty() {
            self.read_from_the_start_at = Some(Instant::now());
            heads.iter_mut().for_each(|head| head.due_at = None);
        }
        heads
    }

    pub fn keep(&mut self, heads: Vec<QueueHead>) {
        self.heads = heads;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_backlog_is_read_from_its_start_once_a_second() {
        let head =
            serde_json::json!({"lane": "first", "priority": 1, "due_at": "2030-01-01T00:00:00Z"});
        let (mut bookmark, mut from_the_start) = (Bookmark::default(), Vec::new());
        for _ in 0..6 {
            from_the_start.push(bookmark.take().iter().all(|head| head.due_at.is_none()));
            bookmark.keep(vec![serde_json::from_value(head.clone()).unwrap()]);
            tokio::time::advance(Duration::from_millis(400)).await;
        }
        assert_eq!(from_the_start, [true, false, false, true, false, false]);
    }
}
