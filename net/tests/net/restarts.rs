//! A token works once, whatever becomes of the server that took it.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use hecaton_net::*;
use ring::hmac;

use crate::quic::Network;

const SECRET: [u8; 32] = [7; 32];
const USED: Option<Cause> = Some(Cause::TokenReplayed);

fn parsed_key() -> TokenKey {
    BASE64.encode(SECRET).parse().unwrap()
}

/// A folder with nothing but the key, as the first release left it.
fn folder_with_key() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("token.key"), BASE64.encode(SECRET)).unwrap();
    folder
}

fn token(key: &TokenKey) -> Token {
    key.issue(&Ticket::new("Ada")).unwrap()
}

/// A token as a login service makes one by the manual: of version 2 if it says when it was issued.
fn by_the_manual(issued: Option<SystemTime>, lifetime_s: u64) -> Token {
    let unix = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap();
    let mut bytes = vec![1 + u8::from(issued.is_some())];
    bytes.extend((unix(SystemTime::now()).as_secs() + lifetime_s).to_le_bytes());
    bytes.extend(issued.into_iter().flat_map(|it| (unix(it).as_micros() as u64).to_le_bytes()));
    bytes.extend(fastrand::u128(..).to_le_bytes());
    bytes.extend(b"\x03Ada");
    bytes.extend(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &SECRET), &bytes).as_ref());
    BASE64.encode(bytes).parse().unwrap()
}

fn serve(key: TokenKey) -> Network {
    Network::new(|config| config.tokens = Some(key))
}

fn serve_from(folder: &Path) -> Network {
    serve(TokenKey::load_or_create(folder).unwrap())
}

fn cause(net: &mut Network, token: &Token) -> Option<Cause> {
    net.refusal(token.clone()).map(|refusal| refusal.cause())
}

#[test]
fn a_used_token_stays_used_and_one_from_the_downtime_works_once() {
    let folder = tempfile::tempdir().unwrap();
    let issuer = TokenKey::load_or_create(folder.path()).unwrap();
    let used = token(&issuer);
    assert_eq!(cause(&mut serve_from(folder.path()), &used), None);
    let unused = token(&issuer);
    let mut net = serve(TokenKey::load(folder.path()).unwrap());
    assert_eq!([&used, &unused, &unused].map(|it| cause(&mut net, it)), [USED, None, USED]);
}

#[test]
fn a_server_that_starts_again_in_its_process_needs_no_folder() {
    for key in [TokenKey::generate().unwrap(), parsed_key()] {
        let used = token(&key.for_server("town"));
        assert_eq!(cause(&mut serve(key.for_server("town")), &used), None);
        let unused = token(&key.for_server("town"));
        let mut net = serve(key.for_server("town"));
        assert_eq!([&used, &unused, &unused].map(|it| cause(&mut net, it)), [USED, None, USED]);
    }
}

#[test]
fn servers_that_share_a_folder_take_a_token_once_between_them() {
    let folder = folder_with_key();
    let mut nets = [(); 2].map(|()| serve_from(folder.path()));
    for first in [0, 1] {
        let token = token(&parsed_key());
        assert_eq!([first, 1 - first].map(|at| cause(&mut nets[at], &token)), [None, USED]);
    }
}

