//! One client's connection, which cannot be held open by saying or reading nothing.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use counterfoil_shared::http::Peer;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

const FIRST_REQUEST_WITHIN: Duration = Duration::from_secs(10);
/// Longer than the minute for which load balancers keep a connection, so that they close first.
const NEXT_REQUEST_WITHIN: Duration = Duration::from_secs(75);
/// Enough for a slow body, the usual deadline and the response floor.
const TIME_TO_FINISH: Duration = Duration::from_secs(10);
const LARGEST_HEAD: usize = 32 * 1024;

/// After `wind_up`, finishes the request that is under way and takes no other.
pub async fn serve(
    stream: TcpStream,
    peer: SocketAddr,
    router: Router,
    wind_up: CancellationToken,
) {
    // Failing here, or anywhere below, only means that the client has gone.
    stream.set_nodelay(true).ok();
    let first_deadline = Instant::now() + FIRST_REQUEST_WITHIN;
    // There is none while a request is at work, since each route has its own.
    let deadline = Mutex::new(Some(first_deadline));
    let deadline = || deadline.lock().expect("no holder panics");
    let service = service_fn(|mut request: Request<Incoming>| {
        *deadline() = None;
        request.extensions_mut().insert(Peer(peer.ip()));
        let answering = router.clone().oneshot(request);
        async {
            let answer = answering.await;
            *deadline() = Some(Instant::now() + NEXT_REQUEST_WITHIN);
            answer
        }
    });
    let silence = async {
        let current = || deadline().unwrap_or_else(|| Instant::now() + NEXT_REQUEST_WITHIN);
        while current() > Instant::now() {
            sleep_until(current()).await;
        }
    };
    let mut http = http1::Builder::new();
    http.max_buf_size(LARGEST_HEAD).header_read_timeout(None);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = silence => return,
        () = wind_up.cancelled() => {}
    }
    let has_asked = *deadline() != Some(first_deadline);
    if has_asked {
        connection.as_mut().graceful_shutdown();
        timeout(TIME_TO_FINISH, connection).await.ok();
    }
}
