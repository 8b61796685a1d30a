//! The window, and pictures with no window.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_persistence::archive::{self, Entry};
use hecaton_viewer::Picture;

use crate::{Running, errors, figure, report, serve, zone};

const SMALL: &str = "--players 3 --mobs 20 --seconds 0.3";
const SCREEN: [usize; 2] = [640, 400];

fn with_no_display(folder: &Path, words: &str) -> Command {
    let mut command = zone(folder, words);
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
    command
}

/// Vulkan then finds no driver.
fn hide_drivers<'a>(command: &'a mut Command, folder: &Path) -> &'a mut Command {
    let nothing = folder.join("no driver.json");
    command.env("VK_DRIVER_FILES", &nothing).env("VK_ICD_FILENAMES", &nothing)
}

#[test]
fn with_nothing_to_draw_on_the_demo_runs_headless_and_the_rest_say_how_to_go_on() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let demo = with_no_display(folder, SMALL).output().unwrap();
    let said = errors(&demo);
    assert!(
        demo.status.success() && said.contains("no display") && said.contains("headless"),
        "{said}"
    );

    let (_server, address) = serve(folder, "--mobs 0");
    let mut blind = with_no_display(folder, "demo --screenshot zone.png");
    for (command, fix) in [
        (&mut with_no_display(folder, &format!("join {address}")), "HECATON_SCREENSHOT"),
        (hide_drivers(&mut blind, folder), "mesa-vulkan-drivers"),
        (&mut with_no_display(folder, &format!("join {address} --data nowhere")), "nowhere"),
    ] {
        let output = command.output().unwrap();
        assert!(
            output.status.code() == Some(1) && errors(&output).contains(fix),
            "{}",
            errors(&output)
        );
    }
}

/// The share of the middle of a picture that is neither the ground's dull green nor the sky.
fn covered(path: &Path) -> f32 {
    let picture = Picture::decode(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!([picture.width(), picture.height()], [640, 360]);
    let middle = (190..240).flat_map(|y| (305..335).map(move |x| (x, y)));
    let is_ground = |[r, g, b, _]: [u8; 4]| r > 110 && g > r && r > b && g - b < 45;
    middle.filter(|&(x, y)| !is_ground(picture.pixel(x, y))).count() as f32 / 1500.0
}

#[test]
#[ignore = "needs a graphics adapter"]
fn a_screenshot_needs_no_display_and_has_the_player_in_its_middle() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let mut demo = with_no_display(folder, &format!("demo {SMALL} --screenshot demo.png"));
    let report = report(demo.env("HECATON_SIZE", "640x360"));
    assert_eq!(
        (figure(&report, "/client/entities"), figure(&report, "/client/mismatches")),
        (24.0, 0.0)
    );

    // This player has only what a server's owner would send to a friend.
    let (_server, address) = serve(folder, "--mobs 0");
    let token = String::from_utf8(zone(folder, "token Zoë").output().unwrap().stdout).unwrap();
    let fingerprint = std::fs::read_to_string(folder.join("zone-data/fingerprint.txt")).unwrap();
    let words = format!("join {address} --data nowhere --seconds 0.3 --screenshot join.png");
    let mut join = with_no_display(folder, &words);
    join.args(["--token", token.trim(), "--fingerprint", fingerprint.trim()]);
    let output = join.env("HECATON_SIZE", "640x360").output().unwrap();
    assert!(output.status.success(), "{}", errors(&output));
    for picture in ["demo.png", "join.png"] {
        let share = covered(&folder.join(picture));
        assert!((0.3..0.99).contains(&share), "{picture}: {share}");
    }
}

/// An X server of the test's own, whose screen is a file.
struct Desktop {
    _server: Running,
    display: String,
    screen: std::path::PathBuf,
}

