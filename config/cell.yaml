# Your cell. Copy this file and fill in every empty value: none of them has a default.
# Lengths are metres in the controller's base frame, which on an HC20DTP is 0.380 m above the mounting face.
# A pose is [x, y, z, qx, qy, qz, qw]; a corner, pitch or count is [x, y, z].

# The version of this file's format.
format: 1
# The pose of camera_link in tool0; roughly, if there is a calibration.
camera_pose:
# The pose of the tool point in tool0.
tool_pose:
# The gripper's name.
gripper:
# Kilograms on the flange when it holds nothing. 0.01 to 1000.
tool_mass:
# Kilograms of the heaviest object. 0.0001 to 1000.
object_mass:
# The controller's tool file for the empty gripper. 0 to 63.
tool_file_empty:
# The controller's tool file for the gripper with an object. 0 to 63.
tool_file_loaded:
# The output that grips when 1; OUT#1 is 10010. 10010 to 15127.
grip_output:
# The input that is 1 while an object is held; IN#1 is 10. 10 to 5127.
grip_input:
# z below which nothing may go. -5 to 5.
floor:
# The pick region's least corner; its z is the pallet's top.
region_min:
# The pick region's greatest corner.
region_max:
# The middle of the first placed object's underside.
place_origin:
# Radians from the base's x to the pattern's, which objects lie along. -6.3 to 6.3.
place_yaw:
# From place to place along x and y, and a layer's height.
place_pitch:
# Places along x and y, and layers.
place_counts:
# A file that `jenga calibrate` wrote; its camera_pose is then used.
calibration: ""
# A YAML file of grippers; empty takes the built-in ones.
grippers_file: ""
# The arm; empty takes the HC20DTP.
urdf: ""
# The controller's name for its base frame.
base_frame: "r1/base"
# The controller's name for tool0.
flange_frame: "r1/tool0"
# Kilograms that the arm may carry. 0.1 to 1000.
payload: 20.0
# Metres a second that the tool point and the flange never exceed. 0.01 to 2.
tool_speed: 0.25
# Points in one goal; more than 8 have failed on some controllers. 4 to 199.
max_points: 8
# Seconds that the gripper needs to close or to open. 0.05 to 10.
grip_time: 0.6
# Height above its place at which an object is let go. 0 to 0.01.
place_gap: 0.004
# Of the camera above the pallet, when it looks at the region. 0.2 to 2.5.
view_height: 1.2
# Of the camera above a target, when it looks closer. 0.2 to 1.5.
close_view: 0.42
# Walls, tables and whatever else the arm must not touch, each as {min: [x, y, z], max: [x, y, z]}.
boxes: []
