//! Clipping, interpolation, lines and points.

use glam::{DMat3, DVec3};
use isogfx_api::*;

use super::*;

/// The sum of the colours that each pixel gets from `vertices`.
fn render(
    qualifier: &str,
    color: &str,
    primitive: PrimitiveState,
    vertices: &[Vertex],
    instances: u32,
) -> Vec<[f32; 4]> {
    render_at(SIZE, qualifier, color, primitive, vertices, instances)
}

/// The same, in a target of any size.
fn render_at(
    [width, height]: [usize; 2],
    qualifier: &str,
    color: &str,
    primitive: PrimitiveState,
    vertices: &[Vertex],
    instances: u32,
) -> Vec<[f32; 4]> {
    let device = &device(Level::best(), 2);
    let added = ColorTargetState {
        blend: Some(Blend::ADD),
        ..Format::Rgba32Float.into()
    };
    let desc = pipeline(
        device,
        qualifier,
        &format!("void main() {{ color = {color}; }}"),
    );
    let pipeline = device
        .create_render_pipeline("test", &desc.with_target(added).with_primitive(primitive))
        .unwrap();
    let usage = TextureUsage::RENDER_TARGET | TextureUsage::COPY_SRC;
    let desc = TextureDesc::d2(width as u32, height as u32, Format::Rgba32Float, usage);
    let target = device.create_texture("target", desc).unwrap();
    let mut encoder = device.encoder();
    let mut pass = encoder
        .render_pass("test", ColorTarget::clear(&target, [0.0; 4]))
        .unwrap();
    pass.set_pipeline(&pipeline).unwrap();
    pass.set_vertex_buffer(0, &vertex_buffer(device, vertices))
        .unwrap();
    pass.draw(0..vertices.len() as u32, 0..instances).unwrap();
    pass.end();
    encoder.submit().unwrap();
    target.read().unwrap()
}

fn topology(topology: Topology) -> PrimitiveState {
    PrimitiveState {
        topology,
        ..Default::default()
    }
}

/// The pixels that were drawn, row by row.
fn drawn(pixels: &[[f32; 4]]) -> Vec<([usize; 2], [f32; 4])> {
    let placed = pixels
        .iter()
        .enumerate()
        .map(|(at, &color)| ([at % SIZE[0], at / SIZE[0]], color));
    placed.filter(|(_, color)| *color != [0.0; 4]).collect()
}

#[test]
fn a_triangle_through_the_eye_plane_interpolates_as_if_it_were_whole() {
    let positions = [
        [-1.5, -0.9, 0.5, 2.0],
        [4.0, -2.0, 6.0, 5.0],
        [0.3, 1.5, -1.5, -0.5],
    ];
    let vertices = [0, 1, 2].map(|vertex| {
        [
            positions[vertex],
            [0, 1, 2, 3].map(|at| f32::from(at == vertex)),
        ]
    });
    let [zs, ws] =
        [2, 3].map(|axis| DVec3::from(positions.map(|position| f64::from(position[axis]))));
    let columns = positions.map(|[x, y, _, w]| [x, y, w].map(f64::from));
    let to_weights = DMat3::from_cols_array_2d(&columns).inverse();
    let check = |qualifier: &str, color: &str, expected: &dyn Fn(DVec3) -> DVec3| {
        let pixels = render(
            qualifier,
            &format!("vec4({color}, 1)"),
            PrimitiveState::default(),
            &vertices,
            1,
        );
        assert!(drawn(&pixels).len() > 2000);
        for (at, pixel) in pixels.iter().enumerate() {
            let [x, y, ..] = at_pixel(
                (at % SIZE[0]) as f32 + 0.5,
                (at / SIZE[0]) as f32 + 0.5,
                0.0,
            )
            .map(f64::from);
            // Each vertex's perspective weight, divided by w.
            let scaled = to_weights * DVec3::new(x, y, 1.0);
            let margin = scaled
                .min_element()
                .min(scaled.dot(zs))
                .min(1.0 - scaled.dot(zs));
            assert!(
                margin.abs() < 1e-3 || pixel[3] == f32::from(margin > 0.0),
                "pixel {at}"
            );
            let found = DVec3::new(pixel[0].into(), pixel[1].into(), pixel[2].into());
            assert!(
                pixel[3] == 0.0 || found.abs_diff_eq(expected(scaled), 2e-4),
                "{qualifier} {color}: {found}"
            );
        }
    };
    check("smooth", "value.xyz", &|scaled| {
        scaled / scaled.element_sum()
    });
    check("noperspective", "value.xyz", &|scaled| scaled * ws);
    check("flat", "value.xyz", &|_| DVec3::X);
    check("flat", "gl_FragCoord.zww", &|scaled| {
        DVec3::splat(scaled.element_sum()).with_x(scaled.dot(zs))
    });
}

