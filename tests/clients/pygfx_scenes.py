"""Draws five kinds of scientific picture with pygfx, which reaches Vulkan through wgpu-native.

Usage: pygfx_scenes.py OUT_FOLDER LATER_TURNS
"""

from collections.abc import Callable

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray
from rendercanvas.offscreen import RenderCanvas

from record import timed

Stage = tuple[gfx.Scene, gfx.Camera]
random = np.random.default_rng(1)


def framed(*objects: gfx.WorldObject, direction: tuple[float, float, float] = (-1, -0.8, -1)) -> Stage:
    scene = gfx.Scene()
    scene.add(gfx.Background.from_color("#203040"), *objects)
    camera = gfx.PerspectiveCamera(50)
    camera.show_object(objects[0], view_dir=direction, scale=0.8)
    return scene, camera


def lit_meshes() -> Stage:
    group = gfx.Group()
    knot = gfx.torus_knot_geometry(1, 0.3, 128, 24)
    for i in range(16):
        material = gfx.MeshStandardMaterial(color=random.random(3), roughness=0.3 + i / 30, metalness=0.2)
        mesh = gfx.Mesh(knot, material)
        mesh.local.position = (4 * (i % 4) - 6, 2, 4 * (i // 4) - 6)
        mesh.cast_shadow = True
        group.add(mesh)
    floor = gfx.Mesh(gfx.box_geometry(20, 0.2, 20), gfx.MeshPhongMaterial(color="#bbb"))
    floor.receive_shadow = True
    sun = gfx.DirectionalLight(intensity=3, cast_shadow=True)
    sun.local.position = (10, 20, 5)
    sun.shadow.camera.width = sun.shadow.camera.height = 32
    return framed(group, floor, sun, gfx.AmbientLight())


def points() -> Stage:
    positions = random.normal(size=(100_000, 3)).astype("f4")
    geometry = gfx.Geometry(positions=positions, colors=random.random((100_000, 4), "f4"))
    return framed(gfx.Points(geometry, gfx.PointsMaterial(size=5, color_mode="vertex")))


def lines() -> Stage:
    t = np.linspace(0, 200, 50_000, dtype="f4")
    positions = np.stack([np.sin(t) * t, np.cos(1.3 * t) * t, np.sin(0.7 * t) * 100], 1)
    return framed(gfx.Line(gfx.Geometry(positions=positions), gfx.LineMaterial(thickness=3, color="#fc6", aa=True)))


def volume() -> Stage:
    z, y, x = np.mgrid[-3:3:96j, -3:3:96j, -3:3:96j]
    field = (np.exp(-(x * x + y * y + z * z) / 4) * (1 + np.sin(4 * x) * np.cos(3 * y + z))).astype("f4")
    material = gfx.VolumeMipMaterial(clim=(0, 2), map=gfx.cm.viridis)
    return framed(gfx.Volume(gfx.Geometry(grid=gfx.Texture(field, dim=3)), material))


def text() -> Stage:
    words = "\n".join(" ".join(f"{random.integers(10**7):07d}" for _ in range(12)) for _ in range(40))
    scene = gfx.Scene()
    page = gfx.Text(text=words, font_size=15, screen_space=True, material=gfx.TextMaterial(aa=True))
    scene.add(gfx.Background.from_color("#000"), page)
    return scene, gfx.OrthographicCamera(4, 3)


def draw(build: Callable[[], Stage]) -> None:
    scene, camera = build()
    canvas = RenderCanvas(size=(1024, 768), pixel_ratio=1)
    renderer = gfx.WgpuRenderer(canvas, pixel_ratio=1)
    canvas.request_draw(lambda: renderer.render(scene, camera))

    def frame() -> NDArray[np.uint8]:
        pixels = canvas.draw()
        if pixels is None:
            raise SystemExit(f"pygfx could not draw {build.__name__}")
        return np.array(pixels)

    timed(f"pygfx_{build.__name__}", renderer.device.adapter.info["device"], frame)


if __name__ == "__main__":
    for build in (lit_meshes, points, lines, volume, text):
        draw(build)
