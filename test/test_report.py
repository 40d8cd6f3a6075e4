"""The HTML report of a run."""

import shutil
from html.parser import HTMLParser

import numpy as np
from test_bags import write_bag

from jenga_select.cli.main import main as jenga
from posecnn_ros.report import MOST_PICTURES, Report


class Tags(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.seen, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.seen.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_a_report_holds_its_pictures_and_keeps_names_as_text(tmp_path, capture):
    bag = write_bag(tmp_path / "bag", capture)
    named = shutil.copytree(bag, tmp_path / "<script>")
    assert jenga(["rank", str(named), "--out", str(tmp_path / "out.csv"), "--report", str(tmp_path / "r.html")]) == 0
    page = Tags(tmp_path / "r.html")
    assert "<script>" in page.text
    assert [facts["src"][:23] for _, facts in page.seen if "src" in facts] == ["data:image/jpeg;base64,"] * 3
    assert "script" not in dict(page.seen)


def test_a_long_report_stays_small_and_keeps_the_bad_frames(tmp_path):
    report = Report("long")
    for number in range(5000):
        report.add(str(number), [], ["black"] * (number == 1237), lambda: np.zeros((8, 8, 3), np.uint8))
    report.write(tmp_path / "r.html", {})
    shown = [int(facts["alt"]) for tag, facts in Tags(tmp_path / "r.html").seen if tag == "img"]
    assert MOST_PICTURES // 2 < len(shown) <= MOST_PICTURES + 1
    assert 1237 in shown
    assert shown[-1] > 4900
