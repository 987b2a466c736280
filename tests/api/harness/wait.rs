//! Waiting on a condition, never on the clock.

use std::time::{Duration, Instant};

/// Generous, because it is only ever reached by a test that fails.
pub const DEADLINE: Duration = Duration::from_secs(45);

pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(started.elapsed() < DEADLINE, "gave up waiting for {what}");
        let pause = started.elapsed() / 5;
        tokio::time::sleep(pause.clamp(Duration::from_millis(5), Duration::from_millis(100))).await;
    }
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || holds().await.then_some(())).await;
}
