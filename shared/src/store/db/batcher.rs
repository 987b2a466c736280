//! Letting work that arrives while the database is busy go to it together. Nothing waits while the
//! database is idle.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use super::DbError;

pub(crate) struct Batcher<Item> {
    queue: watch::Sender<Gathered<Item>>,
    overlap: Option<Overlap>,
}

/// Lets a batch start beside others. Without it they go one after another.
#[derive(Clone, Copy)]
pub(crate) struct Overlap {
    /// It starts once it has this many items, or as many as are under way.
    pub enough: usize,
    pub largest: usize,
    pub longest_wait: Duration,
}

struct Gathered<Item> {
    waiting: Vec<Item>,
    under_way: usize,
}

/// An item whose caller waits for an answer.
pub(crate) type Submitted<Item, Answer> = (Item, oneshot::Sender<Result<Answer, DbError>>);

impl<Item: Send + Sync + 'static> Batcher<Item> {
    pub fn new(overlap: Option<Overlap>) -> Self {
        Self { queue: watch::Sender::new(Gathered { waiting: Vec::new(), under_way: 0 }), overlap }
    }

    /// The first item of a batch gives the `run` for all of it.
    pub fn join<F: Future<Output = ()> + Send>(
        &self,
        item: Item,
        run: impl Fn(Vec<Item>) -> F + Send + 'static,
    ) {
        let mut is_first = false;
        self.queue.send_modify(|queue| {
            is_first = queue.waiting.is_empty();
            queue.waiting.push(item);
        });
        if !is_first {
            return;
        }
        let (queue, overlap) = (self.queue.clone(), self.overlap);
        tokio::spawn(async move {
            let may_start = |queue: &Gathered<Item>| match overlap {
                Some(overlap) => queue.waiting.len() >= overlap.enough.min(queue.under_way),
                None => queue.under_way == 0,
            };
            let patience = overlap.map_or(Duration::MAX, |it| it.longest_wait);
            timeout(patience, queue.subscribe().wait_for(may_start).map(drop)).await.ok();

            let mut items = Vec::new();
            queue.send_modify(|queue| {
                items.append(&mut queue.waiting);
                queue.under_way += items.len();
            });
            let (taken, mut batches) = (items.len(), Vec::new());
            while !items.is_empty() {
                let size = items.len().min(overlap.map_or(taken, |it| it.largest));
                batches.push(run(items.drain(..size).collect()));
            }
            // A panic fails its own items, and must not stop the next batch.
            AssertUnwindSafe(join_all(batches)).catch_unwind().await.ok();
            queue.send_modify(|queue| queue.under_way -= taken);
        });
    }
}

impl<Item: Send + Sync + 'static, Answer: Send + 'static> Batcher<Submitted<Item, Answer>> {
    /// `run` gives one answer for each item, in order. A caller that has given up is left out.
    pub async fn submit<F>(
        &self,
        item: Item,
        run: impl Fn(Vec<Item>) -> F + Send + 'static,
    ) -> Result<Answer, DbError>
    where
        F: Future<Output = Result<Vec<Answer>, DbError>> + Send,
    {
        let (reply, answer) = oneshot::channel();
        self.join((item, reply), move |batch| {
            let (items, replies): (Vec<_>, Vec<_>) =
                batch.into_iter().filter(|(_, reply)| !reply.is_closed()).unzip();
            run(items).map(|answers| match answers {
                Ok(all) => replies.into_iter().zip(all).for_each(|(to, it)| drop(to.send(Ok(it)))),
                Err(error) => replies.into_iter().for_each(|to| drop(to.send(Err(error.clone())))),
            })
        });
        answer.await.unwrap_or(Err(DbError::ConnectionLost))
    }
}
