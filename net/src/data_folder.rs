//! Where a server keeps its files.

use std::path::PathBuf;

/// The resource with the folder that [`launch`](crate::launch()) was given for a server's files, such as its saves.
#[derive(Clone, Debug)]
pub struct DataFolder(pub PathBuf);
