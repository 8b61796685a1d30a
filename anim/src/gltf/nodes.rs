//! The tree of nodes, and nodes as joints, with their morph weights and skins.

use std::ops::Range;

use hecaton::Transform;
use hecaton::glam::{Affine3A, Mat3, Mat4, Quat, Vec3};

use super::buffers::Source;
use super::document::{Document, Node, item};
use crate::ModelBuilder;
use crate::data::{MAX_CURVES, MAX_JOINTS};
use crate::error::{Context, Error, Result, ensure};

/// Returns the curves that are each node's morph weights.
pub(super) fn import(source: &mut Source, model: &mut ModelBuilder) -> Result<Vec<Range<usize>>> {
    let document = source.document;
    let count = document.nodes.len();
    ensure!(
        count <= MAX_JOINTS,
        "it has {count} nodes, and the limit is {MAX_JOINTS}: split the model, or load it as a level"
    );
    let parents = parents(document)?;
    let mut morphs = Vec::new();
    for (index, node) in document.nodes.iter().enumerate() {
        let rest = rest(index, node, &mut model.ignored);
        model.add_joint(&node.name, parents[index], rest);
        let weights = add_morph_weights(document, index, model);
        morphs.push(weights.within(format_args!("node {index}"))?);
    }
    for (index, skin) in document.skins.iter().enumerate() {
        let part = format_args!("skin {index}");
        for &joint in &skin.joints {
            item("node", &parents, joint).within(part)?;
        }
        let matrices = match skin.inverse_bind_matrices {
            Some(accessor) => source.floats::<16>(accessor).within(part)?,
            None => vec![Mat4::IDENTITY.to_cols_array(); skin.joints.len()],
        };
        let (has, needs) = (matrices.len(), skin.joints.len());
        ensure!(has >= needs, "skin {index} has {has} inverse bind matrices for {needs} joints");
        let binds = matrices.iter().map(Mat4::from_cols_array).map(Affine3A::from_mat4);
        model.add_skin(skin.joints.iter().copied().zip(binds));
    }
    Ok(morphs)
}

/// The parent of each node.
fn parents(document: &Document) -> Result<Vec<Option<usize>>> {
    let mut parents = vec![None; document.nodes.len()];
    for (index, node) in document.nodes.iter().enumerate() {
        for &child in &node.children {
            item("node", &parents, child).within(format_args!("node {index}"))?;
            let old = parents[child].replace(index);
            ensure!(old.is_none_or(|old| old == index), "node {child} is the child of two nodes");
        }
    }
    Ok(parents)
}

/// The default scene's nodes, depth first, each with its parent's place in this list. With no scene,
/// it has every node.
pub(super) fn default_scene(document: &Document) -> Result<Vec<(usize, Option<usize>)>> {
    let parents = parents(document)?;
    let roots = (0..parents.len()).filter(|&index| parents[index].is_none());
    let (mut order, mut is_reached) = (Vec::new(), vec![false; parents.len()]);
    let mut is_shown = vec![document.scenes.is_empty(); parents.len()];
    if !document.scenes.is_empty() {
        for &root in &item("scene", &document.scenes, document.scene.unwrap_or(0))?.nodes {
            item("node", &parents, root).within("the scene")?;
            is_shown[root] = true;
        }
    }
    let mut open: Vec<_> = roots.rev().map(|root| (root, None)).collect();
    while let Some((index, parent)) = open.pop() {
        // A node may list one child twice.
        if std::mem::replace(&mut is_reached[index], true) {
            continue;
        }
        let place = (is_shown[index] || parent.is_some()).then_some(order.len());
        order.extend(place.map(|_| (index, parent)));
        open.extend(document.nodes[index].children.iter().rev().map(|&child| (child, place)));
    }
    // No root leads to a circle, or to what hangs from it. Enough steps up end on the circle itself.
    let Some(lost) = is_reached.iter().position(|&is_reached| !is_reached) else {
        return Ok(order);
    };
    let index = (0..parents.len()).fold(lost, |index, _| parents[index].unwrap_or(index));
    let name = &document.nodes[index].name;
    Err(Error::invalid(format!("node {name:?} (nodes[{index}]) is its own ancestor")))
}

fn add_morph_weights(
    document: &Document,
    index: usize,
    model: &mut ModelBuilder,
) -> Result<Range<usize>> {
    let node = &document.nodes[index];
    let Some(mesh) = node.mesh.map(|mesh| item("mesh", &document.meshes, mesh)).transpose()? else {
        return Ok(0..0);
    };
    let count = mesh.primitives.iter().map(|primitive| primitive.targets.len()).max().unwrap_or(0);
    ensure!(
        model.curves.len() + count <= MAX_CURVES,
        "the model has more than {MAX_CURVES} morph weights: split it"
    );
    let name = |target: usize| match mesh.extras["targetNames"][target].as_str() {
        Some(name) => name.chars().take(256).collect(),
        None => format!("node{index}.{target}"),
    };
    let names: Vec<_> = (0..count).map(name).collect();
    let weights = if node.weights.is_empty() { &mesh.weights } else { &node.weights };
    if weights.len() > count {
        model.ignored.push("morph weights that have no morph target".into());
    }
    let weights = weights.iter().copied().chain(std::iter::repeat(0.0));
    let first = model.add_morph_weights(index, names.iter().map(String::as_str).zip(weights));
    Ok(first..first + count)
}

/// A node's matrix, unless it is the identity, overrides its translation, rotation and scale.
pub(super) fn rest(index: usize, node: &Node, ignored: &mut Vec<String>) -> Transform {
    let Some(matrix) = node.matrix.as_deref().filter(|it| **it != Mat4::IDENTITY.to_cols_array())
    else {
        return Transform {
            translation: node.translation.map_or(Vec3::ZERO, Vec3::from),
            rotation: node.rotation.map_or(Quat::IDENTITY, Quat::from_array),
            scale: node.scale.map_or(Vec3::ONE, Vec3::from),
        };
    };
    if is_sheared(matrix) {
        ignored.push(format!("the shear in the matrix of node {index}, which glTF forbids"));
    }
    if node.translation.is_some() || node.rotation.is_some() || node.scale.is_some() {
        ignored.push(format!(
            "the translation, rotation and scale of node {index}, which has a matrix"
        ));
    }
    decompose(Mat4::from_cols_array(matrix))
}

fn is_sheared(matrix: &[f32; 16]) -> bool {
    let [x, y, z] = [0, 4, 8].map(|at| Vec3::from_slice(&matrix[at..]).normalize_or_zero());
    x.dot(y).abs().max(y.dot(z).abs()).max(z.dot(x).abs()) > 1e-3
}

/// Unlike the usual method, this keeps the other axes when one or two are scaled to nothing.
fn decompose(matrix: Mat4) -> Transform {
    let columns = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|column| column.truncate());
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| columns[b].length_squared().total_cmp(&columns[a].length_squared()));
    let [longest, middle, shortest] = order;
    let mut axes = [Vec3::X, Vec3::Y, Vec3::Z];
    axes[longest] = columns[longest].normalize_or(axes[longest]);
    axes[middle] = columns[middle]
        .reject_from_normalized(axes[longest])
        .normalize_or(axes[longest].any_orthonormal_vector());
    axes[shortest] = axes[(shortest + 1) % 3].cross(axes[(shortest + 2) % 3]);
    Transform {
        translation: matrix.w_axis.truncate(),
        rotation: Quat::from_mat3(&Mat3::from_cols(axes[0], axes[1], axes[2])),
        scale: Vec3::from([0, 1, 2].map(|axis| columns[axis].dot(axes[axis]))),
    }
}
