//! Components that come with another one, such as `GlobalTransform` with `Transform`.

use hecs::{Archetype, Component, Entity};

use crate::{Edit, Local, Res};

#[derive(Default)]
pub(crate) struct Requirements(Vec<fn(&mut Edit, &mut Vec<Entity>) -> bool>);

impl Requirements {
    pub fn add<T: Component, Required: Component + Default>(&mut self) {
        self.0.push(|edit, lacking| {
            let lacks = |it: &Archetype| it.has::<T>() && !it.has::<Required>();
            lacking.extend(edit.entities_in(lacks));
            let any = !lacking.is_empty();
            for entity in lacking.drain(..) {
                let _ = edit.insert(entity, (Required::default(),));
            }
            any
        });
    }
}

pub(crate) fn add_required(
    mut edit: Edit,
    requirements: Res<Requirements>,
    mut lacking: Local<Vec<Entity>>,
    mut checked: Local<(u64, usize)>,
) {
    if *checked == (edit.0.version(), requirements.0.len()) {
        return;
    }
    // One requirement can add the component that another depends on.
    while requirements.0.iter().any(|add| add(&mut edit, &mut lacking)) {}
    edit.0.sync();
    *checked = (edit.0.version(), requirements.0.len());
}
