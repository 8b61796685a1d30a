//! Hiding and tinting a shape's parts for one entity.

use super::*;

fn named(parts: [Part; 3]) -> Shape {
    let [body, cape, knife] = [0, 1, 2].map(|at| parts[usize::from(at)].with_name(at));
    Shape::new([body, cape, knife]).below(0.05, [knife]).with_part_names(["body", "cape", "knife"])
}

/// The meshes and tints with which an entity is drawn.
fn drawn(view: &View, entity: Entity) -> Vec<(usize, [f32; 4])> {
    let all = view.opaque.iter().chain(&view.transparent).flat_map(|batch| {
        batch.instances.clone().map(|at| (batch.mesh.index(), view.instances[at as usize]))
    });
    let own = all.filter(|(_, instance)| instance.entity == entity.to_bits().get());
    own.map(|(mesh, instance)| (mesh, instance.tint)).collect()
}

#[test]
fn styles_change_one_entity_whether_it_is_static_deformed_or_placed_late() {
    const GREY: [f32; 4] = [0.5, 0.5, 0.5, 1.0];
    let (mut app, parts) = stage(1);
    let look = drawable(&mut app, named(parts)).with_tint(GREY);
    let styles =
        PartStyles::default().with_hidden(["knife"]).with_tint("cape", [1.0, 0.0, 0.5, 0.5]);
    let mut posed = Deformed::default();
    posed.palette = Some(0);
    let plain = app.spawn((ahead(5.0), look));
    let far = app.spawn((ahead(200.0), look, styles.clone()));
    let styled = [
        app.spawn((ahead(5.0), look, styles.clone())),
        app.spawn((ahead(5.0), look, styles.clone(), posed)),
        app.spawn((ahead(5.0), look, styles, PlacedLate)),
    ];
    let view = &views(&mut app)[0];
    assert_eq!(drawn(view, plain), [(0, GREY), (1, GREY), (2, GREY)]);
    assert_eq!(drawn(view, far), [], "the coarse level has only the knife");
    for entity in styled {
        assert_eq!(drawn(view, entity), [(0, GREY), (1, [0.5, 0.0, 0.25, 0.5])]);
    }
    assert!(view.transparent.iter().all(|batch| batch.mesh == parts[1].mesh));

    let styles = app.edit().get_mut::<PartStyles>(styled[0]).map(|styles| {
        styles.set_visible("knife", true);
        styles.set_tint("cape", color::WHITE);
        styles.clone()
    });
    assert_eq!(styles, Some(PartStyles::default()));
    assert_eq!(drawn(&views(&mut app)[0], styled[0]), [(0, GREY), (1, GREY), (2, GREY)]);
}

#[test]
fn a_crowd_in_which_all_differ_has_one_batch_for_each_mesh() {
    let (mut app, parts) = stage(1);
    let look = drawable(&mut app, named(parts));
    for number in 0..300 {
        let hidden = [["body", "cape", "knife"][number % 3]];
        let styles = PartStyles::default().with_tint("cape", color::distinct(number as u64));
        app.spawn((ahead(5.0), look, styles.with_hidden(hidden)));
    }
    let sizes = Vec::from_iter(views(&mut app)[0].opaque.iter().map(|it| it.instances.len()));
    assert_eq!(sizes, [200; 3]);
}

#[test]
fn a_misspelt_part_is_an_error_once_with_the_nearest_name() {
    let (mut app, parts) = stage(1);
    let look = drawable(&mut app, named(parts));
    app.spawn((ahead(5.0), look, PartStyles::default().with_hidden(["Knive"])));
    let error = app.tick().unwrap_err().to_string();
    assert!(error.contains("no part \"Knive\": the nearest is \"knife\""), "{error}");
    app.tick().unwrap();
    assert!(app.resource_mut::<Assets>().add_shape(Shape::new([parts[0].with_name(0)])).is_err());
}
