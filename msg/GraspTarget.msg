# An object that can be taken, and how.

# 1 is the best.
uint32 rank
# Index into the same frame's /posecnn/detections.
uint32 detection
string class_id
float64 score
geometry_msgs/Pose object_pose
# The tool point, midway between the contacts, with +z along the approach.
geometry_msgs/Pose grasp_pose
# Metres between the contacts; 0 for suction.
float64 grasp_width
# Visible share of the object's outline, 0 to 1.
float64 visibility
# Metres along `up`, from the camera to the object's centre.
float64 height
