"""Every task and its methods. A new method is one file and one line here.

Another package adds a task by an entry point in the group `linelens.tasks`, which names a `Task`.
"""

from importlib.metadata import entry_points

from linelens.frames.usability import demands
from linelens.results.overlay import Drawing
from linelens.scenes.grains import grain_scene
from linelens.scenes.mixtures import ARRAYS, MICROGRAPHS, SURFACES
from linelens.scenes.parts import part_scene
from linelens.tasks.cells import measure as cells
from linelens.tasks.cells import watershed as cell_watershed
from linelens.tasks.cracks import inception, ridge
from linelens.tasks.cracks import measure as cracks
from linelens.tasks.cracks import unet as crack_unet
from linelens.tasks.defects import ers as defect_ers
from linelens.tasks.defects import measure as defects
from linelens.tasks.defects import unet as defect_unet
from linelens.tasks.grains import concave, grades, hybrid, watershed
from linelens.tasks.grains import measure as grains
from linelens.tasks.grains import options as grain_options
from linelens.tasks.objects import maskrcnn, shapes, unet
from linelens.tasks.pv import grid, single, threshold
from linelens.tasks.pv import measure as pv
from linelens.tasks.pv import unet as pv_unet
from linelens.tasks.pv.options import ThermalOptions
from linelens.tasks.regions import cuts, edges, likeness
from linelens.tasks.regions import measure as regions
from linelens.tasks.regions import threshold as region_threshold
from linelens.tasks.superpixels import ers, slic
from linelens.tasks.superpixels import measure as superpixels
from linelens.tasks.task import Method, OverFrames, Task
from linelens.tasks.trainable import Trainable

_SIZES = tuple(f"measurements.{name}" for name in ("length_mm", "width_mm", "length_px", "width_px"))

