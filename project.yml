title: "Constituency parsing with spacy_npc"
description: >
  Train a parser and a combiner on a treebank, evaluate and package. By default this runs on a
  tiny model-labelled SAMPLE, whose scores mean nothing. For a real parser:
  `spacy project run all . --vars.corpus english`. See docs/training.md.

vars:
  corpus: "sample"  # sample, english, ptb, ctb, sinica or custom
  source: ""  # the treebank's folder; without it, english is downloaded
  broken: "refuse"  # or skip: what to do about malformed trees
  config: "configs/efficiency.cfg"
  vectors: ""  # a pipeline with word vectors, which configs/paper.cfg needs
  combiner_config: "configs/combiner_chart.cfg"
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
  # For pre-train and mix-train; see docs/semi-supervised.md.
  teacher: ""  # the pipeline that parses it; by default the bundled one
  min_confidence: 0.0
  parsed_steps: 20000
  fine_tuning_steps: 1500
  fine_tuning_rate: 0.001
  # For bundle: files of text, a paragraph a line.
  everyday_text: "text/masc.txt.gz"  # like the users' own; it counts twice
  other_text: "text/oanc.txt.gz"
  other_share: "1/4"  # how much of it to parse
  # For paper-combiner; see docs/sequence-combiner.md.
  members: "members"  # NAME/train.trees, NAME/dev.trees and NAME/test.trees for each parser
  paper_corpus: "english"

