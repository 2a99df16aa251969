title: "The bundled models of spacy_npc"
description: >
  Rebuild every model in spacy_npc/weights from pinned sources. From the repository's root:
  `python -m spacy project run bundle projects/bundle`. Paths are relative to this folder. Each step
  goes on where it stopped; to redo one, delete its folder under training/. The models' card,
  spacy_npc/weights/README.md, has the details.

vars:
  source: ""  # the folder of the published treebanks; without it, they are downloaded
  text_source: ""  # the same for the texts
  excluded: "../../assets/check-sentences.txt"  # further sentences or .trees to keep out of them
  members: "members"  # other parsers' trees, from `python benchmarks/combiner.py members`
  ewt: "ewt"  # the .conllu documents of the English Web Treebank's train part
  courts: "courts"  # the .json files of the court decisions
  weights: "../../spacy_npc/weights"
  workers: 0  # processes that prepare batches; 4 keep a GPU busy
  gpu_id: -1

workflows:
  bundle:
    - prepare
    - teacher
    - label
    - parsers
    - repaired-teacher
    - repaired-label
    - repaired-parsers
    - languages
    - combiner
    - functions

commands:
  - name: "prepare"
    help: "Prepare the treebanks and the text, and take roberta-base's word embeddings as vectors"
    script:
      - 'python -m spacy_npc prepare english --source "${vars.source}"'
      - 'python -m spacy_npc prepare everyday --source "${vars.source}"'
      - 'python -m spacy_npc prepare english-repaired --source "${vars.source}"'
      - 'python -m spacy_npc prepare everyday-repaired --source "${vars.source}"'
      - >-
        python -m spacy_npc prepare text --source "${vars.text_source}"
        --exclude corpus/english --exclude corpus/everyday --exclude ../../assets/check-sentences.txt
        --exclude ${vars.excluded}
      - >-
        python -m spacy_npc transformer-vectors FacebookAI/roberta-base
        --output training/vectors
    outputs:
      - "corpus/english"
      - "corpus/everyday"
      - "corpus/english-repaired"
      - "corpus/everyday-repaired"
      - "corpus/text"
      - "training/vectors"

  - name: "teacher"
    help: "Train the accurate parser on the treebanks, and put it in the package"
    script:
      - >-
        python -m spacy_npc fit accurate --output training/accurate
        --workers ${vars.workers} --gpu-id ${vars.gpu_id}
      - "python install.py training/accurate/model-best ${vars.weights}/en_accurate"

  - name: "label"
    help: "Parse the text with that teacher: a third of the plentiful genres, and all of the rest"
    script:
      - >-
        python -m spacy_npc label corpus/text/chat.txt corpus/text/courts.txt corpus/text/fiction.txt
        corpus/text/sentences.txt --share 1/3
        --model training/accurate/model-best --draws 4
        --output training/parsed/plentiful --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_npc label corpus/text/news.txt corpus/text/questions.txt corpus/text/recipes.txt
        corpus/text/reviews.txt corpus/text/terms.txt corpus/text/wikipedia.txt
        --model training/accurate/model-best --draws 4
        --output training/parsed/scarce --gpu-id ${vars.gpu_id}

  - name: "parsers"
    help: "Train the other two parsers on that text and the treebanks, and put them in the package"
    script:
      - >-
        python -m spacy_npc fit fast --output training/fast
        --workers ${vars.workers} --gpu-id ${vars.gpu_id}
      - "python install.py training/fast/model-best ${vars.weights}/en_fast"
      - >-
        python -m spacy_npc fit balanced --output training/balanced
        --workers ${vars.workers} --gpu-id ${vars.gpu_id}
      - "python install.py training/balanced/model-best ${vars.weights}/en_balanced"

  - name: "repaired-teacher"
    help: "Go on training the accurate parser, on the repaired treebanks"
    script:
      - >-
        python -m spacy_npc fit accurate --source accurate --output training/repaired/accurate
        --steps 800 --set vars.eval_frequency=800 --set vars.rate=0.001
        --set training.optimizer.learn_rate.warmup_steps=30
        --train corpus/everyday-repaired/train.trees=1.2@¶ --train corpus/english-repaired/train.masc.trees=3
        --train corpus/english-repaired/train.gum.trees=2 --train corpus/english-repaired/train.craft.trees=0.7
        --train corpus/english-repaired/extra.trees=0.6 --dev corpus/english-repaired/dev.trees
        --set corpora.train.augmenter.web=0.03 --workers ${vars.workers} --gpu-id ${vars.gpu_id}
      - "python install.py training/repaired/accurate/model-best ${vars.weights}/en_accurate"

  - name: "repaired-label"
    help: "Parse all the questions, and a share of the other text, with that teacher"
    script:
      - >-
        python -m spacy_npc label corpus/text/questions.txt
        --model training/repaired/accurate/model-best --draws 4
        --output training/repaired/parsed/questions --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_npc label corpus/text/news.txt corpus/text/recipes.txt corpus/text/reviews.txt
        corpus/text/sentences.txt corpus/text/terms.txt corpus/text/wikipedia.txt --share 2/3
        --model training/repaired/accurate/model-best --draws 4
        --output training/repaired/parsed/scarce --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_npc label corpus/text/chat.txt corpus/text/courts.txt corpus/text/fiction.txt --share 2/4
        --model training/repaired/accurate/model-best --draws 4
        --output training/repaired/parsed/plentiful --gpu-id ${vars.gpu_id}

  - name: "repaired-parsers"
    help: "Go on training the other two on that text and the repaired treebanks, after pruning balanced"
    script:
      - >-
        python -m spacy_npc fit balanced --source balanced --output training/repaired/balanced
        --steps 3600 --set vars.eval_frequency=1800 --set vars.rate=0.0012
        --set training.optimizer.learn_rate.warmup_steps=50 --set corpora.train.sample_trees=300
        --set initialize.components.npc_parser.prune_to=768 --train training/repaired/parsed=0.25
        --train corpus/everyday-repaired/train.trees=1.2@¶ --train corpus/english-repaired/train.masc.trees=4
        --train corpus/english-repaired/train.gum.trees=1.5 --train corpus/english-repaired/train.craft.trees=1
        --train corpus/english-repaired/extra.trees=0.8 --dev corpus/english-repaired/dev.trees
        --set corpora.train.augmenter.web=0.03 --workers ${vars.workers} --gpu-id ${vars.gpu_id}
      - "python install.py training/repaired/balanced/model-best ${vars.weights}/en_balanced"
      - >-
        python -m spacy_npc fit fast --source fast --output training/repaired/fast
        --steps 4000 --set vars.eval_frequency=2000 --set vars.rate=0.002
        --set training.optimizer.learn_rate.warmup_steps=50 --set corpora.train.sample_trees=300
        --set initialize.vectors=null --train training/repaired/parsed=0.25
        --train corpus/everyday-repaired/train.trees=1.2@¶ --train corpus/english-repaired/train.masc.trees=4
        --train corpus/english-repaired/train.gum.trees=1.5 --train corpus/english-repaired/train.craft.trees=1
        --train corpus/english-repaired/extra.trees=0.8 --dev corpus/english-repaired/dev.trees
        --set corpora.train.augmenter.web=0.03 --workers ${vars.workers} --gpu-id ${vars.gpu_id}
      - "python install.py training/repaired/fast/model-best ${vars.weights}/en_fast"

  - name: "languages"
    help: "Train the other languages' parsers, and put them in the package"
    script:
      - 'python -m spacy_npc prepare mctb-zh --source "${vars.source}"'
      - >-
        python -m spacy_npc fit chinese --augment
        --train corpus/mctb-zh/train.repaired.trees --train corpus/mctb-zh/train.changed.trees
        --output training/chinese --workers ${vars.workers} --gpu-id ${vars.gpu_id}
      - "python install.py training/chinese/model-best ${vars.weights}/zh_accurate"
      - 'python -m spacy_npc prepare icon --source "${vars.source}"'
      - >-
        python -m spacy_npc fit indonesian --output training/indonesian
        --workers ${vars.workers} --gpu-id ${vars.gpu_id}
      - "python install.py training/indonesian/model-best ${vars.weights}/id_accurate"
      - >-
        python -m spacy_npc fit indonesian --source accurate
        --train corpus/icon/train.trees --augment --steps 400 --set system.seed=1
        --set vars.eval_frequency=400 --set vars.rate=0.0003
        --set training.optimizer.learn_rate.warmup_steps=20
        --output training/indonesian-final --workers ${vars.workers} --gpu-id ${vars.gpu_id}
      - "python install.py training/indonesian-final/model-best ${vars.weights}/id_accurate"
      # Spanish starts from the Indonesian adapters, and French from the Spanish ones.
      - 'python -m spacy_npc prepare ancora --source "${vars.source}"'
      - >-
        python -m spacy_npc fit spanish --train corpus/ancora/train.trees --augment
        --steps 300 --set training.optimizer.learn_rate.total_steps=900
        --output training/spanish --workers ${vars.workers} --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_npc fit spanish --source training/spanish/model-best
        --train corpus/ancora/train.trees --augment --steps 260 --set system.seed=1
        --set vars.rate=0.001 --set training.optimizer.learn_rate.warmup_steps=10
        --output training/spanish-final --workers ${vars.workers} --gpu-id ${vars.gpu_id}
      - "python install.py training/spanish-final/model-best ${vars.weights}/es_accurate"
      - 'python -m spacy_npc prepare sequoia --source "${vars.source}"'
      - >-
        python -m spacy_npc fit french --train corpus/sequoia/train.trees
        --train languages/french-dialogue.trees=2 --augment
        --output training/french --workers ${vars.workers} --gpu-id ${vars.gpu_id}
      - "python install.py training/french/model-best ${vars.weights}/fr_accurate"

  - name: "sentences"
    help: "After `bundle`, train the sentence models. The models' card says where ewt and courts are published"
    script:
      - "python sentences/train.py en ${vars.weights} --ewt ${vars.ewt} --courts ${vars.courts}"
      - "python sentences/train.py zh ${vars.weights}"
      - "python sentences/train.py id ${vars.weights}"
      - "python sentences/train.py es ${vars.weights}"
      - "python sentences/train.py fr ${vars.weights}"

  - name: "combiner"
    help: "Train the combiner on our parsers and others', on trees that none of them has seen"
    script:
      - >-
        python -m spacy_npc candidates corpus/everyday-repaired/heldout.trees --gpu-id ${vars.gpu_id}
        --pretrained fast --pretrained balanced --pretrained accurate --model "${vars.members}/minilm"
        --member "${vars.members}/en/roberta.trees" --member "${vars.members}/en/e5-small.trees"
        --output training/candidates/everyday
      - >-
        python -m spacy_npc candidates corpus/english-repaired/heldout.trees --gpu-id ${vars.gpu_id}
        --pretrained fast --pretrained balanced --pretrained accurate --model "${vars.members}/minilm"
        --output training/candidates/english
      - >-
        python -m spacy_npc candidates "${vars.members}/en/gold.trees" --gpu-id ${vars.gpu_id}
        --pretrained fast --pretrained balanced --pretrained accurate --model "${vars.members}/minilm"
        --member "${vars.members}/en/inorder.trees" --member "${vars.members}/en/inorder-bert.trees"
        --output training/candidates/mctb-en
      - >-
        python -m spacy_npc candidates corpus/icon/dev.trees --gpu-id ${vars.gpu_id}
        --lang id --pretrained accurate --output training/candidates/icon
      - >-
        python -m spacy_npc candidates corpus/mctb-zh/dev.trees --gpu-id ${vars.gpu_id}
        --lang zh --pretrained accurate --output training/candidates/mctb-zh
        --member "benepar-bert=${vars.members}/zh/benepar-bert/dev.trees"
        --member "inorder-bert=${vars.members}/zh/inorder-bert/dev.trees"
        --member "benepar-lstm=${vars.members}/zh/benepar-lstm/dev.trees"
        --member "zpar=${vars.members}/zh/zpar/dev.trees"
      - >-
        python -m spacy_npc candidates corpus/mctb-zh/train.trees --output training/candidates/mctb-zh-train
        --member "benepar-bert=${vars.members}/zh/benepar-bert/train.trees"
        --member "inorder-bert=${vars.members}/zh/inorder-bert/train.trees"
        --member "benepar-lstm=${vars.members}/zh/benepar-lstm/train.trees"
        --member "zpar=${vars.members}/zh/zpar/train.trees"
      - >-
        python -m spacy_npc fit combiner_forest --train training/candidates
        --dev training/candidates/mctb-zh --output training/combiner
      - >-
        python combiner.py training/combiner/model-last/npc_combiner training/candidates
        ${vars.weights}/mul_combiner --steps 2000
        --grammar corpus/ancora/dev.trees --grammar corpus/sequoia/dev.trees

  - name: "functions"
    help: "Train the function tagger on MASC's and CRAFT's gold tags, then on varied time phrases too, and put it in the package"
    script:
      - >-
        python -m spacy_npc convert corpus/everyday-repaired/train.trees
        corpus/english-repaired/train.masc.trees corpus/english-repaired/train.craft.trees
        --keep-function-tags --output training/functions.trees
      - >-
        python -m spacy_npc fit functions --train training/functions.trees
        --dev corpus/everyday-repaired/dev.trees --vectors training/vectors
        --output training/functions
      - >-
        python -m spacy_npc fit functions --train training/functions.trees
        --dev corpus/everyday-repaired/dev.trees --source training/functions/model-best
        --steps 500 --set vars.rate=0.0015 --set vars.vary_time_phrases=true
        --output training/functions-time
      - "python install.py training/functions-time/model-best ${vars.weights}/en_functions"
