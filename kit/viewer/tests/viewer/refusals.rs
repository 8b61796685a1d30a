//! Screenshots and windows that cannot be had.

use hecaton::prelude::*;
use hecaton_viewer::{Error, Picture, Window, screenshot};

use crate::stage::*;

#[test]
fn a_screenshot_without_the_plugin_names_it() {
    let error = screenshot(&mut App::new()).err().unwrap();
    assert!(error.to_string().contains("add hecaton_viewer::plugin"), "{error}");
}

#[test]
fn a_file_that_is_no_picture_is_an_error() {
    for file in [&b""[..], b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff\xe0", b"plain text"] {
        assert!(matches!(Picture::decode(file), Err(Error::Invalid(_))));
    }
}

#[test]
#[ignore = "needs a graphics adapter"]
fn a_picture_has_the_size_of_the_window_and_is_saved_whole_or_not_at_all() {
    let (mut app, folder) = (close_up(), tempfile::tempdir().unwrap());
    app.spawn((Transform::IDENTITY, Primitive::default()));
    for size in [[0, 100], [100, 9000]] {
        app.resource_mut::<Window>().size = size;
        assert!(screenshot(&mut app).err().unwrap().to_string().contains("use 1 to 8192"));
    }
    let path = folder.path().join("new földer/a picture.png");
    for size in [[1, 1], [333, 77]] {
        app.resource_mut::<Window>().size = size;
        let picture = shoot(&mut app);
        assert_eq!([picture.width(), picture.height()], size);
        picture.save(&path).unwrap();
        assert!(Picture::decode(&std::fs::read(&path).unwrap()).unwrap() == picture);
    }
    let error = shoot(&mut app).save(path.parent().unwrap()).unwrap_err();
    assert!(error.to_string().contains("new földer"), "{error}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
