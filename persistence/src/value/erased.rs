//! Saved values whose types are known only at run time.

use std::any::Any;

use hecaton::{Tracked, short_type_name};

use super::{Encode, Persist, Visit};
use crate::Error;

pub(crate) trait AnyValue: Encode + Any + Send + Sync {
    fn set_aside_name(&self) -> &'static str;
    fn visit(&mut self, visit: Visit);
    fn boxed(&self) -> Box<dyn AnyValue>;
    /// Makes `other`, which has the same type, equal to this.
    fn copy_to(&self, other: &mut dyn AnyValue);
    fn equals(&self, other: &dyn AnyValue) -> bool;
}

impl<T: Persist + Tracked> AnyValue for T {
    fn set_aside_name(&self) -> &'static str {
        T::SET_ASIDE_NAME
    }

    fn visit(&mut self, visit: Visit) {
        self.visit_entities(visit);
    }

    fn boxed(&self) -> Box<dyn AnyValue> {
        Box::new(self.clone())
    }

    fn copy_to(&self, other: &mut dyn AnyValue) {
        (other as &mut dyn Any).downcast_mut::<T>().expect("one name, one type").clone_from(self);
    }

    fn equals(&self, other: &dyn AnyValue) -> bool {
        (other as &dyn Any).downcast_ref() == Some(self)
    }
}

impl Clone for Box<dyn AnyValue> {
    fn clone(&self) -> Self {
        self.boxed()
    }
}

pub(crate) fn check_name<T: Persist>() -> Result<(), Error> {
    if !T::NAME.is_empty() {
        return Ok(());
    }
    let name = short_type_name::<T>();
    Err(Error::Invalid(format!(
        "{name} has no saved name: wrap it in a struct that derives Persist"
    )))
}
