# The early-detection stack of Lauría, Presutti, Kapogiannis and Kamath (CSEDU 2018).
# Part A of the rows tunes and fits the base models, part B the second stage, and part C only tests.
protocol: abc
refit: true
blend: false
# Left in: the attributes, the weekly ratios, the cohort's size and ranks within it, and the gradebook.
without: [counts, rhythm, items, person]

new_cohorts: []
models:
  - &XB
    name: XB
    family: xgboost
    settings: {early_stopping: false}
    grid: {rounds: [100, 200], depth: [2, 4], min_child_weight: [5], column_share: [0.3], learning_rate: [0.05]}
  - &NN
    name: NN
    family: neural_net
    settings: {layers: 1, dropout: 0, scaling: standard}
    grid: {width: [8, 32], weight_decay: [0.1, 3]}
  - &RF
    name: RF
    family: random_forest
    grid: {split_columns: [4, 10]}

stages:
  - - &LOG
      name: LOG
      family: liblinear
      extras: [classes]
      grid: {cost: [0.1, 1], loss: [l2_primal, l1], tolerance: [0.001]}

# What `stagewise study` varies.
study:
  base models:
    XB+NN+RF: {models: [*XB, *NN, *RF]}
    XB+NN+NB:
      models:
        - *XB
        - *NN
        - {name: NB, family: naive_bayes, grid: {laplace: [1], kernel: [true, false], bandwidth: [1, 2]}}
  predictors:
    all: {}
    no gradebook: {without: [counts, rhythm, items, person, gradebook]}
  second stage:
    LMT: {stages: [[{name: LMT, family: model_tree, extras: [classes], grid: {iterations: [10, 30]}}]]}
    LOG: {stages: [[*LOG]]}