#[test]
fn quads_blocks_and_pixels_interpolate_to_the_same_bits() {
    let interpolated = "value + gl_FragCoord + interpolateAtOffset(value, vec2(0.3))";
    let derived = "dFdxFine(value) + dFdy(value.x < 70.0 ? sqrt(value.wwww) : gl_FragCoord)";
    let whole_blocks = [136, 70];
    for (size, reach, count, color) in [
        (SIZE, 10, 6000, interpolated),
        (SIZE, 800, 30, interpolated),
        (whole_blocks, 800, 30, interpolated),
        (SIZE, 6, 20000, derived),
    ] {
        let mut random = Random(3);
        let mut triangle = |_| {
            let centre = SIZE.map(|size| size as i32 * 4 + random.within(size as i32 * 4));
            [(); 3].map(|()| {
                let [x, y] = centre.map(|at| (at + random.within(reach)) as f32 / 8.0);
                let [z, w] = [0.5, 2.0].map(|middle| middle + random.within(40) as f32 / 99.0);
                [at_pixel(x, y, z).map(|value| value * w), [x, y, z, w]]
            })
        };
        let vertices: Vec<_> = (0..count).flat_map(&mut triangle).collect();
        // A shader that knows of subgroups is only ever given quads.
        let [free, by_quads] = ["1u", "min(gl_SubgroupSize, 1u)"].map(|one| {
            // The costly part makes single pixels pay, though each must compute its neighbours.
            let costly = "tan(exp(sin(value))) + atan(cos(log(value))) + pow(value, asinh(value))";
            let color = format!("({color} + clamp({costly}, 0.0, 1.0)) * float({one})");
            render_at(
                size,
                "smooth",
                &color,
                PrimitiveState::default(),
                &vertices,
                1,
            )
        });
        assert!(drawn(&free).len() > 1000, "{reach}");
        // A helper far outside its triangle may make a NaN.
        let bits = bytemuck::cast_slice::<_, u32>;
        assert!(bits(&free) == bits(&by_quads), "{reach}");
    }
}

#[test]
fn a_fan_that_reaches_far_outside_covers_each_pixel_once() {
    for reach in [3.0, 1e3, 1e6, 1e12] {
        let rim = |spoke: usize| {
            let (sine, cosine) = (spoke as f32 % 37.0 / 37.0 * std::f32::consts::TAU).sin_cos();
            [reach * cosine, reach * sine, 0.5, 1.0]
        };
        let fan = (0..37).flat_map(|spoke| [at_pixel(70.5, 30.5, 0.5), rim(spoke), rim(spoke + 1)]);
        let vertices: Vec<_> = fan.map(|position| [position, [1.0; 4]]).collect();
        let pixels = render("smooth", "value", PrimitiveState::default(), &vertices, 1);
        assert!(pixels.iter().all(|&pixel| pixel == [1.0; 4]), "{reach}");
    }
}

