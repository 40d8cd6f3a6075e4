import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from support import random_pose

from posecnn_ros.errors import InputError
from posecnn_ros.geometry.transforms import move
from posecnn_ros.objects import shapes
from posecnn_ros.objects.families import find_kin
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.objects.mesh_file import name_of, read_mesh, write_mesh
from posecnn_ros.objects.model import BRICK, Catalogue, load_model, save_model
from posecnn_ros.objects.resting import resting_poses


def known(shape):
    return KnownObject.from_mesh(1, "part", Mesh(np.array(shape.vertices), np.array(shape.faces, np.int32)))


def brick_shape():
    return trimesh.Trimesh(shapes.brick().vertices, shapes.brick().faces)


def test_the_brick_is_a_closed_solid_with_two_holes(brick):
    shape = brick_shape()
    assert shape.is_volume
    assert shape.euler_number == -2
    assert shape.volume == pytest.approx(0.071 * (0.24 * 0.115 - 2 * np.pi * 0.018**2), rel=0.005)
    assert brick.mesh.volume == pytest.approx(shape.volume, rel=1e-4)


@pytest.mark.parametrize(
    ("shape", "count", "continuous"),
    [
        (trimesh.creation.box((0.2, 0.1, 0.05)), 4, False),
        (trimesh.creation.box((0.2, 0.1, 0.1)), 8, False),
        (trimesh.creation.box((0.1, 0.1, 0.1)), 24, False),
        (trimesh.creation.cylinder(0.1, 0.05, sections=3), 6, False),
        (trimesh.creation.cylinder(0.04, 0.15), 2, True),
        (trimesh.creation.cylinder(0.05, 0.0866), 2, True),
        (trimesh.creation.cone(0.05, 0.12), 1, True),
        (trimesh.PointCloud([(0, 0, 0), (0.2, 0, 0), (0.02, 0.1, 0), (0.05, 0.02, 0.06)]).convex_hull, 1, False),
    ],
)
def test_symmetries_are_found_however_the_mesh_lies(shape, count, continuous, rng):
    symmetry = known(shape.copy().apply_transform(random_pose(rng, 5))).symmetry
    assert (len(symmetry.rotations), symmetry.axis is not None) == (count, continuous)


@pytest.mark.parametrize("name", ["a.PLY", "a.stl", "a.OBJ", "a.glb"])
@pytest.mark.parametrize("scale", [1, 1000])
def test_formats_and_units_give_the_same_brick(name, scale, tmp_path, rng):
    brick_shape().apply_transform(random_pose(rng, 20)).apply_scale(scale).export(tmp_path / name)
    mesh, units = read_mesh(tmp_path / name)
    obj = KnownObject.from_mesh(1, "brick", mesh)
    assert units == ("m" if scale == 1 else "mm")
    assert np.allclose(obj.size, (0.24, 0.115, 0.071), atol=2e-4)
    assert len(obj.symmetry.rotations) == 4
    assert mesh.colours is None


def test_a_comment_in_a_windows_code_page_does_no_harm(tmp_path):
    text = "# Größe in mm, erzeugt für die Prüfung\n" + trimesh.creation.box((200, 100, 50)).export(file_type="obj")
    (tmp_path / "box.obj").write_text(text, "cp1252", newline="\r\n")
    assert read_mesh(tmp_path / "box.obj")[0].volume == pytest.approx(0.001)


def test_an_open_inside_out_mesh_becomes_a_solid(tmp_path):
    box = trimesh.creation.box((0.2, 0.1, 0.05))
    trimesh.Trimesh(box.vertices, box.faces[box.face_normals[:, 2] > -0.5, ::-1]).export(tmp_path / "open.ply")
    assert read_mesh(tmp_path / "open.ply")[0].volume == pytest.approx(0.001)


