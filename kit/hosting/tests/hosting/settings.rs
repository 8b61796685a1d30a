//! Files and variables as people write them.

use hecaton_hosting::settings::{self, Within};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    name: Option<String>,
    max_players: Within<1, 100>,
    host: Vec<String>,
    rooms: Vec<Settings>,
}

fn refusal(text: &str) -> String {
    settings::parse::<Settings>("a.toml", text).unwrap_err().to_string()
}

#[test]
fn a_mistake_has_its_line_and_the_nearest_key_or_the_range() {
    assert_eq!(
        refusal("name = 'x'\r\n[[rooms]]\r\nMaxPlayer = 3"),
        "a.toml, line 3: there is no key `MaxPlayer`: the nearest is `max_players`"
    );
    for value in ["0", "101", "-5", "2.5", "'many'", "99999999999"] {
        let refusal = refusal(&format!("\nmax_players = {value}"));
        assert!(
            refusal.starts_with("a.toml, line 2") && refusal.ends_with("from 1 to 100"),
            "{refusal}"
        );
    }
    let unclosed = refusal("name = \"postgres://u:secret@h");
    assert!(unclosed.contains("line 1") && !unclosed.contains("secret"), "{unclosed}");
}

#[test]
fn a_bom_and_crlf_are_fine_and_another_encoding_is_named() {
    let (folder, text) =
        (tempfile::tempdir().unwrap(), "\u{feff}name = 'café'\r\nmax_players = 7\r\n");
    let path = folder.path().join("réglages du jeu.TOML");
    std::fs::write(&path, text).unwrap();
    let found: Settings = settings::load(&path).unwrap();
    assert_eq!((found.name.as_deref(), found.max_players.get()), (Some("café"), 7));
    for (bytes, cause) in [(vec![b'#', 0xe9], "UTF-8"), (vec![b'\n'; 2 << 20], "over 1 MB")] {
        std::fs::write(&path, bytes).unwrap();
        let error = settings::load::<Settings>(&path).unwrap_err().to_string();
        assert!(error.contains("réglages") && error.contains(cause), "{error}");
    }
}

#[test]
fn variables_go_over_the_file() {
    let overlay = |variables: &[(&str, &str)]| {
        let file = settings::parse("a.toml", "max_players = 2\nhost = ['a']").unwrap();
        settings::overlay::<Settings>(
            file,
            "GAME",
            variables.iter().map(|it| (it.0.into(), it.1.into())),
        )
    };
    let found =
        overlay(&[("GAME_NAME", "42"), ("GAME_HOST", "b, c"), ("GAME_PORT", "udp://x")]).unwrap();
    assert_eq!((found.name.as_deref(), found.max_players.get()), (Some("42"), 2));
    assert_eq!(found.host, ["b", "c"]);
    assert_eq!(overlay(&[("GAME_MAX_PLAYERS", " 9")]).unwrap().max_players.get(), 9);
    for value in ["900", "-5", "2.5", "many", "99999999999999999999999"] {
        let error = overlay(&[("GAME_MAX_PLAYERS", value)]).unwrap_err().to_string();
        assert!(
            error.starts_with("GAME_MAX_PLAYERS: ") && error.ends_with("from 1 to 100"),
            "{error}"
        );
    }
    assert_eq!(overlay(&[("GAME_", "x")]).unwrap(), overlay(&[]).unwrap());
}

#[test]
fn an_unknown_variable_is_refused_unless_it_names_the_file_or_a_service() {
    let overlay = |name: &str, value: &str| {
        settings::overlay(Settings::default(), "GAME", [(name.into(), value.into())])
    };
    assert_eq!(
        overlay("GAME_DATABASE", "postgres://u:secret@h").unwrap_err().to_string(),
        "GAME_DATABASE: there is no key `database`: unset the variable, or use one of host, \
         max_players, name, rooms"
    );
    for name in ["GAME_NAME.X", "GAME_EXPORT", "GAME_PORTAL", "GAME_DB_HOST", "GAME_CONFIGS"] {
        assert!(overlay(name, "x").unwrap_err().to_string().starts_with(name));
    }
    let ends = ["SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_QUIC", "PORT", "PORT_4433_UDP_ADDR"];
    let services = ends.iter().flat_map(|end| [format!("GAME_{end}"), format!("GAME_DB_{end}")]);
    for name in services.chain(["GAME_CONFIG".into(), "GAMES_DIR".into()]) {
        assert_eq!(overlay(&name, "x").unwrap(), Settings::default(), "{name}");
    }
    assert_eq!(overlay("GAME_DATABASE", "").unwrap(), Settings::default());
}
