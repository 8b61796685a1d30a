//! What a spawned prefab has.

use hecaton::Name;
use hecaton_anim::Animator;
use hecaton_collision::Solids;
use hecaton_scene::{LoadPrefabs, Prefab};

use super::*;

#[test]
fn a_prefab_of_version_1_has_its_components_look_collider_and_children() {
    let mut app = Folder::with(&[("guard", GUARD)]).app();
    let guard = spawn(&mut app, "guard", ());
    app.tick().unwrap();
    assert_eq!(app.get(guard), Some(&Health { most: 80, regrowth: 0.5 }));
    assert_eq!((app.get(guard), app.get(guard)), (Some(&Gold(12)), Some(&Speed(3.0))));
    assert_eq!((app.get::<Locked>(guard), app.get(guard)), (None, Some(&Wander { radius: 5.0 })));
    assert_eq!(app.get(guard), Some(&Name::new("guard")));
    let tints = Vec::from_iter(drawn(&app, guard).iter().map(|instance| instance.tint));
    assert_eq!(tints, [[0.5, 0.0, 0.0, 1.0], [0.5, 0.5, 0.5, 1.0]]);
    app.edit().get_mut::<Animator>(guard).unwrap().set("pace", 1.0).unwrap();
    let (solid, hit) = app.resource::<Solids>().cast_ray(Vec3::Y * 5.0, Vec3::NEG_Y * 9.0).unwrap();
    assert!(solid == guard && (hit.point.y - 1.8).abs() < 1e-3);

    let [(_, flag), (_, squire), (_, torch)] = children(&app, guard)[..] else { panic!() };
    let place = |entity| drawn(&app, entity)[0].transform.translation();
    assert_eq!((place(flag), place(torch)), (Vec3::new(1.0, 2.0, 0.0), Vec3::Y));
    assert!(app.get::<Animator>(flag).is_none() && app.get::<Animator>(squire).is_some());
    let shape = |entity| app.get::<render::Drawable>(entity).unwrap().shape;
    assert_eq!(shape(squire), shape(guard), "a model is loaded once");
}

#[test]
fn overrides_replace_and_add_components_and_each_entity_has_its_own_copy() {
    let mut app = Folder::with(&[("guard", GUARD)]).app();
    let place = Transform::from_xyz(4.0, 0.0, 0.0);
    let rich = spawn(&mut app, "guard", (Gold(500), place, 7_u8));
    let plain = spawn(&mut app, "guard", ());
    assert_eq!(
        (app.get(rich), app.get(rich), app.get(rich)),
        (Some(&Gold(500)), Some(&place), Some(&7_u8))
    );
    assert_eq!((app.get(plain), app.get(plain)), (Some(&Gold(12)), Some(&Transform::IDENTITY)));
    (0..2).for_each(|_| app.tick().unwrap());
    assert_eq!((children(&app, rich).len(), app.get(rich)), (3, Some(&Gold(500))));
}

#[test]
fn children_inherit_by_name_or_from_a_base_of_their_own() {
    let ball = |radius| format!("\"Primitive\": Sphere(radius: {radius}, color: (0, 1, 0, 1))");
    let cart = format!(
        r#"(children: {{"wheel": (components: {{{}}}), "ox": (base: "creature"), "load": ()}})"#,
        ball(1)
    );
    let wagon = r#"Prefab(base: "things/cart", without: ["load"], children: {
        "wheel": (components: {"Primitive": Sphere(radius: 2)}),
        "ox": (components: {"Health": Health(regrowth: 2)}, children: {"bell": ()}),
    })"#;
    let mut app = Folder::with(&[("things/cart", &cart), ("wagon", wagon)]).app();
    let (cart, wagon) = (spawn(&mut app, "things/cart", ()), spawn(&mut app, "wagon", ()));
    assert_eq!(child_names(&app, cart), ["load", "ox", "wheel"]);
    let [(_, ox), (_, wheel)] = children(&app, wagon)[..] else { panic!() };
    assert_eq!(app.get(wheel), Some(&Primitive::sphere(2.0, [0.0, 1.0, 0.0, 1.0])));
    assert_eq!(
        (app.get(ox), child_names(&app, ox)),
        (Some(&Health { most: 10, regrowth: 2.0 }), vec!["bell".into()])
    );
    assert_eq!(
        Vec::from_iter(app.resource::<Prefabs>().names()),
        ["creature", "things/cart", "wagon"]
    );
}

#[test]
fn an_existing_entity_keeps_what_it_has_and_can_change_its_prefab() {
    let mut app = Folder::with(&[("guard", GUARD)]).app();
    let player = app.spawn((Speed(9.0),));
    let mut turn_into = |name| {
        let insert = move |prefabs: Res<Prefabs>, mut commands: Commands| {
            commands.insert_prefab(player, prefabs.get(name).unwrap(), ());
        };
        app.run_once(insert).and_then(|()| app.tick()).unwrap();
        assert_eq!(app.get(player), Some(&Speed(9.0)));
        (
            app.get::<Health>(player).unwrap().most,
            children(&app, player).len(),
            drawn(&app, player).len(),
        )
    };
    assert_eq!(
        ["creature", "guard", "guard", "creature"].map(&mut turn_into),
        [(10, 0, 0), (80, 3, 2), (80, 3, 2), (10, 0, 0)]
    );
}