#[test]
fn wild_vertices_are_safe_and_those_that_are_not_finite_draw_nothing() {
    let values = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        0.3,
        1e-42,
        1e-30,
        1e30,
        -1e30,
        f32::MAX,
        f32::MIN,
    ];
    let mut random = Random(7);
    let finite = [(); 600].map(|()| {
        [
            [(); 4].map(|()| random.pick(&values)),
            [random.pick(&values); 4],
        ]
    });
    let mut broken = finite;
    for [position, _] in &mut broken {
        position[random.pick(&[0, 1, 2, 3])] =
            random.pick(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY]);
    }
    for shape in [
        Topology::PointList,
        Topology::LineList,
        Topology::TriangleList,
    ] {
        for depth_clamp in [false, true] {
            let state = PrimitiveState {
                depth_clamp,
                ..topology(shape)
            };
            let pixels = render("smooth", "vec4(gl_FragCoord.z, 0, 0, 1)", state, &finite, 1);
            assert!(
                !drawn(&pixels).is_empty()
                    && pixels
                        .iter()
                        .all(|&[depths, .., count]| (0.0..=count).contains(&depths))
            );
            assert_eq!(drawn(&render("smooth", "vec4(1)", state, &broken, 1)), []);
        }
    }
}

#[test]
fn a_line_is_one_pixel_wide_and_interpolates_along_its_length() {
    let ends = [
        [at_pixel(62.0, 9.5, 0.0), [0.0; 4]],
        [at_pixel(66.0, 9.5, 1.0), [8.0; 4]],
    ];
    let pixels = render(
        "smooth",
        "vec4(value.x, gl_FragCoord.z, 0, 1)",
        topology(Topology::LineList),
        &ends,
        1,
    );
    let expected = [0, 1, 2, 3].map(|step| {
        (
            [62 + step, 9],
            [
                1.0 + 2.0 * step as f32,
                0.125 + 0.25 * step as f32,
                0.0,
                1.0,
            ],
        )
    });
    assert_eq!(drawn(&pixels), expected);
}

#[test]
fn a_point_has_its_size_and_its_own_coordinates() {
    let point = [[at_pixel(64.0, 64.0, 0.0), [5.0, 0.0, 0.0, 2.0]]];
    let pixels = render(
        "smooth",
        "vec4(gl_PointCoord, value.x, 1)",
        topology(Topology::PointList),
        &point,
        1,
    );
    let corner = |x: usize, y: usize| {
        (
            [63 + x, 63 + y],
            [0.25 + 0.5 * x as f32, 0.25 + 0.5 * y as f32, 5.0, 1.0],
        )
    };
    assert_eq!(
        drawn(&pixels),
        [corner(0, 0), corner(1, 0), corner(0, 1), corner(1, 1)]
    );
}

#[test]
fn edges_and_corners_keep_the_facing_and_the_flat_values_of_their_triangle() {
    let corners = [(10.5, 10.5, 3.0), (40.5, 10.5, 4.0), (10.5, 40.5, 5.0)];
    let clockwise = corners.map(|(x, y, value)| [at_pixel(x, y, 0.0), [value, 0.0, 0.0, 1.0]]);
    for (polygon_mode, on_an_edge) in [
        (PolygonMode::Line, [3.0, 0.0, 0.0, 1.0]),
        (PolygonMode::Point, [0.0; 4]),
    ] {
        let state = PrimitiveState {
            polygon_mode,
            ..Default::default()
        };
        let pixels = render(
            "flat",
            "vec4(value.x, gl_FrontFacing, 0, 1)",
            state,
            &clockwise,
            1,
        );
        assert_eq!(
            [pixels[25 * SIZE[0] + 25], pixels[20 * SIZE[0] + 20]],
            [on_an_edge, [0.0; 4]]
        );
        assert!(
            drawn(&pixels).len() >= 3
                && drawn(&pixels)
                    .iter()
                    .all(|(_, color)| color[0] == 3.0 * color[3])
        );
        assert_eq!(
            drawn(&render(
                "flat",
                "vec4(1)",
                PrimitiveState {
                    cull: Cull::Back,
                    ..state
                },
                &clockwise,
                1
            )),
            []
        );
    }
}

#[test]
fn a_draw_of_several_scenes_clears_once_and_loses_nothing() {
    const INSTANCES: u32 = 1_500_000;
    let point = [[at_pixel(3.5, 4.5, 0.0), [1.0; 4]]];
    let pixels = render(
        "flat",
        "value",
        topology(Topology::PointList),
        &point,
        INSTANCES,
    );
    assert_eq!(drawn(&pixels), [([3, 4], [INSTANCES as f32; 4])]);
}
