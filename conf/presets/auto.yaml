# The default: strong, cheap and different models first, in this order; then tuning where it pays, until it stops paying.
budget: 280
models:
  - {name: lightgbm engineered, family: lightgbm, engineered: true, settings: {leaves: 16, extra_trees: true}}
  - {name: neural net, family: neural_net}
  - {name: logistic, family: logistic, settings: {items: true}}
  - {name: lightgbm, family: lightgbm}
  - {name: catboost, family: catboost}
  - {name: xgboost, family: xgboost}
  - {name: extra trees, family: extra_trees}
tuning: {trials: 200}
