//! Whose request it is, for `IP_LIMIT`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::http::request::Parts;

use super::Problem;
use crate::use_cases::app::App;

/// Who opened the connection, according to the socket or to API Gateway.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

/// Each trusted proxy appends the address that it saw, so the client is `hops` from the end.
/// Whatever stands before that was written by the client.
pub(super) fn of(request: &Parts, hops: usize) -> IpAddr {
    let peer =
        request.extensions.get().map_or(Ipv4Addr::UNSPECIFIED.into(), |Peer(address)| *address);
    let headers = request.headers.get_all("x-forwarded-for").iter();
    let mut entries = headers.flat_map(|value| value.as_bytes().split(|&byte| byte == b','));
    let entry = hops
        .checked_sub(1)
        .and_then(|skipped| str::from_utf8(entries.nth_back(skipped)?).ok())
        .map(str::trim);
    let forwarded = entry.and_then(|entry| {
        entry.parse().or(entry.parse().map(|socket: SocketAddr| socket.ip())).ok()
    });
    forwarded.unwrap_or(peer)
}

/// Counts the `client_ip` that an application passed on, if it did.
pub(crate) async fn admit_end_user(app: &App, client_ip: Option<String>) -> Result<(), Problem> {
    let Some(text) = client_ip else { return Ok(()) };
    app.admit_client(
        text.trim()
            .parse()
            .map_err(|_| Problem::invalid("client_ip", "must be an IPv4 or IPv6 address"))?,
    )
    .await
    .map_err(Problem::from)
}
