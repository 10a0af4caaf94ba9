site_name: bnnmix
site_description: Bayesian neural networks whose uncertainty can be checked
strict: true
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            separate_signature: true
            docstring_section_style: list
            docstring_options: { warnings: false }
nav:
  - index.md
  - Tutorials:
      - tutorial-table.md
      - tutorial-research.md
      - audit.md
  - Guides:
      - warnings.md
      - tables.md
      - scale.md
      - limits.md
  - Evidence:
      - benchmarks.md
      - fisher-marzouk.md
      - yao.md
  - Reference:
      - method.md
      - commands.md
      - reference.md
      - format.md
      - architecture.md
