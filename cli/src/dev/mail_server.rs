//! As much of an SMTP server as Counterfoil's own sender needs, so that `dev` sends real mail.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::inbox::Inbox;

const LARGEST_EMAIL: u64 = 32 * 1024 * 1024;

pub async fn receive(listener: TcpListener, inbox: Arc<Inbox>) {
    while let Ok((stream, _)) = listener.accept().await {
        tokio::spawn(converse(stream, Arc::clone(&inbox)));
    }
}

async fn converse(stream: TcpStream, inbox: Arc<Inbox>) -> io::Result<()> {
    let (reader, mut writer) = stream.into_split();
    let mut lines = BufReader::new(reader).take(LARGEST_EMAIL).lines();
    writer.write_all(b"220 localhost\r\n").await?;
    while let Some(line) = lines.next_line().await? {
        let reply: &[u8] = match line.get(..4).unwrap_or_default().to_ascii_uppercase().as_str() {
            "EHLO" | "HELO" | "MAIL" | "RCPT" | "RSET" | "NOOP" => b"250 OK\r\n",
            "DATA" => {
                writer.write_all(b"354 Go ahead\r\n").await?;
                let mut email = String::new();
                loop {
                    match lines.next_line().await? {
                        None => return Ok(()),
                        Some(line) if line == "." => break,
                        Some(line) => {
                            email.extend([line.strip_prefix('.').unwrap_or(&line), "\r\n"])
                        }
                    }
                }
                lines.get_mut().set_limit(LARGEST_EMAIL);
                if inbox.deliver(&email).is_ok() { b"250 OK\r\n" } else { b"554 Not an email\r\n" }
            }
            // Anything else ends the session too, so that a web page cannot post mail to this port.
            _ => return writer.write_all(b"221 Bye\r\n").await,
        };
        writer.write_all(reply).await?;
    }
    Ok(())
}
