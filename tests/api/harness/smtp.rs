//! A mail server that misbehaves on request.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio_util::sync::CancellationToken;

use super::email::Email;

#[derive(Clone, Copy, Debug)]
pub enum Behaviour {
    Accept,
    /// Answers the recipient with this status, and quotes the address as real servers do.
    RefuseRecipient(&'static str),
    RefuseSender(&'static str),
    /// Takes the whole message, then answers with this.
    RefuseMessage(&'static str),
    /// Answers the recipient with these very bytes.
    AnswerRecipient(&'static [u8]),
    /// Keeps the message, and says so with these very bytes.
    AcceptWith(&'static [u8]),
    /// Answers the recipient with `250-`, and then with this over and over.
    Babble(&'static str),
    /// Takes the whole message, and says so only once `finish_scanning` has been called.
    Scan,
    HangAtRecipient,
    /// Takes the whole message, then never says whether it did.
    HangAfterData,
}

/// What the server has seen besides the emails themselves.
#[derive(Clone, Default)]
pub struct Traffic {
    pub greetings: Vec<String>,
    pub senders: Vec<String>,
    /// Of every try, whatever became of it.
    pub recipients: Vec<String>,
    pub connections_refused: usize,
}

struct State {
    behaviour: Behaviour,
    /// Behaviours for one message each, used up before the standing one.
    upcoming: Vec<Behaviour>,
    by_domain: HashMap<String, Behaviour>,
    scanned: CancellationToken,
    greets_after: Duration,
    most_connections: usize,
    connections: usize,
    received: Vec<Email>,
    traffic: Traffic,
}

pub struct Smtp {
    address: SocketAddr,
    unopened: Mutex<Option<TcpSocket>>,
    state: Arc<Mutex<State>>,
}

impl Smtp {
    /// Holds a port but refuses connections until `open`.
    pub fn closed() -> Self {
        let socket = bound_socket();
        let state = State {
            behaviour: Behaviour::Accept,
            upcoming: Vec::new(),
            by_domain: HashMap::new(),
            scanned: CancellationToken::new(),
            greets_after: Duration::ZERO,
            most_connections: usize::MAX,
            connections: 0,
            received: Vec::new(),
            traffic: Traffic::default(),
        };
        Self {
            address: socket.local_addr().unwrap(),
            unopened: Mutex::new(Some(socket)),
            state: Arc::new(Mutex::new(state)),
        }
    }

    pub fn opened() -> Self {
        let server = Self::closed();
        server.open();
        server
    }

    pub fn open(&self) {
        let listener = self.unopened.lock().unwrap().take().unwrap().listen(128).unwrap();
        let state = self.state.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(admit(stream, state.clone()));
            }
        });
    }

    pub fn url(&self) -> String {
        format!("smtp://{}", self.address)
    }

    pub fn always(&self, behaviour: Behaviour) {
        self.state.lock().unwrap().behaviour = behaviour;
    }

    pub fn once(&self, behaviour: Behaviour) {
        self.state.lock().unwrap().upcoming.insert(0, behaviour);
    }

    /// For recipients at this domain, in place of any other behaviour.
    pub fn for_domain(&self, domain: &str, behaviour: Behaviour) {
        self.state.lock().unwrap().by_domain.insert(domain.to_owned(), behaviour);
    }

    pub fn finish_scanning(&self) {
        self.state.lock().unwrap().scanned.cancel();
    }

    pub fn greet_after(&self, delay: Duration) {
        self.state.lock().unwrap().greets_after = delay;
    }

    /// Greets any further connection with 421.
    pub fn limit_connections(&self, most: usize) {
        self.state.lock().unwrap().most_connections = most;
    }

    pub fn received(&self) -> Vec<Email> {
        self.state.lock().unwrap().received.clone()
    }

    pub fn traffic(&self) -> Traffic {
        self.state.lock().unwrap().traffic.clone()
    }
}

/// An address that this process holds and on which nothing listens.
pub fn closed_port() -> SocketAddr {
    static HELD: LazyLock<TcpSocket> = LazyLock::new(bound_socket);
    HELD.local_addr().unwrap()
}

fn bound_socket() -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    socket
}

async fn admit(mut stream: TcpStream, state: Arc<Mutex<State>>) -> std::io::Result<()> {
    let has_room = {
        let mut state = state.lock().unwrap();
        let has_room = state.connections < state.most_connections;
        state.connections += usize::from(has_room);
        state.traffic.connections_refused += usize::from(!has_room);
        has_room
    };
    if !has_room {
        return stream.write_all(b"421 4.7.0 Too many connections\r\n").await;
    }
    let ended = converse(stream, &state).await;
    state.lock().unwrap().connections -= 1;
    ended
}

fn in_brackets(line: &str) -> &str {
    &line[line.find('<').unwrap() + 1..line.rfind('>').unwrap()]
}

async fn converse(stream: TcpStream, state: &Mutex<State>) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    let (reader, mut writer) = stream.into_split();
    let mut lines = BufReader::new(reader).lines();
    let mut behaviour = Behaviour::Accept;
    let mut recipients = Vec::new();
    let delay = state.lock().unwrap().greets_after;
    tokio::time::sleep(delay).await;
    writer.write_all(b"220 mail.test ESMTP\r\n").await?;
    while let Some(line) = lines.next_line().await? {
        let reply = match line.get(..4).unwrap_or_default().to_uppercase().as_str() {
            "EHLO" => {
                state.lock().unwrap().traffic.greetings.push(line[5..].to_owned());
                "250-mail.test\r\n250 8BITMIME".to_owned()
            }
            "MAIL" => {
                let mut state = state.lock().unwrap();
                state.traffic.senders.push(in_brackets(&line).to_owned());
                behaviour = state.upcoming.pop().unwrap_or(state.behaviour);
                let domain = in_brackets(&line).split_once('@').unwrap().1;
                if let Some(&refusal @ Behaviour::RefuseSender(_)) = state.by_domain.get(domain) {
                    behaviour = refusal;
                }
                recipients.clear();
                match behaviour {
                    Behaviour::RefuseSender(status) => status.to_owned(),
                    _ => "250 2.1.0 Ok".to_owned(),
                }
            }
            "RCPT" => {
                let recipient = in_brackets(&line);
                recipients.push(recipient.to_owned());
                state.lock().unwrap().traffic.recipients.push(recipient.to_owned());
                let domain = recipient.split_once('@').unwrap().1;
                behaviour =
                    state.lock().unwrap().by_domain.get(domain).copied().unwrap_or(behaviour);
                match behaviour {
                    Behaviour::RefuseRecipient(status) => format!("{status} <{recipient}>"),
                    Behaviour::AnswerRecipient(bytes) => {
                        writer.write_all(bytes).await?;
                        continue;
                    }
                    Behaviour::Babble(text) => {
                        writer.write_all(b"250-").await?;
                        loop {
                            writer.write_all(text.repeat(1000).as_bytes()).await?;
                        }
                    }
                    Behaviour::HangAtRecipient => continue,
                    _ => "250 2.1.5 Ok".to_owned(),
                }
            }
            "DATA" => {
                writer.write_all(b"354 Go ahead\r\n").await?;
                let mut message = String::new();
                loop {
                    match lines.next_line().await? {
                        None => return Ok(()),
                        Some(line) if line == "." => break,
                        Some(line) => {
                            message.extend([line.strip_prefix('.').unwrap_or(&line), "\r\n"])
                        }
                    }
                }
                if let Behaviour::RefuseMessage(status) = behaviour {
                    status.to_owned()
                } else {
                    state.lock().unwrap().received.push(Email::parse(&recipients, &message));
                    match behaviour {
                        Behaviour::HangAfterData => continue,
                        Behaviour::Scan => {
                            let scanned = state.lock().unwrap().scanned.clone();
                            scanned.cancelled().await;
                            "250 2.0.0 Clean".to_owned()
                        }
                        Behaviour::AcceptWith(bytes) => {
                            writer.write_all(bytes).await?;
                            continue;
                        }
                        _ => "250 2.0.0 Ok: queued as 4F2A9C".to_owned(),
                    }
                }
            }
            "RSET" | "NOOP" => "250 2.0.0 Ok".to_owned(),
            "QUIT" => return writer.write_all(b"221 2.0.0 Bye\r\n").await,
            _ => "502 5.5.1 Not implemented".to_owned(),
        };
        writer.write_all(format!("{reply}\r\n").as_bytes()).await?;
    }
    Ok(())
}
