//! Asking DNS. A name that has no such record is an answer, and anything else that fails is not.

use std::net::SocketAddr;
use std::time::Duration;

use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::rr::{RData, RecordType};
use hickory_resolver::{Resolver, TokioResolver};

pub(super) struct Unreachable;

pub(super) struct Dns(TokioResolver);

impl Dns {
    /// Without a `server`, the system's.
    pub fn new(server: Option<SocketAddr>) -> Result<Self, Unreachable> {
        let mut builder = match server {
            Some(server) => {
                let mut config = NameServerConfig::udp_and_tcp(server.ip());
                config
                    .connections
                    .iter_mut()
                    .for_each(|connection| connection.port = server.port());
                let config = ResolverConfig::from_name_servers(vec![config]);
                Resolver::builder_with_config(config, TokioRuntimeProvider::default())
            }
            None => Resolver::builder_tokio().map_err(|_| Unreachable)?,
        };
        let options = builder.options_mut();
        (options.timeout, options.use_hosts_file) =
            (Duration::from_millis(1500), ResolveHosts::Never);
        builder.build().map(Self).map_err(|_| Unreachable)
    }

    async fn records(&self, name: &str, kind: RecordType) -> Result<Vec<RData>, Unreachable> {
        // The final dot keeps the system's search domains out.
        match self.0.lookup(format!("{}.", name.trim_end_matches('.')), kind).await {
            Ok(found) => {
                let wanted = found.answers().iter().filter(|record| record.record_type() == kind);
                Ok(wanted.map(|record| record.data.clone()).collect())
            }
            Err(error) if error.is_no_records_found() => Ok(Vec::new()),
            Err(_) => Err(Unreachable),
        }
    }

    /// Each record's strings are joined. Anybody's text can be in one, so only printable ASCII is kept.
    pub async fn texts(&self, name: &str) -> Result<Vec<String>, Unreachable> {
        let texts = self.records(name, RecordType::TXT).await?.into_iter().filter_map(|record| {
            let RData::TXT(strings) = record else { return None };
            let bytes = strings.txt_data.concat().into_iter();
            Some(
                bytes
                    .map(|byte| if byte.is_ascii_graphic() { char::from(byte) } else { ' ' })
                    .collect(),
            )
        });
        Ok(texts.collect())
    }

    /// By RFC 5321, a domain without an MX record takes mail at its own address. RFC 7505 has the null MX.
    pub async fn takes_mail(&self, domain: &str) -> Result<bool, Unreachable> {
        let exchanges = self.records(domain, RecordType::MX).await?;
        if !exchanges.is_empty() {
            return Ok(exchanges
                .iter()
                .any(|it| matches!(it, RData::MX(mx) if !mx.exchange.is_root())));
        }
        Ok(!self.records(domain, RecordType::A).await?.is_empty()
            || !self.records(domain, RecordType::AAAA).await?.is_empty())
    }
}
