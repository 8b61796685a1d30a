//! Checks a graph's description against a model, and compiles what is not a node.

use std::sync::Arc;

use super::compile_nodes::NodeCompiler;
use super::compiled::{ClipUse, Level, Notify};
use super::envelope::Envelope;
use super::parameters::Names;
use super::root_track::RootTrack;
use super::{Compiled, Graph, GraphBuilder, Instance, Op};
use crate::data::{Entry, ModelData, Target};
use crate::error::{Context, Result, ensure};
use crate::kernel::Rig;
use crate::procedural::Particle;

const MAX_NAMED: usize = 4096;
const MAX_DETAILS: usize = 16;

impl GraphBuilder {
    pub(crate) fn compile(&self, model: &Arc<ModelData>) -> Result<Graph> {
        let parameters = self.parameters.len() + self.triggers.len() + self.points.len();
        for (what, count, limit) in [
            ("parameters", parameters, MAX_NAMED),
            ("montages", self.montages.len(), MAX_NAMED),
            ("notifies", self.notifies.len(), MAX_NAMED),
            ("levels of detail", self.details.len(), MAX_DETAILS),
        ] {
            ensure!(count <= limit, "the graph has {count} {what}, and the limit is {limit}");
        }
        let mut fresh = Instance::default();
        let names = self.declare_parameters(&mut fresh)?;
        let root_joint =
            self.root_motion.as_ref().map(|source| model.joint(&source.joint)).transpose()?;
        let NodeCompiler { ops, state, slots, particles, .. } =
            NodeCompiler::run(self, model, &names, root_joint)?;
        fresh.state = state.into();
        fresh.particles.resize(particles, Particle::NEW);
        let at_rest = |curve| model.layout().get(&model.rest, Target::Curve(curve)).x;
        fresh.curves.extend((0..model.curves.len() as u32).map(at_rest));

        let mut clips: Vec<_> = model.clips.iter().map(|_| ClipUse::default()).collect();
        if let (Some(source), Some(joint)) = (&self.root_motion, root_joint) {
            for name in &source.clips {
                let clip = model.clip(name)?;
                clips[clip].root_motion.get_or_insert_with(|| {
                    RootTrack::extract(model, &model.clips[clip], joint, source.turns).into()
                });
            }
        }
        let mut montages = Vec::new();
        for (name, montage) in &self.montages {
            let compiled = montage.compile(name, model, &slots);
            montages.push(compiled.within(format_args!("montage {name:?}"))?);
        }
        let Envelope { bounds, palette, growth } = Envelope::of(model, &ops, &montages)?;
        fresh.bounds = bounds;
        let has_custom_node = ops.iter().any(|op| matches!(op, Op::Custom { .. }));
        Ok(Graph(Arc::new(Compiled {
            model: model.clone(),
            triggers: self.triggers.iter().map(|name| names.number(name)).collect::<Result<_>>()?,
            notifies: self.compile_notifies(model, &mut clips)?,
            // A game's node may scale any joint.
            levels: self.compile_levels(model, &palette, has_custom_node)?,
            has_root_motion: root_joint.is_some(),
            has_reach: ops.iter().any(|op| matches!(op, Op::Reach { .. })),
            has_custom_node,
            bounds,
            growth,
            montages,
            hooks: self.hooks.clone(),
            pool: Default::default(),
            ops,
            names,
            clips,
            fresh,
        })))
    }

    fn declare_parameters(&self, fresh: &mut Instance) -> Result<Names> {
        let mut numbers = self.parameters.clone();
        numbers.extend(self.triggers.iter().map(|name| (name.clone(), 0.0)));
        for name in ["elapsed", "finished"] {
            ensure!(
                !numbers.contains_key(name),
                "{name:?} has a meaning in transitions: give the parameter another name"
            );
        }
        fresh.values.extend(numbers.values().copied());
        fresh.values.extend(self.points.values().flat_map(|point| point.to_array()));
        ensure!(
            fresh.values.iter().all(|value| value.is_finite()),
            "a parameter's starting value is not finite"
        );
        let points = self.points.keys().cloned().collect();
        Ok(Names { numbers: numbers.into_keys().collect(), points })
    }

    fn compile_notifies(&self, model: &ModelData, clips: &mut [ClipUse]) -> Result<Vec<Notify>> {
        let mut notifies = Vec::new();
        for source in &self.notifies {
            let (name, clip) = (&source.name, model.clip(&source.clip)?);
            let (duration, end) = (model.clips[clip].duration, source.until.unwrap_or(source.at));
            // A time read off an editor may be rounded up past the last key.
            ensure!(
                source.at >= 0.0
                    && end <= duration + 5e-3
                    && source.until.is_none_or(|until| until > source.at),
                "notify {name:?} must lie, forwards, within the {duration} s of clip {:?}",
                source.clip
            );
            let share =
                |seconds: f32| (f64::from(seconds) / f64::from(duration.max(1e-9))).min(1.0);
            let (at, until) = (share(source.at), source.until.map(share));
            notifies.push((clip, Notify { name: name.as_str().into(), at, until }));
        }
        notifies.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.at.total_cmp(&b.1.at)));
        for (index, used) in clips.iter_mut().enumerate() {
            used.notifies = notifies.partition_point(|n| n.0 < index)
                ..notifies.partition_point(|n| n.0 <= index);
        }
        Ok(notifies.into_iter().map(|(_, notify)| notify).collect())
    }

    fn compile_levels(
        &self,
        model: &ModelData,
        palette: &[Entry],
        all_scaled: bool,
    ) -> Result<Vec<Level>> {
        let scaled: Vec<_> = model.scaled.iter().map(|&scaled| scaled || all_scaled).collect();
        let level = |below: f32, every: u8, required: &[String]| {
            ensure!(
                below > 0.0 && (1..=16).contains(&every),
                "a level of detail needs `below` above 0, and `every` from 1 to 16"
            );
            let mut needed = vec![required.is_empty(); model.joints.len()];
            required
                .iter()
                .try_for_each(|name| model.joint(name).map(|joint| needed[joint] = true))?;
            Ok(Level { below, every, rig: Rig::new(model, needed, palette, &scaled) })
        };
        let mut levels = vec![level(f32::INFINITY, 1, &[])?];
        for detail in &self.details {
            levels.push(level(detail.below, detail.every, &detail.joints)?);
        }
        levels.sort_by(|a, b| b.below.total_cmp(&a.below));
        Ok(levels)
    }
}
