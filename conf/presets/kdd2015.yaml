# The multi-stage stack that won the KDD Cup 2015 (Conversion Logic, 2016): 64 single models, 15 in stage 1,
# 2 in stage 2, and a greedy stage 3 over all 81. The paper gives the mix of algorithms; the settings are ours.
refit: true
autoencoders:
  - {kind: bottleneck, width: 1000, code: 30}
  - {kind: deep_stack, width: 1000}

new_cohorts: []
models:
  # 26 gradient boosting
  - {name: boosting-01, family: lightgbm, features: &counts [attributes, counts, gradebook]}
  - {name: boosting-02, family: lightgbm, features: &habits [attributes, rhythm, items, person]}
  - {name: boosting-03, family: lightgbm, features: &relative [attributes, cohort, weekly, person, gradebook]}
  - {name: boosting-04, family: lightgbm, features: &coded [attributes, rhythm, gradebook, bottleneck]}
  - {name: boosting-05, family: lightgbm}
  - {name: boosting-06, family: lightgbm, settings: {leaves: 6}}
  - {name: boosting-07, family: lightgbm, settings: {leaves: 31, min_leaf_rows: 100}}
  - {name: boosting-08, family: lightgbm, settings: {row_share: 0.6, l2: 50}}
  - {name: boosting-09, family: lightgbm, select: 40}
  - {name: boosting-10, family: lightgbm, settings: {leaves: 16, extra_trees: true}}
  - {name: boosting-11, family: lightgbm, settings: {leaves: 32, extra_trees: true}}
  - {name: boosting-12, family: lightgbm, features: *counts, settings: {leaves: 24, extra_trees: true}}
  - {name: boosting-13, family: lightgbm, features: *habits, settings: {leaves: 24, extra_trees: true}}
  - {name: boosting-14, family: lightgbm, features: *coded, settings: {leaves: 24, extra_trees: true}}
  - {name: boosting-15, family: lightgbm, select: 60, settings: {leaves: 24, extra_trees: true}}
  - {name: boosting-16, family: xgboost}
  - {name: boosting-17, family: xgboost, settings: {depth: 6, min_child_weight: 20}}
  - {name: boosting-18, family: xgboost, settings: {depth: 2, learning_rate: 0.1}}
  - {name: boosting-19, family: xgboost, features: *counts}
  - {name: boosting-20, family: xgboost, features: *habits}
  - {name: boosting-21, family: xgboost, features: *relative}
  - {name: boosting-22, family: xgboost, features: *coded}
  - {name: boosting-23, family: xgboost, select: 40}
  - {name: boosting-24, family: catboost}
  - {name: boosting-25, family: catboost, features: *habits, settings: {depth: 4}}
  - {name: boosting-26, family: catboost, select: 40, settings: {depth: 5}}
  # 14 neural nets
  - {name: net-01, family: neural_net}
  - {name: net-02, family: neural_net, settings: {width: 256, dropout: 0.5}}
  - {name: net-03, family: neural_net, settings: {layers: 1}}
  - {name: net-04, family: neural_net, settings: {layers: 3}}
  - {name: net-05, family: neural_net, settings: {scaling: rank}}
  - {name: net-06, family: neural_net, features: *counts}
  - {name: net-07, family: neural_net, features: *counts, settings: {scaling: rank}}
  - {name: net-08, family: neural_net, features: *habits}
  - {name: net-09, family: neural_net, features: *relative}
  - {name: net-10, family: neural_net, features: *coded}
  - {name: net-11, family: neural_net, features: *coded, settings: {scaling: rank, width: 64}}
  - {name: net-12, family: neural_net, select: 40}
  - {name: net-13, family: neural_net, features: [deep_stack], settings: {scaling: standard, width: 32}}
  - {name: net-14, family: neural_net, features: [bottleneck], settings: {scaling: standard}}
  # 12 factorization machines
  - {name: machine-01, family: factorization_machine}
  - {name: machine-02, family: factorization_machine, settings: {factors: 4}}
  - {name: machine-03, family: factorization_machine, settings: {factors: 16}}
  - {name: machine-04, family: factorization_machine, settings: {scaling: rank}}
  - {name: machine-05, family: factorization_machine, features: *counts}
  - {name: machine-06, family: factorization_machine, features: *counts, settings: {scaling: rank}}
  - {name: machine-07, family: factorization_machine, features: *habits}
  - {name: machine-08, family: factorization_machine, features: *habits, settings: {factors: 16}}
  - {name: machine-09, family: factorization_machine, features: *relative}
  - {name: machine-10, family: factorization_machine, features: *coded}
  - {name: machine-11, family: factorization_machine, select: 40}
  - {name: machine-12, family: factorization_machine, features: [bottleneck], settings: {scaling: standard}}
  # 6 logistic regressions
  - {name: logistic-01, family: logistic}
  - {name: logistic-02, family: logistic, features: *counts}
  - {name: logistic-03, family: logistic, features: *habits}
  - {name: logistic-04, family: logistic, features: *coded}
  - {name: logistic-05, family: logistic, select: 40}
  - {name: logistic-06, family: logistic, features: [deep_stack], settings: {scaling: standard, l2: 1000}}
  # 2 kernel ridge, 2 extra trees, 1 random forest, 1 nearest neighbours
  - {name: ridge-01, family: kernel_ridge}
  - {name: ridge-02, family: kernel_ridge, features: *coded}
  - {name: trees-01, family: extra_trees}
  - {name: trees-02, family: extra_trees, features: *coded}
  - {name: forest-01, family: random_forest, select: 40}
  - {name: neighbours-01, family: neighbours, select: 40}

