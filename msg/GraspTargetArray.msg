# What can be taken in one frame, best first, and why not the rest.

# The colour image's stamp, and the frame of all poses.
std_msgs/Header header
GraspTarget[] targets
RefusedObject[] refused
# Against gravity, of unit length. Zero if gravity is not known.
geometry_msgs/Vector3 up
# Whether depth confirmed the poses and the clearance.
bool with_depth
# Why the frame could not be judged, or empty if it could.
string problem
