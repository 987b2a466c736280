//! A TCP proxy in front of PostgreSQL that can fail, and count round trips.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use url::Url;

/// How long a client must be silent before `Link::Distant` takes it to be waiting.
const LATENCY: Duration = Duration::from_millis(60);

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Up,
    /// Closes every connection, old and new.
    Cut,
    /// Keeps connections open and passes nothing on.
    Silent,
    /// Holds answers back until the client stops writing, so that a pipeline counts once.
    Distant,
    /// As `Silent` for the connections that are open, and as `Up` for later ones.
    Forgetful,
}

pub struct Proxy {
    pub url: Url,
    link: watch::Sender<Link>,
    round_trips: Arc<AtomicUsize>,
}

impl Proxy {
    pub async fn to(mut url: Url) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target = url.port().unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let (link, watched) = watch::channel(Link::Up);
        let round_trips = Arc::new(AtomicUsize::new(0));
        let counter = round_trips.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, target, watched.clone(), counter.clone()));
            }
        });
        Self { url, link, round_trips }
    }

    pub fn set(&self, link: Link) {
        self.link.send_replace(link);
    }

    /// Since the last call, and only while `Link::Distant`.
    pub fn take_round_trips(&self) -> usize {
        self.round_trips.swap(0, Ordering::SeqCst)
    }
}

async fn carry(
    mut client: TcpStream,
    target: u16,
    mut watched: watch::Receiver<Link>,
    round_trips: Arc<AtomicUsize>,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", target)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    // Room for whole packets: PgBouncer refuses a login that arrives in pieces.
    let (mut question, mut answer) = (Vec::with_capacity(1 << 16), Vec::new());
    let (mut asked, is_later) = (false, *watched.borrow() == Link::Forgetful);
    loop {
        let link = match *watched.borrow_and_update() {
            Link::Forgetful if !is_later => Link::Silent,
            link => link,
        };
        if link == Link::Cut {
            return Ok(());
        }
        let patience = if link == Link::Distant { LATENCY } else { Duration::ZERO };
        tokio::select! {
            biased;
            changed = watched.changed() => if changed.is_err() { return Ok(()) },
            read = client.read_buf(&mut question), if link != Link::Silent => {
                if read? == 0 { return Ok(()) }
                server.write_all(&question).await?;
                question.clear();
                asked = true;
            }
            read = server.read_buf(&mut answer), if link != Link::Silent => {
                if read? == 0 { return client.write_all(&answer).await }
            }
            () = tokio::time::sleep(patience), if link != Link::Silent && !answer.is_empty() => {
                if std::mem::take(&mut asked) && link == Link::Distant {
                    round_trips.fetch_add(1, Ordering::SeqCst);
                }
                client.write_all(&std::mem::take(&mut answer)).await?;
            }
        }
    }
}
