//! What a broken prefab is refused with.

use super::*;

fn refusal(prefabs: &[(&str, &str)]) -> String {
    Folder::with(prefabs).new_app().tick().unwrap_err().to_string()
}

#[test]
fn an_error_has_the_file_the_line_and_the_nearest_name() {
    for (from, to, line, wanted) in [
        ("\"creature\"", "\"craeture\"", 4, "the nearest is \"creature\""),
        ("\"Locked\"", "\"Lokced\"", 5, "the nearest is \"Locked\""),
        ("components: {\n", "componets: {\n", 6, "the nearest is \"components\""),
        ("\"Health\"", "\"Helth\"", 7, "the nearest is \"Health\""),
        ("(most: 80)", "(\n\nmots: 80)", 9, "the nearest is \"most\""),
        ("(most: 80)", "(most: 80,\nregrowth: NaN)", 8, "NaN"),
        ("\"Gold\": 12", "\"Gold\": // A lot.\n-12", 9, "Gold: "),
        ("\"Gold\"", "\"Health\"", 8, "twice"),
        ("\"Gold\": 12", "\"Prefab\": \"creature\"", 8, "`base`"),
        (
            "\"Gold\": 12",
            "\"Primitive\": Sphere(radius: 1, color: (1, 1, 1, 1))",
            8,
            "a model or a Primitive",
        ),
        ("[\"bow\"]", "[\"Bow\"]", 9, "no part \"Bow\": the nearest is \"bow\""),
        ("radius: 0.4", "radius: -0.4", 10, "-0.4"),
        ("art/knight.model", "art/night.model", 13, "night.model: it cannot be read"),
        ("art/knight.ron", "art/flag.gltf", 14, "flag.gltf: line 1"),
        ("(0.5, 0.5, 0.5, 1)", "(0.5, NaN, 0.5, 1)", 15, "NaN"),
        ("\"hand\"", "\"hnad\"", 18, "[\"hand\""),
        ("\"flag\"", "\"torch\"", 21, "two children"),
        ("(0, 2, 0)", "(0, inf, 0)", 23, "infinity"),
        ("\"wave\"", "\"wav\"", 26, "[\"wave\""),
        (
            "clip: \"wave\"",
            "children: {\"a\": (components: {\"Saved\": ()})}",
            26,
            "parent must be Saved",
        ),
    ] {
        let error = refusal(&[("guard", &GUARD.replacen(from, to, 1))]);
        let place = format!("guard.prefab.ron: line {line}: ");
        assert!(error.contains(&place) && error.contains(wanted), "{to}: {error}");
    }
}

#[test]
fn inherited_lines_do_not_shift_an_error() {
    let base = "(components: {\"PartStyles\": (tints: {\n\n\n}, // None.\n)})";
    let error = refusal(&[
        ("a", base),
        ("b", "(base: \"a\",\ncomponents: {\"PartStyles\": (\nhidden: 3)})"),
    ]);
    assert!(error.contains("b.prefab.ron: line 3: PartStyles"), "{error}");
}

#[test]
fn a_file_that_is_cut_short_anywhere_is_refused() {
    let folder = Folder::with(&[]);
    for length in (0..GUARD.trim_end().len()).step_by(7) {
        folder.prefab("a", &GUARD[..length]);
        let error = folder.new_app().tick().unwrap_err().to_string();
        assert!(error.contains("a.prefab.ron: line "), "{length}: {error}");
    }
}

#[test]
fn a_circle_of_bases_is_named_even_through_a_child() {
    let error = refusal(&[("a", r#"(base: "b")"#), ("b", "(children: {\"x\": (\nbase: \"a\")})")]);
    assert!(error.contains("b.prefab.ron: line 2") && error.contains("a > b > a"), "{error}");
}

#[test]
fn a_newer_version_or_a_folder_with_no_prefabs_says_so() {
    assert!(refusal(&[("a", "(version: 2, sounds: [])")]).contains("version 2"));
    let empty = Folder(tempfile::tempdir().unwrap());
    empty.write("orc.ron", "()");
    assert!(empty.new_app().tick().unwrap_err().to_string().contains("NAME.prefab.ron"));
}

#[test]
fn what_could_grow_without_end_meets_a_limit() {
    let chain = |count: usize, step: isize, text: fn(&str) -> String| {
        let name = |at: usize| format!("p{:03}", 500 + step * at as isize);
        let folder = Folder::with(&[(&name(0), "()")]);
        (1..count).for_each(|at| folder.prefab(&name(at), &text(&name(at - 1))));
        folder.new_app().tick().map_err(|error| error.to_string())
    };
    for step in [1, -1] {
        let derived = |base: &str| format!("(base: {base:?})");
        assert_eq!(chain(65, step, derived), Ok(()));
        assert!(chain(66, step, derived).unwrap_err().contains("64 deep"));
    }
    let doubled =
        |base: &str| format!(r#"(children: {{"a": (base: {base:?}), "b": (base: {base:?})}})"#);
    assert!(chain(30, -1, doubled).unwrap_err().contains("4096 entities"));
    assert!(refusal(&[("a", &" ".repeat(2 << 20))]).contains("the limit is 1048576"));
    let nested = format!("(components: {{\"Gold\": {}}})", "[".repeat(100_000));
    assert!(refusal(&[("a", &nested)]).contains("recursion limit"));
}
