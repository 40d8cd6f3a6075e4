"""Topics and frames. The camera's are realsense-ros's, so that its driver and bags can stand in for ours."""

COLOUR = "camera/camera/color/image_raw"
CAMERA_INFO = "camera/camera/color/camera_info"
DEPTH = "camera/camera/aligned_depth_to_color/image_raw"
DEPTH_INFO = "camera/camera/aligned_depth_to_color/camera_info"
IMU = "camera/camera/imu"
SCENE = "posecnn/scene"
DETECTIONS = "posecnn/detections"

CAMERA_LINK = "camera_link"
COLOUR_FRAME = "camera_color_optical_frame"
IMU_FRAME = "camera_imu_optical_frame"
