//! The connections to one server, and how many of them it has turned out to allow.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::RwLock;
use tokio::time::Instant;

use super::session::SmtpSession;

/// A learnt limit rises by one this often, in case it was only passing.
const RAISED_EVERY: Duration = Duration::from_secs(10);
const SHUT_FOR: Duration = Duration::from_secs(1);

pub(super) struct SmtpConnection {
    pub smtp: SmtpSession,
    /// A refusal leaves a transaction open, which `RSET` must end.
    pub is_in_transaction: bool,
    _counted: Arc<()>,
}

#[derive(Clone, Copy, Default)]
enum Allowance {
    #[default]
    Unlimited,
    Learnt {
        most: usize,
        at: Instant,
    },
    /// The server let nothing in. It is down, or other senders hold all that it allows.
    Shut {
        at: Instant,
    },
}

#[derive(Default)]
pub(super) struct Pool {
    idle: Mutex<Vec<(SmtpConnection, Instant)>>,
    /// Has one more reference than there are connections.
    counter: Arc<()>,
    /// Read while a connection is being opened.
    opening: RwLock<()>,
    allowance: Mutex<Allowance>,
}

impl Pool {
    pub async fn open<E>(
        &self,
        connect: impl Future<Output = Result<SmtpSession, E>>,
    ) -> Result<SmtpConnection, E> {
        let _opening = self.opening.read().await;
        let smtp = connect.await?;
        let mut allowance = locked(&self.allowance);
        if let Allowance::Shut { .. } = *allowance {
            *allowance = Allowance::Unlimited;
        }
        Ok(SmtpConnection { smtp, is_in_transaction: true, _counted: Arc::clone(&self.counter) })
    }

    /// After the server has refused a connection as one too many. Returns whether we hold others.
    pub async fn learn_limit(&self) -> bool {
        // A refusal comes sooner than the end of a handshake that began with it.
        let _settled = self.opening.write().await;
        let (most, at) = (Arc::strong_count(&self.counter) - 1, Instant::now());
        *locked(&self.allowance) =
            if most > 0 { Allowance::Learnt { most, at } } else { Allowance::Shut { at } };
        most > 0
    }

    pub fn limit(&self) -> Option<usize> {
        match *locked(&self.allowance) {
            Allowance::Unlimited => None,
            Allowance::Learnt { most, at } => {
                Some(most + at.elapsed().div_duration_f64(RAISED_EVERY) as usize)
            }
            Allowance::Shut { at } => Some(usize::from(at.elapsed() >= SHUT_FOR)),
        }
    }

    pub fn take(&self) -> Option<SmtpConnection> {
        locked(&self.idle).pop().map(|(connection, _)| connection)
    }

    pub fn keep(&self, connection: SmtpConnection) {
        locked(&self.idle).push((connection, Instant::now()));
    }

    pub fn close_idle(&self, idle_for: Duration) {
        locked(&self.idle).retain(|(_, since)| since.elapsed() < idle_for);
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder panics")
}
