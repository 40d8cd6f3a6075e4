# Metres. Grasps are proposed for the first gripper that fits an object.
prongs:
  kind: prongs
  contact_size: 0.024
  min_width: 0.040
  max_width: 0.160
  travel: 0.010
  depth: 0.040
  reach: 0.065
  palm: [0.180, 0.060, 0.050]
  force: 200
jaws:
  kind: jaws
  contact_size: 0.016
  min_width: 0.004
  max_width: 0.050
  travel: 0.004
  depth: 0.012
  reach: 0.060
  palm: [0.090, 0.040, 0.050]
  force: 40
suction:
  kind: suction
  contact_size: 0.014
  travel: 0.004
  reach: 0.080
  palm: [0.040, 0.040, 0.040]
  force: 10
