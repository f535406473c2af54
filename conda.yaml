# The dependencies of pyproject.toml; a test keeps the two in step. The project itself is not listed, because MLflow
# caches this environment and would go on running the code as it was when first installed.
name: stagewise
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - catboost>=1.2.10
      - chardet>=7.8
      - fastexcel>=0.22
      - jinja2>=3.1
      - joblib>=1.6
      - lightgbm>=4.7
      - markupsafe>=3
      - mlflow>=3.19,<4
      - numpy>=2.4
      - openpyxl>=3.1
      - optuna>=5.1
      - pandas>=3.1
      - polars>=2.2,<3
      - psutil>=7.2
      - pyarrow>=26
      - pydantic>=2.14
      - pyyaml>=6
      - rich>=15
      - scikit-learn>=1.9
      - scipy>=1.17
      - skops>=0.16
      - sqlalchemy>=2
      - threadpoolctl>=3.8
      - typer>=0.35
      - xgboost-cpu>=3.2; sys_platform != 'darwin'
      - xgboost>=3.2; sys_platform == 'darwin'
      - xlsxwriter>=3.2
