//! Writes small glTF files.

use serde_json::{Value, json};

pub struct Gltf {
    pub json: Value,
    pub binary: Vec<u8>,
}

impl Gltf {
    pub fn new(nodes: Value) -> Self {
        Self {
            json: json!({"asset": {"version": "2.0"}, "nodes": nodes, "accessors": [], "bufferViews": []}),
            binary: Vec::new(),
        }
    }

    pub fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    pub fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len()});
        self.binary.extend(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.json["buffers"] = json!([{"byteLength": self.binary.len()}]);
        self.push("bufferViews", view)
    }

    pub fn accessor<T: bytemuck::Pod>(
        &mut self,
        kind: &str,
        component_type: u32,
        elements: &[T],
    ) -> usize {
        let view = self.view(bytemuck::cast_slice(elements));
        self.push("accessors", json!({"bufferView": view, "type": kind, "componentType": component_type, "count": elements.len()}))
    }

    pub fn floats<const N: usize>(&mut self, elements: &[[f32; N]]) -> usize {
        self.accessor(&if N == 1 { "SCALAR".into() } else { format!("VEC{N}") }, 5126, elements)
    }

    pub fn animate(&mut self, node: usize, path: &str, times: &[[f32; 1]], output: usize) {
        let sampler = json!({"input": self.floats(times), "output": output});
        let channels = json!([{"sampler": 0, "target": {"node": node, "path": path}}, {"sampler": 0, "target": {"path": "pointer"}}]);
        self.json["animations"] =
            json!([{"name": "move", "samplers": [sampler], "channels": channels}]);
    }

    pub fn glb(&self) -> Vec<u8> {
        let mut text = self.json.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let words = [2, 28 + text.len() + self.binary.len(), text.len(), self.binary.len()]
            .map(|word| (word as u32).to_le_bytes());
        [
            &b"glTF"[..],
            &words[0],
            &words[1],
            &words[2],
            b"JSON",
            &text,
            &words[3],
            b"BIN\0",
            &self.binary,
        ]
        .concat()
    }

    /// A skinned, textured, morphing triangle. Its skin lists the joints backwards and has no inverse
    /// binds, both joints are called `bone`, and the clip moves the second from x = 1 to x = 3.
    pub fn triangle() -> Self {
        let nodes = json!([{"name": "bone", "children": [1]}, {"name": "bone", "translation": [1, 0, 0]}, {"mesh": 0, "skin": 0}]);
        let mut gltf = Self::new(nodes);
        let attributes = json!({
            "POSITION": gltf.floats(&[[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]),
            "TEXCOORD_0": gltf.floats(&[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]]),
            "JOINTS_0": gltf.accessor("VEC4", 5121, &[[0_u8, 1, 0, 0]; 3]),
            "WEIGHTS_0": gltf.floats(&[[0.75, 0.25, 0.0, 0.0]; 3]),
        });
        let primitive = json!({"attributes": attributes, "material": 0, "indices": gltf.accessor("SCALAR", 5123, &[0_u16, 1, 2]), "targets": [{"POSITION": 0}]});
        gltf.json["meshes"] = json!([{"primitives": [primitive], "weights": [0.5], "extras": {"targetNames": ["smile"]}}]);
        gltf.json["skins"] = json!([{"joints": [1, 0]}]);
        let texture = json!({"index": 0, "extensions": {"KHR_texture_transform": {"offset": [0.5, 0], "scale": [2, 2]}}});
        let surface = json!({"baseColorFactor": [1, 0, 0, 1], "baseColorTexture": texture});
        gltf.json["materials"] = json!([{"pbrMetallicRoughness": surface, "alphaMode": "MASK"}]);
        gltf.json["textures"] = json!([{"source": 0}]);
        gltf.json["images"] = json!([{"bufferView": gltf.view(b"a picture")}]);
        let output = gltf.floats(&[[1.0, 0.0, 0.0], [3.0, 0.0, 0.0]]);
        gltf.animate(1, "translation", &[[0.0], [1.0]], output);
        gltf
    }
}
