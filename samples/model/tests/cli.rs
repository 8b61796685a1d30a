//! The `model` command, as a user runs it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use hecaton::prelude::*;
use hecaton::render::{Material, Mesh};
use hecaton_anim::InstructionSet;
use hecaton_scene::{Level, LevelBuilder, LevelNode};
use serde_json::Value;

/// One node that moves from the origin to (2, 0, 0) in a second.
const SLIDE: &str = r#"{"asset":{"version":"2.0"},"nodes":[{"name":"slider"}],"cameras":[{}],
"buffers":[{"byteLength":32,"uri":"data:;base64,AAAAAAAAgD8AAAAAAAAAAAAAAAAAAABAAAAAAAAAAAA="}],
"bufferViews":[{"buffer":0,"byteLength":32}],
"accessors":[{"bufferView":0,"componentType":5126,"count":2,"type":"SCALAR"},
{"bufferView":0,"byteOffset":8,"componentType":5126,"count":2,"type":"VEC3"}],
"animations":[{"name":"slide","samplers":[{"input":0,"output":1}],
"channels":[{"sampler":0,"target":{"node":0,"path":"translation"}}]}]}"#;

fn model(command: &str, file: &Path, more: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_model"))
        .arg(command)
        .arg(file)
        .args(more)
        .output()
        .unwrap();
    let text = if output.status.success() { output.stdout } else { output.stderr };
    (output.status.code().unwrap(), String::from_utf8(text).unwrap())
}

fn pose(file: &Path, more: &[&str]) -> Value {
    let (status, text) = model("pose", file, more);
    assert_eq!(status, 0, "{text}");
    serde_json::from_str(&text).unwrap()
}

fn slide(folder: &Path) -> PathBuf {
    let path = folder.join("modèle à moi.GLTF");
    std::fs::write(&path, SLIDE).unwrap();
    path
}

#[test]
fn a_baked_model_stands_in_for_its_source() {
    let folder = tempfile::tempdir().unwrap();
    let (source, baked) = (slide(folder.path()), folder.path().join("baked"));
    assert_eq!(model("bake", &source, &[baked.to_str().unwrap()]).0, 0);
    for file in [&source, &baked] {
        for (time, x) in [("0.25", 0.5), ("9", 2.0)] {
            let found =
                pose(file, &["--clip", "0", "--time", time])["world"][0][12].as_f64().unwrap();
            assert!((found - x).abs() < 1e-5, "{found} at {time}");
        }
        let (_, info) = model("info", file, &[]);
        assert!(
            ["\"slider\"", "\"slide\", 1.000 s", "1 cameras"]
                .iter()
                .all(|part| info.contains(part)),
            "{info}"
        );
    }
}

#[test]
fn failures_exit_1_and_bad_usage_exits_2() {
    let folder = tempfile::tempdir().unwrap();
    let source = slide(folder.path());
    let nowhere = folder.path().join("no/such.bin");
    for (command, file, more, status, cause) in [
        ("info", &nowhere, &[][..], 1, "such.bin: it cannot be read"),
        ("pose", &source, &["--clip", "1"], 1, "there is no clip 1"),
        ("bake", &source, &[source.to_str().unwrap()], 1, "would overwrite the source"),
        ("bake", &source, &[nowhere.to_str().unwrap()], 1, "cannot be written"),
        ("pose", &source, &["--clip", "0", "--time", "NaN"], 2, "number of seconds"),
        ("pose", &source, &["--simd", "mmx"], 2, "this processor has"),
    ] {
        let (found, text) = model(command, file, more);
        assert!(found == status && text.contains(cause), "{command} {more:?}: {found}, {text}");
    }
    assert_eq!(std::fs::read_to_string(source).unwrap(), SLIDE);
}

fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(node, weights)| [vec![node.parse().unwrap()], numbers(weights)].concat())
            .collect(),
        number => vec![number.as_f64().unwrap()],
    }
}

