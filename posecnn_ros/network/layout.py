"""What training and inference agree on about the network's input and outputs."""

STRIDE = 8  # input pixels per output cell
MULTIPLE = 32  # the input's sides are multiples of this

# Channels of the centre branch.
OFFSET = slice(0, 2)  # direction to the centre, times its distance in units of OFFSET_UNIT
LOG_SIZE = 2  # log of the object's diameter on the picture over SIZE_UNIT, which gives its distance
LOG_SPREAD = 3  # log of the offset's expected error, in units of SPREAD_UNIT
OFFSET_UNIT = 24.0  # pixels
SIZE_UNIT = 100.0  # pixels
SPREAD_UNIT = 0.1  # object diameters

# The surface network sees one instance at a time, in a square around its centre.
CLOSE_UP = 96  # pixels
CLOSE_UP_SPAN = 1.15  # object diameters that they cover
CLOSE_UP_STRIDE = 4  # pixels per cell of surface features; the mask has two cells to each
