//! A real PgBouncer in transaction mode, where nothing may rely on connection state.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};

use url::Url;

use super::cluster::outlive_by;
use super::wait::DEADLINE;

pub struct PgBouncer {
    pub port: u16,
    _keeper: Child,
}

impl PgBouncer {
    pub fn start(dir: &Path, postgres: &Url) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let users = dir.join("pgbouncer.users");
        let login = format!("{:?} {:?}\n", postgres.username(), postgres.password().unwrap());
        fs::write(&users, login).unwrap();
        let mut settings = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\n\
             listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = scram-sha-256\nauth_file = {}\npool_mode = transaction\n\
             server_round_robin = 1\nmax_client_conn = 500\ndefault_pool_size = 20\n",
            postgres.port().unwrap(),
            users.display(),
        );
        if nix::unistd::geteuid().is_root() {
            settings.push_str("user = nobody\n");
        }
        fs::write(dir.join("pgbouncer.ini"), settings).unwrap();

        let script = r#"PATH="$PATH:/usr/sbin"
            pgbouncer "$1/pgbouncer.ini" >"$1/pgbouncer.log" 2>&1 &
            read -r _; kill -KILL $!"#;
        let keeper = outlive_by(script, dir);
        let started = Instant::now();
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(
                started.elapsed() < DEADLINE,
                "pgbouncer did not start: {:?}",
                fs::read_to_string(dir.join("pgbouncer.log"))
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        Self { port, _keeper: keeper }
    }
}
