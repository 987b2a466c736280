//! Accepting connections, and no more of them than memory and file descriptors allow.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::connection;

const MOST_CONNECTIONS: u64 = 2048;
/// Left for the database, the mail server and webhooks.
const RESERVED_DESCRIPTORS: u64 = 512;
const BACKLOG: u32 = 1024;

/// `setting` is the one that gives the address.
pub fn bind(address: SocketAddr, setting: &str) -> Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| {
        format!("cannot listen on {address} (COUNTERFOIL_{setting} picks another)")
    })
}

/// After `stop`, closes the port and waits for the requests that are under way.
pub async fn accept_until(listener: TcpListener, router: Router, stop: CancellationToken) {
    let (connections, most) = (TaskTracker::new(), most_connections());
    let mut wind_up = stop.child_token();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, peer)) if connections.len() < most => {
                connections.spawn(connection::serve(stream, peer, router.clone(), wind_up.clone()));
            }
            // This one is closed. So are all that are idle, or those would keep everyone else out.
            Ok(_) => std::mem::replace(&mut wind_up, stop.child_token()).cancel(),
            Err(error) => {
                tracing::warn!(cause = %error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

/// The usual soft limit on open files is too low, and any process may raise it to the hard one.
fn most_connections() -> usize {
    let wanted = MOST_CONNECTIONS + RESERVED_DESCRIPTORS;
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap_or((wanted, wanted));
    let raised = wanted.min(hard).max(soft);
    let granted = setrlimit(Resource::RLIMIT_NOFILE, raised, hard).map_or(soft, |()| raised);
    granted.saturating_sub(RESERVED_DESCRIPTORS).max(granted / 2).min(MOST_CONNECTIONS) as usize
}