/// The largest difference, with translations scaled by the largest one when that is above 1.
fn difference(found: &Value, expected: &Value) -> f64 {
    let [found, expected] =
        [found, expected].map(|pose| (numbers(&pose["world"]), numbers(&pose["weights"])));
    assert_eq!((found.0.len(), found.1.len()), (expected.0.len(), expected.1.len()));
    let size = expected
        .0
        .chunks(16)
        .flat_map(|matrix| &matrix[12..15])
        .fold(1.0, |size: f64, x| size.max(x.abs()));
    let world = found
        .0
        .iter()
        .zip(&expected.0)
        .enumerate()
        .map(|(at, (a, b))| (a - b).abs() / if at % 16 >= 12 { size } else { 1.0 });
    world.chain(found.1.iter().zip(&expected.1).map(|(a, b)| (a - b).abs())).fold(0.0, f64::max)
}

#[test]
#[ignore = "needs models with reference poses, in the folder named by HECATON_MODELS"]
fn reference_models_pose_as_expected_on_every_instruction_set() {
    let root = PathBuf::from(std::env::var_os("HECATON_MODELS").expect("HECATON_MODELS"));
    let files = |folder: &Path| {
        folder
            .read_dir()
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
            .collect::<Vec<_>>()
    };
    let all = files(&root).into_iter().flat_map(|path| [files(&path), vec![path]].concat());
    let sources: Vec<_> = all
        .filter(|path| matches!(path.extension().and_then(OsStr::to_str), Some("glb" | "gltf")))
        .collect();
    assert!(sources.len() >= 12, "{sources:?}");
    let (scratch, mut worst) = (tempfile::tempdir().unwrap(), 0.0_f64);
    for source in sources {
        let expected: Value =
            serde_json::from_slice(&std::fs::read(source.with_extension("expected.json")).unwrap())
                .unwrap();
        let baked = scratch.path().join("baked");
        assert_eq!(model("bake", &source, &[baked.to_str().unwrap()]).0, 0);
        let mut cases = vec![(Vec::new(), &expected["rest"])];
        for clip in expected["animations"].as_array().unwrap() {
            let flags = |sample: &Value| {
                vec![format!("--clip={}", clip["index"]), format!("--time={}", sample["time"])]
            };
            cases.extend(
                clip["samples"].as_array().unwrap().iter().map(|sample| (flags(sample), sample)),
            );
        }
        for simd in InstructionSet::available().iter().map(|simd| format!("--simd={simd}")) {
            for (file, (flags, expected)) in [&source, &baked]
                .into_iter()
                .flat_map(|file| cases.iter().map(move |case| (file, case)))
            {
                let flags: Vec<_> = flags.iter().chain([&simd]).map(String::as_str).collect();
                let difference = difference(&pose(file, &flags), expected);
                assert!(
                    difference <= 1e-3,
                    "{source:?} as {file:?} with {flags:?} is off by {difference}"
                );
                worst = worst.max(difference);
            }
        }
    }
    println!("the largest difference is {worst}");
}

#[test]
#[cfg(feature = "window")]
fn view_names_a_wrong_clip_before_it_opens_anything() {
    let folder = tempfile::tempdir().unwrap();
    let (status, text) = model("view", &slide(folder.path()), &["--clip", "slid"]);
    assert!(status == 1 && text.contains("\"slid\"") && text.contains("slide"), "{text}");
}