#[test]
fn an_entity_that_only_names_a_prefab_is_built_before_the_next_tick() {
    let folder = Folder::with(&[]);
    let mut app = folder.new_app();
    let named = |name: &str| (Prefab::from(name.to_owned()),);
    let check = |unbuilt: Query<&Prefab, Without<Health>>| {
        assert!(unbuilt.iter().all(|it| it.name() != "creature"))
    };
    app.add_systems(Stage::Tick, check).spawn(named("creature"));
    app.tick().unwrap();
    app.spawn(named("creature"));
    app.tick().unwrap();
    app.spawn(named("creatur"));
    let error = app.tick().unwrap_err().to_string();
    assert!(error.contains("no prefab \"creatur\": the nearest is \"creature\""), "{error}");
    app.tick().unwrap();
}

#[test]
fn a_startup_system_that_comes_too_soon_is_told_the_fix() {
    let folder = Folder::with(&[]);
    let ask = |prefabs: Res<Prefabs>| prefabs.get("creature").map(drop);
    for (system, is_in_time) in
        [(ask.into_systems(), false), (ask.after(LoadPrefabs).into_systems(), true)]
    {
        let mut app = App::new();
        game(app.add_systems(Stage::Startup, system), &folder.path());
        assert_eq!(
            app.tick().map_err(|it| it.to_string().contains(".after(LoadPrefabs)")),
            is_in_time.then_some(()).ok_or(true)
        );
    }
}

#[test]
fn files_load_however_they_were_saved_and_from_several_folders() {
    let folder = Folder::with(&[]);
    let text = GUARD.replace('\n', "\r\n").replace("art/", "..\\\\art\\\\");
    folder.write("forêt/garde.PREFAB.RON", format!("\u{feff}{text}"));
    let utf_16 =
        format!("\u{feff}{CREATURE}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    folder.write("creature.prefab.ron", utf_16);
    folder.write("._creature.prefab.ron", [0xff]);
    let more = Folder(tempfile::tempdir().unwrap());
    more.prefab("captain", r#"(base: "forêt/garde")"#);
    let mut app = folder.new_app();
    app.load_prefabs(more.path()).tick().unwrap();
    let captain = spawn(&mut app, "captain", ());
    assert_eq!(app.get(captain), Some(&Health { most: 80, regrowth: 0.5 }));
}

#[test]
#[ignore = "needs HECATON_LEVELS and a graphics adapter"]
fn each_rogue_shows_one_weapon() {
    const WEAPONS: [&str; 5] =
        ["Knife", "Knife_Offhand", "1H_Crossbow", "2H_Crossbow", "Throwable"];
    let model = PathBuf::from(std::env::var_os("HECATON_LEVELS").unwrap()).join("Rogue.glb");
    let rogue = format!(
        r#"(model: {model:?}, clip: "Idle", components: {{"PartStyles": (hidden: {WEAPONS:?})}})"#
    );
    let (folder, mut app) = (Folder::with(&[("rogue", &rogue)]), App::new());
    game(app.add_plugin(hecaton_viewer::plugin), &folder.path());
    app.insert_resource(hecaton_viewer::Window::default().with_size(1400, 400));
    let eye = Transform::from_xyz(0.0, 2.5, 5.5).looking_at(Vec3::Y, Vec3::Y);
    app.spawn((eye, render::Camera::default()));
    app.tick().unwrap();
    let rogues = [0_u8, 1, 2, 3, 4].map(|at| {
        spawn(&mut app, "rogue", (Transform::from_xyz(2.6 * f32::from(at) - 5.2, 0.0, 0.0),))
    });
    let mut last = hecaton_viewer::screenshot(&mut app).unwrap();
    for (at, rogue) in rogues.into_iter().enumerate() {
        app.edit().get_mut::<render::PartStyles>(rogue).unwrap().set_visible(WEAPONS[at], true);
        assert!(
            std::mem::replace(&mut last, hecaton_viewer::screenshot(&mut app).unwrap()) != last
        );
        app.edit()
            .get_mut::<render::PartStyles>(rogue)
            .unwrap()
            .set_tint("Rogue_Body", color::distinct(at as u64));
        assert!(
            std::mem::replace(&mut last, hecaton_viewer::screenshot(&mut app).unwrap()) != last
        );
    }
    let view = &app.resource::<render::RenderFrame>().views[0];
    assert_eq!((view.instances.len(), view.opaque.len()), (5 * 8, 12));
    last.save(Path::new(env!("CARGO_TARGET_TMPDIR")).join("rogues.png")).unwrap();
}
