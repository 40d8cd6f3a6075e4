std_msgs/Header header
RobotMode mode
TriState e_stopped
TriState drives_powered
TriState motion_possible
TriState in_motion
TriState in_error
int32[] error_codes
