import json
import shutil

import numpy as np
import pytest
import trimesh
from support import random_pose

from posecnn_ros.errors import InputError
from posecnn_ros.objects import shapes
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.objects.mesh_file import read_mesh, write_mesh
from posecnn_ros.objects.model import BRICK, load_model, save_model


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


@pytest.mark.parametrize(("name", "scale"), [("a.ply", 1), ("a.STL", 1000), ("a.obj", 1000), ("a.glb", 1)])
def test_formats_and_units_give_the_same_brick(name, scale, tmp_path, rng):
    brick_shape().apply_transform(random_pose(rng)).apply_scale(scale).export(tmp_path / name)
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
@pytest.mark.parametrize("name", ["bad.ply", "bad.stl", "bad.obj", "bad.glb", "bad.txt"])
def test_a_damaged_mesh_is_named(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_mesh(tmp_path / name)


def test_a_size_that_fits_no_unit_is_refused(tmp_path):
    trimesh.creation.box((3, 2, 1)).export(tmp_path / "inches.stl")
    with pytest.raises(InputError, match="not between 5 mm and 2 m"):
        read_mesh(tmp_path / "inches.stl")


def test_a_model_without_meshes_takes_only_the_right_one(brick, tmp_path):
    save_model(tmp_path / "model", [brick], {}, {}, keep_meshes=False)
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
    (folder / "model.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="format is 2"):
        load_model(folder)
