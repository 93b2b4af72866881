#!/usr/bin/env bash
# Trains the shipped models again, into trained/. Needs `make install-train`, and the public sets under data/.
# The shipped ones took as long in all, but in several rounds; each card has its last round's command.
# A name that is shipped is refused, so each gets the suffix -new; rename those that are better when copying to models/.
set -euo pipefail
cd "$(dirname "$0")/.."

train() {
  local name=$1
  shift
  [ -e "trained/$name-new.onnx" ] || .venv-train/bin/linelens train "$@" --name "$name-new" --out trained --credits models/credits.toml
}

roads=(data/cracks/{sut512,crack500,nha12d,nha12d-clear,noncrack}/train)
sound=(--backgrounds data/cracks/nha12d-clear/train --backgrounds data/cracks/noncrack/train)
train cracks cracks "${roads[@]}" "${sound[@]}" --generated 0.3 --afresh --minutes 120
train cracks-inception cracks data/cracks/{sut512,crack500,nha12d-clear,noncrack}/train "${sound[@]}" --generated 0.2 \
  --architecture inception --minutes 12

train grains grains data/grains/{backlit-seeds,beans-coffee}/train "${sound[@]}" --generated 0.7 --afresh --minutes 45 \
  --cutouts=data/kernels/{rice,wheat,coffee,maize}/train
train cells cells data/cells/dsb2018/train --generated 0.25 --start trained/grains-new.pt --minutes 6
train rice-variety grains data/kernels/rice/train --architecture classifier --minutes 2
train wheat-condition grains data/kernels/wheat/train --architecture classifier --minutes 3

# The real PV frames have no labels. A model of generated scenes labels them, and each later model labels them anew.
ground=("${sound[@]}" --backgrounds=data/{cracks/sut512,grains/backlit-seeds,grains/beans-coffee}/train)
train pv-generated pv "${ground[@]}" --generated 1 --afresh --minutes 23
teacher=pv-generated
for pupil in pv-first pv; do
  for site in bommes-thermal fusion-rgb fusion-thermal; do
    .venv-train/bin/python scripts/label_pv.py "trained/$teacher-new.onnx" "data/pv/$site/train/images" "trained/labelled/pv/$site/train"
  done
  train $pupil pv trained/labelled/pv/*/train "${ground[@]}" --generated 0.8 --start "trained/$teacher-new.pt" --minutes 35
  teacher=$pupil
done
