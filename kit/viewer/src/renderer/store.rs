//! The device's copies of a frame's assets, made when first drawn and dropped with the originals.

use std::sync::{Arc, Weak};

use ahash::HashMap;
use hecaton::render::{Assets, Batch, Image, MaterialId, MeshId};

use super::materials::{self, DeviceMaterial};
use super::meshes::DeviceMesh;
use super::{Gpu, Pipelines};
use crate::Picture;

pub(super) struct Store {
    /// `None` for a mesh that cannot be drawn.
    meshes: HashMap<MeshId, Option<DeviceMesh>>,
    materials: HashMap<MaterialId, DeviceMaterial>,
    /// By the address of the file's bytes, which the weak pointer keeps from being used again.
    textures: HashMap<usize, (Weak<[u8]>, wgpu::TextureView)>,
    white: wgpu::TextureView,
    sampler: wgpu::Sampler,
    /// What could not be drawn, and why, until it is taken.
    pub faults: Vec<String>,
}

impl Store {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            meshes: HashMap::default(),
            materials: HashMap::default(),
            textures: HashMap::default(),
            white: materials::texture(gpu, Picture::new([1, 1], vec![[255; 4]])),
            sampler: materials::sampler(gpu),
            faults: Vec::new(),
        }
    }

    pub fn update<'a>(
        &mut self,
        gpu: &Gpu,
        pipelines: &Pipelines,
        assets: &Assets,
        batches: impl Iterator<Item = &'a Batch>,
    ) {
        self.meshes.retain(|&id, _| assets.mesh(id).is_some());
        self.materials.retain(|&id, _| assets.material(id).is_some());
        self.textures.retain(|_, (file, _)| file.strong_count() > 0);
        for batch in batches {
            let (Some(mesh), Some(material)) =
                (assets.mesh(batch.mesh), assets.material(batch.material))
            else {
                continue;
            };
            self.meshes.entry(batch.mesh).or_insert_with(|| {
                let made = DeviceMesh::new(gpu, &pipelines.morphs, mesh);
                let mesh = made.map_err(|fault| self.faults.push(fault)).ok();
                mesh.filter(|mesh| mesh.index_count > 0)
            });
            if !self.materials.contains_key(&batch.material) {
                let texture = material.texture.as_ref().map(|image| self.texture(gpu, image));
                let texture = (texture.as_ref().unwrap_or(&self.white), &self.sampler);
                let made = DeviceMaterial::new(gpu, &pipelines.material, material, texture);
                self.materials.insert(batch.material, made);
            }
        }
    }

    fn texture(&mut self, gpu: &Gpu, Image { encoded, .. }: &Image) -> wgpu::TextureView {
        let upload = || match Picture::decode(encoded) {
            Ok(picture) => (Arc::downgrade(encoded), materials::texture(gpu, picture)),
            Err(fault) => {
                self.faults.push(format!("A texture is left out: {fault}."));
                (Arc::downgrade(encoded), self.white.clone())
            }
        };
        self.textures.entry(encoded.as_ptr().addr()).or_insert_with(upload).1.clone()
    }

    pub fn get(&self, batch: &Batch) -> Option<(&DeviceMesh, &DeviceMaterial)> {
        self.meshes.get(&batch.mesh)?.as_ref().zip(self.materials.get(&batch.material))
    }
}
