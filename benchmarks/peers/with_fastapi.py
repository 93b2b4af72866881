"""The classical methods by scikit-image, behind plain FastAPI."""

import sys
from typing import Annotated

import uvicorn
from fastapi import FastAPI, Form, UploadFile
from fastapi.responses import JSONResponse

import glue

app = FastAPI()
METHODS = {"grains": glue.watershed, "cracks": glue.ridge, "superpixels": glue.superpixels}


@app.post("/predict")
def predict(task: Annotated[str, Form()], frame: UploadFile) -> JSONResponse:
    return JSONResponse(METHODS[task](frame.file.read()))


if __name__ == "__main__":
    uvicorn.run("with_fastapi:app", port=int(sys.argv[1]), workers=glue.WORKERS, log_level="warning")
