//! What a URL and libpq's environment variables ask for: the hosts, and how to connect to each.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{Mode, Tls};
use crate::store::url::Url;

const CONNECT_TIMEOUT_S: u32 = 5;

/// The variable that stands in for each parameter that a URL lacks. The last few are parameters that
/// we refuse, and ignoring them would connect less safely than was asked, or elsewhere.
const VARIABLES: &[(&str, &str)] = &[
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("gssencmode", "PGGSSENCMODE"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("service", "PGSERVICE"),
];

/// The parameters that the driver reads, by libpq's name and by its own.
const FOR_THE_DRIVER: &[(&str, &str)] = &[
    ("user", "user"),
    ("dbname", "dbname"),
    ("options", "options"),
    ("fallback_application_name", "application_name"),
    ("application_name", "application_name"),
    ("channel_binding", "channel_binding"),
    ("sslnegotiation", "sslnegotiation"),
    ("tcp_user_timeout", "tcp_user_timeout"),
    ("keepalives", "keepalives"),
    ("keepalives_idle", "keepalives_idle"),
    ("keepalives_interval", "keepalives_interval"),
    ("keepalives_count", "keepalives_retries"),
    ("keepalives_retries", "keepalives_retries"),
];

pub(super) struct Host {
    /// Its name and port, for errors.
    pub name: String,
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

pub(in crate::store) struct Options {
    pub(super) hosts: Vec<Host>,
    /// The query that is true on the kind of server that is wanted, unless any will do.
    pub(super) role: Option<&'static str>,
    pub(super) pool_size: usize,
    /// Whether several hosts may be used although a failover can lose confirmed saves.
    pub(super) accepts_failover_loss: bool,
    /// For one host, up to the end of the login.
    pub(super) connect_timeout: Duration,
}

/// The parameters that have yet to be read, each with the name that it was given under.
struct Parameters(BTreeMap<String, (String, String)>);

impl Parameters {
    fn take(&mut self, key: &str) -> Option<String> {
        self.0.remove(key).map(|(_, value)| value)
    }

    /// `expected` says what `parse` accepts. The error leaves the value out, as it may be a secret.
    fn parse<T>(
        &mut self,
        key: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let Some((name, value)) = self.0.remove(key) else { return Ok(None) };
        parse(&value).map(Some).ok_or_else(|| format!("{name} must be {expected}"))
    }

    fn choose<T: Copy>(&mut self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>, String> {
        let words: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        let find = |word: &str| choices.iter().find(|it| it.0 == word).map(|it| it.1);
        self.parse(key, &format!("one of {}", words.join(", ")), find)
    }

    /// A list with commas. An empty item is `None`.
    fn list<T: std::str::FromStr>(
        &mut self,
        key: &str,
        of: &str,
    ) -> Result<Vec<Option<T>>, String> {
        let item =
            |text: &str| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) };
        let all = |text: &str| text.split(',').map(item).collect();
        self.parse(key, &format!("a list of {of}"), all).map(Option::unwrap_or_default)
    }
}

impl Options {
    /// It reads the files of certificates and keys, and connects to nothing.
    pub fn new(url: Url, variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let [has_mode, has_root] =
            ["sslmode", "sslrootcert"].map(|key| url.parameters.contains_key(key));
        let inherited = (VARIABLES.iter())
            .filter_map(|&(key, name)| Some((key.to_owned(), (name.to_owned(), variable(name)?))));
        let own = url.parameters.into_iter().map(|(key, value)| (key.clone(), (key, value)));
        let mut given = Parameters(inherited.chain(own).collect());

        let mut config = driver_config(&mut given)?;
        if let Some(password) = url.password.or(variable("PGPASSWORD").map(String::into_bytes)) {
            config.password(password);
        }
        let seconds = given.parse("connect_timeout", "seconds", |text| text.parse::<u32>().ok())?;
        let seconds = seconds.filter(|&seconds| seconds > 0).unwrap_or(CONNECT_TIMEOUT_S);
        let connect_timeout = Duration::from_secs(seconds.into());
        // This is for each of a host's addresses, so a dead one leaves time for the next.
        config.connect_timeout(connect_timeout / 2);
        let size = |text: &str| text.parse().ok().filter(|size| (1..=256).contains(size));
        let pool_size = given.parse("pool_size", "from 1 to 256", size)?.unwrap_or(4);
        let role = given.choose("target_session_attrs", ROLES)?.flatten();
        let accepts_failover_loss = given
            .choose("accept_failover_loss", &[("true", true), ("false", false)])?
            == Some(true);
        // Only one host can be the primary, and the driver speaks UTF-8 with no GSSAPI.
        given.choose("load_balance_hosts", &[("disable", ()), ("random", ())])?;
        given.choose("gssencmode", &[("disable", ()), ("prefer", ())])?;
        let encodings = ["UTF8", "utf8", "UTF-8", "auto"];
        given.choose("client_encoding", &encodings.map(|name| (name, ())))?;
        given.choose("sslsni", &[("1", ())])?;
        given.choose("sslcompression", &[("0", ())])?;

        let is_required = variable("PGREQUIRESSL").is_some_and(|value| value.starts_with('1'));
        let mode = given.choose("sslmode", Mode::NAMES)?.or(is_required.then_some(Mode::Require));
        let versions =
            [("TLSv1", false), ("TLSv1.1", false), ("TLSv1.2", false), ("TLSv1.3", true)];
        let in_home = |file| {
            let path = format!("{}/.postgresql/{file}", variable("HOME")?);
            std::path::Path::new(&path).exists().then_some(path)
        };
        let tls = Tls {
            needs_1_3: given.choose("ssl_min_protocol_version", &versions)?.unwrap_or(false),
            root: given.take("sslrootcert").or_else(|| in_home("root.crt")),
            certificate: given.take("sslcert").or_else(|| in_home("postgresql.crt")),
            key: given.take("sslkey").or_else(|| in_home("postgresql.key")),
        };
        let addresses = addresses(&mut given)?;
        if let Some((name, _)) = given.0.values().next() {
            return Err(format!(
                "{name:?} is not a setting that Hecaton knows: correct or remove it"
            ));
        }
        let host = |address: Address| {
            let must_verify = !address.is_local() || has_root || tls.trusts_system();
            let mode = match mode {
                _ if address.is_socket() => Mode::Disable,
                // Only the URL itself can ask for less than a verified server.
                Some(mode) if has_mode || mode >= Mode::VerifyCa || !must_verify => mode,
                _ if must_verify => Mode::VerifyFull,
                _ => Mode::Prefer,
            };
            let mut config = config.clone();
            config.host(&address.host).port(address.port).ssl_mode(mode.into());
            address.ip.into_iter().for_each(|ip| _ = config.hostaddr(ip));
            let name = format!("{}:{}", address.host, address.port);
            Ok(Host { name, config, tls: tls.connector(mode)? })
        };
        let hosts = addresses.into_iter().map(host).collect::<Result<_, String>>()?;
        Ok(Self { hosts, role, pool_size, accepts_failover_loss, connect_timeout })
    }
}

pub(super) const IS_WRITABLE: &str = "SELECT NOT current_setting('transaction_read_only')::bool";
const IS_PRIMARY: &str = "SELECT NOT pg_is_in_recovery()";
const ROLES: &[(&str, Option<&str>)] = &[
    ("any", None),
    ("prefer-standby", None),
    ("read-write", Some(IS_WRITABLE)),
    ("read-only", Some("SELECT current_setting('transaction_read_only')::bool")),
    ("primary", Some(IS_PRIMARY)),
    ("standby", Some("SELECT pg_is_in_recovery()")),
];

fn driver_config(given: &mut Parameters) -> Result<Config, String> {
    let mut url = "postgres://?application_name=hecaton&keepalives_idle=10".to_owned();
    for &(key, as_named) in FOR_THE_DRIVER {
        let pair = |value: &str| {
            let pair = format!("{as_named}={}", utf8_percent_encode(value, NON_ALPHANUMERIC));
            format!("postgres://?{pair}").parse::<Config>().is_ok().then_some(pair)
        };
        if let Some(pair) = given.parse(key, "a value that libpq takes", pair)? {
            url = format!("{url}&{pair}");
        }
    }
    url.parse().map_err(|cause: tokio_postgres::Error| cause.to_string())
}

struct Address {
    /// A name, an IP address, or the folder of a Unix socket.
    host: String,
    /// Where to find it without looking the name up.
    ip: Option<IpAddr>,
    port: u16,
}

impl Address {
    fn is_socket(&self) -> bool {
        self.host.starts_with('/') && self.ip.is_none()
    }

    fn is_local(&self) -> bool {
        let is_loopback = |ip: IpAddr| ip.to_canonical().is_loopback();
        let is_named_so =
            self.host.eq_ignore_ascii_case("localhost") || self.host.parse().is_ok_and(is_loopback);
        self.is_socket() || is_named_so && self.ip.is_none_or(is_loopback)
    }
}

fn addresses(given: &mut Parameters) -> Result<Vec<Address>, String> {
    let hosts = given.list::<String>("host", "hosts")?;
    let ips = given.list::<IpAddr>("hostaddr", "IP addresses")?;
    let ports = given.list::<u16>("port", "ports")?;
    let count = hosts.len().max(ips.len()).max(1);
    let fits = |length: usize| length == 0 || length == count;
    if !(fits(hosts.len()) && fits(ips.len()) && (fits(ports.len()) || ports.len() == 1)) {
        return Err("host, hostaddr and port must be lists of one length".into());
    }
    let address = |at: usize| {
        let ip = ips.get(at).copied().flatten();
        let host = hosts.get(at).cloned().flatten().or(ip.map(|ip| ip.to_string()));
        let port = ports.get(at).or(ports.first()).copied().flatten();
        Address { host: host.unwrap_or("localhost".into()), ip, port: port.unwrap_or(5432) }
    };
    Ok((0..count).map(address).collect())
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::SslMode;

    use super::*;

    fn options(url: &str, variables: &[(&str, &str)]) -> Result<Options, String> {
        let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
        Options::new(Url::parse(url)?, variable)
    }

    fn modes(url: &str, variables: &[(&str, &str)]) -> Vec<SslMode> {
        options(url, variables).unwrap().hosts.iter().map(|it| it.config.get_ssl_mode()).collect()
    }

    #[test]
    fn only_a_local_host_or_the_url_itself_allows_plain_text() {
        use SslMode::*;
        let hosts = "db.test,10.0.0.1,localhost,127.0.0.2,[::1],%2Frun%2Fpostgresql/world";
        assert_eq!(modes(hosts, &[]), [Require, Require, Prefer, Prefer, Prefer, Disable]);
        assert_eq!(modes("db.test,localhost", &[("PGSSLMODE", "disable")]), [Require, Disable]);
        assert_eq!(modes("localhost", &[("PGSSLMODE", "verify-full")]), [Require]);
        assert_eq!(modes("localhost", &[("PGREQUIRESSL", "1")]), [Require]);
        assert_eq!(modes("localhost?sslrootcert=system", &[]), [Require]);
        assert_eq!(modes("localhost?hostaddr=10.0.0.1", &[]), [Require]);
        assert_eq!(modes("db.test?sslmode=disable", &[("PGSSLMODE", "verify-full")]), [Disable]);
    }

    #[test]
    fn what_libpq_accepts_is_accepted() {
        let url =
            "h1:5433,h2/db?target_session_attrs=primary&gssencmode=disable&keepalives_count=3";
        let Options { hosts, role, .. } =
            options(url, &[("PGUSER", "a b"), ("PGDATABASE", "x")]).unwrap();
        assert_eq!((&*hosts[0].name, &*hosts[1].name), ("h1:5433", "h2:5432"));
        assert_eq!(role, Some(IS_PRIMARY));
        let config = &hosts[1].config;
        assert_eq!((config.get_user(), config.get_dbname()), (Some("a b"), Some("db")));
        assert_eq!(options("/db?host=/tmp", &[("PGPORT", "7")]).unwrap().hosts[0].name, "/tmp:7");
    }

    #[test]
    fn what_cannot_be_honoured_is_named() {
        let cases: [(_, &[_], _); 6] = [
            ("h?colour=red", &[], "\"colour\""),
            ("h?gssencmode=require", &[], "gssencmode"),
            ("h?keepalives=maybe", &[], "keepalives"),
            ("h?sslrootcert=system&sslmode=require", &[], "verify-full"),
            ("h", &[("PGSSLMODE", "verify")], "PGSSLMODE"),
            ("h", &[("PGSSLCRL", "revoked.pem")], "PGSSLCRL"),
        ];
        for (url, variables, name) in cases {
            let refusal = options(url, variables).err().expect(url);
            assert!(refusal.contains(name), "{refusal}");
        }
    }
}
