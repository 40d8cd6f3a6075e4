"""MotoROS2's result codes, each with its remedy."""

WRONG_START = -100204

_DETAILS = {
    100: "the controller is not ready; see the pendant",
    101: "an alarm is active; remove its cause, then reset",
    102: "the controller has an error; remove its cause, then reset",
    103: "the e-stop is pressed; release it, then reset",
    104: "the pendant is in teach mode; turn its key to REMOTE, then reset",
    105: "the pendant is not in REMOTE; turn its key, then reset",
    106: "the servos are off; reset and start again",
    107: "HOLD is on; release it, then reset",
    108: "the job INIT_ROS is not running; reset and start again",
    109: "the job INIT_ROS is not at its WAIT; check that it is Yaskawa's own, unchanged",
    111: "a contact stop is active; free the arm, resume it at the robot, then reset",
    112: "the controller refused a motion and latched that; reset",
    113: "another job is running; stop it on the pendant",
    114: "the point queue mode is active; stop the program that uses it and call stop_traj_mode",
    115: "the cycle is not AUTO; set it on the pendant",
    116: "a major alarm is active; it needs the pendant, and perhaps a reboot",
    117: "energy saving has turned the servos off; start again",
    118: "the servos did not come on in time; check the safety circuit",
    200: "the controller refused the goal and gave no cause; see its debug log",
    201: "the goal has fewer than two points",
    202: "the goal has too many points; lower max_points",
    203: "the controller is still busy with an earlier goal; check that nothing else commands it",
    204: "wrong start point: the arm is not where the controller commands it to be; "
    "if this recurs, check that the Absolute Accuracy Compensation option is off",
    205: "the first point is too fast",
    206: "a joint name is unknown to the controller",
    207: "the goal does not name every axis; only a single six-axis group is supported",
    208: "a point's time is negative or zero",
    209: "the controller is not in trajectory mode; reset and start again",
    210: "the points' times run backwards",
    211: "a point lacks a position",
    212: "a point lacks a velocity",
    213: "the last point is not at rest",
    214: "the last point still accelerates",
    215: "a joint is named twice",
    300: "the goal was cancelled",
    301: "the arm stopped short of its goal; check for HOLD, an e-stop or a speed limit",
    302: "the move finished late or early; if a safety speed limit is active, lower tool_speed",
    303: "an alarm, an error or a contact stop ended the move; remove the cause, then reset",
    304: "the controller could not read the goal's tolerances; it needs MotoROS2 0.2",
    400: "the controller cannot change tool files in its present state",
    401: "there is no such control group",
    402: "there is no such tool file; check tool_file_empty and tool_file_loaded",
    1001: "that address cannot be read; check grip_input",
    1002: "that address cannot be written; check grip_output",
    1003: "that value cannot be written",
    1004: "the controller failed to read the signal",
    1005: "the controller failed to write the signal",
}


def explain(code: int) -> str:
    """A service's result code, or a goal's composite error_code: ros_code * 100000 - detail."""
    detail = -code % 100000 if code < 0 else code
    return f"{_DETAILS.get(detail, 'the controller gave a code that is not known here')} (code {code})"
