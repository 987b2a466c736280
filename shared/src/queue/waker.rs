use futures_util::future::BoxFuture;
use tokio::sync::Notify;
use uuid::Uuid;

/// Tells a sender about a new email. It only saves time: the outbox is polled as well.
pub trait Waker: Send + Sync {
    /// Returns whether the message was passed on.
    fn wake(&self, receipt_id: Uuid) -> BoxFuture<'_, bool>;

    /// Makes sure that a `wake` in the next moments is quick.
    fn prepare(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// For a sender in the same process.
impl Waker for Notify {
    fn wake(&self, _: Uuid) -> BoxFuture<'_, bool> {
        self.notify_one();
        Box::pin(async { true })
    }
}