_TASKS = (
    Task(
        name="pv",
        path="/segment/pv",
        description="Find the modules of a PV array, or the cells of an electroluminescence image.",
        label="module",
        noun="module",
        drawing=Drawing("panels", pv.FLAGGED),
        demands=demands.SCENE,
        reads_layout=True,
        over_frames=OverFrames(
            totals=("summary.whole", "summary.gaps", "summary.flagged"),
            histograms=("measurements.mean_level", "measurements.delta_k"),
            groups=("label", "measurements.fault"),
            worst_by=("summary.flagged",),
        ),
        methods={
            "unet": Method(pv_unet.find, pv_unet.UnetOptions, "segmenter", "pv", classifier="pv-anomalies"),
            "threshold": Method(threshold.find, threshold.ThresholdOptions, classifier="pv-anomalies"),
            "single": Method(single.find, ThermalOptions, classifier="pv-anomalies", demands=demands.ONE_MODULE),
            "grid": Method(grid.find, grid.GridOptions, noun="cell", demands=demands.OBJECTS),
        },
        measure=pv.measure,
        measurements=pv.PvMeasurements,
        summary=pv.PvSummary,
        # Without other sizes and sites to rehearse, a fine-tuned model forgets how to find its scale.
        trainable=Trainable(object_px=22, scenes=ARRAYS, generated=0.3, more_architectures=("classifier",)),
    ),
    Task(
        name="grains",
        path="/segment/grains",
        description="Split touching grains and seeds, then count, measure and grade them.",
        label="grain",
        noun="kernel",
        over_frames=OverFrames(
            totals=("summary.estimated_count", "summary.in_clumps", "summary.truncated"),
            histograms=_SIZES,
            groups=("label", *(f"measurements.{name}" for name in ("broken", "broken_class", "undersize", "chalky"))),
            mass=grades.mass_of,
            left_out=("measurements.clump",),
            worst_by=("summary.broken.by_mass",),
            lot=grades.GrainLot,
            of_lot=("summary.whole_length_mm", "summary.whole_length_px"),
        ),
        methods={
            "unet": Method(unet.find, grain_options.UnetOptions, "segmenter", "grains"),
            "watershed": Method(watershed.find, watershed.WatershedOptions),
            "concave": Method(concave.find, concave.ConcaveOptions),
            "hybrid": Method(hybrid.find, hybrid.HybridOptions),
            "maskrcnn": Method(maskrcnn.find, grain_options.DetectorOptions, "maskrcnn"),
        },
        measure=grains.measure,
        measurements=grains.GrainMeasurements,
        summary=grains.GrainSummary,
        trainable=Trainable(
            object_px=18, crop_px=160, scenes=grain_scene, more_architectures=("classifier", "maskrcnn")
        ),
    ),
    Task(
        name="cells",
        path="/segment/cells",
        description="Find and measure biological cells and nuclei.",
        label="cell",
        noun="cell",
        demands=demands.FAINT_OBJECTS,
        over_frames=OverFrames(totals=("summary.truncated",), histograms=_SIZES),
        methods={
            "unet": Method(unet.find, unet.NetworkOptions, "segmenter", "cells"),
            "watershed": Method(cell_watershed.find, cell_watershed.WatershedOptions),
        },
        measure=cells.measure,
        measurements=shapes.ShapeMeasurements,
        summary=shapes.SizeSummary,
        trainable=Trainable(object_px=18, crop_px=160, seam_weight=8, thresholds=(0.5, 0.6), scenes=MICROGRAPHS),
    ),
    Task(
        name="cracks",
        path="/detect/cracks",
        description="Find and measure cracks in pavement and concrete.",
        label="crack",
        noun="crack",
        drawing=Drawing("flaws"),
        scored_as="pixels",
        demands=demands.SURFACE,
        may_find_nothing=True,
        judges_truncated=True,
        over_frames=OverFrames(
            totals=("summary.total_length_mm", "summary.total_length_px"),
            histograms=("measurements.mean_width_mm", "measurements.mean_width_px"),
            groups=("measurements.severity", "label"),
            amounts=("measurements.length_mm", "measurements.length_px"),
            worst_by=("summary.total_length_mm", "summary.total_length_px"),
        ),
        methods={
            "unet": Method(crack_unet.find, crack_unet.UnetOptions, "segmenter", "cracks"),
            "inception": Method(inception.find, inception.InceptionOptions, "patches", "cracks-inception"),
            "ridge": Method(ridge.find, ridge.RidgeOptions),
        },
        measure=cracks.measure,
        measurements=cracks.CrackMeasurements,
        summary=cracks.CrackSummary,
        trainable=Trainable(
            zoom=(0.3, 1.4),
            thresholds=(0.5, 0.35, 0.65, 0.2),
            scenes=SURFACES,
            marks_lines=True,
            more_architectures=("inception",),
        ),
    ),
    Task(
        name="superpixels",
        path="/superpixels",
        description="Divide the frame into small regions that follow its edges.",
        label="superpixel",
        noun="superpixel",
        scored_as="partition",
        drawing=Drawing("partition"),
        demands=demands.ANY_SURFACE,
        may_find_nothing=True,
        judges_truncated=True,
        over_frames=OverFrames(histograms=("measurements.spread",), groups=()),
        methods={
            "slic": Method(slic.find, slic.SlicOptions),
            "ers": Method(ers.find, ers.ErsOptions),
        },
        measure=superpixels.measure,
        measurements=superpixels.SuperpixelMeasurements,
        summary=superpixels.NoSummary,
    ),
    Task(
        name="defects",
        path="/detect/defects",
        description="Find surface defects on parts.",
        label="defect",
        noun="defect",
        drawing=Drawing("flaws"),
        scored_as="pixels",
        reads_layout=True,
        recipes_need_model=True,
        demands=demands.PART,
        may_find_nothing=True,
        judges_truncated=True,
        over_frames=OverFrames(totals=("summary.total_area_mm2",), histograms=_SIZES),
        methods={
            "ers": Method(defect_ers.find, defect_ers.CompareOptions, "memory", needs_model=False),
            "unet": Method(defect_unet.find, defect_unet.UnetOptions, "segmenter"),
        },
        measure=defects.measure,
        measurements=shapes.ShapeMeasurements,
        summary=defects.DefectSummary,
        trainable=Trainable(
            thresholds=(0.7, 0.8, 0.6, 0.9, 0.5, 0.35),
            scenes=part_scene,
            architecture="guided",
            more_architectures=("memory",),
            starts_from="cracks",
            rejects_parts=True,
        ),
    ),
    Task(
        name="regions",
        path="/segment/regions",
        description="Find regions by the general classical methods.",
        label="region",
        noun="region",
        over_frames=OverFrames(histograms=_SIZES),
        methods={
            "threshold": Method(region_threshold.find, region_threshold.ThresholdOptions),
            "edges": Method(edges.enclosed, edges.EdgeOptions),
            "grow": Method(likeness.grow, likeness.GrowOptions),
            "splitmerge": Method(likeness.split_and_merge, likeness.ToleranceOptions),
            "watershed": Method(edges.watershed, edges.WatershedOptions),
            "kmeans": Method(likeness.kmeans, likeness.KmeansOptions),
            "meanshift": Method(likeness.mean_shift, likeness.MeanShiftOptions),
            "graphcut": Method(cuts.graph_cut, cuts.GraphCutOptions),
            "grabcut": Method(cuts.grab_cut, cuts.GrabCutOptions),
            "contour": Method(edges.contour, edges.ContourOptions),
        },
        measure=regions.measure,
        measurements=shapes.ShapeMeasurements,
        summary=regions.RegionSummary,
    ),
)

TASKS = {task.name: task for task in (*_TASKS, *(entry.load() for entry in entry_points(group="linelens.tasks")))}
