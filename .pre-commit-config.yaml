# The hooks run the tools of the active environment, so that they agree with CI: pip install -e ".[test,lint]"
repos:
  - repo: local
    hooks:
      - { id: ruff, name: ruff, entry: ruff check --fix, language: system, types: [python] }
      - { id: format, name: ruff format, entry: ruff format, language: system, types: [python] }
      - { id: mypy, name: mypy, entry: mypy, language: system, files: ^src/, pass_filenames: false }
      - { id: layers, name: import layers, entry: lint-imports, language: system, files: ^src/, pass_filenames: false }
