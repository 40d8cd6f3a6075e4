"""Bags as other people's drivers and recorders write them."""

import json
import shutil
import sqlite3
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation
from support import brick_error

from jenga_select.cli.main import main as jenga
from posecnn_ros.cli.main import main as posecnn
from posecnn_ros.errors import InputError
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import rigid, turn
from posecnn_ros.sources.inputs import read_captures
from posecnn_ros.sources.pairing import Pairing
from posecnn_ros.sources.results import read_results, write_results

TYPES = get_typestore(Stores.ROS2_JAZZY)
T_COLOUR_IMU = rigid(turn((0.3, -1.2, 0.8)))
T_COLOUR_DEPTH = rigid(turn((0, 0.01, 0)), (0.015, 0, 0))
WIDE = Camera(427.0, 427.0, 422.0, 234.0, 848, 480)


def make(kind, *values):
    return TYPES.types[kind.replace("/", "/msg/")](*values)


def header(stamp, frame):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(round(stamp * 1e9), 10**9)), frame)


def image(stamp, frame, pixels, encoding, padding=0, big=False):
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">" if big else "<")).reshape(len(pixels), -1)
    rows = np.pad(rows.view(np.uint8), ((0, 0), (0, padding)))
    return make(
        "sensor_msgs/Image", header(stamp, frame), *pixels.shape[:2], encoding, big, rows.shape[1], rows.ravel()
    )


def packed(stamp, pixels, form, prefix=b""):
    data = prefix + cv2.imencode(".jpg" if "jpeg" in form else ".png", pixels)[1].tobytes()
    return make("sensor_msgs/CompressedImage", header(stamp, "optical"), form, np.frombuffer(data, np.uint8))


def info(stamp, frame, camera, d=(0,) * 5):
    lens = "plumb_bob", np.array(d, float), camera.matrix.ravel(), np.eye(3).ravel(), np.zeros(12), 0, 0
    roi = make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    return make("sensor_msgs/CameraInfo", header(stamp, frame), camera.height, camera.width, *lens, roi)


def imu(stamp, force):
    turning, force = (make("geometry_msgs/Vector3", *map(float, each)) for each in (np.zeros(3), force))
    none, nothing = make("geometry_msgs/Quaternion", 0, 0, 0, 0), np.zeros(9)
    return make("sensor_msgs/Imu", header(stamp, "imu"), none, nothing, turning, nothing, force, nothing)


def mounting():
    def one(child, T):
        q = make("geometry_msgs/Quaternion", *Rotation.from_matrix(T[:3, :3]).as_quat())
        transform = make("geometry_msgs/Transform", make("geometry_msgs/Vector3", *T[:3, 3]), q)
        return make("geometry_msgs/TransformStamped", header(0, "optical"), child, transform)

    return make("tf2_msgs/TFMessage", [one("imu", T_COLOUR_IMU), one("depth", T_COLOUR_DEPTH)])


def usual(capture, stamp):
    frame = capture.frame
    return {
        "/left/rgb/image": image(stamp, "optical", frame.colour, "rgb8"),
        "/left/rgb/camera_info": info(stamp, "optical", frame.camera),
        "/left/range/image": image(stamp, "optical", np.uint16(frame.depth * 1000 + 0.5), "16UC1"),
    }


def write_bag(path, capture, change=lambda topics, stamp: None, stamps=(100, 100.1, 100.2), storage="SQLITE3", tf=True):
    """The IMU is recorded after its pictures, and the mounting last of all."""
    messages = []
    for stamp in stamps:
        change(topics := usual(capture, stamp), stamp)
        force = T_COLOUR_IMU[:3, :3].T @ capture.imu[0].acceleration
        messages += [*topics.items(), *(("/left/imu/data", imu(stamp - back / 200, force)) for back in (3, 2, 1, 0))]
    with Writer(path, version=9, storage_plugin=StoragePlugin[storage]) as bag:
        connections = {}
        for number, (topic, message) in enumerate(messages + [("/tf_static", mounting())] * tf):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, kind, typestore=TYPES)
            bag.write(connections[topic], 10**9 + number, TYPES.serialize_cdr(message, kind))
    return path


