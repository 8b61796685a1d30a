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
        #[derive(Clone, serde::Serialize, serde::Deserialize)]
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
