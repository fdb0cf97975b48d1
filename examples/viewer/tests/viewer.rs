//! The viewer's pictures, on every back end.

use std::io::Write;

use isogfx::testing::{assert_snapshot, on_each_backend};
use isogfx::{Device, Format, Texture, TextureDesc, TextureUsage};
use isogfx_viewer::{Orbit, Renderer, Scene};

/// Near enough for a square to fill the picture.
const FROM_THE_FRONT: Orbit = Orbit {
    yaw: 0.0,
    pitch: 0.0,
    distance: 1.2,
};

/// Draws more frames than there are slots, the last of them from `orbit`.
fn picture(
    device: &Device,
    scene: &Scene,
    orbit: Orbit,
    [width, height]: [u32; 2],
) -> isogfx::Result<Texture> {
    let usage = TextureUsage::RENDER_TARGET | TextureUsage::COPY_SRC;
    let target = device.create_texture(
        "picture",
        TextureDesc::d2(width, height, Format::Rgba8UnormSrgb, usage),
    )?;
    let mut renderer = Renderer::new(device, scene, target.format())?;
    for turned in (0..4u8).rev() {
        let mut frame = device.begin_frame()?;
        renderer.draw(
            &mut frame,
            &target,
            Orbit {
                yaw: orbit.yaw + f32::from(turned),
                ..orbit
            },
        )?;
        frame.end()?;
    }
    Ok(target)
}

#[test]
fn the_built_in_scene_matches_its_snapshot() {
    let scene = Scene::built_in();
    on_each_backend(|device| {
        assert_snapshot(
            &picture(device, &scene, Orbit::default(), [320, 180])?,
            "built_in",
        );
        Ok(())
    });
}

/// A `.glb` file with one strip that glows red, placed by these nodes.
fn glb_file(nodes: &str) -> tempfile::NamedTempFile {
    let json = format!(
        r#"{{"asset": {{"version": "2.0"}}, "scenes": [{{"nodes": [0]}}], "nodes": {nodes},
        "meshes": [{{"primitives": [{{"attributes": {{"POSITION": 0}}, "mode": 5, "material": 0}}]}}],
        "materials": [{{"emissiveFactor": [1, 0, 0], "pbrMetallicRoughness": {{"baseColorFactor": [0, 0, 0, 1]}}}}],
        "accessors": [{{"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 0]}}],
        "bufferViews": [{{"buffer": 0, "byteLength": 48}}], "buffers": [{{"byteLength": 48}}]}}"#
    );
    let corners = [
        [0_f32, 0.0, 0.0],
        [1.0, 0.0, 0.0],
        [0.0, 1.0, 0.0],
        [1.0, 1.0, 0.0],
    ];
    let glb = gltf::Glb {
        header: gltf::binary::Header {
            magic: *b"glTF",
            version: 2,
            length: 0,
        },
        json: json.into_bytes().into(),
        bin: Some(bytemuck::cast_slice(&corners).into()),
    };
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&glb.to_vec().unwrap()).unwrap();
    file
}

#[test]
fn a_mirrored_strip_from_a_file_still_faces_the_camera() {
    let file = glb_file(r#"[{"children": [1], "scale": [-1, 1, 1]}, {"mesh": 0}]"#);
    let scene = Scene::load(file.path()).unwrap();
    on_each_backend(|device| {
        for [red, green, blue, _] in
            picture(device, &scene, FROM_THE_FRONT, [8, 8])?.read::<[u8; 4]>()?
        {
            // The tone curve and sRGB take a glow of 1 to 222.
            assert!(
                red.abs_diff(222) <= 1 && green.max(blue) < 8,
                "{red} {green} {blue}"
            );
        }
        Ok(())
    });
}

/// The pixels of a square that glows with a texture of one red and one green texel.
fn glowing_square(text: &str, device: &Device) -> isogfx::Result<Vec<[u8; 4]>> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    let scene = Scene::load(file.path()).unwrap();
    picture(device, &scene, FROM_THE_FRONT, [8, 8])?.read()
}

#[test]
fn a_map_takes_the_coordinates_that_it_names() {
    on_each_backend(|device| {
        for [red, green, ..] in glowing_square(include_str!("second_coordinates.gltf"), device)? {
            assert!(green > 200 && red < 8, "{red} {green}");
        }
        Ok(())
    });
}

#[test]
fn each_minification_filter_gives_its_own_colours() {
    // The square repeats its two texels so often that the level of detail is about 0.3.
    on_each_backend(|device| {
        let mut pictures = Vec::new();
        for filter in [9728, 9729, 9984, 9985, 9986, 9987] {
            let text = include_str!("minified.gltf").replace("9728", &filter.to_string());
            pictures.push(glowing_square(&text, device)?);
        }
        let is_unmixed =
            |pixels: &Vec<[u8; 4]>| pixels.iter().all(|[red, green, ..]| red.min(green) < &8);
        let unmixed: Vec<_> = pictures.iter().map(is_unmixed).collect();
        assert_eq!(unmixed, [true, false, true, false, false, false]);
        assert_eq!(pictures[1], pictures[3], "both filter the first level");
        assert_ne!(pictures[3], pictures[5], "the second level joins in");
        assert_ne!(pictures[4], pictures[5]);
        Ok(())
    });
}

#[test]
fn a_cycle_of_nodes_is_refused() {
    let file = glb_file(r#"[{"children": [0], "mesh": 0}]"#);
    let error = Scene::load(file.path()).err().unwrap().to_string();
    assert!(
        error.ends_with("node 0 has more than one parent"),
        "{error}"
    );
}
