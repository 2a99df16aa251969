title: "Constituency parsing with spacy_npc"
description: >
  Train a parser and a combiner on a treebank, evaluate and package. By default this runs on a
  tiny model-labelled SAMPLE, whose scores mean nothing. For a real parser:
  `spacy project run all . --vars.corpus english`. See docs/training.md.

vars:
  corpus: "sample"  # or english, ptb, custom, or another name that `spacy-npc prepare` takes
  source: ""  # the treebank's folder; without it, an open one is downloaded
  broken: "refuse"  # or skip: what to do about malformed trees
  mode: "resume"  # or restart, which discards what the steps have trained before
  config: "spacy_npc/configs/efficiency.cfg"
  combiner_config: "spacy_npc/configs/combiner_forest.cfg"
  vectors: ""  # a pipeline with word vectors, which configs/paper.cfg needs
  gpu_id: -1
  # Empty or 0 stands for the corpus's own setting.
  lang: ""
  head_rules: ""
  steps: 0
  folds: 0
  combiner_steps: 0
  encoding: ""
  # For paper-parser, pre-train and mix-train.
  text: ""  # a file, folder or glob of unlabelled text, a paragraph a line
  teacher: ""  # the pipeline that parses it; by default the bundled one
  min_confidence: 0.0
  parsed_steps: 20000
  fine_tuning_steps: 1500
  fine_tuning_rate: 0.001
  # For paper-combiner; see docs/results.md.
  members: "members"  # NAME/train.trees, NAME/dev.trees and NAME/test.trees for each parser
  paper_corpus: "english"

workflows:
  all: [prepare, train, jackknife, parse-dev, train-combiner, assemble, evaluate, package]
  paper-parser: [prepare, vectors, paper-train-parser]
  pre-train: [prepare, label, train-on-parsed, fine-tune]
  mix-train: [prepare, label, train-on-mixture]
  paper-combiner: [paper-collect, paper-train-sequence, paper-train-attention, paper-train-chart, paper-report]

