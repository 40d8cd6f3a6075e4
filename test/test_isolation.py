import os

import pytest

from posecnn_ros.nodes.isolation import on_this_machine_only, private_ros


def test_a_private_domain_is_never_the_users_own(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "83")
    assert private_ros("sim")["ROS_DOMAIN_ID"] == "93"


@pytest.mark.parametrize(
    ("domain", "reach", "expected"),
    [("", "LOCALHOST", "83"), ("0", "SUBNET", "83"), ("7", "SUBNET", "83"), ("7", "LOCALHOST", "7")],
)
def test_a_simulator_started_by_hand_leaves_a_domain_that_may_be_a_cells(domain, reach, expected, monkeypatch):
    monkeypatch.setattr(os, "environ", {"ROS_DOMAIN_ID": domain, "ROS_AUTOMATIC_DISCOVERY_RANGE": reach})
    on_this_machine_only("sim")
    assert (os.environ["ROS_DOMAIN_ID"], os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"]) == (expected, "LOCALHOST")