#[test]
#[cfg(feature = "window")]
#[ignore = "needs a graphics adapter"]
fn view_frames_a_model_of_any_size_and_plays_its_clip() {
    use hecaton::prelude::*;
    use hecaton::render::{Material, Mesh};
    use hecaton_anim::{Keys, ModelBuilder};

    let folder = tempfile::tempdir().unwrap();
    let (file, picture) = (folder.path().join("cube.model"), folder.path().join("cube.png"));
    for side in [0.001, 500.0] {
        let mut cube = ModelBuilder::new();
        let root = cube.add_joint("root", None, Transform::IDENTITY);
        cube.add_mesh(
            Mesh::cuboid(Vec3::splat(side)),
            &Material::new([1.0, 0.0, 0.0, 1.0]),
            root,
            None,
        );
        let path = [(0.0, Vec3::splat(9.0 * side)), (1.0, Vec3::new(12.0, 9.0, 9.0) * side)];
        cube.add_clip("Slide").translation(root, Keys::linear(path));
        std::fs::write(&file, cube.build().unwrap().to_baked().unwrap()).unwrap();
        let [early, late] = ["0.1", "0.9"].map(|time| {
            let words =
                ["--clip", "slide", "--time", time, "--screenshot", picture.to_str().unwrap()];
            let (status, text) = model("view", &file, &words);
            assert_eq!(status, 0, "{text}");
            let picture =
                hecaton_viewer::Picture::decode(&std::fs::read(&picture).unwrap()).unwrap();
            let red =
                picture.pixels().iter().enumerate().filter(|(_, pixel)| pixel[0] / 2 > pixel[1]);
            let columns: Vec<_> = red.map(|(at, _)| at % picture.width() as usize).collect();
            assert!((10_000..300_000).contains(&columns.len()), "{} red pixels", columns.len());
            columns.iter().sum::<usize>() / columns.len()
        });
        assert!(early < 600 && late > 680, "{early}, {late}");
    }
}

/// Two walls that share a triangle. One has a component.
const ROOM: &str = r#"{"asset":{"version":"2.0"},
"nodes":[{"name":"North","mesh":0,"extras":{"Door":"(open: true)","collider":"box"}},
{"name":"South","mesh":0,"translation":[0,0,1]}],
"meshes":[{"primitives":[{"attributes":{"POSITION":0},"material":0}]}],
"materials":[{"pbrMetallicRoughness":{"baseColorFactor":[1,0,0,1]}}],
"buffers":[{"byteLength":36,"uri":"data:;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA"}],
"bufferViews":[{"buffer":0,"byteLength":36}],
"accessors":[{"bufferView":0,"componentType":5126,"count":3,"type":"VEC3"}]}"#;

fn room(folder: &Path, text: &str) -> PathBuf {
    let path = folder.join("salle à moi.gltf");
    std::fs::write(&path, text).unwrap();
    path
}

#[test]
fn a_level_is_listed_and_baked_as_one_unless_a_model_is_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let source = room(folder.path(), ROOM);
    let (_, info) = model("info", &source, &[]);
    let north = r#""North", 1 triangles, collider box, "Door" = "(open: true)""#;
    let parts =
        ["level \"salle à moi\": 2 nodes", north, "meshes: 1, with 1 triangles, placed as 2"];
    assert!(parts.iter().all(|part| info.contains(part)), "{info}");
    for (name, flags, start) in [
        ("baked", &[][..], &*info),
        ("baked.model", &[], "skeleton: 2 joints"),
        ("baked", &["--model"], "skeleton: 2 joints"),
    ] {
        let baked = folder.path().join(name);
        assert_eq!(model("bake", &source, &[&[baked.to_str().unwrap()], flags].concat()).0, 0);
        let (_, found) = model("info", &baked, &[]);
        assert!(found.starts_with(start), "{name} {flags:?}: {found}");
    }
    assert!(model("info", &slide(folder.path()), &["--level"]).1.contains("1 animations"));
}

#[test]
fn a_broken_level_exits_1_and_names_its_node() {
    let folder = tempfile::tempdir().unwrap();
    let (status, text) =
        model("info", &room(folder.path(), &ROOM.replace("[0,0,1]", "[0,0,1e6]")), &[]);
    assert!(status == 1 && text.contains("moi.gltf: node \"South\""), "{text}");
}

