//! Turns a tree of nodes into a list of operations, with linked graphs written out in place.

use hecaton::glam::Vec2;

use super::compiled::{Branch, Mask};
use super::condition::Condition;
use super::node::Kind;
use super::parameters::Names;
use super::{GraphBuilder, Machine, Node, Op, Space, Spring, Transition};
use crate::Joint;
use crate::data::{CurveData, LANES, Lanes, ModelData};
use crate::error::{Context, Error, Result, ensure, find};
use crate::procedural::Chain;

const MAX_NODES: usize = 4096;
const MAX_DEPTH: usize = 48;
const MAX_STATES: usize = 256;
const MAX_TRANSITIONS: usize = 1024;
const MAX_CHAIN: usize = 32;
const MAX_COLLIDERS: usize = 16;

/// What `Input` stands for, with what `Input` stands for inside that.
struct Input<'a> {
    node: &'a Node,
    outer: Option<&'a Input<'a>>,
}

pub(super) struct NodeCompiler<'a> {
    source: &'a GraphBuilder,
    model: &'a ModelData,
    names: &'a Names,
    root_joint: Option<usize>,
    depth: usize,
    pub ops: Vec<Op>,
    pub state: Vec<f64>,
    pub slots: Vec<String>,
    pub particles: usize,
}

impl<'a> NodeCompiler<'a> {
    /// Compiles the root, inside the post-process graph if there is one.
    pub fn run(
        source: &'a GraphBuilder,
        model: &'a ModelData,
        names: &'a Names,
        root_joint: Option<usize>,
    ) -> Result<Self> {
        let (depth, ops, state, slots, particles) = Default::default();
        let mut compiler =
            Self { source, model, names, root_joint, depth, ops, state, slots, particles };
        match &source.post_process {
            Some(last) => compiler.node(last, Some(&Input { node: &source.root, outer: None })),
            None => compiler.node(&source.root, None),
        }?;
        let played = compiler.ops.iter().filter(|op| matches!(op, Op::Played)).count();
        ensure!(
            played <= 1,
            "the node Played is used {played} times, and its clips can only advance once"
        );
        Ok(compiler)
    }

    fn node(&mut self, node: &Node, input: Option<&Input>) -> Result<usize> {
        ensure!(
            self.depth < MAX_DEPTH,
            "the graph is more than {MAX_DEPTH} nodes deep: does a linked graph link itself?"
        );
        ensure!(self.ops.len() < MAX_NODES, "the graph has more than {MAX_NODES} nodes");
        self.depth += 1;
        let index = match &node.0 {
            Kind::Input => {
                let input = input.ok_or_else(|| Error::invalid("Input is only for the post-process graph, or a linked graph that is given one"))?;
                self.node(input.node, input.outer)?
            }
            Kind::Linked { graph, input: passed } => {
                let graphs = &self.source.graphs;
                find("linked graph", graph, graphs.keys().map(String::as_str))?;
                let passed = passed.as_ref().map(|node| Input { node, outer: input });
                self.node(&graphs[graph], passed.as_ref())?
            }
            kind => {
                let op = self.op(kind, input)?;
                self.ops.push(op);
                self.ops.len() - 1
            }
        };
        self.depth -= 1;
        Ok(index)
    }

