# Your own grippers. Copy this file, edit it, and name it as `grippers_file`; it then replaces the built-in ones.
# Metres and newtons. Unless one is chosen, the first that fits the object is taken.
format: 1
grippers:
  my_prongs:
    kind: prongs  # or jaws, or suction
    max_object: 0.5  # diameter of the largest object that it is meant for
    contact_size: 0.024  # diameter of a prong or cup, or width of a jaw
    min_width: 0.040  # least and greatest distance between the contacts; leave both out for suction
    max_width: 0.160
    travel: 0.010  # how far each finger closes, or a cup's bellows give
    depth: 0.040  # how far the fingers reach past the object's near face; leave it out for suction
    reach: 0.065  # from the palm to the finger tips or the cup's lip
    palm: [0.180, 0.060, 0.050]  # the box behind the fingers: along the closing line, across it, along the approach
    force: 200  # with which a finger squeezes or the cup holds; only the simulation uses it
