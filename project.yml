title: "Constituency parsing with spacy_npc"
description: >
  Train a parser on a treebank, tune a combiner, evaluate and package. By default this runs on a
  tiny model-labelled SAMPLE, whose scores mean nothing. For a real parser:
  `spacy project run all . --vars.corpus english`. See docs/training.md.

vars:
  corpus: "sample"  # sample, english, ptb, ctb or custom
  source: ""  # the treebank's folder; without it, english is downloaded
  broken: "refuse"  # or skip: what to do about malformed trees
  config: "configs/parser.cfg"
  gpu_id: -1
  # Empty or 0 stands for the corpus's own setting.
  lang: ""
  head_rules: ""
  steps: 0
  encoding: ""

workflows:
  all:
    - prepare
    - train
    - tune
    - evaluate
    - package

commands:
  - name: "prepare"
    help: "Fetch or read the treebank, clean it, and split it"
    script:
      - >-
        python -m spacy_npc prepare ${vars.corpus} --source "${vars.source}" --lang "${vars.lang}"
        --encoding "${vars.encoding}" --${vars.broken}-broken
    outputs:
      - "corpus/${vars.corpus}"
    # The source may have changed. Later commands are still skipped if the trees have not.
    no_skip: true

  - name: "train"
    help: "Train the parser with `spacy train`"
    script:
      - >-
        python -m spacy_npc workflow train corpus/${vars.corpus} "${vars.config}"
        --output training/${vars.corpus}/parser
        --steps ${vars.steps} --head-rules "${vars.head_rules}" --gpu-id ${vars.gpu_id}
    deps:
      # In this order: spaCy joins an item that ends in a variable to a next that starts with one.
      - "${vars.config}"
      - "corpus/${vars.corpus}"
    outputs:
      - "training/${vars.corpus}/parser/model-best"

  - name: "tune"
    help: "Add a combiner to the parser, and tune it on the dev trees"
    script:
      - >-
        python -m spacy_npc workflow tune corpus/${vars.corpus}
        training/${vars.corpus}/parser/model-best
        --output training/${vars.corpus}/pipeline --gpu-id ${vars.gpu_id}
    deps:
      - "corpus/${vars.corpus}"
      - "training/${vars.corpus}/parser/model-best"
    outputs:
      - "training/${vars.corpus}/pipeline"

  - name: "evaluate"
    help: "Score the pipeline on the test trees, with gold tokens"
    script:
      - >-
        python -m spacy_npc workflow evaluate corpus/${vars.corpus} training/${vars.corpus}/pipeline
        --output metrics/${vars.corpus}.json --gpu-id ${vars.gpu_id}
    deps:
      - "corpus/${vars.corpus}"
      - "training/${vars.corpus}/pipeline"
    outputs:
      - "metrics/${vars.corpus}.json"

  - name: "package"
    help: "Build a wheel of the pipeline"
    script:
      - "python -m spacy_npc workflow package training/${vars.corpus}/pipeline --output packages"
    deps:
      - "training/${vars.corpus}/pipeline"
    outputs:
      - "packages"
