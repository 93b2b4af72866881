"""PV modules by a U-Net."""

from linelens.frames.frame import Frame
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.tasks.objects import unet
from linelens.tasks.pv.lattice import fit_lattice
from linelens.tasks.pv.options import ModuleOptions


class UnetOptions(unet.NetworkOptions, ModuleOptions):
    pass


def find(frame: Frame, options: UnetOptions, model: Model) -> Findings:
    return fit_lattice(unet.find(frame, options, model), frame.picture)
