# The manual as a site. `mkdocs serve` shows it, and scripts/test builds it.
site_name: agent-channels
site_description: Put an AI agent on WhatsApp, Telegram, Messenger, Instagram, Slack, SMS and the web.
strict: true

nav:
  - Start:
      - Overview: index.md
      - Tutorial: tutorial.md
      - Troubleshooting: troubleshooting.md
      - Glossary: glossary.md
  - Guides:
      - Build:
          - Choose a model or an agent: agents.md
          - Give the bot tools: tools.md
          - Ask for approval: approvals.md
          - Collect details in a form: forms.md
          - Show tables and charts: components.md
          - Send them as pictures: pictures.md
          - Handle messages and commands: conversations.md
          - Work with files and voice: files.md
          - Remember people: memory.md
          - Send reminders and campaigns: writing-first.md
          - Test a bot: testing.md
      - Run:
          - Deploy and monitor: production.md
          - Let staff answer: desk.md
          - Track and cap costs: usage.md
          - Serve many businesses: tenants.md
  - Channels:
      - Messaging apps:
          - WhatsApp: whatsapp.md
          - WhatsApp templates: templates.md
          - WhatsApp through Evolution API: evolution.md
          - Telegram: telegram.md
          - Messenger and Instagram: meta.md
          - Slack: slack.md
          - SMS and Twilio: twilio.md
          - Write your own: writing-a-channel.md
      - The web and other agents:
          - Web chat: web-chat.md
          - Chat routes and AG-UI: surfaces.md
          - The AI SDK: ai-sdk.md
          - MCP: mcp.md
          - A2A: a2a.md
  - Reference:
      - Settings: settings.md
      - Command line: cli.md
      - Guarantees: guarantees.md
      - Formatting: formatting.md
      - Component gallery: gallery.md
      - Performance: performance.md
      - Architecture: architecture.md
      - Python API:
          - reference/index.md
          - Bot: reference/bot.md
          - A running bot's data: reference/data.md
          - Tools and turns: reference/tools.md
          - Agents: reference/agents.md
          - Content: reference/content.md
          - Channels: reference/channels.md
          - Routers: reference/routers.md
          - Testing: reference/testing.md
          - Errors: reference/errors.md
          - A channel's parts: reference/extending.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /source/

theme:
  name: material
  font: false # The reader's own fonts, so that no page calls another host.
  logo: assets/icon.svg
  favicon: assets/icon.svg
  features:
    - content.code.copy
    - navigation.footer
    - navigation.indexes
    - navigation.sections
    - navigation.tabs
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: white
      toggle: { icon: material/weather-night, name: Switch to dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: black
      toggle: { icon: material/weather-sunny, name: Switch to light }
extra_css: [assets/site.css]

markdown_extensions:
  - sane_lists
  - pymdownx.highlight: { pygments_lang_class: true }
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # GitHub's rule, so that one link to a heading works there and here.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

hooks: [scripts/site_sources.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: { warn_missing_types: false } # Keyword Args have theirs in an overload.
            docstring_section_style: list
            filters: ["!^_", "!^(document|model_config|runtime)$"]
            line_length: 80
            members_order: source
            merge_init_into_class: true
            overloads_only: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
