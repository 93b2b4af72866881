#!/usr/bin/env bash
# Trains the shipped models again, into trained/ of the current folder, from the public sets under its data/.
# Needs `make install-train`. Flags go to every training: `--batch 64` for a GPU, or `--steps 2` to try the script.
# The minutes are for one CPU core. A shipped name is refused, so each gets the suffix -new; rename those that are
# better when copying them to models/. After an interruption, the same command resumes.
set -euo pipefail
scripts=$(dirname "$0")
bin=${BIN:-$scripts/../.venv-train/bin}
flags=("$@")

train() {
  local name=$1
  shift
  [ -e "trained/$name-new.onnx" ] || "$bin/linelens" train "$@" --name "$name-new" --out trained \
    --credits "$scripts/../models/credits.toml" "${flags[@]}"
}

"$bin/python" "$scripts/sample_photos.py" trained/photos
anew=(--architecture mobile --afresh)
sound=(--backgrounds=data/cracks/{nha12d-clear,noncrack,sdnet-clear}/train)

# A folder that is given twice weighs twice as much.
roads=(data/cracks/{sut512,sut512,crack500,nha12d,nha12d-clear,noncrack}/train)
walls=(data/cracks/{rissbilder,rissbilder,volker,brickwork-clear}/train --backgrounds data/cracks/brickwork-clear/train)
train cracks cracks "${roads[@]}" "${walls[@]}" trained/photos "${sound[@]}" --generated 0.45 "${anew[@]}" --minutes 250
train cracks-inception cracks data/cracks/{sut512,crack500,nha12d-clear,noncrack}/train "${sound[@]}" --generated 0.2 \
  --architecture inception --minutes 12

"$bin/python" "$scripts/label_boxes.py" data/grains/rice-boxes/train trained/labelled/grains/rice-boxes/train
seeds=(data/grains/{backlit-seeds,beans-coffee}/train trained/labelled/grains/rice-boxes/train)
train grains grains "${seeds[@]}" "${sound[@]}" --cutouts=data/kernels/{rice,wheat,coffee,maize,soybean}/train \
  --generated 0.72 "${anew[@]}" --minutes 80
train cells cells data/cells/dsb2018/train --generated 0.25 --start trained/grains-new.pt --minutes 30
train rice-variety grains data/kernels/rice/train --architecture classifier --minutes 2
train pv-anomalies pv data/pv/module-anomalies/train --architecture classifier --steps 1800

# The real PV frames have no labels. A model of generated scenes labels them, and the next one learns from both.
ground=(--backgrounds=data/{cracks/{nha12d-clear,noncrack,campus-wide,crackmap},grains/beans-coffee}/train)
ground+=(--backgrounds trained/photos)
train pv-generated pv "${ground[@]}" --generated 1 "${anew[@]}" --minutes 45
sites=(pv/{bommes-thermal,fusion-rgb,fusion-thermal}/train)
for site in "${sites[@]}"; do
  "$bin/python" "$scripts/label_pv.py" trained/pv-generated-new.onnx "data/$site/images" "trained/labelled/$site"
done
train pv pv "${sites[@]/#/trained/labelled/}" trained/photos "${ground[@]}" --generated 0.84 \
  --start trained/pv-generated-new.pt --minutes 130
