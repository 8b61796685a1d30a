//! Tokens, and the hook that lets clients in.

use std::time::{Duration, SystemTime};

use hecaton::prelude::*;
use hecaton_net::internal::{Direction, Notices};
use hecaton_net::*;

use crate::rig::{Tag, ended, ms, protocol, tags};

fn bed(configure: impl Fn(&mut ServerConfig) + Send + 'static, more: fn(&mut App)) -> Testbed {
    let game = move |app: &mut App| {
        let mut config = ServerConfig::in_memory();
        configure(&mut config);
        more(app.add_plugin(protocol).insert_resource(config));
    };
    let mut bed = Testbed::new(game).unwrap();
    bed.server.spawn((Replicated::EVERYWHERE, Tag(1)));
    bed
}

pub fn with_key(key: TokenKey) -> Testbed {
    bed(move |config| config.tokens = Some(key.clone()), |_| {})
}

fn needing_tokens() -> (Testbed, TokenKey) {
    let key = TokenKey::generate().unwrap();
    (with_key(key.clone()), key)
}

/// Why the client was turned away, if it was. Only one that is let in holds anything.
pub fn refusal(bed: &mut Testbed, credentials: impl Into<Credentials>) -> Option<Disconnect> {
    let client = bed.join(credentials).unwrap();
    bed.run(ms(100)).unwrap();
    let refusal = ended(bed.client(client)).cloned();
    assert_eq!(tags(bed.client(client)).is_empty(), refusal.is_some());
    refusal
}

#[test]
fn a_token_lets_its_name_in_once_with_its_claims() {
    let (mut bed, key) = needing_tokens();
    let text = key.issue(&Ticket::new("Zoë").with_claims("guild=7")).unwrap().to_string();
    let token: Token = format!("\u{feff} {text}\r\n").parse().unwrap();
    assert_eq!(refusal(&mut bed, token.clone()), None);
    let entity = bed.connection(0).unwrap();
    let connection = bed.server.get::<Connection>(entity).unwrap();
    assert_eq!((&*connection.name, &*connection.claims), ("Zoë", "guild=7"));
    assert_eq!(refusal(&mut bed, token).unwrap().cause(), Cause::TokenReplayed);
}

#[test]
fn a_missing_expired_or_foreign_token_has_its_cause() {
    let (mut bed, key) = needing_tokens();
    let past = SystemTime::now() - Duration::from_secs(90);
    let expired = key.issue(&Ticket::new("Ada").expiring_at(past)).unwrap();
    let foreign = key.for_server("dungeon").issue(&Ticket::new("Ada")).unwrap();
    assert_eq!(refusal(&mut bed, "Ada").unwrap().cause(), Cause::TokenInvalid);
    assert_eq!(refusal(&mut bed, foreign).unwrap().cause(), Cause::TokenInvalid);
    assert_eq!(refusal(&mut bed, expired).unwrap().cause(), Cause::TokenExpired);
}

#[test]
fn no_letter_of_a_token_can_be_changed() {
    let (mut bed, key) = needing_tokens();
    let text = key.issue(&Ticket::new("Ada").with_claims("x")).unwrap().to_string();
    let mut parsed = 0;
    for at in 0..text.len() {
        let mut forged = text.clone();
        forged.replace_range(at..=at, if &text[at..=at] == "A" { "Q" } else { "A" });
        if let Ok(token) = forged.parse::<Token>() {
            bed.join(token).unwrap();
            parsed += 1;
        }
    }
    bed.run(ms(50)).unwrap();
    assert!(parsed > text.len() / 2);
    for client in 0..parsed {
        assert_eq!(ended(bed.client(client)).unwrap().cause(), Cause::TokenInvalid);
    }
}

#[test]
fn a_token_of_format_1_still_lets_its_player_in() {
    let (key, token) = include_str!("token-1.txt").split_once('\n').unwrap();
    let key: TokenKey = key.parse().unwrap();
    let mut bed = bed(move |config| config.tokens = Some(key.clone()), |_| {});
    assert_eq!(refusal(&mut bed, token.parse::<Token>().unwrap()), None);
    let entity = bed.connection(0).unwrap();
    assert_eq!(bed.server.get::<Connection>(entity).unwrap().claims, "admin");
}

#[test]
fn a_token_names_a_zone_from_format_3_on() {
    let files =
        [include_str!("token-1.txt"), include_str!("token-2.txt"), include_str!("token-3.txt")];
    let tokens = files.map(|file| file.lines().nth(1).unwrap().parse::<Token>().unwrap());
    assert_eq!(tokens.each_ref().map(Token::name), ["Ada"; 3]);
    assert_eq!(tokens.each_ref().map(Token::zone), ["", "", "town/2a"]);
    let long = Ticket::new("Ada").for_zone(&"x".repeat(256));
    assert!(TokenKey::generate().unwrap().issue(&long).unwrap_err().to_string().contains("255"));
}

#[test]
fn a_zone_takes_its_own_tokens_and_those_of_its_instances_and_spends_no_other() {
    let (key, town) = (TokenKey::generate().unwrap(), Zone::new("town"));
    let serving = |zone: Zone| {
        let mut bed = with_key(key.clone());
        bed.server.insert_resource(zone);
        bed
    };
    let token = |route| key.issue(&Ticket::new("Ada").for_zone(route)).unwrap();
    let crypt = town.instance("crypt", 42);
    assert_eq!((crypt.name(), crypt.route(), crypt.home()), ("crypt", "town/2a", "town"));
    let routes = ["", "town", "town/2a", "town/7", "towns", "keep/2a"];
    for (zone, taken) in [(town, &routes[..4]), (crypt, &["", "town/2a"][..])] {
        for route in routes {
            let (mut bed, token) = (serving(zone.clone()), token(route));
            let Some(refused) = refusal(&mut bed, token.clone()) else {
                let player = bed.connection(0).unwrap();
                assert_eq!(bed.server.get::<Connection>(player).unwrap().zone, route);
                assert!(taken.contains(&route), "{zone:?} took {route}");
                continue;
            };
            assert!(!taken.contains(&route), "{zone:?} refused {route}");
            assert_eq!(refused.to_string(), "the token is for another zone");
            assert_eq!(refusal(&mut with_key(key.clone()), token), None);
        }
    }
}

