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
            filters:
              - "!^_"
              # Shared between our own modules. What the page shows is promised once it is released.
              - "!_state$|_data$|^(at|by|training)_rows$|^(check_inputs|components|draw_functions|draws|each_row)$"
              - "!^(from_source|halves|latent_moments|members|misses|mixtures|scanner|source|weights_at|with_check|with_draws|of|fitted_model|limits|structure|bias_prior)$"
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
      - tutorial-design.md
      - tutorial-campaign.md
      - tutorial-life.md
      - tutorial-research.md
      - tutorial-backbone.md
      - audit.md
  - Guides:
      - guides/plan.md
      - guides/effects.md
      - guides/trust.md
      - guides/results.md
      - guides/variation.md
      - guides/next.md
      - guides/setting.md
      - guides/risk.md
      - guides/limit.md
      - guides/invert.md
      - guides/why.md
      - guides/coming-from.md
  - Reference:
      - commands.md
      - reference.md
      - tables.md
      - targets.md
      - knowledge.md
      - experiments.md
      - decisions.md
      - settings.md
      - report.md
      - warnings.md
      - priors.md
      - scale.md
      - format.md
      - method.md
      - architecture.md
      - kernel.md
  - Evidence:
      - benchmarks.md
      - checks.md
      - limits.md
      - problems.md
      - fisher-marzouk.md
      - yao.md
