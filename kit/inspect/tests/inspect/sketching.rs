//! The lines that an app draws for an inspector.

use std::sync::atomic::{AtomicUsize, Ordering};

use hecaton::prelude::*;
use hecaton_inspect::{Report, Request, Sketch, add_sketcher, ask};

use crate::den;

#[test]
fn nothing_is_sketched_until_a_request_has_an_eye() {
    let ((mut app, _), folder) = (den(), tempfile::tempdir().unwrap());
    hecaton_inspect::listen(&mut app, folder.path().join("den")).unwrap();
    add_sketcher(app.insert_resource(AtomicUsize::new(0)), |sketch, _, resources| {
        resources.get::<AtomicUsize>().unwrap().fetch_add(1, Ordering::Relaxed);
        sketch.path([Vec3::ZERO, sketch.eye], color::RED);
    });
    let mut request = Request::default();
    for (eye, count) in [(None, 0), (Some(Vec3::NAN), 0), (Some(Vec3::ONE), 1)] {
        request.eye = eye;
        assert_eq!(ask(&mut app, &mut request).unwrap().lines.len(), count);
        app.tick().unwrap();
        assert_eq!(app.resource::<AtomicUsize>().load(Ordering::Relaxed), count);
    }
}

#[test]
fn lines_that_are_not_finite_or_past_the_limit_are_left_out() {
    let (mut app, _) = den();
    add_sketcher(&mut app, |sketch, _, _| {
        sketch.path([Vec3::ZERO, Vec3::INFINITY], color::RED);
        sketch.path([Vec3::ZERO, Vec3::ONE], [f32::NAN; 4]);
        sketch.path((0..2 * Sketch::MAX_LINES).map(|x| Vec3::X * x as f32), color::BLUE);
    });
    let mut request = Request::default();
    request.eye = Some(Vec3::ZERO);
    let lines = ask(&mut app, &mut request).unwrap().lines;
    assert_eq!((lines.len(), lines[0].ends), (Sketch::MAX_LINES, [Vec3::ZERO, Vec3::X]));
}

#[test]
fn lines_are_the_same_after_they_are_sent() {
    let (mut app, _) = den();
    add_sketcher(&mut app, |sketch, _, _| {
        sketch.path([Vec3::new(1.0, 2.0, 3.0), Vec3::new(4.0, 5.0, 6.0)], [0.1, 0.2, 0.3, 0.4]);
        sketch.surface_path([Vec3::X, Vec3::Y], color::BLUE);
    });
    let mut request = Request::default();
    request.eye = Some(Vec3::ZERO);
    let report = ask(&mut app, &mut request).unwrap();
    let mut sent = serde_json::to_value(&report).unwrap();
    assert_eq!(report.lines.len(), 2);
    assert_eq!(serde_json::from_value::<Report>(sent.clone()).unwrap(), report);
    sent["lines"] = "AAAA".into();
    assert!(serde_json::from_value::<Report>(sent).unwrap_err().to_string().contains("cut short"));
}
