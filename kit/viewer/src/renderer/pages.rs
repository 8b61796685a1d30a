//! Uploads a frame's instances and poses, over several sets of buffers if one cannot hold them.

use hecaton::render::{Batch, Instance, Matrix3x4, RenderFrame, View};
use wgpu::BufferUsages;

use super::pipelines::Pass;
use super::{Gpu, Store};

/// Instances, with the poses that they point to.
pub(super) struct Page {
    pub instances: wgpu::Buffer,
    pub poses: wgpu::BindGroup,
    palettes: wgpu::Buffer,
    weights: wgpu::Buffer,
}

/// A batch, or the part of one that is in a page. Its range counts the page's instances.
pub(super) struct Call {
    pub pass: Pass,
    pub page: usize,
    pub batch: Batch,
}

pub(super) struct Pages {
    pub pages: Vec<Page>,
    pub calls: Vec<Call>,
    layout: wgpu::BindGroupLayout,
}

/// The sun's view is drawn only into the shadow map, and without its transparent batches.
pub(super) fn batches<'a>(
    eye: &'a View,
    sun: Option<&'a View>,
) -> impl Iterator<Item = (Pass, &'a View, &'a Batch)> {
    let of =
        |pass, view: &'a View, list: &'a [Batch]| list.iter().map(move |batch| (pass, view, batch));
    (sun.into_iter().flat_map(move |sun| of(Pass::Shadow, sun, &sun.opaque)))
        .chain(of(Pass::Opaque, eye, &eye.opaque))
        .chain(of(Pass::Transparent, eye, &eye.transparent))
}

impl Pages {
    pub fn new(layout: &wgpu::BindGroupLayout) -> Self {
        Self { pages: Vec::new(), calls: Vec::new(), layout: layout.clone() }
    }

    /// Most frames fit in one page, and their lists are copied as they are.
    pub fn upload(
        &mut self,
        gpu: &Gpu,
        store: &Store,
        frame: &RenderFrame,
        eye: &View,
        sun: Option<&View>,
    ) {
        self.calls.clear();
        let instances = [&eye.instances[..], sun.map_or(&[], |sun| &sun.instances)];
        let count = instances[0].len() + instances[1].len();
        if !fits(gpu, count, frame.palettes.len(), frame.weights.len()) {
            return self.split(gpu, store, frame, batches(eye, sun));
        }
        self.pages.truncate(1);
        self.fill(gpu, 0, instances, &frame.palettes, &frame.weights);
        for (pass, _, batch) in batches(eye, sun) {
            let mut batch = batch.clone();
            let first = if pass == Pass::Shadow { eye.instances.len() as u32 } else { 0 };
            batch.instances = first + batch.instances.start..first + batch.instances.end;
            self.calls.push(Call { pass, page: 0, batch });
        }
    }

    /// Splits the instances over pages in the order of drawing, each with a copy of its pose.
    fn split<'a>(
        &mut self,
        gpu: &Gpu,
        store: &Store,
        frame: &RenderFrame,
        batches: impl Iterator<Item = (Pass, &'a View, &'a Batch)>,
    ) {
        let (mut page, mut instances, mut palettes, mut weights) =
            (0, Vec::new(), Vec::new(), Vec::new());
        for (pass, view, batch) in batches {
            let Some((mesh, _)) = store.get(batch) else { continue };
            let (joints, targets) =
                if batch.deformed { (mesh.joints, mesh.targets) } else { (0, 0) };
            let (mut part, mut first) = (batch.clone(), instances.len());
            for mut instance in batch.instances.clone().map(|at| view.instances[at as usize]) {
                if !fits(gpu, instances.len() + 1, palettes.len() + joints, weights.len() + targets)
                {
                    part.instances = first as u32..instances.len() as u32;
                    self.calls.push(Call { pass, page, batch: part.clone() });
                    self.fill(gpu, page, [&instances, &[]], &palettes, &weights);
                    (page, first) = (page + 1, 0);
                    instances.clear();
                    palettes.clear();
                    weights.clear();
                }
                instance.palette = append(&mut palettes, &frame.palettes, instance.palette, joints);
                instance.weights = append(&mut weights, &frame.weights, instance.weights, targets);
                instances.push(instance);
            }
            part.instances = first as u32..instances.len() as u32;
            self.calls.push(Call { pass, page, batch: part });
        }
        self.fill(gpu, page, [&instances, &[]], &palettes, &weights);
        self.calls.retain(|call| !call.batch.instances.is_empty());
    }

    fn fill(
        &mut self,
        gpu: &Gpu,
        index: usize,
        [first, second]: [&[Instance]; 2],
        palettes: &[Matrix3x4],
        weights: &[f32],
    ) {
        let bind = |palettes: &wgpu::Buffer, weights: &wgpu::Buffer| {
            gpu.bind(&self.layout, &[palettes.as_entire_binding(), weights.as_entire_binding()])
        };
        if index == self.pages.len() {
            let [palettes, weights] = [(); 2].map(|()| gpu.buffer(BufferUsages::STORAGE, 256));
            let instances = gpu.buffer(BufferUsages::VERTEX, 256);
            let poses = bind(&palettes, &weights);
            self.pages.push(Page { instances, poses, palettes, weights });
        }
        let page = &mut self.pages[index];
        gpu.grow(&mut page.instances, size_of_val(first) + size_of_val(second));
        if gpu.grow(&mut page.palettes, size_of_val(palettes))
            | gpu.grow(&mut page.weights, size_of_val(weights))
        {
            page.poses = bind(&page.palettes, &page.weights);
        }
        gpu.write(&page.instances, 0, first);
        gpu.write(&page.instances, size_of_val(first), second);
        gpu.write(&page.palettes, 0, palettes);
        gpu.write(&page.weights, 0, weights);
    }
}

fn fits(gpu: &Gpu, instances: usize, matrices: usize, weights: usize) -> bool {
    let bytes = (instances * size_of::<Instance>()).max(matrices * size_of::<Matrix3x4>());
    bytes.max(weights * size_of::<f32>()) as u64 <= gpu.max_bytes
}

/// Copies up to `count` items from `first` on, and returns where they now start.
fn append<T: Copy>(to: &mut Vec<T>, from: &[T], first: u32, count: usize) -> u32 {
    let start = to.len() as u32;
    to.extend(from.iter().skip(first as usize).take(count));
    start
}
