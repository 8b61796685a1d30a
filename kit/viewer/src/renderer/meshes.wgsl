// Instances of meshes: morphed, skinned, placed and lit.

struct Material {
    color: vec4f,
    cutoff: f32,
    // Each of these is 0 or 1.
    blended: f32,
    masks_tint: f32,
}

struct Morphs {
    vertices: u32,
    targets: u32,
    // For each target and vertex, a position and then a normal.
    deltas: array<vec4f>,
}

// A matrix of three rows is read as three columns, so vectors multiply it from the left.
@group(1) @binding(0) var<storage> palettes: array<mat3x4f>;
@group(1) @binding(1) var<storage> morph_weights: array<f32>;
@group(2) @binding(0) var<uniform> material: Material;
@group(2) @binding(1) var base_color: texture_2d<f32>;
@group(2) @binding(2) var base_sampler: sampler;
@group(3) @binding(0) var<storage> morphs: Morphs;

struct Vertex {
    @builtin(vertex_index) index: u32,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) color: vec4f,
    @location(4) joints: vec4u,
    @location(5) weights: vec4f,
    @location(6) row_x: vec4f,
    @location(7) row_y: vec4f,
    @location(8) row_z: vec4f,
    @location(9) tint: vec4f,
    // The instance's first matrix and its first morph weight.
    @location(10) first: vec2u,
}

struct Fragment {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) @interpolate(perspective, centroid) color: vec4f,
}

// By the cofactors, which is right for uneven scale. The sign is settled for each fragment.
fn turned(normal: vec3f, rows: mat3x4f) -> vec3f {
    return normal * mat3x3f(
        cross(rows[1].xyz, rows[2].xyz),
        cross(rows[2].xyz, rows[0].xyz),
        cross(rows[0].xyz, rows[1].xyz),
    );
}

fn placed(vertex: Vertex, position: vec3f, normal: vec3f) -> Fragment {
    let rows: mat3x4f = mat3x4f(vertex.row_x, vertex.row_y, vertex.row_z);
    let world: vec3f = vec4f(position, 1.0) * rows;
    let dye: vec3f = mix(vec3f(1.0), vertex.tint.rgb, mix(1.0, vertex.color.a, material.masks_tint));
    let own: vec4f = vec4f(vertex.color.rgb * dye, max(vertex.color.a, material.masks_tint));
    let color: vec4f = own * material.color;
    // The tint's alpha counts for every material, and the rest only for those that are not opaque.
    let own_alpha: f32 = select(1.0, color.a, material.blended + material.cutoff > 0.0);
    return Fragment(
        globals.clip_from_world * vec4f(world, 1.0),
        world,
        turned(normal, rows),
        vertex.uv,
        vec4f(color.rgb, own_alpha * vertex.tint.a),
    );
}

@vertex
fn rigid(vertex: Vertex) -> Fragment {
    return placed(vertex, vertex.position, vertex.normal);
}

@vertex
fn deformed(vertex: Vertex) -> Fragment {
    var position: vec3f = vertex.position;
    var normal: vec3f = vertex.normal;
    for (var morph: u32 = 0u; morph < morphs.targets; morph++) {
        let weight: f32 = morph_weights[vertex.first.y + morph];
        if weight != 0.0 {
            let at: u32 = 2u * (morph * morphs.vertices + vertex.index);
            position += weight * morphs.deltas[at].xyz;
            normal += weight * morphs.deltas[at + 1u].xyz;
        }
    }
    let joints: vec4u = vertex.joints + vertex.first.x;
    var skin: mat3x4f = palettes[joints.x] * vertex.weights.x + palettes[joints.y] * vertex.weights.y;
    if vertex.weights.z + vertex.weights.w > 0.0 {
        skin += palettes[joints.z] * vertex.weights.z + palettes[joints.w] * vertex.weights.w;
    }
    return placed(vertex, vec4f(position, 1.0) * skin, turned(normal, skin));
}

fn shaded(fragment: Fragment, texel: vec4f) -> vec4f {
    let across: vec3f = normalize(cross(dpdy(fragment.position), dpdx(fragment.position)));
    let face: vec3f = across * sign(dot(across, globals.eye - fragment.position));
    let size: f32 = length(fragment.normal);
    let given: vec3f = select(face, fragment.normal / size, size > 0.0);
    let normal: vec3f = select(given, -given, dot(given, face) < 0.0);
    let color: vec3f = lit(fragment.color.rgb * texel.rgb, fragment.position, normal, 0.15);
    let alpha: f32 = fragment.color.a * mix(1.0, texel.a, material.blended);
    return vec4f(displayed(fogged(color, fragment.position, 0.0)), alpha);
}

@fragment
fn whole(fragment: Fragment) -> @location(0) vec4f {
    return shaded(fragment, textureSample(base_color, base_sampler, fragment.uv));
}

@fragment
fn masked(fragment: Fragment) -> @location(0) vec4f {
    let texel: vec4f = textureSample(base_color, base_sampler, fragment.uv);
    let color: vec4f = shaded(fragment, texel);
    if fragment.color.a * texel.a < material.cutoff {
        discard;
    }
    return color;
}

@fragment
fn masked_shadow(fragment: Fragment) {
    if fragment.color.a * textureSample(base_color, base_sampler, fragment.uv).a < material.cutoff {
        discard;
    }
}
