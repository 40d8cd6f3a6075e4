# What can be taken in one frame, best first, and why not the rest.

# The colour image's stamp, and the frame of all poses and points.
std_msgs/Header header
GraspTarget[] targets
RefusedObject[] refused
# Why the frame could not be judged, or empty if it could.
string problem
# Against gravity, of unit length. Zero if gravity is not known.
geometry_msgs/Vector3 up
# x, y and z of some two thousand depth readings, for an arm to keep clear of. Empty without depth.
float32[] obstacles
# The model and the gripper that the grasps are for.
string model_hash
string gripper
