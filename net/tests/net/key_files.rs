//! The files that hold a server's secrets.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Barrier;

use hecaton_net::*;

use crate::log::logged;

const IDENTITY: [&str; 3] = ["certificate.der", "key.der", "fingerprint.txt"];

fn contents(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).ok())).collect()
}

#[track_caller]
fn assert_refused_untouched<T: std::fmt::Debug>(
    folder: &Path,
    load: impl FnOnce(PathBuf) -> Result<T, Error>,
    names: &str,
) {
    let before = contents(folder);
    let error = load(folder.into()).unwrap_err().to_string();
    assert!(error.contains(names) && error.contains("backup"), "{error}");
    assert!(!error.contains("delete"), "{error}");
    assert_eq!(contents(folder), before);
}

#[test]
fn every_partial_or_empty_identity_is_refused_untouched() {
    let made = tempfile::tempdir().unwrap();
    Identity::load_or_create(made.path()).unwrap();
    // Each file is whole, empty or missing.
    for case in 0..27 {
        let (folder, states) = (tempfile::tempdir().unwrap(), [case % 3, case / 3 % 3, case / 9]);
        for (file, state) in IDENTITY.into_iter().zip(states).filter(|it| it.1 < 2) {
            let bytes = if state == 0 { fs::read(made.path().join(file)).unwrap() } else { vec![] };
            fs::write(folder.path().join(file), bytes).unwrap();
        }
        match states {
            [0, 0, _] | [2, 2, 2] => {
                let own = Identity::load_or_create(folder.path()).unwrap().fingerprint();
                assert_eq!(Fingerprint::load(folder.path()).unwrap(), own);
                assert_eq!(Fingerprint::load(made.path()).unwrap() == own, states[0] == 0);
            }
            _ => assert_refused_untouched(folder.path(), Identity::load_or_create, "key.der"),
        }
    }
}

#[test]
fn an_emptied_or_lost_token_key_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("token.key");
    TokenKey::load_or_create(folder.path()).unwrap();
    fs::write(&file, "").unwrap();
    assert_refused_untouched(folder.path(), TokenKey::load_or_create, "token.key");
    fs::remove_file(&file).unwrap();
    assert_refused_untouched(folder.path(), TokenKey::load_or_create, "token.key");
}

#[test]
fn servers_that_start_together_make_one_set_of_keys() {
    for _ in 0..10 {
        let (folder, start) = (tempfile::tempdir().unwrap(), Barrier::new(4));
        let data = folder.path().join("data");
        let serve = || {
            start.wait();
            let identity = Identity::load_or_create(&data);
            start.wait();
            let key = TokenKey::load_or_create(&data);
            (identity.unwrap().fingerprint(), key.unwrap())
        };
        let all = std::thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(serve)).map(|server| server.join().unwrap())
        });
        let mut bed = crate::logins::with_key(TokenKey::load(&data).unwrap());
        for (fingerprint, key) in all {
            assert_eq!(fingerprint, Identity::load_or_create(&data).unwrap().fingerprint());
            let token = key.issue(&Ticket::new("Ada")).unwrap();
            assert_eq!(crate::logins::refusal(&mut bed, token), None);
        }
    }
}

#[test]
fn a_key_is_logged_when_it_is_first_made() {
    let folder = tempfile::tempdir().unwrap();
    let start = || {
        Identity::load_or_create(folder.path()).unwrap();
        TokenKey::load_or_create(folder.path()).unwrap();
    };
    let first = format!("{:?}", logged(start));
    assert!(first.contains("key.der") && first.contains("token.key"), "{first}");
    assert!(logged(start).is_empty());
}

#[test]
#[cfg(unix)]
fn a_link_to_a_key_that_is_not_mounted_is_not_replaced() {
    let folder = tempfile::tempdir().unwrap();
    for file in ["certificate.der", "key.der", "token.key"] {
        std::os::unix::fs::symlink(Path::new("secrets").join(file), folder.path().join(file))
            .unwrap();
    }
    let before = contents(folder.path());
    assert!(Identity::load_or_create(folder.path()).is_err());
    assert!(TokenKey::load_or_create(folder.path()).is_err());
    assert_eq!(contents(folder.path()), before);
}

#[test]
#[cfg(unix)]
fn secrets_are_kept_from_other_users() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let data = folder.path().join("new/data");
    let mode = |file: &str| data.join(file).metadata().unwrap().permissions().mode() & 0o777;
    let start = || {
        Identity::load_or_create(&data).unwrap();
        TokenKey::load_or_create(&data).unwrap();
    };
    start();
    assert_eq!(["", "key.der", "token.key"].map(mode), [0o700, 0o600, 0o600]);
    // A copy or a restore has opened them up.
    for file in ["key.der", "token.key"] {
        fs::set_permissions(data.join(file), fs::Permissions::from_mode(0o644)).unwrap();
    }
    assert_eq!(logged(start).len(), 2);
    assert_eq!(["key.der", "token.key"].map(mode), [0o640; 2]);
}
