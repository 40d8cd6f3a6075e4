"""Keep demos, replays and simulations away from a real cell on the same PC or network."""

import os
import sys

DOMAINS = {"demo": 81, "replay": 82, "sim": 83, "test": 84}


def private_ros(purpose: str) -> dict[str, str]:
    """Environment variables that give `purpose` a ROS domain of its own, on this machine alone."""
    domain = DOMAINS[purpose]
    if os.environ.get("ROS_DOMAIN_ID") == str(domain):  # the user's own, which may be the cell's
        domain += 10
    return {
        "ROS_DOMAIN_ID": str(domain),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "ROS_LOCALHOST_ONLY": "1" if os.environ.get("ROS_DISTRO") == "humble" else "",
    }


def on_this_machine_only(purpose: str) -> None:
    """For a node that may be started by hand: isolate it, unless it has a chosen domain on this machine alone."""
    chosen = os.environ.get("ROS_DOMAIN_ID", "") not in ("", "0")
    if not (chosen and os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"):
        os.environ.update(private_ros(purpose))
        print(f"running in ROS_DOMAIN_ID={os.environ['ROS_DOMAIN_ID']}, apart from any real cell", file=sys.stderr)
