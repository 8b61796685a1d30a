//! Lets a fuzzer reach the private parsers.

use hyper::header::HeaderValue;
use hyper::{HeaderMap, Response, StatusCode};

use super::address::Address;
use super::url::Url;
use super::wire::Attempt;
use super::{client, id_token, limits, names, proof, provider};

/// Gives `bytes` to each parser of a login, and panics if one breaks a promise.
pub fn fuzz(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Some(address) = Address::parse(&text) {
        assert_eq!(Address::parse(&address.to_string()), Some(address));
    }
    if let Ok(url) = Url::parse(&text) {
        assert!(url.is_https || url.address.is_loopback());
        assert_eq!(Url::parse(&url.canonical()).map(|it| it.canonical()), Ok(url.canonical()));
    }
    if let Ok(Attempt::Guest { name, secret }) = serde_json::from_slice(bytes)
        && let Ok(name) = names::guest_name(&name, &secret)
    {
        assert!(name.len() <= 64 && name.matches(['#', '@']).count() == 1);
    }
    if let Ok(line) = HeaderValue::from_bytes(bytes) {
        let mut headers = HeaderMap::new();
        headers.insert("x-forwarded-for", line);
        limits::forwarded_for(&headers, 2);
        assert_eq!(limits::forwarded_for(&headers, 0), None);
    }
    for status in [StatusCode::OK, StatusCode::FORBIDDEN] {
        let mut response = Response::new(bytes);
        *response.status_mut() = status;
        let _ = client::interpret(&response, &Address { host: "localhost".into(), port: 1 }, None);
    }
    let _ = (id_token::parse_header(&text), provider::parse_keys(bytes), proof::parse_key(bytes));
}
