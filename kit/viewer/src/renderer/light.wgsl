// What every shader shares: the view, the sun and its shadow, the sky and fog.

struct Globals {
    clip_from_world: mat4x4f,
    // Leaves out the camera's position, which keeps directions exact far from the origin.
    direction_from_clip: mat4x4f,
    shadow_from_world: mat4x4f,
    eye: vec3f,
    fog_distance: f32,
    to_sun: vec3f,
    // In metres, and 0 with no shadows.
    shadow_texel: f32,
    sun: vec4f,
    sky: vec4f,
    horizon: vec4f,
    ground: vec4f,
    pixels: vec2f,
    ground_reach: f32,
    line_pixels: f32,
}

@group(0) @binding(0) var<uniform> globals: Globals;
@group(0) @binding(1) var shadow_map: texture_depth_2d;
@group(0) @binding(2) var shadow_sampler: sampler_comparison;

// From 0 in shadow to 1 in the sun.
fn sunlight(position: vec3f, normal: vec3f) -> f32 {
    let lifted: vec3f = position + normal * globals.shadow_texel * 1.5;
    let at: vec3f = (globals.shadow_from_world * vec4f(lifted, 1.0)).xyz;
    let edge: f32 = max(abs(at.x), abs(at.y));
    if globals.shadow_texel == 0.0 || edge > 1.0 || at.z > 1.0 {
        return 1.0;
    }
    let uv: vec2f = at.xy * vec2f(0.5, -0.5) + 0.5;
    let near: f32 = 0.6 / f32(textureDimensions(shadow_map).x);
    let lit: f32 = textureSampleCompareLevel(shadow_map, shadow_sampler, uv + vec2f(near, near), at.z)
        + textureSampleCompareLevel(shadow_map, shadow_sampler, uv + vec2f(-near, near), at.z)
        + textureSampleCompareLevel(shadow_map, shadow_sampler, uv + vec2f(near, -near), at.z)
        + textureSampleCompareLevel(shadow_map, shadow_sampler, uv + vec2f(-near, -near), at.z);
    return mix(lit / 4.0, 1.0, smoothstep(0.85, 1.0, edge));
}

fn sky_towards(direction: vec3f) -> vec3f {
    let height: f32 = 1.0 - exp(-4.5 * max(direction.y, 0.0));
    let glow: f32 = pow(max(dot(direction, globals.to_sun), 0.0), 12.0);
    return mix(globals.horizon.rgb, globals.sky.rgb, height) + globals.sun.rgb * glow * 0.2;
}

fn lit(albedo: vec3f, position: vec3f, normal: vec3f, gloss: f32) -> vec3f {
    let to_eye: vec3f = normalize(globals.eye - position);
    let above: vec3f = mix(globals.sky.rgb, globals.horizon.rgb, 0.7) * 0.62;
    let below: vec3f = mix(globals.ground.rgb, globals.horizon.rgb, 0.35) * globals.sun.rgb * 0.5;
    // Some light comes from the viewer, so that the side away from the sun keeps its form.
    let fill: f32 = 0.8 + 0.35 * max(dot(normal, to_eye), 0.0);
    let ambient: vec3f = mix(below, above, normal.y * 0.5 + 0.5) * fill;
    let direct: f32 = max(dot(normal, globals.to_sun), 0.0) * sunlight(position, normal);
    let shine: f32 = pow(max(dot(normal, normalize(to_eye + globals.to_sun)), 0.0), 32.0) * gloss;
    return albedo * ambient + (albedo + shine) * globals.sun.rgb * direct;
}

// `least` is how much fog there is at any distance.
fn fogged(color: vec3f, position: vec3f, least: f32) -> vec3f {
    let away: vec3f = position - globals.eye;
    let fog: f32 = 1.0 - exp(-3.0 * pow(length(away) / globals.fog_distance, 1.5));
    return mix(color, sky_towards(normalize(away)), max(fog, least));
}

// Rolls off highlights and encodes as sRGB, because the target stores what it is given.
fn displayed(color: vec3f) -> vec3f {
    let over: vec3f = max(color - 0.75, vec3f(0.0));
    let kept: vec3f = clamp(color, vec3f(0.0), vec3f(0.75)) + over / (1.0 + 4.0 * over);
    return select(1.055 * pow(kept, vec3f(1.0 / 2.4)) - 0.055, kept * 12.92, kept < vec3f(0.0031308));
}
