# The default: strong, cheap and different models first, in this order; then tuning where it pays, until it stops paying.
budget: 280
models:
  - {name: lightgbm engineered, family: lightgbm, engineered: true, settings: {leaves: 16, extra_trees: true}}
  - {name: logistic, family: logistic, settings: {items: true}}
  - {name: lightgbm, family: lightgbm}
  - {name: neural net, family: neural_net}
  - {name: logistic engineered, family: logistic, engineered: true, features: [attributes, gradebook, person], settings: {items: true, scaling: rank}}
  - {name: neural net engineered, family: neural_net, engineered: true, settings: {width: 64, weight_decay: 1}}
  - {name: catboost engineered, family: catboost, engineered: true, settings: {depth: 5, learning_rate: 0.1}}
  - {name: extra trees, family: extra_trees, engineered: true, settings: {trees: 40, min_leaf_rows: 15}}
  - {name: xgboost, family: xgboost}
tuning: {trials: 200}