workflows:
  all:
    - prepare
    - train
    - tune
    - jackknife
    - train-combiner
    - assemble
    - evaluate
    - package
  paper-parser:
    - prepare
    - vectors
    - paper-train-parser
  pre-train:
    - prepare
    - label
    - train-on-parsed
    - fine-tune
  mix-train:
    - prepare
    - label
    - train-on-mixture
  # Rebuilds the bundled English parser; see spacy_npc/weights/en_parser/README.md.
  bundle:
    - bundle-prepare
    - train-teacher
    - bundle-label
    - bundle-pre-train
    - bundle-fine-tune
    - bundle-install
  paper-combiner:
    - paper-collect
    - paper-train-sequence
    - paper-train-attention
    - paper-train-chart
    - paper-report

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
        --output training/${vars.corpus}/parser --vectors "${vars.vectors}"
        --steps ${vars.steps} --head-rules "${vars.head_rules}" --gpu-id ${vars.gpu_id}
    deps:
      # In this order: spaCy joins an item that ends in a variable to a next that starts with one.
      - "${vars.config}"
      - "corpus/${vars.corpus}"
    outputs:
      - "training/${vars.corpus}/parser/model-best"

  - name: "tune"
    help: "Add a voting combiner to the parser, and tune it on the dev trees"
    script:
      - >-
        python -m spacy_npc workflow tune corpus/${vars.corpus}
        training/${vars.corpus}/parser/model-best
        --output training/${vars.corpus}/voting --gpu-id ${vars.gpu_id}
    deps:
      - "corpus/${vars.corpus}"
      - "training/${vars.corpus}/parser/model-best"
    outputs:
      - "training/${vars.corpus}/voting"

  - name: "jackknife"
    help: "Parse each training sentence with a parser that never saw it, fold by fold"
    script:
      - >-
        python -m spacy_npc jackknife corpus/${vars.corpus} "${vars.config}"
        --output training/${vars.corpus}/candidates/train --overwrite --folds ${vars.folds}
        --vectors "${vars.vectors}"
        --steps ${vars.steps} --head-rules "${vars.head_rules}" --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_npc candidates corpus/${vars.corpus}/dev.trees
        --model training/${vars.corpus}/parser/model-best
        --output training/${vars.corpus}/candidates/dev --gpu-id ${vars.gpu_id}
    deps:
      - "${vars.config}"
      - "corpus/${vars.corpus}"
      - "training/${vars.corpus}/parser/model-best"
    outputs:
      - "training/${vars.corpus}/candidates"

  - name: "train-combiner"
    help: "Train the combiner on those parses with `spacy train`"
    script:
      - >-
        python -m spacy_npc workflow train-combiner corpus/${vars.corpus} "${vars.combiner_config}"
        training/${vars.corpus}/candidates --output training/${vars.corpus}/combiner
        --steps ${vars.combiner_steps} --gpu-id ${vars.gpu_id}
    deps:
      - "${vars.combiner_config}"
      - "training/${vars.corpus}/candidates"
    outputs:
      - "training/${vars.corpus}/combiner/model-best"

  - name: "assemble"
    help: "Put the trained combiner after the parser, set to vote if that is better on dev"
    script:
      - >-
        python -m spacy_npc workflow assemble corpus/${vars.corpus} training/${vars.corpus}/voting
        training/${vars.corpus}/combiner/model-best
        --output training/${vars.corpus}/pipeline --gpu-id ${vars.gpu_id}
    deps:
      - "training/${vars.corpus}/voting"
      - "training/${vars.corpus}/combiner/model-best"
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

  - name: "vectors"
    help: "Train word2vec vectors on the text and the training sentences"
    script:
      - >-
        python -m spacy_npc vectors "${vars.text}" --corpus corpus/${vars.corpus}
        --output training/${vars.corpus}/vectors
    deps:
      - "corpus/${vars.corpus}"
    # spaCy cannot tell that the text has changed: `spacy project run vectors --force`.
    outputs:
      - "training/${vars.corpus}/vectors"

  - name: "paper-train-parser"
    help: "Train the parser of Wang, Mi and Xue on the treebank, and score it"
    script:
      - >-
        python -m spacy_npc fit configs/paper.cfg --vectors training/${vars.corpus}/vectors
        --train corpus/${vars.corpus}/train.trees --dev corpus/${vars.corpus}/dev.trees
        --output training/${vars.corpus}/paper --steps ${vars.steps} --gpu-id ${vars.gpu_id}
        --head-rules "${vars.head_rules}" --overwrite
      - >-
        python -m spacy_npc workflow evaluate corpus/${vars.corpus}
        training/${vars.corpus}/paper/model-best
        --output metrics/${vars.corpus}-paper.json --gpu-id ${vars.gpu_id}

  # These declare no outputs, since they know what is done themselves, and go on from there.
  - name: "label"
    help: "Parse the unlabelled text"
    script:
      - >-
        python -m spacy_npc label "${vars.text}" --model "${vars.teacher}"
        --min-confidence ${vars.min_confidence} --output training/${vars.corpus}/parsed
        --corpus corpus/${vars.corpus} --gpu-id ${vars.gpu_id}

  - name: "train-on-parsed"
    help: "Pre-train on the parsed text; the treebank only lends its labels and words"
    script:
      - >-
        python -m spacy_npc fit "${vars.config}" --vectors "${vars.vectors}"
        --train training/${vars.corpus}/parsed --train corpus/${vars.corpus}/train.trees=0
        --dev corpus/${vars.corpus}/dev.trees --output training/${vars.corpus}/pre-trained
        --steps ${vars.parsed_steps} --head-rules "${vars.head_rules}" --gpu-id ${vars.gpu_id}

  - name: "fine-tune"
    help: "Go on from that on the treebank, and score the result"
    script:
      - >-
        python -m spacy_npc fit "${vars.config}" --vectors "${vars.vectors}"
        --source training/${vars.corpus}/pre-trained/model-best
        --train corpus/${vars.corpus}/train.trees --dev corpus/${vars.corpus}/dev.trees
        --output training/${vars.corpus}/fine-tuned --steps ${vars.fine_tuning_steps}
        --set vars.rate=${vars.fine_tuning_rate} --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_npc workflow evaluate corpus/${vars.corpus}
        training/${vars.corpus}/fine-tuned/model-best
        --output metrics/${vars.corpus}-fine-tuned.json --gpu-id ${vars.gpu_id}

  - name: "train-on-mixture"
    help: "Train on the treebank and the parsed text together, and score the result"
    script:
      - >-
        python -m spacy_npc fit "${vars.config}" --vectors "${vars.vectors}"
        --train training/${vars.corpus}/parsed --train corpus/${vars.corpus}/train.trees
        --dev corpus/${vars.corpus}/dev.trees --output training/${vars.corpus}/mixed
        --steps ${vars.parsed_steps} --head-rules "${vars.head_rules}" --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_npc workflow evaluate corpus/${vars.corpus}
        training/${vars.corpus}/mixed/model-best
        --output metrics/${vars.corpus}-mixed.json --gpu-id ${vars.gpu_id}

  - name: "bundle-prepare"
    help: "Prepare the english corpus, and take roberta-base's word embeddings as vectors"
    script:
      - 'python -m spacy_npc prepare english --source "${vars.source}"'
      - >-
        python -m spacy_npc transformer-vectors FacebookAI/roberta-base
        --output training/english/bundle/vectors
    # So that a missing text is noticed now, and not after the teacher's hours.
    deps:
      - "${vars.everyday_text}"
      - "configs/teacher.cfg"  # between them, or spaCy joins the two
      - "${vars.other_text}"
    outputs:
      - "corpus/english"
      - "training/english/bundle/vectors"

  - name: "train-teacher"
    help: "Fine-tune a transformer on all of english's training trees, weighted to everyday text"
    script:
      - >-
        python -m spacy_npc fit configs/accuracy.cfg --augment
        --train corpus/english/train.masc.trees=4 --train corpus/english/train.gum.trees=2
        --train corpus/english/train.craft.trees --train corpus/english/extra.trees
        --dev corpus/english/dev.trees --output training/english/teacher --gpu-id ${vars.gpu_id}

  - name: "bundle-label"
    help: "Parse both texts with the transformer, combined with the bundled parser"
    script:
      - "python -m spacy assemble configs/teacher.cfg training/english/bundle/teacher"
      - >-
        python -m spacy_npc label "${vars.everyday_text}" --model training/english/bundle/teacher
        --output training/english/bundle/parsed-everyday --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_npc label "${vars.other_text}" --model training/english/bundle/teacher
        --share ${vars.other_share} --output training/english/bundle/parsed --gpu-id ${vars.gpu_id}
    deps:
      - "training/english/teacher/model-best"
    outputs:
      - "training/english/bundle/parsed-everyday"
      - "training/english/bundle/parsed"

  - name: "bundle-pre-train"
    help: "Pre-train the fast parser on the parsed text, with the treebanks mixed in"
    script:
      - >-
        python -m spacy_npc fit configs/efficiency.cfg --augment
        --vectors training/english/bundle/vectors
        --train training/english/bundle/parsed-everyday=2 --train training/english/bundle/parsed
        --train corpus/english/train.masc.trees=3 --train corpus/english/train.gum.trees=1.5
        --train corpus/english/train.craft.trees --train corpus/english/extra.trees
        --steps 10000 --set vars.eval_frequency=2000
        --set training.batcher.size=1200 --set training.batcher.buffer=2000
        --set components.npc_parser.model.dropout=0.1
        --set components.npc_parser.model.encoder.dropout=0.12
        --set components.npc_parser.model.encoder.max_words=20000
        --dev corpus/english/dev.trees --output training/english/bundle/pre-trained
        --gpu-id ${vars.gpu_id}

  - name: "bundle-fine-tune"
    help: "Fine-tune it on the treebanks"
    script:
      - >-
        python -m spacy_npc fit configs/efficiency.cfg --augment
        --source training/english/bundle/pre-trained/model-best
        --train corpus/english/train.masc.trees=3 --train corpus/english/train.gum.trees
        --train corpus/english/train.craft.trees --train corpus/english/extra.trees
        --steps 600 --set vars.eval_frequency=600 --set vars.rate=0.0005
        --dev corpus/english/dev.trees --output training/english/bundle/fine-tuned
        --gpu-id ${vars.gpu_id}

  - name: "bundle-install"
    help: "Put the better of the two on dev into the package, in half precision"
    script:
      - >-
        python benchmarks/bundle_parser.py training/english/bundle/pre-trained/model-best
        training/english/bundle/fine-tuned/model-best

  - name: "paper-collect"
    help: "Prepare the treebank, and line other parsers' trees up with it"
    script:
      - >-
        python -m spacy_npc prepare ${vars.paper_corpus} --source "${vars.source}"
        --encoding "${vars.encoding}" --${vars.broken}-broken
      - >-
        python -m spacy_npc workflow collect corpus/${vars.paper_corpus} "${vars.members}"
        --output training/paper/candidates
    outputs:
      - "training/paper/candidates"
    no_skip: true

  - name: "paper-train-sequence"
    help: "Train the sequence combiner in its best setting"
    script:
      - >-
        python -m spacy train configs/combiner_sequence.cfg --output training/paper/sequence
        --paths.train training/paper/candidates/train --paths.dev training/paper/candidates/dev
        --gpu-id ${vars.gpu_id}
    deps:
      - "configs/combiner_sequence.cfg"
      - "training/paper/candidates"
    outputs:
      - "training/paper/sequence/model-best"

  - name: "paper-train-attention"
    help: "Train with local and with global attention, in equal short runs"
    script:
      - >-
        python -m spacy train configs/combiner_sequence_aligned.cfg --output training/paper/local
        --paths.train training/paper/candidates/train --paths.dev training/paper/candidates/dev
        --components.npc_combiner.model.attention local
        --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy train configs/combiner_sequence_aligned.cfg --output training/paper/global
        --paths.train training/paper/candidates/train --paths.dev training/paper/candidates/dev
        --components.npc_combiner.model.attention global
        --gpu-id ${vars.gpu_id}
    deps:
      - "configs/combiner_sequence_aligned.cfg"
      - "training/paper/candidates"
    outputs:
      - "training/paper/local/model-best"
      - "training/paper/global/model-best"

  - name: "paper-train-chart"
    help: "Train the chart combiner on the same trees"
    script:
      - >-
        python -m spacy train configs/combiner_chart.cfg --output training/paper/chart
        --paths.train training/paper/candidates/train --paths.dev training/paper/candidates/dev
        --gpu-id ${vars.gpu_id}
    deps:
      - "configs/combiner_chart.cfg"
      - "training/paper/candidates"
    outputs:
      - "training/paper/chart/model-best"

  - name: "paper-report"
    help: "Combine dev and test with each, and report on them beside tuned reparsing"
    script:
      - >-
        python -m spacy_npc workflow compare training/paper/candidates
        --model sequence=training/paper/sequence/model-best --beam 1 --beam 5
        --model local=training/paper/local/model-best
        --model global=training/paper/global/model-best
        --model chart=training/paper/chart/model-best
        --output metrics/paper --gpu-id ${vars.gpu_id}
    deps:
      - "training/paper/candidates"
      - "training/paper/sequence/model-best"
      - "training/paper/local/model-best"
      - "training/paper/global/model-best"
      - "training/paper/chart/model-best"
    outputs:
      - "metrics/paper"
