//! Registers components as data: a game's own, and those of the engine that a file would name.

use std::fmt::Display;

use glam::{EulerRot, Quat, Vec3, Vec4};
use hecs::Component;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::App;
use crate::math::{quat, vec4};
use crate::render::{Camera, PartStyles, PartStylesForm, Primitive, PrimitiveForm, Projection};
use crate::spatial::{Categories, Category, Influence};
use crate::types::Unwritten;
use crate::{Data, Interpolated, Name, Transform, Types, Visibility};

impl App {
    /// Lets levels and prefabs name the component `T`, and the inspector edit it.
    pub fn register<T>(&mut self) -> &mut Self
    where
        T: Component + Clone + PartialEq + Serialize + DeserializeOwned,
    {
        self.resource_mut::<Types>().attach::<T, _>(Data::of::<T>(Unwritten::refused::<T>()));
        self
    }

    /// Like [`register`](Self::register), for a `T` with state that serde skips. After an edit in the
    /// inspector or a file, `keep` copies that from the old value to the new one. Without this, such
    /// an edit is refused.
    ///
    /// ```
    /// #[derive(Clone, serde::Serialize, serde::Deserialize)]
    /// struct Spawner {
    ///     every_s: f32,
    ///     #[serde(skip)]
    ///     waited_s: f32,
    /// }
    ///
    /// hecaton::App::new().register_keeping::<Spawner>(|old, new| new.waited_s = old.waited_s);
    /// ```
    pub fn register_keeping<T>(&mut self, keep: fn(&T, &mut T)) -> &mut Self
    where
        T: Component + Clone + Serialize + DeserializeOwned,
    {
        self.resource_mut::<Types>().attach::<T, _>(Data::of::<T>(Unwritten::kept(keep)));
        self
    }

    /// Like [`register`](Self::register), for a `T` that is written as another type. That suits a
    /// type with no serde traits, or one whose values must be checked.
    ///
    /// ```
    /// # use hecaton::{Types, prelude::*};
    /// #[derive(Clone, PartialEq)]
    /// struct Fuse { ticks: u32 }
    ///
    /// #[derive(serde::Serialize, serde::Deserialize)]
    /// struct Seconds(f32);
    ///
    /// impl From<Seconds> for Fuse {
    ///     fn from(seconds: Seconds) -> Self {
    ///         Self { ticks: (seconds.0 * 30.0).round() as u32 }
    ///     }
    /// }
    ///
    /// impl From<&Fuse> for Seconds {
    ///     fn from(fuse: &Fuse) -> Self {
    ///         Self(fuse.ticks as f32 / 30.0)
    ///     }
    /// }
    ///
    /// let mut app = App::new();
    /// let (_, data) = app.register_as::<Fuse, Seconds>().resource::<Types>().data("Fuse")?;
    /// assert!(data.parse("1.5")?.is::<Fuse>());
    /// # Ok::<(), hecaton::BoxError>(())
    /// ```
    pub fn register_as<T: Component + Clone + PartialEq, Form>(&mut self) -> &mut Self
    where
        Form: Serialize + DeserializeOwned + for<'a> From<&'a T> + 'static,
        Form: TryInto<T, Error: Display>,
    {
        let data = Data::through::<T, Form>(Unwritten::refused::<T>());
        self.resource_mut::<Types>().attach::<T, _>(data);
        self
    }

    /// Like [`register_as`](Self::register_as), for a `Form` that does not give back exactly the same
    /// `T`. `keep` is as for [`register_keeping`](Self::register_keeping).
    pub fn register_as_keeping<T: Component + Clone, Form>(
        &mut self,
        keep: fn(&T, &mut T),
    ) -> &mut Self
    where
        Form: Serialize + DeserializeOwned + for<'a> From<&'a T> + 'static,
        Form: TryInto<T, Error: Display>,
    {
        self.resource_mut::<Types>()
            .attach::<T, _>(Data::through::<T, Form>(Unwritten::kept(keep)));
        self
    }
}

pub(super) fn register_built_in(app: &mut App) {
    app.register::<Name>()
        .register_as_keeping::<Transform, TransformForm>(keep_rotation)
        .register::<Visibility>()
        .register_as_keeping::<Interpolated, InterpolatedForm>(|old, new| *new = *old)
        .register_as::<Primitive, PrimitiveForm>()
        .register_as::<PartStyles, PartStylesForm>()
        .register_as::<Camera, CameraForm>()
        .register::<Category>()
        .register_as_keeping::<Influence, InfluenceForm>(keep_visitors);
}

