//! The variables through which a user changes how any game is shown.

use std::path::PathBuf;
use std::time::Duration;

use hecaton::App;

use crate::{Error, Overlay, RenderStats, Window};

const SCREENSHOT_AFTER: Duration = Duration::from_secs(2);

/// Checks that the app has the viewer, and sets its size and overlay if the user has.
pub(crate) fn apply(app: &mut App) -> Result<(), Error> {
    if app.resources().get::<RenderStats>().is_none() {
        return Err(Error::Invalid("this app has no viewer: add hecaton_viewer::plugin".into()));
    }
    let size = |text: &str| {
        let (width, height) = text.split_once(['x', 'X'])?;
        Some([width.parse().ok()?, height.parse().ok()?])
            .filter(|size: &[u32; 2]| size.iter().all(|side| (1..=8192).contains(side)))
    };
    let expected = "a size up to 8192 each way, such as 1280x720";
    if let Some(size) = variable("HECATON_SIZE", expected, size)? {
        app.resource_mut::<Window>().size = size;
    }
    let switch = |text: &str| ["0", "1"].contains(&text).then(|| text == "1");
    if let Some(open) = variable("HECATON_OVERLAY", "1 or 0", switch)? {
        app.resource_mut::<Overlay>().open = open;
    }
    if let Some(file) = std::env::var_os(hecaton_inspect::VARIABLE).filter(|file| !file.is_empty())
    {
        app.resource_mut::<Overlay>().server = Some(file.into());
    }
    Ok(())
}

/// Where to put a picture in place of opening a window, and how long to play first.
pub(crate) fn screenshot() -> Result<Option<(PathBuf, Duration)>, Error> {
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let after = variable("HECATON_SCREENSHOT_AFTER", "a number of seconds", seconds)?;
    let path = std::env::var_os("HECATON_SCREENSHOT").filter(|path| !path.is_empty());
    Ok(path.map(|path| (path.into(), after.unwrap_or(SCREENSHOT_AFTER))))
}

fn variable<T>(
    name: &str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, Error> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let refusal = || Error::Invalid(format!("{name} is {value:?}: set it to {expected}"));
    value.to_str().and_then(|text| parse(text.trim())).map(Some).ok_or_else(refusal)
}
