"""The `spacy-npc` command."""