#[test]
fn a_server_with_no_key_reads_a_tokens_route_and_believes_no_claims() {
    let ticket = Ticket::new("Ada").for_zone("town").with_claims("admin");
    let mut bed = bed(|_| {}, |_| {});
    assert_eq!(refusal(&mut bed, TokenKey::generate().unwrap().issue(&ticket).unwrap()), None);
    let player = bed.connection(0).unwrap();
    let connection = bed.server.get::<Connection>(player).unwrap();
    assert_eq!((&*connection.zone, &*connection.claims), ("town", ""));
}

#[test]
fn those_who_wait_are_told_their_places_as_the_queue_moves() {
    let mut bed = bed(|_| {}, door);
    let places = |bed: &mut Testbed| {
        bed.run(ms(600)).unwrap();
        [0, 1, 2, 3].map(|client| bed.client(client).resource::<Client>().queue_place())
    };
    for name in ["first", "friend", "second", "third"] {
        bed.join(name).unwrap();
    }
    assert_eq!(places(&mut bed), [Some(1), None, Some(2), Some(3)]);
    bed.client(0).resource_mut::<Client>().disconnect();
    assert_eq!(places(&mut bed), [None, None, Some(1), Some(2)]);
    assert_eq!(bed.client(3).resource::<Client>().progress(), "You are number 2 in the queue.");
}

#[test]
fn no_damage_to_a_notice_harms_its_reader() {
    let token = TokenKey::generate().unwrap().issue(&Ticket::new("Ada")).unwrap();
    let texts = [&format!("T{token}"), "P12", "Ccontent\t7\té\n", &format!("O{token} a:1"), "F1 é"];
    let mut random = fastrand::Rng::with_seed(1);
    for text in texts {
        let read = |body: &[u8]| Notices::default().read(&[body, &[0xff; 4]].concat());
        assert_eq!(read(text.as_bytes()), Ok(()));
        for _ in 0..2000 {
            let mut body = text.as_bytes()[..random.usize(1..=text.len())].to_vec();
            let at = random.usize(..body.len());
            body[at] = random.u8(..);
            assert!(read(&body).err().is_none_or(|reason| reason.cause() == Cause::Corrupt));
        }
    }
}

#[test]
fn each_server_has_a_secret_of_its_own_that_is_never_printed() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [one, other] = folders.each_ref().map(|folder| {
        let key = TokenKey::load_or_create(folder.path()).unwrap();
        let text = std::fs::read_to_string(folder.path().join("token.key")).unwrap();
        let token = key.issue(&Ticket::new("Ada")).unwrap();
        assert_eq!(format!("{key:?} {token:?}"), "TokenKey(..) Token(for \"Ada\")");
        text
    });
    assert_ne!(one, other);
    std::fs::write(folders[0].path().join("token.key"), "damaged").unwrap();
    let error = TokenKey::load_or_create(folders[0].path()).unwrap_err().to_string();
    assert!(error.contains("token.key"), "{error}");
}

#[test]
fn a_blank_name_is_refused_and_gets_no_token() {
    let (mut bed, key) = (bed(|_| {}, |_| {}), TokenKey::generate().unwrap());
    for name in [" ", "\u{a0}\u{3000}", "\u{200b}", " \u{feff}"] {
        assert!(refusal(&mut bed, name).unwrap().to_string().contains("blank"));
        assert!(key.issue(&Ticket::new(name)).is_err());
    }
    for name in ["Ada Lovelace", "🙂", "'", "李"] {
        assert_eq!(refusal(&mut bed, name), None);
    }
}

fn door(app: &mut App) {
    app.screen_logins(|mut logins: ResMut<Logins>| {
        for applicant in logins.waiting() {
            match &*applicant.connection().name {
                "friend" => applicant.accept(),
                "cheat" => applicant.refuse("banned until Monday"),
                _ => {}
            }
        }
    });
}

#[test]
fn the_hook_accepts_or_refuses_with_a_reason() {
    let mut bed = bed(|_| {}, door);
    assert_eq!(refusal(&mut bed, "friend"), None);
    let refused = refusal(&mut bed, "cheat").unwrap();
    assert_eq!((refused.cause(), &*refused.to_string()), (Cause::Refused, "banned until Monday"));
}

#[test]
fn a_client_that_is_left_waiting_gets_no_state_and_loses_its_slot_in_time() {
    let limits =
        |config: &mut ServerConfig| (config.max_connections, config.login_timeout) = (1, ms(1000));
    let mut bed = bed(limits, door);
    let stranger = bed.join("stranger").unwrap();
    bed.link(stranger).set_tap(|direction, channel, packet| {
        assert!(direction == Direction::ToServer || Notices::is_notice(channel, packet));
    });
    assert_eq!(refusal(&mut bed, "friend").unwrap().cause(), Cause::Full);
    assert_eq!(bed.connection(stranger), None);
    bed.run(ms(1000)).unwrap();
    assert_eq!(ended(bed.client(stranger)).unwrap().cause(), Cause::TimedOut);
    assert_eq!(refusal(&mut bed, "friend"), None);
}
