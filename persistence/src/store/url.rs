//! A PostgreSQL URL, taken apart into libpq's named parameters.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

const BAD_FORM: &str = "the database's URL is not postgres://USER:PASSWORD@HOST:PORT/NAME?KEY=VALUE: \
                        in a password, write @ as %40, / as %2F, ? as %3F and & as %26";

#[cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "only the driver connects"))]
pub(super) struct Url<'a> {
    /// The hosts and the database, which hold no secret.
    pub address: &'a str,
    /// `host` and `port` are lists, with commas.
    pub parameters: BTreeMap<String, String>,
    pub password: Option<Vec<u8>>,
}

impl<'a> Url<'a> {
    /// `text` has no scheme. The error repeats none of it, as any part may be a stray password.
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        let (login, rest) = text.rsplit_once('@').unwrap_or(("", text));
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        if login.contains(['@', '/', '?']) || address.contains('&') {
            return Err(BAD_FORM);
        }
        let (hosts, database) = address.split_once('/').unwrap_or((address, ""));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let hosts: Option<(Vec<_>, Vec<_>)> = hosts.split(',').map(host_and_port).collect();
        let (hosts, ports) = hosts.ok_or(BAD_FORM)?;
        let port = if ports.concat().is_empty() { String::new() } else { ports.join(",") };

        let mut url = Self { address, parameters: BTreeMap::new(), password: None };
        let named = [("user", user), ("password", password), ("dbname", database)];
        for (key, value) in named.into_iter().chain([("host", &*hosts.join(",")), ("port", &port)])
        {
            url.set(key, value)?;
        }
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').ok_or(BAD_FORM)?;
            url.set(key, value)?;
        }
        Ok(url)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), &'static str> {
        let decode = |text| percent_decode_str(text).decode_utf8().map_err(|_| BAD_FORM);
        match decode(key)? {
            _ if value.is_empty() => {}
            key if key == "password" => self.password = Some(percent_decode_str(value).collect()),
            key => _ = self.parameters.insert(key.into(), decode(value)?.into()),
        }
        Ok(())
    }
}

/// Splits `HOST`, `HOST:PORT`, `[IPV6]` or `[IPV6]:PORT`.
fn host_and_port(text: &str) -> Option<(&str, &str)> {
    let (host, port) = match text.strip_prefix('[') {
        Some(rest) => rest.split_once("]:").or_else(|| Some((rest.strip_suffix(']')?, "")))?,
        None => text.split_once(':').unwrap_or((text, "")),
    };
    (port.is_empty() || port.parse::<u16>().is_ok()).then_some((host, port))
}