def as_humble(path):
    """Schema 3 and metadata 5, with no message definitions."""
    with sqlite3.connect(next(path.glob("*.db3"))) as db:
        db.executescript(
            "DROP TABLE message_definitions; DELETE FROM metadata; UPDATE schema SET schema_version = 3;"
            "ALTER TABLE topics DROP COLUMN type_description_hash; UPDATE topics SET offered_qos_profiles = '';"
        )
    content = yaml.safe_load((path / "metadata.yaml").read_text())
    about = content["rosbag2_bagfile_information"]
    about["version"] = 5
    del about["custom_data"], about["ros_distro"]
    for topic in (each["topic_metadata"] for each in about["topics_with_message_count"]):
        topic["offered_qos_profiles"] = ""
        del topic["type_description_hash"]
    (path / "metadata.yaml").write_text(yaml.safe_dump(content))
    return path


@pytest.fixture(scope="module")
def bag(tmp_path_factory, capture):
    return write_bag(tmp_path_factory.mktemp("bag") / "bag", capture)


def test_every_kind_of_bag_gives_the_same_targets_every_time(bag, tmp_path, capture, shot):
    humble, mcap = (
        as_humble(write_bag(tmp_path / "humble", capture)),
        write_bag(tmp_path / "j", capture, storage="MCAP"),
    )
    results = []
    for source in (bag, humble, humble / "humble.db3", mcap, mcap / "j.mcap", mcap / "metadata.yaml"):
        assert jenga(["rank", str(source), "--out", str(tmp_path / "out.csv")]) == 0
        results.append([line.rpartition(",")[0] for line in (tmp_path / "out.csv").read_text().splitlines()])
    assert all(each == results[0] for each in results)
    rows = read_results(tmp_path / "out.csv")
    assert {(row.scene_id, row.im_id) for row in rows} == {(0, 0), (0, 1), (0, 2)}
    assert brick_error(rows[0].T_camera_object, shot.T_camera_object[-1]) < 0.005


def test_a_bag_whose_recorder_was_killed_in_mid_write_keeps_its_frames(bag, tmp_path, capture):
    (shutil.copytree(bag, tmp_path / "open") / "metadata.yaml").unlink()
    with sqlite3.connect(tmp_path / "open/bag.db3") as db:
        db.execute("PRAGMA cache_size = 1")  # so that the change reaches the file before it is committed
        db.execute("UPDATE messages SET data = zeroblob(length(data))")
        killed = shutil.copytree(tmp_path / "open", tmp_path / "killed")
    frames = [each.frame for each in read_captures(killed)]
    assert len(frames) == 3
    assert np.array_equal(frames[-1].colour, capture.frame.colour)
    shutil.copy(killed / "bag.db3", killed / "bag_1.db3")
    with pytest.raises(InputError, match="reindex"):
        read_captures(killed)


def variants(frame):
    rgb, metres, millimetres = frame.colour, frame.depth, np.uint16(frame.depth * 1000 + 0.5)
    inverse = np.uint16(np.divide(30000, metres, out=np.zeros_like(metres), where=metres > 0).round())
    gaps = np.where(metres > 0, metres, np.resize(np.float32([np.nan, np.inf, -np.inf]), metres.shape))
    return {
        "bgra padded": ("rgb", lambda t: image(t, "optical", np.dstack([rgb[..., ::-1], rgb[..., 0]]), "bgra8", 7)),
        "rgba": ("rgb", lambda t: image(t, "optical", np.dstack([rgb, rgb[..., 0]]), "rgba8")),
        "jpeg": ("rgb", lambda t: packed(t, rgb[..., ::-1], "rgb8; jpeg compressed bgr8")),
        "png": ("rgb", lambda t: packed(t, rgb[..., ::-1], "png")),
        "metres with NaN": ("range", lambda t: image(t, "optical", gaps, "32FC1", 4)),
        "big-endian": ("range", lambda t: image(t, "optical", millimetres, "16UC1", 3, big=True)),
        "half size": ("range", lambda t: image(t, "optical", millimetres[::2, ::2], "16UC1")),
        "stamped later": ("range", lambda t: image(t + 0.04, "optical", millimetres, "16UC1")),
        "stamped earlier": ("range", lambda t: image(t - 0.04, "optical", millimetres, "16UC1")),
        "packed": ("range", lambda t: packed(t, millimetres, "16UC1; compressedDepth png", bytes(12))),
        "packed inverse": (
            "range",
            lambda t: packed(t, inverse, "32FC1; compressedDepth png", np.float32([0, 30000, 0]).tobytes()),
        ),
    }


