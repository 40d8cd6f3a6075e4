# Everything that posecnn_node found in one frame, so that nothing needs matching up.

# The colour image's stamp and frame.
std_msgs/Header header
# Identifies the model. A reader with another model must not use the detections.
string model_hash
vision_msgs/Detection3D[] detections
# mono16: the visible detection's index plus one, or 0.
sensor_msgs/Image instances
# 32FC1 in metres, 0 where there is no reading. It has no pixels if the frame had no depth.
sensor_msgs/Image depth
# Of both images. They are free of distortion.
sensor_msgs/CameraInfo camera_info