    fn op(&mut self, kind: &Kind, input: Option<&Input>) -> Result<Op> {
        let (model, names) = (self.model, self.names);
        Ok(match kind {
            Kind::Played => Op::Played,
            Kind::Rest | Kind::Input | Kind::Linked { .. } => Op::Rest,
            &Kind::Clip { ref name, ref speed, looping } => {
                let phase = self.reserve(1);
                self.state[phase] = if looping { 0.0 } else { f64::NAN };
                Op::Clip { clip: model.clip(name)?, speed: names.operand(speed)?, looping, phase }
            }
            Kind::Line { by, clips, speed } => {
                let clips = clips.iter().map(|(at, clip)| (Vec2::new(*at, 0.0), clip));
                let space = Space::new(by, None, clips, speed, names, model)?;
                Op::Space { space, phase: self.reserve(1) }
            }
            Kind::Plane { by: (x, y), clips, speed } => {
                let clips = clips.iter().map(|(at, clip)| (*at, clip));
                let space = Space::new(x, Some(y), clips, speed, names, model)?;
                Op::Space { space, phase: self.reserve(1) }
            }
            Kind::Blend { from, to, weight } => Op::Blend {
                from: self.node(from, input)?,
                to: self.node(to, input)?,
                weight: names.operand(weight)?,
            },
            Kind::States { states, transitions } => {
                Op::States(self.machine(states, transitions, input)?)
            }
            Kind::Layer { base, over, mask, weight }
            | Kind::Additive { base, over, mask, weight, .. } => Op::Layer {
                base: self.node(base, input)?,
                over: self.node(over, input)?,
                mask: self.mask(mask)?,
                weight: names.operand(weight)?,
                reference: match kind {
                    Kind::Additive { reference, .. } => Some(self.first_pose(reference)?),
                    _ => None,
                },
            },
            Kind::Slot { base, name, mask } => {
                let slot =
                    self.slots.iter().position(|slot| slot == name).unwrap_or(self.slots.len());
                self.slots.extend((slot == self.slots.len()).then(|| name.clone()));
                Op::Slot { base: self.node(base, input)?, slot, mask: self.mask(mask)? }
            }
            Kind::Reach { base, tip, target, pole, weight } => {
                let limb: Vec<_> = self.self_and_ancestors(tip)?.take(3).collect();
                ensure!(limb.len() == 3, "joint {tip:?} needs two joints above it to reach with");
                Op::Reach {
                    limb: [limb[2], limb[1], limb[0]],
                    target: names.point(target)?,
                    pole: pole.as_ref().map(|pole| names.point(pole)).transpose()?,
                    base: self.node(base, input)?,
                    weight: names.operand(weight)?,
                }
            }
            &Kind::LookAt { ref base, ref joint, axis, ref target, max_angle, ref weight } => {
                ensure!(
                    axis.try_normalize().is_some() && max_angle >= 0.0,
                    "{joint:?} needs an axis to look along, and an angle of 0 or more"
                );
                let joint = Joint::named(model, joint)?;
                let (target, weight) = (names.point(target)?, names.operand(weight)?);
                Op::LookAt { base: self.node(base, input)?, joint, axis, target, max_angle, weight }
            }
            Kind::Spring { base, chain } => {
                Op::Spring { base: self.node(base, input)?, chain: self.chain(chain)? }
            }
            Kind::Custom { base, name } => {
                let nodes = &self.source.hooks.nodes;
                find("custom node", name, nodes.keys().map(String::as_str))?;
                let (node, len) = (nodes[name].clone(), nodes[name].state_len());
                ensure!(
                    len <= MAX_NODES,
                    "the custom node {name:?} has more than {MAX_NODES} numbers of state"
                );
                let first = self.reserve(len);
                Op::Custom { base: self.node(base, input)?, node, state: first..first + len }
            }
        })
    }

    fn reserve(&mut self, len: usize) -> usize {
        self.state.resize(self.state.len() + len, 0.0);
        self.state.len() - len
    }

