//! The log, on stderr: lines for a person, or an object on each line for a collector.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::layer;
use tracing_subscriber::prelude::*;

pub fn start(is_json: bool, is_verbose: bool) {
    let own_level = if is_verbose { Level::DEBUG } else { Level::INFO };
    let levels = Targets::new().with_default(Level::INFO).with_target("zone", own_level);
    let json = layer().json().flatten_event(true).with_span_list(false);
    let json = is_json.then(|| json.with_writer(std::io::stderr));
    let text = (!is_json).then(|| layer().with_writer(std::io::stderr));
    tracing_subscriber::registry().with(json).with(text).with(levels).init();
}
