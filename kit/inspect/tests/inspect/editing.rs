//! Listing, showing and changing an app's entities.

use hecaton::Name;
use hecaton::prelude::*;
use hecaton::render::{self, PartStyles};
use hecaton_inspect::{Report, Request, ask};

use crate::{Health, den};

fn about(app: &mut App, entity: Entity, change: impl FnOnce(&mut Request)) -> Report {
    let mut request = Request::default();
    request.selected = Some(entity.into());
    change(&mut request);
    ask(app, &mut request).unwrap()
}

#[test]
fn registered_components_are_editable_and_shown_ones_are_not() {
    #[derive(Debug)]
    struct Mood(#[expect(dead_code, reason = "it is read by Debug")] f32);

    let (mut app, wolf) = den();
    hecaton_inspect::show::<Mood>(app.resource_mut());
    hecaton_inspect::show::<Health>(app.resource_mut());
    app.edit().insert(wolf, (Mood(1.0), 5_u8)).unwrap();
    let cub = app.spawn((Parent(wolf),));
    app.tick().unwrap();
    let details = about(&mut app, wolf, |_| {}).selected.unwrap();
    let shown = details.components.iter().map(|it| (&*it.name, &*it.text, it.is_editable));
    let health = "(\n    left: 7,\n    regrowth: 0.5,\n)";
    assert_eq!(
        Vec::from_iter(shown),
        [("Health", health, true), ("Mood", "(1.00)", false), ("Name", "\"Grey wolf\"", true)]
    );
    assert!(details.addable.contains(&"Transform".into()) && details.children == [cub.into()]);
    assert_eq!(about(&mut app, cub, |_| {}).selected.unwrap().parent, Some(wolf.into()));
}

#[test]
fn a_change_is_seen_by_the_change_feed_and_made_once() {
    #[derive(Default)]
    struct Seen(Vec<u32>);

    let (mut app, wolf) = den();
    let note = |health: Changes<Health>, mut seen: ResMut<Seen>| {
        seen.0.extend(health.changed().map(|(_, health)| health.left));
    };
    app.insert_resource(Seen::default()).add_systems(Stage::Tick, note).tick().unwrap();
    let mut request = Request::default();
    request.set(wolf.into(), "Health", "(left: 9, regrowth: 1)");
    request.set(wolf.into(), "Visibility", "Hidden");
    request.remove(wolf.into(), "Name");
    assert_eq!(ask(&mut app, &mut request).unwrap().changed, Some(Ok(())));
    assert_eq!(ask(&mut app, &mut request).unwrap().changed, None);
    app.tick().unwrap();
    assert_eq!(app.resource::<Seen>().0, [7, 9]);
    assert_eq!((app.get(wolf), app.get::<Name>(wolf)), (Some(&Visibility::Hidden), None));
}

#[test]
fn a_bad_change_is_refused_with_its_cause_and_the_game_goes_on() {
    let (mut app, wolf) = den();
    app.add_plugin(render::primitives).edit().insert(wolf, (Primitive::default(),)).unwrap();
    let gone = app.spawn(());
    app.edit().despawn(gone).unwrap();
    app.tick().unwrap();
    for (entity, component, text, wanted) in [
        (wolf, "Helth", "()", "nearest is \"Health\""),
        (wolf, "Health", "(left: -1, regrowth: 0)", "Health: line 1"),
        (wolf, "Health", "(left: 1, regrowth: NaN)", "NaN"),
        (wolf, "PartStyles", "(hidden: [\"tail\"])", "no part \"tail\""),
        (gone, "Visibility", "Hidden", "gone"),
    ] {
        let report = about(&mut app, wolf, |it| it.set(entity.into(), component, text));
        let cause = report.changed.unwrap().unwrap_err();
        assert!(cause.contains(wanted), "{cause}");
    }
    app.tick().unwrap();
    assert_eq!(app.get(wolf), Some(&Health { left: 7, regrowth: 0.5 }));
    assert!(
        app.get::<PartStyles>(wolf).is_none() && about(&mut app, gone, |_| {}).selected.is_none()
    );
}

#[test]
fn the_list_is_filtered_paged_and_has_the_games_entities_first() {
    let (mut app, wolf) = den();
    (0..300).for_each(|_| _ = app.spawn((Transform::IDENTITY,)));
    app.spawn((Health { left: 1, regrowth: 0.0 },));
    let mut list = |filter: &str, rows| {
        let report = about(&mut app, wolf, |it| (it.filter, it.rows) = (filter.into(), rows));
        (report.total, Vec::from_iter(report.rows.into_iter().map(|row| row.label)))
    };
    assert_eq!(
        list("", 0..3),
        (302, ["Grey wolf", "Health", "Transform"].map(String::from).into())
    );
    assert_eq!(list("", 0..usize::MAX).1.len(), 256);
    assert_eq!(list("", 900..901).1.len(), 0);
    assert_eq!((list("WOLF", 0..9).0, list("heal", 0..9).0, list("bear", 0..9).0), (1, 2, 0));
}

#[test]
fn two_types_with_one_name_are_told_apart_and_a_huge_value_is_read_only() {
    mod game {
        #[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        pub struct Name(pub String);
    }
    let (mut app, wolf) = den();
    app.register::<game::Name>().edit().insert(wolf, (game::Name("é".repeat(40_000)),)).unwrap();
    let shown = about(&mut app, wolf, |_| {}).selected.unwrap().components;
    assert!(shown[1].name.ends_with("game::Name") && !shown[1].is_editable);
    assert!(shown[1].text.len() <= 64 << 10);
    about(&mut app, wolf, |it| it.set(wolf.into(), &shown[2].name, "\"Akela\""));
    assert_eq!(app.get(wolf), Some(&Name::new("Akela")));
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
struct Hunt {
    speed: f32,
    #[serde(skip)]
    prey: Option<u32>,
}

#[test]
fn an_edit_keeps_what_serde_skips_or_is_refused() {
    let hurry = |register: fn(&mut App) -> &mut App, prey| {
        let (mut app, wolf) = den();
        register(&mut app).edit().insert(wolf, (Hunt { speed: 1.0, prey },)).unwrap();
        let report = about(&mut app, wolf, |it| it.set(wolf.into(), "Hunt", "(speed: 2)"));
        let hunt = app.get::<Hunt>(wolf).unwrap();
        assert_eq!(hunt.prey, prey);
        (hunt.speed, report.changed.unwrap())
    };
    let kept = hurry(|app| app.register_keeping::<Hunt>(|old, new| new.prey = old.prey), Some(7));
    assert_eq!([kept, hurry(App::register::<Hunt>, None)], [(2.0, Ok(())), (2.0, Ok(()))]);
    let (speed, refusal) = hurry(App::register::<Hunt>, Some(7));
    assert!(speed == 1.0 && refusal.unwrap_err().contains("register_keeping"));
}

/// Replaces `from` in the text that is shown of `old`, while the game makes that `new`.
fn edit_meanwhile<T: hecaton::Tracked>(
    app: &mut App,
    [old, new]: [T; 2],
    from: &str,
    to: &str,
) -> T {
    let entity = app.spawn((old,));
    let shown = about(app, entity, |_| {}).selected.unwrap().components.remove(0);
    assert!(shown.text.contains(from), "{}", shown.text);
    app.edit().insert(entity, (new,)).unwrap();
    let text = shown.text.replacen(from, to, 1);
    let report = about(app, entity, |it| it.edit(entity.into(), &shown.name, &shown.text, &text));
    assert_eq!(report.changed, Some(Ok(())));
    app.get::<T>(entity).unwrap().clone()
}

#[test]
fn an_edit_keeps_the_fields_that_the_game_has_changed_since_they_were_shown() {
    #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    enum Order {
        Stay,
        Say { text: String, times: (u8, u8), to: std::collections::BTreeMap<String, Vec<u8>> },
    }
    let say = |text: &str, times, to: &[(&str, &[u8])]| {
        let to = to.iter().map(|&(key, list)| (key.into(), list.into())).collect();
        Order::Say { text: text.into(), times, to }
    };
    let (mut app, _) = den();
    app.register::<Order>();
    let odd = "a \"), b: [\\";
    let orders = [say("", (1, 2), &[(":", &[5])]), say(odd, (3, 4), &[(":", &[6]), ("'", &[])])];
    for (from, to, wanted) in [
        ("2)", "9)", say(odd, (3, 9), &[(":", &[6]), ("'", &[])])),
        ("[5]", r#"[5, 5], "(": []"#, say(odd, (3, 4), &[(":", &[5, 5]), ("'", &[]), ("(", &[])])),
        (r#"":": [5],"#, "", say(odd, (3, 4), &[("'", &[])])),
    ] {
        assert_eq!(edit_meanwhile(&mut app, orders.clone(), from, to), wanted);
    }
    assert_eq!(
        edit_meanwhile(&mut app, [Order::Stay, orders[1].clone()], "Stay", " Stay"),
        orders[1]
    );

    let turned =
        |angle| Transform::IDENTITY.with_rotation(Quat::from_scaled_axis(Vec3::splat(angle)));
    let walked = Transform { translation: Vec3::splat(4.0), ..turned(0.7) };
    let lifted = edit_meanwhile(&mut app, [turned(0.3), walked], "(0.0, 0.0, 0.0)", "(0, 9, 0)");
    assert_eq!((lifted.translation, lifted.rotation), (Vec3::new(4.0, 9.0, 4.0), walked.rotation));
}
