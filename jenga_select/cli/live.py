"""The commands that need ROS: `jenga demo`, `jenga doctor` and `jenga report`."""

import argparse
import json
from collections.abc import Iterator
from contextlib import contextmanager

from posecnn_ros.errors import InputError


@contextmanager
def _needs_ros() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs ROS 2 and the package's messages ({error}); source your workspace, or run `make setup`"
        ) from error


def demo(args: argparse.Namespace) -> None:
    with _needs_ros():
        from jenga_select.nodes.demo import run_demo
    run_demo(args.out, args.record)


def doctor(args: argparse.Namespace) -> None:
    with _needs_ros():
        from jenga_select.nodes.cell_settings import CellSettings
        from jenga_select.nodes.doctor import FAIL, examine
    files = {name: str(getattr(args, name) or "") for name in ("model", "meshes", "cell", "calibration")}
    findings = examine(CellSettings(**files), args.seconds, args.namespace)
    if args.json:
        print(json.dumps([finding._asdict() for finding in findings]))
    else:
        print(*(f"{each.level:4}  {each.check:12}  {each.text}" for each in findings), sep="\n")
    if failed := dict.fromkeys(each.check for each in findings if each.level == FAIL):
        raise InputError(f"the cell is not ready: {', '.join(failed)}")


def report(args: argparse.Namespace) -> None:
    with _needs_ros():
        from jenga_select.nodes.reporting import watch
        from posecnn_ros.nodes.scene_messages import ModelSettings
    model = ModelSettings(model=str(args.model or ""), meshes=str(args.meshes or "")).load()
    watch(model, args.seconds, args.namespace, args.out)
