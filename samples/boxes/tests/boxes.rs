//! The game that the README shows.

const SOURCE: &str = include_str!("../src/main.rs");

#[test]
fn the_readme_shows_all_of_it_and_it_is_short() {
    let readme = Vec::from_iter(include_str!("../../../README.md").lines());
    let code = Vec::from_iter(SOURCE.lines().skip(2));
    assert!(readme.windows(code.len()).any(|lines| lines == code));
    assert!(SOURCE.lines().count() <= 80);
}

#[test]
fn its_server_needs_no_display_and_no_set_up() {
    let folder = tempfile::tempdir().unwrap();
    let mut boxes = std::process::Command::new(env!("CARGO_BIN_EXE_boxes"));
    boxes.args("serve --listen 127.0.0.1:0 --seconds 0.2".split(' ')).current_dir(&folder);
    let output = boxes.env_remove("DISPLAY").output().unwrap();
    assert!(output.status.success() && output.stdout.starts_with(b"listening on "), "{output:?}");
}
