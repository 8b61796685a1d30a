//! Components that are registered as data.

use std::collections::BTreeMap;

use hecaton::prelude::*;
use hecaton::render::PartStyles;
use hecaton::{Data, TextError, Types};
use serde::{Deserialize, Serialize};

use crate::harness::app_on;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Health {
    most: u32,
    #[serde(default)]
    armour: Option<Armour>,
    #[serde(default)]
    resists: BTreeMap<String, Vec<Resist>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Armour {
    weight: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Resist {
    Share(f64),
}

fn data(name: &str) -> Data {
    app_on(1).register::<Health>().resource::<Types>().data(name).unwrap().1.clone()
}

fn refusal(name: &str, text: &str) -> (usize, String) {
    let TextError { line, cause, .. } = data(name).parse(text).unwrap_err();
    (line, cause)
}

#[test]
fn a_misspelt_type_gets_the_nearest_name_and_an_unregistered_one_the_call() {
    struct Healer;
    let mut app = app_on(1);
    let types = app.register::<Health>().resource_mut::<Types>();
    types.register::<Healer>();
    assert!(types.named("healr").unwrap_err().to_string().contains("nearest is \"Healer\""));
    for types in [&*types, &types.copy_with::<Data>()] {
        assert!(types.data("healr").unwrap_err().to_string().contains("nearest is \"Health\""));
        assert!(types.data("Healer").unwrap_err().to_string().contains("register::<Healer>()"));
        assert!(types.data("Health").unwrap().0.is::<Health>());
    }
}

#[test]
fn a_misspelt_field_is_refused_at_its_line_in_any_format() {
    let (line, cause) = refusal("Health", "(\n  most: 3, // wieght\n  armour: (wieght: 2),\n)");
    assert_eq!((line, &*cause), (3, "it has no field \"wieght\": the nearest is \"weight\""));
    let (line, cause) = refusal("Health", "(\n  mots: 3,\n\n)");
    assert_eq!((line, &*cause), (2, "it has no field \"mots\": the nearest is \"most\""));
    assert_eq!(
        refusal("Health", "(colour: 1)").1,
        "it has no field \"colour\", and needs \"most\""
    );
    assert_eq!(refusal("Health", "(\n\n  most: \"three\",\n)").0, 3);
    assert_eq!(refusal("Health", "(most: 3)\n 4").0, 2);
    let json = serde_json::json!({ "most": 3, "armor": null });
    assert!(data("Health").read(json).unwrap_err().to_string().contains("\"armour\""));
}

#[test]
fn a_nan_is_refused_at_any_depth() {
    let (line, cause) = refusal("Health", "(most: 1,\n resists: {\"fire\": [Share(NaN)]})");
    assert!(line == 2 && cause.contains("NaN"), "{line} {cause}");
    assert!(refusal("Health", "(most: 1, armour: (weight: NaN))").1.contains("NaN"));
}

#[test]
fn the_engines_components_print_as_they_are_read() {
    for (name, text) in [
        ("Name", "\"door\""),
        ("Transform", "(translation:(1.0,2.0,3.0),degrees:(0.0,0.0,0.0),scale:(1.0,2.0,1.0),)"),
        ("Visibility", "Hidden"),
        ("Interpolated", "()"),
        ("Primitive", "Capsule(radius:0.5,height:2.0,color:(1.0,0.0,0.0,1.0),)"),
        ("Primitive", "Sphere(radius:0.5,color:(1.0,0.0,0.0,1.0),)"),
        ("Primitive", "Plane(size:(2.0,3.0),color:(1.0,0.0,0.0,1.0),)"),
        ("PartStyles", "(hidden:[\"a\",\"b\"],tints:{\"a\":(1.0,0.0,0.0,1.0),},)"),
        ("Camera", "(projection:Orthographic(9.0),aspect:1.0,near:0.5,far:9.0,order:2,)"),
        ("Category", "31"),
        ("Influence", "(radius:2.0,categories:[0,5],)"),
        ("Influence", "(radius:2.0,categories:None,)"),
    ] {
        let printed = data(name).print(&*data(name).parse(text).unwrap()).unwrap();
        assert_eq!(printed.replace([' ', '\n'], ""), text);
    }
    assert!(data("PartStyles").parse("()").unwrap().is::<PartStyles>());
}

#[test]
fn a_transform_turns_by_degrees_or_a_quaternion_of_any_length() {
    for text in ["(degrees: (0, 90, 0))", "Transform(rotation: (0, 3, 0, 3))"] {
        let place = *data("Transform").parse(text).unwrap().downcast::<Transform>().unwrap();
        assert!(place.forward().abs_diff_eq(Vec3::NEG_X, 1e-6) && place.scale == Vec3::ONE);
    }
}

#[test]
fn the_engines_components_refuse_values_that_cannot_work() {
    for (name, text, wanted) in [
        ("Transform", "(translation: (1e39, 0, 0))", "infinity"),
        ("Transform", "(rotation: (0, 0, 0, 0))", "no length"),
        ("Transform", "(rotation: (0, 0, 0, 1), degrees: (0, 9, 0))", "not both"),
        ("Primitive", "Sphere(radius: -1, color: (1, 1, 1, 1))", "negative"),
        ("Primitive", "Capsule(radius: 1, height: NaN, color: (1, 1, 1, 1))", "NaN"),
        ("Camera", "(projection: Perspective(60))", "radians"),
        ("Category", "32", "0 to 31"),
        ("Influence", "(radius: 1, categories: [200])", "0 to 31"),
    ] {
        let (_, cause) = refusal(name, text);
        assert!(cause.contains(wanted), "{text}: {cause}");
    }
}