impl Desktop {
    fn start(folder: &Path) -> Self {
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0"]);
        command.arg(format!("{}x{}x24", SCREEN[0], SCREEN[1])).arg("-fbdir").arg(folder);
        let (mut server, mut number) =
            (Running(command.stdout(Stdio::piped()).spawn().unwrap()), String::new());
        BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
        Self {
            _server: server,
            display: format!(":{}", number.trim()),
            screen: folder.join("Xvfb_screen0"),
        }
    }

    /// Acts as the user, on the game's window.
    fn user(&self, words: &str) {
        let mut command = Command::new("xdotool");
        command.env("DISPLAY", &self.display);
        if words.starts_with("window") {
            command.args(["search", "--name", "Hecaton zone"]);
        }
        assert!(command.args(words.split(' ')).status().unwrap().success(), "{words}");
    }

    /// The file ends with the pixels, as blue, green, red and a spare byte.
    fn is_lit(&self, x: usize, y: usize) -> bool {
        let file = std::fs::read(&self.screen).unwrap();
        file[file.len() - 4 * (SCREEN[0] * (SCREEN[1] - y) - x) + 1] > 40
    }
}

#[track_caller]
fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// Where the server last saved its one player.
fn saved_place(folder: &Path) -> Option<Vec3> {
    let (mut player, mut places) = (None, Vec::new());
    archive::read(folder.join("zone-data/zone.db"), |entry| {
        match entry {
            Entry::Character(character) => player = Some(character.id),
            Entry::Entity(entity) => places.push((entity.id, entity.get::<Transform>()?)),
            _ => {}
        }
        Ok(())
    })
    .unwrap();
    Some(places.into_iter().find(|&(id, _)| Some(id) == player)?.1?.translation)
}

#[test]
#[ignore = "needs Xvfb, xdotool and a graphics adapter"]
fn keys_in_a_real_window_move_the_player_on_the_server_after_a_resize_and_hiding_too() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let (desktop, (_server, address)) = (Desktop::start(folder), serve(folder, "--mobs 0"));
    let mut join = with_no_display(folder, &format!("join {address} --name Ada"));
    join.env("DISPLAY", &desktop.display).env("HECATON_SIZE", "320x200");
    let mut player = Running(join.spawn().unwrap());
    until("the player is saved", || saved_place(folder).is_some());
    until("the window is drawn", || desktop.is_lit(300, 100));

    let run = |key: &str, way: Vec3| {
        let start = saved_place(folder).unwrap();
        desktop.user("windowfocus --sync");
        desktop.user(&format!("keydown {key}"));
        until("the player has run", || (saved_place(folder).unwrap() - start).dot(way) > 4.0);
        desktop.user(&format!("keyup {key}"));
    };
    run("w", Vec3::NEG_Z);
    assert!(!desktop.is_lit(460, 250));
    desktop.user("windowsize 480 270");
    until("the larger window is drawn", || desktop.is_lit(460, 250));
    desktop.user("windowunmap --sync");
    until("the window is gone", || !desktop.is_lit(460, 250));
    desktop.user("windowmap --sync");
    until("the window is back", || desktop.is_lit(460, 250));
    run("d", Vec3::X);
    // A drag of 314 points turns the camera a quarter to the left.
    desktop.user(
        "mousemove 400 100 sleep 0.5 mousedown 3 sleep 0.5 mousemove 86 100 sleep 1 mouseup 3",
    );
    run("w", Vec3::NEG_X);
    desktop.user("key Escape");
    until("the game ends", || player.0.try_wait().unwrap().is_some());
    assert!(player.0.wait().unwrap().success());

    let mut demo = with_no_display(folder, SMALL);
    let report = report(demo.env("DISPLAY", &desktop.display).env("HECATON_SIZE", "320x200"));
    assert_eq!(figure(&report, "/client/walked_m"), 0.0, "in a window, no script steers");
    let blind = hide_drivers(demo.env("DISPLAY", &desktop.display), folder).output().unwrap();
    assert!(blind.status.success() && errors(&blind).contains("no graphics adapter"));
}