/// Degrees do not give back the same bits, so a rotation that was not edited is not read from them.
fn keep_rotation(old: &Transform, new: &mut Transform) {
    let turned = Transform { rotation: old.rotation, ..Transform::IDENTITY };
    if Transform::try_from(TransformForm::from(&turned)).is_ok_and(|it| it.rotation == new.rotation)
    {
        new.rotation = old.rotation;
    }
}

fn keep_visitors(old: &Influence, new: &mut Influence) {
    let edited = std::mem::replace(new, old.clone());
    (new.radius, new.categories) = (edited.radius, edited.categories);
}

/// People write a turn in degrees, and tools write a quaternion.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Transform", default)]
struct TransformForm {
    translation: Vec3,
    degrees: Vec3,
    #[serde(skip_serializing_if = "Option::is_none")]
    rotation: Option<Vec4>,
    scale: Vec3,
}

impl Default for TransformForm {
    fn default() -> Self {
        Self { translation: Vec3::ZERO, degrees: Vec3::ZERO, rotation: None, scale: Vec3::ONE }
    }
}

impl From<&Transform> for TransformForm {
    fn from(&Transform { translation, rotation, scale }: &Transform) -> Self {
        let (yaw, pitch, roll) = rotation.to_euler(EulerRot::YXZ);
        // Adding zero turns -0 into 0.
        let degrees = Vec3::new(pitch, yaw, roll).map(f32::to_degrees) + 0.0;
        Self { translation, degrees, rotation: None, scale }
    }
}

impl TryFrom<TransformForm> for Transform {
    type Error = &'static str;

    fn try_from(form: TransformForm) -> Result<Self, Self::Error> {
        let TransformForm { translation, degrees, rotation, scale } = form;
        let is_finite = [translation, degrees, scale].iter().all(|vector| vector.is_finite());
        if !is_finite || rotation.is_some_and(|turn| !turn.is_finite()) {
            return Err("it holds a NaN or an infinity: write a number");
        }
        let [pitch, yaw, roll] = degrees.to_array().map(f32::to_radians);
        let rotation = match rotation.map(vec4::try_normalize) {
            None => quat::from_yaw_pitch_roll(yaw, pitch, roll),
            Some(_) if degrees != Vec3::ZERO => {
                return Err("give `degrees` or `rotation`, not both");
            }
            Some(unit) => Quat::from_vec4(unit.ok_or("its rotation has no length")?),
        };
        Ok(Self { translation, rotation, scale })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Interpolated")]
struct InterpolatedForm;

impl From<&Interpolated> for InterpolatedForm {
    fn from(_: &Interpolated) -> Self {
        Self
    }
}

impl From<InterpolatedForm> for Interpolated {
    fn from(_: InterpolatedForm) -> Self {
        Self::default()
    }
}

/// A camera that has yet to be checked.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct CameraForm(Camera);

impl From<&Camera> for CameraForm {
    fn from(camera: &Camera) -> Self {
        Self(*camera)
    }
}

impl TryFrom<CameraForm> for Camera {
    type Error = &'static str;

    fn try_from(CameraForm(camera): CameraForm) -> Result<Self, Self::Error> {
        let Self { projection, aspect, near, far, .. } = camera;
        let has_view = match projection {
            Projection::Perspective(angle) => {
                near > 0.0 && 0.0 < angle && angle < std::f32::consts::PI
            }
            Projection::Orthographic(height) => height > 0.0 && height.is_finite(),
        };
        match has_view && aspect > 0.0 && near < far && (far - near + aspect).is_finite() {
            true => Ok(camera),
            false => Err("it would see nothing: give a field of view in radians below π, an \
                          aspect above 0, and a `near` between 0 and `far`"),
        }
    }
}

/// With no `categories`, it notices all.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Influence")]
struct InfluenceForm {
    radius: f32,
    categories: Option<Vec<Category>>,
}

impl From<&Influence> for InfluenceForm {
    fn from(&Influence { radius, categories, .. }: &Influence) -> Self {
        let list = || categories.numbers().map(|number| Category(number as u8)).collect();
        Self { radius, categories: (categories != Categories::ALL).then(list) }
    }
}

impl From<InfluenceForm> for Influence {
    fn from(InfluenceForm { radius, categories }: InfluenceForm) -> Self {
        let union = |list: Vec<Category>| list.into_iter().fold(Categories(0), |all, it| all | it);
        Self::new(radius, categories.map_or(Categories::ALL, union))
    }
}
