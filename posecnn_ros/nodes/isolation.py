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
    """For a node that is started by hand: isolate it, unless it already has one of the private domains."""
    domain = os.environ.get("ROS_DOMAIN_ID", "")
    private = domain in {str(number + spare) for number in DOMAINS.values() for spare in (0, 10)}
    os.environ.update(private_ros(purpose) | ({"ROS_DOMAIN_ID": domain} if private else {}))
    if not private:
        print(f"running in ROS_DOMAIN_ID={os.environ['ROS_DOMAIN_ID']}, apart from any real cell", file=sys.stderr)