#[test]
#[cfg(feature = "window")]
#[ignore = "needs a graphics adapter"]
fn view_shows_a_level_whose_components_it_does_not_know() {
    let folder = tempfile::tempdir().unwrap();
    let picture = folder.path().join("room.png");
    let (status, text) =
        model("view", &room(folder.path(), ROOM), &["--screenshot", picture.to_str().unwrap()]);
    assert_eq!(status, 0, "{text}");
    let picture = hecaton_viewer::Picture::decode(&std::fs::read(&picture).unwrap()).unwrap();
    let red = picture.pixels().iter().filter(|pixel| pixel[0] / 2 > pixel[1]).count();
    assert!((20_000..400_000).contains(&red), "{red} red pixels");
}

fn paths(level: &Path, more: &str) -> Vec<Value> {
    let (status, text) = model("path", level, &Vec::from_iter(more.split(' ')));
    assert_eq!(status, 0, "{text}");
    text.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn a_path_leads_round_a_wall_for_those_who_fit() {
    let (folder, mut level) = (tempfile::tempdir().unwrap(), LevelBuilder::new("yard"));
    for (size, z) in [(Vec3::new(12.0, 0.1, 12.0), 0.0), (Vec3::new(0.2, 6.0, 10.0), -1.0)] {
        let mesh = level.add_mesh([(Mesh::cuboid(size), Material::default())]);
        level.add_node(
            LevelNode::new("Box").with_mesh(&mesh).with_transform(Transform::from_xyz(0.0, 0.0, z)),
        );
    }
    let file = folder.path().join("yard.level");
    std::fs::write(&file, level.build().unwrap().to_baked().unwrap()).unwrap();
    let lines = paths(&file, "--from=-3,0,0 --to=3,0,0 --from -3,0,0 --to=30,0,0 --walk");
    assert!((10.5..11.2).contains(&lines[0]["length_m"].as_f64().unwrap()), "{}", lines[0]);
    assert_eq!([&lines[0]["arrived"], &lines[1]["arrived"]], [true, false]);
    assert!(lines[1]["length_m"].is_null());
    assert!(paths(&file, "--from=-3,0,0 --to=3,0,0 --radius 1.1")[0]["length_m"].is_null());
    for misuse in ["--to=1,2", "--to=0,0,0 --to=1,1,1", "--to=0,0,0 --radius 0"] {
        let words = Vec::from_iter(misuse.split(' ').chain(["--from=0,0,0"]));
        assert_eq!(model("path", &file, &words).0, 2, "{misuse}");
    }
}

#[test]
#[ignore = "needs the level pieces, in the folder named by HECATON_LEVELS"]
fn pieces_make_two_storeys_that_are_baked_and_walked() {
    let pieces = PathBuf::from(std::env::var_os("HECATON_LEVELS").unwrap());
    let (folder, mut level) = (tempfile::tempdir().unwrap(), LevelBuilder::new("keep"));
    let mut add = |name: &str, [x, y, z]: [f32; 3]| {
        let piece = Level::load(pieces.join(name).with_extension("glb")).unwrap();
        level.add_piece(LevelNode::new(name).with_transform(Transform::from_xyz(x, y, z)), &piece);
    };
    for (x, z) in [-4.0, 0.0, 4.0].into_iter().flat_map(|x| [-2.0, 2.0, 6.0, 10.0].map(|z| (x, z)))
    {
        add("floor_tile_large", [x, 0.0, z]);
    }
    [-4.0, 0.0, 4.0].into_iter().for_each(|x| add("floor_tile_large", [x, 4.0, -2.0]));
    add("stairs", [0.0; 3]);
    add("wall", [0.0, 0.0, 8.0]);
    add("pillar", [-4.0, 0.0, 6.0]);
    let file = folder.path().join("keep.level");
    std::fs::write(&file, level.build().unwrap().to_baked().unwrap()).unwrap();
    let trips = "--from=0,0,10 --to=4,4,-2 --from=-4,4,-2 --to=-4,0,-2 --walk";
    for (line, least) in paths(&file, trips).iter().zip([14.0, 14.0]) {
        assert!(line["length_m"].as_f64() > Some(least) && line["arrived"] == true, "{line}");
    }
}