# Steps that train declare no outputs, since they know better than spaCy what is done: each goes on
# where it stopped, and refuses to replace what was made from other data or settings.
commands:
  - name: "prepare"
    help: "Fetch or read the treebank, clean it, and split it into corpus/NAME"
    script:
      - >-
        python -m spacy_npc prepare ${vars.corpus} --source "${vars.source}" --lang "${vars.lang}"
        --encoding "${vars.encoding}" --${vars.broken}-broken

  - name: "train"
    help: "Train the parser"
    deps: ["corpus/${vars.corpus}"]
    script:
      - >-
        python -m spacy_npc fit "${vars.config}" --corpus corpus/${vars.corpus}
        --steps ${vars.steps} --vectors "${vars.vectors}" --head-rules "${vars.head_rules}"
        --output training/${vars.corpus}/parser --${vars.mode} --gpu-id ${vars.gpu_id}

  - name: "jackknife"
    help: "Parse each training sentence with a parser that never saw it, fold by fold"
    deps: ["corpus/${vars.corpus}"]
    script:
      - >-
        python -m spacy_npc jackknife corpus/${vars.corpus} "${vars.config}" --folds ${vars.folds}
        --steps ${vars.steps} --vectors "${vars.vectors}" --head-rules "${vars.head_rules}"
        --output training/${vars.corpus}/candidates/train --${vars.mode} --gpu-id ${vars.gpu_id}

  - name: "parse-dev"
    help: "Parse the dev sentences with the trained parser"
    deps: ["corpus/${vars.corpus}", "training/${vars.corpus}/parser/model-best"]
    outputs: ["training/${vars.corpus}/candidates/dev"]
    script:
      - >-
        python -m spacy_npc candidates corpus/${vars.corpus}/dev.trees
        --model training/${vars.corpus}/parser/model-best
        --output training/${vars.corpus}/candidates/dev --gpu-id ${vars.gpu_id}

  - name: "train-combiner"
    help: "Train the combiner on those parses"
    deps: ["training/${vars.corpus}/candidates"]
    script:
      - >-
        python -m spacy_npc fit "${vars.combiner_config}" --corpus corpus/${vars.corpus}
        --train training/${vars.corpus}/candidates/train --dev training/${vars.corpus}/candidates/dev
        --steps ${vars.combiner_steps}
        --output training/${vars.corpus}/combiner --${vars.mode} --gpu-id ${vars.gpu_id}

  - name: "assemble"
    help: "Put the trained combiner after the parser, or a vote if that is better on dev"
    deps: ["training/${vars.corpus}/combiner/model-best"]
    script:
      - >-
        python -m spacy_npc assemble corpus/${vars.corpus}
        training/${vars.corpus}/parser/model-best training/${vars.corpus}/combiner/model-best
        --output training/${vars.corpus}/pipeline --${vars.mode} --gpu-id ${vars.gpu_id}

  - name: "evaluate"
    help: "Score the pipeline on the test trees, with gold tokens"
    deps: ["corpus/${vars.corpus}", "training/${vars.corpus}/pipeline"]
    outputs: ["metrics/${vars.corpus}.json"]
    script:
      - >-
        python -m spacy_npc parse corpus/${vars.corpus}/test.trees --from trees
        --model training/${vars.corpus}/pipeline --output metrics/${vars.corpus}.trees --gpu-id ${vars.gpu_id}
      - "python -m spacy_npc evaluate corpus/${vars.corpus}/test.trees metrics/${vars.corpus}.trees"
      - >-
        python -m spacy_npc evaluate corpus/${vars.corpus}/test.trees metrics/${vars.corpus}.trees
        --output metrics/${vars.corpus}.json

  - name: "package"
    help: "Build wheels of the pipeline and of spacy_npc, to install together"
    deps: ["training/${vars.corpus}/pipeline"]
    outputs: ["packages"]
    script:
      - "python -m spacy_npc package training/${vars.corpus}/pipeline --output packages"

  - name: "tune"
    help: "In place of a trained combiner, put a tuned vote after the parser"
    deps: ["training/${vars.corpus}/parser/model-best"]
    script:
      - >-
        python -m spacy_npc assemble corpus/${vars.corpus} training/${vars.corpus}/parser/model-best
        --output training/${vars.corpus}/voting --${vars.mode} --gpu-id ${vars.gpu_id}

  - name: "train-functions"
    help: "Train the function tagger on a treebank with labels such as NP-SBJ"
    script:
      - >-
        python -m spacy_npc prepare ${vars.corpus} --source "${vars.source}" --lang "${vars.lang}"
        --encoding "${vars.encoding}" --${vars.broken}-broken --keep-function-tags
        --output corpus/${vars.corpus}-functions
      - >-
        python -m spacy_npc fit functions --train corpus/${vars.corpus}-functions/train.trees
        --dev corpus/${vars.corpus}-functions/dev.trees --steps ${vars.steps} --vectors "${vars.vectors}"
        --output training/${vars.corpus}/functions --${vars.mode} --gpu-id ${vars.gpu_id}

  # Wang, Mi and Xue (2015): the parser, and two ways to learn from unlabelled text.
  - name: "vectors"
    help: "Train word2vec vectors on the text and the training sentences"
    script:
      - >-
        python -m spacy_npc vectors "${vars.text}" --corpus corpus/${vars.corpus}
        --output training/${vars.corpus}/vectors --${vars.mode}

  - name: "paper-train-parser"
    help: "Train the paper's parser on the treebank, and score it"
    script:
      - >-
        python -m spacy_npc fit paper
        --train corpus/${vars.corpus}/train.trees --dev corpus/${vars.corpus}/dev.trees
        --steps ${vars.steps} --vectors training/${vars.corpus}/vectors --head-rules "${vars.head_rules}"
        --output training/${vars.corpus}/paper --${vars.mode} --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_npc parse corpus/${vars.corpus}/test.trees --from trees --gpu-id ${vars.gpu_id}
        --model training/${vars.corpus}/paper/model-best --output metrics/${vars.corpus}-paper.trees
      - >-
        python -m spacy_npc evaluate corpus/${vars.corpus}/test.trees metrics/${vars.corpus}-paper.trees
        --output metrics/${vars.corpus}-paper.json

  - name: "label"
    help: "Parse the unlabelled text"
    script:
      - >-
        python -m spacy_npc label "${vars.text}" --model "${vars.teacher}"
        --min-confidence ${vars.min_confidence} --corpus corpus/${vars.corpus}
        --output training/${vars.corpus}/parsed --${vars.mode} --gpu-id ${vars.gpu_id}

  - name: "train-on-parsed"
    help: "Pre-train on the parsed text; the treebank only lends its labels and words"
    script:
      - >-
        python -m spacy_npc fit "${vars.config}" --train training/${vars.corpus}/parsed
        --train corpus/${vars.corpus}/train.trees=0 --dev corpus/${vars.corpus}/dev.trees
        --steps ${vars.parsed_steps} --vectors "${vars.vectors}" --head-rules "${vars.head_rules}"
        --output training/${vars.corpus}/pre-trained --${vars.mode} --gpu-id ${vars.gpu_id}

  - name: "fine-tune"
    help: "Go on from that on the treebank, and score the result"
    script:
      - >-
        python -m spacy_npc fit "${vars.config}" --source training/${vars.corpus}/pre-trained/model-best
        --train corpus/${vars.corpus}/train.trees --dev corpus/${vars.corpus}/dev.trees
        --steps ${vars.fine_tuning_steps} --vectors "${vars.vectors}" --set vars.rate=${vars.fine_tuning_rate}
        --output training/${vars.corpus}/fine-tuned --${vars.mode} --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_npc parse corpus/${vars.corpus}/test.trees --from trees --gpu-id ${vars.gpu_id}
        --model training/${vars.corpus}/fine-tuned/model-best --output metrics/${vars.corpus}-fine-tuned.trees
      - >-
        python -m spacy_npc evaluate corpus/${vars.corpus}/test.trees metrics/${vars.corpus}-fine-tuned.trees
        --output metrics/${vars.corpus}-fine-tuned.json

  - name: "train-on-mixture"
    help: "Train on the treebank and the parsed text together, and score the result"
    script:
      - >-
        python -m spacy_npc fit "${vars.config}" --train training/${vars.corpus}/parsed
        --train corpus/${vars.corpus}/train.trees --dev corpus/${vars.corpus}/dev.trees
        --steps ${vars.parsed_steps} --vectors "${vars.vectors}" --head-rules "${vars.head_rules}"
        --output training/${vars.corpus}/mixed --${vars.mode} --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_npc parse corpus/${vars.corpus}/test.trees --from trees --gpu-id ${vars.gpu_id}
        --model training/${vars.corpus}/mixed/model-best --output metrics/${vars.corpus}-mixed.trees
      - >-
        python -m spacy_npc evaluate corpus/${vars.corpus}/test.trees metrics/${vars.corpus}-mixed.trees
        --output metrics/${vars.corpus}-mixed.json

  # Yang et al. (2017): several combiners over other parsers' trees.
  - name: "paper-collect"
    help: "Prepare the treebank, and line other parsers' trees up with it"
    script:
      - >-
        python -m spacy_npc prepare ${vars.paper_corpus} --source "${vars.source}"
        --encoding "${vars.encoding}" --${vars.broken}-broken
      - >-
        python projects/papers/experiment.py collect corpus/${vars.paper_corpus} "${vars.members}"
        --output training/paper/candidates

  - name: "paper-train-sequence"
    help: "Train the sequence combiner in its best setting"
    script:
      - >-
        python -m spacy_npc fit combiner_sequence
        --train training/paper/candidates/train --dev training/paper/candidates/dev
        --output training/paper/sequence --${vars.mode} --gpu-id ${vars.gpu_id}

  - name: "paper-train-attention"
    help: "Train with local and with global attention, in equal short runs"
    script:
      - >-
        python -m spacy_npc fit combiner_sequence_aligned --set components.npc_combiner.model.attention=local
        --train training/paper/candidates/train --dev training/paper/candidates/dev
        --output training/paper/local --${vars.mode} --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_npc fit combiner_sequence_aligned --set components.npc_combiner.model.attention=global
        --train training/paper/candidates/train --dev training/paper/candidates/dev
        --output training/paper/global --${vars.mode} --gpu-id ${vars.gpu_id}

  - name: "paper-train-chart"
    help: "Train the chart combiner on the same trees"
    script:
      - >-
        python -m spacy_npc fit combiner_chart
        --train training/paper/candidates/train --dev training/paper/candidates/dev
        --output training/paper/chart --${vars.mode} --gpu-id ${vars.gpu_id}

  - name: "paper-report"
    help: "Combine dev and test with each, and report on them beside tuned reparsing"
    deps: ["training/paper"]
    outputs: ["metrics/paper"]
    script:
      - >-
        python projects/papers/experiment.py compare training/paper/candidates
        --model sequence=training/paper/sequence/model-best --beam 1 --beam 5
        --model local=training/paper/local/model-best --model global=training/paper/global/model-best
        --model chart=training/paper/chart/model-best --output metrics/paper --gpu-id ${vars.gpu_id}