#[test]
fn a_server_with_no_memory_takes_only_tokens_from_after_its_start() {
    let on_a_new_disk = || {
        let folder = folder_with_key();
        (serve_from(folder.path()), Some(folder))
    };
    let starts: [&dyn Fn() -> _; 2] = [&|| (serve(parsed_key()), None), &on_a_new_disk];
    for start in starts {
        let (mut before, _disk) = start();
        let used = token(&parsed_key());
        assert_eq!(cause(&mut before, &used), None);
        let (mut after, _disk) = start();
        assert_eq!([used, token(&parsed_key())].map(|it| cause(&mut after, &it)), [USED, None]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn keys_that_cannot_be_written_beside_admit_no_used_token() {
    use std::os::unix::fs::PermissionsExt;

    let folder = folder_with_key();
    let set_mode = |mode| fs::set_permissions(folder.path(), fs::Permissions::from_mode(mode));
    set_mode(0o555).unwrap();
    let start = || {
        let key = TokenKey::load(folder.path()).unwrap();
        // SAFETY: it takes a number. Permissions then hold for this thread even if it is root's.
        let user = unsafe { libc::setfsuid(65534) };
        let net = serve(key);
        // SAFETY: as above.
        unsafe { libc::setfsuid(user as libc::uid_t) };
        net
    };
    let mut net = start();
    let used = token(&parsed_key());
    assert_eq!([&used, &used].map(|it| cause(&mut net, it)), [None, USED]);
    assert_eq!(cause(&mut start(), &used), USED);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    set_mode(0o700).unwrap();
}

#[test]
fn a_record_that_is_removed_under_a_server_lets_no_used_token_in() {
    let folder = folder_with_key();
    let mut net = serve_from(folder.path());
    let used = token(&parsed_key());
    assert_eq!(cause(&mut net, &used), None);
    fs::remove_dir_all(folder.path().join("used-tokens")).unwrap();
    assert_eq!(cause(&mut net, &used), USED);
    assert_eq!(cause(&mut net, &token(&parsed_key())), None);
}

#[test]
fn a_restored_copy_of_the_record_is_not_taken_for_all_that_was_used() {
    let (folder, backup) = (folder_with_key(), folder_with_key());
    let mut net = serve_from(folder.path());
    let [from, to] = [&folder, &backup].map(|it| it.path().join("used-tokens"));
    // The file system's clock is coarse.
    std::thread::sleep(Duration::from_millis(20));
    fs::create_dir(&to).unwrap();
    for file in fs::read_dir(from).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
    let used = token(&parsed_key());
    assert_eq!(cause(&mut net, &used), None);
    // Only a file system that knows when a folder was made can tell.
    if to.metadata().unwrap().created().is_ok() {
        assert_eq!(cause(&mut serve_from(backup.path()), &used), USED);
    }
}

#[test]
fn a_token_that_cannot_be_recorded_is_refused() {
    let folder = folder_with_key();
    let (mut net, record) = (serve_from(folder.path()), folder.path().join("used-tokens"));
    let (token, aside) = (token(&parsed_key()), folder.path().join("aside"));
    fs::rename(&record, &aside).unwrap();
    fs::write(&record, "in the way").unwrap();
    let refusal = net.refusal(token.clone()).unwrap().to_string();
    assert!(refusal.contains("try again") && !refusal.contains("used-tokens"), "{refusal}");
    fs::remove_file(&record).unwrap();
    fs::rename(&aside, &record).unwrap();
    assert_eq!(cause(&mut net, &token), None);
}

#[test]
fn expired_tokens_leave_the_record_and_those_of_format_1_stay() {
    let folder = folder_with_key();
    let mut net = serve_from(folder.path());
    // The record of `token-1.txt`, and of a token from 1970.
    let names = ["1099511627776-000102030405060708090a0b0c0d0e0f", "60-00"];
    let files = names.map(|name| folder.path().join("used-tokens").join(name));
    files.iter().for_each(|file| fs::write(file, "").unwrap());
    let (key, used) = include_str!("token-1.txt").split_once('\n').unwrap();
    fs::write(folder.path().join("token.key"), key).unwrap();
    drop(net);
    net = serve_from(folder.path());
    assert_eq!(cause(&mut net, &used.parse().unwrap()), USED);
    assert_eq!(files.map(|file| file.exists()), [true, false]);
}

#[test]
fn a_token_of_version_1_works_once_with_a_folder() {
    let (folder, token) = (folder_with_key(), by_the_manual(None, 3600));
    assert_eq!(cause(&mut serve_from(folder.path()), &token), None);
    assert_eq!(cause(&mut serve_from(folder.path()), &token), USED);
}

#[test]
fn with_no_folder_a_token_of_version_1_works_once_in_its_last_five_minutes() {
    let mut net = serve(parsed_key());
    assert_eq!(cause(&mut net, &by_the_manual(None, 3600)), Some(Cause::TokenInvalid));
    // Its expiry is in whole seconds.
    let used = by_the_manual(None, 301);
    assert_eq!(cause(&mut net, &used), None);
    assert_eq!(cause(&mut serve(parsed_key()), &used), USED);
}

#[test]
fn an_issuer_whose_clock_is_ahead_does_not_make_a_token_work_twice() {
    let ahead = |ms| by_the_manual(Some(SystemTime::now() + Duration::from_millis(ms)), 300);
    let (mut net, used) = (serve(parsed_key()), ahead(1500));
    assert_eq!(cause(&mut net, &used), None);
    assert_eq!(cause(&mut serve(parsed_key()), &used), USED);
    assert!(net.refusal(ahead(60_000)).unwrap().to_string().contains("clock"));
}

#[test]
fn a_parsed_key_can_be_given_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let start = || serve(parsed_key().with_folder(folder.path().join("new")));
    let (mut net, used) = (start(), token(&parsed_key()));
    assert_eq!(cause(&mut net, &used), None);
    let (unused, mut net) = (token(&parsed_key()), start());
    assert_eq!([used, unused].map(|it| cause(&mut net, &it)), [USED, None]);
}

#[test]
fn tokens_of_formats_2_and_3_are_let_in_by_a_record_of_format_1_that_is_older() {
    let issued_us = 1_700_000_000_000_000_u64;
    let (two, three) = (include_str!("token-2.txt"), include_str!("token-3.txt"));
    let cases = |file| [(file, issued_us, None), (file, issued_us + 1, USED)];
    for (file, since_us, expected) in [two, three].into_iter().flat_map(cases) {
        let (key, token) = file.split_once('\n').unwrap();
        let folder = tempfile::tempdir().unwrap();
        let record = folder.path().join("used-tokens");
        fs::create_dir(&record).unwrap();
        let unix = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap();
        let made_us = record.metadata().unwrap().created().map_or(0, |it| unix(it).as_micros());
        let since = [1, since_us, made_us as u64].map(u64::to_le_bytes);
        fs::write(record.join("since"), since.as_flattened()).unwrap();
        fs::write(folder.path().join("token.key"), key).unwrap();
        assert_eq!(cause(&mut serve_from(folder.path()), &token.parse().unwrap()), expected);
    }
}
