//! `DATABASE_URL` as libpq reads it, and as hosted databases and other drivers write it.

use std::str::FromStr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::config::{Config, Host};

use super::security::Security;
use super::tls::LazyTls;

/// Options that mean something only to another driver, so that an application's URL can be shared.
/// Any other unknown option is refused, since it may be a misspelt `sslmode`.
const FOREIGN_OPTIONS: &[&str] = &[
    // Prisma
    "schema",
    "pgbouncer",
    "connection_limit",
    "pool_timeout",
    "socket_timeout",
    "statement_cache_size",
    "max_idle_connection_lifetime",
    "max_connection_lifetime",
    // Rails, node-postgres, pgx and JDBC
    "pool",
    "encoding",
    "prepared_statements",
    "uselibpqcompat",
    "pool_max_conns",
    "pool_min_conns",
    "currentSchema",
    "search_path",
    "prepareThreshold",
    // Supabase
    "supa",
    // libpq, where it makes no difference here
    "client_encoding",
    "fallback_application_name",
    "sslcompression",
];

#[derive(Clone, Debug)]
pub struct DatabaseAddress {
    pub(in crate::store) config: Config,
    security: Security,
}

impl FromStr for DatabaseAddress {
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err("must start with postgres:// or postgresql://".into());
        }
        let (base, query) = split_off_query(url);
        let (mut security, mut kept) = (Security::default(), Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').ok_or("has an option without a value")?;
            let decoded = percent_decode_str(value).decode_utf8_lossy();
            // The driver would take an `@` for the end of a password.
            let value = value.replace('@', "%40");
            match (name, value.as_str()) {
                _ if security.take_option(name, &decoded)? => {}
                _ if FOREIGN_OPTIONS.contains(&name) => {}
                ("gssencmode", "disable" | "prefer") => {}
                // A primary that takes no writes is of no use either.
                ("target_session_attrs", "primary") => kept.push(format!("{name}=read-write")),
                ("target_session_attrs", "standby" | "prefer-standby") => {
                    return Err("asks for a standby, but Counterfoil has to write".into());
                }
                ("keepalives_count", _) => kept.push(format!("keepalives_retries={value}")),
                _ => kept.push(format!("{name}={value}")),
            }
        }
        let security = security.settled()?;

        let mut config: Config = format!("{base}?{}", kept.join("&")).parse().map_err(|error| {
            let cause =
                std::error::Error::source(&error).map(ToString::to_string).unwrap_or_default();
            format!("is not a PostgreSQL URL: {cause}")
        })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err("names no host".into());
        }
        config.ssl_mode(security.negotiation());
        if config.get_application_name().is_none() {
            config.application_name("counterfoil");
        }
        config.keepalives_idle(config.get_keepalives_idle().min(Duration::from_mins(1)));
        let address = Self { config, security };
        address.suits_supabase().map(|()| address)
    }
}

/// A generated password may hold `?` and `=`, so the query is looked for after the login.
fn split_off_query(url: &str) -> (&str, &str) {
    let after_scheme = url.find("//").map_or(0, |slashes| slashes + 2);
    let login_ends = url.find('@').filter(|&at| {
        let before_query = url[after_scheme..at].split_once('?').map(|(before, _)| before);
        !before_query.is_some_and(|before| before.contains('/') && url[at..].find('/').is_none())
    });
    let from = login_ends.unwrap_or(0);
    url[from..].find('?').map_or((url, ""), |mark| (&url[..from + mark], &url[from + mark + 1..]))
}

impl DatabaseAddress {
    /// As with `PGPASSWORD` in libpq, a password in the URL comes first.
    pub fn or_password(mut self, password: Option<&str>) -> Self {
        if let Some(password) = password
            && self.config.get_password().is_none_or(<[u8]>::is_empty)
        {
            self.config.password(password);
        }
        self
    }

    /// The same server and TLS rules, as another user.
    pub fn as_user(&self, user: &str, password: &str) -> Self {
        let mut address = self.clone();
        let project = self.role_and_project().1.filter(|_| !user.contains('.'));
        address
            .config
            .user(project.map_or(user.into(), |it| format!("{user}.{it}")))
            .password(password);
        address
    }

    pub(in crate::store) fn role(&self) -> Option<&str> {
        self.role_and_project().0
    }

    /// The login at Supabase's pooler is `role.project`.
    fn role_and_project(&self) -> (Option<&str>, Option<&str>) {
        let user = self.config.get_user();
        match user.filter(|_| self.is_supabase_pooler()).and_then(|it| it.rsplit_once('.')) {
            Some((role, project)) => (Some(role), Some(project)),
            None => (user, None),
        }
    }

    pub fn is_supabase_pooler(&self) -> bool {
        self.host().ends_with(".pooler.supabase.com")
    }

