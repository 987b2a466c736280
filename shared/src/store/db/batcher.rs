use std::sync::Mutex;

use tokio::sync::{Mutex as AsyncMutex, oneshot};

use super::DbError;

type Waiting<Item, Answer> = (Item, oneshot::Sender<Result<Answer, DbError>>);

/// Lets concurrent callers share one statement. A lone caller runs at once, and those who arrive
/// while a statement is in flight go together in the next. If the caller who runs it is dropped, so
/// is its connection, and the others are told that.
pub(crate) struct Batcher<Item, Answer> {
    waiting: Mutex<Vec<Waiting<Item, Answer>>>,
    turn: AsyncMutex<()>,
}

impl<Item, Answer> Default for Batcher<Item, Answer> {
    fn default() -> Self {
        Self { waiting: Mutex::default(), turn: AsyncMutex::default() }
    }
}

impl<Item, Answer> Batcher<Item, Answer> {
    /// `run` gives one answer for each item, in order.
    pub async fn submit<F>(
        &self,
        item: Item,
        run: impl FnOnce(Vec<Item>) -> F,
    ) -> Result<Answer, DbError>
    where
        F: Future<Output = Result<Vec<Answer>, DbError>>,
    {
        let (reply, mut answer) = oneshot::channel();
        self.waiting.lock().expect("no holder panics").push((item, reply));
        let turn = tokio::select! {
            biased;
            answer = &mut answer => return answer.unwrap_or(Err(DbError::ConnectionLost)),
            turn = self.turn.lock() => turn,
        };
        let mut batch = std::mem::take(&mut *self.waiting.lock().expect("no holder panics"));
        batch.retain(|(_, reply)| !reply.is_closed());
        let (items, replies): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        if !items.is_empty() {
            // A caller that has given up no longer needs its answer.
            match run(items).await {
                Ok(answers) => replies
                    .into_iter()
                    .zip(answers)
                    .for_each(|(reply, answer)| drop(reply.send(Ok(answer)))),
                Err(error) => {
                    replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone()))))
                }
            }
        }
        drop(turn);
        answer.await.unwrap_or(Err(DbError::ConnectionLost))
    }
}
