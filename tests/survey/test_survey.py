"""`linelens run pv --survey`, on generated flights and on a pan across a real frame."""

import csv
import io
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base
from scipy.spatial import KDTree
from typer.testing import CliRunner

from linelens.cli.main import app
from linelens.frames.decode import decode
from linelens.scenes.flight import Flight, Plan
from linelens.survey.pose import Site, read_pose
from linelens.survey.registration import register
from linelens.survey.survey import survey
from linelens.survey.views import seen_in, view_of
from support import DATA, cli, needs_data


def run(*arguments):
    result = CliRunner().invoke(app, ["run", "pv", *map(str, arguments), "--survey"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def rows_of(out):
    return list(csv.DictReader((out / "faults.csv").read_text("utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def flight():
    flight = Flight(np.random.default_rng(1), Plan(legs=2, frames_a_leg=5, gps_noise_m=0.7))
    return flight, list(flight.frames())


@pytest.fixture(scope="module")
def views(flight, inspector):
    def view(number, file):
        frame, reply = decode(file), inspector.inspect("pv", file, masks="none").reply
        return view_of(str(number), frame.grey, seen_in(reply["components"]), read_pose(file, frame.gps, (640, 512)))

    return [view(*each) for each in enumerate(flight[1])]


def test_a_flight_lists_each_fault_once_with_its_place_and_picture(flight, tmp_path):
    (tmp_path / "flight").mkdir()
    for number, file in enumerate(flight[1], 5):
        (tmp_path / "flight" / f"=<i>{number}.jpg").write_bytes(file)
    out = tmp_path / "out"
    assert "4 with a fault" in run(tmp_path / "flight", "--out", out, "--report")
    rows, features = rows_of(out), json.loads((out / "faults.geojson").read_text())["features"]
    errors, nearest = flight[0].matched([each["geometry"]["coordinates"][::-1] for each in features])
    assert sorted(nearest) == [0, 1, 2, 3]
    assert errors.max() < 1 < min(each["properties"]["uncertainty_m"] for each in features)
    # Where the detector splits a module at its hot substring, the piece is named otherwise.
    assert [row["fault"] == "hot_spot" for row in rows] == [index % 2 == 0 for index in nearest]
    assert all(row["frame_id"].startswith("'=") and cv2.imread(str(out / row["picture"])).any() for row in rows)
    page = (out / "report.html").read_text()
    assert (page.count("<circle"), "<i>" in page, "faults-by-class" in page) == (4, False, True)
    assert json.loads((out / "summary.json").read_text())["survey"]["faults"] == 4
    run(tmp_path / "flight", "--out", out)
    assert rows_of(out) == rows


def test_a_frame_that_is_unusable_proves_no_module_sound(flight, tmp_path):
    dark = cv2.imdecode(np.frombuffer(flight[1][2], np.uint8), cv2.IMREAD_GRAYSCALE) // 5
    cv2.imwrite(str(tmp_path / "dark.png"), dark)
    assert "could not be judged in any frame" in run(tmp_path / "dark.png", "--out", tmp_path / "out")
    found = json.loads((tmp_path / "out/survey.json").read_text())
    assert found["unjudged_modules"] + found["faults"] == found["modules"] > 20


def test_without_gps_the_return_leg_is_recognised_by_its_looks(flight, views):
    posed, blind = survey(views), survey([replace(view, pose=None) for view in views])
    assert (blind.modules, blind.groups, blind.places) == (posed.modules, 1, {})
    assert posed.modules <= len(flight[0].modules)
    assert [each.module for each in blind.faults] == [each.module for each in posed.faults]


def test_the_order_of_the_frames_does_not_matter(views):
    in_order, shuffled = survey(views), survey([views[index] for index in (0, 7, 4, 9, 2, 5, 1, 6, 3, 8)])
    assert (shuffled.modules, len(shuffled.faults), shuffled.groups) == (in_order.modules, 4, 1)


def test_features_that_slip_by_a_module_are_overruled(views):
    first, second = views[:2]
    slipped = replace(second, keypoints=second.keypoints + 1.06 * np.median(second.axes[:, 0], axis=0))
    assert np.array_equal(register(first, slipped).matches, register(first, second).matches)


def test_frames_that_only_look_alike_are_not_joined(views, inspector):
    other = next(Flight(np.random.default_rng(2), Plan(legs=2, frames_a_leg=5)).frames())
    seen = seen_in(inspector.inspect("pv", other, masks="none").reply["components"])
    assert survey([views[0], view_of("other", decode(other).grey, seen, views[0].pose)]).groups == 2


def test_a_flag_in_one_frame_of_many_is_unconfirmed(views):
    sound = [replace(view, faults={}) for view in views]
    middle = int(np.linalg.norm(sound[2].centres - (320, 400), axis=1).argmin())
    sound[2] = replace(sound[2], faults={middle: {"id": 1, "fault": "hot_spot"}})
    found = survey(sound)
    assert (found.faults, [(each.frames_flagged, each.frames_seen > 3) for each in found.unconfirmed]) == (
        [],
        [(1, True)],
    )


def test_a_lens_that_the_files_misstate_is_corrected_by_the_flight(flight, views):
    longer = np.array([[0.8, 0, 64], [0, 0.8, 51.2], [0, 0, 1]])
    found = survey([replace(view, pose=replace(view.pose, rays=view.pose.rays @ longer)) for view in views])
    assert flight[0].matched([(each.latitude, each.longitude) for each in found.faults])[0].max() < 1


def tagged(xmp, **exif):
    tags, file = Image.Exif(), io.BytesIO()
    tags.get_ifd(IFD.Exif).update({Base[name]: value for name, value in exif.items()})
    Image.new("L", (640, 512)).save(file, "JPEG", exif=tags, xmp=xmp.encode())
    return read_pose(file.getvalue(), {"latitude": -33, "longitude": 179.99999}, (640, 512))


def attributes(yaw=0, pitch=-90, roll=0, height=20):
    values = {"RelativeAltitude": height, "GimbalYawDegree": yaw, "GimbalPitchDegree": pitch, "GimbalRollDegree": roll}
    return " ".join(f'drone-dji:{name}="{value:+.2f}"' for name, value in values.items())


@pytest.mark.parametrize(
    ("angles", "pixel", "east_north"),
    [
        ((0, -90), (420, 256), (2, 0)),
        ((0, -90), (320, 156), (0, 2)),
        ((90, -90), (320, 156), (2, 0)),
        ((-180, -90, 180), (320, 156), (0, 2)),
        ((90, -45), (320, 256), (20, 0)),
        ((0, -5), (320, 256), (np.nan, np.nan)),
    ],
)
def test_where_a_pixel_meets_the_ground(angles, pixel, east_north):
    pose = tagged(attributes(*angles), FocalLength=17, FocalPlaneXResolution=10.88, FocalPlaneResolutionUnit=4)
    assert pose.on_ground(np.array([pixel]))[0] == pytest.approx(east_north, abs=1e-3, nan_ok=True)


def test_a_pose_needs_a_height_and_angles_but_not_a_lens():
    assert tagged("") is None
    assert tagged(attributes(height=-3)) is None
    as_elements = "".join(f"<{each.replace('=', '>')}</>" for each in attributes().replace('"', "").split())
    assert (tagged(as_elements).height_m, tagged(as_elements).is_lens_known) == (20, False)


def test_a_site_on_the_date_line():
    site = Site(-33, 179.99999)
    assert site.metres(-33, -179.99999) == pytest.approx((1.87, 0), abs=0.01)
    assert site.degrees(site.metres(-33.001, -179.999)) == pytest.approx((-33.001, -179.999))


def test_a_video_that_flies_there_and_back(flight, tmp_path):
    picture = decode(flight[1][2]).rgb
    video = cv2.VideoWriter(str(tmp_path / "pan.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (440, 512))
    for left in (0, 0, 50, 100, 150, 200, 200, 130, 60):
        video.write(np.ascontiguousarray(picture[:, left : left + 440]))
    video.release()
    (tmp_path / "still").mkdir()
    (tmp_path / "still" / "whole.jpg").write_bytes(flight[1][2])
    pan, still = tmp_path.with_name(tmp_path.name + "-pan"), tmp_path / "out"
    run(tmp_path / "pan.avi", "--out", pan)
    run(tmp_path / "still", "--out", still)
    assert len(rows_of(pan)) == len(rows_of(still)) == 2
    assert max(int(row["frames_seen"]) for row in rows_of(pan)) >= 6
    assert not (pan / "faults.geojson").exists()


@pytest.mark.parametrize(("arguments", "words"), [(("grains", "--out", "out"), "task pv"), (("pv",), "--out DIR")])
def test_a_survey_that_cannot_be_made_is_refused_at_once(tmp_path, arguments, words):
    finished = cli("run", *arguments, "missing.jpg", "--survey", cwd=tmp_path)
    assert (finished.returncode, words in finished.stderr) == (2, True)


@needs_data
def test_a_pan_across_a_real_frame(tmp_path):
    picture = cv2.imread(str(next((DATA / "pv/dji-thermal/train/images").iterdir())))
    (tmp_path / "pan").mkdir()
    origins = [(0, 0), (70, 0), (140, 0), (140, 110), (70, 110), (0, 110)]
    for number, (x, y) in enumerate(origins):
        cv2.imwrite(str(tmp_path / "pan" / f"{number}.png"), picture[y : y + 400, x : x + 500])
    assert "groups" not in run(tmp_path / "pan", "--out", tmp_path / "out")
    places = [
        np.add(origins[int(row["frame_id"][0])], (float(row["x"]), float(row["y"])))
        for row in rows_of(tmp_path / "out")
    ]
    assert not KDTree(places).query_pairs(12)
    assert KDTree(places).query([(381, 49), (230, 206)])[0].max() < 25
