# The simulator's cell. Its numbers describe no real one.
format: 1
simulated: true
camera_pose: [0.0, -0.12, 0.04, 0.5, -0.5, 0.5, 0.5]
tool_pose: [0.0, 0.0, 0.26, 0.0, 0.0, 0.0, 1.0]
gripper: prongs
tool_mass: 3.0
object_mass: 3.3
tool_file_empty: 0
tool_file_loaded: 1
grip_output: 10010
grip_input: 10
floor: -0.38
region_min: [0.62, -0.52, -0.38]
region_max: [1.28, 0.52, 0.02]
place_origin: [-0.2, 0.78, -0.38]
place_yaw: 0.0
place_pitch: [0.26, 0.135, 0.071]
place_counts: [3, 3, 5]
