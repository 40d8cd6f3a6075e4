"""What rviz2's stock displays show."""

import array
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from geometry_msgs.msg import Point, Vector3
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from posecnn_ros.frame import Frame, Scene
from posecnn_ros.nodes import conversions
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.simplify import simplified
from posecnn_ros.overlay import Colour

FACES = 250  # of a mesh's marker, which carries them itself: rviz2 may run on a machine that lacks the files
CLOUD_WIDTH = 160  # points


def marker(
    header: Header, group: str, number: int, kind: int, T: np.ndarray, ink: Colour, scale: Sequence[float]
) -> Marker:
    message = Marker(header=header, ns=group, id=number, type=kind, pose=conversions.to_pose(T))
    message.scale = conversions.to_xyz(Vector3, scale)
    opacity = 0.7 if kind == Marker.TRIANGLE_LIST else 1.0
    message.color = ColorRGBA(r=ink[0] / 255, g=ink[1] / 255, b=ink[2] / 255, a=opacity)
    message.lifetime.sec = 2  # a picture of the past must not stay on screen
    return message


def line_marker(header: Header, group: str, number: int, points: np.ndarray, ink: Colour) -> Marker:
    message = marker(header, group, number, Marker.LINE_STRIP, np.eye(4), ink, (0.008, 0, 0))
    message.points = [conversions.to_xyz(Point, point) for point in points]
    return message


def to_markers(header: Header, scene: Scene, styles: Sequence[tuple[Colour, str]]) -> MarkerArray:
    """Each object's mesh and caption, in place of whatever was shown before."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for number, (found, (ink, caption)) in enumerate(zip(scene.detections, styles, strict=True)):
        markers.append(marker(header, "objects", number, Marker.TRIANGLE_LIST, found.T_camera_object, ink, (1, 1, 1)))
        markers[-1].points = _corners(found.obj)
        T, height = found.T_camera_object @ found.obj.T_object_box, 0.12 * found.obj.diameter
        markers.append(marker(header, "captions", number, Marker.TEXT_VIEW_FACING, T, (255, 255, 255), (0, 0, height)))
        markers[-1].text = caption
    return MarkerArray(markers=markers)


@lru_cache(256)
def _corners(obj: KnownObject) -> list[Point]:
    mesh = simplified(obj.coarse, FACES)
    return [conversions.to_xyz(Point, corner) for corner in mesh.vertices[mesh.faces.ravel()]]


def to_cloud(header: Header, frame: Frame) -> PointCloud2:
    """The depth readings, thinned and coloured."""
    step = max(1, frame.camera.width // CLOUD_WIDTH)
    depth = np.zeros((1, 1)) if frame.depth is None else frame.depth
    v, u = step * np.array(np.nonzero(depth[::step, ::step]))
    points = np.zeros((len(u), 4), "<f4")
    points[:, :3] = frame.camera.unproject(np.column_stack([u, v]), depth[v, u])
    points.view(np.uint8)[:, 12:15] = frame.colour[v, u, ::-1]  # PCL packs 0x00RRGGBB into a float
    fields = [
        PointField(name=name, offset=4 * place, datatype=PointField.FLOAT32, count=1)
        for place, name in enumerate(("x", "y", "z", "rgb"))
    ]
    layout = {"height": 1, "width": len(u), "point_step": 16, "row_step": points.nbytes, "is_dense": True}
    return PointCloud2(header=header, fields=fields, data=array.array("B", points.tobytes()), **layout)
