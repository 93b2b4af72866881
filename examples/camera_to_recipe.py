"""Feed a camera, an RTSP stream or a video file to a recipe, and print each verdict.

python examples/camera_to_recipe.py 0 wheat
python examples/camera_to_recipe.py rtsp://CAMERA/stream wheat http://127.0.0.1:8000
"""

import os
import sys

import cv2

from linelens.client import Client


def main(source: str, recipe: str, url: str = "http://127.0.0.1:8000") -> None:
    camera = cv2.VideoCapture(int(source) if source.isdecimal() else source)
    if not camera.isOpened():
        sys.exit("That camera, stream or file cannot be opened.")
    with Client(url, os.environ.get("LINELENS_API_KEY")) as client:
        while (frame := camera.read()[1]) is not None:
            reply = client.inspect(recipe, frame, channels="bgr", source="example")
            print(reply["verdict"], *(reason["message"] for reason in reply["reasons"]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