def test_every_form_of_image_gives_the_same_frame(tmp_path, capture):
    for name, (part, message) in variants(capture.frame).items():

        def change(topics, stamp, part=part, message=message):
            topics[f"/left/{part}/image"] = message(stamp)

        frames = [each.frame for each in read_captures(write_bag(tmp_path / name.replace(" ", "_"), capture, change))]
        assert len(frames) == 3, name
        assert np.abs(frames[0].colour.astype(int) - capture.frame.colour).mean() < (3 if name == "jpeg" else 1e-9), (
            name
        )
        assert (np.abs(frames[0].depth - capture.frame.depth) < 0.006).mean() > (0.9 if "half" in name else 0.999), name


def test_unaligned_depth_is_brought_into_the_colour_camera(tmp_path, capture):
    """The depth camera faces a wall at 1 m, and a post at 0.5 m."""
    seen = np.full((480, 848), 1000, np.uint16)
    seen[:, 500:510] = 500

    def change(topics, stamp):
        topics["/left/range/image"] = image(stamp, "depth", seen, "16UC1")
        topics["/left/range/camera_info"] = info(stamp, "depth", WIDE)

    frame = next(read_captures(write_bag(tmp_path / "bag", capture, change))).frame
    post = T_COLOUR_DEPTH @ ((504.5 - WIDE.cx) / WIDE.fx * 0.5, 0, 0.5, 1)
    columns = np.flatnonzero(np.abs(frame.depth[240] - post[2]) < 0.002)
    assert columns.mean() == pytest.approx(615 * post[0] / post[2] + 319.5, abs=1)
    with pytest.raises(InputError, match=r"frame 0: the depth is 848x480 in frame 'depth'.*static transform"):
        list(read_captures(write_bag(tmp_path / "loose", capture, change, tf=False)))


def test_a_bag_that_loops_and_has_two_cameras(tmp_path, capture):
    def change(topics, stamp):
        topics["/right/rgb/image"] = image(stamp, "other", capture.frame.colour[..., 0], "mono8")
        topics["/right/rgb/camera_info"] = info(stamp, "other", capture.frame.camera)
        topics["/posecnn/overlay"] = topics["/left/infra1/image"] = topics["/left/rgb/image"]

    path = write_bag(tmp_path / "bag", capture, change, stamps=(100, 103, 100, 103))
    with pytest.raises(InputError, match="choose among /left/rgb/image, /right/rgb/image with --camera"):
        list(read_captures(path))
    assert [(each.stamp, len(each.imu)) for each in read_captures(path, camera="left")] == [(100, 4), (103, 4)] * 2
    assert np.array_equal(
        next(read_captures(path, False, camera="right")).frame.colour[..., 2], capture.frame.colour[..., 0]
    )


