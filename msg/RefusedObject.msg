# An object that was found and is not offered.

# Index into the same frame's /posecnn/detections.
uint32 detection
string class_id
geometry_msgs/Pose object_pose
float64 visibility
# One word: see docs/selection.md.
string reason