stages:
  - - {name: s1-boosting-01, family: lightgbm, settings: {leaves: 4}}
    - {name: s1-boosting-02, family: lightgbm, extras: [ranks], settings: {leaves: 8, extra_trees: true}}
    - {name: s1-boosting-03, family: lightgbm, inputs: ["boosting-1*", "net-*"], settings: {leaves: 6, extra_trees: true}}
    - {name: s1-boosting-04, family: lightgbm, inputs: ["*-01", "*-02"], settings: {leaves: 4, min_leaf_rows: 200}}
    - {name: s1-boosting-05, family: xgboost, settings: {depth: 2}}
    - {name: s1-boosting-06, family: xgboost, inputs: ["boosting-2*", "machine-*"], extras: [ranks], settings: {depth: 3}}
    - {name: s1-boosting-07, family: catboost, inputs: ["*-01", "*-05", "*-10"], settings: {depth: 3}}
    - {name: s1-net-01, family: neural_net, settings: {scaling: standard}}
    - {name: s1-net-02, family: neural_net, extras: [ranks], settings: {scaling: standard, layers: 1}}
    - {name: s1-net-03, family: neural_net, inputs: ["boosting-*", "logistic-*"], settings: {scaling: standard, width: 32}}
    - {name: s1-net-04, family: neural_net, inputs: ["*-01", "*-02", "*-11"], settings: {scaling: standard, width: 64}}
    - {name: s1-logistic-01, family: logistic, settings: {scaling: standard, l2: 100}}
    - {name: s1-logistic-02, family: logistic, inputs: ["boosting-*", "net-*"], extras: [ranks], settings: {scaling: standard, l2: 300}}
    - {name: s1-machine-01, family: factorization_machine, settings: {scaling: standard, factors: 4}}
    - {name: s1-trees-01, family: extra_trees, settings: {min_leaf_rows: 50}}
  - - {name: s2-greedy, family: greedy}
    - {name: s2-boosting, family: lightgbm, inputs: ["s1-boosting-*", "s1-net-*", "s1-logistic-*"], settings: {leaves: 4, extra_trees: true}}