    fn self_and_ancestors(&self, name: &str) -> Result<impl Iterator<Item = Joint> + use<'a>> {
        let model = self.model;
        Ok(model.self_and_ancestors(model.joint(name)?).map(move |joint| Joint::at(model, joint)))
    }

    fn machine(
        &mut self,
        states: &[(String, Node)],
        transitions: &[Transition],
        input: Option<&Input>,
    ) -> Result<Machine> {
        ensure!(
            (1..=MAX_STATES).contains(&states.len()) && transitions.len() <= MAX_TRANSITIONS,
            "a state machine has 1 to {MAX_STATES} states, and at most {MAX_TRANSITIONS} transitions"
        );
        let mut machine =
            Machine { state: self.reserve(Machine::WEIGHTS + states.len()), branches: Vec::new() };
        self.state[machine.state + Machine::REMAINING] = f64::INFINITY;
        self.state[machine.state + Machine::WEIGHTS] = 1.0;
        for (name, node) in states {
            let is_new = machine.branches.iter().all(|other| other.name != *name);
            ensure!(is_new, "two states are called {name:?}");
            let (first, first_op, node) =
                (self.state.len(), self.ops.len(), self.node(node, input)?);
            let plays_once = |op: &Op| matches!(op, Op::Clip { looping: false, .. });
            machine.branches.push(Branch {
                name: name.clone(),
                node,
                state: first..self.state.len(),
                plays_once: self.ops[first_op..].iter().any(plays_once),
                exits: Vec::new(),
            });
        }
        let state = |name: &str| find("state", name, states.iter().map(|(name, _)| name.as_str()));
        for Transition { from, to, when, fade } in transitions {
            ensure!((0.0..1e6).contains(fade), "the fade to {to:?} must be 0 seconds or more");
            let condition =
                Condition::parse(when, self.names).within(format_args!("in {when:?}"))?;
            let (from, to) = (from.as_deref().map(state).transpose()?, state(to)?);
            for (index, branch) in machine.branches.iter_mut().enumerate() {
                if from.map_or(index != to, |from| from == index) {
                    branch.exits.push((to, condition.clone(), *fade));
                }
            }
        }
        Ok(machine)
    }

    fn mask(&self, names: &[String]) -> Result<Mask> {
        let (model, layout) = (self.model, self.model.layout());
        let mut named = vec![None; model.joints.len()];
        for name in names {
            named[model.joint(name.strip_prefix('!').unwrap_or(name))?] =
                Some(!name.starts_with('!'));
        }
        let (outside, mut inside) = (!named.contains(&Some(true)), Vec::new());
        for (joint, named) in named.into_iter().enumerate() {
            let inherited = model.parent(joint).map_or(outside, |parent| inside[parent]);
            inside.push(named.unwrap_or(inherited));
        }
        let mut rows = vec![Lanes::default(); layout.blocks + layout.curve_rows];
        // A curve with no joint belongs to every layer.
        let has = |curve: &CurveData| curve.joint.is_none_or(|joint| inside[usize::from(joint)]);
        let curves = (layout.blocks * LANES..).zip(model.curves.iter().map(has));
        for (lane, inside) in inside.iter().copied().enumerate().chain(curves) {
            rows[lane / LANES].0[lane % LANES] = f32::from(inside);
        }
        Ok(Mask { rows, has_root: self.root_joint.is_some_and(|joint| inside[joint]) })
    }

    fn first_pose(&self, clip: &str) -> Result<Vec<Lanes>> {
        let (model, layout) = (self.model, self.model.layout());
        let (clip, mut pose) = (&model.clips[model.clip(clip)?], model.rest.clone());
        for target in model.targets() {
            layout.set(&mut pose, target, clip.key(layout, target, 0));
        }
        clip.exact.iter().for_each(|track| layout.set(&mut pose, track.target, track.sample(0.0)));
        Ok(pose)
    }

    fn chain(&mut self, spring: &Spring) -> Result<Chain> {
        let Spring { ref root, ref tip, stiffness, damping, gravity, ref colliders } = *spring;
        let top = Joint::named(self.model, root)?;
        let mut joints: Vec<_> = self.self_and_ancestors(tip)?.collect();
        joints.truncate(joints.iter().position(|&joint| joint == top).map_or(0, |at| at + 1));
        joints.reverse();
        ensure!(
            (2..=MAX_CHAIN).contains(&joints.len()),
            "a spring's tip {tip:?} must be 1 to {} joints below its root {root:?}",
            MAX_CHAIN - 1
        );
        ensure!(colliders.len() <= MAX_COLLIDERS, "a spring has at most {MAX_COLLIDERS} colliders");
        let mut sizes = colliders.iter().map(|collider| collider.2).chain([stiffness, damping]);
        ensure!(
            sizes.all(|size| (0.0..1e9).contains(&size))
                && gravity.is_finite()
                && colliders.iter().all(|collider| collider.1.is_finite()),
            "the spring from {root:?} needs finite numbers, and no negative stiffness, damping or radius"
        );
        let collider = |(joint, center, radius): &(String, _, _)| {
            Ok((Joint::named(self.model, joint)?, *center, *radius))
        };
        let (colliders, first_particle) =
            (colliders.iter().map(collider).collect::<Result<_>>()?, self.particles);
        self.particles += joints.len();
        Ok(Chain { joints, first_particle, stiffness, damping, gravity, colliders })
    }
}
