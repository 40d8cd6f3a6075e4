# What arm_node is doing.

std_msgs/Header header
# idle, working, waiting (for /arm/step) or fault.
string state
# The part of the pick cycle, while working or waiting.
string phase
# How the last job ended: empty, unpickable, full, picked, put_down, planned, toured, stopped, reset or fault.
string outcome
# The same for people, with the cause and remedy of a fault.
string message
# What the grip input said when it was last read.
bool holding
# Places of the pallet pattern that are taken.
uint32 placed
