//! The values through which a game steers one character's graph.

use hecaton::glam::Vec3;

use super::Value;
use crate::error::{Result, ensure, find};

/// The names of a graph's parameters. Numbers come first among the values, and then points.
#[derive(Default)]
pub(crate) struct Names {
    pub numbers: Vec<String>,
    pub points: Vec<String>,
}

impl Names {
    #[inline]
    pub fn number(&self, name: &str) -> Result<usize> {
        find("parameter", name, self.numbers.iter().map(String::as_str))
    }

    pub fn point(&self, name: &str) -> Result<usize> {
        Ok(self.numbers.len()
            + 3 * find("point parameter", name, self.points.iter().map(String::as_str))?)
    }

    pub fn operand(&self, value: &Value) -> Result<Operand> {
        match value {
            Value::Parameter(name) => self.number(name).map(Operand::Parameter),
            &Value::Constant(constant) => {
                ensure!(constant.is_finite(), "{constant} is not a finite number");
                Ok(Operand::Constant(constant))
            }
        }
    }
}

/// A [`Value`] whose name has been looked up.
#[derive(Clone, Copy)]
pub(crate) enum Operand {
    Constant(f32),
    Parameter(usize),
}

impl Operand {
    #[inline]
    pub fn get(self, values: &[f32]) -> f32 {
        match self {
            Self::Constant(constant) => constant,
            Self::Parameter(index) => values[index],
        }
    }

    /// As a weight, from 0 to 1.
    #[inline]
    pub fn share(self, values: &[f32]) -> f32 {
        self.get(values).clamp(0.0, 1.0)
    }
}

/// One character's parameters, as hooks and custom nodes see them.
pub struct Parameters<'a> {
    pub(crate) names: &'a Names,
    pub(crate) values: &'a mut [f32],
}

impl Parameters<'_> {
    /// A number.
    pub fn get(&self, name: &str) -> Result<f32> {
        Ok(self.values[self.names.number(name)?])
    }

    /// Sets a number, or with 1 fires a trigger. NaN and infinity are refused.
    #[inline]
    pub fn set(&mut self, name: &str, value: f32) -> Result {
        ensure!(value.is_finite(), "the parameter {name:?} cannot be {value}");
        self.values[self.names.number(name)?] = value;
        Ok(())
    }

    /// A point.
    pub fn point(&self, name: &str) -> Result<Vec3> {
        Ok(Vec3::from_slice(&self.values[self.names.point(name)?..]))
    }

    /// Sets a point. NaN and infinity are refused.
    pub fn set_point(&mut self, name: &str, point: Vec3) -> Result {
        ensure!(point.is_finite(), "the parameter {name:?} cannot be {point}");
        point.write_to_slice(&mut self.values[self.names.point(name)?..]);
        Ok(())
    }
}
