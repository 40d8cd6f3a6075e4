# Metres and newtons. Unless one is chosen, grasps are proposed for the first gripper that fits an object.
format: 1
grippers:
  prongs:
    kind: prongs
    max_object: 0.5
    contact_size: 0.024
    min_width: 0.040
    max_width: 0.160
    travel: 0.010
    depth: 0.040
    reach: 0.065
    palm: [0.180, 0.060, 0.050]
    force: 200
  small_jaws:
    kind: jaws
    max_object: 0.16
    contact_size: 0.016
    min_width: 0.004
    max_width: 0.050
    travel: 0.004
    depth: 0.012
    reach: 0.060
    palm: [0.090, 0.040, 0.050]
    force: 40
  small_suction:
    kind: suction
    max_object: 0.16
    contact_size: 0.014
    travel: 0.006
    reach: 0.080
    palm: [0.040, 0.040, 0.040]
    force: 10
  large_jaws:
    kind: jaws
    max_object: 0.5
    contact_size: 0.036
    min_width: 0.020
    max_width: 0.130
    travel: 0.007
    depth: 0.040
    reach: 0.070
    palm: [0.180, 0.060, 0.050]
    force: 200
  large_suction:
    kind: suction
    max_object: 2.0
    contact_size: 0.060
    travel: 0.008
    reach: 0.080
    palm: [0.070, 0.070, 0.040]
    force: 170
