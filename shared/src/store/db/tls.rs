//! OpenSSL reads every root of the system when it is set up, whether or not they are wanted. That
//! is half of the time to start, so where TLS is optional it waits until a server agrees to it.

use std::error::Error;
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use native_tls::{TlsConnector, TlsConnectorBuilder};
use postgres_native_tls::TlsStream;
use tokio_postgres::Socket;
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};

type TlsError = Box<dyn Error + Send + Sync>;

#[derive(Clone)]
pub(in crate::store) struct LazyTls {
    builder: Arc<TlsConnectorBuilder>,
    built: Arc<OnceLock<Result<TlsConnector, String>>>,
    host: String,
}

impl LazyTls {
    pub fn new(builder: TlsConnectorBuilder) -> Self {
        Self { builder: Arc::new(builder), built: Arc::default(), host: String::new() }
    }

    pub fn connector(&self) -> Result<TlsConnector, String> {
        let build = || self.builder.build().map_err(|error| format!("cannot set up TLS: {error}"));
        self.built.get_or_init(build).clone()
    }
}

impl MakeTlsConnect<Socket> for LazyTls {
    type Stream = TlsStream<Socket>;
    type TlsConnect = Self;
    type Error = TlsError;

    fn make_tls_connect(&mut self, host: &str) -> Result<Self, TlsError> {
        Ok(Self { host: host.into(), ..self.clone() })
    }
}

impl TlsConnect<Socket> for LazyTls {
    type Stream = TlsStream<Socket>;
    type Error = TlsError;
    type Future = BoxFuture<'static, Result<Self::Stream, TlsError>>;

    fn connect(self, socket: Socket) -> Self::Future {
        Box::pin(async move {
            let connector = self.connector()?;
            Ok(postgres_native_tls::TlsConnector::new(connector, &self.host)
                .connect(socket)
                .await?)
        })
    }
}