    fn suits_supabase(&self) -> Result<(), String> {
        let is_supabase = self.is_supabase_pooler() || self.host().ends_with(".supabase.co");
        Err(if self.is_supabase_pooler() && self.config.get_ports().contains(&6543) {
            "is Supabase's pooler in transaction mode, which can lose answers; use the same URL with port 5432, which is session mode"
        } else if is_supabase && self.security.verifies_by_the_systems_roots() {
            "is Supabase, which signs with a root of its own; download it from the project's database settings, and give that file as sslrootcert"
        } else {
            return Ok(());
        }
        .into())
    }

    fn host(&self) -> &str {
        match self.config.get_hosts().first() {
            Some(Host::Tcp(host)) => host,
            _ => "",
        }
    }

    /// The same TLS rules and database, at another endpoint.
    pub fn at(&self, host: &str, port: Option<u16>) -> Self {
        let mut config = Config::new();
        config.host(host).port(port.or(self.config.get_ports().first().copied()).unwrap_or(5432));
        config.ssl_mode(self.config.get_ssl_mode());
        if let Some(database) = self.config.get_dbname() {
            config.dbname(database);
        }
        Self { config, ..self.clone() }
    }

    pub(in crate::store) fn tls(&self) -> Result<LazyTls, String> {
        self.security.connector(self.host())
    }
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tokio_postgres::config::{SslMode, TargetSessionAttrs};

    use super::*;

    fn config(url: &str) -> Config {
        url.parse::<DatabaseAddress>().unwrap().config
    }

    #[test]
    fn only_the_options_of_other_drivers_are_passed_over() {
        let shared = config("postgres://u@h/d?schema=public&pgbouncer=true&connect_timeout=7");
        assert_eq!(shared.get_connect_timeout(), Some(&Duration::from_secs(7)));
        let misspelt = "postgres://u@h/d?ssl_mode=require".parse::<DatabaseAddress>();
        assert!(misspelt.unwrap_err().contains("ssl_mode"));
    }

    #[test]
    fn supabase_works_or_is_told_which_url_to_use() {
        let at = |rest| {
            format!("postgres://app.abcdef:pw@aws-0-eu-west-1.pooler.supabase.com{rest}")
                .parse::<DatabaseAddress>()
        };
        let session = at(":5432/postgres?sslmode=verify-full&sslrootcert=/ca.crt").unwrap();
        let owner = session.as_user("postgres", "pw");
        assert_eq!((session.role(), owner.role()), (Some("app"), Some("postgres")));
        assert_eq!(owner.config.get_user(), Some("postgres.abcdef"));
        assert!(at(":6543/postgres").unwrap_err().contains("port 5432"));
        assert!(at("/postgres?sslmode=verify-full").unwrap_err().contains("sslrootcert"));
        assert_eq!(
            "postgres://a.b@h:6543/d".parse::<DatabaseAddress>().unwrap().role(),
            Some("a.b")
        );
    }

    #[test]
    fn a_primary_is_a_server_that_takes_writes() {
        let primary = config("postgres://u@a,b/d?target_session_attrs=primary");
        assert_eq!(primary.get_target_session_attrs(), TargetSessionAttrs::ReadWrite);
    }

    #[test]
    fn the_login_is_not_taken_for_the_query_nor_the_query_for_a_login() {
        assert_eq!(config("postgres://u:a?b=c@h/d").get_password(), Some(&b"a?b=c"[..]));
        assert_eq!(config("postgres://u:a/?b=c@h/d").get_password(), Some(&b"a/?b=c"[..]));
        let named = config("postgres://h/d?user=me@example.com");
        assert_eq!((named.get_user(), named.get_dbname()), (Some("me@example.com"), Some("d")));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_encoded_password_arrives_and_leaves_the_options_alone(password in ".{1,30}") {
            let encoded = utf8_percent_encode(&password, NON_ALPHANUMERIC);
            let config = config(&format!("postgres://u:{encoded}@h/d?schema=x&sslmode=require"));
            prop_assert_eq!(config.get_password(), Some(password.as_bytes()));
            prop_assert_eq!(config.get_ssl_mode(), SslMode::Require);
        }

        #[test]
        fn no_refusal_quotes_the_password(rest in "[a-zé/?&=:,%\\[\\]]{0,30}") {
            if let Err(cause) = format!("postgres://u:HUNTER2@{rest}").parse::<DatabaseAddress>() {
                prop_assert!(!cause.contains("HUNTER2"));
            }
        }
    }

    #[test]
    fn fuzz_database_urls() {
        let samples = [
            "@db.test:5432/app?sslmode=verify-full&schema=public&connection_limit=1",
            "@a.test,[::1]:6432/app?target_session_attrs=primary&connect_timeout=3&options=-c%20a%3Db",
        ];
        counterfoil_fuzz::text(&samples, |rest| {
            if let Err(cause) = format!("postgres://user:HUNTER2{rest}").parse::<DatabaseAddress>()
            {
                assert!(!cause.to_uppercase().contains("HUNTER2"), "{cause}");
            }
        });
    }
}
