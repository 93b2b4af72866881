"""PV modules by a U-Net."""

from dataclasses import replace

from linelens.frames.frame import Frame
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.tasks.objects import unet
from linelens.tasks.objects.doubts import doubts_of
from linelens.tasks.pv.lattice import fit_lattice
from linelens.tasks.pv.options import ModuleOptions


class UnetOptions(unet.NetworkOptions, ModuleOptions):
    pass


def find(frame: Frame, options: UnetOptions, model: Model) -> Findings:
    """The U-Net's objects, fitted with four corners each and numbered within their tables."""
    candidates, main = unet.sighted(frame, options, model)
    found = fit_lattice(candidates, frame.picture)
    return replace(found, doubts=found.doubts + doubts_of(found, main, model))