def cut_short(message):
    return replace(message, data=message.data[: len(message.data) // 2])


@pytest.mark.parametrize(
    ("topic", "spoil", "cause"),
    [
        ("rgb/image", cut_short, "frame 0: 460800 bytes in rows of 1920 are not a 640x480"),
        ("rgb/image", lambda m: cut_short(packed(100, m.data.reshape(480, 640, 3), "jpeg")), "cut short"),
        ("rgb/camera_info", lambda m: replace(m, k=np.zeros(9)), "not the intrinsics"),
        ("rgb/camera_info", lambda m: replace(m, k=m.k * np.nan), "not the intrinsics"),
        ("rgb/camera_info", lambda m: replace(m, width=50_000, height=50_000), "outside the limit"),
        ("rgb/camera_info", lambda m: replace(m, d=np.ones(4), distortion_model="equidistant"), "cannot undo"),
        ("range/image", lambda m: replace(m, header=header(5, "optical")), "no depth image within"),
    ],
    ids=range(7),
)
def test_bad_messages_are_named_and_the_old_result_stays(topic, spoil, cause, tmp_path, capture, capsys):
    path = write_bag(tmp_path / "bag", capture, lambda t, _: t.update({f"/left/{topic}": spoil(t[f"/left/{topic}"])}))
    (tmp_path / "out.csv").write_text("kept")
    assert posecnn(["predict", str(path), "--out", str(tmp_path / "out.csv")]) == 1
    assert cause in capsys.readouterr().err
    assert (tmp_path / "out.csv").read_text() == "kept"


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_a_truncated_bag_is_named(storage, tmp_path, capture):
    path = write_bag(tmp_path / "cut", capture, storage=storage)
    file = next(path.glob("cut.*"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    for source in (path, file):
        with pytest.raises(InputError, match=r"cut.*cannot read the bag"):
            list(read_captures(source))


@pytest.mark.parametrize(
    ("part", "level", "cause"),
    [("rgb", 2, "is black"), ("rgb", 255, "is saturated"), ("range", 0, "depth image is empty")],
)
def test_a_blind_camera_gives_no_target_and_its_cause(part, level, cause, tmp_path, capture, capsys):
    def change(topics, stamp):
        topics[f"/left/{part}/image"] = replace(
            old := topics[f"/left/{part}/image"], data=np.full_like(old.data, level)
        )

    assert jenga(["rank", str(write_bag(tmp_path / "bag", capture, change)), "--out", str(tmp_path / "out.csv")]) == 0
    assert cause in capsys.readouterr().err
    assert not read_results(tmp_path / "out.csv")


def test_without_the_imus_transform_there_are_poses_but_no_targets(tmp_path, capture, capsys):
    arguments = [str(write_bag(tmp_path / "bag", capture, tf=False)), "--out", str(tmp_path / "out.csv")]
    assert (jenga(["rank", *arguments]), posecnn(["predict", *arguments])) == (1, 0)
    assert "no transform joins 'imu' and 'optical'" in capsys.readouterr().err


def test_replay_explains_each_difference(bag, tmp_path, capsys):
    expect = tmp_path / "expected.csv"
    jenga(["rank", str(bag), "--out", str(expect)])
    rows = read_results(expect)
    flipped = [row._replace(T_camera_object=row.T_camera_object @ np.diag([1, -1, -1, 1])) for row in rows]
    write_results(expect, flipped[::-1])
    assert jenga(["replay", str(bag), "--expect", str(expect)]) == 0
    assert jenga(["replay", str(bag), "--expect", str(expect), "--out", str(expect)]) == 1

    frames = [[row for row in rows if row.im_id == number] for number in range(3)]
    frames[0][0].T_camera_object[0, 3] += 0.008
    frames[0][1].T_camera_object[0, 3] += 1
    frames[1][0], frames[1][1] = frames[1][0]._replace(score=0.5), frames[1][1]._replace(score=1)
    write_results(expect, [*frames[0], *frames[1], *frames[2], rows[0]._replace(im_id=9)])
    capsys.readouterr()
    with pytest.raises(SystemExit, match="3"):
        jenga(["replay", str(bag), "--expect", str(expect), "--json"])
    said = json.loads(capsys.readouterr().out)["differences"]
    beginnings = "target 1 has moved by 8.0 mm", "target 2 is missing: no such object", "target 2 is new: brick at"
    assert all(text.startswith(beginning) for text, beginning in zip(said["frame 0"], beginnings, strict=True))
    assert said["frame 1"] == ["target 1 is now target 2", "target 2 is now target 1"]
    assert list(said) == ["frame 0", "frame 1", "frame 9"]


@pytest.mark.parametrize("depth_rate", [6, 15, 30])
def test_each_colour_image_gets_the_nearest_depth_whatever_the_order_of_arrival(depth_rate, rng):
    colours, depths = np.arange(90) / 30, np.arange(3 * depth_rate + 1) / depth_rate + rng.uniform(-0.015, 0.015)
    arrivals = sorted(
        [(t + rng.uniform(0, 0.03), t, kind) for kind, each in enumerate((colours, depths)) for t in each]
    )
    pairing, pairs = Pairing(), []
    for _, stamp, kind in arrivals:
        (pairing.colours, pairing.depths)[kind].append((stamp, stamp))
        pairs += pairing.pairs()
    assert [colour for colour, _ in pairs] == colours.tolist()
    assert all(abs(depth - colour) <= max(np.abs(depths - colour).min(), 0.02) for colour, depth in pairs)


def test_a_frame_has_its_own_camera_info_though_that_is_recorded_after_it(tmp_path, capture):
    def change(topics, stamp):
        del topics["/left/rgb/camera_info"]
        topics["/left/rgb/camera_info"] = info(stamp, "", capture.frame.camera._replace(fx=5.0 * stamp))

    captures = read_captures(write_bag(tmp_path / "bag", capture, change, stamps=(100, 101, 102)))
    assert [each.frame.camera.fx for each in captures] == [500, 505, 510]
