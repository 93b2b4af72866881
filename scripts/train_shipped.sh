#!/usr/bin/env bash
# Trains the shipped models again, into trained/. Needs `make install-train`, and the public sets under data/.
# A name that is shipped is refused, so each gets the suffix -new; rename those that are better when copying to models/.
set -euo pipefail
cd "$(dirname "$0")/.."

train() {
  local name=$1
  shift
  [ -e "trained/$name-new.onnx" ] || .venv-train/bin/linelens train "$@" --name "$name-new" --out trained --credits models/credits.toml
}

distil() {
  train "$1" "$@" --architecture slim --start "trained/$1-lean-new.pt"
}

sound=(--backgrounds data/cracks/nha12d-clear/train --backgrounds data/cracks/noncrack/train)
roads=(data/cracks/{sut512,crack500,nha12d,nha12d-clear,noncrack}/train "${sound[@]}" --generated 0.3)
train cracks-lean cracks "${roads[@]}" --architecture lean --minutes 120
distil cracks "${roads[@]}" --minutes 90
train cracks-inception cracks data/cracks/{sut512,crack500,nha12d-clear,noncrack}/train "${sound[@]}" --generated 0.2 \
  --architecture inception --minutes 12

seeds=(data/grains/{backlit-seeds,beans-coffee}/train "${sound[@]}" --generated 0.7)
seeds+=(--cutouts=data/kernels/{rice,wheat,coffee,maize}/train)
train grains-lean grains "${seeds[@]}" --architecture lean --minutes 45
distil grains "${seeds[@]}" --minutes 30
nuclei=(data/cells/dsb2018/train --generated 0.25)
train cells-lean cells "${nuclei[@]}" --start trained/grains-lean-new.pt --minutes 6
distil cells "${nuclei[@]}" --minutes 14
train rice-variety grains data/kernels/rice/train --architecture classifier --minutes 2
train wheat-condition grains data/kernels/wheat/train --architecture classifier --minutes 3

# The real PV frames have no labels. A model of generated scenes labels them, and each later model labels them anew.
ground=("${sound[@]}" --backgrounds=data/{cracks/sut512,grains/backlit-seeds,grains/beans-coffee}/train)
sites=(trained/labelled/pv/{bommes-thermal,fusion-rgb,fusion-thermal}/train)
train pv-generated pv "${ground[@]}" --generated 1 --architecture lean --minutes 23
teacher=pv-generated
for pupil in pv-first pv-lean; do
  for site in "${sites[@]}"; do
    .venv-train/bin/python scripts/label_pv.py "trained/$teacher-new.onnx" "data/${site#trained/labelled/}/images" "$site"
  done
  train $pupil pv "${sites[@]}" "${ground[@]}" --generated 0.8 --start "trained/$teacher-new.pt" --minutes 35
  teacher=$pupil
done
distil pv "${sites[@]}" "${ground[@]}" --generated 0.8 --minutes 36
