// What is drawn without a mesh: the sky, the ground and debug lines.

struct Point {
    @builtin(position) clip: vec4f,
    @location(0) value: vec4f,
}

// The corners of a triangle strip, from -1 to 1.
fn corner(index: u32) -> vec2f {
    return vec2f(f32(index >> 1u), f32(index & 1u)) * 2.0 - 1.0;
}

@vertex
fn sky_corner(@builtin(vertex_index) index: u32) -> Point {
    let clip: vec4f = vec4f(corner(index), 1.0, 1.0);
    return Point(clip, globals.direction_from_clip * clip);
}

@fragment
fn sky(point: Point) -> @location(0) vec4f {
    let direction: vec3f = normalize(point.value.xyz);
    let disc: f32 = smoothstep(0.9992, 0.9996, dot(direction, globals.to_sun));
    // Noise of one step hides the bands of the gradient.
    let noise: f32 = fract(dot(point.clip.xy, vec2f(0.7548777, 0.5698403))) - 0.5;
    return vec4f(displayed(sky_towards(direction) + globals.sun.rgb * disc * 4.0) + noise / 255.0, 1.0);
}

@vertex
fn ground_corner(@builtin(vertex_index) index: u32) -> Point {
    let at: vec2f = globals.eye.xz + corner(index) * globals.ground_reach;
    let world: vec4f = vec4f(at.x, 0.0, at.y, 1.0);
    return Point(globals.clip_from_world * world, world);
}

// How much of a pixel is covered by lines of `width` at each whole number.
fn grid(at: vec2f, width: f32) -> f32 {
    let pixel: vec2f = max(fwidth(at), vec2f(1e-6));
    let drawn: vec2f = max(vec2f(width), pixel);
    let off: vec2f = abs(fract(at + 0.5) - 0.5);
    let sharp: vec2f = saturate((drawn / 2.0 - off) / pixel + 0.5) * width / drawn;
    let cover: vec2f = mix(sharp, vec2f(width), saturate(pixel * 3.0 - 0.5));
    return max(cover.x, cover.y);
}

@fragment
fn ground(point: Point) -> @location(0) vec4f {
    let at: vec3f = point.value.xyz;
    let lines: f32 = max(0.35 * grid(at.xz, 0.025), 0.7 * grid(at.xz / 10.0, 0.007));
    let color: vec3f = lit(globals.ground.rgb * (1.0 + lines), at, vec3f(0.0, 1.0, 0.0), 0.0);
    let rim: f32 = smoothstep(0.6, 1.0, distance(at.xz, globals.eye.xz) / globals.ground_reach);
    return vec4f(displayed(fogged(color, at, rim)), 1.0);
}

@vertex
fn line_corner(
    @builtin(vertex_index) index: u32,
    @location(0) start: vec3f,
    @location(1) end: vec3f,
    @location(2) color: vec4f,
) -> Point {
    let a: vec4f = globals.clip_from_world * vec4f(start, 1.0);
    let b: vec4f = globals.clip_from_world * vec4f(end, 1.0);
    if max(a.z, b.z) <= 0.0 {
        return Point(vec4f(0.0, 0.0, -1.0, 1.0), color);
    }
    // An end behind the near plane is brought up to it, or its place on screen would be mirrored.
    let cut: vec4f = mix(a, b, a.z / (a.z - b.z));
    let first: vec4f = select(a, cut, a.z < 0.0);
    let last: vec4f = select(b, cut, b.z < 0.0);
    let along: vec2f = normalize((last.xy / last.w - first.xy / first.w) * globals.pixels + 1e-6);
    let side: vec2f = corner(index);
    let clip: vec4f = select(first, last, side.x > 0.0);
    let offset: vec2f = vec2f(along.y, -along.x) * side.y * globals.line_pixels / globals.pixels;
    return Point(vec4f(clip.xy + offset * clip.w, max(clip.z, 0.0), clip.w), color);
}

@fragment
fn line_in_view(point: Point) -> @location(0) vec4f {
    return vec4f(displayed(point.value.rgb), point.value.a);
}

@fragment
fn line_behind(point: Point) -> @location(0) vec4f {
    return vec4f(displayed(point.value.rgb), point.value.a * 0.55);
}