@pytest.mark.parametrize("content", [b"", b"ply\nformat ascii 1.0\nelement vertex 9\n", bytes(range(256))])
@pytest.mark.parametrize("name", ["bad.ply", "bad.stl", "bad.obj", "bad.glb", "bad.step", "bad.txt"])
def test_a_damaged_mesh_is_named(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_mesh(tmp_path / name)


def test_a_size_that_fits_no_unit_is_refused(tmp_path):
    trimesh.creation.box((3, 2, 1)).export(tmp_path / "inches.stl")
    with pytest.raises(InputError, match="not between 5 mm and 2 m; give its --units"):
        read_mesh(tmp_path / "inches.stl")
    assert read_mesh(tmp_path / "inches.stl", "in")[0].volume == pytest.approx(6 * 0.0254**3)


def test_a_model_without_meshes_takes_only_the_right_one(brick, tmp_path):
    save_model(tmp_path / "model", Catalogue([brick]), {}, {}, keep_meshes=False)
    with pytest.raises(InputError, match="holds no meshes"):
        load_model(tmp_path / "model")
    write_mesh(tmp_path / "brick.ply", brick.mesh)
    assert np.allclose(load_model(tmp_path / "model", tmp_path).objects[0].mesh.vertices, brick.mesh.vertices)
    write_mesh(tmp_path / "brick.ply", Mesh(brick.mesh.vertices + 0.02, brick.mesh.faces))
    with pytest.raises(InputError, match="not the mesh"):
        load_model(tmp_path / "model", tmp_path)


def test_a_damaged_or_newer_model_is_refused(tmp_path, model):
    folder = shutil.copytree(BRICK, tmp_path / "copy")
    assert load_model(folder).digest == model.digest
    (folder / "dense.onnx").write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"dense\.onnx.*damaged"):
        load_model(folder)
    (folder / "model.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(InputError, match="format is 3"):
        load_model(folder)


def test_a_step_file_brings_its_own_unit_and_frame(tmp_path):
    path = shutil.copy(Path(__file__).parent / "data/brick_in_inches.step", tmp_path / "BRICK.STP")
    obj = KnownObject.from_mesh(1, "brick", read_mesh(path, "mm")[0])
    assert np.allclose([obj.size, obj.centre], [(0.24, 0.115, 0.071), (1.5, -0.8, 0.3)], atol=1e-4)
    assert len(obj.symmetry.rotations) == 4


@pytest.mark.parametrize("text", ["box:210x100x50", "BOX: 0.21 X 0.1 x 0.05", "box:21*10*5 cm"])
def test_a_box_may_be_given_by_its_sizes(text):
    assert np.ptp(read_mesh(Path(text))[0].vertices, axis=0) == pytest.approx([0.21, 0.1, 0.05])


def test_a_cylinder_is_diameter_by_height_and_wrong_sizes_are_named():
    assert read_mesh(Path("cylinder:40x120"))[0].volume == pytest.approx(np.pi * 0.02**2 * 0.12, rel=0.005)
    assert name_of(Path("Cylinder:40.0 x 120mm")) == "cylinder_40x120"
    for text in ("box:210x100", "box:210x0x50", "box:a", "cylinder:4,5x12", "box:1xnanx1", "box:1xinfx1"):
        with pytest.raises(InputError, match="sizes"):
            read_mesh(Path(text))


def test_pieces_whose_faces_point_any_way_become_solids(tmp_path, rng):
    pieces = trimesh.util.concatenate(
        [brick_shape(), trimesh.creation.box((0.1, 0.1, 0.1)).apply_translation((0, 0, 0.2))]
    )
    faces = np.where(rng.random((len(pieces.faces), 1)) < 0.5, pieces.faces, pieces.faces[:, ::-1])
    trimesh.Trimesh(pieces.vertices, faces, process=False).export(tmp_path / "soup.stl")
    assert read_mesh(tmp_path / "soup.stl")[0].volume == pytest.approx(brick_shape().volume + 0.001)


def test_a_texture_on_twelve_triangles_keeps_its_stripe(tmp_path):
    box, stripes = trimesh.creation.box((0.2, 0.1, 0.05)), np.full((8, 90, 3), 200, np.uint8)
    stripes[:, 30:60] = (200, 0, 0)
    uv = box.vertices[:, :2] / (0.21, 0.11) + 0.5
    box.visual = trimesh.visual.TextureVisuals(uv, image=Image.fromarray(stripes))
    box.export(tmp_path / "box.glb")
    mesh = read_mesh(tmp_path / "box.glb")[0]
    assert ((mesh.colours[:, 1] < 50) == (np.abs(mesh.vertices[:, 0]) < 0.035)).mean() > 0.9


def test_a_box_rests_on_each_side_as_often_as_its_solid_angle_says(rng):
    obj = known(trimesh.creation.box((0.2, 0.1, 0.05)).apply_transform(random_pose(rng)))
    for (T, share), (a, b, height) in zip(
        resting_poses(obj), [(0.2, 0.1, 0.05), (0.2, 0.05, 0.1), (0.1, 0.05, 0.2)], strict=True
    ):
        heights = move(T, obj.mesh.vertices)[:, 2]
        assert (heights.min(), heights.max()) == pytest.approx((0, height), abs=1e-6)
        assert share == pytest.approx(2 * np.arctan(a * b / height / np.linalg.norm([a, b, height])) / np.pi, abs=1e-3)


def test_only_objects_of_one_shape_are_kin(brick, rng):
    def variant(obj_id, scale):
        return KnownObject.from_mesh(
            obj_id, f"v{obj_id}", Mesh(brick.mesh.vertices * scale, brick.mesh.faces).moved(random_pose(rng))
        )

    assert list(find_kin([brick, variant(2, (1, 1, 0.5)), variant(3, 0.6)])) == [3]
    with pytest.raises(InputError, match="too alike"):
        find_kin([brick, variant(2, 1.03)])


def test_a_finely_divided_cad_model_comes_down_to_size_and_keeps_its_shape(rng):
    obj = known(
        brick_shape().subdivide().subdivide().subdivide().subdivide().subdivide().apply_transform(random_pose(rng))
    )
    assert (len(obj.mesh.faces) <= 5000, len(obj.coarse.faces) <= 700, len(obj.symmetry.rotations)) == (True, True, 4)
    assert np.allclose(obj.size, (0.24, 0.115, 0.071), atol=5e-4)
    assert obj.coarse.volume == pytest.approx(brick_shape().volume, rel=0.02)
